"""`./run demo` shows what jankd published, ends by itself after a replay, and says when it could not work."""

import json
from collections import Counter
from pathlib import Path

import pytest

import harness


@pytest.fixture
def start_demo(keep):
    return lambda *options: keep(harness.Child, harness.phones_command("demo", *options), harness.PHONES_ENVIRONMENT)


def test_a_replay_ends_once_its_summaries_are_all_shown(start_demo, generate):
    trace, _ = generate("--seconds", 6)
    expected = json.loads(harness.run("jankd", "analyze", trace, "--json").stdout)["frames"]
    demo = start_demo("--trace", trace, "--phones", "android=1", "--speed", 10, "--json")
    assert demo.wait() == 0
    messages = [json.loads(line) for line in demo.stdout.splitlines()]
    frames = [message["frames"] for message in messages if message["type"] == "summary" and message["frames"]]
    for count in ("total", "missed"):
        assert sum(summary[count] for summary in frames) == expected[count] > 0


def counts_of(frames):
    """Every count and every entry of a map, by its path."""
    counts = Counter({(name,): value for name, value in frames.items() if isinstance(value, int)})
    counts.update({(name, key): count for name, value in frames.items() if isinstance(value, dict)
                   for key, count in value.items()})
    return counts


@pytest.mark.parametrize("name, profile, phones", [("android13-scroll", "light", 2), ("android15-startup", "deep", 1)])
def test_each_phones_summaries_of_a_real_trace_add_up_to_its_analysis(start_demo, corpus, name, profile, phones):
    trace = corpus(f"android/perfetto/{name}.pftrace")
    expected = counts_of(json.loads(harness.run("jankd", "analyze", trace, "--json").stdout)["frames"])
    demo = start_demo("--trace", trace, "--phones", f"android={phones}", "--profile", profile, "--speed", 10, "--json")
    assert demo.wait() == 0
    totals = {}
    for message in map(json.loads, demo.stdout.splitlines()):
        if message["type"] == "summary":
            totals.setdefault(message["device"], Counter()).update(counts_of(message["frames"] or {}))

    assert {path[0] for path in +expected} >= {"total", "missed", "jank_types", "present_types", "jank_tags", "causes"}
    assert [+total for total in totals.values()] == [+expected] * phones


def test_sigterm_ends_it_and_everything_that_it_started(start_demo):
    demo = start_demo("--phones", "android=1", "--speed", 10, "--seconds", 0)
    harness.wait_for(lambda: "FIRING" in demo.stdout, "an alert")
    children = demo.children()
    assert demo.stop() == 0
    assert len(children) == 5 and not any(Path(f"/proc/{pid}").exists() for pid in children)


def test_by_default_an_alert_has_a_cause(start_demo):
    demo = start_demo("--phones", "android=1", "--speed", 3, "--seconds", 0)
    harness.wait_for(lambda: "FIRING" in demo.stdout, "an alert")
    assert "layout took" in next(line for line in demo.stdout.splitlines() if "FIRING" in line)


def test_a_file_that_is_no_trace_is_named(start_demo):
    demo = start_demo("--trace", __file__)
    assert demo.wait() == 1
    assert demo.stderr == f"demo: {__file__} is not a Perfetto trace\n"
