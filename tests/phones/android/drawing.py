"""How Android draws one of a scenario's frames: its tokens, and when each stage ends."""

import random
from collections import deque
from dataclasses import dataclass, field

from ..clock import US
from ..scenarios import MIXABLE_CAUSES, App
from .pipeline import APP_WINDOW, AndroidFrame

FIRST_TOKEN = 100_000
KEPT_FRAMES = 140  # more than any dumpsys history
ON_MAIN_THREAD = (*MIXABLE_CAUSES, "cpu_capped", "input", "animation", "layout", "draw")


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
    fences_pending: deque["Drawing"] = field(default_factory=deque)


class Drawing:
    """A frame's stages, on the boot clock: main thread, then render thread, GPU and compositor.

    Each stage waits until it is done with `before`, the last drawing on the same threads or CPUs.
    """

    __slots__ = ("frame", "window", "buffer_number", "receipt", "token", "display_token", "app_late", "delays",
                 "main_free_ns", "gpu_free_ns", "ui_start_ns", "sync_wait_ns", "ui_end_ns", "queued_ns", "ready_ns",
                 "latch_ns", "framestats_row", "opens_do_frame", "closes_do_frame")

    def __init__(self, frame: AndroidFrame, window: Window, chance: random.Random, before: "Drawing | None") -> None:
        self.frame, self.window = frame, window
        window.frame_count += 1
        window.frames.append(self)
        self.buffer_number = window.frame_count
        self.receipt = Receipt(frame.missed)
        self.framestats_row = ""  # kept once final, as every poll repeats it
        self.token = token_of(frame)
        self.display_token = self.token + 1
        self.app_late = frame.app_late
        period_ns = frame.period_ns
        self.latch_ns = frame.deadline_ns + period_ns * (frame.late_vsyncs if self.app_late else frame.stuffed)
        self.delays: dict[str, int] = {}
        self.opens_do_frame = self.closes_do_frame = True
        if before and (before.frame.app, before.token) == (frame.app, self.token):
            self.opens_do_frame = before.closes_do_frame = False  # one doFrame draws all of a process's windows
        self.main_free_ns = self.gpu_free_ns = render_free_ns = 0
        if before:
            render_free_ns, self.gpu_free_ns = before.queued_ns + 100 * US, before.ready_ns + 50 * US
            takes_turns = frame.ripple or frame.app.own_surface or before.frame.app != frame.app
            self.main_free_ns = render_free_ns if takes_turns else before.ui_end_ns + 100 * US
        # A frame that has to queue does less, so that only the scenario makes frames late.
        is_light = frame.role != APP_WINDOW or self.gpu_free_ns > frame.vsync_ns + period_ns // 8
        unit_ns = min(frame.budget_ns, 2 * period_ns) // (1 + is_light)
        work_ns = (int(period_ns * chance.uniform(0.01, 0.02)), int(unit_ns * chance.uniform(0.12, 0.2)),
                   int(unit_ns * chance.uniform(0.12, 0.2)), int(unit_ns * chance.uniform(0.08, 0.12)))
        self._place(render_free_ns, *work_ns)
        if self.app_late:
            total_ns = self.latch_ns - int(period_ns * chance.uniform(0.35, 0.75)) - self.ready_ns
            self.delays = _share_out(total_ns + self.sync_wait_ns * (frame.causes[0] in ON_MAIN_THREAD), frame, chance)
            if "gpu" in self.delays and not (window.has_fence_times or window.app.own_surface):
                self.delays["gpu_backlog"] = self.delays.pop("gpu")
            self._place(render_free_ns, *work_ns)
        elif frame.causes:
            self.delays = _share_out(int(period_ns * (frame.late_vsyncs + chance.uniform(-0.1, 0.3))), frame, chance)

    def _place(self, render_free_ns: int, wake_ns: int, ui_ns: int, render_ns: int, gpu_ns: int) -> None:
        self.ui_start_ns = max(self.frame.vsync_ns + wake_ns, self.main_free_ns)
        upload_ns = 0
        if self.delays:
            self.ui_start_ns += self.delay("main_thread_busy")
            ui_ns += self.delay(*ON_MAIN_THREAD)
            upload_ns = self.delay("upload")
            render_ns += self.delay("render_thread", "buffer_wait", "gpu_backlog")
            gpu_ns += self.delay("gpu")
        posted_ns = self.ui_start_ns + (0 if self.frame.ripple else ui_ns - 250 * US)
        self.sync_wait_ns = max(0, render_free_ns - posted_ns)
        self.ui_end_ns = posted_ns + self.sync_wait_ns + 250 * US + upload_ns
        self.queued_ns = self.ui_end_ns + render_ns
        self.ready_ns = max(self.queued_ns, self.gpu_free_ns) + gpu_ns

    def delay(self, *causes: str) -> int:
        """The time that these causes add to the frame."""
        return sum(self.delays.get(cause, 0) for cause in causes)


def token_of(frame: AndroidFrame) -> int:
    """The vsync id of the app's frame; the next one is its display frame's."""
    return FIRST_TOKEN + 2 * frame.number


def _share_out(total_ns: int, frame: AndroidFrame, chance: random.Random) -> dict[str, int]:
    """The frame's lateness in nanoseconds by cause, the first cause taking the most."""
    if len(frame.causes) == 1:
        return {frame.causes[0]: total_ns}
    first_ns = int(total_ns * chance.uniform(0.58, 0.72))
    others = frame.causes[1:]
    return {frame.causes[0]: first_ns, **{cause: (total_ns - first_ns) // len(others) for cause in others}}
