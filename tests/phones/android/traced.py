"""The tracing service: it admits sessions, and moves the phone's time forward for them."""

import itertools
from collections.abc import Callable
from typing import Protocol

from ..clock import MS
from . import wire
from .device import SHELL_UID, SYSTEM_UID, TRACED_UID, Device
from .overhead import Overhead
from .session import Session
from .trace_config import FRAME_SOURCES, FRAME_TIMELINE, FTRACE, PACKAGES, PROCESS_STATS, SURFACE_FRAMES, TraceConfig

MAX_SESSIONS = 5
MAX_DURATION_MS = 7 * 24 * 3600 * 1000
STEP_NS = 250 * MS  # producers write this often, so that a fast clock does not make their batches long
BREAKABLE_SOURCES = {"frametimeline": FRAME_TIMELINE, "surface-frames": SURFACE_FRAMES, "ftrace": FTRACE,
                     "process-names": PROCESS_STATS}


class Refused(Exception):
    """traced will not start a session; the text is its reason."""


class Feed(Protocol):
    """What the phone draws: a scenario or a recording. Nothing is drawn before `start`."""

    def sources(self) -> set[str]:
        """The data sources that it can supply."""

    def start(self) -> None:
        """Capture has begun; later calls change nothing."""

    def join(self, session: Session) -> None:
        """Write what a session gets when it starts."""

    def advance(self, sessions: list[Session]) -> None:
        """Write all that has happened up to the device's time."""


class Traced:
    def __init__(self, device: Device, feed: Feed, now_ns: Callable[[], int]) -> None:
        self.device, self.feed = device, feed
        self._now_ns = now_ns
        self._ids = itertools.count(1)
        self.sessions: list[Session] = []
        self.overhead = Overhead()

    @property
    def alive(self) -> bool:
        return self.device.release.perfetto is not None and "traced" not in self.device.setup.broken

    def offered(self) -> set[str]:
        broken = {source for part, source in BREAKABLE_SOURCES.items() if part in self.device.setup.broken}
        return (self.feed.sources() | {PROCESS_STATS, PACKAGES}) - broken

    def catch_up(self) -> None:
        """Let everything happen that is due by the phone's clock."""
        device, now_ns = self.device, self._now_ns()
        device.traced_sources = {source for session in self.sessions if session.running and not session.is_others
                                 for source in session.writers}
        while device.now_ns < now_ns:
            running = [session for session in self.sessions if session.running]
            ends = [session.end_ns for session in running if session.end_ns is not None]
            step_end_ns = min([now_ns, device.now_ns + STEP_NS, *ends])
            self.overhead.charge({session.config.profile for session in running}, step_end_ns - device.now_ns)
            device.now_ns = step_end_ns
            self.feed.advance(running)
            for session in running:
                if session.end_ns is not None and session.end_ns <= device.now_ns:
                    session.flush()
                    session.stop()
                elif 0 < session.config.flush_period_ms * MS <= device.now_ns - session.flushed_ns:
                    session.flush()

    def enable(self, encoded_config: bytes, owner: str) -> Session:
        self.catch_up()
        try:
            config = TraceConfig(encoded_config)
        except ValueError as error:
            raise Refused("The trace config is invalid") from error
        self._admit(config)
        session = Session(next(self._ids), config, self.device, self.offered(), owner)
        self.sessions.append(session)
        if not session.is_others:
            self.device.ledger.sessions_started += 1
            if any(source in session.writers for source in FRAME_SOURCES):
                self.feed.start()
        self.feed.join(session)
        return session

    def free(self, session: Session) -> None:
        session.running = False
        if session in self.sessions:
            self.sessions.remove(session)

    @property
    def ftrace_on(self) -> bool:
        return any(session.running and FTRACE in session.writers for session in self.sessions)

    def service_state(self) -> bytes:
        """A TracingServiceState message."""
        release = self.device.release
        state = (wire.blob(1, wire.number(1, 1) + wire.text(2, "perfetto.traced_probes") + wire.number(3, TRACED_UID))
                 + wire.blob(1, wire.number(1, 2) + wire.text(2, "surfaceflinger") + wire.number(3, SYSTEM_UID)))
        for source in sorted(self.offered()):
            state += wire.blob(2, wire.blob(1, wire.text(1, source)) + wire.number(2, 1 + ("surfaceflinger" in source)))
        state += wire.numbers({3: len(self.sessions), 4: sum(session.running for session in self.sessions)})
        if release.version >= 13:
            state += wire.text(5, f"Perfetto {release.perfetto}")
            state += b"".join(wire.blob(6, _describe(session)) for session in self.sessions
                              if session.uid == SHELL_UID) + wire.number(7, 1)
        return state

    def _admit(self, config: TraceConfig) -> None:
        if config.duration_ms > MAX_DURATION_MS:
            raise Refused(f"Requested too long trace ({config.duration_ms}ms  > {MAX_DURATION_MS} ms)")
        if not config.buffers or any(capacity == 0 for capacity, _ in config.buffers):
            raise Refused("Failed to allocate tracing buffers: Invalid buffer sizes")
        for source, target in config.target_buffers.items():
            if target >= len(config.buffers):
                raise Refused(f'Data source "{source}" specified an out of bounds target_buffer')
        if config.name and any(session.config.name == config.name for session in self.sessions):
            raise Refused(f"A trace with this unique session name ({config.name}) already exists")
        if len(self.sessions) >= MAX_SESSIONS:
            raise Refused(f"Too many concurrent tracing sesions ({len(self.sessions)}) for uid {SHELL_UID} "
                          f"limit is {MAX_SESSIONS}")
        if config.writes_into_file:
            raise Refused("When write_into_file==true either a FD needs to be passed or output_path must be populated")


def _describe(session: Session) -> bytes:
    config = session.config
    return (wire.numbers({1: session.id, 2: SHELL_UID}) + wire.text(3, "STARTED" if session.running else "DISABLED")
            + (wire.text(4, config.name) if config.name else b"")
            + b"".join(wire.number(5, capacity // 1024) for capacity, _ in config.buffers)
            + wire.numbers({6: config.duration_ms, 7: len(session.writers)}))
