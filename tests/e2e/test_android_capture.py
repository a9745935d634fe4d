"""Continuous capture through the adb server and traced's consumer socket, held against the phone's own ledger."""

import os
import signal

import pytest

from android_rig import SECOND, reasons, start_rig
from harness import wait_for


def assert_every_frame_counted_once(rig):
    """The phone counts each frame that it sent once, and its truth has those that no session was there to send."""
    rig.stop()
    ledger, truth = rig.lab.status(), rig.poke("frames")
    end_ns = rig.watch.messages("summary")[-1]["end_ns"]
    assert rig.watch.total() == ledger["frames_sent"]
    assert rig.watch.total("missed") == ledger["missed_sent"]
    shown = [frame["present_ns"] for frame in truth if frame["present_ns"] <= end_ns]
    assert rig.total() >= shown.index(sorted(set(shown))[-2]), "only the last two compositions may be on their way"
    assert {summary["epoch"] for summary in rig.watch.messages("summary")} == {rig.watch.wait_for("summary")["epoch"]}
    assert rig.losses().keys() <= {"stages_not_fetched"}  # A fast phone may outrun the dump; that costs no frame.
    assert ledger["sessions"] == []


@pytest.mark.parametrize("android", [12, 15])
def test_renewals_lose_and_repeat_no_frame(keep, android):
    rig = start_rig(keep, "--android", android, "--speed", 4, session="12s")
    wait_for(lambda: rig.lab.status()["sessions_started"] >= 4, "three renewals")
    rig.wait_for_frames()
    assert_every_frame_counted_once(rig)
    assert rig.watch.total("missed") > 0


def test_a_clock_sixty_times_as_fast_loses_nothing(keep):
    rig = start_rig(keep, "--speed", 60, "--scenario", "still-animate")
    wait_for(lambda: rig.lab.status()["sessions_started"] >= 2, "the renewal after five minutes")
    rig.wait_for_frames()
    assert_every_frame_counted_once(rig)
    summaries = rig.messages("summary")
    still_screens = (summaries[-1]["end_ns"] - summaries[0]["start_ns"]) / (25 * SECOND)
    late_pictures = sum(summary["fps"]["late_pictures"] for summary in summaries)
    assert late_pictures <= 4 * still_screens  # Each holds back up to two, and so does the status bar within it.
    assert {0, 30} <= {point["value"] for point in rig.points() if point["quality"] == "valid"}


def test_deep_makes_way_for_another_tool_and_returns_without_a_gap(keep):
    rig = start_rig(keep, "--speed", 3, "--profile", "deep", session="16s")
    wait_for(lambda: rig.lab.status()["sessions_started"] >= 2, "a renewal of the deep session")
    rig.wait_for_state(profile="deep")

    rig.poke("foreign-session", "start")
    assert "another tool" in reasons(rig.wait_for_state(reasons, profile="light"))["deep"]
    rig.wait_for_frames()
    assert not any("linux.ftrace" in session["data_sources"] for session in rig.sessions())

    rig.poke("foreign-session", "stop")
    rig.wait_for_state(lambda state: "deep" not in reasons(state), profile="deep")
    rig.wait_for_frames()
    assert_every_frame_counted_once(rig)
    assert {summary["profile"] for summary in rig.watch.messages("summary")} == {"light", "deep"}


def test_an_alert_switches_to_deep_and_back_without_a_gap(keep):
    rig = start_rig(keep, "--speed", 3, "--profile", "auto", deep_duration="3s")
    rig.wait_for_state(profile="deep")
    rig.wait_for_state(profile="light")
    rig.wait_for_frames()
    assert_every_frame_counted_once(rig)


def test_forbidden_and_silent_events_are_reported_while_capture_goes_on(keep):
    rig = start_rig(keep, "--speed", 6, "--profile", "deep", "--scenario", "smooth",
                    pokes=["forbid block/block_rq_issue", "mute sched/sched_waking"])
    notes = reasons(rig.wait_for_state(lambda state: "silent_events" in reasons(state), state="capturing"))
    assert notes["refused_events"] == "the phone lacks or forbids: block/block_rq_issue"
    assert "sched_waking" in notes["silent_events"]
    assert "sched_switch" not in notes["silent_events"] and "block_rq_issue" not in notes["silent_events"]
    rig.wait_for_frames()


def test_no_session_outlives_a_killed_or_hung_worker(keep):
    rig = start_rig(keep, "--speed", 8, "--scenario", "smooth", session="16s")
    rig.wait_for_frames()
    [worker] = rig.agent.children()
    os.kill(worker, signal.SIGSTOP)
    try:
        wait_for(lambda: not any(session["running"] for session in rig.sessions()), "the session to expire")
    finally:
        os.kill(worker, signal.SIGCONT)
    wait_for(lambda: "capture_failures" in rig.losses(), "the gap to be counted")
    rig.wait_for_state(state="capturing", rung="consumer_socket")

    wait_for(rig.sessions, "a new session")
    rig.agent.kill()
    wait_for(lambda: rig.sessions() == [], "the phone to have no session")


def test_capture_returns_after_a_reboot_a_restarted_adb_server_and_garbage(keep):
    rig = start_rig(keep, "--speed", 8, "--scenario", "smooth")
    rig.wait_for_frames()

    def wait_for_new_epoch(cause):
        last = rig.watch.messages("summary")[-1]["epoch"]
        cause()
        return rig.watch.wait_for("summary", lambda summary: summary["epoch"] > last and summary["frames"]["total"])

    def restart_adb():
        rig.lab.poke("adb", "kill")
        assert "adb start-server" in rig.wait_for_state(lambda state: "adb" in state["fix"], state="lost")["fix"]
        rig.lab.poke("adb", "start")

    assert wait_for_new_epoch(lambda: rig.poke("reboot"))["start_ns"] < 600 * SECOND
    wait_for_new_epoch(restart_adb)
    started = rig.lab.status()["sessions_started"]
    rig.poke("garbage")
    rig.wait_for_frames(300)
    rig.wait_for_state(state="capturing", rung="consumer_socket")
    assert rig.lab.status()["sessions_started"] > started or "context_polls" in rig.losses()
    rig.stop()
    assert rig.watch.total() <= rig.lab.status()["frames_sent"]


def test_an_unauthorized_phone_is_published_with_its_fix(keep):
    rig = start_rig(keep, "--speed", 4, "--scenario", "smooth")
    rig.poke("unauthorized")
    assert "Allow" in rig.wait_for_state(state="unauthorized")["fix"]
    rig.poke("authorize")
    rig.wait_for_state(state="capturing")
    rig.wait_for_frames()
