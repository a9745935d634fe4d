"""./run fuzz NAME|all [LIBFUZZER-OPTION...]"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from phones.binaries import PROJECT

from .prepare import prepare
from .seeds import MAKERS

FOLDER = PROJECT / "build/fuzz"
SECONDS_EACH = 600


def _run(command: list[str]) -> tuple[bool, str]:
    name = Path(command[0]).name
    log = FOLDER / f"{name}.log"
    with log.open("w") as output:
        is_clean = subprocess.run(command, stdout=output, stderr=output).returncode == 0
    runs, edges = [("0", "0"), *re.findall(r"(?m)^#(\d+)\s.* cov: (\d+)", log.read_text(errors="replace"))][-1]
    return is_clean, f"{name:22} {int(runs):12,} runs {int(edges):6,} edges  {'ok' if is_clean else f'FAILED: {log}'}"


def _run_all(options: list[str]) -> int:
    commands = [[*prepare(name, FOLDER), f"-max_total_time={SECONDS_EACH}", *options] for name in MAKERS]
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for is_clean, line in pool.map(_run, commands):
            print(line, flush=True)
            failures += not is_clean
    return 1 if failures else 0


def main(name: str, *options: str) -> int:
    if name == "all":
        return _run_all(list(options))
    command = [*prepare(name, FOLDER), *options]
    os.execv(command[0], command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
