"""`jankd doctor --bundle` turns a phone into a file, and `./run lab --bundle` turns that into the same phone."""

import gzip
import json
import subprocess

import pytest

import harness
from harness import run, wait_for

slow = pytest.mark.slow
TRACED = ["consumer_socket", "deep", "perfetto", "framestats", "latency"]
IPHONE = ["instruments", "gpu_counters"]


def doctor(lab, *options, seconds=5, status=0):
    return run("jankd", "doctor", "--config", lab.config, "--device", lab.serials[0], "--seconds", seconds, *options,
               status=status)


def figures(findings):
    return {way["name"]: [way[key] for key in ("works", "source", "frames", "top_cause")] for way in findings["ways"]}


def understood(findings):
    return {name: value for command in findings["commands"] for name, value in command["understood"].items() if value}


@pytest.mark.parametrize("phone, working", [
    (("--android", 13), TRACED),
    (("--phones", "ios=1", "--ios-versions", 26), IPHONE),
    pytest.param(("--android", 9), ["framestats", "latency"], marks=slow),
    pytest.param(("--android", 11), ["consumer_socket", "deep", "framestats", "latency"], marks=slow),
    pytest.param(("--android", 12, "--scenario", "game-janky"), TRACED, marks=slow),
    pytest.param(("--android", 16, "--scenario", "app-switch"), TRACED, marks=slow),
    *(pytest.param(("--phones", "ios=1", "--ios-versions", version), IPHONE, marks=slow) for version in (13, 15, 17.4)),
], ids=lambda value: "-".join(map(str, value)) if isinstance(value, tuple) else "")
def test_a_bundle_replays_to_the_same_figures(start_lab, start_agent, start_watch, tmp_path, phone, working):
    bundle = tmp_path / "phone.bundle"
    lab = start_lab("--speed", 4, *phone)
    live = json.loads(doctor(lab, "--bundle", bundle, "--json").stdout)
    lab.stop()
    assert [way["name"] for way in live["ways"] if way["works"]] == working
    assert all(way["works"] or way["problem"] for way in live["ways"])
    assert {"foreground_app", "battery_percent", "app_memory_bytes"} <= understood(live).keys()
    for serial in (lab.serials[0], "TESTPHONE001"):
        assert serial.encode() not in bundle.read_bytes()

    replay = start_lab("--speed", 4, "--bundle", bundle)
    again = json.loads(doctor(replay, "--json").stdout)
    assert figures(again) == figures(live)
    assert (again["os_build"], understood(again).keys()) == (live["os_build"], understood(live).keys())

    watch = start_watch(replay)
    start_agent(replay, {"summary": {"period": "2s"}})
    first = next(way for way in live["ways"] if way["works"])["frames"]
    wait_for(lambda: replay.status(replay.serials[0])["replay_done"])
    wait_for(lambda: watch.total() >= (first["total"] or 0), f"{first['total']} frames", timeout=20)
    assert (watch.total(), watch.total("missed")) == (first["total"] or 0, first["missed"] or 0)


@slow
def test_a_misbehaving_phone_misbehaves_again(start_lab, start_agent, start_watch, tmp_path):
    bundle = tmp_path / "phone.bundle"
    lab = start_lab("--speed", 4)
    lab.poke("android-1", "break", "consumer", "perfetto", "thermalservice")
    text = doctor(lab, "--bundle", bundle).stdout
    assert "consumer_socket  does not work: the phone refuses traced's socket" in text
    zipped = tmp_path / "phone.bundle.gz"
    zipped.write_bytes(gzip.compress(bundle.read_bytes()))

    replay = start_lab("--speed", 4, "--bundle", zipped)
    ways = [text.split("\n\n")[1] for text in (text, doctor(replay).stdout)]
    assert ways[0] == ways[1]
    polled = start_lab("--speed", 4, "--bundle", zipped, "--way", "latency")
    watch = start_watch(polled)
    start_agent(polled, {"summary": {"period": "2s"}})
    wait_for(lambda: f"latency          {watch.total()} frames" in text)


def test_a_phone_that_gives_nothing_still_gives_a_bundle(start_lab, tmp_path):
    lab = start_lab("--phones", "ios=1")
    lab.poke("ios-1", "untrust")
    assert "idevicepair" in doctor(lab, "--bundle", tmp_path / "a.bundle", status=1).stdout
    assert b"never been paired" in (tmp_path / "a.bundle").read_bytes()


def test_mistakes_are_named(start_lab, start_agent, tmp_path):
    def lab_says(path):
        return subprocess.run(harness.phones_command("lab", "--dir", tmp_path / "none", "--bundle", path), text=True,
                              capture_output=True, env=harness.PHONES_ENVIRONMENT, check=False).stderr

    lab = start_lab()
    other = tmp_path / "notes.txt"
    other.write_text("mine")
    assert "--bundle needs --device" in run("jankd", "doctor", "--bundle", other, status=2).stderr
    assert "is not overwritten" in doctor(lab, "--bundle", other, status=1).stderr
    assert "cannot write" in doctor(lab, "--bundle", tmp_path / "no" / "a.bundle", status=1).stderr
    assert "is not a bundle" in lab_says(other)
    other.write_bytes(b"JANKDBDL\1\0\0\0\x38\0")
    assert "cut short" in lab_says(other)
    assert "./run lab --bundle" in run("jankd", "analyze", other, status=1).stderr
    agent = start_agent(lab)
    wait_for(lambda: "capturing" in agent.stderr)
    assert "jankctl hold" in doctor(lab, "--bundle", tmp_path / "a.bundle", status=1).stderr
    assert not (tmp_path / "a.bundle").exists()
