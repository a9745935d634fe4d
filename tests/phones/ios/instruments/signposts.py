"""The compositor's frame signposts and the hang tracer's, as rows of the activity trace."""

import random
import struct
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass

from phones.clock import US
from phones.ios.apps import COMPLETED, Hang
from phones.ios.clocks import ticks
from phones.ios.device import Device
from phones.ios.screen import Swap
from phones.ios.wire import trace
from phones.ios.wire.trace import Cell, Row, Shared, Slot
from phones.playback import PIPELINE_VSYNCS

SUBSYSTEM = "com.apple.coreanimation"
CATEGORY, STALLS_CATEGORY = "IOMFBServer", "IOMFBServer.Stalls"
RENDER_CATEGORY, RENDER_STALLS_CATEGORY = "WindowServer", "WindowServer.Stalls"
HANG_SUBSYSTEM, HANG_CATEGORY = "com.apple.hangtracer", "always_on_hang"
COMPOSITOR_PID, HANG_TRACER_PID = 68, 197
DISPLAY_ID = 1
_LOGGING_DELAY_NS = 400 * US
_PROCESS = Shared((COMPOSITOR_PID, "TODO"))
_THREAD = Shared((0x5A1, _PROCESS))


@dataclass(frozen=True)
class _Argument:
    name: str
    placeholder: str
    is_named: bool = True
    is_interval_time: bool = False

    @property
    def pair(self) -> Cell:
        if self.placeholder.endswith("P"):
            return "data", (Slot(self.name),)
        if self.placeholder.endswith(("s", "@")):
            return "string", Slot(self.name)
        return "uint64-hex-lowercase" if self.placeholder.endswith("x") else "uint64", Slot(self.name)


def _public(name: str, conversion: str) -> _Argument:
    return _Argument(name, f"%{{public, name={name}}}{conversion}")


def _time(name: str) -> _Argument:
    return _Argument(name, f"%{{public, signpost.description:{name}}}llu", is_named=False, is_interval_time=True)


def _generated(name: str, generator: str, conversion: str) -> _Argument:
    return _Argument(name, f"%{{name={name},signpost.generator:{generator}}}{conversion}")


@dataclass(frozen=True)
class _Signpost:
    name: str
    opening: str
    arguments: tuple[_Argument, ...]

    def plus(self, *arguments: _Argument) -> "_Signpost":
        return _Signpost(self.name, self.opening, self.arguments + arguments)


_LIFETIME = _Signpost("FrameLifetime", "ID is swap ID. ", (
    _time("begin_time"), _public("frame_seed", "#x"), _public("refresh_interval", "llu"),
    _public("buffer_count", "hhu"), _time("end_time"), _public("prev_frame", "llu"), _public("skip_request", "hhu"),
    _public("display_id", "u"), _public("surface_id", "#x"),
    _public("presentation_modifier_display_target_mct", "llu")))
_UPDATE = _Signpost("FrameUpdate", "Unique ID is a pack of two 32-bit update_seed and swap_id. ", (
    _Argument("base_mct", "%{signpost.generator:base_mct}llu", is_named=False), _public("args1", "#llx"),
    _public("args2", "#llx"), _generated("FrameLifetimeInterval", "begin_end_32b", "llu"),
    _generated("FramePrevious", "event", "llu"), _generated("FrameRender", "begin_end_32b", "llu"),
    _generated("FrameGPUExecute", "begin_end_32b", "llu"), _generated("FrameReady", "event", "u")))
_RENDER = _Signpost("RenderInterval", "ID is update seed. ", (
    _public("refresh_interval", "llu"), _public("display_id", "#x"), _time("begin_time")))
_CONTEXT = _Signpost("ContextInfo", "", (
    _public("pid", "d"), _public("frame_seed", "#x"), _public("process_name", "s")))
_HANG = _Signpost("HangInterval", "", (
    _time("begin_time"), _time("end_time"), _Argument("BundleIdOverride", "%{public, signpost.description:attribute}@"),
    _Argument("type", "%{public, signpost.telemetry:string2}@")))
# A later release might keep the name and change the rest. Its numbers look like times, which invites a guess.
_UNKNOWN = _Signpost("FrameLifetime", "ID is pass ID. ", (_public("pass_opened", "llu"), _public("pass_closed", "llu")))


def category_of(swap: Swap) -> str:
    return STALLS_CATEGORY if swap.frame.missed else CATEGORY


def render_category_of(swap: Swap) -> str:
    return RENDER_STALLS_CATEGORY if "compositor_cpu" in swap.frame.causes else RENDER_CATEGORY


def _phases(swap: Swap) -> tuple[int, int, int]:
    """When the render server began and ended its pass, and when the GPU was done with it.

    The pass begins a refresh after the app did. A delay is in the phase of its cause, and whatever is late also waits
    for the next refresh.
    """
    frame, dice = swap.frame, random.Random(swap.identifier)
    late_ns, cause = frame.late_vsyncs * frame.period_ns, frame.causes[0] if frame.causes else ""
    render_ns, gpu_ns = (int(frame.period_ns * dice.uniform(0.1, 0.3)) for _ in range(2))
    spare_ns = frame.period_ns - render_ns - gpu_ns
    overrun_ns = late_ns + spare_ns - int(frame.period_ns * dice.uniform(0.05, 0.95))
    begin_ns = frame.vsync_ns + frame.period_ns
    if cause == "compositor_cpu":
        render_ns += overrun_ns
    elif cause in ("gpu", "compositor_gpu"):
        gpu_ns += overrun_ns
    elif cause != "display":
        begin_ns += late_ns
    return begin_ns, begin_ns + render_ns, begin_ns + render_ns + gpu_ns


class SignpostWriter:
    def __init__(self, device: Device, encoder: trace.Encoder) -> None:
        self._device = device
        self._encoder = encoder
        order = random.Random(device.serial).sample(_UPDATE.arguments, len(_UPDATE.arguments))
        self._update = _Signpost(_UPDATE.name, _UPDATE.opening, tuple(order))

    def frame(self, swap: Swap, form: str) -> bytes:
        """`form` is a choice of the `signposts` setting."""
        category, touched = category_of(swap), swap.frame.touch_ns is not None
        values = self._update_values(swap) if form == "update" else self._lifetime_values(swap, form)
        values["logged"] = self._device.clocks.continuous_at(swap.frame.present_ns + _LOGGING_DELAY_NS)
        return self._encoder.rows((form, category, touched), lambda: self._rows(form, category, touched), values)

    def render(self, swap: Swap, splits: bool) -> bytes:
        """The pass that made a FrameLifetime's frame. It is logged as it ends."""
        begin, end, _ = map(self._device.clocks.continuous_at, _phases(swap))
        values = {"identifier": _seed(swap), "refresh_interval": _refresh_ticks(swap), "display_id": DISPLAY_ID,
                  "begin_time": begin, "logged": end}
        category = render_category_of(swap)
        parts = [("Begin", "begin_time"), ("End", "logged")] if splits else [("Event", "logged")]
        return self._encoder.rows((category, splits),
                                  lambda: [row for part in parts for row in _rows(_RENDER, category, *part)], values)

    def context(self, swap: Swap) -> bytes:
        """A signpost of the same category that is not a frame."""
        app = swap.frame.app
        values: dict[str, int | bytes] = {
            "logged": self._device.clocks.continuous_at(swap.frame.present_ns), "identifier": swap.identifier,
            "pid": self._device.pid_of(app), "frame_seed": _seed(swap), "process_name": app.package.encode()}
        return self._encoder.rows(_CONTEXT.name, lambda: _rows(_CONTEXT, CATEGORY, "Event", "logged"), values)

    def hang(self, hang: Hang, splits: bool) -> bytes:
        """The app logs a hang that has ended, and a daemon any other. A tap that `splits` makes two rows of it."""
        at = self._device.clocks.continuous_at
        values: dict[str, int | bytes] = {
            "identifier": ticks(hang.begin_ns), "begin_time": at(hang.begin_ns), "end_time": at(hang.end_ns),
            "pid": hang.process.pid if hang.kind == COMPLETED else HANG_TRACER_PID,
            "BundleIdOverride": hang.process.app.package.encode(), "type": hang.kind.encode()}
        own: dict[str, Cell] = {"subsystem": HANG_SUBSYSTEM, "process": (Slot("pid"), "TODO")}
        parts = [("Begin", "begin_time"), ("End", "end_time")] if splits else [("Event", "end_time")]
        rows = [(table, ChainMap(own, dict(cells)))
                for part in parts for table, cells in _rows(_HANG, HANG_CATEGORY, *part)]
        return self._encoder.rows((_HANG.name, splits), lambda: rows, values)

    def _rows(self, form: str, category: str, touched: bool) -> Sequence[Row]:
        if form == "unknown":
            return _rows(_UNKNOWN, category, "Event", "logged")
        if form == "update":
            signpost = self._update.plus(*[_generated("FrameInputTime", "event", "u")] * touched,
                                         *[_public("contributors", ".*P")] * (category == STALLS_CATEGORY))
            return _rows(signpost, category, "Event", "logged")
        signpost = _LIFETIME.plus(*[_public("input_time", "llu")] * touched)
        if form == "begin-end":
            return _rows(signpost, category, "Begin", "begin_time") + _rows(signpost, category, "End", "end_time")
        return _rows(signpost, category, "Event", "logged")

    def _times(self, swap: Swap) -> tuple[int, int, int]:
        at = self._device.clocks.continuous_at
        return at(swap.frame.vsync_ns), at(swap.frame.present_ns), at(swap.previous_present_ns)

    def _touched(self, swap: Swap) -> int:
        return self._device.clocks.continuous_at(swap.frame.touch_ns or swap.frame.vsync_ns)

    def _lifetime_values(self, swap: Swap, form: str) -> dict[str, int | bytes]:
        begin, end, previous = self._times(swap)
        if form == "unknown":
            return {"identifier": swap.identifier, "pass_opened": begin, "pass_closed": end}
        return {"identifier": swap.identifier, "begin_time": begin, "frame_seed": _seed(swap),
                "refresh_interval": _refresh_ticks(swap), "buffer_count": PIPELINE_VSYNCS, "end_time": end,
                "prev_frame": previous, "skip_request": 0, "display_id": DISPLAY_ID,
                "surface_id": 0x21 + swap.identifier % 3, "presentation_modifier_display_target_mct": 0,
                "input_time": self._touched(swap)}

    def _update_values(self, swap: Swap) -> dict[str, int | bytes]:
        begin, end, previous = self._times(swap)
        base, refresh = self._touched(swap), _refresh_ticks(swap)  # Offsets have no sign, so it is the earliest time.
        began, rendered, ready = (self._device.clocks.continuous_at(ns) - base for ns in _phases(swap))
        # The bits whose meaning is unknown are not zero, so that a missing mask shows.
        return {"identifier": _seed(swap) << 32 | swap.identifier, "base_mct": base,
                "args1": 0x05 << 56 | DISPLAY_ID << 48 | PIPELINE_VSYNCS << 44 | 0x321, "args2": 0x11 << 32 | refresh,
                "FrameLifetimeInterval": begin - base << 32 | end - base, "FramePrevious": previous,
                "FrameRender": began << 32 | rendered, "FrameGPUExecute": rendered << 32 | ready, "FrameReady": ready,
                "FrameInputTime": 0,
                "contributors": struct.pack("<iIII", self._device.pid_of(swap.frame.app), 1, 2, 3)}


def _seed(swap: Swap) -> int:
    return 0x4000 + swap.identifier


def _refresh_ticks(swap: Swap) -> int:
    return ticks(swap.frame.period_ns + 20)  # To the nearest tick.


def _rows(signpost: _Signpost, category: str, event_type: str, time: str) -> list[Row]:
    """The signpost's row, then one for each argument. A Begin or End row has lost the two times."""
    text = signpost.opening
    format_string = ""
    message: list[Cell] = []
    argument_cells: list[dict[str, Cell]] = []
    for index, argument in enumerate(signpost.arguments):
        text += " " * (index > 0) + (f"{argument.name}=" if argument.is_named else "")
        format_string += text + argument.placeholder
        message += [Shared(("narrative-text", text))] if text else []
        text = ""
        if event_type == "Event" or not argument.is_interval_time:
            message.append(argument.pair)
            argument_cells.append({"name": argument.name if argument.is_named else f"arg{index}",
                                   "value": (argument.pair,), "signpost-name": signpost.name})
    common: dict[str, Cell] = {
        "time": Slot(time, is_time=True), "process": _PROCESS, "thread": _THREAD, "format-string": format_string,
        "subsystem": SUBSYSTEM, "category": category, "identifier": Slot("identifier")}
    own: dict[str, Cell] = {
        "event-type": event_type, "message": tuple(message), "scope": "Process", "name": signpost.name,
        "sender-image-path": "/System/Library/Frameworks/QuartzCore.framework/QuartzCore",
        "process-image-path": "/usr/libexec/backboardd"}
    return [(trace.SIGNPOST_TABLE, ChainMap(own, common)),
            *((trace.SIGNPOST_ARG_TABLE, ChainMap(cells, common)) for cells in argument_cells)]
