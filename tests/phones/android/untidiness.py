"""Prints how untidy FrameTimeline's rows are in CSVs of `jankd analyze --frames`, taken together."""

import csv
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

SAME_REFRESH_NS = 2_000_000


def shares(paths: Iterable[Path]) -> dict[str, float]:
    """In percent of surface rows. A row overlaps if it begins before its layer's row before has ended."""
    counts: Counter[str] = Counter()
    total = 0
    for path in paths:
        with path.open() as table:
            rows = [row for row in csv.DictReader(table) if row["kind"] in ("surface", "display") and row["dur_ns"]]
        shown_ns = {row["token"]: _end_ns(row) for row in rows if row["kind"] == "display"}
        surfaces = [row for row in rows if row["kind"] == "surface"]
        layers_shown = Counter(row["display_token"] for row in surfaces)
        latest: dict[str, dict[str, str]] = {}
        for row in sorted(surfaces, key=lambda row: int(row["start_ns"])):
            before, start_ns = latest.get(row["layer"]), int(row["start_ns"])
            latest[row["layer"]] = row
            counts.update({
                "pipelined": bool(before and start_ns + SAME_REFRESH_NS < shown_ns.get(before["display_token"], 0)),
                "overlapping": bool(before and start_ns < _end_ns(before)),
                "stuffed": "Buffer Stuffing" in row["jank_type"], "late": "App Deadline" in row["jank_type"],
                "mispredicted": "Prediction Error" in row["jank_type"], "expired": "Expired" in row["prediction_type"],
                "beside another": layers_shown[row["display_token"]] > 1})
        counts["dropped"] += sum(row["present_type"] == "Dropped Frame" for row in rows)
        total += len(surfaces)
    return {name: 100 * count / total for name, count in counts.items()}


def _end_ns(row: dict[str, str]) -> int:
    return int(row["start_ns"]) + int(row["dur_ns"])


if __name__ == "__main__":
    print(", ".join(f"{name} {share:.2f}%" for name, share in shares(map(Path, sys.argv[1:])).items()))
