"""What system_server records of apps that start, pause, hang and die: the logs, and `dumpsys activity exit-info`."""

import time
from collections import deque
from typing import NamedTuple

from ..clock import MS, SECOND
from ..playback import State
from ..scenarios import App
from .release import Release

SYSTEM_SERVER_PID, LMKD_PID = 1300, 560
KEPT_ENTRIES, KEPT_EXITS = 2000, 16
ANR_NS = 5 * SECOND
COLD, WARM, HOT = 7, 8, 9
APP_FLAGS = 952745540
FOREGROUND_ADJ, CACHED_ADJ = 0, 900
FOREGROUND_IMPORTANCE, CACHED_IMPORTANCE = 100, 400
# By ending: ApplicationExitInfo's reason, its status and its description.
EXITS = {"crash": ("4 (APP CRASH(EXCEPTION))", 0, "crash"), "native_crash": ("5 (APP CRASH(NATIVE))", 11, "crash"),
         "low_memory": ("3 (LOW_MEMORY)", 0, "null"), "unexplained": ("2 (SIGNALED)", 9, "null"),
         "force_stop": ("10 (USER REQUESTED)", 0, "stop {} due to from pid 7710")}


class Entry(NamedTuple):
    wall_ns: int
    buffer: str
    pid: int
    tag: str
    text: str


class Exit(NamedTuple):
    wall_ns: int
    app: App
    ending: str
    in_front: bool


def activity_of(app: App) -> str:
    return f"{app.package}/.MainActivity"


def channel_of(app: App) -> str:
    return f"8c1e2a7 {app.package}/{app.package}.MainActivity (server)"


class ActivityManager:
    def __init__(self, release: Release, boot_wall_ns: int, state: State) -> None:
        self._release, self._boot_wall_ns, self._state = release, boot_wall_ns, state
        self.log: deque[Entry] = deque(maxlen=KEPT_ENTRIES)
        self._exits: deque[Exit] = deque(maxlen=KEPT_EXITS)
        self.running = {state.app.package: state.app} if state.app else {}
        self.last_anr: State | None = None
        if state.app:  # a crash from before anyone looked
            self._end(App(state.app.package, state.app.pid - 1), "crash", state.since_ns - 2 * SECOND, True)

    def enter(self, state: State, uid: int) -> None:
        """Each state in turn; `uid` is its app's."""
        self.advance(state.since_ns)
        before, app, now_ns = self._state.app, state.app, state.since_ns
        if state.ending:
            self.end(state.ending.app.package, state.ending.kind, now_ns)
        elif app and self.running.get(app.package, app) != app:
            self.end(app.package, "unexplained", now_ns)
        self._state = state
        if app == before:
            return
        prefix = "wm" if self._release.version >= 11 else "am"
        if before and before.package in self.running:
            self._event(now_ns, f"{prefix}_pause_activity", 0, 97731234, activity_of(before), "userLeaving=true")
            if self._release.version >= 11:
                self._event(now_ns + 20 * MS, "input_focus", f"Focus leaving {channel_of(before)}", "reason=NO_WINDOW")
        if app:
            self._time_launch(state, app)
        if app and app.package not in self.running:
            self.running[app.package] = app
            kind = {9: "activity", 10: "activity", 11: "pre-top-activity", 12: "pre-top-activity"}
            self._event(now_ns, "am_proc_start", 0, app.pid, uid, app.package,
                        kind.get(self._release.version, "next-top-activity"), f"{{{activity_of(app)}}}")
        if app:
            self._event(now_ns, f"{prefix}_set_resumed_activity", 0, activity_of(app), "resumeTopActivity")

    def _time_launch(self, state: State, app: App) -> None:
        """ActivityMetricsLogger's entries. Those of the metrics log are keys and values, sorted by key."""
        version, runs = self._release.version, app.package in self.running
        kind = COLD if not runs else WARM if state.launch_ms else HOT
        drawn_ms, activity = round(state.launch_ms) or 40, f"{app.package}.MainActivity"
        drawn_ns = state.since_ns + drawn_ms * MS
        self._event(drawn_ns, "sysui_multi_action", 319, 32, 321, 28, 322, drawn_ms, 325, state.since_ns // SECOND,
                    757, 761, 758, kind, 759, 1, 806, app.package, 871, activity, 905, 0)
        if kind != HOT:
            self._event(drawn_ns + MS, f"{'wm' if version >= 11 else 'am'}_activity_launch_time", 0, 97731234,
                        activity_of(app), *[drawn_ms - 20] * (version < 10), drawn_ms - 20 * (version < 10))
        if state.fully_drawn_ms:
            self._event(state.since_ns + round(state.fully_drawn_ms) * MS, "sysui_multi_action", 324, int(runs),
                        757, 1090, 758, 13, 806, app.package, 871, activity, 1091, round(state.fully_drawn_ms))

    def advance(self, now_ns: int) -> None:
        state = self._state
        if not (state.app and state.hung and now_ns >= state.since_ns + ANR_NS and self.last_anr is not state):
            return
        self.last_anr = state
        why = (f"{channel_of(state.app)} is not responding. Waited 5001ms for MotionEvent"
               if self._release.version >= 11 else
               "Waiting to send non-key event because the touched window has not finished processing certain input "
               "events that were delivered to it over 500.0ms ago.  Wait queue length: 6.  "
               "Wait queue head age: 5512.3ms.")
        self._event(state.since_ns + ANR_NS, "am_anr", 0, state.app.pid, state.app.package, APP_FLAGS,
                    f"Input dispatching timed out ({why})")

    def end(self, package: str, ending: str, now_ns: int) -> None:
        if app := self.running.pop(package, None):
            self._end(app, ending, now_ns, app == self._state.app)

    def _end(self, app: App, ending: str, now_ns: int, in_front: bool) -> None:
        version, adj = self._release.version, FOREGROUND_ADJ if in_front else CACHED_ADJ
        recoverable = [0] * (version >= 14)
        self._exits.appendleft(Exit(self._boot_wall_ns + now_ns, app, ending, in_front))
        # am_crash starts with the pid of whoever reports it, which for a native crash is system_server.
        if ending == "crash":
            self._event(now_ns, "am_crash", app.pid, 0, app.package, APP_FLAGS, "java.lang.IllegalStateException",
                        "the cart is empty, and cannot be paid", "Checkout.kt", 42, *recoverable)
        elif ending == "native_crash":
            self._event(now_ns, "am_crash", SYSTEM_SERVER_PID, 0, app.package, APP_FLAGS, "Native crash",
                        "Segmentation fault", "unknown", 0, *recoverable)
        elif ending == "low_memory":
            self.log.append(Entry(self._boot_wall_ns + now_ns, "main", LMKD_PID, "lowmemorykiller",
                                  f"{'Kill' if version >= 10 else 'Killing'} '{app.package}' ({app.pid}), uid 10041, "
                                  f"{'oom_adj' if version >= 10 else 'adj'} {adj} to free 184320kB"))
        if ending == "force_stop":  # the process is forgotten at once, so its death is not logged
            self._event(now_ns, "am_kill", 0, app.pid, app.package, adj, EXITS[ending][2].format(app.package),
                        *[184320] * (version >= 15))
        else:
            self._event(now_ns + 30 * MS, "am_proc_died", 0, app.pid, app.package, adj, 2 if in_front else 19)

    def _event(self, now_ns: int, tag: str, *fields: object) -> None:
        self.log.append(Entry(self._boot_wall_ns + now_ns, "events", SYSTEM_SERVER_PID, tag,
                              f"[{','.join(map(str, fields))}]"))

    def logcat(self, buffer: str, tags: list[str], from_wall_ns: int, now_ns: int, as_epoch: bool) -> str:
        return "".join(
            f"{f'{entry.wall_ns // SECOND:19}' if as_epoch else _date(entry.wall_ns, '%m-%d %H:%M:%S')}"
            f".{entry.wall_ns % SECOND // MS:03} {entry.pid:5} {entry.pid + 45:5} I {entry.tag:8}: {entry.text}\n"
            for entry in self.log if from_wall_ns <= entry.wall_ns <= self._boot_wall_ns + now_ns
            and entry.buffer == buffer and entry.tag in tags)

    def exit_info(self, package: str) -> str:
        if self._release.version < 11:
            return "Bad activity command, or no activities match: exit-info\nUse -h for help.\n"
        text = ("ACTIVITY MANAGER PROCESS EXIT INFO (dumpsys activity exit-info)\n"
                f"  package: {package}\n    Historical Process Exit for uid=10041\n")
        for number, record in enumerate(record for record in self._exits if record.app.package == package):
            reason, status, description = EXITS[record.ending]
            lines = [[f"timestamp={_date(record.wall_ns, '%Y-%m-%d %H:%M:%S')}.000", f"pid={record.app.pid}",
                      "realUid=10041", "packageUid=10041", "definingUid=10041", "user=0"],
                     [f"process={package}", f"reason={reason}", "subreason=0 (UNKNOWN)", f"status={status}"],
                     [f"importance={FOREGROUND_IMPORTANCE if record.in_front else CACHED_IMPORTANCE}", "pss=135MB",
                      "rss=180MB", f"description={description.format(package)}", "state=empty", "trace=null"]]
            separator = " " if self._release.version >= 12 else "\n          "
            text += f"        ApplicationExitInfo #{number}:\n"
            text += "".join(f"          {separator.join(line)}\n" for line in lines)
        return text


def _date(wall_ns: int, layout: str) -> str:
    return time.strftime(layout, time.gmtime(wall_ns // SECOND))
