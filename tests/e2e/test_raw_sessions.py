"""`pull --raw` gives what a phone said, and `jankd analyze` decodes that anew, from any point of a capture."""

import json

import pytest

from broker_tools import listing
from harness import run, wait_for

BUDGET = ("--budget", "frame_time_p50<1ms", "--min-frames", 1)
FIGURES = ("start_ns", "end_ns", "frames", "metrics", "gaps", "worst_frames", "verdict")
SEGMENT_S = 20


def judged(session):
    run("jankd", "analyze", session, *BUDGET, "--out", session.with_suffix(".json"), status=3)
    return json.loads(session.with_suffix(".json").read_text())


def report(session):
    return json.loads(run("jankd", "analyze", session, "--json").stdout)


@pytest.mark.parametrize("phone, config, spoken, misspoken", [
    (("--android", 9), {}, b"---PROFILEDATA---", b"---PROFILEDATE---"),
    (("--phones", "ios=1"), {}, b"y[=\x1f", b"y[=\x1e"),
    pytest.param(("--scenario", "game"), {"android": {"best_rung": "latency"}}, b"0\t", b"x\t", marks=pytest.mark.slow),
], ids=["framestats", "iphone", "latency"])
def test_a_raw_session_is_decoded_anew(start_lab, start_agent, start_watch, tmp_path, phone, config, spoken, misspoken):
    lab = start_lab("--speed", 5, *phone)
    watch = start_watch(lab)
    start_agent(lab, {"summary": {"period": "2s"}, **config})
    wait_for(lambda: [entry["state"] for entry in listing("devices", lab)] == ["capturing"])
    wait_for(lambda: len(watch.messages("summary")) * 2 > SEGMENT_S + 6, "the capture's start to be out of reach")
    where = ("--broker", lab.url, "--device", lab.serials[0])
    run("jankctl", "run", *where, *BUDGET, "--artifacts", tmp_path, "--", "sleep", 1.5, status=3)
    live = json.loads((tmp_path / "result.json").read_text())
    trace, raw = tmp_path / "session.pftrace", tmp_path / "session.raw"
    run("jankctl", "pull", *where, "--run", live["id"], "--raw", "-o", raw)

    assert live["frames"]["total"] > 100
    assert {key: judged(raw)[key] for key in FIGURES} == {key: live[key] for key in FIGURES}
    assert report(raw)["frames"] == report(trace)["frames"]
    assert spoken in raw.read_bytes() and (len(spoken) < 4 or spoken not in trace.read_bytes())

    raw.write_bytes(raw.read_bytes().replace(spoken, misspoken))
    run("jankd", "analyze", raw, *BUDGET, "--out", tmp_path / "misread.json", status=None)
    assert json.loads((tmp_path / "misread.json").read_text())["verdict"] == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("phone, faults", [
    (("--scenario", "app-switch"), [("break", "consumer", "perfetto"), ("break", "framestats")]),
    (("--phones", "ios=1", "--ios-versions", 26, "--scenario", "app-switch"),
     [("lose-records", 5), ("unplug",), ("plug",), ("bad", "opcode")]),
], ids=["android", "iphone"])
def test_a_raw_session_follows_a_capture_through_faults(start_lab, start_agent, start_watch, tmp_path, phone, faults):
    lab = start_lab("--speed", 5, *phone)
    watch = start_watch(lab)
    agent = start_agent(lab, {"summary": {"period": "2s"}, "recording": {"record": "always"}})
    for fault in [("status",), *faults]:
        lab.poke(lab.serials[0], *fault)
        enough = len(watch.messages("summary")) + 8
        wait_for(lambda: ": lost" in agent.stderr if "unplug" in fault else len(watch.messages("summary")) > enough)
    summaries = watch.messages("summary")
    span = ("--from", f"@{summaries[3]['wall_ns'] // 10**9}", "--to", f"@{summaries[-2]['wall_ns'] // 10**9}")
    for name, options in (("session.pftrace", ()), ("session.raw", ("--raw",))):
        run("jankctl", "pull", "--broker", lab.url, "--device", lab.serials[0], *span, *options, "-o", tmp_path / name)
    raw, trace = report(tmp_path / "session.raw"), report(tmp_path / "session.pftrace")
    assert trace["frames"]["total"] > 1000
    assert raw["frames"] == trace["frames"]
