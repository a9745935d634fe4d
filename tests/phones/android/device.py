"""The state of a phone that its services report on."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from ..clock import SECOND
from ..playback import PID_STEP, State
from ..scenarios import LAUNCHER, App
from .activity_manager import SYSTEM_SERVER_PID as SYSTEM_SERVER_PID, ActivityManager
from .drawing import Drawing, Receipt, Window
from .release import Release

KEPT_COMMANDS, KEPT_FRAMES = 1000, 20_000
SURFACEFLINGER_PID, TRACED_PID, TRACED_PROBES_PID, SYNC_PID = 620, 910, 912, 3100
ADBD_PID = 1010
SYSTEM_UI, KEYBOARD = App("com.android.systemui", 1700), App("com.android.inputmethod.latin", 2600)
SYSTEM_UID, TRACED_UID, SHELL_UID = 1000, 9999, 2000
# An app's threads, as offsets from its pid.
HEAP_DAEMON, APP_WORKER, RENDER_THREAD, GPU_WAITER = 7, 15, 21, 30
SCRIPT_THREAD, HELPER_PROCESS = 35, 50


@dataclass
class Ledger:
    """What the phone has done, for tests to compare against. It outlives reboots."""

    frames_drawn: int = 0  # by the main window of the app in front; the other counts are of all windows
    frames_sent: int = 0
    missed_sent: int = 0
    trace_bytes_sent: int = 0
    chunks_lost: int = 0  # to a full buffer
    sessions_started: int = 0
    followers: list[Callable[[int], None]] = field(default_factory=list)  # told when each frame was shown
    drawings: deque[Drawing] = field(default_factory=lambda: deque(maxlen=KEPT_FRAMES))
    # The time, and the CPU time of all processes of an app with a load.
    usage: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=KEPT_FRAMES))
    shell_lines: deque[str] = field(default_factory=lambda: deque(maxlen=KEPT_COMMANDS))
    commands: deque[list[str]] = field(default_factory=lambda: deque(maxlen=KEPT_COMMANDS))
    unknown_commands: deque[list[str]] = field(default_factory=lambda: deque(maxlen=KEPT_COMMANDS))

    def count_sent(self, receipt: Receipt) -> None:
        if not receipt.sent:
            receipt.sent = True
            self.frames_sent += 1
            self.missed_sent += receipt.missed


@dataclass
class Setup:
    """How the phone is built and set, and what is wrong with it. It outlives reboots."""

    release: Release
    serial_number: str = "TESTPHONE"
    build_number: str = "10750268"
    app_version: str = "4.2.1"
    activity_class: str | None = None  # None is each package's MainActivity
    debuggable: bool = False
    mirrored: bool = False
    nameless_layer: bool = False  # the name of a browser's page does not tell whose it is
    busy_display: bool = False  # some other layer changes at every refresh; only `--latency` shows its effect
    framestats_columns: int | None = None  # None is the release's own layout
    broken: set[str] = field(default_factory=set)
    forbidden_events: set[str] = field(default_factory=set)  # refused, and reported as failed
    muted_events: set[str] = field(default_factory=set)  # granted, and never sent
    settings: dict[str, str] = field(default_factory=lambda: {
        "global animator_duration_scale": "1.0", "global transition_animation_scale": "1.0",
        "global window_animation_scale": "1.0", "global low_power": "0"})

    @property
    def fingerprint(self) -> str:
        release = self.release
        return f"jankd/testphone/testphone:{release.version}/{release.build_id}/{self.build_number}:user/release-keys"


@dataclass
class Process:
    pid: int
    name: str
    uid: int
    threads: dict[int, str] = field(default_factory=dict)  # other than the main thread
    cpu_ns: dict[int, int] = field(default_factory=dict)  # by thread
    started_ns: int = 15 * SECOND
    leaked_kb: float = 0

    def thread_names(self) -> dict[int, str]:
        """Every thread's name as the kernel keeps it: 15 characters, the end of a package's."""
        return {self.pid: self.name.rpartition("/")[2][-15:], **self.threads}


def app_uid(app: App) -> int:
    return 10_000 + app.pid % PID_STEP // 100


def _system_processes() -> list[Process]:
    return [
        Process(1, "/system/bin/init", 0),
        Process(SURFACEFLINGER_PID, "/system/bin/surfaceflinger", SYSTEM_UID,
                {SURFACEFLINGER_PID + 9: "RenderEngine"}),
        Process(TRACED_PID, "/system/bin/traced", TRACED_UID),
        Process(TRACED_PROBES_PID, "/system/bin/traced_probes", TRACED_UID),
        Process(ADBD_PID, "/system/bin/adbd", SHELL_UID),
        Process(SYSTEM_SERVER_PID, "system_server", SYSTEM_UID,
                {SYSTEM_SERVER_PID + 40: "binder:1300_3", SYSTEM_SERVER_PID + 41: "binder:1300_4"}),
        Process(SYNC_PID, "com.example.sync", 10_031,
                {SYNC_PID + HEAP_DAEMON: "HeapTaskDaemon", SYNC_PID + 20: "Indexer", SYNC_PID + 21: "Sync Worker #1"}),
    ]


class Device:
    """One boot of a phone: its clocks, processes and the window in front."""

    def __init__(self, setup: Setup, ledger: Ledger, now_ns: int, state: State) -> None:
        self.setup, self.ledger = setup, ledger
        self.release = setup.release
        self.now_ns = now_ns  # on the boot clock; everything up to here has happened
        self.suspended_ns = now_ns // 4  # how far the monotonic clock is behind
        self.boot_wall_ns = 1_700_000_000 * SECOND
        self.processes = {process.pid: process for process in _system_processes()}
        self.window: Window | None = None
        self.last_windows: dict[str, Window] = {}  # by package; an app keeps its window when it leaves the front
        self._window_number = 0
        self.traced_sources: set[str] = set()  # those that a client's session gets now
        self.other_windows: dict[str, Window] = {}  # by role
        self.activities = ActivityManager(self.release, self.boot_wall_ns, state)
        self.state = state
        self._booted_ns = self._loaded_ns = now_ns
        for app in (SYSTEM_UI, KEYBOARD, LAUNCHER):
            self._start(app)
        self.enter(state)

    def pass_through(self, states: list[State]) -> None:
        """Record what happened in the states that have begun, of which `enter` is told only the last."""
        for state in states:
            self.activities.enter(state, app_uid(state.app) if state.app else 0)
            if state.ending:
                self.processes.pop(state.ending.app.pid, None)
        self.activities.advance(self.now_ns)
        self._bear_load()

    def _bear_load(self) -> None:
        app, load, span_ns = self.state.app, self.state.load, self.now_ns - self._loaded_ns
        self._loaded_ns = self.now_ns
        if not (app and load and (main := self.processes.get(app.pid))):
            return
        script, pid = app.pid + SCRIPT_THREAD, app.pid + HELPER_PROCESS
        helper = self.processes.setdefault(
            pid, Process(pid, f"{app.package}:sync", main.uid, cpu_ns={pid: 0}, started_ns=self.now_ns - span_ns))
        main.threads[script] = "mqt_js"
        main.cpu_ns[script] = main.cpu_ns.get(script, 0) + round(span_ns * load.script_cores)
        main.leaked_kb += load.leak_kb_per_s * span_ns / SECOND
        helper.cpu_ns[pid] += round(span_ns * load.helper_cores)
        self.ledger.usage.append((self.now_ns, sum(main.cpu_ns.values()) + helper.cpu_ns[pid]))

    def enter(self, state: State) -> None:
        self.state = state
        if state.app is None:
            self.window = None
        else:
            self.window_of(state.app, state.window)

    def window_of(self, app: App, number: int) -> Window:
        """The app's window of this number, which replaces the one in front if it is new."""
        if self.window is None or (self.window.app, self._window_number) != (app, number):
            self._start(app)
            activity = f"{app.package}/{self.setup.activity_class or app.package + '.MainActivity'}"
            layer_id = 100 + 4 * number
            owner = "content" if self.setup.nameless_layer else app.package
            layer = (self.release.page_layer_name(owner, layer_id) if app.is_browser
                     else self.release.layer_name(activity, layer_id, app.own_surface))
            self.window = Window(app, activity, layer_id, layer, has_fence_times=self.release.has_frame_timeline)
            self._window_number = number
            self.last_windows[app.package] = self.window
        return self.window

    def other_window(self, role: str, app: App, name: str, layer_id: int) -> Window:
        self._start(app)
        window = self.other_windows.get(role)
        if window is None or (window.app, window.layer_id) != (app, layer_id):
            layer = self.release.layer_name(name, layer_id, own_surface=False)
            window = self.other_windows[role] = Window(
                app, name, layer_id, layer.removeprefix("VRI-") if app.pid == SYSTEM_SERVER_PID else layer)
        return window

    def recreate_window(self) -> None:
        self.window = None
        self.enter(self.state)

    def charge_cpu(self, drawing: Drawing) -> None:
        pid = drawing.frame.app.pid
        cpu_ns, render_tid = self.processes[pid].cpu_ns, pid + RENDER_THREAD
        waited_ns = drawing.delay("cpu_wait", "binder", "io", "lock", "gc") if drawing.delays else 0
        cpu_ns[pid] += drawing.ui_end_ns - drawing.ui_start_ns - waited_ns - drawing.sync_wait_ns
        cpu_ns[render_tid] += drawing.queued_ns - drawing.ui_end_ns - drawing.delays.get("buffer_wait", 0)

    def running(self) -> list[Process]:
        """The processes alive now: traced's are not where tracing is switched off."""
        tracing = self.release.perfetto is not None and "traced" not in self.setup.broken
        return [process for process in self.processes.values() if tracing or process.uid != TRACED_UID]

    def find_process(self, name_or_pid: str) -> Process | None:
        return next((process for process in self.running() if name_or_pid in (process.name, str(process.pid))), None)

    def kill(self, name: str) -> None:
        self.processes = {pid: process for pid, process in self.processes.items() if process.name != name}

    def _start(self, app: App) -> None:
        if app.pid not in self.processes:
            self.kill(app.package)
            threads = {HEAP_DAEMON: "HeapTaskDaemon", APP_WORKER: "pool-1-thread-1", GPU_WAITER: "GPU completion",
                       RENDER_THREAD: "GLThread 42" if app.own_surface else "RenderThread"}
            self.processes[app.pid] = Process(
                app.pid, app.package, app_uid(app), {app.pid + offset: name for offset, name in threads.items()},
                {app.pid: 0, app.pid + RENDER_THREAD: 0})
            if self.now_ns > self._booted_ns:
                self.processes[app.pid].started_ns = self.now_ns
