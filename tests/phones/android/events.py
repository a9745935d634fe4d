"""Kernel trace events, and a way to write them down for threads that take turns on CPUs."""

from typing import Any, NamedTuple

SWITCH, WAKING, WAKEUP = "sched/sched_switch", "sched/sched_waking", "sched/sched_wakeup"
BLOCKED_REASON = "sched/sched_blocked_reason"
BINDER_SEND, BINDER_RECEIVE = "binder/binder_transaction", "binder/binder_transaction_received"
BLOCK_ISSUE, BLOCK_COMPLETE = "block/block_rq_issue", "block/block_rq_complete"
SYNC_ENTER, SYNC_EXIT = "f2fs/f2fs_sync_file_enter", "f2fs/f2fs_sync_file_exit"
CPU_FREQUENCY, CPU_LIMITS, GPU_FREQUENCY = "power/cpu_frequency", "power/cpu_frequency_limits", "power/gpu_frequency"
MARKER = "ftrace/print"

CPUS = 10
SLEEPING, BLOCKED, PREEMPTED = "S", "D", "R+"
APP_CATEGORY = "app"  # enabled for each package by name, not with the other categories
DISK_MAJOR, DISK_MINOR = 8, 16


class Thread(NamedTuple):
    tid: int
    pid: int
    comm: str
    process: str
    priority: int = 120


IDLE = [Thread(0, 0, f"swapper/{cpu}", "") for cpu in range(CPUS)]

# Time, CPU, the thread that was on it, the event's name and its arguments:
#   SWITCH (state left in, next thread)       WAKING, WAKEUP (thread, its CPU)   BLOCKED_REASON (thread, for I/O)
#   BINDER_SEND (id, pid, tid, is reply)      BINDER_RECEIVE (id,)               MARKER (category, text)
#   BLOCK_* (sector, sectors, rwbs)           SYNC_* (inode,)
#   CPU_FREQUENCY (kHz, CPU)                  CPU_LIMITS (min, max, CPU)         GPU_FREQUENCY (kHz,)
Arguments = tuple[Any, ...]
Event = tuple[int, int, Thread, str, Arguments]


class Actor:
    """A thread on a CPU of its own, with a cursor in time. The caller keeps two actors off one CPU."""

    __slots__ = ("_events", "_scheduled", "thread", "cpu", "now_ns", "_categories")
    WAKE_NS = 20_000

    def __init__(self, events: list[Event], scheduled: bool, thread: Thread, cpu: int) -> None:
        self._events, self._scheduled = events, scheduled
        self.thread, self.cpu = thread, cpu
        self.now_ns = 0
        self._categories: list[str] = []

    def emit(self, name: str, *arguments: Any) -> None:
        # Events are a microsecond apart at least, which is all that a text trace can tell.
        self.now_ns += 1_000
        if self._scheduled or name == MARKER:
            self._events.append((self.now_ns, self.cpu, self.thread, name, arguments))

    def interrupt(self, time_ns: int, name: str, *arguments: Any) -> None:
        """An event on this actor's CPU while that is idle."""
        if self._scheduled:
            self._events.append((time_ns, self.cpu, IDLE[self.cpu], name, arguments))

    def work(self, duration_ns: float) -> None:
        self.now_ns += int(duration_ns)

    def work_until(self, time_ns: int) -> None:
        self.now_ns = max(self.now_ns, time_ns)

    def begin(self, category: str, name: str) -> None:
        self._categories.append(category)
        self.emit(MARKER, category, f"B|{self.thread.pid}|{name}")

    def end(self, count: int = 1) -> None:
        for _ in range(count):
            self.emit(MARKER, self._categories.pop(), f"E|{self.thread.pid}")

    def slice(self, category: str, name: str, duration_ns: float) -> None:
        self.begin(category, name)
        self.work(duration_ns)
        self.end()

    def wake_at(self, time_ns: int, blocked_on_io: bool = False) -> None:
        """Be woken by an interrupt."""
        self.interrupt(time_ns, WAKING, self.thread, self.cpu)
        if blocked_on_io:
            self.interrupt(time_ns + 1_000, BLOCKED_REASON, self.thread, True)
        self._take_cpu(time_ns)

    def wake(self, other: "Actor") -> None:
        self.emit(WAKING, other.thread, other.cpu)
        other._take_cpu(self.now_ns)

    def leave(self, state: str = SLEEPING) -> None:
        self.emit(SWITCH, state, IDLE[self.cpu])

    def hand_over(self, other: "Actor", state: str) -> None:
        """Give this CPU straight to another actor on it."""
        self.emit(SWITCH, state, other.thread)
        other.now_ns = self.now_ns

    def _take_cpu(self, woken_ns: int) -> None:
        self.now_ns = woken_ns + self.WAKE_NS
        self.interrupt(self.now_ns, SWITCH, "R", self.thread)
