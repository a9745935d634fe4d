"""Plays a scenario: the frames and states that are the truth a test compares against.

The model is one pipeline without queueing. A frame begins at a vsync, is due on screen two
refreshes later, and arrives a whole number of refreshes late. The next one begins as many
refreshes later, so a late frame also lengthens the time between two presents.
"""

import random
from collections import Counter, deque
from dataclasses import dataclass, replace

from . import scenarios
from .clock import MS, SECOND
from .scenarios import App, Load, Spell

PIPELINE_VSYNCS = 2
FROZEN_NS = 700 * MS
TOUCH_LEAD_NS = 5 * MS
KEPT_STATES = 1000
PID_STEP, PID_STEPS = 5000, 19  # each new process of an app has the next such pid, in a circle


@dataclass(frozen=True, slots=True)
class Frame:
    number: int  # from 1
    app: App
    window: int  # changes whenever a window or surface is created
    vsync_ns: int  # when the app was woken to draw it
    period_ns: int  # of the display
    late_vsyncs: int
    present_ns: int
    causes: tuple[str, ...]  # empty unless late
    first_in_window: bool
    first_in_spell: bool
    touch_ns: int | None = None  # when the finger did what it answers

    @property
    def missed(self) -> bool:
        return self.late_vsyncs > 0

    @property
    def frozen(self) -> bool:
        return self.late_vsyncs * self.period_ns > FROZEN_NS

    @property
    def expected_present_ns(self) -> int:
        return self.vsync_ns + PIPELINE_VSYNCS * self.period_ns


@dataclass(frozen=True, slots=True)
class Ending:
    app: App
    kind: str  # of scenarios.ENDINGS


@dataclass(frozen=True, slots=True)
class State:
    since_ns: int
    app: App | None  # in front
    window: int
    hz: int
    thermal: int
    drawing: bool
    asked_fps: float | None = None
    hung: bool = False
    surface_gone: bool = False
    ending: Ending | None = None  # it happened at `since_ns`
    launch_ms: float = 0
    fully_drawn_ms: float = 0
    load: Load | None = None
    fps: float | None = None  # of an own surface that keeps a rate

    @property
    def screen_on(self) -> bool:
        return self.app is not None

    @property
    def period_ns(self) -> int:
        return round(SECOND / self.hz)


class Playback:
    """A scenario laid out on a phone's clock from `start_ns`; the same seed gives the same frames.

    Read it with either `begun_by` or `presented_by`, at times that never go back. `state` is
    that of the last time asked for.
    """

    def __init__(self, name: str, start_ns: int, hz: int = 60, seed: int = 1) -> None:
        self._hz = hz
        self._random = random.Random(seed)
        self._frame_count = 0
        self._vsync_ns = start_ns
        self._unpresented: deque[Frame] = deque()
        self._states: deque[State] = deque(maxlen=KEPT_STATES)
        self._deaths: Counter[str] = Counter()
        self.state = State(start_ns, None, 0, hz, 0, drawing=False)
        self.switch(name, start_ns)

    def switch(self, name: str, now_ns: int) -> None:
        """Play another scenario from its beginning."""
        self._spells = scenarios.find(name).spells()
        self.name = name
        self._spell_end_ns = now_ns
        self._begin_spell()

    def begun_by(self, now_ns: int, refreshes_ahead: int = 0) -> list[Frame]:
        """The frames whose vsync has come since the last call, or within a spell is that near; not all are shown."""
        frames = []
        while True:
            if self.state.drawing:
                last_vsync_ns = min(now_ns + refreshes_ahead * self._period_ns, self._spell_end_ns - 1)
                while self._vsync_ns <= last_vsync_ns:
                    frames.append(self._draw())
            if now_ns < self._spell_end_ns:
                return frames
            self._begin_spell()

    def presented_by(self, now_ns: int) -> list[Frame]:
        """The frames that have reached the screen since the last call."""
        self._unpresented.extend(self.begun_by(now_ns))
        frames = []
        while self._unpresented and self._unpresented[0].present_ns <= now_ns:
            frames.append(self._unpresented.popleft())
        return frames

    def take_states(self) -> list[State]:
        """Every state that has begun since the last call, however short it was."""
        states = list(self._states)
        self._states.clear()
        return states

    def _process_of(self, app: App) -> App:
        return replace(app, pid=app.pid + PID_STEP * (self._deaths[app.package] % PID_STEPS))

    def _begin_spell(self) -> None:
        spell, start_ns, before = next(self._spells), self._spell_end_ns, self.state
        self._spell: Spell = spell
        self._spell_end_ns = start_ns + round(spell.seconds * SECOND)
        ending = Ending(before.app, spell.ending) if spell.ending and before.app else None
        if ending:
            self._deaths[ending.app.package] += 1
        app = spell.app and self._process_of(spell.app)
        self._opens_window = app is not None and (spell.new_window or app != before.app)
        self.state = State(start_ns, app, before.window + self._opens_window, spell.hz or self._hz, spell.thermal,
                           spell.drawing, spell.fps if spell.asks_for_fps else None, spell.hung, spell.surface_gone,
                           ending, spell.launch_ms, spell.fully_drawn_ms, spell.load,
                           spell.fps if app and app.own_surface else None)
        self._states.append(self.state)
        self._period_ns = self.state.period_ns
        if self._period_ns != before.period_ns:
            # The display changes its rate only once the frames in flight are shown.
            self._vsync_ns += max(0, before.period_ns - self._period_ns) * PIPELINE_VSYNCS
        if self._vsync_ns < start_ns:
            self._vsync_ns = start_ns + (self._vsync_ns - start_ns) % self._period_ns
        self._vsyncs_per_frame = max(1.0, self.state.hz / (spell.fps or self.state.hz))
        self._vsyncs_owed = 0.0
        self._count_before_spell = self._frame_count
        self._next_stall_ns = start_ns + 400 * MS

    def _draw(self) -> Frame:
        assert self.state.app is not None
        first, self._opens_window = self._opens_window, False
        late_ms, causes = self._delay(first)
        late = max(1, round(late_ms * MS / self._period_ns)) if causes else 0
        vsync_ns, period_ns = self._vsync_ns, self._period_ns
        self._vsyncs_owed += self._vsyncs_per_frame
        stride = int(self._vsyncs_owed)
        self._vsyncs_owed -= stride
        self._vsync_ns += (stride + late) * period_ns
        self._frame_count += 1
        return Frame(self._frame_count, self.state.app, self.state.window, vsync_ns, period_ns,
                     late, vsync_ns + (PIPELINE_VSYNCS + late) * period_ns, causes, first,
                     self._frame_count == self._count_before_spell + 1,
                     vsync_ns - TOUCH_LEAD_NS if self._spell.touched else None)

    def _delay(self, first_in_window: bool) -> tuple[float, tuple[str, ...]]:
        """By how many milliseconds the next frame is late, and why."""
        jank = self._spell.jank
        if first_in_window and self._spell.launch_ms:
            return self._spell.launch_ms, ("app_work",)
        if jank is None:
            return 0, ()
        if jank.stall_every_s and self._vsync_ns >= self._next_stall_ns:
            self._next_stall_ns += round(jank.stall_every_s * SECOND)
            bounds = jank.stall_ms
        elif self._random.random() < jank.share:
            bounds = jank.late_ms
        else:
            return 0, ()
        causes = self._random.sample(jank.causes, jank.causes_at_once)
        return self._random.uniform(*bounds), tuple(causes)
