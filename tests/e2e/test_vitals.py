"""Launches, input latency, CPU time, memory and heat of a run, against the truth of Android test phones."""

import json
import statistics

import pytest

from broker_tools import listing
from harness import run, wait_for

MS, SHOP = 10**6, "com.example.shop"


@pytest.fixture
def measure(start_lab, start_agent, tmp_path):
    """Runs for that much of the phone's time. Returns the lab and the result, to which the session must come too."""
    def go(scenario, seconds, lab_options, options, budgets, status):
        lab = start_lab("--speed", 2, "--scenario", "smooth", *lab_options)
        start_agent(lab)
        wait_for(lambda: [phone["state"] for phone in listing("devices", lab)] == ["capturing"])
        where = ["--broker", lab.url, "--rack", "lab", "--device", lab.serials[0]]
        if scenario == "busy":
            lab.poke("android-1", "scenario", scenario)
            lab.wait_for_phone_time(1)
        run("jankctl", "run", "start", *where, *options)
        if scenario != "busy":
            lab.wait_for_phone_time(1)
            lab.poke("android-1", "scenario", scenario)
        lab.wait_for_phone_time(seconds)
        run("jankctl", "run", "stop", *where, *(f"--budget={budget}" for budget in budgets),
            "--artifacts", tmp_path / "out", status=status)
        result = json.loads((tmp_path / "out/result.json").read_text())
        again = json.loads(run("jankd", "analyze", tmp_path / "out/session.pftrace", "--json").stdout)["span"]
        for part in ("metrics", "ranges", "launches", "busiest_threads", "memory_measure"):
            assert again[part] == result[part]
        return lab, result
    return go


@pytest.mark.parametrize("version", [13, pytest.param(9, marks=pytest.mark.slow)])
def test_a_slow_cold_start_fails_its_budget(measure, version):
    _, result = measure("cold-start", 3, ["--android", version], [],
                        ["launch_time<500ms", "fully_drawn_time<2s", "input_latency_p95<50ms"], 3)
    assert [budget["verdict"] for budget in result["budgets"]][::2] == ["fail", "inconclusive"]
    assert (result["metrics"]["launch_time"], result["metrics"]["fully_drawn_time"]) == (1100, 1650)
    assert result["launches"][0] | {"offset_ns": 0} == {
        "app": SHOP, "screen": f"{SHOP}.MainActivity", "type": "cold", "offset_ns": 0, "duration_ns": 1100 * MS,
        "fully_drawn_ns": 1650 * MS}
    assert len({launch["app"] for launch in result["launches"]}) == len(result["launches"]), "each is told once"


def between(points, time_ns):
    (from_ns, low), (to_ns, high) = next(pair for pair in zip(points, points[1:]) if pair[1][0] > time_ns)
    return low + (high - low) * (time_ns - from_ns) / (to_ns - from_ns)


def test_touches_cpu_memory_and_heat_are_the_phones(measure):
    lab, result = measure("busy", 8, [], ["--profile", "deep", "--app", SHOP], ["memory_growth<1MiB"], 3)
    metrics, start_ns, end_ns = result["metrics"], result["start_ns"], result["end_ns"]
    latencies = sorted((frame["present_ns"] - frame["touch_ns"]) / MS for frame in lab.poke("android-1", "frames")
                       if start_ns <= frame["fence_ns"] < end_ns and frame["touch_ns"]
                       and frame["oddity"] != "dropped")
    assert metrics["input_latency_max"] == pytest.approx(latencies[-1], abs=1)
    for name, truth in (("p50", statistics.median(latencies)), ("p95", latencies[-(-len(latencies) * 95 // 100) - 1])):
        assert metrics[f"input_latency_{name}"] == pytest.approx(truth, rel=0.04)

    usage, seconds = lab.poke("android-1", "usage"), (end_ns - start_ns) / 1e9
    cpu_ms = (between(usage, end_ns) - between(usage, start_ns)) / MS
    assert metrics["cpu_time"] == pytest.approx(cpu_ms, rel=0.03)
    assert metrics["cpu_percent"] == pytest.approx(cpu_ms / seconds / 10, rel=0.03)
    threads = {thread["name"]: thread["cpu_ns"] / 1e9 for thread in result["busiest_threads"]}
    assert threads["mqt_js"] == pytest.approx(0.4 * seconds, rel=0.03)

    # Two processes of 180 MiB, one of which leaks 2 MiB a second. The readings lie within the run.
    read_ns = [slot[0] * 10**9 for slot in result["series"]["app_memory_bytes"]["slots"]]
    assert len(read_ns) >= seconds / 3, "far more often than outside a run"
    assert 2 * seconds - 12 < metrics["memory_growth"] <= 2 * seconds and result["memory_measure"] == "rss"
    assert -6 < metrics["memory_max"] - 360 - 2 * (end_ns - usage[0][0]) / 1e9 < 1
    assert (metrics["temperature_max"], metrics["thermal_status_max"], metrics["launch_time"]) == (32.5, 1, None)
