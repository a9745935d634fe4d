"""How long a jankctl call takes on a local broker, from the start of the process to its end."""

import argparse
import os
import subprocess
import sys
import time

from bench.rig import running
from phones import poke
from phones.binaries import binary

MARK_MS, CALL_MS = 100, 300
MARKS_MAX = 99


def timed_ms(command: list[str], variables: dict[str, str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - began)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench calls", description=__doc__)
    parser.add_argument("--calls", type=int, default=40, choices=range(1, MARKS_MAX + 1), metavar="N",
                        help="of each kind (default 40)")
    count = parser.parse_args().calls
    missed = False
    with running("--phones", "android=1", "--scenario", "smooth") as rig:
        rig.wait_until_capturing()
        jankctl, serial, url = str(binary("jankctl")), rig.serials[0], poke.describe(rig.folder)["broker"]
        variables = os.environ | {"JANKD_BROKER": url, "JANKD_DEVICE": serial}
        variables["JANKD_RUN"] = subprocess.run([jankctl, "run", "start"], env=variables, stdout=subprocess.PIPE,
                                                text=True, check=True).stdout.strip()
        calls = [("run mark step", MARK_MS), ("racks", CALL_MS), ("devices", CALL_MS),
                 (f"sessions --device {serial}", CALL_MS), ("config get --rack lab", CALL_MS),
                 ("doctor --rack lab", CALL_MS), ("--version", None)]
        print(f"{'jankctl':12} {'median':>9} {'p95':>9} {'longest':>9}  target for p95")
        for words, target_ms in calls:
            times = []
            for number in range(count):
                time.sleep(1.05 if number % 10 == 0 else 0.02)  # A rack's client dozes after a quiet second.
                times.append(timed_ms([jankctl, *words.split()], variables))
            times.sort()
            p95_ms = times[(95 * count - 1) // 100]
            is_over = target_ms is not None and p95_ms > target_ms
            missed |= is_over
            name = words.removesuffix(" step").split(" --")[0]
            print(f"{name:12} {times[count // 2]:6.0f} ms {p95_ms:6.0f} ms {times[-1]:6.0f} ms  "
                  f"{f'{target_ms} ms' if target_ms else 'none: the start of the process alone'}"
                  f"{', MISSED' if is_over else ''}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
