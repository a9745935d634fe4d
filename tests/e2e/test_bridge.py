"""jankctl bridge, against a rack whose every message is known."""

import subprocess
import time
import urllib.error
from contextlib import closing
from email.utils import formatdate

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bench.hooks import DIRECT, Hooks
from bridge_rig import Bridge, ScriptedRack
from broker_tools import publish
from harness import binary, run, wait_for

NASTY = 'a"} 1 \\n <!channel> & <http://x|y> é\\'


@pytest.fixture
def hooks():
    with closing(Hooks()) as server:
        yield server


@pytest.fixture
def rack(broker):
    rack = ScriptedRack(broker)
    rack.status()
    rack.state()
    return rack


@pytest.fixture
def start_bridge(keep, broker):
    return lambda *options: keep(Bridge, broker.url, *options)


def changes(hooks, path="/hook"):
    return [(alert["id"], alert["state"]) for alert in hooks.delivered(path)]


def test_what_a_source_cannot_tell_has_no_series(rack, start_bridge):
    bridge = start_bridge()
    rack.summary({"game": 600}, fields="fps { quality: FPS_STALE_SOURCE seconds_without_value: 10 }")
    bridge.wait_for("jankd_frames_total", 600, rack="lab", device="A", app="game")
    for unknown in ("frames_missed_total", "frames_judged_total", "frames_dropped_total", "janks_total", "fps",
                    "frame_time_seconds_count", "temperature_celsius", "rack_outbox_bytes"):
        assert bridge.value(f"jankd_{unknown}") is None

    # Buckets 48, 49 and 50 start at 16, 17 and 18 ms.
    rack.summary({}, fields="""
        apps { name: "shop" frames { total: 6 judged: 6 missed: 0 } pacing { pictures: 7 drawing_ns: 106000000 }
               frame_time { first_bucket: 48 counts: [1, 2, 3] } }
        fps { quality: FPS_VALID algorithm: FPS_BY_PRESENTS per_second: [0, 0] }
        gauges { id: GAUGE_BATTERY_PERCENT thousandths: [40000, 50000] }""")
    bridge.wait_for("jankd_frames_missed_total", 0, app="shop")
    assert bridge.value("jankd_fps", algorithm="presents/1") == 0
    assert bridge.value("jankd_battery_ratio") == 0.45
    assert bridge.value("jankd_frame_time_seconds_sum") == 0.106
    assert [bridge.value("jankd_frame_time_seconds_bucket", le=le) for le in ("0.012", "0.018", "0.026", "+Inf")] == \
        [0, 3, 6, 6]


def test_series_vanish_with_their_phone_and_rack(broker, rack, hooks, start_bridge):
    bridge = start_bridge("--linger", "0", "--webhook", f"{hooks.url}/hook")
    for device in "AB":
        rack.state(device)
        rack.summary({"game": 5}, device, "gauges { id: GAUGE_CPU_CELSIUS thousandths: [40000] }")
    rack.alert("1", "firing")
    bridge.wait_for("jankd_alerts_firing", 1, device="A", kind="jank")

    rack.state("A", "lost")
    bridge.wait_for("jankd_frames_total", None, device="A")
    assert [labels["device"] for labels, _ in bridge.samples("jankd_temperature_celsius")] == ["B"]
    assert bridge.value("jankd_device_capturing", device="A") == 0

    publish(broker, "lab/device/A/state", b"", retained=True)
    wait_for(lambda: 'device="A"' not in bridge.scrape(), "the forgotten phone to go")
    wait_for(lambda: changes(hooks) == [("1", "firing"), ("1", "resolved")], "its alert to end")

    rack.status("online: false")
    wait_for(lambda: 'device="B"' not in bridge.scrape(), "the offline rack's phone to go")
    assert bridge.value("jankd_rack_up") == 0
    broker.stop()
    bridge.wait_for("jankd_bridge_connected", 0)
    assert bridge.value("jankd_rack_up") is None


def test_names_stay_text_and_labels_are_bounded(rack, hooks, start_bridge):
    bridge = start_bridge("--slack", f"{hooks.url}/slack", "--alertmanager", hooks.url)
    rack.state(NASTY, fields=r'model: "x\ny\377" labels { name: "rack" value: "\"" } labels { name: "a b" value: "c" }')
    rack.summary({NASTY: 1} | {f"app{number}": 10 for number in range(11)}, NASTY)
    rack.alert("a1;rm", "firing", NASTY, app=NASTY, message=NASTY,
               fields='run { id: "00000000000000ab" tags { name: "build" value: "<1>" } '
                      'tags { name: "b" value: "2" } }')
    bridge.wait_for("jankd_alerts_firing", 1)
    bridge.wait_for("jankd_frames_total", 111)

    with DIRECT.open(f"http://{bridge.address}/metrics") as uncompressed:
        text = uncompressed.read().decode()
    subprocess.run(["promtool", "check", "metrics"], input=text.encode(), check=True)
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    frames = {sample.labels["app"]: sample.value for sample in samples if sample.name == "jankd_frames_total"}
    assert (len(frames), frames[NASTY], frames["(other)"]) == (8, 1, 50)
    assert bridge.value("jankd_bridge_over_limit_total", limit="apps") == 5
    assert bridge.value("jankd_device_info", device=NASTY, model="x?y?", label_rack='"') == 1

    slack, = wait_for(lambda: hooks.delivered("/slack"))
    assert slack["mrkdwn"] is False and "&lt;!channel&gt; &amp; " in slack["text"]
    assert "<" not in slack["text"] and ";rm" not in slack["text"]
    assert slack["text"].endswith("\nRun: build=&lt;1&gt;, b=2")
    alert = wait_for(lambda: hooks.delivered("/api/v2/alerts"))[0][0]
    assert (alert["annotations"]["run"], alert["annotations"]["tags"]) == ("00000000000000ab", "build=<1>, b=2")
    assert alert["labels"] == {
        "alertname": "JankdMissedFrames", "rule": "missed_frames", "kind": "jank", "rack": "lab", "device": NASTY,
        "app": NASTY, "alert_id": "a1;rm"}


def test_malformed_messages_are_counted_and_skipped(broker, rack, start_bridge):
    bridge = start_bridge()
    whole = rack.summary({"game": 5})
    for topic in ("bad/status", "bad/device/X/state", "bad/device/X/alert", "bad/device/%zz/summary"):
        publish(broker, topic, b"\xff\xff\xff")
    publish(broker, "lab/device/A/summary", whole[:-1])
    rack.summary({"game": 6})
    bridge.wait_for("jankd_frames_total", 11)
    assert bridge.value("jankd_bridge_messages_malformed_total") == 5
    assert 'rack="bad"' not in bridge.scrape()


def test_repeats_count_once_even_across_a_crash(broker, rack, hooks, start_bridge):
    def repeat():
        for topic, payload in sent:
            publish(broker, f"lab/device/A/{topic}", payload)

    bridge = start_bridge("--webhook", f"{hooks.url}/hook")
    sent = [("summary", rack.summary({"game": 100})), ("alert", rack.alert("1", "firing")),
            ("alert", rack.alert("1", "resolved")), ("alert", rack.alert("2", "firing"))]
    repeat()
    sent.append(("summary", rack.summary({"game": 10})))
    bridge.wait_for("jankd_frames_total", 110)
    bridge.wait_for("jankd_bridge_notifications_total", 3, outcome="delivered")
    sent.append(("summary", rack.summary({"game": 2})))  # No scrape sees this one before the crash.
    bridge.kill()
    bridge.start()
    repeat()
    rack.summary({"game": 1})
    rack.alert("2", "resolved")
    bridge.wait_for("jankd_frames_total", 3)
    bridge.wait_for("jankd_bridge_notifications_total", 1, outcome="delivered")
    assert changes(hooks) == [("1", "firing"), ("1", "resolved"), ("2", "firing"), ("2", "resolved")]


def test_a_backlog_pages_only_for_what_still_fires(broker, rack, hooks, start_bridge):
    bridge = start_bridge("--webhook", f"{hooks.url}/hook", "--slack", f"{hooks.url}/slack")
    unset = ScriptedRack(broker, "pi")
    unset.clock_offset_s = -1e9
    unset.status()
    for sender in (rack, unset):
        sender.alert(f"{sender.name}-over", "firing", age_s=3600)
        sender.alert(f"{sender.name}-over", "resolved", age_s=3500)
        sender.summary({"game": 5}, fields="gauges { id: GAUGE_CPU_CELSIUS thousandths: [90000] }", age_s=3500)
    rack.alert("old", "firing", age_s=1800)
    unset.alert("new", "firing")

    wait_for(lambda: len(hooks.delivered("/slack")) == 2 and len(changes(hooks)) == 4, "the held alert")
    assert {(alert["id"], alert["state"], alert["late"]) for alert in hooks.delivered("/hook")} == {
        ("lab-over", "resolved", True), ("pi-over", "resolved", True), ("new", "firing", False),
        ("old", "firing", True)}
    late, prompt = sorted(message["text"] for message in hooks.delivered("/slack"))
    assert late.startswith("Firing (30.") and prompt.startswith("Firing: missed_frames on pi/A\ntrouble")
    assert bridge.value("jankd_bridge_alerts_already_over_total") == 2
    assert (bridge.value("jankd_frames_total"), bridge.value("jankd_temperature_celsius")) == (10, None)


def test_a_phone_that_is_met_late_has_its_alerts_since_the_bridges_start_announced(rack, hooks, start_bridge):
    start_bridge("--webhook", f"{hooks.url}/hook")
    rack.state("B", fields="last_alert_seq: 4")  # A rack sends its states before its backlog.
    for name, age_s in (("before", 3600), ("since", 0)):
        rack.alert(name, "firing", "B", "app_crash", age_s=age_s)
        rack.alert(name, "resolved", "B", "app_crash", age_s=age_s)
    rack.alert("last", "firing", "B")
    wait_for(lambda: ("last", "firing") in changes(hooks), "the last alert")
    assert changes(hooks) == [("since", "firing"), ("since", "resolved"), ("last", "firing")]


def test_every_receiver_gets_a_resolutions_episode(rack, hooks, start_bridge):
    bridge = start_bridge("--webhook", f"{hooks.url}/hook", "--slack", f"{hooks.url}/slack",
                          "--alertmanager", hooks.url)
    rack.alert("ab12", "firing")
    bridge.wait_for("jankd_alerts_firing", 1)
    rack.alert("ab12", "resolved", fields="""
        episode { duration_ns: 8000000000 frames: 400 missed: 144 lost_ns: 2000000000 }
        figures { name: "missed_percent" value: 10 threshold: 10 peak: 30 } cause { cause: CAUSE_GC }
        signatures { app: "shop" screen: "Cart" cause: CAUSE_GC frames: 144 lost_ns: 2000000000 }""")
    signature = "2.00 s in 144 frames: shop / Cart / gc"

    wait_for(lambda: all(len(hooks.delivered(path)) >= 2 for path in ("/hook", "/slack", "/api/v2/alerts")))
    assert hooks.delivered("/hook")[1]["episode"] == {
        "duration_ns": 8 * 10**9, "frames": 400, "missed": 144, "lost_ns": 2 * 10**9, "peak": 30, "partial": False}
    assert f"[ab12]\nSignature: {signature}" in hooks.delivered("/slack")[1]["text"]
    notes = hooks.delivered("/api/v2/alerts")[-1][0]["annotations"]
    assert (notes["cause"], notes["signatures"]) == ("gc", signature)
    assert notes["episode"].startswith("it lasted 8.00 s, missed 144 of 400 frames (36%) and lost 2.00 s, at worst 30%")


def test_a_new_store_ends_the_alerts_of_the_old_one(rack, hooks, start_bridge):
    bridge = start_bridge("--webhook", f"{hooks.url}/hook")
    rack.alert("1", "firing")
    bridge.wait_for("jankd_alerts_firing", 1)
    rack.store_id = 8
    rack.status()
    rack.state()
    rack.alert("2", "firing")
    wait_for(lambda: ("1", "resolved") in changes(hooks), "the orphan to end")
    assert hooks.delivered("/hook")[-1]["message"] == "ended by the bridge: the rack has a new store"
    assert bridge.value("jankd_alerts_firing") == 1


def test_a_phone_that_moved_to_another_rack_is_not_lost(broker, rack, hooks, start_bridge):
    bridge = start_bridge("--webhook", f"{hooks.url}/hook")
    other = ScriptedRack(broker, "other")
    other.state("twin")
    for device in ("A", "10.0.0.2:5555", "twin"):
        rack.state(device)
        rack.state(device, "lost")
        other.state(device)
        rack.alert(device, "firing", device, rule="phone_lost")
    bridge.wait_for("jankd_bridge_notifications_total", 2, outcome="delivered")
    assert changes(hooks) == [("10.0.0.2:5555", "firing"), ("twin", "firing")]

    ScriptedRack(broker, "third").state("twin")
    wait_for(lambda: changes(hooks)[2:] == [("twin", "resolved")], "the end")


def test_a_move_is_seen_by_those_who_come_later_or_follow_one_rack(broker, rack, hooks, start_bridge, start_watch):
    other = ScriptedRack(broker, "other")
    other.status()
    rack.state("A", "lost", "arrived_ms: 1000")
    rack.state("B", "lost", "arrived_ms: 1000")
    other.state("A", fields="arrived_ms: 2000")
    bridge = start_bridge("--rack", "lab", "--webhook", f"{hooks.url}/hook")
    watch = start_watch(broker, "--rack", "lab")
    watch.wait_for("state", device="B")
    for device in "AB":
        rack.alert(device, "firing", device, rule="phone_lost")
    assert watch.wait_for("alert", id="A", state="resolved")["message"] == "the phone is now on rack other"
    wait_for(lambda: changes(hooks) == [("B", "firing")], "only the phone that is lost")
    assert not watch.messages("alert", id="B", state="resolved")

    other.state("B", fields="arrived_ms: 3000")
    watch.wait_for("alert", id="B", state="resolved")
    wait_for(lambda: changes(hooks)[1:] == [("B", "resolved")], "the end")
    assert bridge.value("jankd_device_capturing") is None

    rack.alert("B", "resolved", "B", rule="phone_lost")
    rack.alert("last", "firing", "B")
    watch.wait_for("alert", id="last")
    wait_for(lambda: changes(hooks)[2:] == [("last", "firing")], "no second end")
    assert len(watch.messages("alert", id="B")) == 2 and not watch.messages(rack="other")


def test_deliveries_back_off_obey_retry_after_and_outlast_a_crash(tmp_path, rack, hooks, start_bridge):
    receivers = tmp_path / "receivers.conf"
    receivers.write_text("".join(f"[webhook:{name}]\nurl = {hooks.url}/{name}\n{more}\n" for name, more in {
        "down": "authorization = Bearer hush", "busy": "", "dated": "", "picky": "", "games": "apps = game*",
        "keepers": "kind = infrastructure"}.items()))
    hooks.broken.add("/down")
    bridge = start_bridge("--receivers", receivers)
    not_before = time.monotonic() + 3
    hooks.answers = {"/busy": [(429, {"Retry-After": "4"})], "/picky": [(400, {})],
                     "/dated": [(503, {"Retry-After": formatdate(time.time() + 5, usegmt=True)})]}
    rack.alert("1", "firing", app="game2")
    rack.alert("1", "resolved", app="game2")
    rack.alert("2", "firing", rule="phone_lost")
    everything = [("1", "firing"), ("1", "resolved"), ("2", "firing")]

    def times(path):
        return [request.time for request in hooks.requests if request.path == path]

    wait_for(lambda: len(times("/down")) >= 3, "three attempts")
    assert times("/down")[1] - times("/down")[0] >= 0.5 and times("/down")[2] - times("/down")[1] >= 1
    for name, count in {"picky": 2, "games": 2, "keepers": 1}.items():
        bridge.wait_for("jankd_bridge_notifications_total", count, receiver=name, outcome="delivered")
    assert bridge.value("jankd_bridge_notifications_total", outcome="rejected") == 1
    assert bridge.value("jankd_bridge_notifications_queued", receiver="down") == 3
    bridge.kill()
    hooks.broken.clear()
    bridge.start()

    wait_for(lambda: all(changes(hooks, path)[-1:] == everything[-1:] for path in ("/down", "/busy", "/dated")))
    assert changes(hooks, "/down") == everything
    assert times("/busy")[1] - times("/busy")[0] >= 3.9 and times("/dated")[1] >= not_before
    assert [changes(hooks, path) for path in ("/picky", "/games", "/keepers")] == \
        [everything[1:], everything[:2], everything[2:]]
    headers = next(request.headers for request in hooks.requests if request.path == "/down")
    assert (headers["Authorization"], headers["Idempotency-Key"]) == ("Bearer hush", "1-firing")
    assert "hush" not in bridge.stderr + bridge.scrape() and hooks.url not in bridge.stderr + bridge.scrape()


def test_bridges_split_a_fleet_by_rack(broker, start_bridge):
    names = [f"{city}-{number}" for city in ("oslo", "rome") for number in range(1, 5)]
    for name in names:
        ScriptedRack(broker, name).status()

    def racks(*options):
        return sorted(labels["rack"] for labels, _ in start_bridge(*options).samples("jankd_rack_up"))

    halves = racks("--shard", "1/2"), racks("--shard", "2/2")
    assert all(halves) and sorted(halves[0] + halves[1]) == names
    assert racks("--racks", "oslo-*,rome-2") == [*names[:4], "rome-2"]
    assert racks("--rack", "rome-1") == ["rome-1"]


def test_mistakes_are_named(tmp_path, broker, start_bridge):
    def complaint(*options, status=2):
        return run("jankctl", "bridge", "--broker", broker.url, *options, status=status).stderr

    receivers = tmp_path / "receivers.conf"
    assert "needs --listen" in complaint()
    assert "--listen: write HOST:PORT" in complaint("--listen", "9740")
    assert "--shard: write 2/3" in complaint("--shard", "0/3")
    assert "must start with http" in complaint("--webhook", "hooks/secret")
    for content, expected in {"[slack:a]\nkind = jank": "receiver 'a' has no url",
                              "[mail:a]": "line 1: unknown section",
                              "[slack]\nulr = x": "line 2: unknown key 'ulr'", "[slack:a]\nkind = x": "line 2: kind",
                              "[slack:a]\n[webhook:a]": "line 2: two receivers are named 'a'"}.items():
        receivers.write_text(content)
        assert expected in complaint("--receivers", receivers)
    for line in ("url https://host/secret", "url: https://host/secret?a=b", "kind = secret", "[slack:https://secret]"):
        receivers.write_text(f"[slack:a]\n{line}")
        message = complaint("--receivers", receivers).replace(str(receivers), "")
        assert "line 2" in message and "secret" not in message

    bridge = start_bridge()
    assert "already in use" in complaint("--listen", bridge.address, "--state-dir", tmp_path / "other", status=1)
    with pytest.raises(urllib.error.HTTPError, match="404"):
        DIRECT.open(f"http://{bridge.address}/other")
    assert bridge.stop() == 0
    assert "Not a directory" in complaint("--listen", bridge.address, "--state-dir", receivers / "x", status=1)
    (bridge.state_dir / "bridge.db").write_text("no database" * 100)
    bridge.start()
    assert "bridge.db.corrupt" in bridge.stderr


def test_only_jankctl_links_the_http_libraries():
    for program in ("jankctl", "jankd", "jankd-android", "jankd-ios"):
        needed = subprocess.run(["ldd", binary(program)], capture_output=True, text=True, check=True).stdout
        assert ("libcurl" in needed, "libmicrohttpd" in needed) == (program == "jankctl",) * 2
