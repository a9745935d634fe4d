"""How Android draws one of a scenario's frames: its tokens, and when each stage ends."""

import random
from collections import deque
from dataclasses import dataclass, field

from ..playback import Frame
from ..scenarios import COMPOSITOR_CAUSES, MIXABLE_CAUSES, App

FIRST_TOKEN = 100_000
KEPT_FRAMES = 140  # more than any dumpsys history


@dataclass(slots=True)
class Receipt:
    """Stands for an app frame in the ledger, so that it counts once however often it is sent."""

    missed: bool
    sent: bool = False


@dataclass(eq=False)
class Window:
    app: App
    activity: str
    layer_id: int
    layer: str
    has_fence_times: bool = True  # before Android 12, an app notices a slow GPU only as queueBuffer's wait for it
    frames: deque["Drawing"] = field(default_factory=lambda: deque(maxlen=KEPT_FRAMES))
    frame_count: int = 0


class Drawing:
    """A frame's stages, on the boot clock: main thread, then render thread, GPU and compositor."""

    __slots__ = ("frame", "window", "buffer_number", "receipt", "token", "display_token", "app_late", "delays",
                 "ui_start_ns", "ui_end_ns", "queued_ns", "ready_ns", "latch_ns", "framestats_row", "last_cookie")

    def __init__(self, frame: Frame, window: Window, chance: random.Random) -> None:
        self.frame, self.window = frame, window
        window.frame_count += 1
        window.frames.append(self)
        self.buffer_number = window.frame_count
        self.receipt = Receipt(frame.missed)
        self.framestats_row = ""  # kept once final, as every poll repeats it
        self.last_cookie = 0  # the one before those of its rows
        self.token = token_of(frame)
        self.display_token = self.token + 1
        self.app_late = frame.missed and frame.causes[0] not in COMPOSITOR_CAUSES
        period_ns = frame.period_ns
        self.latch_ns = frame.present_ns - period_ns if self.app_late else frame.vsync_ns + period_ns
        self.delays: dict[str, int] = _share_out_delay(frame, chance) if frame.missed else {}
        if "gpu" in self.delays and not (window.has_fence_times or window.app.own_surface):
            self.delays["gpu_backlog"] = self.delays.pop("gpu")
        self.ui_start_ns = frame.vsync_ns + int(period_ns * (0.01 + 0.01 * chance.random()))
        self.ui_start_ns += self.delay("main_thread_busy")
        self.ui_end_ns = self.ui_start_ns + int(period_ns * (0.12 + 0.08 * chance.random()))
        render_ns = int(period_ns * (0.12 + 0.08 * chance.random()))
        gpu_ns = int(period_ns * (0.08 + 0.04 * chance.random()))
        if self.delays:
            self.ui_end_ns += self.delay(*MIXABLE_CAUSES, "cpu_capped", "input", "animation", "layout", "draw",
                                         "upload")
            render_ns += self.delay("render_thread", "buffer_wait", "gpu_backlog")
            gpu_ns += self.delay("gpu")
        self.queued_ns = self.ui_end_ns + render_ns
        self.ready_ns = self.queued_ns + gpu_ns

    def delay(self, *causes: str) -> int:
        """The time that these causes add to the frame."""
        return sum(self.delays.get(cause, 0) for cause in causes)


def token_of(frame: Frame) -> int:
    """The vsync id of the app's frame; the next one is its display frame's."""
    return FIRST_TOKEN + 2 * frame.number


def _share_out_delay(frame: Frame, chance: random.Random) -> dict[str, int]:
    """The frame's lateness in nanoseconds by cause, the first cause taking the most."""
    total_ns = int(frame.period_ns * (frame.late_vsyncs + chance.uniform(-0.1, 0.3)))
    if len(frame.causes) == 1:
        return {frame.causes[0]: total_ns}
    first_ns = int(total_ns * chance.uniform(0.58, 0.72))
    others = frame.causes[1:]
    return {frame.causes[0]: first_ns, **{cause: (total_ns - first_ns) // len(others) for cause in others}}
