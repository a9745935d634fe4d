"""The Android test phone answers Debian's adb server as a phone does, and what it sends is its scenario."""

import csv
import gzip
import json
import zlib
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from adb_client import Consumer, ShellCommand, devices
from harness import Lab, run, wait_for
from phones import scenarios
from phones.android import trace_config, untidiness, wire
from phones.android.trace_config import FRAME_TIMELINE, FTRACE, PROCESS_STATS, SURFACE_FRAMES
from phones.android.wire import Message
from phones.clock import MS, SECOND
from phones.playback import Playback

LIGHT = trace_config.encode([FRAME_TIMELINE, PROCESS_STATS])
VERSIONS = (9, 11, 12, 13, 15)


class Phone:
    def __init__(self, lab, number=1):
        self.lab, self.adb, self.serial = lab, lab.description["adb"], lab.serials[number - 1]

    def poke(self, *words):
        return self.lab.poke(self.serial, *words)

    def state(self):
        return devices(self.adb).get(self.serial)

    def run(self, line, stdin=b""):
        return ShellCommand(self.adb, self.serial, line, stdin).finish()

    def text(self, line):
        return self.run(line)[1].decode()

    def consumer(self, config=None):
        consumer = Consumer(self.adb, self.serial)
        if config:
            consumer.enable(config)
            consumer.call("QueryServiceState")
        return consumer

    def wait(self, seconds):
        self.lab.wait_for_phone_time(seconds, self.serial)

    def sources(self):
        (state,) = self.consumer().call("QueryServiceState")
        return {source.message(1).text(1) for source in state.message(1).messages(2)}


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """A phone of each release, for tests that leave them as they were."""
    lab = Lab(tmp_path_factory.mktemp("lab"), "--phones", "android=5", "--android", ",".join(map(str, VERSIONS)),
              "--scenario", "smooth", "--speed", 10)
    yield {version: Phone(lab, number) for number, version in enumerate(VERSIONS, 1)}
    assert lab.stop() == 0
    assert "Traceback" not in lab.stderr


def rows(packets, member):
    return [packet.message(76).message(member) for packet in packets if member in packet.message(76)]


def packets_of(trace):
    return Message(trace).messages(1)


def ftrace_events(packets):
    return [event for packet in packets for event in packet.message(1).messages(2)]


def markers(packets):
    return [event.message(3).text(2) for event in ftrace_events(packets) if 3 in event]


def frames_of(name, seconds, hz=60):
    return Playback(name, 0, hz).presented_by(seconds * SECOND)


def test_janky_is_bad_for_eight_seconds_of_each_forty():
    frames = frames_of("janky", 80)
    bad = [frame for frame in frames if 3 <= frame.vsync_ns / SECOND % 40 < 11]
    assert sum(frame.missed for frame in bad) == sum(frame.missed for frame in frames) > len(bad) / 4
    assert sum(later.present_ns - earlier.present_ns > 125 * MS for earlier, later in pairwise(bad[:200])) >= 4
    assert frames == frames_of("janky", 80)


@pytest.mark.parametrize("name, start, end, fps", [
    ("smooth", 1, 11, 60), ("idle", 0, 10, 0), ("still-animate", 0, 10, 0), ("still-animate", 11, 24, 30),
    ("video-24", 1, 11, 24), ("game-slowdown", 61, 99, 35), ("game-slowdown", 101, 120, 60),
    ("rate-switch", 16, 29, 120)])
def test_scenarios_draw_at_their_rates(name, start, end, fps):
    shown = [frame for frame in frames_of(name, end) if frame.present_ns > start * SECOND]
    assert len(shown) / (end - start) == pytest.approx(fps, abs=0.7)


def test_a_quiet_day_is_seldom_late_and_by_much_only_at_launches():
    frames = frames_of("quiet-day", 300)
    assert 0 < sum(frame.missed for frame in frames) < 0.023 * len(frames)
    assert {frame.first_in_window for frame in frames if frame.late_vsyncs * frame.period_ns > 60 * MS} == {True}


def test_a_phone_is_about_as_untidy_as_the_recordings(generate, corpus, tmp_path):
    recorded = untidiness.shares(corpus(f"android/expected/android{name}.frames.csv")
                                 for name in ("12-startup", "13-scroll", "15-startup"))
    run("jankd", "analyze", generate("--scenario", "everyday", "--hz", 120, "--seconds", 20)[0],
        "--frames", tmp_path / "frames.csv")
    drawn = untidiness.shares([tmp_path / "frames.csv"])
    for name in recorded.keys() - {"expired"}:  # Only a launch has those.
        assert recorded[name] / 3 < drawn[name] < recorded[name] * 2, name


@pytest.mark.parametrize("android, form", [(13, "perfetto"), (11, "perfetto"), (13, "systrace"), (9, "framestats")])
def test_other_windows_add_no_pictures_and_a_smooth_phone_passes(generate, android, form):
    capture, _ = generate("--scenario", "smooth", "--seconds", 12, "--android", android, "--format", form)
    report = json.loads(run("jankd", "analyze", capture, "--json", "--budget", "missed_percent<1").stdout)
    assert all(58 <= fps <= 62 for fps in report["fps"]["per_second"][:11]), report["fps"]["per_second"]


def test_the_shell_quotes_pipes_and_fails_like_a_shell(releases):
    phone = releases[13]
    assert phone.run("""echo 'a;b'\\''c' "d e"; nope || echo x | grep -e y -e x && getprop ro.build.version.sdk""") == (
        0, b"a;b'c d e\nx\n33\n", b"/system/bin/sh: nope: inaccessible or not found\n")
    assert phone.run("echo SurfaceView[a](BLAST)#1")[0] == 2
    assert phone.poke("status")["unknown_commands"] == [["nope"], ["echo SurfaceView[a](BLAST)#1"]]
    assert "(RenderThread)" in phone.text("cat /proc/4100/task/*/stat")


def test_each_release_offers_only_what_it_has(releases):
    with pytest.raises(ConnectionRefusedError):
        releases[9].consumer()
    assert releases[9].run("perfetto --query-raw")[0] == 1
    assert releases[12].sources() - releases[11].sources() == {FRAME_TIMELINE}
    for version, clock in ((12, 3), (13, 6)):
        consumer = releases[version].consumer(LIGHT)
        releases[version].wait(0.5)
        assert {packet.number(58) for packet in consumer.flush_and_read() if 76 in packet} == {clock}


@pytest.mark.parametrize("version, columns", [(9, 16), (11, 17), (13, 23), (15, 24)])
def test_the_dumps_hold_the_latest_frames(releases, version, columns):
    phone, layer = releases[version], releases[version].poke("status")["layer"]
    assert layer in phone.text("dumpsys SurfaceFlinger --list")
    phone.run(f"dumpsys SurfaceFlinger --latency '{layer}'")
    wait_for(lambda: phone.poke("status")["frames_drawn"] > 140)
    period, *table = phone.text(f"dumpsys SurfaceFlinger --latency '{layer}'").strip().splitlines()
    presents = [int(row.split("\t")[1]) for row in table[:-1]]
    assert len(table) == 127
    assert {round((later - earlier) / int(period)) for earlier, later in pairwise(presents)} == {1}
    assert phone.text("dumpsys SurfaceFlinger --latency wrong") == f"{period}\n"
    table = phone.text("dumpsys gfxinfo com.example.shop framestats").split("---PROFILEDATA---\n")[1].splitlines()
    assert len(table) == 121 and {row.count(",") for row in table} == {columns}


def test_overlapping_sessions_give_the_scenario_with_the_same_cookies(start_lab):
    phone = Phone(start_lab("--speed", 10))
    first, second = phone.consumer(LIGHT), phone.consumer(LIGHT)
    phone.wait(6)
    packets = first.flush_and_read()
    frames, truth = rows(packets, 4), phone.poke("frames")
    assert [(row.number(2), row.number(4), row.number(9) == 64) for row in frames] == [
        (frame["token"], frame["pid"], bool(frame["causes"])) for frame in truth[:len(frames)]]
    assert len(rows(packets, 5)) == 2 * (len(frames) + len(rows(packets, 2))) - 1, "the last end is held back"
    assert [packet.blob(33) for packet in packets if 33 in packet] == [LIGHT]
    assert not any(1 in packet or 57 in packet for packet in packets)
    status = phone.poke("status")
    assert status["frames_sent"] == len(frames)
    assert status["missed_sent"] == sum(row.number(9) in (4, 64) or row.number(6) == 4 for row in frames)
    assert status["missed_sent"] > 10
    assert frames[-1].number(1) in [row.number(1) for row in rows(second.flush_and_read(), 4)]
    first.close()
    second.close()
    wait_for(lambda: not phone.poke("status")["sessions"], "closed sockets to free their sessions")


def test_traced_keeps_its_limits(releases):
    phone = releases[15]

    def ending(config):
        consumer = phone.consumer()
        return next(consumer.results(consumer.enable(config)))

    assert ending(trace_config.encode([FRAME_TIMELINE], duration_ms=300)).fields == {1: [1]}
    assert "too long" in ending(trace_config.encode([], duration_ms=8 * 86_400_000)).text(3)
    wait_for(lambda: not phone.poke("status")["sessions"])
    held = [phone.consumer(trace_config.encode([FRAME_TIMELINE], name=str(n), buffer_kb=8)) for n in range(5)]
    assert "already exists" in ending(trace_config.encode([], name="0")).text(3)
    assert "Too many" in ending(LIGHT).text(3)
    held[0].flush_and_read()
    phone.wait(1)
    assert [packet.number(42) for packet in held[0].flush_and_read() if 76 in packet][:2] == [1, 0]


def test_ftrace_gives_only_what_was_asked_for_and_allowed(start_lab):
    phone = Phone(start_lab("--speed", 10, "--scenario", "cause-lock"))
    phone.poke("forbid", "block/block_rq_issue")
    phone.poke("mute", "power/cpu_frequency")
    consumer = phone.consumer(trace_config.encode([FTRACE], categories=("dalvik",), events=(
        "binder/binder_transaction", "block/block_rq_issue", "power/cpu_frequency", "no/such")))
    phone.wait(4)
    packets = consumer.flush_and_read()
    assert {field for event in ftrace_events(packets) for field in event.fields} == {1, 2, 3, 50}
    assert any("monitor contention" in text for text in markers(packets))
    assert not any("doFrame" in text for text in markers(packets))
    (stats,) = [packet.message(34) for packet in packets if 34 in packet]
    assert (stats.texts(6), stats.texts(7)) == (["no/such"], ["block/block_rq_issue"])
    phone.poke("lose-events")
    wait_for(lambda: any(packet.message(1).number(3) for packet in consumer.flush_and_read()))


def test_the_frame_timeline_has_only_a_games_first_frame(start_lab):
    phone = Phone(start_lab("--speed", 10))
    phone.poke("scenario", "game")
    config = trace_config.encode([FRAME_TIMELINE, SURFACE_FRAMES], duration_ms=2000)
    status, trace, _ = phone.run("perfetto -c - -o -", config)
    packets = packets_of(trace)
    events = [packet.message(57).message(1) for packet in packets if 57 in packet]
    assert status == 0 and rows(packets, 2) and len(rows(packets, 4)) == 1
    assert {event.text(3) for event in events} == {
        "SurfaceView[com.example.game/com.example.game.MainActivity](BLAST)#104"}
    assert sum(event.number(2) == 8 for event in events) == pytest.approx(116, abs=2)
    endless = ShellCommand(phone.adb, phone.serial, "perfetto -c - -o -", LIGHT)
    wait_for(lambda: phone.text("pidof perfetto"))
    phone.poke("kill-perfetto")
    assert endless.finish()[:2] == (137, b"")


def test_a_phone_misbehaves_on_request(start_lab):
    lab = start_lab("--speed", 30, "--scenario", "idle")
    phone = Phone(lab)
    for action, state in (("unplug", None), ("plug", "device"), ("unauthorized", "unauthorized"),
                          ("authorize", "device")):
        phone.poke(action)
        wait_for(lambda: phone.state() == state, f"{state} after {action}")
    consumer = phone.consumer(LIGHT)
    phone.poke("freeze")
    request = consumer.send("DisableTracing")
    phone.wait(3)
    assert phone.poke("status")["sessions"][0]["running"]
    phone.poke("thaw")
    list(consumer.results(request))
    phone.poke("garbage")
    with pytest.raises(ValueError, match="a frame of"):
        consumer.call("Flush")
    phone.poke("break", "consumer")
    with pytest.raises(ConnectionRefusedError):
        phone.consumer()
    phone.poke("update", 11)
    wait_for(lambda: phone.state() == "device")
    assert phone.text("getprop ro.build.version.sdk") == "30\n"
    assert float(phone.text("cat /proc/uptime").split()[0]) < 3600
    lab.poke("adb", "kill")
    lab.poke("adb", "start")
    assert phone.state() == "device"
    with pytest.raises(ValueError, match="it can: status"):
        phone.poke("dance")


def test_a_replay_delivers_exactly_the_files_rows(start_lab, generate, tmp_path):
    recorded = generate("--seconds", 4, "--android", 12)[0].read_bytes()
    packed = tmp_path / "packed.gz"
    packed.write_bytes(gzip.compress(wire.blob(1, wire.blob(50, zlib.compress(recorded)))))
    phone = Phone(start_lab("--trace", packed, "--speed", 10))
    consumer, packets = phone.consumer(LIGHT), []
    wait_for(lambda: packets.extend(consumer.flush_and_read()) or phone.poke("status")["replay_done"])

    def timeline(packets):
        return [(packet.number(8), packet.blob(76)) for packet in packets if 76 in packet]

    assert timeline(packets) == timeline(packets_of(recorded))
    assert any(b"com.example.shop" in packet.blob(2) for packet in phone.consumer(LIGHT).flush_and_read())


def test_a_loop_has_fresh_times_and_tokens(start_lab, generate):
    recorded, _ = generate("--seconds", 1, "--profile", "deep")
    phone = Phone(start_lab("--trace", recorded, "--loop", "--speed", 5))
    consumer = phone.consumer(trace_config.encode([FRAME_TIMELINE, FTRACE]))
    phone.wait(3.5)
    packets = consumer.flush_and_read()
    tokens = [row.number(2) for row in rows(packets, 4)]
    starts = [packet.number(8) for packet in packets if 4 in packet.message(76)]
    assert len(tokens) > 150 and tokens == sorted(set(tokens)) and starts == sorted(set(starts))
    frames = {int(event.message(3).text(2).split()[1]): event.number(1)
              for event in ftrace_events(packets) if "doFrame" in event.message(3).text(2)}
    assert all(abs(frames[token] - start) < MS for token, start in list(zip(tokens, starts))[:150] if token in frames)
    assert len(frames.keys() & tokens[:150]) > 140, "a ripple has no doFrame"


def test_a_real_trace_is_replayed_whole(start_lab, corpus):
    with corpus("android/expected/android13-scroll.frames.csv").open() as table:
        expected = Counter(row["kind"] for row in csv.DictReader(table))
    phone = Phone(start_lab("--trace", corpus("android/perfetto/android13-scroll.pftrace"), "--speed", 30))
    consumer, packets = phone.consumer(LIGHT), []
    wait_for(lambda: packets.extend(consumer.flush_and_read()) or phone.poke("status")["replay_done"])
    assert {"surface": len(rows(packets, 4)), "display": len(rows(packets, 2))} == expected


@pytest.mark.parametrize("scenario, hz", [
    ("cause-mixed", 120), ("cause-buffer_wait", 60), ("cause-compositor_cpu", 60), ("cause-gpu", 120),
    ("cause-main_thread_busy", 165)])
def test_kernel_events_are_a_possible_history(generate, scenario, hz):
    """Only the thread on a CPU acts there, no thread is on two, and slices nest."""
    trace, truth = generate("--scenario", scenario, "--hz", hz, "--seconds", 6, "--profile", "deep",
                            "--format", "systrace")
    on_cpu, depth = Counter(), Counter()
    for line in trace.read_text().splitlines()[5:]:
        tid, cpu = int(line[17:22]), line[32:35]
        assert on_cpu[cpu] == tid or "_frequency" in line, line
        if "sched_switch" in line:
            entering = int(line.partition("next_pid=")[2].split()[0])
            assert entering == 0 or entering not in on_cpu.values(), line
            on_cpu[cpu] = entering
        depth[tid] += (": B|" in line) - (": E|" in line)
        assert 0 <= depth[tid] <= 6, line
    with truth.open() as table:
        causes = {cause for row in csv.DictReader(table) for cause in row["causes"].split("+") if cause}
    assert causes == set(scenarios.find(scenario).cycle[1].jank.causes)


def test_a_lab_leaves_nothing_behind(start_lab):
    lab = start_lab("--phones", "android=1,ios=1")
    servers, sockets = lab.children(), Path(lab.description["control"]).parent
    assert len(servers) == 2 and lab.status("ios-1")["frames_sent"] == 0
    assert lab.stop() == 0
    assert not sockets.exists() and not any(Path(f"/proc/{pid}").exists() for pid in servers)
