"""What a release stored opens in every later version, and the names that it promised stay."""

import json
import shutil

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from bench.hooks import Hooks
from bridge_rig import Bridge
from harness import run, wait_for
from release_samples import RELEASES, REMOTE_CONFIG, command_lines, frame_counts, version, write_descriptors

EVER = "20000d"


@pytest.fixture(params=sorted(path.name for path in RELEASES.iterdir()))
def release(request, tmp_path):
    return shutil.copytree(RELEASES / request.param, tmp_path / "release")


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


def as_known_to(old, new):
    """`new` without the members that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_known_to(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_known_to, old, new))
    return new


def wire_promises(path):
    def of(scope, messages, enums):
        for enum in enums:
            yield from (f"{scope}.{enum.name}.{value.name} = {value.number}" for value in enum.value)
        for message in messages:
            name = f"{scope}.{message.name}"
            for field in message.field:
                yield (f"{name}.{field.name} = {field.number}: label {field.label}, type {field.type}{field.type_name},"
                       f" default {field.default_value!r}")
            yield from of(name, message.nested_type, message.enum_type)

    [file] = FileDescriptorSet.FromString(path.read_bytes()).file
    return set(of(file.package, file.message_type, file.enum_type))


def test_this_version_has_its_samples():
    assert (RELEASES / version()).is_dir(), "a new version needs its own: ./run samples"


def test_no_protobuf_field_is_removed_renumbered_or_retyped(release, tmp_path):
    write_descriptors(tmp_path / "today")
    assert wire_promises(release / "jankd.protoset") - wire_promises(tmp_path / "today") == set()


def test_commands_options_and_config_keys_stay(release, expected):
    assert set(expected["command_lines"]) - set(command_lines()) == set()
    run("jankd", "run", "--check", "--config", release / "jankd.conf")


def test_captures_and_results_read_as_they_did(release, expected):
    assert {name: frame_counts(release / name) for name in expected["frames"]} == expected["frames"]
    assert "<title>Passed" in run("jankctl", "report", release / "result.json").stdout


def test_a_rack_takes_over_its_state(release, expected, broker, start_agent, start_watch, tmp_path):
    def ctl(*arguments):
        return run("jankctl", *arguments, "--broker", broker.url, "--rack", "lab").stdout

    # With a platform switched off, the rack would forget its phones.
    agent = start_agent(broker, {"agent": {"state_dir": release / "state"}, "rules": {"missed_frames": "off"},
                                 "android": {"adb": f"UNIX:{tmp_path}/none"},
                                 "ios": {"usbmuxd": f"UNIX:{tmp_path}/none"}})
    watch = start_watch(broker, "--since", EVER)
    for device, seq in expected["last_summaries"].items():
        watch.wait_for("summary", device=device, seq=seq)
    for old in expected["messages"]:
        assert as_known_to(old, watch.wait_for(old["type"], device=old["device"], seq=old["seq"])) == old
    for alert in expected["firing"]:
        watch.wait_for("alert", id=alert, state="resolved")
        ctl("pull", "--alert", alert, "-o", tmp_path / alert)
        assert frame_counts(tmp_path / alert)[1] > 0

    settings = json.loads(ctl("config", "get", "--json"))["settings"]
    for origin, (key, value) in REMOTE_CONFIG.items():
        assert (settings[key]["value"], settings[key]["origin"]) == (value, origin)
    old_run, old_result = expected["run"], json.loads((release / "result.json").read_text())
    result = ctl("run", "stop", "--device", old_run["device"], "--run", old_run["id"], "--budget", "frames>1", "--json")
    assert as_known_to(old_result, json.loads(result)) == old_result
    assert json.loads(ctl("runs", "--json"))["id"] == old_run["id"] and not (agent.state_dir / "runs").exists()
    ctl("pull", "--run", old_run["id"], "-o", tmp_path / "run.pftrace")
    assert frame_counts(tmp_path / "run.pftrace") == old_run["frames"]
    if release.name == "0.1.0":
        refused = run("jankctl", "pull", "--run", old_run["id"], "--raw", "-o", tmp_path / "run.raw", "--broker",
                      broker.url, "--rack", "lab", status=1)
        assert "kept no raw bytes" in refused.stderr
    assert not watch.messages("gap") and not list(agent.state_dir.rglob("*.corrupt"))


def test_a_bridge_takes_over_its_queue(release, expected, broker, keep):
    hooks = Hooks()
    (release / "receivers.conf").write_text(f"[webhook:team]\nurl = {hooks.url}/team\n")
    bridge = keep(Bridge, broker.url, "--receivers", release / "receivers.conf", "--state-dir", release / "bridge")
    if f"dropped {len(expected['firing'])} notifications that had waited for over a week" not in bridge.stderr:
        wait_for(lambda: {request.body["id"] for request in hooks.requests} == set(expected["firing"]))
    assert not list(release.glob("bridge/*.corrupt"))
