"""What jankd costs with its default settings on racks of test phones, whether it loses any of what they send, and how
soon an alert reaches a subscriber."""

import argparse
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from bench.rig import Rig, cpu_s, pss_kib, replayable, running, written_bytes
from phones.options import positive

ALERTS_MIN, LATENCY_S_MAX = 100, 1
HISTORY_FULL_S = 81  # A minute of history is three segments, and the one that grows is then at its longest.
READ_PERIOD_S, HOPELESS_ANSWER_S = 0.5, 10
FREEZE_PERIOD_S = 5.4  # of the scenario `freezing-apps`
ALERTING_S = 24  # so that each phone has had several apps, and alerts for them
CPU_SPAN_S = 20  # two summaries and one segment
YARDSTICK_MB = 64


def md5sum_s_per_mb() -> float:
    """The least CPU time of three runs."""
    def children_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.NamedTemporaryFile() as file:
        file.write(os.urandom(YARDSTICK_MB * 1_000_000))
        file.flush()
        runs = []
        for _ in range(3):
            before_s = children_s()
            subprocess.run(["md5sum", file.name], stdout=subprocess.DEVNULL, check=True)
            runs.append(children_s() - before_s)
    return min(runs) / YARDSTICK_MB


class Sheet:
    """Prints each figure beside its target, and remembers whether any was missed."""

    def __init__(self) -> None:
        self.has_miss = False
        self.md5sum_s_per_mb = md5sum_s_per_mb()
        print(f"md5sum takes {self.md5sum_s_per_mb * 1e3:.2f} ms of CPU for a MB")

    def figure(self, name: str, value: float, target: float, unit: str, remark: str) -> None:
        is_met = value <= target
        self.has_miss |= not is_met
        print(f"  {name:12} {value:8.{0 if isinstance(value, int) else 2}f} {unit:12} target {target:<4g} "
              f"{'met' if is_met else 'MISSED':6}  {remark}", flush=True)


class Session:
    """One run of jankd. While it waits it follows jankd's memory, and how promptly the phones answer."""

    def __init__(self, sheet: Sheet, rig: Rig) -> None:
        self._sheet, self._rig = sheet, rig
        rig.wait_until_capturing()
        self._began_s = time.monotonic()
        self._peak_kib = (0, 0)  # in all, and the supervisor's part
        self._answers_s: list[float] = []

    def wait_until(self, is_done: Callable[[], bool]) -> None:
        rig = self._rig
        while not is_done():
            time.sleep(1)
            own_kib = pss_kib(rig.supervisor)
            self._peak_kib = max(self._peak_kib, (own_kib + sum(map(pss_kib, rig.workers())), own_kib))
            for serial in rig.serials[:1]:
                asked_s = time.monotonic()
                rig.poke(serial, "status")
                self._answers_s.append(time.monotonic() - asked_s)
                if self._answers_s[-1] > HOPELESS_ANSWER_S:
                    raise TimeoutError("the phones cannot keep up on this machine; try --share 0.25")

    def wait_until_age(self, seconds: float) -> None:
        self.wait_until(lambda: self.age_s() >= seconds)

    def age_s(self) -> float:
        return time.monotonic() - self._began_s

    def _ledger(self, *counts: str) -> list[int]:
        """Over all phones. Each kind of phone has only some counts."""
        ledgers = self._rig.poke_all("status")
        return [sum(ledger.get(count, 0) for ledger in ledgers) for count in counts]

    def cpu(self, target_percent: float) -> None:
        processes = [self._rig.supervisor, *self._rig.workers()]
        sent_before = self._ledger("frames_sent", "trace_bytes_sent")
        written_before = written_bytes(self._rig.supervisor)
        began_s, used_before = self.age_s(), list(map(cpu_s, processes))
        self.wait_until_age(began_s + CPU_SPAN_S)
        span_s, used = self.age_s() - began_s, list(map(cpu_s, processes))
        written = (written_bytes(self._rig.supervisor) - written_before) / span_s
        frames, size = ((now - then) / span_s
                        for now, then in zip(self._ledger("frames_sent", "trace_bytes_sent"), sent_before))
        if processes[1:] != self._rig.workers():
            raise OSError("a worker was replaced while its CPU time was measured")
        share, own_share = (sum(used) - sum(used_before)) / span_s, (used[0] - used_before[0]) / span_s
        self._sheet.figure(
            "CPU", 100 * share, target_percent, "% of a core",
            f"as md5sum on {share / self._sheet.md5sum_s_per_mb:.2f} MB/s; supervisor {100 * own_share:.2f}%"
            + (f"; {frames:.0f} frames/s" if frames else "") + (f" in {size / 1e6:.1f} MB/s" if size else "")
            + (f"; {written / 1e3:.0f} kB/s to disk" if written else ""))

    def memory(self, target_mib: float, per_phone: bool = False) -> None:
        total_mib, own_mib = (kib / 1024 for kib in self._peak_kib)
        self._sheet.figure("Peak PSS", total_mib / (len(self._rig.serials) if per_phone else 1), target_mib,
                           "MiB a phone" if per_phone else "MiB",
                           f"supervisor {own_mib:.1f} MiB, workers {total_mib - own_mib:.1f} MiB")

    def latency(self) -> None:
        """The phones play `freezing-apps`, in which each frozen frame decides one alert."""
        rig = self._rig
        rounds = math.ceil(ALERTS_MIN / len(rig.serials))
        self.wait_until_age(rounds * FREEZE_PERIOD_S + 2 * LATENCY_S_MAX)
        delays_s = sorted(delay_s for serial, shown in zip(rig.serials, rig.poke_all("freezes"))
                          for delay_s in self._delays_s(serial, shown)[:rounds])
        self._sheet.figure("Alert, p99", delays_s[math.ceil(0.99 * len(delays_s)) - 1], LATENCY_S_MAX, "s",
                           f"{len(delays_s)} freezes; least {delays_s[0]:.2f} s, median "
                           f"{delays_s[len(delays_s) // 2]:.2f} s, most {delays_s[-1]:.2f} s")

    def _delays_s(self, serial: str, shown: list[int]) -> list[float]:
        """From each freeze to the first alert between it and the next; infinite if there was none."""
        heard = [alert["heard_ns"]
                 for alert in self._rig.messages("alert", device=serial, rule="frozen_frame", state="firing")]
        return [min(((time_ns - start_ns) / 1e9 for time_ns in heard if start_ns < time_ns < end_ns), default=math.inf)
                for start_ns, end_ns in zip(shown, [*shown[1:], math.inf])]

    def loss(self, profile: str | None = None) -> None:
        """Stops jankd, and holds what it published against what the phones say they sent and dropped."""
        self._rig.stop_agent()
        summaries = self._rig.messages("summary")
        counted = sum((summary["frames"] or {}).get("total") or 0 for summary in summaries)
        sent, chunks_lost, frames_lost = self._ledger("frames_sent", "chunks_lost", "frames_lost")
        faults = +Counter({"frames miscounted": abs(sent - counted), "dropped by phones": chunks_lost + frames_lost})
        for summary in summaries:
            faults.update(summary["losses"])
            if profile not in (None, summary["profile"]):
                faults[f"summaries not {profile}"] += 1
        self._sheet.figure("Lost", faults.total(), 0, "", "; ".join(
            [f"{counted} frames published of {sent} sent", *(f"{name}: {count}" for name, count in faults.items())]))
        if late := [answer_s for answer_s in self._answers_s if answer_s > READ_PERIOD_S]:
            print(f"  The phones fell behind: {len(late)} of {len(self._answers_s)} answers were late, by up to "
                  f"{max(late):.1f} s. That lowers the CPU time and raises the other figures.", flush=True)


def phones(options: argparse.Namespace, in_full: int) -> int:
    return max(1, round(in_full * float(options.share)))


def measure_drawing(sheet: Sheet, lab_options: list[str], percent: float, mib: float, per_phone: bool) -> None:
    with running(*lab_options, "--hz", 120, "--scenario", "freezing-apps") as rig:
        session = Session(sheet, rig)
        session.wait_until_age(ALERTING_S)
        rig.poke_all("scenario", "smooth")
        session.wait_until_age(HISTORY_FULL_S - CPU_SPAN_S)
        session.cpu(percent)
        session.memory(mib, per_phone)
        session.loss()


def light(sheet: Sheet, options: argparse.Namespace) -> None:
    count = phones(options, 32)
    print(f"{count} Android phones at 120 Hz, light", flush=True)
    measure_drawing(sheet, ["--phones", f"android={count}"], 2.5 * count / 32, 40 * count / 32, per_phone=False)


def still(sheet: Sheet, options: argparse.Namespace) -> None:
    """The part of `light` that no frame causes: the reads, and the looks for crashes and hangs."""
    count = phones(options, 32)
    print(f"{count} Android phones that draw nothing, light", flush=True)
    with running("--phones", f"android={count}", "--scenario", "idle") as rig:
        session = Session(sheet, rig)
        session.wait_until_age(5)
        session.cpu(2.5 * count / 32)
        session.memory(40 * count / 32)


def iphone(sheet: Sheet, options: argparse.Namespace) -> None:
    count = phones(options, 8)
    print(f"{count} iPhones at 120 Hz through the tunnel", flush=True)
    measure_drawing(sheet, ["--phones", f"ios={count}", "--ios-versions", "17.4,26"], 10 * count / 8, 6, per_phone=True)


def deep(sheet: Sheet, options: argparse.Namespace) -> None:
    count = phones(options, 16)
    with tempfile.TemporaryDirectory() as folder:
        traces = [replayable(trace, Path(folder)) for trace in options.trace] or [make_trace(Path(folder))]
        for trace in filter(None, traces):
            print(f"{count} Android phones, deep, each replaying {trace.name} in a loop", flush=True)
            with running("--phones", f"android={count}", "--profile", "deep", "--trace", trace, "--loop") as rig:
                session = Session(sheet, rig)
                session.wait_until_age(15)
                session.cpu(10 * count / 16)
                session.memory(8, per_phone=True)
                session.loss("deep")


def make_trace(folder: Path) -> Path:
    path = folder / "a-test-phones-trace"
    subprocess.run([sys.executable, "-m", "phones.generate", "--android", "15", "--hz", "120", "--profile", "deep",
                    "--seconds", "5", "-o", path], check=True)
    return path


def alerts(sheet: Sheet, options: argparse.Namespace) -> None:
    """Few enough phones that the one process which plays them answers at once, or its delay would be measured."""
    count = phones(options, 8)
    iphones = ["--phones", f"ios={count}", "--ios-versions", "17.4,26", "--hz", "120"]
    for name, lab_options in (
            ("Android phones at 120 Hz, light", ["--phones", f"android={count}", "--hz", "120"]),
            ("Android phones at 60 Hz, deep", ["--phones", f"android={count}", "--profile", "deep"]),
            ("iPhones that list their processes at once", [*iphones, "--ios-set", "process-list=prompt"]),
            ("iPhones that take up to 5 s for that, after each switch of apps", iphones)):
        print(count, name, flush=True)
        with running(*lab_options, "--scenario", "freezing-apps") as rig:
            Session(sheet, rig).latency()


def idle(sheet: Sheet, _: argparse.Namespace) -> None:
    print("No phones", flush=True)
    with running("--phones", "android=1,ios=1", unplugged=True) as rig:
        session = Session(sheet, rig)
        session.wait_until_age(2)
        session.cpu(0.1)
        session.memory(8)


CASES = {"light": light, "still": still, "deep": deep, "iphone": iphone, "alerts": alerts, "idle": idle}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench live", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--trace", type=Path, action="append", default=[], metavar="FILE",
                        help="for the deep phones to replay, in place of a test phone's")
    parser.add_argument("--share", type=positive, default=1, metavar="X",
                        help="this share of each case's phones, and of its targets for a whole rack (default 1)")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case is named {min(unknown)!r}")
    sheet = Sheet()
    for name in options.cases or CASES:
        try:
            CASES[name](sheet, options)
        except OSError as error:
            sheet.has_miss = True
            print(f"  Not measured: {error}", flush=True)
    return 1 if sheet.has_miss else 0


if __name__ == "__main__":
    sys.exit(main())
