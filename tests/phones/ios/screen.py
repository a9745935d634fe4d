"""The display: plays the scenario once for all who watch it."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from phones.clock import SECOND, PhoneClock
from phones.ios.apps import Apps, Process
from phones.playback import Frame, Playback, State

MAX_UNREAD_FRAMES, KEPT_FREEZES = 20_000, 1000


@dataclass(frozen=True, slots=True)
class Swap:
    """A frame that reached the glass."""

    identifier: int
    frame: Frame
    previous_present_ns: int


class Watcher:
    def __init__(self) -> None:
        self.unread: deque[Swap] = deque(maxlen=MAX_UNREAD_FRAMES)
        self.overflowed = 0


class Screen:
    """The scenario starts when the first watcher comes, so that a capture sees it from its beginning."""

    def __init__(self, clock: PhoneClock, scenario: str, hz: int, seed: int) -> None:
        self._clock = clock
        self._hz = hz
        self._seed = seed
        self._watchers: list[Watcher] = []
        self.followers: list[Callable[[int], None]] = []  # told when each frame was shown
        self._locked = False
        self._lock_changed_ns = 0
        self._freezes: deque[int] = deque(maxlen=KEPT_FREEZES)
        self.apps = Apps()
        self.restart(scenario)

    def restart(self, scenario: str) -> None:
        now_ns = self._clock.now_ns()
        self._playback = Playback(scenario, now_ns, self._hz, self._seed)
        self._playing = False
        self._swaps = 0
        self._last_present_ns = now_ns - SECOND
        self._lock_changed_ns = 0
        self.advance()

    @property
    def scenario(self) -> str:
        return self._playback.name

    @property
    def max_hz(self) -> int:
        return max(self._hz, self._playback.state.hz)

    @property
    def locked(self) -> bool:
        return self._locked

    def switch(self, scenario: str) -> None:
        self._playback.switch(scenario, self.advance())

    def set_locked(self, locked: bool) -> None:
        self._lock_changed_ns = self.advance()
        self._locked = locked

    def state(self) -> State:
        self.advance()
        return self._playback.state

    def freezes(self) -> list[int]:
        """When the latest frozen frames were shown, on the host's monotonic clock."""
        self.advance()
        return list(self._freezes)

    def front(self) -> tuple[Process | None, int]:
        """The app in front, and when the screen last changed its state."""
        self.advance()
        return None if self._locked else self.apps.front, max(self.apps.since_ns, self._lock_changed_ns)

    @contextmanager
    def watching(self) -> Iterator[Watcher]:
        if self._playing:
            self.advance()
        else:
            self.restart(self.scenario)
            self._playing = True
        watcher = Watcher()
        self._watchers.append(watcher)
        try:
            yield watcher
        finally:
            self._watchers.remove(watcher)

    def take(self, watcher: Watcher) -> tuple[list[Swap], int]:
        """The frames shown since the watcher last asked, and the time up to which the list is complete."""
        now_ns = self.advance()
        swaps = list(watcher.unread)
        watcher.unread.clear()
        return swaps, now_ns

    def advance(self) -> int:
        """Plays up to now, and returns that time."""
        now_ns = self._clock.now_ns()
        frames = self._playback.presented_by(now_ns) if self._playing else []
        for state in self._playback.take_states():
            self.apps.enter(state)
        if self._playing:
            self.apps.pass_time(now_ns)
        for frame in [] if self._locked else frames:
            self._swaps += 1
            swap = Swap(self._swaps, frame, self._last_present_ns)
            self._last_present_ns = frame.present_ns
            if frame.frozen:
                self._freezes.append(self._clock.host_ns_at(frame.present_ns))
            for follower in self.followers:
                follower(frame.present_ns)
            for watcher in self._watchers:
                watcher.overflowed += len(watcher.unread) == MAX_UNREAD_FRAMES
                watcher.unread.append(swap)
        return now_ns
