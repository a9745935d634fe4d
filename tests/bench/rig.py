"""jankd on a lab of test phones, a subscriber that notes when each message came, and what jankd's processes use."""

import gzip
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from phones import poke
from phones.android.recording import Recording
from phones.android.trace_config import FRAME_TIMELINE
from phones.binaries import binary
from phones.servers import end, spawn

DEADLINE_S = 120
REPLAYED_BYTES_MAX = 4_000_000  # A test phone holds its whole trace, taken apart.

Message = dict[str, Any]


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + DEADLINE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {DEADLINE_S} s in vain for {what}")
        time.sleep(0.2)


def replayable(trace: Path, folder: Path) -> Path | None:
    """A copy of the trace's beginning for test phones to loop. None, and a line to say so, if it has no frames."""
    with trace.open("rb") as file:
        is_gzipped = file.read(2) == b"\x1f\x8b"
    copy = folder / trace.name
    with gzip.open(trace) if is_gzipped else trace.open("rb") as file:
        copy.write_bytes(file.read(REPLAYED_BYTES_MAX))
    try:
        if FRAME_TIMELINE in Recording(copy).sources:
            return copy
    except ValueError:
        pass
    print(f"{trace.name} is not replayed: it does not begin as a Perfetto trace with FrameTimeline", flush=True)
    return None


def cpu_s(process: int) -> float:
    """User and system time of all its threads, to the nanosecond."""
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{process}/task").glob("*/schedstat")) / 1e9


def pss_kib(process: int) -> int:
    return int(re.findall(r"^Pss:\s*(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text(), re.MULTILINE)[0])


def written_bytes(process: int) -> int:
    """The pages that it has made dirty; 0 on a file system in memory."""
    return int(re.findall(r"^write_bytes: (\d+)", Path(f"/proc/{process}/io").read_text(), re.MULTILINE)[0])


class Rig:
    """`config` is added to the lab's jankd.conf, which holds only addresses and the profile.

    With `unplugged`, the adb server and usbmuxd run but list no phone."""

    def __init__(self, stack: ExitStack, lab_options: Sequence[object], config: str, unplugged: bool) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jankd-bench-")))
        log = stack.enter_context((self.folder / "log").open("wb"))
        lab = spawn([sys.executable, "-m", "phones.lab", "--dir", self.folder, *map(str, lab_options)],
                    stdout=subprocess.PIPE, stderr=log)
        stack.callback(end, lab)
        if not (lab.stdout and lab.stdout.readline()):
            raise OSError(f"the lab did not start: {Path(log.name).read_text()}")
        description = poke.describe(self.folder)
        self.serials: list[str] = list(description["phones"].values())
        while unplugged and self.serials:
            self.poke(self.serials.pop(), "unplug")
        with (self.folder / "jankd.conf").open("a") as file:
            file.write(config)

        self._messages: list[Message] = []
        watch = spawn([binary("jankctl"), "watch", "--json", "--broker", description["broker"]],
                      stdout=subprocess.PIPE, stderr=log)
        stack.callback(end, watch)
        threading.Thread(target=self._listen, args=(watch.stdout,), daemon=True).start()
        self._agent = spawn([binary("jankd"), "run", "--config", file.name], stderr=log)
        stack.callback(end, self._agent)
        self.supervisor = self._agent.pid

    def _listen(self, lines: Iterator[bytes]) -> None:
        for line in lines:
            self._messages.append({"heard_ns": time.monotonic_ns(), **json.loads(line)})

    def messages(self, kind: str, **fields: object) -> list[Message]:
        """Those so far of this type with these values. Each has `heard_ns`, on the monotonic clock."""
        return [message for message in list(self._messages)
                if message["type"] == kind and all(message.get(name) == value for name, value in fields.items())]

    def wait_until_capturing(self) -> None:
        wait_for(lambda: self.messages("status", online=True), "jankd to come online")
        wait_for(lambda: all(self.messages("state", device=serial, state="capturing") for serial in self.serials),
                 "every phone to be captured")

    def poke(self, serial: str, *words: str) -> Any:
        return poke.poke(self.folder, serial, *words)

    def poke_all(self, *words: str) -> list[Any]:
        """All at once, as a busy lab takes a whole turn of its loop for each answer."""
        with ThreadPoolExecutor(max_workers=64) as pool:
            answers = [pool.submit(self.poke, serial, *words) for serial in self.serials]
        return [answer.result() for answer in answers]

    def workers(self) -> list[int]:
        children = Path(f"/proc/{self.supervisor}/task/{self.supervisor}/children")
        return [int(pid) for pid in children.read_text().split()]

    def stop_agent(self) -> None:
        """Returns once the subscriber has its last word."""
        end(self._agent)
        wait_for(lambda: self.messages("status", online=False), "jankd's last status")


@contextmanager
def running(*lab_options: object, config: str = "", unplugged: bool = False) -> Iterator[Rig]:
    with ExitStack() as stack:
        yield Rig(stack, lab_options, config, unplugged)
