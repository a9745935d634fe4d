"""The stages that test phones make long, against what jankd names with no scheduler events and no config."""

import csv
import json
from collections import Counter

import pytest

from harness import run, wait_for
from phones.scenarios import SHOP, STAGE_CAUSES

STAGES = (*STAGE_CAUSES, "render_thread", "buffer_wait", "gpu")


def assert_named(causes, stage, least=20):
    missed = sum(causes.values()) - causes["prediction_error"]  # Any phone has a few.
    assert missed >= least and causes[stage] >= 0.95 * missed, (stage, causes)
    assert missed - causes[stage] - causes["unknown"] < 0.01 * missed, (stage, causes)


def missed_rows(capture, tmp_path):
    run("jankd", "analyze", capture, "--frames", tmp_path / "frames.csv")
    with open(tmp_path / "frames.csv") as frames:
        return [row for row in csv.DictReader(frames) if row["missed"] == "1" and row["pid"] == str(SHOP.pid)]


@pytest.mark.parametrize("stage, android, hz, form", [
    *((stage, (9, 13, 11, 16)[index % 4], (60, 120)[index // 4 % 2], "framestats")
      for index, stage in enumerate(STAGES)),
    *((stage, 11, (120, 60)[index % 2], "perfetto") for index, stage in enumerate(STAGES))])
def test_a_saved_dump_and_a_trace_of_slices_name_the_stage(generate, tmp_path, stage, android, hz, form):
    capture, _ = generate("--scenario", f"cause-{stage}", "--seconds", 7, "--android", android, "--hz", hz,
                          "--format", form)
    rows = missed_rows(capture, tmp_path)

    assert_named(Counter(row["cause"] for row in rows), stage)
    if (stage, form) == ("main_thread_busy", "perfetto"):
        assert Counter(row["culprit"] for row in rows)["inflate"] >= 0.95 * len(rows)


@pytest.mark.parametrize("form", [("--surface-frames",), ("--format", "latency")])
@pytest.mark.parametrize("scenario, cause", [
    ("janky", "gpu"), ("app_work", "app_work"), ("compositor_cpu", "compositor")])
def test_a_games_long_waits_have_their_cause(generate, scenario, cause, form):
    capture, _ = generate("--scenario", f"game-{scenario}", "--seconds", 9, *form)
    worst = json.loads(run("jankd", "analyze", capture, "--json").stdout)["worst_frames"]

    assert [frame["cause"]["name"] for frame in worst if frame["duration_ms"] > 100] == [cause] * 6


def test_a_report_says_once_what_a_deeper_capture_would_tell(generate):
    for options, times in ((("--android", 13), 1), (("--format", "framestats"), 1), (("--profile", "deep"), 0)):
        capture, _ = generate("--scenario", "cause-binder", "--seconds", 5, *options)
        assert run("jankd", "analyze", capture).stdout.count("deep profile") == times, options


def causes_of(watch, serial):
    apps = [app for summary in watch.messages("summary", device=serial) for app in summary["apps"]]
    return sum((Counter(app["frames"]["causes"]) for app in apps if app["name"] == SHOP.package), Counter())


def capture_bad_stretch(start_lab, start_agent, start_watch, stages, *options):
    """One phone for each of `stages`, until the summaries have passed its scenario's late frames."""
    lab = start_lab("--phones", f"android={len(stages)}", *options)
    for serial, stage in zip(lab.serials, stages):
        lab.poke(serial, "scenario", f"cause-{stage}")
    watch = start_watch(lab)
    start_agent(lab, {"summary": {"period": "2s"}})
    for serial in lab.serials:
        watch.wait_for("alert", device=serial, rule="missed_frames")
        wait_for(lambda: len(watch.messages("summary", device=serial)) >= 8, "the bad stretch to end")
    return lab, watch


def test_live_phones_name_the_stage_and_a_pulled_alert_explains_alike(start_lab, start_agent, start_watch, tmp_path):
    stages = ("animation", "draw", "upload")
    lab, watch = capture_bad_stretch(start_lab, start_agent, start_watch, stages, "--android", "10,11,14", "--speed", 2)
    for serial, stage in zip(lab.serials, stages):
        assert_named(causes_of(watch, serial), stage)
        alert = watch.wait_for("alert", device=serial, rule="missed_frames")
        assert f": {stage} took " in alert["message"] and ", usually " in alert["message"]

        run("jankctl", "pull", "--broker", lab.url, "--rack", "lab", "--alert", alert["id"], "-o", tmp_path / stage)
        pulled = missed_rows(tmp_path / stage, tmp_path)
        for cause in [frame["cause"] for frame in alert["worst_frames"]] + [alert["cause"]]:
            assert any(row["cause"] == cause["name"] and abs(int(row["cause_ns"]) - cause["evidence_ms"] * 1e6) < 1000
                       for row in pulled), cause
    assert "ftrace" not in json.dumps(lab.status(lab.serials[2])["sessions"])


@pytest.mark.slow
@pytest.mark.parametrize("hz", [60, 120])
@pytest.mark.parametrize("stage", STAGES)
def test_every_release_names_every_stage(start_lab, start_agent, start_watch, stage, hz):
    releases = [str(release) for release in range(9, 17)]
    lab, watch = capture_bad_stretch(start_lab, start_agent, start_watch, [stage] * len(releases),
                                     "--android", ",".join(releases), "--hz", hz)
    found = {release: causes_of(watch, serial) for release, serial in zip(releases, lab.serials)}
    print(stage, hz, {release: dict(causes) for release, causes in found.items()})
    for causes in found.values():
        assert_named(causes, stage)
