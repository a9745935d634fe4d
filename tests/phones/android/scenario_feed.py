"""Draws a scenario's frames, and tells each tracing session what it asked to know about them."""

import random
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

from ..clock import MS
from ..playback import Playback, State
from . import compositor
from .compositor import Composition
from .device import Device
from .drawing import Drawing
from .events import Event
from .ftrace import EventFilter, FtraceReader
from .kernel import Kernel
from .other_windows import OtherWindows
from .pipeline import AndroidFrame, Pipeline
from .process_names import ProcessNames, list_packages
from .session import Session
from .trace_config import FRAME_TIMELINE, FTRACE, SURFACE_FRAMES

IDLE_AFTER_NS, IDLE_HZ = 1500 * MS, 60


class ScenarioFeed:
    def __init__(self, device: Device, scenario: str, hz: int, seed: int) -> None:
        self._device, self.scenario, self._hz, self._seed = device, scenario, hz, seed
        self._chance = random.Random(seed)
        self._playback: Playback | None = None
        self._kernel = Kernel(device, seed)
        self._pipeline = Pipeline(device.release, seed)
        self._others = OtherWindows(device)
        self._last_drawings: dict[bool, Drawing] = {}  # by whether the app in front made it
        self._dropped: list[Drawing] = []
        self._unshown: deque[Composition] = deque()
        self._unreported: deque[Composition] = deque()
        self._last_cookie = 0  # SurfaceFlinger has one counter for all rows and sessions.
        self._names: WeakKeyDictionary[Session, ProcessNames] = WeakKeyDictionary()
        self._readers: WeakKeyDictionary[Session, FtraceReader] = WeakKeyDictionary()
        self._listeners: list[tuple[EventFilter, Callable[[list[Event]], None]]] = []

    def sources(self) -> set[str]:
        return {FTRACE, SURFACE_FRAMES} | ({FRAME_TIMELINE} if self._device.release.has_frame_timeline else set())

    def start(self) -> None:
        if self._playback is None:
            self._playback = Playback(self.scenario, self._device.now_ns, self._hz, self._seed)

    def switch(self, scenario: str) -> None:
        if self._playback:
            self._playback.switch(scenario, self._device.now_ns)
        else:
            state = Playback(scenario, self._device.now_ns, self._hz).state
            self._device.pass_through([state])
            self._device.enter(state)
        self.scenario = scenario

    def join(self, session: Session) -> None:
        self._names[session] = ProcessNames(session, self._device)
        list_packages(session, self._device)
        if FTRACE in session.writers:
            self._readers[session] = FtraceReader(session, self._device)
        if FRAME_TIMELINE in session.writers:
            session.writers[FRAME_TIMELINE].holds_last_packet = True

    def listen(self, wanted: EventFilter, take: Callable[[list[Event]], None]) -> None:
        """Read the kernel's events without a session, as `atrace` does."""
        self._listeners.append((wanted, take))

    def lose_events(self) -> None:
        for reader in self._readers.values():
            reader.overrun()

    def advance(self, sessions: list[Session]) -> None:
        device = self._device
        readers = [self._readers[session] for session in sessions if FTRACE in session.writers]
        listeners = self._listeners + [(reader.wanted, reader.read) for reader in readers]
        self._kernel.scheduler_traced = any(wanted.granted for wanted, _ in listeners)
        if self._playback:
            self._draw(self._playback, traced=bool(listeners))
        events = self._kernel.take_events()
        for wanted, take in listeners:
            take(wanted.select(events))
        for session in sessions:
            self._names[session].advance()
        while self._unshown and _shown_ns(self._unshown[0]) <= device.now_ns:
            self._show(self._unshown.popleft(), sessions)
        # The compositor reports a frame during the next composition, however long the screen is still before that.
        while len(self._unreported) > 1 and _reported_ns(self._unreported[0], self._unreported[1]) <= device.now_ns:
            self._report(self._unreported.popleft(), sessions)

    def _draw(self, playback: Playback, traced: bool) -> None:
        device = self._device
        for planned in playback.begun_by(device.now_ns, refreshes_ahead=1):
            for frame in self._pipeline.carry(planned):
                self._compose(frame, traced)
        device.pass_through(playback.take_states())
        device.enter(_with_idle_rate(playback.state, device.now_ns))

    def _compose(self, frame: AndroidFrame, traced: bool) -> None:
        device, drawings = self._device, []
        window = device.window_of(frame.app, frame.window)
        for each, its_window in [(frame, window), *self._others.beside(frame, window)]:
            is_in_front = each.app == frame.app
            drawing = Drawing(each, its_window, self._chance,
                              self._last_drawings.get(is_in_front) if each.drawn else None)
            drawings.append(drawing)
            device.ledger.drawings.append(drawing)
            if each.drawn:
                self._last_drawings[is_in_front] = drawing
                device.charge_cpu(drawing)
        device.ledger.frames_drawn += 1
        for drawing in drawings if traced else ():
            if drawing.frame.drawn:
                self._kernel.draw(drawing, drawing.frame.app == frame.app)
        if frame.dropped:
            self._dropped += drawings
            return
        composition = Composition(drawings[0], self._dropped + drawings)
        self._dropped = []
        self._unshown.append(composition)
        self._unreported.append(composition)

    def _show(self, composition: Composition, sessions: list[Session]) -> None:
        for drawing in composition.drawings:
            for follower in self._device.ledger.followers:
                follower(compositor.fence_ns(drawing.frame))
            # The compositor traces only buffers that were dequeued, which a browser's own never are.
            if not drawing.frame.drawn or drawing.frame.app.is_browser:
                continue
            presented = _fence_seen_after(drawing)
            for session in sessions:
                if writer := session.writers.get(SURFACE_FRAMES):
                    counts = presented and (presented.frame.app.own_surface or FRAME_TIMELINE not in session.writers)
                    writer.write(compositor.buffer_packets(drawing, self._device, presented),
                                 (presented.receipt,) if presented and counts else ())

    def _report(self, composition: Composition, sessions: list[Session]) -> None:
        version = self._device.release.version
        rows = composition.rows(version)
        packets: list[bytes] = []
        for session in sessions:
            if writer := session.writers.get(FRAME_TIMELINE):
                packets = packets or compositor.timeline_packets(rows, self._last_cookie, self._device)
                writer.write(packets,
                             [each.receipt for each in composition.drawings if compositor.has_rows(each, version)])
        self._last_cookie += len(rows)


def _fence_seen_after(drawing: Drawing) -> Drawing | None:
    """A present fence is looked at when its buffer is next used, so a layer's last ones never are."""
    pending = drawing.window.fences_pending
    if not drawing.frame.dropped:
        pending.append(drawing)
    return pending.popleft() if len(pending) == compositor.BUFFERS else None


def _with_idle_rate(state: State, now_ns: int) -> State:
    """A fast panel slows down while nothing is drawn."""
    is_idle = not state.drawing and state.hz > IDLE_HZ and now_ns - state.since_ns > IDLE_AFTER_NS
    return replace(state, hz=IDLE_HZ) if is_idle else state


def _shown_ns(composition: Composition) -> int:
    frame = composition.front.frame
    return frame.present_ns + frame.period_ns // 2


def _reported_ns(composition: Composition, following: Composition) -> int:
    return max(composition.front.frame.present_ns, following.front.latch_ns) + following.front.frame.period_ns // 4
