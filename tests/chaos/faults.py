"""Carries out a fault, and undoes it when its time is up."""

import asyncio
import contextlib
import signal
import time

from . import plan
from .host import signalled
from .plan import Fault
from .stage import Stage, wait_until

# Each boot has a range of clock readings to itself, so that a time alone names a frame in the ledger.
FIRST_UPTIME_S, UPTIME_STEP_S = 3000 * 86400, 6 * 3600
REFILL_S = 0.1


class NotStruck(Exception):
    """The fault could not be carried out; the text says why."""


async def strike(stage: Stage, fault: Fault) -> None:
    """No two may run on one target."""
    if fault.target in plan.PHONES:
        await _strike_phone(stage, fault)
    elif fault.target in plan.WORKERS:
        await _strike_worker(stage, fault)
    elif fault.target in plan.NETWORKS:
        await _strike_network(stage, fault)
    elif fault.target in plan.CLOCKS:
        years_back = min(fault.size, time.gmtime().tm_year - 1970)  # No clock can be set to before then.
        stage.clocks[fault.target].set(fault.size if fault.action == "forward" else -years_back)
        await asyncio.sleep(fault.duration_s)
    elif fault.target == "disk":
        await _fill_disk(stage, fault)
    elif fault.target in ("jankd", "usbmuxd"):
        await _strike_program(stage, fault)
    else:
        await _poke_twice(stage, fault, "start" if fault.action == "kill" else "thaw")


async def _poke(stage: Stage, target: str, action: str, *args: object) -> None:
    with contextlib.suppress(ConnectionError):  # The adb server is killed while it is told about a cable.
        await stage.rack.poke(target, action, list(map(str, args)))


async def _poke_twice(stage: Stage, fault: Fault, undoing: str) -> None:
    await _poke(stage, fault.target, fault.action)
    await asyncio.sleep(fault.duration_s)
    await _poke(stage, fault.target, undoing)


async def _strike_phone(stage: Stage, fault: Fault) -> None:
    phone = stage.rack.phones()[fault.target]
    if fault.action == "reboot":
        stage.reboots += 1
        await _poke(stage, fault.target, "reboot", FIRST_UPTIME_S - stage.reboots * UPTIME_STEP_S)
        await wait_until(lambda: phone.status()["plugged"] and not phone.status().get("booting"))
    elif fault.action == "flap":
        for action in ("unplug", "plug") * min(fault.size, 8):
            await _poke(stage, fault.target, action)
            await asyncio.sleep(fault.duration_s / 16)
    elif fault.action == "overflow":
        await _overflow(stage, fault)
    else:
        await _poke_twice(stage, fault, "plug" if fault.action == "unplug" else "thaw")


async def _overflow(stage: Stage, fault: Fault) -> None:
    is_android = fault.target in plan.ANDROIDS
    if not await wait_until(lambda: any(is_android or "activitytracetap" in name
                                        for name in stage.tracing()[fault.target])):
        raise NotStruck("the phone is not being traced")
    with contextlib.suppress(ValueError):  # The tap is open, but has yet to start.
        await _poke(stage, fault.target, "lose-records", fault.size)
    await asyncio.sleep(fault.duration_s)


async def _strike_worker(stage: Stage, fault: Fault) -> None:
    phone = plan.PHONES[plan.WORKERS.index(fault.target)]
    while await wait_until(lambda: phone in stage.workers()):
        with contextlib.suppress(KeyError, ProcessLookupError):  # It has just ended.
            with signalled(stage.workers()[phone], signal.SIGKILL if fault.action == "kill" else signal.SIGSTOP):
                return await asyncio.sleep(fault.duration_s)
    raise NotStruck("the phone has no worker")


async def _strike_program(stage: Stage, fault: Fault) -> None:
    program = stage.jankd if fault.target == "jankd" else stage.usbmuxd
    if program.process.poll() is not None:
        raise NotStruck(f"it has ended by itself with status {program.process.returncode}")
    if fault.action == "freeze":
        with signalled(program.process.pid, signal.SIGSTOP):
            return await asyncio.sleep(fault.duration_s)
    program.stop(signal.SIGKILL)
    await asyncio.sleep(fault.duration_s)
    if program is stage.usbmuxd:
        await _poke(stage, plan.IPHONES[0], "usbmuxd", "restart")  # for new device ids
    program.start()


async def _strike_network(stage: Stage, fault: Fault) -> None:
    network = stage.networks[fault.target]
    network.is_slow = fault.action == "slow"
    if fault.action == "cut":
        network.cut()
    if fault.action == "stall":
        network.flowing.clear()
        if fault.is_long:
            network.forget()
    await asyncio.sleep(fault.duration_s)
    network.is_cut = network.is_slow = False
    network.flowing.set()


async def _fill_disk(stage: Stage, fault: Fault) -> None:
    assert stage.disk
    for _ in range(1 + int(fault.duration_s / REFILL_S)):  # What jankd frees is taken too.
        stage.disk.fill()
        await asyncio.sleep(REFILL_S)
    stage.disk.free()
