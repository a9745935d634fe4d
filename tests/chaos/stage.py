"""All that the faults strike: a lab, jankd, a reader, and the networks, disk and clocks between and below them."""

import argparse
import asyncio
import contextlib
import json
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from phones import poke
from phones.android.phone import AndroidPhone
from phones.binaries import binary
from phones.ios.phone import IPhone
from phones.options import add_lab_options
from phones.rack import Rack

from . import plan
from .audit import Message
from .host import Clock, Disk, Program, children_of, holdings_of
from .relay import Relay

LAB = ("--phones", f"android={len(plan.ANDROIDS)},ios={len(plan.IPHONES)}", "--android", "13,15",
       "--ios-versions", "17.4,15", "--scenario", "smooth", "--hz", "30", "--speed", "3")
DEADLINE_S = 150

# Short time-outs, so that faults of a few seconds reach them and raise alerts.
CONFIG = """
[agent]
rack = lab
state_dir = {state}
worker_timeout = 10s
[broker]
url = {broker}
[android]
adb = {adb}
read_period = 160ms
overload_after = 15s
session = 2m
retry = 1s
[ios]
usbmuxd = UNIX:{usbmuxd}
[recording]
quota = 8MiB
min_free = 0B
[summary]
period = 4s
[rules]
phone_lost_after = 2s
capture_stalled_after = 2s
capture_degraded_after = 1s
[device:{deep_phone}]
profile = auto
deep_duration = 20s
deep_cooldown = 40s
"""


async def wait_until(condition: Callable[[], object]) -> bool:
    """False if the deadline passes first."""
    deadline = asyncio.get_running_loop().time() + DEADLINE_S
    while not condition():
        if asyncio.get_running_loop().time() > deadline:
            return False
        await asyncio.sleep(0.1)
    return True


class Stage:
    """An async context manager. Without `is_isolated` it has no `disk` to fill."""

    def __init__(self, folder: Path, seed: int, is_isolated: bool) -> None:
        parser = argparse.ArgumentParser()
        add_lab_options(parser)
        self.folder, self.state_dir = folder, folder / "state"
        self.state_dir.mkdir()
        self.rack = Rack(folder / "lab", parser.parse_args([*LAB, "--seed", str(seed)]))
        self.disk = Disk(self.state_dir) if is_isolated else None
        self.clocks = {name: Clock(folder / f"clock{number}") for number, name in enumerate(plan.CLOCKS)}
        self.networks: dict[str, Relay] = {}
        self.ledgers: dict[str, list[int]] = {}  # by serial: when each frame that it drew was shown
        self.reboots = 0
        self._messages: list[Message] = []
        self._read_bytes = 0
        self._cleanup = contextlib.AsyncExitStack()

    async def __aenter__(self) -> "Stage":
        async with contextlib.AsyncExitStack() as self._cleanup:
            await self._start()
            self._cleanup = self._cleanup.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    async def _start(self) -> None:
        self._cleanup.callback(self._end_strays)
        await self._cleanup.enter_async_context(self.rack)
        lab = poke.describe(self.rack.directory)
        self.serials: dict[str, str] = lab["phones"]
        simulated: list[AndroidPhone | IPhone] = [*self.rack.androids, *self.rack.iphones]
        for phone in simulated:
            phone.follow_frames(self.ledgers.setdefault(phone.serial, []).append)
        for name in plan.ANDROIDS:  # Their frames have other times than the ledger's.
            await self.rack.poke(name, "break", ["framestats", "latency"])
        rack_url, reader_url = [await self._open_network(name) for name in plan.NETWORKS]
        self.reader_url = reader_url
        rack_clock, reader_clock = self.clocks.values()
        socket = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="jankd-chaos-")), "usbmuxd")
        config = self.folder / "jankd.conf"
        config.write_text(CONFIG.format(state=self.state_dir, broker=rack_url, adb=lab["adb"], usbmuxd=socket,
                                        deep_phone=self.serials[plan.ANDROIDS[-1]]))
        self.usbmuxd = self._run("usbmuxd", [sys.executable, "-m", "chaos.relay", socket,
                                             lab["usbmuxd"].removeprefix("UNIX:")], {})
        self.watch = self._run("watch", [binary("jankctl"), "watch", "--json", "--broker", reader_url],
                               reader_clock.environment)
        if not await wait_until(lambda: socket.exists() and "watching" in self.watch.log.read_text()):
            raise OSError(f"usbmuxd or jankctl watch did not start; see {self.folder}")
        self.jankd = self._run("jankd", [binary("jankd"), "run", "--config", config], rack_clock.environment)

    def _run(self, name: str, command: list[str | Path], environment: dict[str, str]) -> Program:
        program = Program(self.folder / name, command, environment)
        self._cleanup.callback(program.stop)
        return program

    async def _open_network(self, name: str) -> str:
        port = int(self.rack.broker_url.rpartition(":")[2])
        relay = self.networks[name] = Relay(lambda: asyncio.open_connection("127.0.0.1", port))
        server = await asyncio.start_server(relay.serve, "127.0.0.1", 0)
        self._cleanup.callback(server.close)
        return f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    def _end_strays(self) -> None:
        for pid in children_of(os.getpid()):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def messages(self) -> list[Message]:
        """What the reader has shown so far."""
        with self.watch.output.open("rb") as output:
            output.seek(self._read_bytes)
            lines, newline, _ = output.read().rpartition(b"\n")
        self._read_bytes += len(lines + newline)
        self._messages += [json.loads(line) for line in lines.splitlines()]
        return self._messages

    def workers(self) -> dict[str, int]:
        """The process of each phone that has one."""
        by_serial = {command[-1]: pid for pid, command in children_of(self.jankd.process.pid).items() if command}
        return {name: by_serial[serial] for name, serial in self.serials.items() if serial in by_serial}

    def strays(self) -> list[str]:
        """Children of jankd that are no phone's one worker, and workers that outlive their jankd."""
        workers = self.workers().values()
        return ([" ".join(command) or "a zombie" for pid, command in children_of(self.jankd.process.pid).items()
                 if pid not in workers]
                + [" ".join(command) for command in children_of(os.getpid()).values()
                   if command and command[-1] in self.ledgers])

    def holdings(self) -> dict[str, int]:
        """Such as {"jankd's threads": 3}."""
        processes = {"jankd": self.jankd.process.pid, "jankctl watch": self.watch.process.pid,
                     **{f"{name}'s worker": pid for name, pid in self.workers().items()}}
        holdings: dict[str, int] = {}
        for name, pid in processes.items():
            with contextlib.suppress(OSError):
                holdings |= {f"{name}'s {what}": count for what, count in holdings_of(pid).items()}
        return holdings

    def tracing(self) -> dict[str, list[str]]:
        """What runs on each phone for a host: tracing sessions, or channels to Instruments."""
        def running(status: dict[str, Any]) -> list[str]:
            if "open_channels" in status:
                return list(status["open_channels"])
            return [f"a session of {session['owner']}" for session in status["sessions"]]
        return {name: running(phone.status()) for name, phone in self.rack.phones().items()}
