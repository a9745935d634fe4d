"""The packets that SurfaceFlinger writes about the frames that it has shown."""

from collections.abc import Iterator
from functools import lru_cache

from ..clock import MS
from . import wire
from .device import SURFACEFLINGER_PID, Device
from .drawing import Drawing
from .pipeline import AndroidFrame
from .wire import nested, varint

MONOTONIC, BOOTTIME = 3, 6
UNSPECIFIED, ON_TIME, LATE, EARLY, DROPPED = range(5)
NO_JANK, PREDICTION_ERROR, APP_DEADLINE_MISSED, BUFFER_STUFFING, DROPPED_FRAME = 1, 4, 64, 128, 1024
COMPOSITOR_JANK = {"display": 8, "compositor_cpu": 16, "compositor_gpu": 32}
VALID_PREDICTION, EXPIRED_PREDICTION = 1, 2
SEVERITY_UNKNOWN, SEVERITY_NONE, SEVERITY_PARTIAL, SEVERITY_FULL = range(4)
DEQUEUE, QUEUE, ACQUIRE_FENCE, LATCH, PRESENT_FENCE = 1, 2, 4, 5, 8
BUFFERS = 3
Row = tuple[int, bytes, int, int]  # the member of FrameTimelineEvent, its fields but the cookie, its start and end
_COMPOSITOR_PID = wire.number(3, SURFACEFLINGER_PID)
_MONOTONIC_CLOCK, _BOOTTIME_CLOCK = wire.number(58, MONOTONIC), wire.number(58, BOOTTIME)


def fence_ns(frame: AndroidFrame) -> int:
    """FrameTimeline's present time, which lands a hair either side of the prediction."""
    return frame.present_ns + (0 if frame.dropped else frame.number * 7919 % 100_000 - 50_000)


def has_rows(drawing: Drawing, version: int) -> bool:
    """An own surface's buffers carry no vsync id. From Android 13 a browser's do, and so does the first of a
    SurfaceView, which goes into its window's transaction."""
    frame = drawing.frame
    return not frame.app.own_surface or (version >= 13 and (frame.app.is_browser or frame.first_in_window))


class Composition:
    """One display frame: the drawing of the app in front, and all whose rows it carries, that one included."""

    __slots__ = ("front", "drawings")

    def __init__(self, front: Drawing, drawings: list[Drawing]) -> None:
        self.front, self.drawings = front, drawings

    def rows(self, version: int) -> list[Row]:
        """FrameTimeline's rows."""
        front, frame = self.front, self.front.frame
        display_token = varint(front.display_token)
        display = b"\x10" + display_token + _COMPOSITOR_PID
        present, jank = _display_outcome(frame)
        rows = [(1, display, front.latch_ns, front.latch_ns + frame.period_ns),
                (2, display + _display_verdict(present, jank, version), front.latch_ns + 90_000, fence_ns(frame))]
        if version >= 15 and self.drawings[0].frame.dropped:  # a composition that was skipped has no token
            rows.append((2, b"\x10\x00" + _COMPOSITOR_PID + _display_verdict(DROPPED, DROPPED_FRAME, version),
                         front.latch_ns - frame.period_ns, front.latch_ns))
        for drawing in self.drawings:
            if has_rows(drawing, version):
                rows += _surface_rows(drawing, display_token, version)
        return rows


def timeline_packets(rows: list[Row], last_cookie: int, device: Device) -> list[bytes]:
    """Each row is a start and then its end."""
    clock, offset_ns = (_BOOTTIME_CLOCK, 0) if device.release.version >= 13 else (_MONOTONIC_CLOCK, device.suspended_ns)
    packets = []
    for number, (member, fields, start_ns, end_ns) in enumerate(rows, last_cookie + 1):
        cookie = b"\x08" + varint(number)
        packets.append(b"\x40" + varint(start_ns - offset_ns) + clock + nested(76, nested(member, cookie + fields)))
        packets.append(b"\x40" + varint(end_ns - offset_ns) + clock + nested(76, nested(5, cookie)))
    return packets


def _display_outcome(frame: AndroidFrame) -> tuple[int, int]:
    if frame.mispredicted_ns:
        return LATE if frame.mispredicted_ns > 0 else EARLY, PREDICTION_ERROR
    return (LATE, COMPOSITOR_JANK[frame.causes[0]]) if frame.causes and not frame.app_late else (ON_TIME, NO_JANK)


def _surface_outcome(frame: AndroidFrame, version: int) -> tuple[int, int]:
    if frame.dropped:
        return DROPPED, DROPPED_FRAME if version >= 14 else NO_JANK
    if frame.expired or frame.app_late:
        return UNSPECIFIED if frame.expired else LATE, APP_DEADLINE_MISSED
    return (LATE, BUFFER_STUFFING) if frame.stuffed else _display_outcome(frame)


def _surface_rows(drawing: Drawing, display_token: bytes, version: int) -> Iterator[Row]:
    frame = drawing.frame
    surface = b"\x10" + varint(drawing.token) + b"\x18" + display_token + _owner(frame.app.pid, drawing.window.layer)
    end_ns = frame.present_ns if frame.dropped else drawing.ready_ns
    start_ns = end_ns - 2 * MS if frame.expired else drawing.ui_start_ns if version >= 13 else frame.vsync_ns
    if not frame.expired:
        yield 3, surface, frame.vsync_ns, frame.deadline_ns
    yield 4, surface + _surface_verdict(*_surface_outcome(frame, version), frame.drawn, version), start_ns, end_ns


@lru_cache(maxsize=64)
def _owner(pid: int, layer: str) -> bytes:
    return wire.number(4, pid) + wire.text(5, f"TX - {layer}")


def _severity(present: int, jank: int) -> int:
    if present in (UNSPECIFIED, DROPPED):
        return SEVERITY_UNKNOWN
    return {NO_JANK: SEVERITY_NONE, PREDICTION_ERROR: SEVERITY_PARTIAL}.get(jank, SEVERITY_FULL)


@lru_cache(maxsize=None)
def _display_verdict(present: int, jank: int, version: int) -> bytes:
    """The closing fields of an actual display row."""
    by_gpu = jank == COMPOSITOR_JANK["compositor_gpu"]
    fields = {4: present, 5: not by_gpu and jank != COMPOSITOR_JANK["compositor_cpu"], 6: by_gpu, 7: jank,
              8: VALID_PREDICTION}
    return wire.numbers(fields | ({9: _severity(present, jank)} if version >= 15 else {}))


@lru_cache(maxsize=None)
def _surface_verdict(present: int, jank: int, is_buffer: bool, version: int) -> bytes:
    fields = {6: present, 7: jank != APP_DEADLINE_MISSED, 8: jank == COMPOSITOR_JANK["compositor_gpu"], 9: jank,
              10: EXPIRED_PREDICTION if present == UNSPECIFIED else VALID_PREDICTION, 11: is_buffer}
    return wire.numbers(fields | ({12: _severity(present, jank)} if version >= 15 else {}))


def buffer_packets(drawing: Drawing, device: Device, presented: Drawing | None) -> list[bytes]:
    """A buffer's way to the compositor, and the present fence of an earlier frame, which comes only now."""
    events = [(drawing, DEQUEUE, drawing.ui_end_ns), (drawing, QUEUE, drawing.queued_ns),
              (drawing, ACQUIRE_FENCE, drawing.ready_ns), (drawing, LATCH, drawing.latch_ns)]
    if drawing.frame.dropped:
        del events[2:]
    if presented:
        events.append((presented, PRESENT_FENCE, presented.frame.present_ns))
    return [b"\x40" + varint(time_ns - device.suspended_ns) + _MONOTONIC_CLOCK
            + nested(57, nested(1, b"\x08" + varint(about.buffer_number) + _buffer_fields(
                kind, about.window.layer, about.window.layer_id * BUFFERS + about.buffer_number % BUFFERS)))
            for about, kind, time_ns in events]


@lru_cache(maxsize=256)
def _buffer_fields(kind: int, layer: str, buffer_id: int) -> bytes:
    return wire.number(2, kind) + wire.text(3, layer) + wire.number(5, buffer_id)
