"""Compiles the C files named as a 32-bit Pi would see them, for the warnings alone. It needs no ARM library."""

import json
import os
import platform
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build/test").resolve()
HEADERS = BUILD / "32-bit"
# Debian's amd64 headers serve -m32 too, but for one list of missing functions.
LIKE_ARMHF = ["-fsyntax-only", "-m32", "-funsigned-char", "-D_TIME_BITS=64", "-idirafter",
              "/usr/include/x86_64-linux-gnu", "-idirafter", str(HEADERS)]


def compiles(command: str) -> bool:
    return subprocess.run(shlex.split(command) + LIKE_ARMHF, cwd=BUILD, check=False).returncode == 0


def main() -> None:
    if platform.machine() != "x86_64":
        return
    (HEADERS / "gnu").mkdir(parents=True, exist_ok=True)
    (HEADERS / "gnu/stubs-32.h").touch()
    wanted = {Path(name).resolve() for name in sys.argv[1:]}
    commands = [entry["command"] for entry in json.loads((BUILD / "compile_commands.json").read_text())
                if Path(entry["file"]).resolve() in wanted]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if not all(list(pool.map(compiles, commands))):
            sys.exit("These errors are those of a build for armhf, where size_t and long have 32 bits.")


if __name__ == "__main__":
    main()
