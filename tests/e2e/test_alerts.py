"""Which scenarios raise which alerts, through the whole agent. Times here are the phones' own, sped up."""

import pytest

import harness

SECOND = 10**9


@pytest.fixture
def rack(start_lab, start_watch, start_agent):
    """`rack(scenario, speed, *lab_options, config=)` returns the lab, the watch and the agent."""
    def start(scenario, speed, *options, config=None):
        lab = start_lab("--scenario", scenario, "--speed", speed, *options)
        watch = start_watch(lab)
        return lab, watch, start_agent(lab, config)
    return start


def story(watch, **fields):
    return [(alert["rule"], alert["state"]) for alert in watch.messages("alert", **fields)]


def once(rule):
    return [(rule, "firing"), (rule, "resolved")]


def wait_until_covered(watch, devices, seconds):
    """Until each phone's summaries cover this much of its time. Alerts are never behind them."""
    def covered(device):
        return sum(summary["end_ns"] - summary["start_ns"] for summary in watch.messages("summary", device=device)
                   if summary["start_ns"] is not None)
    harness.wait_for(lambda: all(covered(device) >= seconds * SECOND for device in devices),
                     f"{seconds} s of summaries", timeout=300)


def values(watch, **fields):
    return [value for summary in watch.messages("summary", **fields) for value in summary["fps"]["per_second"]]


def test_janky_raises_one_alert_a_cycle(rack):
    lab, watch, _ = rack("janky", 20)
    wait_until_covered(watch, lab.serials, 80)

    assert story(watch)[:4] == once("missed_frames") * 2
    firing, resolved, again = watch.messages("alert")[:3]
    assert firing["id"] == resolved["id"] != again["id"]
    assert (firing["app"], firing["blame"]) == ("com.example.shop", "app")
    assert firing["figures"]["missed_percent"]["value"] >= 10
    assert firing["context"]["facts"]["foreground_app"] == "com.example.shop"
    assert all(firing["start_ns"] <= frame["time_ns"] <= firing["end_ns"] for frame in firing["worst_frames"])
    assert resolved["worst_frames"][0]["duration_ms"] > 130
    assert 7 * SECOND < resolved["end_ns"] - resolved["start_ns"] < 10 * SECOND
    episode = resolved["episode"]
    assert episode["peak"] > firing["episode"]["peak"] and episode["missed"] > firing["episode"]["missed"]
    assert sum(signature["lost_ns"] for signature in resolved["signatures"]) > 0.9 * episode["lost_ns"] > SECOND


@pytest.mark.parametrize("scenario, fps", [("smooth", 60), ("idle", 0)])
def test_a_calm_phone_raises_none(rack, scenario, fps):
    lab, watch, _ = rack(scenario, 20)
    wait_until_covered(watch, lab.serials, 40)

    assert story(watch) == []
    steady = [value for value in values(watch) if value is not None][2:]
    assert len(steady) >= 20 and all(abs(value - fps) <= 1 for value in steady)


def test_a_quiet_half_hour_with_replugging_raises_none(rack):
    lab, watch, _ = rack("quiet-day", 100)
    for seconds in (200, 600, 1100):
        wait_until_covered(watch, lab.serials, seconds)
        lab.poke("android-1", "unplug")
        lab.wait_for_phone_time(20)
        plugged_ns = lab.status()["now_ns"]
        lab.poke("android-1", "plug")
        watch.wait_for("summary", lambda summary: (summary["end_ns"] or 0) > plugged_ns)
    wait_until_covered(watch, lab.serials, 1800)

    assert story(watch) == []
    assert len({summary["epoch"] for summary in watch.messages("summary")}) >= 4
    assert {0, 24, 30, 60, 120} <= set(values(watch))
    assert watch.total("missed") > 0, "the launches count in the figures"


def test_a_game_that_slows_down_raises_exactly_one(rack):
    lab, watch, _ = rack("game-slowdown", 30)
    wait_until_covered(watch, lab.serials, 160)

    assert story(watch) == once("low_fps")
    alert = watch.messages("alert")[0]
    assert alert["app"] == "com.example.game"
    assert alert["figures"]["steady_fps"]["value"] == pytest.approx(60, abs=1)


@pytest.mark.parametrize("scenario, rule", [("frozen", "frozen_frame"), ("game-janky", "stutter"), ("hot", "thermal")])
def test_each_other_trouble_has_its_rule(rack, scenario, rule):
    _, watch, _ = rack(scenario, 20)
    watch.wait_for("alert", state="resolved")

    assert story(watch)[:2] == once(rule)


def test_an_app_can_have_its_own_limits(rack):
    lab, watch, _ = rack("janky", 20, config={"app:com.example.shop": {"missed_frames_percent": 90, "stutter": "off"}})
    wait_until_covered(watch, lab.serials, 30)

    assert watch.total("missed") > 50
    assert story(watch) == []
