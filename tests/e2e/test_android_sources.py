"""Where a source does not show what the phone draws, and what Android itself does beside a capture."""

import time

import pytest

from android_rig import SECOND, reasons, start_rig, start_rigs
from harness import Lab, wait_for


def valid_points(rig):
    return [point for point in rig.points() if point["quality"] == "valid"]


def valid_fps(rig):
    return {point["value"] for point in valid_points(rig)}


def start_lab(keep, phones, *options):
    """`phones` are releases, each with its pokes."""
    lab = keep(Lab, "--phones", f"android={len(phones)}", "--android", ",".join(str(phone[0]) for phone in phones),
               *options)
    for serial, (_, *pokes) in zip(lab.serials, phones):
        for poke in pokes:
            lab.poke(serial, *poke.split())
    return lab


def assert_valid_seconds_are_true(rig, app):
    truth = [frame["present_ns"] for frame in rig.poke("frames") if frame["app"] == app]
    for point in valid_points(rig):
        shown = sum(point["start_ns"] <= shown_ns < point["start_ns"] + SECOND for shown_ns in truth)
        assert abs(point["value"] - shown) <= 3, (rig.poke("status")["android"], point, shown)


def test_a_browsers_page_is_measured_on_every_release_and_a_layer_that_cannot_be_is_no_still_screen(keep):
    lab = start_lab(keep, [(10,), (11,), (12,), (13,), (12, "nameless-layer")], "--scenario", "browser",
                    "--speed", 1.5)
    *named, nameless = start_rigs(keep, lab, {})
    for rig in named:
        wait_for(lambda: any(point["value"] == 0 and point["start_ns"] > rig.poke("frames")[0]["present_ns"]
                             for point in valid_points(rig)) if rig.total() else None, "the page to come to rest")
    wait_for(lambda: "blind_polls" in nameless.losses(), "the gap")
    nameless.stop()
    for rig in (*named, nameless):
        assert_valid_seconds_are_true(rig, "com.example.browser")
    for rig in named:
        assert max(valid_fps(rig)) >= 59 and rig.alerts() == []


def test_a_game_is_counted_once_though_each_new_surface_has_a_timeline_row(keep):
    rig = start_rig(keep, "--android", 14, "--scenario", "game-menu", "--speed", 4)
    wait_for(lambda: rig.total() > 600, "the second surface")
    rig.stop()
    assert rig.total() == rig.lab.status()["frames_sent"]
    assert {point["source"] for point in valid_points(rig) if point["value"] > 58} == {"buffer_events"}


def test_a_source_that_falls_silent_is_left_and_comes_back_only_with_frames(keep):
    muted = [["view", "gfx"], ["android.surfaceflinger.frametimeline"]]
    lab = start_lab(keep, [(11,), (13,)], "--scenario", "smooth", "--profile", "deep", "--speed", 1.5)
    rigs = start_rigs(keep, lab, {"android": {"retry": "100ms"}})
    for rig, what in zip(rigs, muted):
        rig.wait_for_frames()
        rig.poke("mute", *what)
    rigs[0].poke("update", 11, "4242")
    for rig in rigs:
        assert "reports no frames" in reasons(rig.wait_for_state(rung="framestats"))["consumer_socket"]
        wait_for(lambda: rig.alerts(), "the alert")
    for rig in rigs:  # a try that fails resolves nothing
        started = rig.poke("status")["sessions_started"]
        wait_for(lambda: rig.poke("status")["sessions_started"] > started, "another try")
    for rig, what in zip(rigs, muted):
        assert rig.alerts() == [("capture_degraded", "firing")]
        rig.poke("allow", *what)
    for rig in rigs:
        wait_for(lambda: ("capture_degraded", "resolved") in rig.alerts(), "the source to be back")
        rig.wait_for_state(lambda state: "consumer_socket" not in reasons(state), rung="consumer_socket")
        gaps = [gap for summary in rig.messages("summary") for gap in summary["gaps"] if gap["start_ns"]]
        for point in valid_points(rig):  # The second in which it fell silent may be out before its gap is.
            assert point["value"] >= 50 or any(abs(gap["start_ns"] - point["start_ns"]) < 10**9 for gap in gaps)


def test_android_16_is_read_by_its_short_dumps_and_its_panels_rate(keep):
    rig = start_rig(keep, "--android", 16, "--hz", 120, "--scenario", "game-30", best_rung="latency")
    wait_for(lambda: len(valid_points(rig)) >= 2, "FPS")
    assert rig.wait_for_state(lambda state: "screen_mirroring" in state["facts"])["facts"]["screen_mirroring"] == "no"
    assert set(rig.gauge("refresh_hz")) == {120}  # the panel's, where SurfaceFlinger renders at 30
    rig.poke("busy-display", "on")
    rig.poke("scenario", "idle")
    wait_for(lambda: 0 in valid_fps(rig), "a still screen")
    assert {0, 30} <= valid_fps(rig)
    assert [line for line in rig.lab.status()["shell_lines"] if "dumpsys window |" in line] == []


def test_only_an_adb_tool_that_uses_ftrace_is_made_way_for(keep):
    lab = start_lab(keep, [(11, "system-session start"), (16, "system-session start"),
                           (14, "foreign-session start no-ftrace")], "--scenario", "smooth", "--profile", "deep",
                    "--speed", 2)
    rigs = start_rigs(keep, lab, {})
    for rig in rigs:
        rig.wait_for_state(rung="consumer_socket", profile="deep")
    for rig in rigs:
        rig.poke("foreign-session", "start")
    for rig in rigs:
        rig.wait_for_state(lambda state: "another tool" in str(reasons(state)), profile="light")


def test_the_adb_server_is_reached_by_a_host_name(keep):
    lab = keep(Lab, "--phones", "android=1", "--scenario", "smooth", "--speed", 4)
    port = lab.description["adb"].rpartition(":")[2]
    [rig] = start_rigs(keep, lab, {"android": {"adb": f"LocalHost:{port}"}})  # only the resolver knows that spelling
    rig.wait_for_frames()
    lab.poke("adb", "kill")
    rig.wait_for_state(state="lost")
    lab.poke("adb", "start")
    rig.wait_for_state(state="capturing")

    rig.agent.configure({"android": {"adb": f"{'a' * 70}:{port}"}})  # too long for a query to be sent
    rig.agent.restart()
    wait_for(lambda: "its name is not found" in rig.agent.stderr, "the reason")


@pytest.mark.slow
def test_a_frozen_phone_in_deep_is_stalled_on_time_though_its_worker_gives_up_first(keep):
    lab = start_lab(keep, [(13,)], "--scenario", "janky", "--profile", "deep")
    [rig] = start_rigs(keep, lab, {"rules": {"capture_stalled_after": "33s"}})
    rig.wait_for_frames()
    rig.poke("freeze")
    frozen_s = time.monotonic()
    wait_for(lambda: ("capture_stalled", "firing") in rig.alerts(), "the alert")
    assert time.monotonic() - frozen_s < 50


@pytest.mark.slow
def test_android_16_beside_a_trace_is_polled_faster_and_takes_no_pause_for_a_lost_layer(keep):
    rig = start_rig(keep, "--android", 16, "--hz", 120, "--scenario", "video-pause",
                    pokes=["busy-display on", "break surface-frames"])
    rig.wait_for_frames(360)
    rig.stop()
    assert {0, 30} <= valid_fps(rig)
    assert not rig.losses().keys() & {"vanished_layers", "blind_polls"}
    polls = [line for line in rig.lab.status()["shell_lines"] if "--latency 'SurfaceView" in line]
    assert len(polls) > 2.5 * len(rig.points())  # the usual pace is two a second
