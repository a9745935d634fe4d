"""jankctl pull, of segments whose every byte is known: cuts, damage, holes and mistakes."""

import hashlib
import json
import re
import signal
import time
from pathlib import Path

import pytest

from broker_tools import listing
from harness import Child, binary, run, wait_for
from segments import SECOND, WALL_S, write_segments

DEVICE = "it's a phone"


@pytest.fixture
def start_rack(broker, start_agent, tmp_path):
    def start():
        agent = start_agent(broker, {"agent": {"state_dir": tmp_path / "state"}, "recording": {"min_free": "0B"}})
        wait_for(lambda: "connected" in agent.stderr and listing("racks", broker), "the rack")
        return agent
    return start


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state/recordings"


def pull_options(broker, out, first, last):
    return ["pull", "--json", "--broker", broker.url, "--rack", "lab", "--device", DEVICE, "-o", str(out),
            "--from", f"@{WALL_S + first}", "--to", f"@{WALL_S + last}"]


def missing(done):
    return [(gap["reason"], gap["from_ms"] // 1000 - WALL_S, gap["duration_ns"] // SECOND)
            for gap in json.loads(done.stdout)["missing"]]


def peak_kib(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_a_pull_arrives_intact_though_jankctl_the_broker_and_jankd_are_killed(count, broker, keep, start_rack, folder,
                                                                              tmp_path):
    expected = b"".join(write_segments(folder, DEVICE, count, 105_000))
    agent = start_rack()
    idle_kib = peak_kib(agent.process)
    out, began = tmp_path / "out", time.monotonic()
    pull = keep(Child, [str(binary("jankctl")), *pull_options(broker, out, 0, count * 10)])

    def pause_at(share):
        """So that the cut falls inside the pull, however fast that is."""
        while len(list(tmp_path.glob("out.part/*.segment"))) < share * count:
            assert pull.running, pull.stderr
            time.sleep(0.002)
        pull.process.send_signal(signal.SIGSTOP)

    pause_at(0.2)
    pull.kill()
    first = min(tmp_path.glob("out.part/*.segment"), key=lambda path: int(path.stem))
    first.write_bytes(first.read_bytes()[:-5] + b"wrong")
    pull.start()
    pause_at(0.4)
    broker.kill()
    broker.start()
    pull.process.send_signal(signal.SIGCONT)
    pause_at(0.7)
    busy_kib = peak_kib(agent.process)
    agent.kill()
    agent.start()
    pull.process.send_signal(signal.SIGCONT)

    assert pull.wait(600) == 0 and "resuming at" in pull.stderr
    assert hashlib.sha256(out.read_bytes()).digest() == hashlib.sha256(expected).digest()
    assert not missing(pull) and not list(tmp_path.glob("out.part"))
    assert busy_kib - idle_kib < 3 * 1024
    print(f"{len(expected)} bytes in {time.monotonic() - began:.1f} s; jankd's peak {idle_kib} -> {busy_kib} KiB")


def test_a_range_that_is_partly_gone_gives_the_rest_and_says_what_is_missing(broker, start_rack, folder, tmp_path):
    traces = write_segments(folder, DEVICE, 300, 100)
    files = [folder / f"{number + 2}.pftrace.zst" for number in range(300)]
    files[0].unlink()
    files[4].write_bytes(files[4].read_bytes()[:-400])  # a power cut
    start_rack()
    files[2].unlink()  # while jankd runs
    files[6].write_bytes(files[6].read_bytes()[:-170] + bytes(170))

    out = tmp_path / "out"
    done = run("jankctl", *pull_options(broker, out, 3, 3005))
    assert missing(done) == [("not_kept", 3, 7), ("not_kept", 20, 10), ("not_kept", 47, 3), ("damaged", 69, 1),
                             ("not_kept", 3000, 5)]
    assert done.stderr.count("missing: ") == 5 and "fetched again" in done.stderr
    assert all(traces[number] in out.read_bytes() for number in (1, 3, 5)) and out.read_bytes().endswith(
        b"".join(traces[7:]))
    assert json.loads(run("jankd", "analyze", "--json", out).stdout)["losses"] == {"recording_gaps": 3}

    done = run("jankctl", *pull_options(broker, out, 103, 115))
    assert json.loads(done.stdout)["duration_ns"] == 12 * SECOND and not missing(done)
    assert f"has nothing of {DEVICE}" in run("jankctl", *pull_options(broker, out, 5000, 5010), status=1).stderr
    assert not out.exists(), "the earlier session does not pass for this one"
    assert out.with_name(out.name + ".old").stat().st_size == json.loads(done.stdout)["bytes"], "nor is it lost"
    stretches = [(line["from_ms"] // 1000 - WALL_S, line["to_ms"] // 1000 - WALL_S)
                 for line in listing("sessions", broker)]
    assert stretches == [(10, 3000)]


def test_segments_of_a_newer_jankd_are_left_alone(broker, start_rack, folder):
    write_segments(folder, DEVICE, 1, 100, version=2)
    start_rack()
    assert not listing("sessions", broker) and (folder / "2.pftrace.zst").exists()


def test_mistakes_are_named(broker, start_rack, tmp_path):
    start_rack()
    out = tmp_path / "out"
    for status, words, options in [
        (2, "name one of", ["-o", out]),
        (2, "name one of", ["-o", out, "--alert", "1", "--run", "2"]),
        (2, "needs --device", ["-o", out, "--last", "1m"]),
        (2, "is no time", ["-o", out, "--device", "x", "--from", "yesterday"]),
        (2, "not after", ["-o", out, "--device", "x", "--from", "1m", "--to", "2m"]),
        (2, "name a file", ["--alert", "1"]),
        (1, "plain file", ["-o", tmp_path, "--alert", "1"]),
        (1, "cannot write", ["-o", tmp_path / "no/out", "--alert", "1"]),
        (1, "recording of alert ../'1", ["-o", out, "--alert", "../'1"]),
        (1, "no recording of x", ["-o", out, "--rack", "lab", "--device", "x", "--last", "1m"]),
    ]:
        assert words in run("jankctl", "pull", "--broker", broker.url, *options, status=status).stderr, options
    assert not list(tmp_path.glob("out*"))
