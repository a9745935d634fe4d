"""An ARM build, under qemu, gives the answers of the native one. `./run cross` builds it and runs this."""

import gzip
import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import emulated
import segments
from broker_tools import listing
from harness import DEADLINE_S, PROJECT, Child, binary, run, wait_for
from secure_broker import SecureBroker

ARCH = os.environ.get("JANKD_CROSS")
OUTPUTS = ("frames", "per-second", "out", "html", "markdown")
NO_PHONES = {"android": {"adb": "off"}, "ios": {"usbmuxd": "off"}}
YEAR_2040_S = 2_208_988_800

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not ARCH, reason="./run cross runs it")]


@pytest.fixture(scope="module")
def on_arm(tmp_path_factory):
    """Within `with on_arm():`, the harness starts the ARM programs."""
    folder = emulated.emulate(ARCH, (PROJECT / f"build/cross-{ARCH}/bin").glob("jank*"), tmp_path_factory.mktemp(ARCH))

    @contextmanager
    def switch():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JANKD_BIN", str(folder))
            yield
    return switch


@pytest.fixture
def same_answers(on_arm, tmp_path):
    """Compares all that the two builds' `analyze` print and write, and returns the report unless both refuse."""
    def answers(capture):
        options = [f"--{name}={tmp_path / name}" for name in OUTPUTS]
        done = subprocess.run([binary("jankd"), "analyze", "--json", *options, capture], capture_output=True,
                              timeout=DEADLINE_S, check=False)
        found = {"status": done.returncode, "json": done.stdout, "stderr": done.stderr}
        for path in filter(Path.exists, map(tmp_path.joinpath, OUTPUTS)):
            found[path.name] = path.read_bytes()
            path.unlink()
        return found

    def compare(capture):
        native = answers(capture)
        with on_arm():
            assert answers(capture) == native, capture
        return json.loads(native["json"]) if native["status"] == 0 else None
    return compare


def test_the_corpus(same_answers, corpus):
    """Files that are no captures must be refused alike."""
    files = [path for folder in ("android/perfetto", "android/systrace", "android/dumpsys", "ios/dtx")
             for path in sorted(corpus(folder).iterdir())]
    reports = list(filter(None, map(same_answers, files)))
    assert {report["source"]["kind"] for report in reports} >= {"perfetto", "systrace", "dtx"}


def test_the_fixtures(same_answers):
    for path in (PROJECT / "fixtures/formats").iterdir():
        assert same_answers(path)


@pytest.mark.parametrize("options", ["--scenario cause-mixed --profile deep", "--scenario janky --hz 120",
                                     "--scenario rate-switch --surface-frames --android 11",
                                     "--scenario cause-cpu_capped --profile deep --format systrace --seconds 5",
                                     "--format framestats", "--scenario game-janky --format latency"])
def test_generated_captures_whole_and_cut(same_answers, generate, options):
    capture, _ = generate(*options.split())
    assert same_answers(capture)["frames"]["total"] > 100
    packed = gzip.compress(capture.read_bytes())
    capture.write_bytes(packed[:len(packed) // 2])
    assert same_answers(capture)["losses"]["wrapping_cut"] == 1


def test_frames_beyond_4_gib_of_a_file(same_answers, generate, tmp_path):
    capture, _ = generate("--scenario", "cause-mixed", "--profile", "deep", "--seconds", "5")
    content, large = capture.read_bytes(), tmp_path / "large"
    with large.open("wb") as file:
        file.write(b"\x0a\x02\x50\x01")  # An empty packet, by which the file is known.
        for _ in range(2):  # A packet of 2 GiB, which is a hole in the file.
            file.write(b"\x0a\x80\x80\x80\x80\x08")
            file.seek(1 << 31, os.SEEK_CUR)
        file.write(content)
    plain, shifted = same_answers(capture), same_answers(large)
    assert shifted["losses"] == {"oversized_packets": 2}
    assert shifted["frames"] == plain["frames"] and shifted["worst_frames"] == plain["worst_frames"] != []


def test_dates_after_2038(on_arm, broker, start_agent, tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "WALL_S", YEAR_2040_S)
    segments.write_segments(tmp_path / "state/recordings", "phone", 2, 100)
    for path in (tmp_path / "state/recordings").iterdir():
        os.utime(path, (YEAR_2040_S, YEAR_2040_S))
    with on_arm():
        agent = start_agent(broker, {"agent": {"state_dir": tmp_path / "state"}, "recording": {"min_free": "0B"}})
        wait_for(lambda: "connected" in agent.stderr and listing("racks", broker), "the rack")
        assert "2040-01-01T00:00:00Z" in run("jankctl", "sessions", "--broker", broker.url).stdout
        assert "lies in the future" in run("jankctl", "pull", "--broker", broker.url, "--rack", "lab", "--device",
                                           "phone", "-o", tmp_path / "out", "--from", "2040-01-01T00:00:00Z",
                                           status=1).stderr


def test_a_rack_whose_clock_is_past_2038(on_arm, keep, start_lab, start_agent):
    """libfaketime moves qemu's clock, but not the times that the kernel gives files."""
    secure = keep(SecureBroker, certificate_days=7000)
    secure.start()
    lab = start_lab("--phones", "android=1,ios=1", "--ios-versions", "17.4", "--speed", 2)
    future = {"LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))), "NO_FAKE_STAT": "1",
              "FAKETIME": f"+{YEAR_2040_S - int(time.time())}", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    watch = keep(Child, [str(word) for word in (binary("jankctl"), "watch", "--json", *secure.as_user("viewer"))])
    with on_arm():
        agent = start_agent(lab, emulated.CONFIG | {
            "broker": {"url": secure.url, **secure.authority.issue("lab", days=7000)}, "summary": {"period": "2s"}},
            env=future)

    def published(kind, epoch):
        assert agent.running, agent.stderr
        messages = [json.loads(line) for line in watch.stdout.splitlines(keepends=True) if line.endswith("\n")]
        return {each["device"] for each in messages
                if each["type"] == kind and each["epoch"] >= epoch and each["wall_ns"] >= YEAR_2040_S * 10**9}

    wait_for(lambda: published("alert", 1) == set(lab.serials), "alerts of 2040")
    assert agent.stop() == 0
    for path in agent.state_dir.rglob("*"):
        os.utime(path, (YEAR_2040_S, YEAR_2040_S))
    agent.start()
    wait_for(lambda: published("summary", 2) == set(lab.serials), "summaries from the same store")
    assert agent.stop() == 0 and not list(agent.state_dir.rglob("*.corrupt"))
    assert "no history" not in agent.stderr and "no recording" not in agent.stderr

    secure.stop()
    secure.authority.issue("broker", "localhost", days=365)
    secure.start()
    agent.start()
    wait_for(lambda: "the broker's certificate expired" in agent.stderr, "a certificate of today to be refused")


def test_a_live_rack_whose_state_moves_between_the_builds(on_arm, same_answers, start_lab, start_agent, start_watch,
                                                          tmp_path):
    lab = start_lab("--phones", "android=1,ios=2", "--ios-versions", "15,26", "--profile", "deep", "--speed", 2)
    native_watch = start_watch(lab)
    with on_arm():
        watch = start_watch(lab)
        agent = start_agent(lab, {"summary": {"period": "2s"}, "recording": {"record": "always"}} | emulated.CONFIG)
    for serial in lab.serials:
        watch.wait_for("alert", device=serial, rule="missed_frames")
    commands = b"".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in agent.children()).decode()
    assert [commands.count(f"/jankd-{kind}.{ARCH}") for kind in ("android", "ios")] == [1, 2]
    assert agent.stop() == 0
    for each in watch, native_watch:
        each.wait_for("status", online=False, reason="stopped")
    for serial in lab.serials:
        for kind in "summary", "alert":
            assert watch.messages(kind, device=serial) == native_watch.messages(kind, device=serial)

    def pull(serial):
        run("jankctl", "pull", "--broker", lab.url, "--rack", "lab", "--device", serial, "--last", "1h", "-o",
            tmp_path / "pulled")
        return (tmp_path / "pulled").read_bytes()

    native_agent = start_agent(lab, NO_PHONES)
    wait_for(lambda: watch.messages("status")[-1]["online"], "the native rack")
    traces = {}
    for serial in lab.serials:
        with on_arm():
            traces[serial] = pull(serial)
        frames = same_answers(tmp_path / "pulled")["frames"]
        assert (frames["total"], frames["missed"]) == (watch.total(device=serial), watch.total("missed", device=serial))
    assert native_agent.stop() == 0
    wait_for(lambda: not watch.messages("status")[-1]["online"], "the native rack to stop")

    agent.configure(NO_PHONES)
    agent.start()
    wait_for(lambda: watch.messages("status")[-1]["online"], "the ARM rack")
    assert {serial: pull(serial) for serial in lab.serials} == traces
    assert len({message["store_id"] for message in watch.messages("summary") + watch.messages("state")}) == 1
    assert not list(agent.state_dir.rglob("*.corrupt"))
