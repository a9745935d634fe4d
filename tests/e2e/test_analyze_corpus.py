"""`jankd analyze` against real captures, and the answers of Perfetto's trace processor."""
import csv
import json
from collections import defaultdict

import pytest

from harness import run

CAPTURES = {
    **{name: f"perfetto/{name}.pftrace" for name in (
        "android7-startup", "android12-startup", "android13-scroll", "android15-startup", "cpu-sampling", "no-frames")},
    **{name: f"systrace/{name}.txt" for name in (
        "atrace-raw", "atrace-z-plain", "block-and-binder", "filesystem", "missing-tgids", "view-sample",
        "view-stream")},
    **{name: f"systrace/{name}.html" for name in ("legacy", "surfaceflinger", "viewer")},
    "atrace-z": "systrace/atrace-z.bin",
    "android12-startup-text": "systrace/android12-startup.txt.gz",
}
CONVERTED_CLOCK = {"android12-startup", "cpu-sampling"}
THREAD_STATES = ("ui_running_ns", "ui_runnable_ns", "ui_sleeping_ns", "ui_blocked_ns")


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def is_close(column, ours, theirs, tolerance_ns):
    if column.endswith("_ns") and ours and theirs:
        return abs(int(ours) - int(theirs)) <= tolerance_ns
    return ours == theirs


def check_timeline_rows(ours, theirs, tolerance_ns):
    def grouped(rows):
        groups = defaultdict(list)
        for row in sorted(rows, key=lambda row: (int(row["start_ns"]) // 100_000, int(row["dur_ns"] or -1))):
            groups[row["kind"], row["pid"], row["layer"], row["token"], row["display_token"]].append(row)
        return groups

    ours, theirs = grouped(row for row in ours if row["kind"] in ("surface", "display")), grouped(theirs)
    assert {key: len(rows) for key, rows in ours.items()} == {key: len(rows) for key, rows in theirs.items()}
    assert [(key, column, our[column], value)
            for key in theirs for our, their in zip(ours[key], theirs[key]) for column, value in their.items()
            if column != "process" and not is_close(column, our[column], value, tolerance_ns)] == []


def check_thread_rows(ours, theirs, tolerance_ns):
    def ordered(rows):
        return sorted(rows, key=lambda row: (int(row["ui_tid"]), int(row["ui_start_ns"])))

    ours = [row for row in ours if row["kind"] == "thread"]
    assert len(ours) == len(theirs)
    pairs = list(zip(ordered(ours), ordered(theirs)))
    assert [(their["ui_start_ns"], column, our[column], value)
            for our, their in pairs for column, value in their.items()
            if column not in THREAD_STATES and not is_close(column, our[column], value, tolerance_ns)] == []
    off = [(our, their) for our, their in pairs
           if not all(is_close(state, our[state], their[state], 10_000) for state in THREAD_STATES if their[state])]
    assert len(off) <= 0.02 * len(pairs), off


def check_causes(report, rows):
    """Of the frames that an app missed with a doFrame slice, under 10% are unknown, and all sums of time agree."""
    traced = {(row["pid"], row["token"]) for row in rows if row["kind"] == "thread"}
    causes = [row["cause"] for row in rows if row["kind"] == "surface" and row["missed"] == "1" and (
        row["source"] == "slices" or "App " in row["jank_type"] and (row["pid"], row["token"]) in traced)]
    assert not causes or causes.count("unknown") < 0.1 * len(causes)
    if causes:
        lost_ns = report["frames"]["lost_ns"]
        assert sum(signature["lost_ns"] for signature in report["signatures"]) == lost_ns
        assert sum(cause["lost_ns"] for app in report["apps"] for cause in app["causes"] or []) == lost_ns


@pytest.mark.parametrize("name", CAPTURES)
def test_matches_the_reference_answers(name, corpus, tmp_path):
    result = run("jankd", "analyze", corpus(f"android/{CAPTURES[name]}"), "--json", "--frames", tmp_path / "frames.csv")
    assert result.returncode == 0, result.stderr
    report, rows = json.loads(result.stdout), rows_of(tmp_path / "frames.csv")
    answers = corpus(f"android/expected/{name}.json")
    expected = json.loads(answers.read_text())

    assert {key: report[key] and {part: report[key][part] for part in value or report[key]}
            for key, value in expected.items()} == expected
    check_causes(report, rows)
    tolerance_ns = 10_000 if name in CONVERTED_CLOCK else 1_000
    if answers.with_suffix(".frames.csv").exists():
        check_timeline_rows(rows, rows_of(answers.with_suffix(".frames.csv")), tolerance_ns)
    if answers.with_suffix(".ui.csv").exists():
        check_thread_rows(rows, rows_of(answers.with_suffix(".ui.csv")), tolerance_ns)


def test_a_launchs_freeze_comes_first_with_its_shader_compilation(corpus):
    report = json.loads(run("jankd", "analyze", corpus("android/perfetto/android15-startup.pftrace"), "--json").stdout)

    assert report["apps"][0]["name"].endswith("macrobenchmark.target")
    assert [(signature["screen"], signature["cause"]) for signature in report["signatures"][:2]] == [
        ("JetsnackActivity", "app_work"), ("JetsnackActivity", "shader_compile")]


def test_a_slight_misprediction_does_not_explain_a_long_overrun(corpus):
    story = run("jankd", "analyze", corpus("android/perfetto/cpu-sampling.pftrace"), "--explain", 13658).stdout

    assert "Prediction Error" in story and "unknown: cause unknown" in story and "prediction was" not in story


@pytest.mark.parametrize("budget", ["jank<1", "stutter_percent<1", "frame_time_max<100ms", "time_lost<400ms"])
def test_frames_that_are_late_behind_an_animation_miss_budgets(corpus, budget):
    result = run("jankd", "analyze", corpus("android/perfetto/android13-scroll.pftrace"), "--budget", budget, status=3)

    assert "\nTime lost to missed frames: 434.9 ms." in result.stdout


def test_a_frame_without_a_token_is_explained_as_the_report_says(corpus):
    capture = corpus("android/perfetto/android7-startup.pftrace")
    advice = next(line for line in run("jankd", "analyze", capture).stdout.splitlines() if "--explain" in line)
    story = run("jankd", "analyze", capture, *advice.split()[-2:]).stdout

    assert "for storage" in story and "Choreographer#doFrame" in story and "DrawFrame" in story
