"""A run and `jankd analyze` of its own session give one answer, on every kind of phone."""

import json

import pytest

from broker_tools import listing
from harness import binary, run, wait_for

SHOP = "com.example.shop"
BUDGET = ("--budget", "frame_time_p50<1ms")
SPAN = ("start_ns", "end_ns", "duration_ns", "fps_seconds", "frames", "metrics", "ranges")


def analyze(session, tmp_path, *options, status=3):
    run("jankd", "analyze", session, *BUDGET, "--min-frames", 1, "--out", tmp_path / "out.json", *options,
        status=status)
    return json.loads((tmp_path / "out.json").read_text())


@pytest.mark.parametrize("phone, source", [
    (("--phones", "android=1"), "frametimeline"),
    (("--phones", "android=1", "--android", "11", "--profile", "deep"), "slices"),
    (("--phones", "android=1", "--android", "9"), "framestats"),
    (("--phones", "ios=1"), "signposts"),
])
def test_a_session_is_judged_as_its_run_was(start_lab, start_agent, tmp_path, phone, source):
    lab = start_lab("--speed", 4, *phone)
    start_agent(lab)
    wait_for(lambda: [entry["state"] for entry in listing("devices", lab)] == ["capturing"])
    app = "Shop" if source == "signposts" else SHOP
    script = 'sleep 0.7; "$0" run mark scroll; sleep 1'
    run("jankctl", "run", "--broker", lab.url, "--device", lab.serials[0], "--app", app, *BUDGET, "--min-frames", 1,
        "--artifacts", tmp_path, "--", "sh", "-c", script, binary("jankctl"), status=3)
    live = json.loads((tmp_path / "result.json").read_text())
    session = tmp_path / "session.pftrace"

    replayed = analyze(session, tmp_path)
    assert live["conditions"]["source"] == source and live["frames"]["total"] > 0
    for key in (*SPAN, "verdict", "doubts", "app", "steps", "gaps", "causes", "worst_frames", "conditions"):
        assert replayed[key] == live[key], key

    step = analyze(session, tmp_path, "--step", "scroll")
    assert {key: step[key] for key in SPAN} == {key: live["steps"][1][key] for key in SPAN}
    first, rest = analyze(session, tmp_path, "--to", "1.5s"), analyze(session, tmp_path, "--from", "1.5s")
    assert first["duration_ns"] == 1_500_000_000
    assert first["frames"]["total"] + rest["frames"]["total"] == live["frames"]["total"]
    assert "it has (start), scroll" in run("jankd", "analyze", session, "--step", "pay", status=1).stderr
