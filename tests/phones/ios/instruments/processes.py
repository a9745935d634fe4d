"""What runs on the phone: deviceinfo, mobilenotifications and sysmontap."""

import asyncio
import itertools
from dataclasses import dataclass
from typing import Any

from phones.clock import MS, SECOND
from phones.ios import bystanders, clocks
from phones.ios.apps import Process
from phones.ios.device import Device
from phones.ios.instruments import signposts
from phones.ios.instruments.channel import Channel, Method, Refusal, Sender, Tap, archived_number
from phones.ios.wire import archive, dtx

SPRINGBOARD_PID = 61
CPU_COUNT = 6
FRONT_CPU_PERCENT, FRONT_FOOTPRINT_BYTES = 37.5, 180 << 20
_DAEMONS = 20
_PROCESS_ATTRIBUTES = ["pid", "name", "cpuUsage", "physFootprint", "memResidentSize", "memVirtualSize", "memAnon",
                       "threadCount", "ctxSwitch", "intWakeups", "powerScore", "diskBytesRead", "diskBytesWritten"]
_SYSTEM_VALUES = {"vmFreeCount": 9000, "physMemSize": 245_000, "vmExtPageCount": 60_000, "vmUsedCount": 200_000}
_NOTIFICATION_POLL_NS = 100 * MS
_LIST_MS = {"varied": (300, 700, 5000, 400, 1200, 2500), "slowest": (5000,), "prompt": (0,)}
_LIST_READS_AT = (0.2, 0.8, 0.5, 0.1, 0.9)  # How far the list has got when it comes to the apps.
_BATCHES_APART_S, _BATCH_AGE_NS = (1, 2, 1, 1, 2, 3, 1, 2, 12), 3 * SECOND  # So a sample is 3 to 15 s late.
_SPARSE_APART_S = (3, 4, 5)
_HANDOVER_NS, _SUSPENSION_NS = 400 * MS, 2 * SECOND  # An app that is replaced stays visible, and runs on.
_TERMINATED, _SUSPENDED, _BEHIND, _IN_FRONT = 1, 2, 4, 8
# Up to iOS 16, and after. The later words do not say who is in front, so a host must ask.
_STATE_WORDS = {_TERMINATED: ("Terminated", "Terminated"), _SUSPENDED: ("Background Task Suspended", "Suspended"),
                _BEHIND: ("Background Running", "Running"), _IN_FRONT: ("Foreground Running", "Running")}


@dataclass(frozen=True)
class _Process:
    pid: int
    path: str
    bundle_id: str = ""  # of an application

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def _of_app(app: Process) -> _Process:
    return _Process(app.pid, app.path, app.app.package)


def _of_bystander(bystander: bystanders.Bystander) -> _Process:
    return _Process(bystander.pid, bystander.path, bystander.bundle_id)


def _processes(device: Device) -> list[_Process]:
    return [_Process(SPRINGBOARD_PID, "/System/Library/CoreServices/SpringBoard.app/SpringBoard"),
            _Process(signposts.COMPOSITOR_PID, "/usr/libexec/backboardd"),
            *(_Process(100 + index, f"/usr/libexec/daemon{index}") for index in range(_DAEMONS)),
            *map(_of_bystander, bystanders.on_ios(device.model.major)),
            *map(_of_app, device.screen.apps.running.values())]


def _visible_pids(device: Device) -> set[int]:
    front, _ = device.screen.front()
    now_ns, replaced = device.clocks.now_ns(), device.screen.apps.replaced
    return {SPRINGBOARD_PID, *([front.pid] if front else []),
            *([replaced[0].pid] if replaced and now_ns < replaced[1] + _HANDOVER_NS else []),
            *(each.pid for each in bystanders.BYSTANDERS if each.schedule.is_awake(now_ns))}


class DeviceInfo(Channel):
    def __init__(self, device: Device, sender: Sender, code: int) -> None:
        super().__init__(device, sender, code)
        self.queue = asyncio.Lock()
        self._lists = 0

    def methods(self) -> dict[str, Method]:
        return {"runningProcesses": self._running, "machTimeInfo": self._time_info,
                "sysmonProcessAttributes": self._process_attributes, "sysmonSystemAttributes": self._system_attributes}

    async def _running(self) -> list[dict[str, Any]]:
        """It takes the pids first, and then asks about each in turn, so it is out of date when it comes."""
        device, durations_ms = self.device, _LIST_MS[self.device.settings["process-list"]]
        took_ns = durations_ms[self._lists % len(durations_ms)] * MS
        read_ns = int(took_ns * _LIST_READS_AT[self._lists % len(_LIST_READS_AT)])
        self._lists += 1
        device.ledger["process_lists"] += 1
        device.screen.advance()
        at_first = _processes(device)
        await device.clocks.sleep(read_ns)
        visible, started = _visible_pids(device), archive.date(device.clocks.unix_s(SECOND))
        listed = [{"pid": process.pid, "name": process.name, "realAppName": process.path, "startDate": started,
                   "isApplication": bool(process.bundle_id),
                   **({"foregroundRunning": True} if process.pid in visible else {})}
                  for process in _processes(device) if process in at_first]
        await device.clocks.sleep(took_ns - read_ns)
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
        self._known, _ = screen.front()
        self._told, self._polled_ns = set(screen.apps.deaths), self.device.clocks.now_ns()
        self._running_on: dict[Process, int] = {}  # until when
        self.sender.before_tap_poll = self._tell
        try:
            while True:
                await self.device.clocks.pause(_NOTIFICATION_POLL_NS)
                await self._tell()
        finally:
            self.sender.before_tap_poll = None

    async def _tell(self) -> None:
        screen, major = self.device.screen, self.device.model.major
        known, running_on = self._known, self._running_on
        now_ns = screen.advance()
        front, since_ns = screen.front()
        changes = [(death.at_ns, _of_app(death.process), _TERMINATED)
                   for death in screen.apps.deaths if death not in self._told]
        if known and known != front:
            running_on[known] = since_ns + (_SUSPENSION_NS if front else 0)
            if major < 17 and known in screen.apps.running.values():
                changes.append((since_ns, _of_app(known), _BEHIND))
        if front and front != known and (running_on.pop(front, None) is None or major < 17):
            changes.append((since_ns, _of_app(front), _IN_FRONT))
        for app in [app for app, until_ns in running_on.items() if until_ns <= now_ns]:
            until_ns = running_on.pop(app)
            changes += [(until_ns, _of_app(app), _SUSPENDED)] * (app in screen.apps.running.values())
        changes += self._beside(self._polled_ns, now_ns, busy={known, front, *running_on})
        self._known, self._told, self._polled_ns = front, set(screen.apps.deaths), now_ns
        for change in sorted(changes, key=lambda change: change[0]):
            await self.push(dtx.call_body("applicationStateNotification:", self._state(*change)))

    def _beside(self, after_ns: int, until_ns: int, busy: set[Process | None]) -> list[tuple[int, _Process, int]]:
        wakers = [(_of_bystander(each), each.schedule, _IN_FRONT)
                  for each in bystanders.on_ios(self.device.model.major)]
        fetcher = self.device.screen.apps.running.get(bystanders.FETCHING_APP.package)
        if fetcher and fetcher not in busy:
            wakers.append((_of_app(fetcher), bystanders.FETCHES, _BEHIND))
        return [(ns, process, state if is_awake else _SUSPENDED)
                for process, schedule, state in wakers for ns, is_awake in schedule.changes(after_ns, until_ns)]

    def _state(self, since_ns: int, process: _Process, state: int) -> dict[str, Any]:
        common = {"pid": process.pid, "appName": process.name, "mach_absolute_time": clocks.ticks(since_ns)}
        if self.device.model.major >= 17:
            return {**common, "execName": process.path.rpartition("/")[0], "state_description": _STATE_WORDS[state][1]}
        return {**common, "execName": process.name, "displayID": process.bundle_id, "state": state,
                "state_description": _STATE_WORDS[state][0]}


class SysmonTap(Tap):
    async def _configure(self, config: Any) -> None:
        await super()._configure(config)
        if not isinstance(config.get("sampleInterval", 0), int):
            raise Refusal("sampleInterval is a whole number of nanoseconds")

    async def run(self) -> None:
        await self.push_object(archive.tap_message("DTSysmonTapMessage", {"k": 0, "tv": 65536}))
        phone, settings = self.device.clocks, self.device.settings
        interval_ns = self.config.get("sampleInterval") or SECOND
        batches, gaps = itertools.cycle(_BATCHES_APART_S), itertools.cycle(_SPARSE_APART_S)
        start_ns = due_ns = phone.now_ns()
        rows: dict[int, list[Any]] = {}
        waiting: list[tuple[int, list[dict[str, Any]]]] = []
        while True:
            await phone.pause(next(gaps) * SECOND if settings["samples"] == "sparse" else interval_ns)
            end_ns = self.device.screen.advance()
            before, rows = rows, self._rows(end_ns, first=not rows)
            span = {"StartMachAbsTime": clocks.ticks(start_ns), "EndMachAbsTime": clocks.ticks(end_ns)}
            waiting.append((end_ns, [{**span, **self._system()}, {**span, **_difference(before, rows)}]))
            start_ns, age_ns = end_ns, _BATCH_AGE_NS if settings["samples"] == "batched" else 0
            batch = [entry for ns, entries in waiting for entry in entries if end_ns >= max(due_ns, ns + age_ns)]
            if batch:
                del waiting[:len(batch) // 2]
                due_ns = end_ns + ((next(batches) * SECOND - interval_ns // 2) if age_ns else 0)
                self.device.ledger["system_samples"] += len(batch) // 2
                await self.push_data(archive.encode(batch))

    def _system(self) -> dict[str, Any]:
        names = self.config.get("sysAttrs") or []
        load = {"CPU_TotalLoad": 60.0, "CPU_UserLoad": -1, "CPU_SystemLoad": -1, "CPU_NiceLoad": 0}
        return {"Type": 43, "CPUCount": CPU_COUNT, "EnabledCPUs": CPU_COUNT, "SystemCPUUsage": load,
                "PerCPUUsage": [{"CPU_TotalLoad": 10.0}] * CPU_COUNT,
                "System": [_SYSTEM_VALUES.get(name, archive.NULL) for name in names]}

    def _rows(self, now_ns: int, first: bool) -> dict[int, list[Any]]:
        (front, _), state = self.device.screen.front(), self.device.screen.state()
        cpu_percent, footprint = FRONT_CPU_PERCENT, FRONT_FOOTPRINT_BYTES
        if state.load:
            cpu_percent += 100 * state.load.script_cores
            footprint += state.load.leak_kb_per_s * 1024 * (now_ns - state.since_ns) // SECOND
        rows = {}
        for process in _processes(self.device):
            busy = front is not None and process.pid == front.pid
            values = {"pid": process.pid, "name": process.name, "physFootprint": footprint if busy else 12 << 20}
            if not first:  # There is nothing yet to take a difference from.
                values["cpuUsage"] = cpu_percent if busy else 0.5
            rows[process.pid] = [values.get(name, archive.NULL) for name in self.config.get("procAttrs") or []]
        return rows


def _difference(before: dict[int, list[Any]], rows: dict[int, list[Any]]) -> dict[str, Any]:
    """A process that has not changed is left out, so those that have died are named."""
    dead = [pid for pid in before if pid not in rows]
    return {"Type": 7, "Processes": {pid: row for pid, row in rows.items() if row != before.get(pid)},
            **({"DeadProcesses": dead} if dead else {})}
