"""The short form of `./run chaos`, and proof that each check of its audit can fail."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from chaos import audit, plan
from harness import PHONES_ENVIRONMENT
from phones.servers import end, spawn

LEDGER = list(range(10, 1001, 10))


def test_one_fault_of_each_kind(tmp_path):
    chaos = spawn([sys.executable, "-m", "chaos", "--seed", "1", "--dir", tmp_path / "chaos"],
                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=PHONES_ENVIRONMENT)
    try:
        output = chaos.communicate(timeout=900)[0].decode()
    finally:
        end(chaos)
    assert chaos.returncode == 0 and "Traceback" not in output, output
    result = json.loads(output.splitlines()[-1])
    assert result["findings"] == [] and result["alerts"] > 0 and result["frames_outside_gaps"] > 0
    assert result["runs"] > 0 and result["summaries_in_history"] > 0
    assert result["frames_counted"] < result["frames_drawn"] and result["epochs"] > len(plan.PHONES)
    if "SKIPPED" in output:
        pytest.skip("all passed, but the disk was not filled: this user may not have mounts of its own")
    assert result["faults"] == len(plan.KINDS)


def test_a_seed_fixes_the_plan_and_the_short_one_has_every_kind():
    assert plan.rounds(1000, 5) == plan.rounds(1000, 5) != plan.rounds(1000, 6)
    assert sum(map(len, plan.rounds(1000, 5))) == 1000
    [faults] = plan.rounds(len(plan.KINDS), 1)
    for action, targets in plan.KINDS:
        assert any(fault.action == action and fault.target in targets for fault in faults)


@pytest.mark.parametrize("stored, shown, finding", [
    ({1: 5, 2: 6}, [(1, 5), (2, 6)], None),
    ({1: 5, 2: 6}, [(1, 5)], "1 never shown, from number 2"),
    ({1: 5, 2: 6}, [(1, 5), (1, 5), (2, 6)], "1 shown twice"),
    ({1: 5, 2: 6}, [(2, 6), (1, 5)], "1 shown out of order"),
    ({1: 5, 2: 7}, [(1, 5), (2, 6)], "1 shown, but not stored so"),
    ({2: 6}, [(2, 6)], "1 gone from the store")])
def test_the_audit_of_messages(stored, shown, finding):
    messages = [{"type": "alert", "device": "p", "seq": seq, "wall_ns": ms * 10**6} for seq, ms in shown]
    assert_finds(audit.check_delivery({("p", "alert"): audit.Stored(2, stored)}, messages), finding)


@pytest.mark.parametrize("reason, finding", [("no_answer", None), ("expired", "1 never shown")])
def test_only_a_gap_that_can_still_be_fetched_excuses_a_message(reason, finding):
    gap = {"type": "gap", "device": "p", "stream": "alert", "first_seq": 1, "last_seq": 1, "reason": reason}
    assert_finds(audit.check_delivery({("p", "alert"): audit.Stored(1, {1: 5})}, [gap]), finding)


@pytest.mark.parametrize("story, finding", [
    ("+a -a +b -b", None), ("+a", "a was firing"), ("-a", "a was resolved"), ("+a -a -a", "resolved, then resolved"),
    ("+a +b -a -b", "b fired while p stutter a was firing")])
def test_the_audit_of_alerts(story, finding):
    alerts = [{"type": "alert", "device": "p", "rule": "stutter", "app": "shop", "id": word[1],
               "state": "firing" if word[0] == "+" else "resolved"} for word in story.split()]
    assert_finds(audit.check_alerts(alerts), finding)


def epoch(number, total, *gaps):
    return {"type": "summary", "device": "p", "epoch": number, "frames": {"total": total},
            "gaps": [{"epoch": number, "start_ns": start, "end_ns": end, "frames_counted": counted}
                     for start, end, counted in gaps]}


FIRST = epoch(1, 33, (None, 100, 2), (400, None, 1))


@pytest.mark.parametrize("second, finding", [
    (epoch(2, 33, (None, 500, 0), (600, 700, 3), (900, None, 0)), None),
    (epoch(2, 32, (None, 500, 0), (600, 700, 3), (900, None, 0)), "32 frames are counted, but"),
    (epoch(2, 34, (None, 500, 0), (600, 700, 3), (900, None, 0)), "34 frames are counted, but"),
    (epoch(2, 41, (None, 500, 0), (600, 700, 11), (900, None, 0)), "more frames are counted than drawn in"),
    (epoch(2, 40, (None, 500, 0)), "do not begin and end it"),
    (epoch(2, 40), "do not begin and end it"),
    (epoch(2, 51, (None, 390, 0), (900, None, 0)), "from 390 to 400 are counted twice"),
    (epoch(2, 50, (None, 500, 10), (900, None, 0)), "more frames are counted than drawn from 400 to 500"),
    (epoch(2, 68, (None, None, 68)), "101 frames are counted, and 100 drawn")])
def test_the_audit_of_frames(second, finding):
    assert_finds(audit.FrameAudit("p", LEDGER, [FIRST, second]).check(), finding)


def test_the_audit_of_runs_and_the_history():
    result = {"id": "r", "start_ns": 100, "end_ns": 200, "frames": {"total": 10}}
    assert_finds(audit.check_run(0, result, LEDGER), None)
    assert_finds(audit.check_run(4, result, LEDGER[::2]), None)
    assert_finds(audit.check_run(0, result, LEDGER[::2]), "a verdict on 10 frames of 5")
    assert_finds(audit.check_run(3, None, LEDGER), "has no result")
    assert_finds(audit.check_run(-11, None, LEDGER), "status -11")
    summaries = [{"type": "summary", "device": "p", "seq": seq, "frames": {"missed": 2, "lost_ns": 5}}
                 for seq in (1, 2, 3)]
    assert_finds(audit.check_history(audit.Remembered({"p": 2}, {"p": (4, 10)}, {"r"}), summaries, ["r"]), None)
    assert_finds(audit.check_history(audit.Remembered({"p": 2}, {"p": (6, 15)}, set()), summaries, []), "not (4, 10)")
    assert_finds(audit.check_history(audit.Remembered({}, {}, set()), summaries, ["r"]), "r is not in the history")


def test_the_audit_of_leaks_tracing_and_crashes():
    assert_finds(audit.check_leaks({"descriptors": 9}, {"descriptors": 9}, []), None)
    assert_finds(audit.check_leaks({"descriptors": 9}, {"descriptors": 10}, []), "descriptors rose from 9 to 10")
    assert_finds(audit.check_leaks({}, {}, ["a zombie"]), "left over: a zombie")
    assert_finds(audit.check_tracing({"p": ["session"]}, {"p": Counter(["session"])}), None)
    assert_finds(audit.check_tracing({"p": ["session"] * 2}, {"p": Counter(["session"])}), "p is left running session")
    assert_finds(audit.check_log("p: failed: the worker died of signal 9 (Killed)"), None)
    assert_finds(audit.check_log("p: failed: the worker died of signal 11 (Segmentation fault)"), "failed by itself")


def assert_finds(findings, finding):
    found = "\n".join(findings)
    assert finding in found if finding else not found
