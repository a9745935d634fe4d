"""The two dumps that hold recent frames: `gfxinfo framestats` and SurfaceFlinger's `--latency`."""

from ..clock import MS, SECOND, US
from .device import Device
from .drawing import Drawing, Window
from .frame_stages import QUEUE_NS, marks_of
from .trace_config import FRAME_TIMELINE, FTRACE, SURFACE_FRAMES

FRAMESTATS_ROWS, LATENCY_ROWS, DISPLAY_FRAMES = 120, 127, 64
PENDING = 2**63 - 1
STAYS_OPEN_NS = 4000 * MS
_FIRST = "HandleInputStart AnimationStart PerformTraversalsStart DrawStart"
_THEN = "SyncQueued SyncStart IssueDrawCommandsStart SwapBuffers FrameCompleted"
_OLD = f"Flags IntendedVsync Vsync OldestInputEvent NewestInputEvent {_FIRST} {_THEN}"
_NEW = (f"Flags FrameTimelineVsyncId IntendedVsync Vsync InputEventId {_FIRST} FrameDeadline {{}} {_THEN} "
        "DequeueBufferDuration QueueBufferDuration GpuCompleted SwapBuffersCompleted DisplayPresentTime "
        "CommandSubmissionCompleted")
LAYOUTS = {len(columns): columns for columns in map(str.split, (
    _OLD, f"{_OLD} DequeueBufferDuration QueueBufferDuration",
    f"{_OLD} DequeueBufferDuration QueueBufferDuration GpuCompleted",
    _NEW.format("FrameInterval FrameStartTime"), _NEW.format("FrameStartTime FrameInterval WorkloadTarget"),
    _NEW.format("FrameStartTime FrameInterval WorkloadTarget AnimationTime")))}


def _count_sent(device: Device, drawing: Drawing) -> None:
    """A dump only repeats a frame that a running trace is there to send."""
    app, sources = drawing.frame.app, device.traced_sources - device.setup.muted_events
    senders = {FRAME_TIMELINE, FTRACE} if not app.own_surface else set() if app.is_browser else {SURFACE_FRAMES}
    if not senders & sources:
        device.ledger.count_sent(drawing.receipt)


def gfxinfo(device: Device, args: list[str]) -> str:
    target = args[0] if args else ""
    process = device.find_process("system_server" if target == "system" else target)
    if process is None:
        return f"No process found for: {target}\n"
    windows = (device.window, device.last_windows.get(process.name))
    window = next((window for window in windows if window and window.app.pid == process.pid), None)
    windows_drawn = {each: [drawing for drawing in each.frames if drawing.ready_ns <= device.now_ns][-FRAMESTATS_ROWS:]
                     for each in (window, *_open_windows(device))
                     if each and each.app.pid == process.pid}
    totals = {each: drawings[-1].buffer_number if drawings and not each.app.own_surface else 0
              for each, drawings in windows_drawn.items()}
    total = sum(totals.values())
    text = (f"Applications Graphics Acceleration Info:\n"
            f"Uptime: {(device.now_ns - device.suspended_ns) // MS} Realtime: {device.now_ns // MS}\n\n"
            f"** Graphics info for pid {process.pid} [{target if target == 'system' else process.name}] **\n\n"
            f"Stats since: {max(device.state.since_ns - device.suspended_ns, 0)}ns\nTotal frames rendered: {total}\n\n"
            "Pipeline=Skia (OpenGL)\n\nProfile data in ms:\n\n")
    hierarchy = ""
    for each, drawings in windows_drawn.items():
        root = f"{each.activity}/android.view.ViewRootImpl@{each.layer_id * 1_000_003:07x}"
        text += f"\t{root} (visibility={8 if each is window and window is not device.window else 0})\n"
        if "framestats" in args and "framestats" not in device.setup.broken:
            rows = _profile_data(device, [] if each.app.own_surface else drawings)
            text += f"Window: {each.activity}\nTotal frames rendered: {totals[each]}\n\n{rows}\n"
        hierarchy += f"  {root}\n  214 views, 301.45 kB of display lists\n\n"
    return text + f"View hierarchy:\n\n{hierarchy}\nTotal ViewRootImpl: {len(windows_drawn)}\n"


def _open_windows(device: Device) -> list[Window]:
    """The windows beside the app's own. The bars stay, and the others close a while after their last frame."""
    return [window for role, window in device.other_windows.items()
            if window.frames and window.frames[-1].frame.drawn
            and (role.endswith("_bar") or device.now_ns < window.frames[-1].frame.present_ns + STAYS_OPEN_NS)]


def _profile_data(device: Device, drawings: list[Drawing]) -> str:
    columns = LAYOUTS[device.setup.framestats_columns or device.release.framestats_columns]
    lines = [",".join(columns) + ",\n"]
    for drawing in drawings:
        _count_sent(device, drawing)
        if not drawing.framestats_row or drawing.framestats_row.count(",") != len(columns):
            values = _framestats_values(device, drawing, len(columns))
            row = "".join(f"{values[column]}," for column in columns) + "\n"
            if drawing.frame.present_ns > device.now_ns:
                lines.append(row)
                continue
            drawing.framestats_row = row
        lines.append(drawing.framestats_row)
    return f"---PROFILEDATA---\n{''.join(lines)}---PROFILEDATA---\n"


def _framestats_values(device: Device, drawing: Drawing, column_count: int) -> dict[str, int]:
    frame, marks = drawing.frame, marks_of(drawing)
    waits_for_gpu = column_count >= 23
    # A doFrame that begins whole periods late is given the latest vsync's time.
    skipped_ns = (drawing.ui_start_ns - frame.vsync_ns) // frame.period_ns * frame.period_ns
    times = {
        "IntendedVsync": frame.vsync_ns, "Vsync": frame.vsync_ns + skipped_ns, "FrameStartTime": drawing.ui_start_ns,
        "AnimationTime": frame.vsync_ns, "HandleInputStart": marks.input_ns, "AnimationStart": marks.animation_ns,
        "PerformTraversalsStart": marks.traversal_ns, "DrawStart": marks.draw_ns,
        "FrameDeadline": frame.deadline_ns, "SyncQueued": marks.sync_ns,
        "SyncStart": marks.sync_ns + 30 * US, "IssueDrawCommandsStart": drawing.ui_end_ns - 60 * US,
        "SwapBuffers": marks.swap_ns, "CommandSubmissionCompleted": marks.swap_ns,
        "SwapBuffersCompleted": drawing.queued_ns, "GpuCompleted": drawing.ready_ns,
        "FrameCompleted": drawing.ready_ns if waits_for_gpu else drawing.queued_ns,
        "DisplayPresentTime": frame.present_ns}
    values = {name: time_ns - device.suspended_ns for name, time_ns in times.items()} | {
        "Flags": frame.first_in_window + 2 * frame.ripple, "FrameTimelineVsyncId": drawing.token, "InputEventId": 0,
        "OldestInputEvent": PENDING, "NewestInputEvent": 0, "FrameInterval": frame.period_ns,
        "WorkloadTarget": frame.budget_ns, "DequeueBufferDuration": 40 * US + drawing.delay("buffer_wait"),
        "QueueBufferDuration": QUEUE_NS + drawing.delay("gpu_backlog")}
    if frame.present_ns > device.now_ns or frame.dropped:
        values["DisplayPresentTime"] = 0
    if column_count == 23:  # this layout's header has the two names the wrong way round
        values["FrameInterval"], values["FrameStartTime"] = values["FrameStartTime"], values["FrameInterval"]
    return values


def _bufferless_layers(device: Device, window: Window | None) -> list[str]:
    version = device.release.version
    names = ["Display Overlays", "StatusBar", "NavigationBar0", "com.android.systemui.ImageWallpaper"]
    if window:
        record = "ActivityRecord" if version >= 11 else "AppWindowToken"
        names += [f"{record}{{5d3f1c2 u0 {window.activity} t12}}", f"8c1e2a7 {window.activity}"]
        if window.app.own_surface and device.state.surface_gone:
            names += [window.activity]
        elif window.app.own_surface:
            parent = f"SurfaceView[{window.activity}]" if version >= 12 else f"SurfaceView - {window.activity}"
            names += [window.activity, f"Background for {'' if version >= 12 else '-'}{parent}"]
            names += [parent] if version >= 12 or window.app.is_browser else []
    first_id = window.layer_id * 10 if window else 0
    return [f"{name}#{(number + (first_id if number > 4 else 0)) if version >= 13 else 0}"
            for number, name in enumerate(names, 1)]


def _buffer_layer(device: Device) -> str | None:
    return device.window.layer if device.window and not device.state.surface_gone else None


def layer_list(device: Device) -> str:
    layer = _buffer_layer(device)
    names = _bufferless_layers(device, device.window) + ([layer] if layer else [])
    names += [window.layer for window in _open_windows(device) if window.layer not in names]
    if device.release.version >= 15:
        names = [f"RequestedLayerState{{{name} parentId={index + 1}{' z=-2' * (index % 2)}}}"
                 for index, name in enumerate(names)]
    return "".join(f"{name}\n" for name in names)


def render_hz(device: Device) -> int:
    """From Android 14 SurfaceFlinger may compose at a fraction of the panel's rate, to follow what is drawn."""
    state = device.state
    follows = device.release.version >= 14 and state.fps and state.hz % state.fps == 0 and not device.setup.busy_display
    return int(state.fps) if follows and state.fps else state.hz


def _among_last_display_frames(device: Device, drawings: list[Drawing]) -> list[Drawing]:
    """Android 16 keeps no history for a layer, and looks through the display's."""
    from_ns = device.now_ns - DISPLAY_FRAMES * device.state.period_ns if device.setup.busy_display else 0
    return [drawing for drawing in drawings if from_ns < drawing.frame.present_ns <= device.now_ns][-DISPLAY_FRAMES:]


def latency(device: Device, layer: str | None) -> str:
    window = device.window
    header = f"{round(SECOND / (render_hz(device) if device.release.version >= 15 else device.state.hz))}\n"
    if "latency" in device.setup.broken:
        return header
    named = window if layer == _buffer_layer(device) else next(
        (each for each in _open_windows(device) if each.layer == layer), None)
    if named and layer:
        latched = [drawing for drawing in named.frames
                   if drawing.latch_ns <= device.now_ns and not drawing.frame.dropped][-LATENCY_ROWS:]
    elif layer in _bufferless_layers(device, window):
        latched = []
    else:
        return header
    rows, offset_ns = ["0\t0\t0\n"] * (LATENCY_ROWS - len(latched)), device.suspended_ns
    if device.release.version >= 16:
        rows, latched = [], _among_last_display_frames(device, latched)
    for drawing in latched:
        present_ns = PENDING
        if drawing.frame.present_ns <= device.now_ns:
            present_ns = drawing.frame.present_ns - offset_ns
            _count_sent(device, drawing)
        rows.append(f"{drawing.queued_ns - offset_ns}\t{present_ns}\t{drawing.ready_ns - offset_ns}\n")
    return header + "".join(rows) + "\n"


def _layer_table(device: Device) -> str:
    """The composed layers, each with its frame-rate vote from Android 11 on."""
    version, name, fps = device.release.version, _buffer_layer(device), device.state.asked_fps
    if name is None:
        return ""
    if len(name) > 77 and version < 15:
        name = f"{name[:36]}[...]{name[-36:]}"
    unit = "fps" if version < 13 else " Hz" if version < 15 else ""
    vote = f"{fps:.2f}{unit}         Default      OnlySeamless" if fps and version >= 11 else " " * 41
    return (f"Display 0 HWC layers:\n Layer name\n           Z |  Window Type |  Comp Type\n {name}\n"
            "  rel     -2 |            0 |     DEVICE |          0 |    0    0 1080 2400 |    0.0    0.0 1080.0 2400.0"
            + (f" | {vote} [*]\n" if version >= 11 else "\n"))


def surface_flinger(device: Device, args: list[str]) -> str:
    if args[:1] == ["--list"]:
        return layer_list(device)
    if args[:1] == ["--latency"]:
        return latency(device, args[1] if len(args) > 1 else None)
    return f"Build configuration: [sf]\n\nVSYNC period: {device.state.period_ns} ns\n" + _layer_table(device)
