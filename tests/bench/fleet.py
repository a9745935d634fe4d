"""A fleet of simulated racks through one Mosquitto and one bridge, with a restart of the broker halfway."""

import argparse
import json
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from bench.hooks import Hooks, fetch
from phones.binaries import binary
from phones.servers import Broker, end, free_port, spawn

DEADLINE_S = 120
RETURN_S_MAX = 60
CPU_PERCENT_MAX, MEMORY_MIB_MAX, FOR_PHONES = 10, 64, 3200  # For more phones, in proportion.


def values(metrics: str, series: str) -> list[float]:
    """Those of the lines that begin with `series`."""
    return [float(value) for value in re.findall(rf"\n{re.escape(series)}[^\n]* (\S+)(?=\n)", metrics)]


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    return round(int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024, 1)


class Fleet:
    def __init__(self, options: argparse.Namespace, directory: Path, stack: ExitStack) -> None:
        self.options = options
        self.log = stack.enter_context((directory / "log").open("wb"))
        self.hooks = stack.enter_context(closing(Hooks()))
        self.broker = Broker(directory / "broker", config=f"max_queued_messages {options.max_queued}")
        self.broker.start()
        stack.callback(self.broker.stop)
        self.address = f"127.0.0.1:{free_port()}"
        self.bridge = spawn([binary("jankctl"), "bridge", "--broker", self.broker.url, "--listen", self.address,
                             "--state-dir", directory / "bridge", "--webhook", f"{self.hooks.url}/hook",
                             "--alertmanager", self.hooks.url], stderr=self.log)
        stack.callback(end, self.bridge)
        self.racks: list[subprocess.Popen[bytes]] = []
        stack.callback(self._end_racks)
        self.scrape_s: list[float] = []
        self.wait_for(lambda metrics: values(metrics, "jankd_bridge_connected") == [1], 0.2)
        for number in range(options.racks):
            self.racks.append(self._start_rack(directory / f"rack-{number:03}"))

    def _start_rack(self, state: Path) -> "subprocess.Popen[bytes]":
        state.mkdir()
        program = binary("jankctl").parents[1] / "bench/simulated-rack"
        # Real racks have a host each. Here they yield, which Linux heeds only within a session.
        return spawn(["nice", "-n", "19", program, state.name, state, self.broker.url, str(self.options.phones),
                      self.options.period], stdout=subprocess.PIPE, stderr=self.log, start_new_session=False)

    def _end_racks(self) -> None:
        for rack in self.racks:
            rack.terminate()
        for rack in self.racks:
            end(rack)

    def scrape(self) -> str:
        began = time.monotonic()
        try:
            metrics = fetch(f"http://{self.address}/metrics")
        except OSError:
            if self.bridge.poll() is not None:
                raise
            return ""
        self.scrape_s.append(time.monotonic() - began)
        return metrics

    def wait_for(self, condition: Callable[[str], bool], interval: float, seconds: float = DEADLINE_S) -> str:
        """Scrapes every `interval` seconds until the condition holds or the time is up; returns the last scrape."""
        deadline = time.monotonic() + seconds
        while True:
            began = time.monotonic()
            metrics = self.scrape()
            if condition(metrics) or began >= deadline:
                return metrics
            time.sleep(max(0.0, min(began + interval, deadline) - time.monotonic()))

    def run_for(self, seconds: float) -> None:
        self.wait_for(lambda _: False, self.options.scrape, seconds)

    def restart_broker(self) -> float | None:
        """Kills it, so that all it retained is gone. Returns how long it took to hear from every rack again."""
        self.broker.kill()
        time.sleep(self.options.outage)
        self.broker.start()
        started = time.time()

        def heard(metrics: str) -> list[float]:
            return [seen for seen in values(metrics, "jankd_rack_last_seen_timestamp_seconds") if seen > started - 1]

        metrics = self.wait_for(lambda metrics: len(heard(metrics)) == len(self.racks), min(self.options.scrape, 5))
        return round(max(heard(metrics)) - started, 1) if len(heard(metrics)) == len(self.racks) else None

    def stop_phones(self) -> Counter[str]:
        made: Counter[str] = Counter()
        for rack in self.racks:
            rack.send_signal(signal.SIGUSR1)
        for rack in self.racks:
            assert rack.stdout
            made.update(json.loads(rack.stdout.readline()))
        return made

    def received(self, metrics: str) -> dict[str, int]:
        """An alert counts as fired once the webhook has its start, or its end if it was over before it came."""
        alerts = self.hooks.delivered("/hook")
        return {"summaries": int(sum(values(metrics, "jankd_summaries_total{"))),
                "frames": int(sum(values(metrics, "jankd_frames_total{"))),
                "missed": int(sum(values(metrics, "jankd_frames_missed_total{"))),
                "fired": len({alert["id"] for alert in alerts}),
                "resolved": sum(alert["state"] == "resolved" for alert in alerts)}


def measure(fleet: Fleet) -> dict[str, object]:
    options = fleet.options
    phones: int = options.racks * options.phones
    fleet.wait_for(lambda metrics: len(values(metrics, "jankd_summaries_total{")) == phones, min(options.scrape, 5))
    began, bridge_s, broker_s = time.monotonic(), cpu_s(fleet.bridge.pid), cpu_s(fleet.broker.pid)

    def cpu_percent(pid: int = fleet.bridge.pid, before_s: float = bridge_s) -> float:
        return round(100 * (cpu_s(pid) - before_s) / (time.monotonic() - began), 1)

    fleet.run_for(options.seconds)
    steady_percent = cpu_percent()
    broker = {"cpu_percent_steady": cpu_percent(fleet.broker.pid, broker_s), "peak_mib": peak_mib(fleet.broker.pid)}
    return_s = fleet.restart_broker()
    fleet.run_for(options.seconds / 2)
    overall_percent = cpu_percent()
    made = dict(fleet.stop_phones())
    metrics = fleet.wait_for(lambda metrics: fleet.received(metrics) == made, min(options.scrape, 5))
    return {"racks": options.racks, "phones": phones, "made": made, "received": fleet.received(metrics),
            "given_up": int(sum(values(metrics, "jankd_bridge_messages_lost_total{"))),
            "overrun": int(sum(values(metrics, 'jankd_bridge_over_limit_total{limit="queue"}'))),
            "all_back_s": return_s, "cpu_percent_steady": steady_percent, "cpu_percent_with_restart": overall_percent,
            "peak_mib": peak_mib(fleet.bridge.pid), "broker": broker, "series": metrics.count("\njankd_"),
            "scrape_mib": round(len(metrics) / 2**20, 1), "slowest_scrape_s": round(max(fleet.scrape_s), 2)}


def misses(figures: dict[str, object], phones: int) -> list[str]:
    scale = max(1, phones / FOR_PHONES)
    limits = {"cpu_percent_steady": CPU_PERCENT_MAX * scale, "cpu_percent_with_restart": CPU_PERCENT_MAX * scale,
              "peak_mib": MEMORY_MIB_MAX * scale, "all_back_s": RETURN_S_MAX}
    missed = [f"{name} is not under {limit}" for name, limit in limits.items()
              if not (isinstance(value := figures[name], float) and value < limit)]
    return missed + ["what was received differs from what was made"] * (figures["made"] != figures["received"])


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench fleet", description=__doc__)
    parser.add_argument("--racks", type=int, default=1000)
    parser.add_argument("--phones", type=int, default=16, help="on each rack")
    parser.add_argument("--period", default="10s", help="between a phone's summaries")
    parser.add_argument("--seconds", type=float, default=60, help="before the restart; half as many follow it")
    parser.add_argument("--outage", type=float, default=15, help="seconds without a broker")
    parser.add_argument("--scrape", type=float, default=15, help="seconds between scrapes")
    parser.add_argument("--max-queued", type=int, default=20000, help="Mosquitto's max_queued_messages, as shipped")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # The broker has one for each rack.
    with ExitStack() as stack:
        # Real racks have a disk each; here their commits would all wait for one.
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="jankd-fleet-", dir="/dev/shm"))
        figures = measure(Fleet(options, Path(directory), stack))
    print(json.dumps(figures, indent=2))
    missed = misses(figures, options.racks * options.phones)
    for miss in missed:
        print(miss, file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
