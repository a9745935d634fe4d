"""Each rung of the capture ladder, the steps between them, games, and context."""

from android_rig import SECOND, reasons, start_rig, start_rigs
from harness import Lab, wait_for

# Polled dumps hold two seconds of frames, which at this speed leaves a busy host time to fetch them.
POLLING_SPEED = 1.5

# A frame's time by each algorithm lies between these. Only some sources wait for the GPU.
TIMED_BETWEEN = {"presents/1": ("present_ns", "present_ns"), "render-ends/1": ("queued_ns", "ready_ns")}

# The frames that each source sees, by their window and oddity. A doFrame is one frame, however many windows it draws.
SEES = {"frametimeline": lambda window, oddity: True, "buffer_events": lambda window, oddity: True,
        "slices": lambda window, oddity: window not in ("popup", "navigation_bar"),
        "framestats": lambda window, oddity: window in ("app", "popup") and oddity != "ripple",
        "latency": lambda window, oddity: window == "app" and oddity != "dropped"}

# A still screen holds the last composition back, a layer's last two present fences are never reported, and framestats
# flags the first frame of the app's window and of its popup.
UNSEEN = {"frametimeline": (1, 2, 3), "buffer_events": (0, 1, 2), "slices": (0,), "framestats": (1, 2), "latency": (0,)}


def start_on_rung(keep, android, rung, scenario):
    rig = start_rig(keep, "--android", android, "--scenario", scenario, "--speed", POLLING_SPEED, best_rung=rung)
    rig.wait_for_state(state="capturing", rung=rung)
    return rig


def valid_points(rig):
    return [point for point in rig.points() if point["quality"] == "valid"]


def valid_fps(rig):
    return {point["value"] for point in valid_points(rig)}


def assert_matches_the_truth(rig, rung, source):
    frames = rig.poke("frames")
    shown = [frame for frame in frames if frame["window"] == "app" and frame["oddity"] != "dropped"]
    truth = [frame["present_ns"] for frame in shown]
    assert {state["rung"] for state in rig.messages("state") if state["state"] == "capturing"} == {rung}
    if "vanished_layers" in rig.losses():  # the game has left, and taken the rows since the last poll with it
        assert source == "latency" and abs(rig.total() - rig.poke("status")["frames_sent"]) <= 1
    else:
        seen = sum(SEES[source](frame["window"], frame["oddity"]) for frame in frames)
        assert seen - rig.total() in UNSEEN[source], source
    for point in valid_points(rig)[:11]:
        (first, last), start_ns = TIMED_BETWEEN[point["algorithm"]], point["start_ns"]
        surely = sum(start_ns <= frame[first] and frame[last] < start_ns + SECOND for frame in shown)
        possibly = sum(start_ns <= frame[last] and frame[first] < start_ns + SECOND for frame in shown)
        assert surely - 1 <= point["value"] <= possibly + 1, point
        assert point["source"] == source
    assert rig.stalls("big_jank") == sum(later - earlier > 0.125 * SECOND for earlier, later in zip(truth, truth[1:]))
    assert rig.stalls("big_jank") == 8, source


def test_every_rung_gives_the_true_frames_fps_and_stalls_of_apps_and_games(keep):
    # The release, the scenario and what is broken; then the rung and the source of frames that follow from them.
    ways = [
        (13, "janky", None, "consumer_socket", "frametimeline"),
        (13, "janky", "consumer", "perfetto", "frametimeline"),
        (11, "janky", None, "consumer_socket", "slices"),
        (15, "janky", "traced", "framestats", "framestats"),
        (9, "janky", None, "framestats", "framestats"),
        (12, "janky", None, "latency", "latency"),
        (13, "game-janky", None, "consumer_socket", "buffer_events"),
        (11, "game-janky", None, "consumer_socket", "buffer_events"),
        (15, "game-janky", "surface-frames", "consumer_socket", "latency"),
        (9, "game-janky", None, "framestats", "latency"),
    ]
    lab = keep(Lab, "--phones", f"android={len(ways)}", "--android", ",".join(str(way[0]) for way in ways))
    config = {}
    for serial, (_, scenario, broken, rung, _) in zip(lab.serials, ways):
        lab.poke(serial, "scenario", scenario)
        if broken:
            lab.poke(serial, "break", broken)
        if rung == "latency":
            config[f"device:{serial}"] = {"best_rung": rung}
    rigs = start_rigs(keep, lab, config)

    for rig in rigs:
        wait_for(lambda: rig.poke("status")["frames_drawn"] > 660, "the end of the scenario's stalls")
    for rig in rigs:
        rig.poke("scenario", "idle")
    wait_for(lambda: all(0 in valid_fps(rig) for rig in rigs), "a second that is proven empty")
    rigs[0].stop()
    for rig, (*_, rung, source) in zip(rigs, ways):
        assert_matches_the_truth(rig, rung, source)


def test_a_recreated_layer_is_followed_whatever_its_name(keep):
    rig = start_on_rung(keep, 15, "latency", "game")
    rig.wait_for_frames()
    rig.poke("activity", "A'; echo $(id) `id` \"*\" --jankd--")
    layer = rig.lab.status()["layer"]
    wait_for(lambda: ["dumpsys", "SurfaceFlinger", "--latency", layer] in rig.lab.status()["commands"], "the new layer")
    rig.wait_for_frames(200)
    rig.stop()
    assert rig.losses()["vanished_layers"] == 1
    assert rig.stalls() == 0


def test_a_game_that_no_source_shows_has_no_fps_rather_than_zero(keep):
    rig = start_rig(keep, "--scenario", "game-30", "--speed", 3, pokes=["break surface-frames latency"])
    rig.wait_for_state(lambda state: "games" in reasons(state), rung="consumer_socket")
    rig.lab.wait_for_phone_time(4)
    rig.poke("mend", "latency")
    wait_for(lambda: valid_points(rig), "FPS")
    assert valid_fps(rig) == {30}
    assert rig.losses()["blind_polls"] == 1


def test_frames_missed_between_polls_are_a_gap_and_no_long_frame(keep):
    rig = start_on_rung(keep, 9, "framestats", "smooth")
    rig.wait_for_frames()
    rig.poke("freeze")
    rig.lab.wait_for_phone_time(3)
    rig.poke("thaw")
    wait_for(lambda: "poll_gaps" in rig.losses(), "the gap")
    rig.wait_for_frames(120)
    rig.stop()
    assert valid_fps(rig) <= {59, 60, 61}
    assert rig.stalls() == 0


def test_capture_steps_down_with_reasons_and_climbs_back(keep):
    rig = start_rig(keep, "--scenario", "smooth", "--speed", POLLING_SPEED, retry="100ms")
    rig.wait_for_frames()

    rig.poke("break", "consumer", "perfetto")
    rig.watch.wait_for("alert", rule="capture_degraded", state="firing")
    rig.watch.wait_for("summary", lambda summary: summary["frames"]["total"], source="framestats")
    rig.poke("break", "framestats")
    why = reasons(rig.wait_for_state(rung="latency"))
    assert "refuses" in why["consumer_socket"] and "127" in why["perfetto"] and "com.example.shop" in why["framestats"]

    rig.poke("mend", "consumer")
    rig.wait_for_state(rung="consumer_socket", steps_down=[])
    rig.watch.wait_for("alert", rule="capture_degraded", state="resolved")
    rig.wait_for_frames(180)
    rig.stop()
    summaries = rig.watch.messages("summary")
    assert len({summary["epoch"] for summary in summaries}) == 1
    assert valid_fps(rig) <= {59, 60, 61}
    assert rig.alerts() == [("capture_degraded", "firing"), ("capture_degraded", "resolved")]


def test_a_killed_perfetto_command_is_a_counted_gap(keep):
    rig = start_on_rung(keep, 13, "perfetto", "smooth")
    rig.wait_for_frames()
    rig.poke("kill-perfetto")
    wait_for(lambda: "capture_failures" in rig.losses(), "the gap")
    rig.wait_for_state(state="capturing", rung="perfetto")
    rig.wait_for_frames()
    assert valid_fps(rig) <= {59, 60, 61}


def test_android_11_leaves_ftrace_to_another_tool_without_an_alert(keep):
    rig = start_on_rung(keep, 11, "consumer_socket", "smooth")
    rig.poke("foreign-session", "start")
    assert "another tool" in reasons(rig.wait_for_state(rung="framestats"))["consumer_socket"]
    rig.wait_for_frames()
    assert rig.sessions() == []
    rig.poke("foreign-session", "stop")
    rig.wait_for_state(rung="consumer_socket")
    rig.stop()
    assert rig.alerts() == []


def test_a_new_build_is_probed_afresh(keep):
    rig = start_rig(keep, "--android", 12, "--scenario", "smooth", "--speed", 8)
    rig.wait_for_frames()
    rig.poke("update", 11, "4242")
    rig.wait_for_state(lambda state: "/4242:" in state["facts"].get("os_build", ""), os_version="11")
    rig.watch.wait_for("alert", rule="capture_degraded", state="firing")


def test_context_is_published_and_what_is_not_offered_is_unavailable(keep):
    rig = start_rig(keep, "--scenario", "hot", "--speed", 10,
                    pokes=["break gpubusy settings", "mirror on", "debuggable on"])
    expected = {"foreground_app": "com.example.shop", "screen": "on", "app_version": "4.2.1", "app_debuggable": "yes",
                "screen_mirroring": "yes", "gpu_device": "unavailable", "power_saving": "unavailable"}
    state = rig.wait_for_state(lambda state: expected.items() <= state["facts"].items())
    wait_for(lambda: 4 in rig.gauge("thermal_status") and rig.gauge("app_cpu_percent"), "heat and load")

    assert rig.gauge("gpu_device") == []
    assert set(rig.gauge("refresh_hz")) == {60} and set(rig.gauge("battery_percent")) == {83}
    assert 47 in rig.gauge("skin_celsius")
    assert set(rig.gauge("app_memory_bytes")) == {184_320 * 1024}
    assert all(5 < percent < 100 for percent in rig.gauge("app_cpu_percent"))
    rig.wait_for_state(lambda state: "RenderThread" in state["facts"].get("app_busiest_threads", ""))
    assert state["facts"]["os_build"] == rig.lab.status()["fingerprint"]


def test_with_context_off_a_traced_phone_is_never_asked_for_a_dump(keep):
    rig = start_rig(keep, "--scenario", "smooth", "--speed", 10, context="off")
    rig.wait_for_frames(600)
    assert not any("dumpsys" in line for line in rig.lab.status()["shell_lines"])


def test_a_popup_that_closes_at_rest_is_no_gap(keep):
    rig = start_rig(keep, "--android", 9, "--scenario", "smooth", "--speed", 2)
    wait_for(lambda: rig.poke("status")["frames_drawn"] > 900, "the popup to open and close")
    rig.stop()
    assert "vanished_layers" not in rig.losses() and rig.total() > 600
