"""How often `jankctl trend` and `compare` are right, on series whose truth is known."""

import argparse
import json
import random
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from phones.binaries import binary

BUILDS, NOISE, OUTLIERS, STEP, MARGIN = 60, 0.05, 1 / 20, 1.15, 8
DAY_NS = 86_400 * 10**9
Result = dict[str, Any]


def measure_template(directory: Path) -> Result:
    """The result of a test phone's capture, so that every metric which a run has is there."""
    capture, out = directory / "capture", directory / "template.json"
    subprocess.run([sys.executable, "-m", "phones.generate", "-o", capture, "--seconds", "12"], check=True)
    subprocess.run([binary("jankd"), "analyze", capture, "--out", out], check=True, stdout=subprocess.DEVNULL)
    result: Result = json.loads(out.read_text())
    kept = ("format", "format_version", "frames", "conditions", "duration_ns", "doubts")
    return {key: result[key] for key in kept} | {
        "metrics": {name: abs(value) or 5 for name, value in result["metrics"].items() if value is not None}}


def noisy_runs(template: Result, generator: random.Random, factors: Sequence[float]) -> Iterator[Result]:
    """Each metric has its own noise, which is the worst case for false changes. An outlier spoils a whole run."""
    for build, factor in enumerate(factors):
        outlier = generator.uniform(1.25, 3) if generator.random() < OUTLIERS else 1
        metrics = {name: value * outlier * generator.gauss(1, NOISE) for name, value in template["metrics"].items()}
        metrics["missed_percent"] *= factor
        yield template | {"id": f"{generator.getrandbits(64):016x}", "tags": {"build": str(build)},
                          "start_wall_ns": (20_000 + build) * DAY_NS, "metrics": metrics}


def save(directory: Path, results: Iterator[Result]) -> list[Path]:
    paths = []
    for number, result in enumerate(results):
        paths.append(directory / f"{number}.json")
        paths[-1].write_text(json.dumps(result))
    return paths


def jankctl(*words: str | Path) -> Any:
    return json.loads(subprocess.run([binary("jankctl"), *words, "--json"], stdout=subprocess.PIPE, check=False).stdout)


def rates(template: Result, directory: Path, seed: int, count: int) -> dict[str, float]:
    """Each is a percentage of `count` series."""
    generator = random.Random(seed)

    def trend(first_bad: int, repaired: int) -> Any:
        factors = [STEP if first_bad <= build < repaired else 1 for build in range(BUILDS)]
        return jankctl("trend", *save(directory, noisy_runs(template, generator, factors)))["changes"]

    def places(changes: Any, direction: str) -> list[int]:
        return [int(change["first_bad"]) for change in changes
                if (change["metric"], change["direction"]) == ("missed_percent", direction)]

    def compare(factor: float) -> str:
        calm = ({**template, "id": f"{run:016x}", "metrics": {
            name: value * generator.gauss(1, NOISE) * (factor if run >= 5 and name == "missed_percent" else 1)
            for name, value in template["metrics"].items()}} for run in range(10))
        paths = save(directory, calm)
        return str(jankctl("compare", "--baseline", *paths[:5], "--candidate", *paths[5:])["verdict"])

    hits = dict.fromkeys(TARGETS, 0)
    for _ in range(count):
        hits["false changes"] += bool(trend(0, 0))
        first_bad = generator.randint(MARGIN, BUILDS - MARGIN)
        found = places(trend(first_bad, BUILDS), "worse")
        hits["steps found"] += bool(found)
        hits["within one build"] += any(abs(place - first_bad) <= 1 for place in found)
        first_bad = generator.randint(MARGIN, BUILDS - 2 * MARGIN)
        changes = trend(first_bad, generator.randint(first_bad + MARGIN, BUILDS - MARGIN))
        hits["step and repair found"] += bool(places(changes, "worse") and places(changes, "better"))
        hits["compare: equal builds called different"] += compare(1) != "no_change"
        hits["compare: steps found"] += compare(STEP) == "regression"
    return {name: 100 * hit / count for name, hit in hits.items()}


TARGETS: dict[str, Callable[[float], bool]] = {
    "false changes": lambda percent: percent <= 5,
    "steps found": lambda percent: percent >= 95,
    "within one build": lambda percent: percent >= 90,
    "step and repair found": lambda percent: percent >= 85,
    "compare: equal builds called different": lambda percent: percent <= 7,  # 5%, and what 500 draws may add to it.
    "compare: steps found": lambda percent: percent >= 90,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench trend", description=__doc__)
    parser.add_argument("--series", type=int, default=500, help="of each kind")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="a fresh one by default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        template = measure_template(Path(name))
        measured = rates(template, Path(name), options.seed, options.series)
    print(f"seed {options.seed}, {options.series} series of each kind, {len(template['metrics'])} metrics")
    for what, percent in measured.items():
        print(f"{what:40} {percent:5.1f}%{'' if TARGETS[what](percent) else '  missed its target'}")
    return 0 if all(TARGETS[what](percent) for what, percent in measured.items()) else 1


if __name__ == "__main__":
    sys.exit(main())
