"""What racks record of live phones, and what jankctl pulls of it."""

import json
import subprocess

from android_rig import start_rigs
from broker_tools import listing
from harness import Lab, run, wait_for
from segments import fields, payloads

TIMELINE, TRACK_EVENT, BUFFER_EVENT, FTRACE = 76, 11, 57, 1


def pull(lab, path, *options):
    """What jankctl says of it, and what analyze makes of it."""
    told = run("jankctl", "pull", "--json", "--broker", lab.url, "-o", path, *options).stdout
    return json.loads(told), analyze(path)


def analyze(path):
    return json.loads(run("jankd", "analyze", "--json", path).stdout)


def restart_without_phones(rig):
    """So that what was published and what can be pulled end together."""
    assert rig.agent.stop() == 0
    rig.watch.wait_for("status", online=False, reason="stopped")
    rig.agent.configure({"android": {"adb": "off"}, "ios": {"usbmuxd": "off"}})
    rig.agent.start()
    wait_for(lambda: rig.watch.messages("status")[-1]["online"], "the rack")


def worst(frames):
    return [(frame["token"], frame["time_ns"]) for frame in frames]


def test_by_default_an_alert_can_be_pulled_and_shows_its_worst_frames(start_lab, start_agent, start_watch, tmp_path):
    lab = start_lab("--phones", "android=1,ios=1", "--speed", 4)
    watch, agent = start_watch(lab, "--alerts"), start_agent(lab)
    firing = {serial: watch.wait_for("alert", device=serial, rule="missed_frames") for serial in lab.serials}
    for alert in firing.values():
        _, report = pull(lab, tmp_path / "firing", "--alert", alert["id"], "--rack", "lab")
        assert worst(alert["worst_frames"])[0] in worst(report["worst_frames"])

    resolved = [watch.wait_for("alert", id=alert["id"], state="resolved") for alert in firing.values()]
    agent.kill()
    agent.start()
    wait_for(lambda: agent.stderr.count("connected to") == 2 and listing("racks", lab)[0]["online"], "the rack")
    for alert in resolved:
        told, report = pull(lab, tmp_path / "resolved", "--alert", alert["id"])
        assert (told["device"], report["frames"]["unfinished"]) == (alert["device"], 0)
        assert report["losses"].keys() <= {"stages_not_fetched", "phone_clock_steps"}  # Of a lab that is short of CPU.
        assert worst(report["worst_frames"][:3]) == worst(alert["worst_frames"])
        assert report["apps"][0]["name"] == alert["app"]
        assert alert["start_ns"] - 3e9 < report["source"]["start_ns"] < alert["end_ns"] < report["source"]["end_ns"]
    listed = {(line["kind"], line["id"], line["rule"]) for line in listing("sessions", lab) if line["bytes"]}
    assert listed >= {("alert", alert["id"], "missed_frames") for alert in resolved}


def test_every_source_replays_to_the_numbers_that_were_published(keep, tmp_path):
    # The release, the scenario, what is broken and further keys. Short sessions overlap every 6 s.
    ways = [
        (13, "janky", None, {"profile": "deep"}),
        (12, "game-janky", None, {}),
        (13, "janky", "consumer", {}),
        (11, "janky", None, {}),
        (9, "janky", None, {}),
        (15, "game-janky", "surface-frames", {}),
        (13, "game-janky", "surface-frames", {"best_rung": "perfetto"}),  # Its one row comes seconds after the present.
    ]
    lab = keep(Lab, "--phones", f"android={len(ways)},ios=1", "--android", ",".join(str(way[0]) for way in ways),
               "--speed", 2)
    config = {"android": {"session": "12s"}, "recording": {"record": "always", "history": "10s"}}
    for serial, (_, scenario, broken, keys) in zip(lab.serials, ways):
        lab.poke(serial, "scenario", scenario)
        if broken:
            lab.poke(serial, "break", broken)
        config[f"device:{serial}"] = keys
    rigs = start_rigs(keep, lab, config)
    for rig in rigs:
        wait_for(lambda: len(rig.messages("summary")) >= 11, "22 s of each phone")
    restart_without_phones(rigs[0])

    sources = set()
    for number, rig in enumerate(rigs):
        trace = tmp_path / f"{number}.pftrace"
        _, report = pull(lab, trace, "--rack", "lab", "--device", rig.serial, "--last", "1h")
        sources.add(report["fps"]["source"])
        assert report["frames"]["total"] == rig.total() > 500, rig.serial
        assert (report["frames"]["missed"] or 0) == rig.total("missed")
        assert "recording_gaps" not in report["losses"] and "packet_gaps" not in report["losses"]
        for kind in (TIMELINE, BUFFER_EVENT, FTRACE):
            assert len(set(payloads(trace, kind))) == len(payloads(trace, kind)), "a viewer would show it twice"
        if report["source"]["frames_from"] in ("framestats", "signposts"):
            drawn = [dict(fields(event)).get(23) for _, event in payloads(trace, TRACK_EVENT)]
            assert drawn.count(b"Missed frame") == rig.total("missed") > 0
    assert sources == {"frametimeline", "buffer_events", "slices", "framestats", "latency", "signposts"}

    # Each file stands alone, for zstd too, and one that is cut gives what it held.
    files = sorted((rigs[0].agent.state_dir / "recordings").glob("*.zst"))
    later = [file for file in files if rigs[0].serial.encode() in file.read_bytes()[:200]][1]
    assert analyze(later)["apps"][0]["name"] == "com.example.shop"
    subprocess.run(["zstd", "-qt", *files], check=True)
    (tmp_path / "cut").write_bytes(files[0].read_bytes()[:files[0].stat().st_size // 2])
    assert 0 < analyze(tmp_path / "cut")["frames"]["total"] < analyze(files[0])["frames"]["total"]


def test_a_phone_that_changes_its_rung_replays_to_the_numbers_that_were_published(keep, tmp_path):
    ways = [(11, "janky"), (13, "janky"), (13, "game-janky"), (15, "app-switch")]
    lab = keep(Lab, "--phones", f"android={len(ways)}", "--android", ",".join(str(way[0]) for way in ways),
               "--speed", 2)
    for serial, (_, scenario) in zip(lab.serials, ways):
        lab.poke(serial, "scenario", scenario)
    rigs = start_rigs(keep, lab, {"android": {"retry": "100ms"}, "recording": {"record": "always"}})
    for change in ("mend", "break", "mend", "break"):
        for rig in rigs:
            rig.poke(change, "consumer", "perfetto")
        for rig in rigs:
            rig.wait_for_state(lambda state: (state["rung"] == "consumer_socket") == (change == "mend"),
                               state="capturing")
        goals = [rig.total() + 200 for rig in rigs]
        wait_for(lambda: all(rig.total() >= goal for rig, goal in zip(rigs, goals)), "frames of each phone")
    restart_without_phones(rigs[0])

    published = {rig.serial: (rig.total(), rig.total("missed")) for rig in rigs}
    for form in ([], ["--raw"]):
        options = ("--rack", "lab", "--last", "1h", *form)
        pulled = {serial: pull(lab, tmp_path / "".join([serial, *form]), "--device", serial, *options)[1]
                  for serial in published}
        assert {serial: (report["frames"]["total"], report["frames"]["missed"] or 0)
                for serial, report in pulled.items()} == published, form


def test_record_is_deep_for_its_time_and_a_restart_of_the_phone_parts_a_range(keep, tmp_path):
    lab = keep(Lab, "--phones", "android=2", "--speed", 5, "--scenario", "smooth")
    rig, unrecorded = start_rigs(keep, lab, {f"device:{lab.serials[1]}": {"record": "off"}})
    rig.wait_for_frames()
    assert not list((rig.agent.state_dir / "recordings").glob("*.zst"))
    done = run("jankctl", "record", "--broker", lab.url, "--device", rig.serial, "--for", "8s", "-o", tmp_path / "deep")
    report = analyze(tmp_path / "deep")
    assert 8 * 60 <= report["frames"]["total"] + 5 < 16 * 60 and report["slices"]["finished"] > 0
    rig.wait_for_state(profile="light")
    assert pull(lab, tmp_path / "again", "--record", done.stdout.strip())[1]["frames"] == report["frames"]

    for command in (["record"], ["pull", "--last", "1m", "-o", tmp_path / "none"]):
        refused = run("jankctl", *command, "--broker", lab.url, "--device", unrecorded.serial, status=1)
        assert "record is off" in refused.stderr

    rig.poke("reboot")
    rig.watch.wait_for("summary", device=rig.serial, epoch=2)
    told, report = pull(lab, tmp_path / "rebooted", "--device", rig.serial, "--last", "1h")
    assert [missing["reason"] for missing in told["missing"]] == ["other_boot"]
    assert report["slices"] is None and report["frames"]["total"] > 0


def test_a_full_disk_stops_recording_and_no_alert(start_lab, start_agent, start_watch, tmp_path):
    lab = start_lab("--speed", 10)
    watch = start_watch(lab)
    agent = start_agent(lab, {"recording": {"min_free": "1000000GiB"}})
    alert = watch.wait_for("alert", rule="missed_frames", state="resolved")
    failed = run("jankctl", "pull", "--broker", lab.url, "--alert", alert["id"], "-o", tmp_path / "out", status=1)
    assert "min_free" in failed.stderr and "min_free" in agent.stderr
    assert not list(tmp_path.glob("out*")) and not list((agent.state_dir / "recordings").glob("*.zst"))
    watch.wait_for("status", where=lambda status: status["losses"].get("segments_not_written"))


def test_a_capture_that_is_no_trace_can_be_exported_as_one(generate, tmp_path):
    dump, _ = generate("--scenario", "janky", "--format", "framestats", "--android", 9)
    run("jankd", "analyze", dump, "--perfetto", tmp_path / "exported")
    before, after = analyze(dump), analyze(tmp_path / "exported")
    assert after["source"]["kind"] == "perfetto" and before["frames"]["missed"] > 0
    assert [after[key] for key in ("frames", "fps", "worst_frames")] == \
        [before[key] for key in ("frames", "fps", "worst_frames")]
    refused = run("jankd", "analyze", tmp_path / "exported", "--perfetto", tmp_path / "twice", status=1)
    assert "opens it as it is" in refused.stderr and not (tmp_path / "twice").exists()
