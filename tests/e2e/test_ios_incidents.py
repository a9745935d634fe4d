"""The worst that an app can do on an iPhone, what it uses, and runs across a stall of the phone or its worker."""

import json
import os
import signal
import time

import pytest

from broker_tools import listing
from harness import DEADLINE_S, Child, binary, run, wait_for
from phones.playback import TOUCH_LEAD_NS

BUDGET = ("--budget", "missed_percent<1")


class Rack:
    """iPhones that draw smoothly, once jankd captures them all."""

    def __init__(self, lab, agent, watch):
        self.lab, self.agent, self.watch = lab, agent, watch
        wait_for(lambda: [phone["state"] for phone in listing("devices", lab)] == ["capturing"] * len(lab.serials))

    def command(self, serial, *words):
        return ["run", "--broker", self.lab.url, "--rack", "lab", "--device", serial, *words]

    def run(self, serial, *words, status=0):
        return run("jankctl", *self.command(serial, *words), status=status).stdout

    def stop(self, serial, status):
        return json.loads(self.run(serial, "stop", "--json", *BUDGET, status=status))

    def play(self, serial, scenario):
        self.run(serial, "start", "--app", "Shop")
        self.lab.poke(serial, "scenario", scenario)

    def wait_until_gone(self, serial):
        self.watch.wait_for("state", lambda state: "app_died" in state["facts"], device=serial)

    def rules(self, serial):
        return [alert["rule"] for alert in self.watch.messages("alert", device=serial, state="firing")]


@pytest.fixture
def start_rack(start_lab, start_agent, start_watch):
    def start(versions, *options, speed=4):
        lab = start_lab("--phones", f"ios={len(versions)}", "--ios-versions", ",".join(versions),
                        "--scenario", "smooth", "--speed", speed, *options)
        config = {"ios": {"tunnel_daemon": lab.description["tunnel_daemon"]}} if "17.2" in versions else None
        return Rack(lab, start_agent(lab, config), start_watch(lab))
    return start


# The version, the scenario, and the kind, reason, alerts and exit status that it must give.
DEATHS = [("13", "crash", "crash", "EXC_CRASH (SIGABRT)", ["app_crash"], 3),
          ("15", "native-crash", "native_crash", "KERN_INVALID_ADDRESS", ["app_crash"], 3),
          ("16", "low-memory", "low_memory", "per-process-limit", ["app_crash"], 3),
          ("17.2", "crash", "crash", "abort() called", ["app_crash"], 3),
          ("17.4", "unexplained-death", "unknown", "0xc00010ff", [], 4),
          ("26", "force-stop", "asked", "no report", [], 0)]


def test_each_kind_of_death_is_told_apart(start_rack):
    rack = start_rack([row[0] for row in DEATHS], speed=3)
    for serial, row in zip(rack.lab.serials, DEATHS):
        rack.play(serial, row[1])
    for serial, (_, _, kind, reason, rules, status) in zip(rack.lab.serials, DEATHS):
        rack.wait_until_gone(serial)
        (death,) = rack.stop(serial, status)["deaths"]
        for rule in rules:
            assert reason in json.dumps(rack.watch.wait_for("alert", device=serial, rule=rule))
        assert (death["pid"], death["kind"], rack.rules(serial)) == (4100, kind, rules)
        assert reason in (death["reason"] or "")
        ledger = rack.lab.status(serial)
        assert (ledger["reports_read"], ledger["host_errors"]) == (kind != "asked", 0)


def test_a_death_is_a_doubt_where_reports_cannot_be_had(start_rack):
    rack = start_rack(["15"], "--ios-set", "reports=refused", speed=8)
    (serial,) = rack.lab.serials
    rack.play(serial, "crash")
    rack.wait_until_gone(serial)

    assert [death["kind"] for death in rack.stop(serial, 4)["deaths"]] == ["unknown"]
    assert "crash_reports" in [step["rung"] for step in listing("devices", rack.lab)[0]["steps_down"]]


@pytest.mark.parametrize("version, scenario, detection, reason", [
    ("13", "hang", "off", "0x8badf00d"), ("26", "hang", "on", "Timed Out"), ("17.4", "short-hang", "off", "Completed")])
def test_a_run_that_ends_inside_a_hang_fails(start_rack, version, scenario, detection, reason):
    rack = start_rack([version], "--ios-set", f"hang-detection={detection}")
    (serial,) = rack.lab.serials
    rack.play(serial, scenario)
    wait_for(lambda: rack.lab.status(serial)["hung"], "the hang")
    if scenario == "hang":  # On a busy host, a mark at its very start could fall before it.
        samples = rack.lab.status(serial)["gauge_samples"]
        wait_for(lambda: rack.lab.status(serial)["gauge_samples"] >= samples + 2, "a second of it")

    assert any(reason in hang["reason"] for hang in rack.stop(serial, 3)["hangs"])
    rack.watch.wait_for("alert", rule="app_hang", state="firing")


def test_a_game_that_freezes_or_slows_is_heard_of_and_a_paused_video_is_not(start_rack):
    plays = {"game-freeze": ["frozen_frame"], "game-throttle": ["low_fps"], "video-pause": []}
    rack = start_rack(["15", "17.4", "26"], speed=5)
    for serial, scenario in zip(rack.lab.serials, plays):
        rack.lab.poke(serial, "scenario", scenario)
    for serial, rules in zip(rack.lab.serials, plays.values()):
        for rule in rules:
            rack.watch.wait_for("alert", device=serial, rule=rule, state="firing")
    video = rack.lab.serials[-1]
    wait_for(lambda: rack.watch.total(device=video) > rack.lab.status(video)["frames_by_app"]["com.example.shop"] + 300)

    for serial, rules in zip(rack.lab.serials, plays.values()):
        assert [rule for rule in rack.rules(serial) if rule != "thermal"] == rules


def test_touches_cpu_memory_and_heat_are_the_phones_however_late_its_samples_come(start_rack, tmp_path):
    rack = start_rack(["15", "16", "26"], "--scenario", "busy")
    for serial in rack.lab.serials:
        rack.watch.wait_for("summary", lambda summary: "app_cpu_percent" in summary["gauges"], device=serial)
        rack.run(serial, "start", "--app", "Shop")
    for serial in rack.lab.serials:
        samples = rack.lab.status(serial)["gauge_samples"]
        wait_for(lambda: rack.lab.status(serial)["gauge_samples"] > samples + (12 if serial.endswith("1") else 0))
        result = json.loads(rack.run(serial, "stop", "--json", "--budget", "memory_growth<1MiB", "--budget",
                                     "launch_time<1s", "--artifacts", tmp_path / serial, status=3))
        metrics, seconds = result["metrics"], (result["end_ns"] - result["start_ns"]) / 1e9
        apart_s = 5 if serial.endswith("2") else 1

        assert [budget["verdict"] for budget in result["budgets"]] == ["fail", "inconclusive"]
        assert metrics["cpu_percent"] == pytest.approx(77.5)
        assert metrics["cpu_time"] == pytest.approx(775 * seconds, abs=1)
        assert 2 * (seconds - 2 * apart_s - 2) <= metrics["memory_growth"] <= 2 * seconds
        assert metrics["input_latency_p50"] == pytest.approx(TOUCH_LEAD_NS / 1e6 + 2000 / 60, rel=0.04)
        assert (result["memory_measure"], metrics["temperature_max"]) == ("footprint", 36.29)
        assert (metrics["launch_time"], metrics["thermal_status_max"], result["busiest_threads"]) == (None, None, [])
        again = json.loads(run("jankd", "analyze", tmp_path / serial / "session.pftrace", "--json").stdout)["span"]
        assert again["metrics"] == metrics


def test_a_stall_moves_neither_a_step_nor_the_end(start_rack, keep):
    """The worker stands still across a mark, and the phone across the end. The sleeps are the stalls."""
    rack = start_rack(["17.4"], speed=1)
    (serial,), (worker,) = rack.lab.serials, rack.agent.children()
    rack.run(serial, "start")
    os.kill(worker, signal.SIGSTOP)
    time.sleep(1)
    rack.run(serial, "mark", "janky")
    marked = time.monotonic()
    rack.lab.poke(serial, "scenario", "freezing-apps")
    time.sleep(2)
    os.kill(worker, signal.SIGCONT)
    time.sleep(0.5)
    rack.lab.poke(serial, "freeze")
    time.sleep(2)
    ended = time.monotonic()
    words = rack.command(serial, "stop", "--json", "--budget", "missed_percent<0.1")
    stop = keep(Child, [binary("jankctl"), *words])
    time.sleep(3)
    rack.lab.poke(serial, "thaw")

    assert stop.process.wait(DEADLINE_S) == 3
    first, second = json.loads(wait_for(lambda: stop.stdout))["steps"]
    assert (first["frames"]["missed"], second["frames"]["missed"]) == (0, 1)
    assert first["frames"]["total"] >= 55
    assert (second["end_ns"] - second["start_ns"]) / 1e9 == pytest.approx(ended - marked, abs=0.5)
