"""A lab's rack: its broker, adb server, usbmuxd and phones, and the socket through which it is poked."""

import argparse
import asyncio
import contextlib
import json
import shutil
import signal
import tempfile
from pathlib import Path
from typing import Any

from .android.bundled_phone import BundledPhone
from .android.device import Setup
from .android.phone import AndroidPhone
from .android.replay_feed import Replay
from .android.system import Programme
from .ios.models import Route
from .ios.phone import IPhone
from .ios.rack import IPhoneOptions, IPhoneRack
from .options import open_bundle, phone_counts
from .poke import DESCRIPTION
from .servers import AdbServer, Broker, Server

RACK_NAME = "lab"
SERVER_ACTIONS = "stop, start, kill, freeze, thaw"
RUNGS = ("consumer_socket", "perfetto", "framestats", "latency")

Phone = AndroidPhone | BundledPhone | IPhone


def keys_for_speed(speed: float) -> str:
    """Lines for [android]: a phone whose clock runs fast fills its buffers sooner, and sends more than any real one."""
    if speed <= 1:
        return ""
    return f"read_period = {max(round(500 / speed), 20)}ms\noverload_after = {min(round(5 * speed), 600)}s\n"


class Rack:
    """An async context manager. Bad options raise ValueError or OSError."""

    def __init__(self, directory: Path, options: argparse.Namespace, summary_period: str | None = None) -> None:
        self._bundle = bundle = open_bundle(options)
        counts = {"android": 0, "ios": int(bundle.platform == "ios")} if bundle else phone_counts(options)
        replay = Replay(options.trace, options.loop) if options.trace else None
        self.directory, self._options, self._summary_period = directory.resolve(), options, summary_period
        self.config = self.directory / "jankd.conf"
        self.adb = AdbServer(self.directory / "adb")
        self._broker = None if options.broker else Broker(self.directory / "broker")
        self.androids = [
            AndroidPhone(self.adb, Setup(options.android[index % len(options.android)], f"TESTPHONE{index + 1:03}"),
                         Programme(options.scenario, options.hz, options.seed + index, replay), options.speed)
            for index in range(counts["android"])]
        self._on_adb: list[AndroidPhone | BundledPhone] = [*self.androids]
        if bundle and bundle.platform == "android":
            self._on_adb.append(BundledPhone(self.adb, bundle))
        self._ios_options = IPhoneOptions(
            count=counts["ios"], versions=options.ios_versions, scenario=options.scenario, speed=options.speed,
            hz=options.hz, dtx=options.ios_dtx, loop=options.loop, bundle=bundle, settings=dict(options.ios_set))
        self._ios: IPhoneRack | None = None
        self._cleanup = contextlib.AsyncExitStack()

    @property
    def broker_url(self) -> str:
        return self._broker.url if self._broker else str(self._options.broker)

    @property
    def iphones(self) -> list[IPhone]:
        return self._ios.phones if self._ios else []

    @property
    def replay_done(self) -> bool:
        """Whether there is a replay, and every phone that plays it has handed over its last bytes."""
        playing: list[Phone] = [*(self._on_adb if self._options.trace or self._bundle else []),
                                *(self.iphones if self._options.ios_dtx or self._bundle else [])]
        return bool(playing) and all(phone.replay_done for phone in playing)

    async def __aenter__(self) -> "Rack":
        try:
            await self._start()
        except BaseException:
            await self._cleanup.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    async def _start(self) -> None:
        # A socket's path is limited to 107 bytes, which the lab's own folder may exceed.
        sockets = Path(tempfile.mkdtemp(prefix="jankd-lab-"))
        sockets.chmod(0o755)
        self._cleanup.callback(shutil.rmtree, sockets, ignore_errors=True)
        if self._ios_options.count:
            self._ios = IPhoneRack(sockets / "usbmuxd", self._ios_options)
            await self._ios.start()
            self._cleanup.push_async_callback(self._ios.stop)
        for server in self._servers().values():
            self._cleanup.callback(server.stop)
            server.start()
        for phone in self._on_adb:
            await phone.start()
            self._cleanup.push_async_callback(phone.stop)
            await phone.poke("plug")
        control = await asyncio.start_unix_server(self._answer, sockets / "control")
        self._cleanup.callback(control.close)
        self._write_config()
        self._describe(sockets / "control")

    def _servers(self) -> dict[str, Server]:
        servers: dict[str, Server] = {"broker": self._broker} if self._broker else {}
        return servers | ({"adb": self.adb} if self._on_adb else {})

    def phones(self) -> dict[str, Phone]:
        return {**{f"android-{number}": phone for number, phone in enumerate(self._on_adb, 1)},
                **{f"ios-{number}": phone for number, phone in enumerate(self.iphones, 1)}}

    def _write_config(self) -> None:
        summary = f"\n[summary]\nperiod = {self._summary_period}\n" if self._summary_period else ""
        android, ios, profile = "", "", self._options.profile
        if self._bundle:
            android = self._bundle.config_line("best_rung", RUNGS)
            ios = self._bundle.config_line("gpu_counters", ("on",))
            profile = "deep" if self._bundle.config_line("profile", ("deep",)) else "light"
        if self._bundle and self._ios and self.iphones[0].device.model.route is Route.OUTSIDE_TUNNEL:
            ios += f"tunnel_daemon = {self._ios.daemon_address}\n"
        self.config.write_text(
            f"[agent]\nrack = {RACK_NAME}\nstate_dir = {self.directory / 'state'}\n\n"
            f"[broker]\nurl = {self.broker_url}\n\n"
            f"[android]\nadb = {self.adb.address if self._on_adb else 'off'}\nprofile = {profile}\n{android}"
            f"{keys_for_speed(self._options.speed)}\n"
            f"[ios]\nusbmuxd = {self._ios.usbmuxd_address if self._ios else 'off'}\n{ios}{summary}")

    def _describe(self, control: Path) -> None:
        path = self.directory / DESCRIPTION
        path.write_text(json.dumps({
            "broker": self.broker_url, "adb": self.adb.address if self._on_adb else None,
            "usbmuxd": self._ios and self._ios.usbmuxd_address, "tunnel_daemon": self._ios and self._ios.daemon_address,
            "control": str(control), "phones": {name: phone.serial for name, phone in self.phones().items()}},
            indent=2) + "\n")
        self._cleanup.callback(path.unlink, missing_ok=True)

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            try:
                target, action, *args = json.loads(await reader.readline())
                reply = {"result": await self.poke(target, action, args)}
            except (ValueError, OSError) as error:
                reply = {"error": str(error)}
            writer.write(json.dumps(reply).encode())
            await writer.drain()

    async def poke(self, target: str, action: str, args: list[str]) -> Any:
        if target in self._servers():
            return await self._poke_server(self._servers()[target], action)
        phones = self.phones()
        phone = phones.get(target) or next((phone for phone in phones.values() if phone.serial == target), None)
        if phone is None:
            known = [f"{phone.serial} ({name})" for name, phone in phones.items()] + list(self._servers())
            raise ValueError(f"this lab has no {target!r}; it has: {', '.join(known)}")
        if action == "frames" and isinstance(phone, AndroidPhone):
            return phone.frames()
        if action == "usage" and isinstance(phone, AndroidPhone):
            return phone.usage()
        if action == "freezes" and not isinstance(phone, BundledPhone):
            return phone.freezes()
        await phone.poke(action, args)
        return phone.status() if action == "status" else None

    async def _poke_server(self, server: Server, action: str) -> None:
        if action in ("stop", "kill"):
            server.stop(signal.SIGTERM if action == "stop" else signal.SIGKILL)
        elif action in ("freeze", "thaw"):
            server.send_signal(signal.SIGSTOP if action == "freeze" else signal.SIGCONT)
        elif action == "start":
            server.start()
            for phone in self._on_adb if server is self.adb else ():
                await phone.reconnect()
        else:
            raise ValueError(f"a server cannot {action!r}; it can: {SERVER_ACTIONS}")


def stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()
    for which in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(which, stop.set)
    return stop
