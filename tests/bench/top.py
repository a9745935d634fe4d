"""How long `jankctl top` takes, and how much memory, for many simulated racks with a long history."""

import argparse
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from phones.binaries import binary
from phones.servers import Broker, end, spawn

SECONDS_MAX, MEMORY_MIB_MAX, DEADLINE_S = 5, 64, 300


def start_racks(options: argparse.Namespace, directory: Path, broker: Broker, stack: ExitStack) -> int:
    """Each gets a copy of one history, with phones of its own. Returns the time that one of them has lost."""
    program = binary("jankctl").parents[1] / "bench/simulated-rack"
    (directory / "first").mkdir()
    made = subprocess.run([program, "--remember", directory / "first", str(options.phones), str(options.days)],
                          stdout=subprocess.PIPE, check=True)
    for number in range(options.racks):
        state = directory / f"rack-{number:03}"
        state.mkdir()
        shutil.copy(directory / "first/history.db", state)
        with closing(sqlite3.connect(state / "history.db")) as history, history:
            history.execute("UPDATE subjects SET device = ? || device", (state.name,))
        stack.callback(end, spawn([program, state.name, state, broker.url, str(options.phones), "1000d"],
                                  stderr=subprocess.DEVNULL))
    return int(made.stdout)


def ask(broker: Broker, *words: str) -> tuple[Any, float, float]:
    """The answer, the seconds that it took, and the peak of memory in MiB."""
    began = time.monotonic()
    command: list[str | Path] = ["time", "-f", "%M", binary("jankctl"), "top", "--json", "--broker", broker.url, *words]
    done = subprocess.run(command, capture_output=True, check=False)
    return json.loads(done.stdout or "{}"), time.monotonic() - began, int(done.stderr.split()[-1]) / 1024


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench top", description=__doc__)
    parser.add_argument("--racks", type=int, default=200)
    parser.add_argument("--phones", type=int, default=16, help="on each rack")
    parser.add_argument("--days", type=int, default=30)
    options = parser.parse_args()
    is_met = True
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        broker = Broker(Path(name) / "broker")
        broker.start()
        stack.callback(broker.stop)
        lost_ns = start_racks(options, Path(name), broker, stack) * options.racks
        print(f"{options.racks} racks of {options.phones} phones; {options.days} days take "
              f"{(Path(name) / 'first/history.db').stat().st_size / 2**20:.1f} MiB on each")
        deadline = time.monotonic() + DEADLINE_S
        while ask(broker, "--since", "1h")[0].get("racks_answered") != options.racks and time.monotonic() < deadline:
            time.sleep(1)
        for by in ("cause", "version"):
            answer, seconds, memory_mib = ask(broker, "--since", f"{options.days + 1}d", "--by", by)
            is_whole = (answer.get("racks_answered"), answer.get("lost_ns")) == (options.racks, lost_ns)
            print(f"--by {by:8} {seconds:5.2f} s {memory_mib:5.1f} MiB  totals {'equal' if is_whole else 'DIFFER'}")
            is_met &= is_whole and seconds <= SECONDS_MAX and memory_mib <= MEMORY_MIB_MAX
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
