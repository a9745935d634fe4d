"""What end-to-end tests start, poke and wait for. The fixtures in conftest.py stop all of it again."""

import configparser
import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from phones import poke
from phones.binaries import PROJECT, binary
from phones.servers import OPEN_ACL, Broker, end, free_port, spawn

__all__ = ["Agent", "Broker", "Child", "Lab", "OPEN_ACL", "PROJECT", "Watch", "binary", "free_port", "run", "wait_for"]

DEADLINE_S = 90  # generous, as a passing test never waits it out
PHONES_ENVIRONMENT = {"PYTHONPATH": str(PROJECT / "tests")}

T = TypeVar("T")
Config = Mapping[str, Mapping[str, object]]
Message = dict[str, Any]


def wait_for(condition: Callable[[], T | None], what: str = "", timeout: float = DEADLINE_S) -> T:
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s in vain for {what or condition}")
        time.sleep(0.1)
    return value


def run(program: str, *args: object, stdin: bytes = b"", status: int | None = 0) -> "subprocess.CompletedProcess[str]":
    """Run `jankd` or `jankctl` to its end, and check its exit status unless that is None."""
    done = subprocess.run([binary(program), *map(str, args)], input=stdin, capture_output=True, timeout=DEADLINE_S,
                          check=False)
    stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert status in (None, done.returncode), f"{program} ended with status {done.returncode}: {stderr}"
    return subprocess.CompletedProcess(done.args, done.returncode, stdout, stderr)


def phones_command(module: str, *args: object) -> list[str]:
    """The command behind `./run lab`, `demo` or `poke`, or `generate`; it needs PHONES_ENVIRONMENT."""
    return [sys.executable, "-m", f"phones.{module}", *map(str, args)]


class Child:
    """A program in the background. Its output goes to files, and a restart appends to them."""

    def __init__(self, directory: Path, command: list[str], env: Mapping[str, str] | None = None) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self._command, self._env = directory, command, dict(env or {})
        self.start()

    def start(self) -> None:
        with (self.directory / "stdout").open("ab") as stdout, (self.directory / "stderr").open("ab") as stderr:
            self.process = spawn(self._command, stdout=stdout, stderr=stderr, env=self._env)

    def stop(self) -> int:
        """SIGTERM; returns the exit status."""
        return end(self.process)

    def kill(self) -> None:
        end(self.process, signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def wait(self, timeout: float = DEADLINE_S) -> int:
        return self.process.wait(timeout)

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    @property
    def stdout(self) -> str:
        return (self.directory / "stdout").read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return (self.directory / "stderr").read_text(errors="replace")

    def children(self) -> list[int]:
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for task in tasks for pid in task.read_text().split()]


class Lab(Child):
    """`./run lab` with these options. A phone is named by its serial, or as `android-1` or `ios-1`."""

    def __init__(self, directory: Path, *options: object) -> None:
        super().__init__(directory, phones_command("lab", "--dir", directory, *options), PHONES_ENVIRONMENT)
        wait_for(lambda: self.stdout.endswith("\n") or not self.running, "the lab to be ready")
        assert self.stdout.startswith("ready "), f"the lab did not start: {self.stderr}"
        self.config = directory / "jankd.conf"
        self.description = poke.describe(directory)
        self.url: str = self.description["broker"]
        self.serials: list[str] = list(self.description["phones"].values())

    def poke(self, target: str, action: str, *args: object) -> Any:
        """The target may also be `broker` or `adb`, which can stop, start, kill, freeze and thaw."""
        return poke.poke(self.directory, target, action, *map(str, args))

    def status(self, phone: str = "android-1") -> Any:
        return self.poke(phone, "status")

    def wait_for_phone_time(self, seconds: float, phone: str = "android-1") -> None:
        """Until this much more time has passed on an Android phone's clock."""
        until_ns = self.status(phone)["now_ns"] + seconds * 1e9
        wait_for(lambda: bool(self.status(phone)["now_ns"] >= until_ns), f"{seconds} s of phone time")


class Agent(Child):
    """`jankd run`, with the lab's config if there is a lab, else rack `lab` and no phones; `config` goes on top."""

    def __init__(self, directory: Path, source: Lab | Broker, config: Config | None = None,
                 env: Mapping[str, str] | None = None) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.config = directory / "jankd.conf"
        self._settings = configparser.ConfigParser(interpolation=None, delimiters=["="])
        if isinstance(source, Lab):
            self._settings.read(source.config)
        else:
            self.configure({"agent": {"rack": "lab", "state_dir": directory / "state"}, "broker": {"url": source.url},
                            "android": {"adb": "off"}, "ios": {"usbmuxd": "off"}})
        self.configure(config or {})
        self.state_dir = Path(self._settings["agent"]["state_dir"])
        super().__init__(directory, [str(binary("jankd")), "run", "--config", str(self.config)], env)

    def configure(self, config: Config) -> None:
        """Change the file; jankd is not told."""
        self._settings.read_dict(config)
        with self.config.open("w") as file:
            self._settings.write(file)


class Watch(Child):
    """`jankctl watch --json` with these options, and what it has printed."""

    def __init__(self, directory: Path, url: str, *options: object) -> None:
        self._messages: list[Message] = []
        self._read_bytes = 0
        super().__init__(directory, [str(binary("jankctl")), "watch", "--json", "--broker", url, *map(str, options)])

    def messages(self, kind: str | None = None, **fields: object) -> list[Message]:
        """Those so far of this `type` that have these values, such as `("alert", state="firing")`."""
        with (self.directory / "stdout").open("rb") as output:
            output.seek(self._read_bytes)
            whole_lines, newline, _ = output.read().rpartition(b"\n")
        self._read_bytes += len(whole_lines + newline)
        self._messages += [json.loads(line) for line in whole_lines.splitlines()]
        wanted = fields | ({"type": kind} if kind else {})
        return [message for message in self._messages
                if all(message.get(name) == value for name, value in wanted.items())]

    def wait_for(self, kind: str, where: Callable[[Message], object] = bool, **fields: object) -> Message:
        """The first such message, whether it has come already or comes later."""
        return wait_for(lambda: [message for message in self.messages(kind, **fields) if where(message)],
                        f"a {kind} with {fields}")[0]

    def total(self, count: str = "total", **fields: object) -> int:
        """One of the counts under `frames`, added up over the summaries so far."""
        return sum((summary.get("frames") or {}).get(count) or 0 for summary in self.messages("summary", **fields))
