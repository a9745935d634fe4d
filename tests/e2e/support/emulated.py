"""ARM programs that start like native ones, though the kernel is not told how to run them."""

import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from harness import PROJECT

CONFIG = {"agent": {"worker_memory": "off"}}  # qemu itself reserves more than a worker's limit.


def emulate(arch: str, programs: Iterable[Path], folder: Path) -> Path:
    """Fill `folder` with a script for each program. jankd runs from there too, so it finds its workers' scripts."""
    folder.mkdir(exist_ok=True)
    for program in programs:
        script, real = folder / program.name, folder / f"{program.name}.{arch}"
        shutil.copy(program, real)
        command = [str(PROJECT / f"build/sysroot-{arch}/qemu"), "-0", program.name, str(real)]
        script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        script.chmod(0o755)
    return folder
