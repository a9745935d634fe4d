"""`jankctl compare`, on a test phone's results and on copies of one whose figures are drawn from a known truth."""
import itertools
import json
import random
import re

import pytest

from harness import run

HOSTILE = "<img src=x> `a` | [b](http://c) @d \x1b[2J\n# e"


@pytest.fixture
def measure(generate):
    def result(*options):
        capture, _ = generate("--seconds", 6, *options)
        run("jankd", "analyze", capture, "--out", capture.with_suffix(".json"))
        return capture.with_suffix(".json")
    return result


@pytest.fixture
def results(measure, tmp_path):
    """`results(missed_percent=[1, 2, 3])` writes a result for each value; `change` may edit each one further."""
    template = json.loads(measure("--scenario", "smooth").read_text()) | {"series": {}}
    numbers = itertools.count()

    def write(change=None, **figures):
        paths = []
        for values in zip(*figures.values()):
            result = json.loads(json.dumps(template))
            number = next(numbers)
            result["id"] = f"{number:016x}"
            result["metrics"].update(zip(figures, values))
            result["ranges"] = {name: ends for name, ends in result["ranges"].items() if name not in figures}
            if change:
                change(result)
            paths.append(tmp_path / f"run{number}.json")
            paths[-1].write_text(json.dumps(result))
        return paths
    return write


def compare(baseline, candidate, *options, status=None):
    return run("jankctl", "compare", "--baseline", *baseline, "--candidate", *candidate, *options, status=status)


def verdict(baseline, candidate, *options):
    done = compare(baseline, candidate, "--json", *options)
    answer = json.loads(done.stdout)
    assert done.returncode == {"regression": 3, "inconclusive": 4}.get(answer["verdict"], 0)
    return answer


def test_200_seeded_comparisons(results):
    """The other deciding figures vary too, and independently, which is the worst case for false alarms."""
    def five_runs(generator, missed_percent):
        truth = {"missed_percent": (missed_percent, 0.4), "frame_time_p99": (33, 4), "fps_drawing": (57, 1),
                 "stutter_percent": (3, 0.6), "frozen_frames": (6, 1.5)}
        return results(**{name: [generator.gauss(*law) for _ in range(5)] for name, law in truth.items()})

    called_different = caught = 0
    for seed in range(200):
        generator = random.Random(seed)
        baseline = five_runs(generator, 2)
        called_different += verdict(baseline, five_runs(generator, 2))["verdict"] != "no_change"
        caught += verdict(baseline, five_runs(generator, 3))["figures"]["missed_percent"]["verdict"] == "regression"
    print(f"equal builds called different: {called_different}; rises caught: {caught}")
    assert called_different <= 16 and caught >= 170


def test_a_slower_launch_is_a_regression_and_memory_decides_on_request(results):
    baseline = results(launch_time=[500, 510, 490, 505], memory_max=[200, 201, 199, 200])
    slower = results(launch_time=[900, 915, 890, 905], memory_max=[200, 201, 199, 200])
    larger = results(launch_time=[500, 510, 490, 505], memory_max=[300, 301, 299, 300])
    assert verdict(baseline, slower)["reasons"] == ["launch_time rose from 501.25 ms to 902.50 ms"]
    answer = verdict(baseline, larger)
    assert (answer["verdict"], answer["figures"]["memory_max"]["verdict"]) == ("no_change", "regression")
    assert verdict(baseline, larger, "--figure", "memory_max", "--min-frames", 10**6)["verdict"] == "regression"


def test_the_cause_that_grew_is_named(measure):
    baseline, candidate = ([measure("--scenario", scenario, "--profile", "deep", "--seed", seed) for seed in (1, 2, 3)]
                           for scenario in ("smooth", "cause-binder"))
    answer = verdict(baseline, candidate)
    assert answer["verdict"] == "regression"
    assert [cause["name"] for cause in answer["causes"] if cause["name"] != "prediction_error"] == ["binder"]
    assert answer["causes"][0]["name"] == "binder"
    text = compare(baseline, candidate, status=3).stdout
    assert text.startswith("Regression\n  missed_percent rose from 0.")
    assert "on a binder call to system_server" in text
    assert verdict(candidate, baseline)["verdict"] == "improvement"
    assert verdict(candidate, candidate)["causes"] == []


def test_the_interval_of_a_change(results):
    figure = verdict(results(missed_percent=[1, 2, 3]), results(missed_percent=[5, 6, 7]),
                     "--figure", "missed_percent")["figures"]["missed_percent"]
    margin = 2.776 * (2 / 3) ** 0.5
    assert figure["baseline"] == {"runs": 3, "mean": 2, "deviation": 1}
    assert [figure[key] for key in ("change", "low", "high", "confidence_percent")] == pytest.approx(
        [4, 4 - margin, 4 + margin, 95], abs=0.002)


@pytest.mark.parametrize("name, before, after, expected", [
    ("missed_percent", 0, 0, "no_change"), ("missed_percent", 0, 0.05, "no_change"),
    ("missed_percent", 0, 0.5, "regression"), ("frozen_frames", 0, 1, "regression"),
    ("fps_drawing", 60, 30, "regression"), ("fps_drawing", 30, 60, "improvement"),
    ("fps_average", 60, 30, "no_change")])
def test_figures_without_variance(results, name, before, after, expected):
    assert verdict(results(**{name: [before] * 5}), results(**{name: [after] * 5}))["verdict"] == expected


def test_a_step_to_the_next_bucket_is_no_change(results):
    def runs(middle):
        return results(lambda result: result["ranges"].update(frame_time_p99=[middle - 1, middle + 1]),
                       frame_time_p99=[middle] * 20)
    assert verdict(runs(33), runs(35))["verdict"] == "no_change"
    assert verdict(runs(33), runs(37))["verdict"] == "regression"


@pytest.mark.parametrize("name", ["model", "os_build", "refresh_hz", "source", "profile", "one_from_the_future"])
def test_other_conditions_are_inconclusive(results, name):
    baseline = results(missed_percent=[1, 1, 1])
    candidate = results(missed_percent=[9, 9]) + results(lambda result: result["conditions"].update({name: "other"}),
                                                         missed_percent=[9])
    answer = verdict(baseline, candidate)
    assert answer["verdict"] == answer["figures"]["missed_percent"]["verdict"] == "inconclusive"
    assert list(answer["conditions_differing"]) == [name] and str(candidate[-1]) in answer["reasons"][0]
    assert verdict(candidate[::-1], baseline)["verdict"] == "inconclusive"
    assert verdict(baseline, candidate, "--ignore", name)["verdict"] == "regression"


def test_builds_may_differ_in_version_and_tags_but_not_in_the_app(results):
    def next_build(result):
        result["conditions"]["app_version"] = "2"
        result.update(tags={"build": "2"}, device="another of that model")
    baseline = results(missed_percent=[1] * 3)
    candidate = results(next_build, missed_percent=[1] * 3)
    answer = verdict(baseline, candidate)
    assert (answer["verdict"], answer["builds"]["candidate"]) == ("no_change", ["app_version=2", "build=2"])
    assert "candidate: app_version=2, build=2\n" in compare(baseline, candidate).stdout
    other_app = results(lambda result: result.update(app="com.example.other"), missed_percent=[1] * 3)
    assert list(verdict(baseline, other_app)["conditions_differing"]) == ["app"]


def test_too_few_runs_to_tell(results):
    baseline, two = results(missed_percent=[1, 1, 1]), results(missed_percent=[9, 9])
    unsound = [results(lambda result: result["doubts"].update(gap="a gap"), missed_percent=[9]),
               results(lambda result: result["frames"].update(drawn=3), missed_percent=[9]), two[:1]]
    for third in ([], *unsound):
        answer = verdict(baseline, two + third)
        assert answer["verdict"] == "inconclusive" and answer["reasons"][0].startswith("too few runs")
        assert len(answer["left_out"]) == len(third)
    scattered = verdict(baseline, results(missed_percent=[0.5, 9, 2]))
    assert scattered["verdict"] == "inconclusive" and "varies too much" in scattered["reasons"][0]


def test_a_run_counts_once_and_an_empty_file_not_at_all(results, tmp_path):
    baseline, candidate = results(missed_percent=[1] * 4), results(missed_percent=[1] * 3)
    copy, empty = tmp_path / "copy.json", tmp_path / "empty.json"
    copy.write_text(json.dumps(json.loads(candidate[0].read_text()) | {"file": "renamed"}, indent=1))
    empty.touch()
    answer = verdict(baseline, [*candidate, copy, empty])
    assert (answer["verdict"], answer["runs"]["candidate"], len(answer["left_out"])) == ("no_change", 3, 2)
    answer = verdict([*baseline, copy], candidate + results(missed_percent=[1]))
    assert answer["verdict"] == "inconclusive" and "on both sides" in answer["reasons"][0]


@pytest.mark.parametrize("gauge, value", [("thermal_status", 4), ("battery_celsius", 47)])
def test_heat_is_a_condition_even_where_only_the_readings_show_it(results, gauge, value):
    def reading(value):
        series = {"slot_ns": 10 ** 9, "length": 2, "slots": [[1, 1, value, value, value]]}
        return results(lambda result: result["series"].update({gauge: series}), missed_percent=[1] * 3)
    answer = verdict(reading(1), reading(value))
    assert (answer["verdict"], answer["conditions_differing"]["heat"][0]) == ("inconclusive", "none")
    assert verdict(reading(value), reading(value))["verdict"] == "no_change"
    assert verdict(reading(0), reading(1))["verdict"] == "no_change"


@pytest.mark.parametrize("key, kind", [("deaths", "crash"), ("hangs", "anr")])
def test_a_crash_or_hang_is_no_good_evidence(results, key, kind):
    def runs(*incidents):
        return results(missed_percent=[1] * 3) + results(lambda result: result.update({key: incidents}),
                                                         missed_percent=[1])
    fatal = {"kind": kind, "app": "shop", "pid": 7, "offset_ns": 5}
    assert verdict(runs(), runs(fatal))["verdict"] == "regression"
    assert verdict(runs(fatal), runs(fatal))["verdict"] == "inconclusive"
    assert verdict(runs(fatal), runs({"app": "shop", "pid": 7}))["runs"] == {"baseline": 3, "candidate": 3}


def test_a_missing_figure_is_no_zero(results):
    answer = verdict(results(missed_percent=[2] * 3), results(missed_percent=[None] * 3))
    assert answer["verdict"] == "inconclusive" and answer["figures"]["missed_percent"]["change"] is None
    games = [results(missed_percent=[None] * 3, fps_drawing=rates) for rates in ([60, 59, 60], [50, 51, 49])]
    assert verdict(*games)["reasons"] == ["fps_drawing fell from 59.7 fps to 50.0 fps"]
    assert verdict(*games, "--figure", "missed_percent")["verdict"] == "inconclusive"


def test_names_stay_text(results):
    runs = results(missed_percent=[1] * 3), results(lambda result: result["conditions"].update(model=HOSTILE),
                                                    missed_percent=[1] * 3)
    text = compare(*runs, status=4).stdout
    assert "\x1b" not in text and "<img src=x>" in text.splitlines()[1] and "# e" in text.splitlines()[1]
    markdown = compare(*runs, "--markdown", status=4).stdout
    assert markdown.startswith("## Inconclusive\n") and "| missed_percent | 1.00% | 1.00% | +0.00 |" in markdown
    assert "<img" in markdown and not re.search("<img|http|@d|# e", re.sub("`` .* ``", "", markdown))


@pytest.mark.parametrize("words, complaint", [
    (["a.json"], "put --baseline or --candidate before a.json"), (["--baseline", "a.json"], "needs --candidate"),
    (["--baseline", "--candidate", "b.json"], "name a result before --candidate"),
    (["--figure", "mised_percent"], "the nearest is missed_percent"), (["--figure", "frames"], "cannot decide")])
def test_wrong_usage(words, complaint):
    assert complaint in run("jankctl", "compare", *words, status=2).stderr


def test_a_file_that_is_no_result_gets_one_line(results, generate, tmp_path):
    good = results(missed_percent=[1] * 3)
    newer, = results(lambda result: result.update(format_version=2), missed_percent=[1])
    contents = {"other": '{"frames": 3}', "cut": good[0].read_text()[:500], "large": " " * 9_000_000}
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    for bad in (newer, generate("--seconds", 1)[0], tmp_path / "absent", tmp_path, *map(tmp_path.joinpath, contents)):
        for done in compare(good, [bad], status=1), run("jankctl", "report", bad, "-o", tmp_path / "page", status=1):
            line, = done.stderr.splitlines()
            assert str(bad) in line and not done.stdout
            assert bad != newer or "format version 2" in line
    assert not (tmp_path / "page").exists()
