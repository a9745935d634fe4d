"""Strike jankd with seeded faults in a lab of its own, then audit messages, frames, alerts, runs, history and leaks."""

import argparse
import asyncio
import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from . import host, plan
from .stage import Stage
from .trial import Trial


async def _run(folder: Path, options: argparse.Namespace, is_isolated: bool) -> Trial:
    rounds = [[fault for fault in faults if is_isolated or fault.target != "disk"]
              for faults in plan.rounds(options.faults, options.seed)]
    task = asyncio.current_task()
    assert task
    for which in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(which, task.cancel)
    async with Stage(folder, options.seed, is_isolated) as stage:
        trial = Trial(stage)
        await trial.run(rounds)
    return trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=len(plan.KINDS), metavar="N",
                        help="about one a second (default %(default)s, one of each kind)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of the faults and frames (default 1)")
    parser.add_argument("--dir", type=Path, metavar="D",
                        help="a new folder for the logs, store and ledgers (default: kept only after a failure)")
    options = parser.parse_args()
    is_isolated = host.isolate()
    if not is_isolated:
        print("SKIPPED: filling the disk, as this user may not have mounts of its own", flush=True)
    try:
        folder = (options.dir or Path(tempfile.mkdtemp(prefix="jankd-chaos-"))).resolve()
        folder.mkdir(parents=True, exist_ok=not options.dir)
        trial = asyncio.run(_run(folder, options, is_isolated))
    except (OSError, asyncio.CancelledError) as error:
        print(f"chaos: {str(error) or 'interrupted'}", file=sys.stderr)
        return 1
    if trial.findings:
        print(f"chaos: seed {options.seed} failed; the logs are in {folder}", file=sys.stderr)
    elif not options.dir:
        shutil.rmtree(folder, ignore_errors=True)
    print(json.dumps({"faults": sum(trial.struck.values()), **trial.figures, "findings": trial.findings}))
    return 1 if trial.findings else 0


if __name__ == "__main__":
    sys.exit(main())
