"""Which apps run, and how they hang and end."""

from collections import Counter, deque
from dataclasses import dataclass

from phones import scenarios
from phones.clock import SECOND
from phones.playback import State
from phones.scenarios import App

TRACER_TIMEOUT_NS, WATCHDOG_NS = 9 * SECOND, 10 * SECOND
COMPLETED, TIMED_OUT = "Completed Runloop Hang", "Timed Out Runloop Hang"
SWITCHED_AWAY = "User Switched Away Runloop Hang"
_KEPT = 100
_PID_STEP, _PID_STEPS = 2, 20


@dataclass(frozen=True)
class Process:
    app: App
    pid: int

    @property
    def name(self) -> str:
        return name_of(self.app)

    @property
    def path(self) -> str:
        return f"{folder_of(self.app)}/{self.name}"


@dataclass(frozen=True)
class Death:
    process: Process
    kind: str  # of scenarios.ENDINGS, or "watchdog"
    at_ns: int
    in_front: bool


@dataclass(frozen=True)
class Hang:
    process: Process
    kind: str
    begin_ns: int
    end_ns: int


def name_of(app: App) -> str:
    return app.package.rpartition(".")[2].capitalize()


def folder_of(app: App) -> str:
    return f"/var/containers/Bundle/Application/{name_of(app).encode().hex().upper():0>16}/{name_of(app)}.app"


class Apps:
    """Every app runs from the start. The scenarios' launcher is SpringBoard, which is none."""

    def __init__(self) -> None:
        self.boots = 0
        self.deaths: deque[Death] = deque(maxlen=_KEPT)
        self.hangs: deque[Hang] = deque(maxlen=_KEPT)
        self._kills: Counter[str] = Counter()
        self.boot()

    def boot(self) -> None:
        self.boots += 1
        self.running = {app.package: self.process_of(app) for app in scenarios.APPS if app != scenarios.LAUNCHER}
        self.front: Process | None = None
        self.since_ns = 0
        self.replaced: tuple[Process, int] | None = None  # The last app that another took the front from, and when.
        self.deaths.clear()
        self.hangs.clear()
        self._hung_ns: int | None = None
        self._has_timed_out = False

    @property
    def is_hung(self) -> bool:
        return self._hung_ns is not None

    def process_of(self, app: App) -> Process:
        return Process(app, app.pid + self.boots - 1 + _PID_STEP * (self._kills[app.package] % _PID_STEPS))

    def enter(self, state: State) -> None:
        self.pass_time(state.since_ns)
        if state.ending:
            self._end(state.ending.app.package, state.ending.kind, state.since_ns)
        at_home = state.app is None or state.app.package == scenarios.LAUNCHER.package
        front = None if at_home or state.app is None else self.process_of(state.app)
        if self.front and self._hung_ns is not None and not (state.hung and front == self.front):
            kind = COMPLETED if front == self.front else SWITCHED_AWAY
            if not self._has_timed_out:
                self.hangs.append(Hang(self.front, kind, self._hung_ns, state.since_ns))
            self._hung_ns = None
        if front:
            if self.running.get(front.app.package, front) != front:
                self._end(front.app.package, "force_stop", state.since_ns)
            self.running[front.app.package] = front
        if state.hung and self._hung_ns is None:
            self._hung_ns, self._has_timed_out = state.since_ns, False
        if front and self.front and front != self.front:
            self.replaced = self.front, state.since_ns
        self.front, self.since_ns = front, state.since_ns

    def pass_time(self, now_ns: int) -> None:
        if self.front is None or self._hung_ns is None:
            return
        if now_ns >= self._hung_ns + TRACER_TIMEOUT_NS and not self._has_timed_out:
            self._has_timed_out = True
            self.hangs.append(Hang(self.front, TIMED_OUT, self._hung_ns, self._hung_ns + TRACER_TIMEOUT_NS))
        if now_ns >= self._hung_ns + WATCHDOG_NS:
            self.kill(self.front.app.package, "watchdog", self._hung_ns + WATCHDOG_NS)

    def kill(self, package: str, kind: str, at_ns: int) -> None:
        """Outside the scenario, which launches the app again with its next spell."""
        if package not in self.running:
            raise ValueError(f"{package} is not running")
        self._kills[package] += 1
        self._end(package, kind, at_ns)

    def _end(self, package: str, kind: str, at_ns: int) -> None:
        if (process := self.running.pop(package, None)) is None:
            return
        self.deaths.append(Death(process, kind, at_ns, process == self.front))
        if process == self.front:
            self.front, self.since_ns, self._hung_ns = None, at_ns, None
