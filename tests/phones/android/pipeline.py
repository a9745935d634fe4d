"""A scenario's frames as Android's pipeline carries them, with the untidiness of recorded traces.

The scenario decides when pictures reach the screen. This decides how they get there: how long before they begin, which
wait in a stuffed queue, and which the compositor drops or shows beside its prediction. The README has the shares.
"""

import random
from dataclasses import dataclass, replace

from ..clock import MS, US
from ..playback import PIPELINE_VSYNCS, Frame
from ..scenarios import COMPOSITOR_CAUSES
from .release import Release

APP_BUDGET_NS = 16_600 * US
RIPPLE_SHARE, STUFFED_AFTER_LATE_SHARE = 0.016, 0.5
STUFFED_RUNS = (1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 30)
# Spaced out, so that no stretch of more than 100 frames has 1% of them.
FRAMES_BETWEEN_MISHAPS = (205, 240)
DROP_EVERY_MISHAPS = 4
APP_WINDOW = "app"


@dataclass(frozen=True, slots=True)
class AndroidFrame(Frame):
    budget_ns: int = 0  # from its vsync to its deadline
    role: str = APP_WINDOW  # or what else it is a frame of
    drawn: bool = True  # False for a transaction without a buffer
    stuffed: bool = False  # it waits one refresh more, behind the frame before
    ripple: bool = False  # the render thread drew it alone, for a vsync that already had a frame
    dropped: bool = False  # the next one replaced it, at `present_ns`
    mispredicted_ns: int = 0  # how far beside the refresh its present lies
    expired: bool = False  # the compositor has forgotten its token's prediction

    @property
    def missed(self) -> bool:
        """As FrameTimeline sees it. Other sources see only frames with `late_vsyncs`."""
        return self.late_vsyncs > 0 or self.dropped or self.mispredicted_ns != 0 or self.expired

    @property
    def app_late(self) -> bool:
        return self.late_vsyncs > 0 and self.causes[0] not in COMPOSITOR_CAUSES

    @property
    def is_plain(self) -> bool:
        return not (self.missed or self.stuffed)

    @property
    def deadline_ns(self) -> int:
        return self.vsync_ns + self.budget_ns

    @property
    def expected_present_ns(self) -> int:
        return self.deadline_ns + self.period_ns

    @property
    def oddity(self) -> str:
        flags = {"dropped": self.dropped, "mispredicted": self.mispredicted_ns, "expired": self.expired,
                 "ripple": self.ripple, "stuffed": self.stuffed, "bufferless": not self.drawn}
        return next((name for name, is_set in flags.items() if is_set), "")


class Pipeline:
    """It moves a frame's start up to one refresh forward, so it must be given frames that early."""

    def __init__(self, release: Release, seed: int) -> None:
        # Only traces with FrameTimeline show the oddities, so older releases get none but stuffing.
        self._has_timeline = release.has_frame_timeline
        self._chance = random.Random(f"pipeline {seed}")
        self._last: AndroidFrame | None = None
        self._count = self._to_stuff = self._mishaps = 0
        self._mishap_due = self._chance.randint(*FRAMES_BETWEEN_MISHAPS)

    def carry(self, frame: Frame) -> list[AndroidFrame]:
        """The frame, after one that it replaces if there is such."""
        period_ns, last = frame.period_ns, self._last
        refreshes = max(1, round(APP_BUDGET_NS / period_ns)) if self._has_timeline else 1
        present_ns = frame.present_ns + (refreshes + 1 - PIPELINE_VSYNCS) * period_ns
        self._count += 1
        carried = AndroidFrame(self._count, frame.app, frame.window, frame.vsync_ns, period_ns, frame.late_vsyncs,
                               present_ns, frame.causes, frame.first_in_window, frame.first_in_spell,
                               frame.touch_ns, refreshes * period_ns)
        frames = [carried]
        if (last and not (frame.first_in_spell or frame.missed or frame.app.own_surface)
                and present_ns - period_ns == last.present_ns - last.mispredicted_ns):
            frames = self._follow(last, carried)
        else:
            self._to_stuff = 0
        self._last = frames[-1]
        return frames

    def _follow(self, last: AndroidFrame, frame: AndroidFrame) -> list[AndroidFrame]:
        """A frame that is on time, and is shown at the refresh after the last."""
        chance = self._chance
        is_due = self._has_timeline and self._count >= self._mishap_due
        drops = self._mishaps % DROP_EVERY_MISHAPS == DROP_EVERY_MISHAPS - 1
        if self._to_stuff:
            self._to_stuff -= 1
            return [_sooner(frame)]
        if is_due and drops and last.stuffed:
            # Stuffing ends when the app skips a vsync, or as here, when two buffers are ready for one refresh.
            self._note_mishap()
            self._count += 1
            return [replace(_sooner(frame), stuffed=False, dropped=True, present_ns=frame.deadline_ns + 200 * US),
                    replace(frame, number=self._count)]
        if is_due and not drops:
            self._note_mishap()
            error_ns = int(chance.choice((-1, 1)) * min(chance.uniform(2.1, 3.9) * MS, 0.4 * frame.period_ns))
            return [replace(frame, present_ns=frame.present_ns + error_ns, mispredicted_ns=error_ns)]
        if last.app_late and chance.random() < STUFFED_AFTER_LATE_SHARE:
            self._to_stuff = chance.randrange(2)
            return [_sooner(frame)]
        if self._has_timeline and last.is_plain and chance.random() < RIPPLE_SHARE:
            self._to_stuff = chance.choice(STUFFED_RUNS) - 1
            return [replace(_sooner(frame), ripple=True, touch_ns=None)]
        return [frame]

    def _note_mishap(self) -> None:
        self._mishaps += 1
        self._mishap_due = self._count + self._chance.randint(*FRAMES_BETWEEN_MISHAPS)


def _sooner(frame: AndroidFrame) -> AndroidFrame:
    """Begun a refresh sooner, and shown at the same time."""
    return replace(frame, vsync_ns=frame.vsync_ns - frame.period_ns, stuffed=True,
                   touch_ns=frame.touch_ns and frame.touch_ns - frame.period_ns)
