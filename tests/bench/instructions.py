"""The instructions that `jankd analyze --json` and md5sum take for a byte on arm64, counted under qemu. Unlike a time,
that is the same on a Pi, but it leaves out the kernel's work and the waits for memory."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.analyze import generate
from phones.binaries import PROJECT

SYSROOT, JANKD = PROJECT / "build/sysroot-arm64", PROJECT / "build/release-arm64/bin/jankd"
GENERATED = (("light", "perfetto", 40), ("deep", "perfetto", 10))


def instructions(*command: object) -> int:
    """qemu lists each block of code as it translates it, and names it by its address each time that it runs."""
    sizes: Counter[int] = Counter()
    runs: Counter[bytes] = Counter()
    start = None
    with subprocess.Popen([SYSROOT / "qemu", "-d", "in_asm,exec,nochain", *map(str, command)],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as qemu:
        for line in qemu.stderr or ():
            if line.startswith(b"Trace"):
                runs[line.split(b"/", 2)[1]] += 1
            elif line.startswith(b"IN:"):
                start = None
            elif line.startswith(b"0x"):
                if start is None:
                    sizes[start := int(line.partition(b":")[0], 16)] = 0
                sizes[start] += 1
    if qemu.returncode:
        sys.exit(f"{command[0]} ended with status {qemu.returncode}")
    return sum(sizes[int(address, 16)] * count for address, count in runs.items())


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench instructions", description=__doc__)
    parser.add_argument("--trace", type=Path, action="append", metavar="FILE",
                        help="in place of a test phone's; a MB takes some seconds")
    options = parser.parse_args()
    if not JANKD.exists():
        print("Left out, as it needs a build for arm64: ./run bench instructions")
        return 0
    commands: tuple[list[object], ...] = ([JANKD, "analyze", "--json"], [SYSROOT / "usr/bin/md5sum"])
    start_up = [instructions(command[0], "--version") for command in commands]
    print(f"{'Input':32} {'MB':>5} {'Millions':>9} {'A byte':>7} {'x md5sum':>9}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for path in options.trace or (generate(*row, Path(folder)) for row in GENERATED):
            ours, yardstick = (instructions(*command, path) - idle for command, idle in zip(commands, start_up))
            size = path.stat().st_size
            print(f"{path.name:32} {size / 1e6:5.1f} {ours / 1e6:9.1f} {ours / size:7.1f} {ours / yardstick:9.2f}",
                  flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
