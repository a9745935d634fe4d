"""What runs on the phone: deviceinfo, mobilenotifications and sysmontap."""

from dataclasses import dataclass
from typing import Any

from phones.clock import MS, SECOND
from phones.ios import clocks
from phones.ios.apps import Process
from phones.ios.device import Device
from phones.ios.instruments import signposts
from phones.ios.instruments.channel import Channel, Method, Refusal, Tap, archived_number
from phones.ios.wire import archive, dtx

SPRINGBOARD_PID = 61
CPU_COUNT = 6
FRONT_CPU_PERCENT, FRONT_FOOTPRINT_BYTES = 37.5, 180 << 20
_DAEMONS = 20
_PROCESS_ATTRIBUTES = ["pid", "name", "cpuUsage", "physFootprint", "memResidentSize", "memVirtualSize", "memAnon",
                       "threadCount", "ctxSwitch", "intWakeups", "powerScore", "diskBytesRead", "diskBytesWritten"]
_SYSTEM_VALUES = {"vmFreeCount": 9000, "physMemSize": 245_000, "vmExtPageCount": 60_000, "vmUsedCount": 200_000}
_NOTIFICATION_POLL_NS = 100 * MS
_TERMINATED, _BEHIND, _IN_FRONT = 1, 4, 8
# Up to iOS 16, and after. The later strings are not known. These do not say who is in front, so a host must ask.
_STATE_WORDS = {_TERMINATED: ("Terminated", "Terminated"), _BEHIND: ("Background Running", "Suspended"),
                _IN_FRONT: ("Foreground Running", "Running")}


@dataclass(frozen=True)
class _Process:
    pid: int
    path: str
    app: Process | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def _processes(device: Device) -> list[_Process]:
    return [_Process(SPRINGBOARD_PID, "/System/Library/CoreServices/SpringBoard.app/SpringBoard"),
            _Process(signposts.COMPOSITOR_PID, "/usr/libexec/backboardd"),
            *(_Process(100 + index, f"/usr/libexec/daemon{index}") for index in range(_DAEMONS)),
            *(_Process(app.pid, app.path, app) for app in device.screen.apps.running.values())]


class DeviceInfo(Channel):
    def methods(self) -> dict[str, Method]:
        return {"runningProcesses": self._running, "machTimeInfo": self._time_info,
                "sysmonProcessAttributes": self._process_attributes, "sysmonSystemAttributes": self._system_attributes}

    async def _running(self) -> list[dict[str, Any]]:
        front, _ = self.device.screen.front()
        started = archive.date(self.device.clocks.unix_s(SECOND))
        listed = []
        for process in _processes(self.device):
            entry = {"pid": process.pid, "name": process.name, "realAppName": process.path,
                     "isApplication": process.app is not None, "startDate": started}
            if process.pid == SPRINGBOARD_PID or (process.app is not None and process.app == front):
                entry["foregroundRunning"] = True
            listed.append(entry)
        return [*listed, {"pid": 0, "name": "Mach Kernel", "realAppName": "mach_kernel", "isApplication": False}]

    async def _time_info(self) -> list[Any]:
        phone = self.device.clocks
        now_ns = phone.now_ns()
        more = [phone.continuous_at(now_ns), phone.unix_s(now_ns), "UTC"] if self.device.model.major >= 17 else []
        return [clocks.ticks(now_ns), clocks.NUMERATOR, clocks.DENOMINATOR, *more]

    async def _process_attributes(self) -> list[str]:
        return _PROCESS_ATTRIBUTES

    async def _system_attributes(self) -> list[str]:
        return list(_SYSTEM_VALUES)


class Notifications(Channel):
    def methods(self) -> dict[str, Method]:
        return {"setApplicationStateNotificationsEnabled:": self._enable,
                "setMemoryNotificationsEnabled:": self._enable_memory}

    async def _enable(self, enabled: Any) -> None:
        if not archived_number(enabled):
            await self.tasks.stop()
        elif not self.tasks:
            self.tasks.spawn(self._run())

    async def _enable_memory(self, enabled: Any) -> None:
        """No scenario runs short of memory, so there is never anything to tell."""
        archived_number(enabled)

    async def _run(self) -> None:
        screen = self.device.screen
        known, _ = screen.front()
        told = set(screen.apps.deaths)
        while True:
            await self.device.clocks.pause(_NOTIFICATION_POLL_NS)
            front, since_ns = screen.front()
            changes = [(death.process, _TERMINATED, death.at_ns) for death in screen.apps.deaths if death not in told]
            if known and known != front and known in screen.apps.running.values():
                changes.append((known, _BEHIND, since_ns))
            if front and front != known:
                changes.append((front, _IN_FRONT, since_ns))
            known, told = front, set(screen.apps.deaths)
            for change in changes:
                await self.push(dtx.call_body("applicationStateNotification:", self._state(*change)))

    def _state(self, process: Process, state: int, since_ns: int) -> dict[str, Any]:
        common = {"pid": process.pid, "appName": process.name, "mach_absolute_time": clocks.ticks(since_ns)}
        if self.device.model.major >= 17:
            return {**common, "execName": process.path.rpartition("/")[0], "state_description": _STATE_WORDS[state][1]}
        return {**common, "execName": process.name, "displayID": process.app.package, "state": state,
                "state_description": _STATE_WORDS[state][0]}


class SysmonTap(Tap):
    async def _configure(self, config: Any) -> None:
        await super()._configure(config)
        if not isinstance(config.get("sampleInterval", 0), int):
            raise Refusal("sampleInterval is a whole number of nanoseconds")

    async def run(self) -> None:
        await self.push_object(archive.tap_message("DTSysmonTapMessage", {"k": 0, "tv": 65536}))
        start, first = self.device.clocks.absolute(), True
        while True:
            await self.device.clocks.pause(self.config.get("sampleInterval") or SECOND)
            span = {"StartMachAbsTime": start, "EndMachAbsTime": self.device.clocks.absolute()}
            await self.push_data(archive.encode([{**span, **self._system()}, {**span, **self._by_process(first)}]))
            start, first = span["EndMachAbsTime"], False

    def _system(self) -> dict[str, Any]:
        names = self.config.get("sysAttrs") or []
        load = {"CPU_TotalLoad": 60.0, "CPU_UserLoad": -1, "CPU_SystemLoad": -1, "CPU_NiceLoad": 0}
        return {"Type": 43, "CPUCount": CPU_COUNT, "EnabledCPUs": CPU_COUNT, "SystemCPUUsage": load,
                "PerCPUUsage": [{"CPU_TotalLoad": 10.0}] * CPU_COUNT,
                "System": [_SYSTEM_VALUES.get(name, archive.NULL) for name in names]}

    def _by_process(self, first: bool) -> dict[str, Any]:
        front, _ = self.device.screen.front()
        rows = {}
        for process in _processes(self.device):
            busy = process.app is not None and process.app == front
            values = {"pid": process.pid, "name": process.name,
                      "physFootprint": FRONT_FOOTPRINT_BYTES if busy else 12 << 20}
            if not first:  # There is nothing yet to take a difference from.
                values["cpuUsage"] = FRONT_CPU_PERCENT if busy else 0.5
            rows[process.pid] = [values.get(name, archive.NULL) for name in self.config.get("procAttrs") or []]
        return {"Type": 7, "Processes": rows}
