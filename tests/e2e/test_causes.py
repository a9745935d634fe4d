"""Causes that a test phone injects, against what `jankd analyze` names."""
import csv
import json

import pytest

from harness import run

THREAD_CAUSES = ("app_work", "cpu_wait", "binder", "io", "lock", "gc", "render_thread", "gpu", "buffer_wait",
                 "cpu_capped")
COMPOSITOR_CAUSES = ("compositor_cpu", "compositor_gpu", "display")


@pytest.fixture
def judged(generate, tmp_path):
    """Pairs of the causes injected into a missed frame, and that frame's row of `--frames`."""
    def pairs(scenario, *options):
        capture, truth = generate("--scenario", scenario, "--seconds", 12, *options)
        run("jankd", "analyze", capture, "--frames", tmp_path / "frames.csv")
        with open(tmp_path / "frames.csv") as frames, open(truth) as injected:
            rows = {(row["pid"], row["token"]): row for row in csv.DictReader(frames) if row["kind"] == "surface"}
            found = [(set(frame["causes"].split("+")), rows[key]) for frame in csv.DictReader(injected)
                     if frame["causes"] and (key := (frame["pid"], frame["token"])) in rows]
        assert len(found) >= 20
        return found
    return pairs


def assert_mostly(pairs, is_right):
    wrong = [(causes, row["token"], row["cause"], row["second_cause"]) for causes, row in pairs
             if not is_right(causes, row)]
    assert len(wrong) <= 0.05 * len(pairs), wrong


@pytest.mark.parametrize("cause", THREAD_CAUSES + COMPOSITOR_CAUSES)
def test_an_injected_cause_is_named(judged, cause):
    assert_mostly(judged(f"cause-{cause}", "--profile", "deep"), lambda causes, row: {row["cause"]} == causes)


@pytest.mark.parametrize("options", [("--hz", 60), ("--hz", 120, "--seed", 2), ("--android", 12), ("--android", 15)])
def test_two_causes_at_once_are_both_named(judged, options):
    assert_mostly(judged("cause-mixed", "--profile", "deep", *options),
                  lambda causes, row: {row["cause"], row["second_cause"]} == causes)


def test_causes_are_named_from_text_without_frametimeline(judged):
    assert_mostly(judged("cause-mixed", "--profile", "deep", "--format", "systrace"),
                  lambda causes, row: row["cause"] in causes)


@pytest.mark.parametrize("android, most", [(11, "layout"), (13, "unknown")])
def test_a_trace_without_scheduler_events_claims_no_thread_level_cause(generate, tmp_path, android, most):
    capture, _ = generate("--scenario", "cause-mixed", "--seconds", 12, "--profile", "light", "--android", android)
    run("jankd", "analyze", capture, "--frames", tmp_path / "frames.csv")
    with open(tmp_path / "frames.csv") as frames:
        missed = [row for row in csv.DictReader(frames) if row["missed"] == "1"]

    assert sum(row["cause"] == most for row in missed) >= 20
    assert not {row[column] for row in missed for column in ("cause", "second_cause")} & set(THREAD_CAUSES[:6])


def test_a_binder_wait_names_its_server_and_can_be_explained(generate):
    capture, _ = generate("--scenario", "cause-binder", "--seconds", 6, "--profile", "deep")
    report = json.loads(run("jankd", "analyze", capture, "--json").stdout)
    worst = report["worst_frames"][0]

    assert report["apps"][0]["causes"][0]["name"] == "binder"
    assert worst["cause"]["text"].startswith("main thread waited")
    assert "on a binder call to system_server" in worst["cause"]["text"] and worst["cause"]["stage"] == "layout"
    assert [hop["name"] for hop in worst["cause"]["chain"]] == ["app_work"]
    assert 0 < worst["cause"]["evidence_ms"] * 1e6 <= worst["duration_ns"]
    story = run("jankd", "analyze", capture, "--explain", worst["token"]).stdout
    for part in (worst["cause"]["text"], f"Choreographer#doFrame {worst['token']}", f"DrawFrames {worst['token']}",
                 "[sleeping: binder to system_server]", "render thread"):
        assert part in story
