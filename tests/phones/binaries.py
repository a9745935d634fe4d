"""Where the programs under test are, and the real captures that some tests read."""

import os
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
CORPUS = PROJECT / (os.environ.get("JANKD_CORPUS") or "../shared/corpus")


def binary(name: str) -> Path:
    path = Path(os.environ.get("JANKD_BIN") or PROJECT / "build/bin").resolve() / name
    if not path.exists():
        raise OSError(f"{path} is missing; ./run build makes it")
    return path
