"""An Android test phone: its cable, its reboots, and the ways in which it can be made to misbehave."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from .. import scenarios
from ..clock import MS, SECOND, PhoneClock
from ..servers import AdbServer
from . import dumpsys, release, trace_config
from .adbd import AdbDaemon, Service
from .compositor import fence_ns
from .device import SHELL_UID, Ledger, Process, Setup
from .drawing import token_of
from .frame_dumps import LAYOUTS
from .perfetto_command import SIGKILL, SIGTERM
from .replay_feed import ReplayFeed
from .scenario_feed import ScenarioFeed
from .system import Programme, System
from .traced import BREAKABLE_SOURCES, Refused

CATCH_UP_PERIOD_S = 0.25
FOREIGN_PID = 20_000
REBOOT_NS, SHORTEST_REBOOT_S = 15 * SECOND, 0.5
PARTS = ("consumer", "perfetto", "traced", "framestats", "latency", "gpubusy", "proc-stat", "settings", "logcat",
         *BREAKABLE_SOURCES, *dumpsys.SERVICES)
ACTIONS = ("status, frames, freezes, unplug, plug, freeze, thaw, reboot, update ANDROID [BUILD], unauthorized, "
           "authorize, garbage, scenario NAME, break PART..., mend PART..., end-sessions, "
           "foreign-session start [no-ftrace]|stop, system-session start [no-ftrace]|stop, "
           "kill-perfetto [TERM], forbid EVENT..., mute EVENT..., allow EVENT..., lose-events, activity CLASS, "
           "framestats-columns N, setting NAMESPACE KEY VALUE, debuggable on|off, mirror on|off, kill-app PACKAGE, "
           "crash-unlogged PACKAGE, throttle BYTES_PER_S|off, reboot UPTIME_S, lose-records N, restart-daemon NAME, "
           "install VERSION, busy-display on|off, nameless-layer")


class AndroidPhone:
    def __init__(self, adb: AdbServer, setup: Setup, programme: Programme, speed: float = 1.0) -> None:
        self._adb, self._setup, self._programme = adb, setup, programme
        self._clock = PhoneClock(speed)
        self._ledger = Ledger()
        self._system = System(setup, self._ledger, programme, self._clock)
        self._daemon = AdbDaemon(self._find_service)
        self._living: asyncio.Task[None] | None = None
        self._booting: asyncio.Task[None] | None = None
        self._plugged = False
        self.serial = ""  # as the adb server lists it; known once started

    async def start(self) -> None:
        """Switch on, with the cable out."""
        self.serial = f"127.0.0.1:{await self._daemon.listen()}"
        self._living = asyncio.create_task(self._live())

    async def stop(self) -> None:
        for task in (self._living, self._booting):
            if task:
                task.cancel()
        self._daemon.close()

    async def reconnect(self) -> None:
        """Make a restarted adb server find the phone, as it would find one on USB."""
        if self._plugged and self._booting is None:
            await self._adb.connect(self.serial, wait=self._daemon.awake.is_set())

    @property
    def replay_done(self) -> bool:
        feed = self._system.feed
        return isinstance(feed, ReplayFeed) and feed.is_done(self._system.traced.sessions)

    def status(self) -> dict[str, Any]:
        self._system.traced.catch_up()
        ledger, device = self._ledger, self._system.device
        sessions = [{"name": session.config.name, "owner": session.owner, "profile": session.config.profile,
                     "running": session.running, "data_sources": sorted(session.writers),
                     "duration_ms": session.config.duration_ms} for session in self._system.traced.sessions]
        return {
            "serial": self.serial, "android": device.release.version, "fingerprint": self._setup.fingerprint,
            "scenario": None if self._programme.replay else self._programme.scenario, "plugged": self._plugged,
            "booting": self._booting is not None, "now_ns": device.now_ns, "suspended_ns": device.suspended_ns,
            "layer": device.window and device.window.layer, "broken": sorted(self._setup.broken),
            "frames_drawn": ledger.frames_drawn, "frames_sent": ledger.frames_sent, "missed_sent": ledger.missed_sent,
            "trace_bytes_sent": ledger.trace_bytes_sent, "chunks_lost": ledger.chunks_lost,
            "replay_done": self.replay_done, "sessions": sessions, "sessions_started": ledger.sessions_started,
            "shell_lines": list(ledger.shell_lines), "commands": list(ledger.commands),
            "bytes_sent": self._daemon.bytes_sent, "unknown_commands": list(ledger.unknown_commands)}

    def frames(self) -> list[dict[str, Any]]:
        """The truth about the latest frames of all windows that have been shown or dropped, on the boot clock."""
        self._system.traced.catch_up()
        return [{"token": token_of(frame), "pid": frame.app.pid, "app": frame.app.package, "vsync_ns": frame.vsync_ns,
                 "present_ns": frame.present_ns, "fence_ns": fence_ns(frame),
                 "missed": frame.missed, "causes": frame.causes,
                 "touch_ns": frame.touch_ns, "window": frame.role, "oddity": frame.oddity,
                 "queued_ns": drawing.queued_ns, "ready_ns": drawing.ready_ns}
                for drawing in self._ledger.drawings
                if (frame := drawing.frame).present_ns <= self._system.device.now_ns]

    def usage(self) -> list[tuple[int, int]]:
        """Times on the boot clock, each with the CPU time so far of the app that bears a load."""
        return list(self._ledger.usage)

    def freezes(self) -> list[int]:
        """When the latest frozen frames are shown, on the host's monotonic clock."""
        self._system.traced.catch_up()
        return [self._clock.host_ns_at(each.frame.present_ns) for each in self._ledger.drawings if each.frame.frozen]

    def follow_frames(self, follower: Callable[[int], None]) -> None:
        """It gets the time at which each frame of a scenario is shown, traced or not, as FrameTimeline tells it."""
        self._ledger.followers.append(follower)

    async def poke(self, action: str, args: Sequence[str] = ()) -> None:
        """Raises ValueError for an action that is unknown or cannot be done."""
        self._system.traced.catch_up()
        words = [action, *args]
        if not (action == "status" or await self._poke_cable(words) or self._poke_tracing(words)
                or self._poke_setup(words)):
            raise ValueError(f"an Android phone cannot {' '.join(words)!r}; it can: {ACTIONS}")

    async def _poke_cable(self, words: list[str]) -> bool:
        match words:
            case ["plug"]:
                self._plugged = True
                await self.reconnect()
            case ["unplug"]:
                self._plugged = False
                await self._disconnect()
            case ["freeze"]:
                self._daemon.awake.clear()
            case ["thaw"]:
                self._daemon.thaw()
            case ["reboot"]:
                await self._reboot()
            case ["reboot", uptime_s] if uptime_s.isdecimal():
                await self._reboot(int(uptime_s) * SECOND)
            case ["update", version, *build] if len(build) <= 1:
                self._setup.release = release.find(version)
                self._setup.build_number = build[0] if build else f"{self._setup.build_number}1"
                await self._reboot()
            case ["unauthorized"]:
                self._daemon.authorized = False
                await self._disconnect()
                await self.reconnect()
            case ["authorize"]:
                self._daemon.authorize()
            case ["throttle", rate] if rate == "off" or rate.isdecimal():
                self._daemon.bytes_per_s = 0 if rate == "off" else int(rate)
            case ["garbage"]:
                self._daemon.garble_next_write()
            case _:
                return False
        return True

    def _poke_tracing(self, words: list[str]) -> bool:
        traced, setup = self._system.traced, self._setup
        match words:
            case ["scenario", name]:
                scenarios.find(name)
                self._scenario_feed().switch(name)
                self._programme.scenario = name
            case ["foreign-session" | "system-session" as kind, "start", *source] if source in ([], ["no-ftrace"]):
                self._start_other_session(kind.removesuffix("-session"), with_ftrace=not source)
            case ["foreign-session" | "system-session" as kind, "stop"]:
                for session in [session for session in traced.sessions if kind.startswith(session.owner)]:
                    traced.free(session)
                    traced.device.processes.pop(FOREIGN_PID + session.id, None)
            case ["end-sessions"]:
                for session in traced.sessions:
                    session.stop()
            case ["kill-perfetto", *signal] if signal in ([], ["TERM"]):
                self._system.commands.perfetto.signal_all(SIGTERM if signal else SIGKILL)
            case ["forbid" | "mute" as how, *events] if events:
                (setup.forbidden_events if how == "forbid" else setup.muted_events).update(events)
            case ["allow", *events] if events:
                setup.forbidden_events.difference_update(events)
                setup.muted_events.difference_update(events)
            case ["kill-app", package]:
                traced.device.activities.end(package, "unexplained", traced.device.now_ns)
                traced.device.kill(package)
            case ["crash-unlogged", package]:
                traced.device.activities.end(package, "crash", traced.device.now_ns)
                traced.device.activities.log.clear()
                traced.device.kill(package)
            case ["lose-records", count] if count.isdecimal():
                for session in traced.sessions:
                    session.lose_records(int(count))
            case ["restart-daemon", name]:
                traced.overhead.restarts[name] += 1
            case ["lose-events"]:
                self._scenario_feed().lose_events()
            case _:
                return False
        return True

    def _poke_setup(self, words: list[str]) -> bool:
        setup = self._setup
        match words:
            case ["break" | "mend" as how, *parts] if parts:
                if unknown := set(parts) - set(PARTS):
                    raise ValueError(f"a phone has no part {min(unknown)!r}; it has: {', '.join(PARTS)}")
                if how == "break":
                    self._break(set(parts))
                else:
                    setup.broken.difference_update(parts)
            case ["activity", name]:
                self._scenario_feed()
                setup.activity_class = name
                self._system.device.recreate_window()
            case ["framestats-columns", count] if count in map(str, LAYOUTS):
                setup.framestats_columns = int(count)
            case ["setting", namespace, key, value]:
                setup.settings[f"{namespace} {key}"] = value
            case ["install", version]:
                setup.app_version = version
                self._scenario_feed().switch("force-stop")
            case ["debuggable", "on" | "off" as state]:
                setup.debuggable = state == "on"
            case ["nameless-layer"]:
                setup.nameless_layer = True
                self._system.device.recreate_window()
            case ["busy-display", "on" | "off" as state]:
                setup.busy_display = state == "on"
            case ["mirror", "on" | "off" as state]:
                setup.mirrored = state == "on"
            case _:
                return False
        return True

    def _break(self, parts: set[str]) -> None:
        """What is using a part when it breaks is cut off too."""
        self._setup.broken |= parts
        if parts & {"perfetto", "traced"}:
            self._system.commands.perfetto.signal_all(SIGKILL)
        if parts & {"consumer", "traced"}:
            for stream in self._daemon.streams():
                if stream.name.startswith("localfilesystem:"):
                    stream.abort()
        for session in self._system.traced.sessions:
            for part in parts & BREAKABLE_SOURCES.keys():
                session.writers.pop(BREAKABLE_SOURCES[part], None)

    def _scenario_feed(self) -> ScenarioFeed:
        if not isinstance(self._system.feed, ScenarioFeed):
            raise ValueError("this phone replays a recording")
        return self._system.feed

    def _start_other_session(self, owner: str, with_ftrace: bool) -> None:
        """A tool runs the `perfetto` command, and Android's own services talk to traced themselves."""
        config = trace_config.encode([trace_config.FTRACE if with_ftrace else trace_config.PACKAGES], buffer_kb=64,
                                     categories=("am",))
        try:
            pid = FOREIGN_PID + self._system.traced.enable(config, owner).id
            if owner == "foreign":
                self._system.device.processes[pid] = Process(pid, "perfetto", SHELL_UID)
        except Refused as refusal:
            raise ValueError(str(refusal)) from refusal

    def _find_service(self, name: str) -> Service | None:
        return self._system.find_service(name)

    async def _disconnect(self) -> None:
        await self._adb.disconnect(self.serial)
        self._daemon.drop_links()

    async def _reboot(self, uptime_ns: int = REBOOT_NS) -> None:
        if self._booting:
            self._booting.cancel()
        await self._disconnect()
        self._daemon.thaw()
        self._booting = asyncio.create_task(self._boot(uptime_ns))

    async def _boot(self, uptime_ns: int) -> None:
        await asyncio.sleep(max(REBOOT_NS / SECOND / self._clock.speed, SHORTEST_REBOOT_S))
        self._ledger.drawings.clear()
        self._system = System(self._setup, self._ledger, self._programme, self._clock, uptime_ns)
        self._booting = None
        await self.reconnect()

    async def _live(self) -> None:
        """Keep time moving when nobody asks, and end each session when its duration is up."""
        while True:
            traced = self._system.traced
            traced.catch_up()
            ends_ns = [session.end_ns for session in traced.sessions if session.running and session.end_ns]
            longest_ns = int(CATCH_UP_PERIOD_S * SECOND * self._clock.speed)
            await self._clock.sleep(min([longest_ns, *(end_ns - self._clock.now_ns() + MS for end_ns in ends_ns)]))
