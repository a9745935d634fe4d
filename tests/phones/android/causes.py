"""The ways in which a thread loses time, each with the events and slice names of the real platform."""

import itertools
import random

from ..clock import US
from . import events as ev
from .device import APP_WORKER, HEAP_DAEMON, SYNC_PID, SYSTEM_SERVER_PID, Device
from .events import Actor, Event, Thread

BIG_CPUS = (4, 5, 6, 7)
BIG_MIN_KHZ, BIG_MAX_KHZ = 700_000, 2_400_000
HELPER_CPU = 2
_APP_WORK = (("view", "inflate"), (ev.APP_CATEGORY, "RV OnBindView"), ("view", "obtainView"))


class Stage:
    """The phone's threads, and the events that they have made so far."""

    def __init__(self, device: Device, chance: random.Random) -> None:
        self._device, self.chance = device, chance
        self.events: list[Event] = []
        self.scheduled = False
        self._threads: dict[int, Thread] = {}
        self._serial_numbers = itertools.count(500_000)

    def actor(self, pid: int, tid_offset: int, cpu: int, priority: int = 120) -> Actor:
        tid = pid + tid_offset
        if tid not in self._threads:
            process = self._device.processes[pid]
            self._threads[tid] = Thread(tid, pid, process.thread_names()[tid], process.name, priority)
        return Actor(self.events, self.scheduled, self._threads[tid], cpu)

    def call(self, client: Actor, server: Actor, duration_ns: int) -> None:
        """A two-way binder call."""
        end_ns = client.now_ns + duration_ns
        request, reply = next(self._serial_numbers), next(self._serial_numbers)
        client.emit(ev.BINDER_SEND, request, server.thread.pid, 0, False)
        client.wake(server)
        client.leave()
        server.emit(ev.BINDER_RECEIVE, request)
        server.begin("aidl", "AIDL::java::IPackageManager::getPackageInfo::server")
        server.work_until(end_ns - 30 * US)
        server.end()
        server.emit(ev.BINDER_SEND, reply, client.thread.pid, client.thread.tid, True)
        server.wake(client)
        server.leave()
        client.emit(ev.BINDER_RECEIVE, reply)

    def use_disk(self, actor: Actor, duration_ns: int) -> None:
        """A read that misses the page cache, or an fsync."""
        end_ns, serial = actor.now_ns + duration_ns, next(self._serial_numbers)
        syncs = self.chance.random() < 0.5
        request = (serial * 512, self.chance.choice((8, 64, 256)), "WS" if syncs else "R")
        if syncs:
            actor.emit(ev.SYNC_ENTER, serial)
        actor.emit(ev.BLOCK_ISSUE, *request)
        actor.leave(ev.BLOCKED)
        actor.interrupt(end_ns - 30 * US, ev.BLOCK_COMPLETE, *request)
        actor.wake_at(end_ns - 25 * US, blocked_on_io=True)
        if syncs:
            actor.emit(ev.SYNC_EXIT, serial)

    def collect_garbage(self, allocator: Actor, daemon: Actor, duration_ns: int) -> None:
        """An allocation that has to wait for a collection."""
        daemon.wake_at(allocator.now_ns - 100 * US)
        daemon.begin("dalvik", "Background concurrent copying GC")
        allocator.begin("dalvik", "GC: Wait For Completion Alloc")
        _wait_for(allocator, daemon, duration_ns)
        daemon.end()
        daemon.leave()
        allocator.end()

    def contend(self, waiter: Actor, owner: Actor, duration_ns: int) -> None:
        """A Java monitor that another thread holds."""
        cache = f"{waiter.thread.process}.ImageCache"
        owner.wake_at(waiter.now_ns - 100 * US)
        waiter.begin("dalvik", f"monitor contention with owner {owner.thread.comm} ({owner.thread.tid}) at void "
                     f"{cache}.trim()(ImageCache.java:212) waiters=0 blocking from java.lang.Object "
                     f"{cache}.get(java.lang.String)(ImageCache.java:88)")
        waiter.begin("dalvik", f"Lock contention on a monitor lock (owner tid: {owner.thread.tid})")
        _wait_for(waiter, owner, duration_ns)
        owner.leave()
        waiter.end(2)


def _wait_for(waiter: Actor, other: Actor, duration_ns: int) -> None:
    waiter.leave()
    other.work_until(waiter.now_ns + duration_ns - 30 * US)
    other.wake(waiter)


def _preempt(victim: Actor, hog: Actor, duration_ns: int) -> None:
    victim.emit(ev.WAKING, hog.thread, hog.cpu)
    victim.hand_over(hog, ev.PREEMPTED)
    hog.work(duration_ns)
    hog.hand_over(victim, ev.SLEEPING)


def hold_up_main_thread(stage: Stage, main: Actor, cause: str, delay_ns: int) -> None:
    """Does nothing for a cause that lies elsewhere."""
    pid = main.thread.pid
    if cause in ("app_work", "layout"):
        main.slice(*stage.chance.choice(_APP_WORK), delay_ns)
    elif cause == "cpu_wait":
        _preempt(main, stage.actor(SYNC_PID, 20, cpu=main.cpu, priority=100), delay_ns)
    elif cause == "binder":
        stage.call(main, stage.actor(SYSTEM_SERVER_PID, 40, HELPER_CPU), delay_ns)
    elif cause == "io":
        stage.use_disk(main, delay_ns)
    elif cause == "lock":
        stage.contend(main, stage.actor(pid, APP_WORKER, HELPER_CPU), delay_ns)
    elif cause == "gc":
        stage.collect_garbage(main, stage.actor(pid, HEAP_DAEMON, HELPER_CPU), delay_ns)
    else:
        return
    main.work(150 * US)
