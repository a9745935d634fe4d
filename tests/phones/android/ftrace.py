"""The `linux.ftrace` data source: picks the events that a session asked for, and encodes them in bundles."""

import fnmatch
import itertools
import os
from functools import lru_cache

from . import events as ev
from . import wire
from .device import Device
from .events import Event, Thread
from .session import Session
from .trace_config import FTRACE, FtraceConfig
from .wire import nested, varint

EVENTS_PER_BUNDLE = 250
STATES = {"R": 0, ev.SLEEPING: 1, ev.BLOCKED: 2, ev.PREEMPTED: 0x100}
DISK = os.makedev(ev.DISK_MAJOR, ev.DISK_MINOR)
START_OF_TRACE = 1
# Tracepoints that the kernel has and a retail build lets traced enable; some never fire here.
ALLOWED_EVENTS = {
    ev.SWITCH, ev.WAKING, ev.WAKEUP, ev.BLOCKED_REASON, ev.BINDER_SEND, ev.BINDER_RECEIVE, ev.BLOCK_ISSUE,
    ev.BLOCK_COMPLETE, ev.SYNC_ENTER, ev.SYNC_EXIT, ev.CPU_FREQUENCY, ev.CPU_LIMITS, ev.GPU_FREQUENCY, ev.MARKER,
    "sched/sched_wakeup_new", "sched/sched_process_exit", "sched/sched_process_free", "task/task_newtask",
    "task/task_rename", "power/cpu_idle", "power/suspend_resume", "thermal/thermal_temperature",
    "ext4/ext4_sync_file_enter", "ext4/ext4_sync_file_exit"}
CATEGORY_EVENTS = {
    "sched": (ev.SWITCH, ev.WAKING, ev.BLOCKED_REASON), "binder_driver": (ev.BINDER_SEND, ev.BINDER_RECEIVE),
    "freq": (ev.CPU_FREQUENCY, ev.CPU_LIMITS, ev.GPU_FREQUENCY), "disk": (ev.SYNC_ENTER, ev.SYNC_EXIT)}

# The category `gfx` also asks for the events of every vendor's display driver.
VENDOR_EVENTS = [f"{driver}/{driver}_{event}" for driver in ("mdss", "sde", "dpu", "g2d", "mali") for event in (
    "tracing_mark_write", "perf_update_bus", "perf_set_qos_luts", "cmd_release_bw", "cmd_kickoff", "underrun")]


class EventFilter:
    """Which events a config gets from this phone, and which it is refused."""

    def __init__(self, config: FtraceConfig, device: Device) -> None:
        self._config, self._setup = config, device.setup
        forbidden = device.setup.forbidden_events | ({ev.WAKING} if device.release.version < 12 else set())
        full_names = {name.partition("/")[2]: name for name in ALLOWED_EVENTS}
        asked = {full_names.get(name, name) for name in config.events}
        for pattern in [name for name in asked if name.endswith("/*")]:
            asked = asked - {pattern} | set(fnmatch.filter(ALLOWED_EVENTS, pattern))
        asked.update(name for category in config.categories for name in CATEGORY_EVENTS.get(category, ()))
        self.unknown = sorted((asked - ALLOWED_EVENTS).union(VENDOR_EVENTS * ("gfx" in config.categories)))
        self.failed = sorted(asked & forbidden)
        self.granted = (asked & ALLOWED_EVENTS) - forbidden - {ev.MARKER}
        self._categories = set(config.categories) - forbidden

    def select(self, events: list[Event]) -> list[Event]:
        granted, categories = self.granted - self._setup.muted_events, self._categories - self._setup.muted_events
        selected = []
        for event in events:
            time_ns, cpu, thread, name, arguments = event
            if name == ev.MARKER:
                if arguments[0] in categories or (arguments[0] == ev.APP_CATEGORY and self._traces_app(thread)):
                    selected.append(event)
                continue
            if name in granted:
                selected.append(event)
            if name == ev.WAKING and ev.WAKEUP in granted:
                selected.append((time_ns, cpu, thread, ev.WAKEUP, arguments))
        return selected

    def _traces_app(self, thread: Thread) -> bool:
        return any(fnmatch.fnmatchcase(thread.process, pattern) for pattern in self._config.apps)


class FtraceReader:
    def __init__(self, session: Session, device: Device) -> None:
        config = session.config.ftrace
        self._writer, self._start_ns = session.writers[FTRACE], session.start_ns
        self.wanted = EventFilter(config, device)
        self._compact = device.release.version >= 15 if config.compact_sched is None else config.compact_sched
        self._loses_next_batch = False
        self._cpus_with_loss: set[int] = set()
        stats = wire.number(1, START_OF_TRACE) + b"".join(
            nested(2, wire.numbers({1: cpu, 3: 0})) for cpu in range(ev.CPUS))
        if device.release.version >= 13:
            stats += b"".join(wire.text(6, name) for name in self.wanted.unknown)
            stats += b"".join(wire.text(7, name) for name in self.wanted.failed)
        self._writer.write([nested(34, stats)])

    def overrun(self) -> None:
        """The kernel's buffers wrap: the next events are lost, and each CPU's following bundle says so."""
        self._loses_next_batch = True

    def read(self, events: list[Event]) -> None:
        by_cpu: dict[int, list[Event]] = {}
        for event in events:
            if event[0] >= self._start_ns:
                by_cpu.setdefault(event[1], []).append(event)
        if self._loses_next_batch:
            self._loses_next_batch = not by_cpu
            self._cpus_with_loss.update(by_cpu)
            return
        for cpu, batch in sorted(by_cpu.items()):
            for at in range(0, len(batch), EVENTS_PER_BUNDLE):
                lost = wire.number(3, 1) if cpu in self._cpus_with_loss else b""
                self._cpus_with_loss.discard(cpu)
                body = _bundle_body(batch[at:at + EVENTS_PER_BUNDLE], self._compact)
                self._writer.write([nested(1, wire.number(1, cpu) + lost + body)])


def _bundle_body(events: list[Event], compact: bool) -> bytes:
    packed = (ev.SWITCH, ev.WAKING) if compact else ()
    body = b"".join([nested(2, b"\x08" + varint(time_ns) + _event_fields(thread, name, arguments))
                     for time_ns, _, thread, name, arguments in events if name not in packed])
    return body + _compact_sched(events) if compact else body


def _compact_sched(events: list[Event]) -> bytes:
    switches = [event for event in events if event[3] == ev.SWITCH]
    wakings = [event for event in events if event[3] == ev.WAKING]
    if not switches and not wakings:
        return b""
    entering, woken = [event[4][1] for event in switches], [event[4][0] for event in wakings]
    comms = {comm: index for index, comm in enumerate(dict.fromkeys(thread.comm for thread in entering + woken))}
    columns = {
        1: _deltas(switches), 2: [STATES[event[4][0]] for event in switches],
        3: [thread.tid for thread in entering], 4: [thread.priority for thread in entering],
        6: [comms[thread.comm] for thread in entering],
        7: _deltas(wakings), 8: [thread.tid for thread in woken], 9: [event[4][1] for event in wakings],
        10: [thread.priority for thread in woken], 11: [comms[thread.comm] for thread in woken]}
    return nested(4, b"".join(wire.text(5, comm) for comm in comms) + b"".join(
        wire.blob(field, b"".join(map(varint, values))) for field, values in columns.items() if values))


def _deltas(events: list[Event]) -> list[int]:
    return [later - earlier for earlier, later in itertools.pairwise([0] + [event[0] for event in events])]


@lru_cache(maxsize=4096)
def _event_fields(thread: Thread, name: str, arguments: ev.Arguments) -> bytes:
    """An FtraceEvent but for its timestamp."""
    member, fields = _member(thread, name, arguments)
    body = b"".join(wire.text(field, value) if isinstance(value, str) else wire.number(field, value)
                    for field, value in fields.items())
    return wire.number(2, thread.tid) + nested(member, body)


def _member(thread: Thread, name: str, arguments: ev.Arguments) -> tuple[int, dict[int, int | str]]:
    match (name, *arguments):
        case (ev.MARKER, _, text):
            return 3, {2: text + "\n"}
        case (ev.SWITCH, state, other):
            return 4, {1: thread.comm, 2: thread.tid, 3: thread.priority, 4: STATES[state],
                       5: other.comm, 6: other.tid, 7: other.priority}
        case (ev.WAKING | ev.WAKEUP, other, cpu):
            return 20 if name == ev.WAKING else 17, {1: other.comm, 2: other.tid, 3: other.priority, 4: 1, 5: cpu}
        case (ev.BLOCKED_REASON, other, io_wait):
            return 18, {1: other.tid, 2: 0xffffffc0101d3a54, 3: io_wait}
        case (ev.BINDER_SEND, transaction, pid, tid, reply):
            return 50, {1: transaction, 2: 0 if reply else 4711, 3: pid, 4: tid, 5: reply, 6: 0 if reply else 3,
                        7: 0 if reply else 0x10}
        case (ev.BINDER_RECEIVE, transaction):
            return 51, {1: transaction}
        case (ev.BLOCK_ISSUE, sector, sectors, rwbs):
            return 45, {1: DISK, 2: sector, 3: sectors, 4: sectors * 512, 5: rwbs, 6: thread.comm, 7: ""}
        case (ev.BLOCK_COMPLETE, sector, sectors, rwbs):
            return 125, {1: DISK, 2: sector, 3: sectors, 5: rwbs, 6: ""}
        case (ev.SYNC_ENTER, inode):
            return 255, {1: DISK, 2: inode, 3: 3, 4: 0o100660, 5: 32768}
        case (ev.SYNC_EXIT, inode):
            return 256, {1: DISK, 2: inode, 4: 0, 5: 0}
        case (ev.CPU_FREQUENCY, khz, cpu):
            return 11, {1: khz, 2: cpu}
        case (ev.CPU_LIMITS, min_khz, max_khz, cpu):
            return 12, {1: min_khz, 2: max_khz, 3: cpu}
        case (ev.GPU_FREQUENCY, khz):
            return 332, {1: 0, 2: khz}
    raise ValueError(f"no encoding for {name}")
