"""`jankd cost` against the test phone's made-up truth."""

import json
import signal

import pytest

from android_rig import start_rigs
from harness import Child, binary, run, wait_for
from phones.android.overhead import CPU_PERCENT


def options(lab, phone=0):
    return ["cost", "--config", lab.config, "--device", lab.serials[phone]]


def start_cost(keep, lab, *more):
    return keep(Child, [str(word) for word in (binary("jankd"), *options(lab), *more)])


def test_each_profile_gives_the_true_load_under_a_hold_and_none_without(keep, start_lab):
    lab = start_lab("--scenario", "smooth", "--speed", 2)
    [rig] = start_rigs(keep, lab, {})
    rig.wait_for_state(state="capturing")
    refusal = run("jankd", *options(lab), status=1).stderr
    assert "jankd is capturing" in refusal and f"jankctl hold --device {rig.serial}" in refusal

    done = run("jankctl", "hold", "--broker", lab.url, "--device", rig.serial, "--",
               binary("jankd"), *options(lab), "--seconds", 4, "--json")
    cost = json.loads(done.stdout)
    assert (cost["device"], cost["os_version"], list(cost["profiles"])) == (rig.serial, "13", list(CPU_PERCENT))
    for name, measured in cost["profiles"].items():
        assert measured["cpu_percent"] == pytest.approx(CPU_PERCENT[name], rel=0.03, abs=0.4), name
        assert measured["seconds"] >= 7.9 and measured["unknown"] == {}
    none, light, deep = cost["profiles"].values()
    assert none["link_bytes_per_second"] is None
    assert 45_000 < light["link_bytes_per_second"] < 75_000 and 130_000 < deep["link_bytes_per_second"] < 200_000
    assert cost["stage_dump"]["duration_ms"] > 0 and 25_000 < cost["stage_dump"]["bytes"] < 100_000
    assert 30 < light["frames_per_second"] < 120
    assert lab.status()["unknown_commands"] == []


def test_what_cannot_be_measured_is_unknown_with_its_reason(keep, start_lab):
    lab = start_lab("--android", 9, "--scenario", "smooth")
    lab.poke("android-1", "break", "proc-stat")
    cost = start_cost(keep, lab, "--seconds", 2)

    def restart_adbd_until_the_end():
        lab.poke("android-1", "restart-daemon", "adbd")
        return not cost.running

    wait_for(restart_adbd_until_the_end)
    assert cost.wait() == 0
    rows = {line.split()[0]: line.split()[1:] for line in cost.stdout.splitlines() if line.startswith("  ")}
    assert rows["traced"] == rows["adbd"] == rows["whole_phone"] == ["unknown"] * 3
    assert float(rows["surfaceflinger"][1]) == pytest.approx(12, abs=1.5) and rows["surfaceflinger"][2] == "unknown"
    for reason in ("via framestats", "deep was not measured: needs Android 11", "light, adbd: it restarted",
                   "none, traced: it was not running", "none, whole_phone: /proc/stat cannot be read"):
        assert reason in cost.stdout


def test_an_interrupt_leaves_no_tracing_and_the_wrong_phone_gets_a_clear_answer(keep, start_lab):
    lab = start_lab("--phones", "android=1,ios=1", "--scenario", "smooth", "--speed", 2)
    cost = start_cost(keep, lab, "--seconds", 3)
    wait_for(lambda: lab.status()["sessions"], "a session")
    cost.process.send_signal(signal.SIGINT)
    assert (cost.wait(), cost.stdout) == (1, "") and "interrupted" in cost.stderr
    wait_for(lambda: lab.status()["sessions"] == [], "the session to end")

    lab.poke("android-1", "foreign-session", "start")
    assert "is being traced" in run("jankd", *options(lab), status=1).stderr
    assert "is an iPhone" in run("jankd", *options(lab, 1), status=1).stderr
    assert "no phone nosuch" in run("jankd", *options(lab)[:-1], "nosuch", status=1).stderr
    assert "the least is 1" in run("jankd", *options(lab), "--seconds", "0", status=2).stderr
    assert "needs --device" in run("jankd", "cost", status=2).stderr
