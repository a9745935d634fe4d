"""The test's own disk, network, clocks and processes. The machine's are never touched."""

import contextlib
import ctypes
import errno
import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from phones.servers import end, spawn

UNSHARE = ("unshare", "--map-root-user", "--mount", "--net")
DISK_BYTES = 64 << 20
_UNSHARED = "JANKD_CHAOS_UNSHARED"
_PR_SET_CHILD_SUBREAPER = 36
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def isolate() -> bool:
    """Starts this program anew with mounts and a loopback of its own. False where that is not allowed."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # What a killed jankd leaves behind becomes our child.
    own = os.readlink("/proc/self/ns/mnt")
    if os.environ.pop(_UNSHARED, own) != own:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return True
    with contextlib.suppress(OSError):
        if subprocess.run([*UNSHARE, "mount", "-t", "tmpfs", "probe", "/dev/shm"], capture_output=True).returncode == 0:
            os.execvpe(UNSHARE[0], [*UNSHARE, *sys.orig_argv], os.environ | {_UNSHARED: own})
    return False


class Disk:
    """A small file system on `folder`. Only for a program that `isolate` has succeeded in."""

    def __init__(self, folder: Path) -> None:
        self._ballast = folder / "ballast"
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "chaos", folder], check=True)

    def fill(self) -> None:
        with self._ballast.open("ab", buffering=0) as ballast:
            try:
                while ballast.tell() < DISK_BYTES:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free(self) -> None:
        self._ballast.unlink()


class Clock:
    """The wall clock of the programs that have its `environment`. Their monotonic clocks stay true."""

    def __init__(self, file: Path) -> None:
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            raise OSError("libfaketime is not installed")
        self._file = file
        self.environment = {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(file), "NO_FAKE_STAT": "1",
                            "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
        self.set(0)

    def set(self, years_off: int) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{years_off:+}y\n")
        draft.replace(self._file)


class Program:
    """A child whose output goes to NAME.out and NAME.log, over all its starts."""

    def __init__(self, name: Path, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        self.output, self.log = name.with_suffix(".out"), name.with_suffix(".log")
        self._command, self._environment = command, dict(environment)
        self.start()

    def start(self) -> None:
        with self.output.open("ab") as output, self.log.open("ab") as log:
            self.process = spawn(self._command, stdout=output, stderr=log, env=self._environment)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self.process.poll() is None:
            end(self.process, how)
            for name in ("faketime_shm", "sem.faketime_sem"):  # libfaketime leaves them if it is killed.
                Path(f"/dev/shm/{name}_{self.process.pid}").unlink(missing_ok=True)


def children_of(pid: int) -> dict[int, list[str]]:
    """Each child's command line, which is empty once it has died."""
    children = {}
    with contextlib.suppress(OSError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with contextlib.suppress(OSError):
                children[int(child)] = Path(f"/proc/{child}/cmdline").read_text().split("\0")[:-1]
    return children


def holdings_of(pid: int) -> dict[str, int]:
    return {"descriptors": len(os.listdir(f"/proc/{pid}/fd")), "threads": len(os.listdir(f"/proc/{pid}/task"))}


@contextlib.contextmanager
def signalled(pid: int, first: signal.Signals) -> Iterator[None]:
    """Sends `first`, and SIGCONT at the end, to that process even if its id is used again meanwhile."""
    handle = os.pidfd_open(pid)
    try:
        signal.pidfd_send_signal(handle, first)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGCONT)
        os.close(handle)
