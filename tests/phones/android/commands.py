"""The programs that a phone's shell can start."""

import re

from ..clock import MS
from . import dumpsys, procfs
from .perfetto_command import PerfettoCommand
from .shell import Call, Command, CommandFailed
from .traced import Traced


class Commands:
    def __init__(self, traced: Traced) -> None:
        self._traced, self._device = traced, traced.device
        self.perfetto = PerfettoCommand(traced)
        self._by_name: dict[str, Command] = {
            "cat": self._cat, "dumpsys": self._dumpsys, "echo": _echo, "getprop": self._getprop, "grep": _grep,
            "logcat": self._logcat, "perfetto": self.perfetto, "pidof": self._pidof, "ps": self._ps,
            "setprop": self._setprop, "settings": self._settings}

    def find(self, name: str) -> Command | None:
        self._traced.catch_up()
        return None if name in self._device.setup.broken else self._by_name.get(name)

    def paths(self) -> list[str]:
        return list(procfs.files(self._traced))

    async def _cat(self, call: Call) -> None:
        files = procfs.files(self._traced)
        call.write("".join(files[path]() for path in call.args if path in files).encode()
                   if call.args else await call.read_stdin())
        if missing := [path for path in call.args if path not in files]:
            raise CommandFailed("\n".join(f"cat: {path}: No such file or directory" for path in missing))

    async def _dumpsys(self, call: Call) -> None:
        service = call.args[0] if call.args else ""
        if "framestats" in call.args or ("--latency" in call.args and len(call.args) > 2):
            self._traced.feed.start()
        text = dumpsys.dump(self._device, service, call.args[1:])
        if text is None:
            raise CommandFailed(f"Can't find service: {service}", status=0)
        call.write(text.encode())

    async def _logcat(self, call: Call) -> None:
        match call.args:
            case ["-b", buffer, "-v", "threadtime", *rest] if "-t" in rest and "-s" in rest:
                from_ns = int(rest[rest.index("-t") + 1].replace(".", "")) * MS
                call.write(self._device.activities.logcat(buffer, rest[rest.index("-s") + 1:], from_ns,
                                                          self._device.now_ns, "epoch" in rest).encode())
            case _:
                raise CommandFailed("logcat: a test phone knows only -b BUFFER -v threadtime -t S.MMM -s TAG...")

    async def _getprop(self, call: Call) -> None:
        setup, release = self._device.setup, self._device.release
        properties = {
            "init.svc.traced": "running" if self._traced.alive else "stopped",
            "persist.traced.enable": str(int(self._traced.alive)), "ro.build.fingerprint": setup.fingerprint,
            "ro.build.id": release.build_id, "ro.build.type": "user",
            "ro.build.version.incremental": setup.build_number, "ro.build.version.release": str(release.version),
            "ro.build.version.sdk": str(release.sdk), "ro.product.manufacturer": "jankd",
            "ro.product.model": "Test Phone", "ro.serialno": setup.serial_number, "sys.boot_completed": "1"}
        if call.args:
            call.write(f"{properties.get(call.args[0], '')}\n".encode())
        else:
            call.write("".join(f"[{name}]: [{value}]\n" for name, value in properties.items()).encode())

    async def _setprop(self, call: Call) -> None:
        if call.args != ["persist.traced.enable", "1"]:
            raise CommandFailed(f"Failed to set property '{' '.join(call.args[:1])}'")
        self._device.setup.broken.discard("traced")

    async def _pidof(self, call: Call) -> None:
        pids = [str(process.pid) for process in self._device.running()
                if process.name.rpartition("/")[2] in call.args]
        if not pids:
            raise CommandFailed()
        call.write(f"{' '.join(pids)}\n".encode())

    async def _ps(self, call: Call) -> None:
        if call.args != ["-A", "-w", "-o", "PID,NAME"]:
            raise CommandFailed("ps: a test phone knows only -A -w -o PID,NAME")
        rows = [("PID", "NAME"), *((str(each.pid), each.name.rpartition("/")[2]) for each in self._device.running())]
        call.write("".join(f"{pid:>5} {name:27}\n" for pid, name in rows).encode())

    async def _settings(self, call: Call) -> None:
        if len(call.args) != 3 or call.args[0] != "get":
            raise CommandFailed("Invalid command", status=255)
        call.write(f"{self._device.setup.settings.get(' '.join(call.args[1:]), 'null')}\n".encode())


async def _echo(call: Call) -> None:
    call.write(f"{' '.join(call.args)}\n".encode())


async def _grep(call: Call) -> None:
    """Reads stdin. Patterns are basic expressions, of which only `.`, `*`, `^` and `$` are special here."""
    patterns = call.args[1::2] if set(call.args[::2]) == {"-e"} else call.args
    if not patterns or (patterns is call.args and (len(patterns) > 1 or patterns[0].startswith("-"))):
        raise CommandFailed("grep: a test phone knows only PATTERN and -e PATTERN...", status=2)
    wanted = re.compile("|".join(re.sub(r"[][(){}+?|\\]", r"\\\g<0>", pattern) for pattern in patterns).encode())
    lines = [line for line in (await call.read_stdin()).splitlines(keepends=True) if wanted.search(line)]
    if not lines:
        raise CommandFailed()
    call.write(b"".join(lines))
