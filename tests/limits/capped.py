"""Runs a release program with one second of CPU and 64 MiB of data, which is how workers are capped too."""

import json
import subprocess
from typing import Any

KIB, MIB = 1 << 10, 1 << 20
_DEADLINE_S = 120  # Of the wall clock, which a busy machine stretches.


def run(*command: object, data_mib: int = 64) -> subprocess.CompletedProcess[str]:
    caps = ("prlimit", "--cpu=1", f"--data={data_mib * MIB}", "--core=0")
    done = subprocess.run([*caps, *map(str, command)], capture_output=True, text=True, timeout=_DEADLINE_S)
    assert done.returncode >= 0, f"ended by signal {-done.returncode}; 9 is the limit on CPU"
    assert "out of memory" not in done.stderr and "out_of_memory" not in done.stdout, done.stderr
    return done


def refusal(*command: object) -> str:
    done = run(*command)
    assert done.returncode in (1, 2) and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def report(*command: object, data_mib: int = 64) -> Any:
    done = run(*command, data_mib=data_mib)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
