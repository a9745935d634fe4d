"""The worst that an app can do, on each Android release and under the default rules."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from android_rig import reasons, start_rig, start_rigs
from harness import Lab, run

# By scenario: the one rule that fires, words from its alert, and the exit status of a run without budgets.
OUTCOMES = {
    "hang": ("app_hang", "touch", 3),
    "short-hang": ("app_hang", "touch", 3),
    "crash": ("app_crash", "IllegalStateException: the cart is empty, and cannot be paid", 3),
    "native-crash": ("app_crash", "Segmentation fault", 3),
    "low-memory": ("app_crash", "memory", 3),
    "unexplained-death": (None, None, 4),
    "force-stop": (None, None, 0),
    "game-freeze": ("frozen_frame", "com.example.game", 0),
    "game-throttle": ("low_fps", "com.example.game", 0),
    "game-asks-30": (None, None, 0),
    "video-pause": (None, None, 0),
}
PLAYED_S = 12


def play(keep, ways):
    """Each way is a release and a scenario, which a run covers from its start."""
    lab = keep(Lab, "--phones", f"android={len(ways)}", "--android", ",".join(str(way[0]) for way in ways),
               "--scenario", "smooth")
    rigs = start_rigs(keep, lab, {})

    def measure(rig, scenario):
        target = ["--broker", lab.url, "--device", rig.serial]
        run("jankctl", "run", "start", *target)
        rig.poke("scenario", scenario)
        lab.wait_for_phone_time(PLAYED_S, rig.serial)
        return run("jankctl", "run", "stop", *target, "--json", status=None)

    for rig in rigs:
        rig.wait_for_state(state="capturing")
    with ThreadPoolExecutor(len(ways)) as pool:
        results = list(pool.map(measure, rigs, [way[1] for way in ways]))
    for way, rig, stopped in zip(ways, rigs, results):
        rule, words, status = OUTCOMES[way[1]]
        assert stopped.returncode == status, (way, json.loads(stopped.stdout)["doubts"])
        assert not rule or words in json.dumps(rig.watch.wait_for("alert", device=rig.serial, rule=rule)), way
    rigs[0].stop()
    for way, rig in zip(ways, rigs):
        rule = OUTCOMES[way[1]][0]
        assert [fired for fired, state in rig.alerts() if state == "firing"] == [rule] * bool(rule), way


def test_each_scenario_gives_its_alert_and_its_verdict(keep):
    play(keep, [(14, "hang"), (10, "short-hang"), (11, "crash"), (15, "native-crash"), (9, "low-memory"),
                (13, "low-memory"), (12, "unexplained-death"), (9, "force-stop"), (13, "force-stop"),
                (12, "game-freeze"), (15, "game-throttle"), (11, "game-asks-30"), (13, "video-pause")])


@pytest.mark.slow
@pytest.mark.parametrize("android", range(9, 17))
def test_on_every_release(keep, android):
    play(keep, [(android, scenario) for scenario in OUTCOMES if android >= 11 or scenario != "game-asks-30"])


@pytest.mark.slow
def test_a_phone_whose_log_cannot_be_read_says_so_and_passes_no_run(keep):
    rig = start_rig(keep, "--scenario", "smooth", "--speed", 5, pokes=["break logcat"])
    assert "event log" in reasons(rig.wait_for_state(lambda state: "incidents" in reasons(state)))["incidents"]
    run("jankctl", "run", "--broker", rig.lab.url, "--device", rig.serial, "--", "sleep", "0.5", status=4)
