"""The CPU time of `jankd analyze --json` against that of md5sum on the same file, and its peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Optional

from phones.binaries import binary

ROUNDS = 5
MOST_TIMES_MD5SUM, MOST_FOR_TEST_PHONES = 1.2, 1.5  # Their traces are denser in frames.
MOST_MIB = 12
JUDGED_FROM_BYTES = 30_000_000  # Below this, the time is mostly that of starting a process.
GENERATED = (("light", "perfetto", 1200), ("deep", "perfetto", 300), ("deep", "systrace", 50))


class Cost(NamedTuple):
    cpu_s: float
    peak_mib: float


def cost_of(command: Sequence[object]) -> Cost:
    # GNU time tells the peak, as a child of Python inherits Python's own. Its times are too coarse.
    with subprocess.Popen(["/usr/bin/time", "-f", "%M", *map(str, command)], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, errors="replace") as timed:
        assert timed.stderr
        *said, peak_kib = timed.stderr.read().splitlines()
        _, timed.returncode, usage = os.wait4(timed.pid, 0)
    if timed.returncode != 0:
        sys.exit("\n".join([f"{command[0]} failed:", *said[-5:]]))
    return Cost(usage.ru_utime + usage.ru_stime, int(peak_kib) / 1024)


def least_costs(commands: Sequence[Sequence[object]]) -> list[Cost]:
    """The commands take turns, so that a busy moment slows them all."""
    rounds = [[cost_of(command) for command in commands] for _ in range(ROUNDS)]
    return [Cost(min(run.cpu_s for run in runs), max(run.peak_mib for run in runs)) for runs in zip(*rounds)]


def measure(path: Path, most_times: float, peer: Optional[Path], folder: Path) -> bool:
    """Prints a row, and returns whether the targets were met."""
    commands: list[list[object]] = [["md5sum", path], [binary("jankd"), "analyze", "--json", path]]
    if peer:
        query = folder / "query.sql"
        query.write_text("SELECT count(*) FROM actual_frame_timeline_slice;\n")
        commands.append([peer, "--no-ftrace-raw", "-q", query, path])
    yardstick, ours, *peers = least_costs(commands)

    size = path.stat().st_size
    ratio = ours.cpu_s / yardstick.cpu_s
    judged = size >= JUDGED_FROM_BYTES
    met = ours.peak_mib <= MOST_MIB and (ratio <= most_times or not judged)
    shown = f"{ratio:.2f}" if judged else "-"
    row = f"{path.name:32} {size / 1e6:5.0f} {ours.cpu_s:7.3f} {shown:>9} {ours.peak_mib:9.1f}"
    for theirs in peers:
        row += f" {theirs.cpu_s / ours.cpu_s:11.1f} {theirs.peak_mib / ours.peak_mib:11.1f}"
    print(row if met else f"{row}  MISSED", flush=True)
    return met


def generate(profile: str, form: str, seconds: int, folder: Path) -> Path:
    path = folder / f"{profile}-{seconds}s.{form}"
    subprocess.run([sys.executable, "-m", "phones.generate", "--hz", "120", "--profile", profile, "--format", form,
                    "--seconds", str(seconds), "-o", path], check=True)
    return path


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench analyze", description=__doc__)
    parser.add_argument("--trace", type=Path, action="append", metavar="FILE", help="in place of a test phone's")
    parser.add_argument("--peer", type=Path, metavar="PATH", help="Perfetto's trace_processor_shell, to compare with")
    options = parser.parse_args()
    for path in [*(options.trace or ()), options.peer]:
        if path and not path.is_file():
            parser.error(f"{path} is not a file")
    peer = options.peer and options.peer.absolute()

    print(f"{'Input':32} {'MB':>5} {'CPU s':>7} {'x md5sum':>9} {'Peak MiB':>9}"
          + (f" {'Peer CPU x':>11} {'Peer MiB x':>11}" if peer else ""))
    most_times = MOST_TIMES_MD5SUM if options.trace else MOST_FOR_TEST_PHONES
    print(f"{'Target':46} {most_times:9.2f} {MOST_MIB:9.1f}", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = options.trace or (generate(*row, folder) for row in GENERATED)
        met = [measure(path, most_times, peer, folder) for path in paths]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
