"""Text captures whose truth is known. Run as a script, this writes fixtures/formats/ again."""
from pathlib import Path
from typing import Mapping, Sequence

FIXTURES = Path(__file__).resolve().parents[3] / "fixtures" / "formats"
APP = "com.example.shop"
PERIOD_NS = 16_666_667
START_NS = 5_000_000_000_000
MS = 1_000_000
PENDING = 2**63 - 1

_DRAW = "HandleInputStart,AnimationStart,PerformTraversalsStart,DrawStart"
_RENDER = "SyncQueued,SyncStart,IssueDrawCommandsStart,SwapBuffers,FrameCompleted"
_BUFFERS = "DequeueBufferDuration,QueueBufferDuration"
_OLD = f"Flags,IntendedVsync,Vsync,OldestInputEvent,NewestInputEvent,{_DRAW},{_RENDER}"
_NEW = f"Flags,FrameTimelineVsyncId,IntendedVsync,Vsync,InputEventId,{_DRAW},FrameDeadline"
_NEW_END = f"{_RENDER},{_BUFFERS},GpuCompleted,SwapBuffersCompleted,DisplayPresentTime,CommandSubmissionCompleted"
LAYOUTS = {
    14: _OLD,
    16: f"{_OLD},{_BUFFERS}",
    17: f"{_OLD},{_BUFFERS},GpuCompleted",
    23: f"{_NEW},FrameInterval,FrameStartTime,{_NEW_END}",
    24: f"{_NEW},FrameStartTime,FrameInterval,WorkloadTarget,{_NEW_END}",
    25: f"{_NEW},FrameStartTime,FrameInterval,WorkloadTarget,AnimationTime,{_NEW_END}",
}


def vsync_ns(index: int) -> int:
    return START_NS + index * PERIOD_NS


def framestats_row(layout: int, vsync: int, work_ms: int) -> str:
    start = vsync_ns(vsync)
    end = start + work_ms * MS
    values = {
        "Flags": 0, "FrameTimelineVsyncId": 9000 + vsync, "IntendedVsync": start, "Vsync": start, "InputEventId": 0,
        "OldestInputEvent": PENDING, "NewestInputEvent": 0, "FrameDeadline": start + PERIOD_NS,
        "FrameStartTime": PERIOD_NS if layout == 23 else start, "FrameInterval": start if layout == 23 else PERIOD_NS,
        "WorkloadTarget": PERIOD_NS, "FrameCompleted": end, "GpuCompleted": end, "DisplayPresentTime": 0,
        "DequeueBufferDuration": 90_000, "QueueBufferDuration": 200_000,
    }
    return "".join(f"{values.get(name, start + MS)}," for name in LAYOUTS[layout].split(","))


def framestats_poll(layout: int, windows: Mapping[str, Sequence[int]], slow: Sequence[int] = ()) -> str:
    """Each window drew on the vsyncs listed for it, for 8 ms; on the `slow` ones for 40 ms."""
    lines = ["Applications Graphics Acceleration Info:", "Uptime: 5010000 Realtime: 5010000", "",
             f"** Graphics info for pid 4100 [{APP}] **", "", "Profile data in ms:", ""]
    for name, vsyncs in windows.items():
        lines += [f"\t{APP}/{APP}.Main/android.view.ViewRootImpl@{name} (visibility=0)", f"Window: {APP}/{APP}.Main",
                  "Total frames rendered: 500", "", "---PROFILEDATA---", LAYOUTS[layout] + ","]
        lines += [framestats_row(layout, vsync, 40 if vsync in slow else 8) for vsync in vsyncs]
        lines += ["---PROFILEDATA---", ""]
    return "\n".join(lines + ["View hierarchy:", "", "Total Views:        130", ""])


def latency_poll(vsyncs: Sequence[int], pending: int = 0, slots: int = 127) -> str:
    """The last `pending` of the frames have not been presented yet."""
    rows = ["0\t0\t0"] * (slots - len(vsyncs))
    for index, vsync in enumerate(vsyncs):
        shown = vsync_ns(vsync) if index < len(vsyncs) - pending else PENDING
        rows.append(f"{vsync_ns(vsync) - 9 * MS}\t{shown}\t{vsync_ns(vsync) - 5 * MS}")
    return "\n".join([str(PERIOD_NS), *rows, "", ""])


def systrace(frames: int) -> str:
    """Each frame has a doFrame of 6 ms with a binder call in it, a DrawFrame of 3 ms and a block read of 1 ms."""
    app, render, server, idle = (".example.shop-4100  ( 4100) [002]", "RenderThread-4120  ( 4100) [003]",
                                 "Pool #3 - [io]-931   (  900) [001]", "<idle>-0     (-----) [001]")
    lines = ["# tracer: nop", "#", "#           TASK-PID    TGID   CPU#  ||||    TIMESTAMP  FUNCTION"]
    for frame in range(frames):
        call, sector = 2 * frame + 500, 64 * frame + 8
        events = [
            (0, app, f"tracing_mark_write: B|4100|Choreographer#doFrame {9000 + frame}"),
            (1000, app, f"binder_transaction: transaction={call} dest_node=7 dest_proc=900 dest_thread=0 reply=0 "
                        "flags=0x10 code=0x1"),
            (1010, app, "sched_switch: prev_comm=.example.shop prev_pid=4100 prev_prio=110 prev_state=S ==> "
                        "next_comm=swapper/2 next_pid=0 next_prio=120"),
            (1100, server, f"binder_transaction_received: transaction={call}"),
            (1200, server, f"block_rq_issue: 8,32 R 4096 () {sector} + 8 [Pool #3 - [io]]"),
            (2200, idle, f"block_rq_complete: 8,32 R () {sector} + 8 [0]"),
            (3000, server, f"binder_transaction: transaction={call + 1} dest_node=0 dest_proc=4100 dest_thread=4100 "
                           "reply=1 flags=0x0 code=0x0"),
            (3010, server, "sched_waking: comm=.example.shop pid=4100 prio=110 target_cpu=002"),
            (3100, idle.replace("001", "002"), "sched_switch: prev_comm=swapper/2 prev_pid=0 prev_prio=120 "
                                               "prev_state=R ==> next_comm=.example.shop next_pid=4100 next_prio=110"),
            (3200, app, f"binder_transaction_received: transaction={call + 1}"),
            (5000, render, f"tracing_mark_write: B|4100|DrawFrames {9000 + frame}"),
            (6000, app, "tracing_mark_write: E|4100"),
            (8000, render, "tracing_mark_write: E|4100"),
        ]
        for offset_us, task, text in events:
            seconds, micros = divmod(vsync_ns(frame) // 1000 + offset_us, 1_000_000)
            lines.append(f"{task:>38} .... {seconds}.{micros:06}: {text}")
    return "\n".join(lines) + "\n"


def fixtures() -> dict[str, str]:
    frame_times = ["16.667", "16.5", "17", "1250.25", "16.1", "33.4", "16.667", "16.9", "16.4", "16.7"]
    return {
        "systrace.txt": systrace(3),
        "framestats.txt": "".join(framestats_poll(23, {"a1": vsyncs}, slow=[3])
                                  for vsyncs in ([0, 1, 2, 3], [2, 3, 6, 7], [20, 21])),
        "latency.txt": latency_poll(range(6), 2, 8) + latency_poll(range(2, 10), 0, 8) + latency_poll([30, 31], 1, 8),
        "frame-times.csv": "frame,frame_time_ms\n" + "".join(f"{n},{ms}\n" for n, ms in enumerate(frame_times, 1)),
    }


if __name__ == "__main__":
    for file_name, content in fixtures().items():
        (FIXTURES / file_name).write_text(content)
