"""Draws a scenario's frames, and tells each tracing session what it asked to know about them."""

import random
from collections import deque
from collections.abc import Callable
from weakref import WeakKeyDictionary

from ..playback import Playback
from . import compositor
from .device import Device
from .drawing import Drawing
from .events import Event
from .ftrace import EventFilter, FtraceReader
from .kernel import Kernel
from .process_names import ProcessNames, list_packages
from .session import Session
from .trace_config import FRAME_TIMELINE, FTRACE, SURFACE_FRAMES


class ScenarioFeed:
    def __init__(self, device: Device, scenario: str, hz: int, seed: int) -> None:
        self._device, self.scenario, self._hz, self._seed = device, scenario, hz, seed
        self._chance = random.Random(seed)
        self._playback: Playback | None = None
        self._kernel = Kernel(device, seed)
        self._unreported: deque[Drawing] = deque()
        self._last_cookie = 0  # SurfaceFlinger has one counter for all rows and sessions.
        self._fences_pending: deque[Drawing] = deque()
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
        # The compositor reports a frame during the composition after its present.
        while self._unreported and _reported_ns(self._unreported[0]) <= device.now_ns:
            self._report(self._unreported.popleft(), sessions)

    def _draw(self, playback: Playback, traced: bool) -> None:
        device = self._device
        for frame in playback.begun_by(device.now_ns):
            drawing = Drawing(frame, device.window_of(frame.app, frame.window), self._chance)
            drawing.last_cookie = self._last_cookie
            self._last_cookie += 4 if compositor.has_rows(drawing, device.release.version) else 2
            device.charge_cpu(drawing)
            device.ledger.frames_drawn += 1
            self._unreported.append(drawing)
            device.ledger.frames.append(frame)
            if traced:
                self._kernel.draw(drawing)
        device.pass_through(playback.take_states())
        device.enter(playback.state)

    def _report(self, drawing: Drawing, sessions: list[Session]) -> None:
        for follower in self._device.ledger.followers:
            follower(compositor.fence_ns(drawing))
        presented = self._fence_seen_after(drawing)
        timeline: list[bytes] = []
        for session in sessions:
            if writer := session.writers.get(FRAME_TIMELINE):
                timeline = timeline or compositor.timeline_packets(drawing, self._device)
                writer.write(timeline, (drawing.receipt,) * compositor.has_rows(drawing, self._device.release.version))
            # The compositor traces only buffers that were dequeued, which a browser's own never are.
            if (writer := session.writers.get(SURFACE_FRAMES)) and not drawing.frame.app.is_browser:
                counts = presented and (presented.frame.app.own_surface or FRAME_TIMELINE not in session.writers)
                writer.write(compositor.buffer_packets(drawing, self._device, presented),
                             (presented.receipt,) if presented and counts else ())

    def _fence_seen_after(self, drawing: Drawing) -> Drawing | None:
        """A present fence is looked at when its buffer is next used, so a layer's last ones never are."""
        pending = self._fences_pending
        if pending and pending[-1].window is not drawing.window:
            pending.clear()
        pending.append(drawing)
        return pending.popleft() if len(pending) == compositor.BUFFERS else None


def _reported_ns(drawing: Drawing) -> int:
    return drawing.frame.present_ns + drawing.frame.period_ns // 2
