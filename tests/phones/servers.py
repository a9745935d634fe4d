"""A private Mosquitto and a private adb server: Debian's own programs, on free loopback ports."""

import asyncio
import contextlib
import ctypes
import errno
import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

START_DEADLINE_S, STOP_DEADLINE_S = 60, 20
PORT_ATTEMPTS = 5
OPEN_ACL = "topic readwrite #\n"
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl
_claims: list[socket.socket] = []


def free_port() -> int:
    """Below the ports that the kernel gives out, and claimed against other tests for as long as this process lives."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0jankd-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _claims.append(claim)
            return port


def spawn(command: Sequence[str | Path], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a child that Ctrl-C leaves to us, and that is told to end if this thread dies first."""
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    options.setdefault("start_new_session", True)
    return subprocess.Popen(command, stdin=subprocess.DEVNULL,
                            preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
                            env=environment | options.pop("env", {}), **options)


def end(process: "subprocess.Popen[bytes]", how: signal.Signals = signal.SIGTERM) -> int:
    """Signal a child, kill it if it will not go, and return its exit status."""
    process.send_signal(how)
    process.send_signal(signal.SIGCONT)
    try:
        return process.wait(STOP_DEADLINE_S)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()


def _program(name: str) -> str:
    path = shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/bin")
    if path is None:
        raise OSError(f"{name} is not installed")
    return path


class Server:
    """Keeps its port from the first start on, so that clients find it again."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory.resolve()
        self.log = self.directory / "log"
        self.port = 0
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def start(self) -> None:
        if self.running:
            return
        kept_port = self.port
        for _ in range(PORT_ATTEMPTS):
            self.port = kept_port or free_port()
            command, environment = self._prepare()
            with self.log.open("ab") as log:
                self._process = spawn(command, stdout=log, stderr=log, env=environment)
            if self._comes_up():
                return
        raise OSError(f"{command[0]} did not start: {self.log.read_text(errors='replace')[-500:].strip()}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self._process:
            end(self._process, how)
            self._process = None

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def send_signal(self, which: signal.Signals) -> None:
        if self._process:
            self._process.send_signal(which)

    def _prepare(self) -> tuple[list[str], dict[str, str]]:
        """Write what the server reads; return its command and environment."""
        raise NotImplementedError

    def _last_port(self) -> int:
        """The one that it opens last."""
        return self.port

    def _comes_up(self) -> bool:
        deadline = time.monotonic() + START_DEADLINE_S
        while self.running and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._last_port()), timeout=5):
                return True
            time.sleep(0.02)
        self.stop()
        return False


class Broker(Server):
    """Retained messages survive `stop` and `start`, but not `kill`. `config` is more of mosquitto.conf."""

    def __init__(self, directory: Path, acl: str = OPEN_ACL, config: str = "") -> None:
        super().__init__(directory)
        self._config = config
        (self.directory / "mosquitto.db").unlink(missing_ok=True)
        (self.directory / "acl").write_text(acl)

    @property
    def url(self) -> str:
        return f"mqtt://127.0.0.1:{self.port}"

    def set_acl(self, acl: str = OPEN_ACL) -> None:
        """Replace the rules, in Mosquitto's syntax, without dropping clients."""
        (self.directory / "acl").write_text(acl)
        reloads = self._reloads()
        self.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + START_DEADLINE_S
        while self.running and self._reloads() == reloads and time.monotonic() < deadline:
            time.sleep(0.02)

    def _reloads(self) -> int:
        return self.log.read_bytes().count(b"Reloading config") if self.log.exists() else 0

    def _prepare(self) -> tuple[list[str], dict[str, str]]:
        path = self.directory / "mosquitto.conf"
        stay_root = f"user {pwd.getpwuid(0).pw_name}\n" if os.getuid() == 0 else ""
        path.write_text(f"{stay_root}listener {self.port} 127.0.0.1\nallow_anonymous true\n"
                        f"acl_file {self.directory}/acl\npersistence true\npersistence_location {self.directory}/\n"
                        f"log_dest stderr\n{self._config}\n")
        return [_program("mosquitto"), "-c", str(path)], {}


class AdbServer(Server):
    """Sees no USB device and no emulator: only the phones that are connected to it."""

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    async def connect(self, serial: str, wait: bool = True) -> None:
        """Waiting for a phone that does not answer takes ten seconds."""
        await self._ask(f"host:connect:{serial}", START_DEADLINE_S if wait else 0.2)

    async def disconnect(self, serial: str) -> None:
        await self._ask(f"host:disconnect:{serial}", START_DEADLINE_S)

    async def is_deadlocked(self) -> bool:
        """Debian's adb can be, after a connect and a disconnect that crossed."""
        return not await self._ask("host:version", STOP_DEADLINE_S)

    async def _ask(self, request: str, patience_s: float) -> bool:
        """False if it runs and has not answered."""
        if not self.running:
            return True
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        with contextlib.closing(writer), contextlib.suppress(asyncio.TimeoutError):
            writer.write(f"{len(request):04x}{request}".encode())
            with contextlib.suppress(ConnectionResetError):  # It was killed meanwhile.
                await asyncio.wait_for(reader.read(), patience_s)
            return True
        return False

    def _prepare(self) -> tuple[list[str], dict[str, str]]:
        return [_program("adb"), "-L", f"tcp:{self.port}", "server", "nodaemon"], {
            "HOME": str(self.directory), "ADB_EMU": "0", "ADB_LOCAL_TRANSPORT_MAX_PORT": "0", "ADB_USB": "0",
            "ADB_MDNS": "0"}
