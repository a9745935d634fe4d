"""The packets that SurfaceFlinger writes about a frame that it has shown."""

from functools import lru_cache

from . import wire
from .device import SURFACEFLINGER_PID, Device
from .drawing import Drawing
from .wire import nested, varint

MONOTONIC, BOOTTIME = 3, 6
ON_TIME, LATE = 1, 2
NO_JANK, APP_DEADLINE_MISSED = 1, 64
COMPOSITOR_JANK = {"display": 8, "compositor_cpu": 16, "compositor_gpu": 32}
VALID_PREDICTION = 1
SEVERITY_NONE, SEVERITY_FULL = 1, 3
DEQUEUE, QUEUE, ACQUIRE_FENCE, LATCH, PRESENT_FENCE = 1, 2, 4, 5, 8
BUFFERS = 3
_COMPOSITOR_PID = wire.number(3, SURFACEFLINGER_PID)
_MONOTONIC_CLOCK, _BOOTTIME_CLOCK = wire.number(58, MONOTONIC), wire.number(58, BOOTTIME)


def fence_ns(drawing: Drawing) -> int:
    """FrameTimeline's present time, which lands a hair either side of the prediction."""
    return drawing.frame.present_ns + drawing.frame.number * 7919 % 100_000 - 50_000


def has_rows(drawing: Drawing, version: int) -> bool:
    """An own surface's buffers carry no vsync id. From Android 13 a browser's do, and so does the first of a
    SurfaceView, which goes into its window's transaction."""
    frame = drawing.frame
    return not frame.app.own_surface or (version >= 13 and (frame.app.is_browser or frame.first_in_window))


def timeline_packets(drawing: Drawing, device: Device) -> list[bytes]:
    """FrameTimeline's rows, each a start and then its end."""
    frame, version = drawing.frame, device.release.version
    clock, offset_ns = (_BOOTTIME_CLOCK, 0) if version >= 13 else (_MONOTONIC_CLOCK, device.suspended_ns)
    compositor_jank = COMPOSITOR_JANK.get(frame.causes[0], NO_JANK) if frame.causes else NO_JANK
    display_verdict, surface_verdict = _verdicts(drawing.app_late, compositor_jank, version)
    display_token = varint(drawing.display_token)
    display = b"\x10" + display_token + _COMPOSITOR_PID
    rows = [(1, display, drawing.latch_ns, drawing.latch_ns + frame.period_ns),
            (2, display + display_verdict, drawing.latch_ns + 90_000, fence_ns(drawing))]
    if has_rows(drawing, version):
        surface = (b"\x10" + varint(drawing.token) + b"\x18" + display_token
                   + _owner(frame.app.pid, drawing.window.layer))
        start_ns = drawing.ui_start_ns if version >= 13 else frame.vsync_ns
        rows += [(3, surface, frame.vsync_ns, frame.vsync_ns + frame.period_ns),
                 (4, surface + surface_verdict, start_ns, drawing.ready_ns)]
    packets = []
    for member, fields, start_ns, end_ns in rows:
        cookie = b"\x08" + varint(drawing.last_cookie + member)
        packets.append(b"\x40" + varint(start_ns - offset_ns) + clock + nested(76, nested(member, cookie + fields)))
        packets.append(b"\x40" + varint(end_ns - offset_ns) + clock + nested(76, nested(5, cookie)))
    return packets


@lru_cache(maxsize=64)
def _owner(pid: int, layer: str) -> bytes:
    return wire.number(4, pid) + wire.text(5, f"TX - {layer}")


@lru_cache(maxsize=None)
def _verdicts(app_late: bool, compositor_jank: int, version: int) -> tuple[bytes, bytes]:
    """The closing fields of the actual display row and of the actual surface row."""
    display_late = compositor_jank != NO_JANK
    surface_late = app_late or display_late
    display = {4: LATE if display_late else ON_TIME, 5: compositor_jank in (NO_JANK, COMPOSITOR_JANK["display"]),
               6: compositor_jank == COMPOSITOR_JANK["compositor_gpu"], 7: compositor_jank, 8: VALID_PREDICTION}
    surface = {6: LATE if surface_late else ON_TIME, 7: not app_late, 8: display[6],
               9: APP_DEADLINE_MISSED if app_late else compositor_jank, 10: VALID_PREDICTION, 11: 1}
    if version >= 15:
        display[9] = SEVERITY_FULL if display_late else SEVERITY_NONE
        surface[12] = SEVERITY_FULL if surface_late else SEVERITY_NONE
    return wire.numbers(display), wire.numbers(surface)


def buffer_packets(drawing: Drawing, device: Device, presented: Drawing | None) -> list[bytes]:
    """A buffer's way to the compositor, and the present fence of an earlier frame, which comes only now."""
    events = [(drawing, DEQUEUE, drawing.ui_end_ns), (drawing, QUEUE, drawing.queued_ns),
              (drawing, ACQUIRE_FENCE, drawing.ready_ns), (drawing, LATCH, drawing.latch_ns)]
    if presented:
        events.append((presented, PRESENT_FENCE, presented.frame.present_ns))
    return [b"\x40" + varint(time_ns - device.suspended_ns) + _MONOTONIC_CLOCK
            + nested(57, nested(1, b"\x08" + varint(about.buffer_number) + _buffer_fields(
                kind, about.window.layer, about.window.layer_id * BUFFERS + about.buffer_number % BUFFERS)))
            for about, kind, time_ns in events]


@lru_cache(maxsize=256)
def _buffer_fields(kind: int, layer: str, buffer_id: int) -> bytes:
    return wire.number(2, kind) + wire.text(3, layer) + wire.number(5, buffer_id)
