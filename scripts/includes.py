"""Follows the #include lines of the project's C files. Run it in the project's root.

usage: includes.py circles FILE...        fails if files include each other in a circle; x.c and x.h count as one
       includes.py fingerprints FILE...   a sum of each source, the headers that it reaches and its compiler options
"""

import hashlib
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path


@cache
def included_by(file: Path) -> list[Path]:
    """Headers that the build generates are left out."""
    names = re.findall(r'^\s*#\s*include\s*"([^"]+)"', file.read_text(), re.MULTILINE)
    return [folder / name for name in names for folder in {file.parent, Path(), Path("tests")}
            if (folder / name).is_file()]


def reached_from(start: Path, neighbours: Callable[[Path], Iterable[Path]]) -> set[Path]:
    reached, waiting = {start}, [start]
    while waiting:
        new = set(neighbours(waiting.pop())) - reached
        reached |= new
        waiting += new
    return reached


def check_circles(files: list[Path]) -> None:
    uses: dict[Path, set[Path]] = defaultdict(set)
    for file in files:
        uses[file.with_suffix("")] |= {header.with_suffix("") for header in included_by(file)}
    reach = {module: reached_from(module, uses.__getitem__) for module in list(uses)}
    groups = {frozenset(other for other in reach[module] if module in reach.get(other, ())) for module in reach}
    circles = sorted(", ".join(sorted(map(str, group))) for group in groups if len(group) > 1)
    if circles:
        sys.exit("\n".join(f"These include each other in a circle: {circle}" for circle in circles))


def print_fingerprints(files: list[Path]) -> None:
    commands = {Path(entry["file"]).resolve(): entry["command"]
                for entry in json.loads(Path("build/test/compile_commands.json").read_text())}
    for file in files:
        digest = hashlib.sha256(commands.get(file.resolve(), "").encode())
        for part in sorted(reached_from(file, included_by)):
            digest.update(part.read_bytes())
        print(digest.hexdigest(), file)


if __name__ == "__main__":
    {"circles": check_circles, "fingerprints": print_fingerprints}[sys.argv[1]]([Path(name) for name in sys.argv[2:]])
