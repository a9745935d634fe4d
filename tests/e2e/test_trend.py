"""`jankctl trend` of files whose figures are drawn from a known truth."""

import json
import random

import pytest

from bench import trend as bench
from harness import run

HOSTILE = "<img src=x> \x1b[2J"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return bench.measure_template(tmp_path_factory.mktemp("template"))


@pytest.fixture
def builds(template, tmp_path):
    """`builds([1, 1, 2])` writes a run for each factor of its missed share; `edit(build, result)` changes it more."""
    def write(factors, edit=lambda build, result: None):
        results = [json.loads(json.dumps(result)) for result in bench.noisy_runs(template, random.Random(1), factors)]
        for build, result in enumerate(results):
            edit(build, result)
        return bench.save(tmp_path, reversed(results))
    return write


def trend(paths, *options, status):
    return json.loads(run("jankctl", "trend", *paths, "--json", *options, status=status).stdout)


def story(changes):
    return [(change["metric"], change["direction"], change["last_good"], change["first_bad"]) for change in changes]


def test_seeded_series(template, tmp_path):
    measured = bench.rates(template, tmp_path, seed=1, count=20)
    assert measured["false changes"] <= 10 and min(measured["steps found"], measured["within one build"]) >= 80


def test_the_first_bad_build_and_what_grew_in_it(builds, template, tmp_path):
    def edit(build, result):
        result["command"] = HOSTILE
        result["signatures"] = [{"app": "shop", "cause": "binder", "culprit": name, "frames": 1, "lost_ns": lost_ns}
                                for name, lost_ns in (("stays", 10**9), ("grows", 10**8 * (1 + (build >= 20))))]
    paths = builds([1] * 20 + [2] * 20, edit)
    change, = trend(paths, status=3)["changes"]
    assert story([change]) == [("missed_percent", "worse", "19", "20")] and change["stands"]
    truth = template["metrics"]["missed_percent"]
    assert [change["before"], change["after"]] == pytest.approx([truth, 2 * truth], rel=0.05)
    assert 0.8 * truth < change["interval"]["low"] < change["interval"]["high"] < 1.2 * truth
    assert [(grown["culprit"], grown["after_lost_ns"]) for grown in change["signatures"]] == [("grows", 2 * 10**8)]
    text = run("jankctl", "trend", *paths, "--html", tmp_path / "page.html", status=3).stdout
    page = (tmp_path / "page.html").read_text()
    assert "the first bad build is 20" in text and "\x1b" not in text and "<img" not in page and "<circle" in page
    assert trend(paths, "--metric", "fps_average", status=0)["changes"] == []


@pytest.mark.parametrize("last, status", [(1, 0), (2.5, 3)])
def test_only_a_repair_that_undoes_it_ends_a_regression(builds, last, status):
    changes = trend(builds([1] * 15 + [4] * 15 + [last] * 15), status=status)["changes"]
    assert story(changes) == [("missed_percent", "worse", "14", "15"), ("missed_percent", "better", "29", "30")]
    assert changes[0]["repaired_in"] == (None if status else "30")


@pytest.mark.parametrize("name", ["os_build", "refresh_hz", "heat"])
def test_a_change_of_conditions_is_not_the_builds_and_hides_none(builds, name):
    def edit(build, result):
        if build >= 30:
            result["conditions"][name] = "other"
    paths = builds([1] * 30 + [2] * 15, edit)
    answer = trend(paths, status=0)
    assert answer["changes"] == [] and list(answer["condition_changes"][0]["conditions"]) == [name]
    assert story(trend(paths, "--ignore", name, status=3)["changes"]) == story(answer["condition_changes"])
    assert story(trend(builds([1] * 15 + [2] * 30, edit), status=3)["changes"])[0][3] == "15"


def test_each_test_model_and_step_is_a_series_and_builds_group_their_runs(builds):
    def edit(run_number, result):
        build, is_slow = run_number // 6, run_number % 2
        result["conditions"].update(model="slow" if is_slow else "fast", app_version=f"1.{build}")
        result["tags"] = {"test": "scroll"}
        result["command"] = f"./test {build}"
        result["metrics"]["missed_percent"] *= 1 + is_slow
        stalls = result["metrics"]["frame_time_max"] * (3 if is_slow and build >= 6 else 1)
        result["steps"] = [{"name": "cart", "frames": result["frames"], "metrics": {"frame_time_max": stalls}}]
    change, = trend(builds([1] * 72, edit), status=3)["changes"]
    assert [change[key] for key in ("test", "model", "step", "first_bad")] == ["scroll", "slow", "cart", "1.6"]


def test_figures_without_noise_and_counts_that_are_mostly_zero(builds):
    generator = random.Random(2)

    def edit(build, result):
        result["metrics"] = {"missed_percent": 0 if build < 40 else 0.5, "frozen_frames": int(generator.random() < 0.3),
                             "jank": 0 if build < 20 else round(generator.gauss(50, 7)), "fps_average": 60,
                             "stutter_percent": 0 if build < 56 else generator.gauss(20, 3)}
    assert story(trend(builds([1] * 60, edit), status=3)["changes"]) == [
        ("jank", "worse", "19", "20"), ("missed_percent", "worse", "39", "40"),
        ("stutter_percent", "worse", "55", "56")]


def test_what_is_no_evidence_is_left_out_and_too_little_is_inconclusive(builds, tmp_path):
    def edit(build, result):
        if build >= 7:
            result.update({"doubts": {"gap": "a gap"}} if build % 2 else {"tags": {}})
    paths = builds([1] * 7 + [9] * 10, edit)
    (tmp_path / "empty").touch()
    answer = trend([*paths, paths[-1], tmp_path / "empty"], "--by", "build", status=4)
    assert (answer["runs"], answer["left_out_count"], answer["changes"]) == (7, 12, [])
    assert "absent" in run("jankctl", "trend", tmp_path / "absent", status=1).stderr
