"""What recording costs: the bytes that a phone gives a day."""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from bench.rig import replayable, running, wait_for

DAY_S, RACK_PHONES, MEASURED_NS = 86400, 16, 40e9
WORKLOADS = {
    "Android, light, 60 Hz": "--phones android=1 --hz 60",
    "Android, light, 120 Hz": "--phones android=1 --hz 120",
    "Android, light, still screen": "--phones android=1 --scenario idle",
    "Android, deep, 120 Hz": "--phones android=1 --hz 120 --profile deep",
    "Android 9, framestats, 60 Hz": "--phones android=1 --android 9",
    "iPhone, 120 Hz": "--phones ios=1 --hz 120",
}


def bytes_a_second(lab_options: list[str], speed: float) -> float:
    """Over the whole segments, each of which has its head."""
    with running("--scenario", "smooth", *lab_options, "--speed", speed,
                 config="[recording]\nrecord = always\n") as rig:
        def recorded() -> list[float]:
            with closing(sqlite3.connect(f"file:{rig.folder}/state/recordings/index.db?mode=ro", uri=True)) as index:
                return list(index.execute(
                    "SELECT total(size), total(end_ns - start_ns) FROM segments WHERE NOT growing").fetchone())

        rig.wait_until_capturing()
        wait_for(lambda: recorded()[1] >= MEASURED_NS, "enough to be recorded")
        size, span_ns = recorded()
        return size / span_ns * 1e9


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench recordings", description=__doc__)
    parser.add_argument("--speed", type=float, default=4, help="of the phones' clocks (default 4)")
    parser.add_argument("--trace", type=Path, action="append", default=[], metavar="FILE",
                        help="also measure this Perfetto trace, replayed in a loop")
    options = parser.parse_args()
    workloads = {name: words.split() for name, words in WORKLOADS.items()}
    with tempfile.TemporaryDirectory() as folder:
        for trace in filter(None, (replayable(trace, Path(folder)) for trace in options.trace)):
            workloads[trace.name] = ["--phones", "android=1", "--profile", "deep", "--loop", "--trace", str(trace)]
        for name, words in workloads.items():
            rate = bytes_a_second(words, options.speed)
            print(f"{name:32} {rate / 1024:7.1f} KiB/s; {RACK_PHONES} phones, "
                  f"{rate * DAY_S * RACK_PHONES / 2**30:6.1f} GiB a day", flush=True)


if __name__ == "__main__":
    main()
