"""What an Android test phone gives: captures, dumps, and the frames of adb and traced."""

import argparse
import struct
import zlib
from collections.abc import Iterator

from phones import generate
from phones.android import consumer, dumpsys, frame_dumps, procfs, release, trace_config, wire
from phones.android.activity_manager import ActivityManager
from phones.android.device import Ledger, Setup
from phones.android.system import Programme, System
from phones.clock import MS, SECOND, PhoneClock
from phones.playback import State
from phones.scenarios import ENDINGS, SHOP

DIVIDER = b"--jankd--\n"

# What the test phones do not write.
_MARKERS = ("C|9|queued|2", "I|9|tap", "N|9|track|tap", "S|9|J<SCROLL>|7", "F|9|J<SCROLL>|7", "G|9|track|load|7",
            "H|9|track|7")
_TASK_LINES = ("task_newtask: pid=10 comm=a clone_flags=3d0f00 oom_score_adj=0",
               "task_rename: pid=10 oldcomm=a newcomm=b oom_score_adj=0", "sched_process_free: comm=b pid=10 prio=120")
_TASK_EVENTS = (wire.blob(235, wire.numbers({1: 10, 3: 0x10000}) + wire.text(2, "a")),
                wire.blob(236, wire.number(1, 10) + wire.text(3, "b")),
                wire.blob(240, wire.text(1, "b") + wire.number(2, 10)))


def _capture(kind: str, android: int, seconds: float, scenario: str = "cause-mixed", deep: bool = True) -> list[bytes]:
    options = argparse.Namespace(android=release.RELEASES[android], columns=None, scenario=scenario, hz=60, seed=1,
                                 seconds=seconds, profile="deep" if deep else "light", surface_frames=True)
    return list(generate.FORMATS[kind](generate.Capture(options)))


def _system(android: int) -> System:
    system = System(Setup(release.RELEASES[android]), Ledger(), Programme("game"), PhoneClock(speed=0))
    system.feed.start()
    return system


def perfetto() -> Iterator[bytes]:
    for android in (11, 12, 15):
        yield b"".join(_capture("perfetto", android, 0.1))
        yield b"".join(_capture("perfetto", android, 0.3, "game", deep=False))
    for scenario in ("cold-start", "cause-binder", "cause-io", "cause-lock"):
        yield b"".join(_capture("perfetto", 13, 0.25, scenario))
    events = [*_TASK_EVENTS, *(wire.blob(3, wire.text(2, marker)) for marker in _MARKERS)]
    bundle = b"".join(wire.blob(2, wire.numbers({1: at * MS, 2: 9}) + event) for at, event in enumerate(events, 1))
    yield wire.blob(1, wire.blob(1, wire.number(1, 0) + bundle) + wire.number(10, 1))
    yield wire.blob(1, wire.blob(50, zlib.compress(b"".join(_capture("perfetto", 13, 0.1)))))


def systrace() -> Iterator[bytes]:
    """One line of each kind of event, since a fuzzer is slowed by the rest."""
    kinds = {}
    for line in b"".join(_capture("systrace", 9, 6)).splitlines(keepends=True):
        event, _, body = line.partition(b": ")[2].partition(b": ")
        kinds[event, body[:2] if event == b"tracing_mark_write" else b""] = line
    text = b"# tracer: nop\n" + b"".join(kinds.values())
    dump = b"PROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\nu0_a1 4100 1 1 1 0 0 S shop shop\n" \
           b"USER PID TID CMD\nu0_a1 4100 4120 RenderThread\n"
    escaped = text.replace(b"\n", b"\\n")
    bodies = [*_TASK_LINES, *(f"tracing_mark_write: {marker}" for marker in _MARKERS)]
    yield text
    yield "".join(f"a-9 (9) [001] .... 5.{at:06}: {body}\n" for at, body in enumerate(bodies)).encode()
    yield b"CPU:1 [LOST 12 EVENTS]\n##### CPU 2 buffer started ####\n" + text
    yield b"<!DOCTYPE html>\n<html>\n" + b"".join(
        b'<script class="trace-data" type="application/text">\n' + part + b"  </script>\n" for part in (dump, text))
    yield b'<!DOCTYPE html>\n<html>\n<script>\n  var linuxPerfData = "\\\n' + text.replace(b"\n", b"\\n\\\n") + b'";\n'
    yield b'{"traceEvents": [], "androidProcessDump": "%s", "systemTraceEvents": "\\u00e9\\n%s"}' % (
        dump.replace(b"\n", b"\\n"), escaped)


def dumps() -> Iterator[bytes]:
    for android in (9, 12, 15):
        yield b"\f".join(_capture("framestats", android, 0.1, deep=False) * 2)
        yield b"\f".join(_capture("latency", android, 0.6, "game", deep=False))
        yield frame_dumps.layer_list(_system(android).device).encode()


def context() -> Iterator[bytes]:
    for android in (9, 15):
        system = _system(android)
        for service, *arguments in (["window"], ["power"], ["display"], ["thermalservice"], ["battery"],
                                    ["input"], ["audio"], ["media.resource_manager"], ["SurfaceFlinger"],
                                    ["package", SHOP.package], ["gfxinfo", "system"], ["SurfaceFlinger", "--latency"]):
            yield (dumpsys.dump(system.device, service, arguments) or "").encode()
        yield from {path.rpartition("/")[2]: read().encode() for path, read in procfs.files(system.traced).items()
                    }.values()
    for ending in ENDINGS:
        activities = ActivityManager(release.RELEASES[15], 0, State(10 * SECOND, SHOP, 1, 60, 0, True))
        activities.end(SHOP.package, ending, 11 * SECOND)
        log = activities.logcat("events", ["am_crash", "am_kill", "am_proc_died"], 0, 12 * SECOND, True)
        yield "\f".join(["9.00 1", "", "9.0", "15.00 1", "", "15.0", log + "end-of-log", "16.00 1", "", "16.0",
                         "end-of-log", activities.exit_info(SHOP.package)]).encode()


def adb() -> Iterator[bytes]:
    devices = (b"A1 device usb:1-4.2 product:p model:Pixel_8 device:d transport_id:1\n"
               b"B 2 unauthorized 1-3 transport_id:2\n(no serial number) no permissions (udev) transport_id:3\n")
    yield devices
    yield b"OKAY%04x%s" % (len(devices), devices)
    yield b"FAIL000edevice offline"
    yield b"".join(struct.pack("<BI", kind, len(content)) + content
                   for kind, content in ((1, b"34\n" + DIVIDER + b"14\n" + DIVIDER), (2, b"not found\n"), (3, b"\0")))


def traced() -> Iterator[bytes]:
    def frame(field: int, body: bytes) -> bytes:
        content = wire.number(2, 1) + wire.blob(field, body)
        return struct.pack("<I", len(content)) + content

    def reply(result: bytes) -> bytes:
        return frame(6, wire.numbers({1: 1, 2: 0}) + wire.blob(3, result))

    system = _system(13)
    system.traced.enable(trace_config.encode([trace_config.FRAME_TIMELINE]), "consumer")
    methods = [wire.blob(3, wire.number(1, at) + wire.text(2, name)) for at, name in enumerate(consumer.METHODS, 1)]
    yield frame(4, wire.numbers({1: 1, 2: consumer.SERVICE_ID}) + b"".join(methods))
    yield frame(7, wire.text(1, "unknown request"))
    yield reply(wire.blob(1, system.traced.service_state()))
    yield reply(wire.blob(2, wire.blob(1, wire.number(8, MS)))) + reply(wire.blob(2, wire.number(2, 1)))
