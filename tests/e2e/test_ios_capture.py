"""jankd captures test iPhones, says why when it cannot, and recovers unaided."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from harness import wait_for
from phones.ios.instruments.activity import RESET_EVERY_FRAMES

PHONE = "ios-1"
NOBODY = 65534
RECORDED_GAUGES = {"fps": [51, 59, 60], "gpu_device": [8, 12, 11], "gpu_renderer": [8, 12, 11],
                   "gpu_tiler": [8, 12, 11], "gpu_memory_used_bytes": [66666496, 42074112, 45318144],
                   "gpu_memory_allocated_bytes": [91455488, 80969728, 80429056]}

# When the process that plays a fast phone waits for the CPU, the phone seems to stand still for seconds.
OF_A_STALLED_LAB = {"phone_clock_steps"}


class Rig:
    """A lab with one iPhone, jankd, and what it publishes."""

    def __init__(self, lab, agent, watch):
        self.lab, self.agent, self.watch = lab, agent, watch

    def poke(self, *words):
        return self.lab.poke(PHONE, *words)

    def ledger(self):
        return self.lab.status(PHONE)

    def reaches(self, state, where=bool):
        def latest():
            last = self.watch.messages("state")[-1:]
            return last[0] if last and last[0]["state"] == state and where(last[0]) else None
        return wait_for(latest, f"the state {state}")

    def next_summary(self, where=bool):
        seen = len(self.watch.messages("summary"))
        return wait_for(lambda: next(filter(where, self.watch.messages("summary")[seen:]), None), "a new summary")

    def frames_flow(self):
        """Waits for a summary with frames that was closed from now on, not merely one that was on its way."""
        self.reaches("capturing")
        now_ns = time.time_ns()
        return self.watch.wait_for(
            "summary", lambda summary: summary["wall_ns"] > now_ns and (summary["frames"] or {}).get("total"))

    def lost(self, name=None):
        return sum(count for summary in self.watch.messages("summary") for loss, count in summary["losses"].items()
                   if loss == name or not (name or loss in OF_A_STALLED_LAB))

    def points(self):
        summaries = self.watch.messages("summary")
        return [point for summary in summaries for point in (summary["fps"] or {}).get("points", [])]

    def gauge(self, name):
        return [value for summary in self.watch.messages("summary") for value in summary["gauges"].get(name, [])]

    def finish(self):
        """Stops jankd, waits for its last word, and returns the phone's ledger."""
        assert self.agent.stop() == 0
        self.watch.wait_for("status", online=False)
        ledger = self.ledger()
        assert (ledger["host_errors"], ledger["pairing_attempts"]) == (0, 0), ledger["last_host_errors"]
        assert ledger["merged_tunnel_writes"] == 0
        assert self.watch.messages("status")[-1]["worker_restarts"] == 0
        return ledger


@pytest.fixture
def start_iphone(start_lab):
    def start(version="15", scenario="smooth", speed=5, **settings):
        choices = [word for name, value in settings.items() for word in ("--ios-set", f"{name}={value}")]
        return start_lab("--phones", "ios=1", "--ios-versions", version, "--scenario", scenario, "--speed", speed,
                         *choices)
    return start


@pytest.fixture
def capture(start_agent, start_watch):
    def start(lab, **ios):
        watch = start_watch(lab)
        return Rig(lab, start_agent(lab, {"summary": {"period": "2s"}, "ios": {"retry": "100ms", **ios}}), watch)
    return start


def analyze(path):
    return json.loads(harness.run("jankd", "analyze", "--json", path).stdout)


def record(lab, path, *options, status=0):
    return harness.run("jankd-ios", "record", "--output", path, "--set", f"usbmuxd={lab.description['usbmuxd']}",
                       *options, status=status)


def note(state, subject):
    return next((step["reason"] for step in state["steps_down"] if step["rung"] == subject), "")


def test_the_recorded_gauge_is_analysed_and_published_alike(corpus):
    path = corpus("ios/dtx/instrumentsfps.bin")
    report = analyze(path)
    command = harness.phones_command("demo", "--phones", "ios=1", "--ios-dtx", path, "--speed", 4, "--json")
    demo = subprocess.run(command, env=os.environ | harness.PHONES_ENVIRONMENT, capture_output=True, text=True,
                          check=True, timeout=harness.DEADLINE_S)
    summaries = [line for line in map(json.loads, demo.stdout.splitlines()) if line["type"] == "summary"]

    assert (report["source"]["kind"], report["frames"]) == ("dtx", None)
    assert (report["fps"]["source"], report["fps"]["per_second"]) == ("graphics_gauge", [51, 59, 60])
    assert report["gauges"]["gpu_sample_hz"] == [0.991, 0.988, 0.988]
    assert [value for summary in summaries for value in summary["fps"]["per_second"]] == [51, 59, 60]
    for name, values in RECORDED_GAUGES.items():
        assert report["gauges"][name] == values
        assert [value for summary in summaries for value in summary["gauges"].get(name, [])] == values


@pytest.fixture
def start_unprivileged_agent(keep):
    """The project and the test's folder may be closed to other users, so the agent gets a folder of its own."""
    with tempfile.TemporaryDirectory() as name:
        folder, agents = Path(name), []

        def start(lab):
            for program in ("jankd", "jankd-android", "jankd-ios"):
                shutil.copy(harness.binary(program), folder)
            lines = [f"state_dir = {folder}/state" if line.startswith("state_dir") else line
                     for line in lab.config.read_text().splitlines()]
            (folder / "jankd.conf").write_text("\n".join(lines) + "\n")
            command = [f"{folder}/jankd", "run", "--config", f"{folder}/jankd.conf"]
            if os.geteuid() == 0:
                socket = Path(lab.description["usbmuxd"].removeprefix("UNIX:"))
                for path in (folder, socket.parent, socket):
                    os.chown(path, NOBODY, NOBODY)
                command = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *command]
            agents.append(keep(harness.Child, command))
            return agents[-1]
        yield start
        for agent in agents:
            agent.stop()


def test_three_ios_versions_give_exact_counts_and_an_alert_without_root(start_lab, start_unprivileged_agent,
                                                                        start_watch):
    lab = start_lab("--phones", "android=1,ios=3", "--speed", 4)
    watch, agent = start_watch(lab), start_unprivileged_agent(lab)
    for serial in lab.serials:
        watch.wait_for("alert", device=serial, rule="missed_frames", state="firing")
        watch.wait_for("summary", lambda summary: "app_cpu_percent" in summary["gauges"], device=serial)
    assert all("Uid:\t0\t" not in Path(f"/proc/{pid}/status").read_text()
               for pid in [agent.process.pid, *agent.children()])
    assert agent.stop() == 0
    watch.wait_for("status", online=False)

    for name, version in (("ios-1", "15.2.1"), ("ios-2", "17.4.1"), ("ios-3", "26.1")):
        ledger = lab.status(name)
        summaries = watch.messages("summary", device=ledger["serial"])
        gauges = {name: values for summary in reversed(summaries) for name, values in summary["gauges"].items()}
        assert watch.messages("state", device=ledger["serial"], state="capturing", rung="signposts", os_version=version)
        assert watch.total(device=ledger["serial"]) == ledger["frames_sent"]
        assert watch.total("missed", device=ledger["serial"]) == ledger["late_frames_sent"] > 0
        assert {app["name"] for summary in summaries for app in summary["apps"]} == {"Shop"}
        assert {loss for summary in summaries for loss in summary["losses"]} <= OF_A_STALLED_LAB
        assert gauges["gpu_device"][0] > gauges["gpu_renderer"][0] > gauges["gpu_tiler"][0] > 0
        assert [gauges[name][0] for name in ("app_cpu_percent", "app_memory_bytes", "battery_percent",
                                             "battery_celsius", "refresh_hz")] == [37.5, 180 << 20, 87, 32.79, 60]
        assert (ledger["host_errors"], ledger["acknowledgements_owed"], ledger["open_channels"]) == (0, 0, [])


@pytest.mark.parametrize("watermark, still_fps", [("running", 0), ("stopped", None)])
def test_a_still_screen_is_zero_only_by_watermark(start_iphone, capture, watermark, still_fps):
    rig = capture(start_iphone("26", "still-animate", speed=12, watermark=watermark))
    wait_for(lambda: len(rig.points()) >= 60, "still, animation, still, animation, still")
    rig.finish()

    values = [point["value"] for point in rig.points()]
    for second in (*range(3, 8), *range(28, 32), *range(53, 57)):
        assert values[second] == still_fps, values
    for second in (*range(13, 22), *range(38, 47)):
        assert values[second] == pytest.approx(30, abs=1), values
    assert not rig.watch.messages("alert")
    assert not rig.lost()


@pytest.mark.parametrize("version, process_list", [("16", "varied"), ("17.4", "slowest")])
def test_frames_follow_the_app_in_front_among_widgets_and_overlays(start_iphone, capture, version, process_list):
    rig = capture(start_iphone(version, "app-switch", speed=6, **{"process-list": process_list}))
    wait_for(lambda: rig.ledger()["frames_by_app"].get("com.example.shop", 0) > 660, "two switches")
    rig.poke("scenario", "smooth")
    wait_for(lambda: len(rig.points()) >= 36, "a late batch of samples")
    ledger = rig.finish()

    counted = Counter()
    for summary in rig.watch.messages("summary"):
        counted.update({app["name"]: app["frames"]["total"] for app in summary["apps"]})
    assert counted.total() == ledger["frames_sent"]
    assert counted == {name: pytest.approx(ledger["frames_by_app"][f"com.example.{name.lower()}"], abs=4)
                       for name in ("Shop", "News")}
    assert len(rig.gauge("app_memory_bytes")) >= ledger["system_samples"] - 3
    assert set(rig.gauge("app_memory_bytes")) == {180 << 20}
    assert ledger["process_lists"] <= 3 + len(rig.points()) / 4
    assert not rig.lost() and not rig.watch.messages("alert")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["15", "16", "17.4", "26"])
def test_a_quiet_day_raises_nothing(start_iphone, capture, version):
    rig = capture(start_iphone(version, "quiet-day", speed=8))
    for seconds in (100, 200, 310):
        wait_for(lambda: len(rig.points()) >= seconds, f"{seconds} s of the day")
    assert rig.finish()["frames_sent"] == rig.watch.total()
    assert not rig.lost() and not rig.watch.messages("alert")


@pytest.mark.parametrize("version, signposts, why", [("13", "none", "no frame signposts"), ("15", "unknown", "layout")])
def test_without_signposts_the_gauge_is_the_labelled_fallback(start_iphone, capture, version, signposts, why):
    rig = capture(start_iphone(version, speed=10, signposts=signposts))
    state = rig.reaches("capturing", lambda state: state["rung"] == "graphics_gauge")
    summary = rig.next_summary(lambda summary: summary["fps"] and summary["fps"]["average"])
    rig.finish()

    assert why in note(state, "signposts")
    assert (summary["fps"]["source"], summary["fps"]["average"]) == ("graphics_gauge", pytest.approx(60, abs=2))
    assert 0 not in [point["value"] for point in rig.points()]
    assert all(summary["frames"] is None for summary in rig.watch.messages("summary"))
    assert bool(rig.lost("signposts_unknown_layout")) == (signposts == "unknown")


def test_a_frozen_frame_fires_but_a_slow_launch_does_not(start_iphone, capture):
    rig = capture(start_iphone("17.4", "cold-start", speed=15))
    wait_for(lambda: len(rig.points()) >= 20, "three launches")
    assert not rig.watch.messages("alert")
    rig.poke("scenario", "frozen")
    rig.watch.wait_for("alert", rule="frozen_frame", state="firing")


def test_each_obstacle_is_a_state_with_its_fix(start_iphone, capture):
    lab = start_iphone("16")
    lab.poke(PHONE, "untrust")
    rig = capture(lab)
    assert "idevicepair" in rig.reaches("not_trusted")["fix"]
    rig.poke("lock")
    rig.poke("trust")
    assert "Unlock" in rig.reaches("locked")["fix"]
    rig.poke("unlock")
    rig.frames_flow()
    for obstacle, state, fix, remedy in ((["untrust", "stale"], "not_trusted", "Trust", ["trust"]),
                                         (["developer-mode", "off"], "developer_mode_off", "Privacy & Security",
                                          ["developer-mode", "on"]),
                                         (["unmount"], "image_not_mounted", "developer_images", ["mount"])):
        rig.poke(*obstacle)
        assert fix in rig.reaches(state)["fix"]
        rig.poke(*remedy)
        rig.frames_flow()
    rig.finish()
    assert "BEGIN" not in rig.agent.stderr + rig.watch.stdout


def test_the_users_image_is_mounted_again_after_a_reboot(start_iphone, capture, tmp_path):
    image = tmp_path / "images/15.2/DeveloperDiskImage.dmg"
    image.parent.mkdir(parents=True)
    image.write_bytes(bytes(3_000_001))
    rig = capture(start_iphone("15", reboot="unmounts"), developer_images=tmp_path / "images")
    first_epoch = rig.frames_flow()["epoch"]
    rig.poke("reboot")
    assert "DeveloperDiskImage.dmg.signature" in rig.reaches("image_not_mounted")["detail"]
    image.with_suffix(".dmg.signature").write_bytes(bytes(range(128)))

    assert rig.frames_flow()["epoch"] > first_epoch
    assert rig.finish()["image_mounts"] == 1


def test_the_labs_mount_command_is_run_after_a_reboot(start_iphone, capture, tmp_path):
    """iOS 27 shows the image only to CopyDevices, and pymobiledevice3 exits 0 when it fails."""
    lab = start_iphone("27", reboot="unmounts")
    poke = shlex.join(["env", f"PYTHONPATH={harness.PROJECT / 'tests'}",
                       *harness.phones_command("poke", "--dir", lab.directory)])
    script = tmp_path / "mount.sh"
    script.write_text("echo Signing...\necho no ticket for iOS $JANKD_IOS_VERSION >&2\nexit 3\n")
    rig = capture(lab, mount_command=f"sh {script}")
    rig.frames_flow()
    rig.poke("reboot")
    assert rig.reaches("image_not_mounted")["detail"].endswith("status 3: no ticket for iOS 27.0")
    script.write_text("echo ERROR Unable to find the image\n")
    rig.reaches("image_not_mounted", lambda state: state["detail"].endswith("0: ERROR Unable to find the image"))
    assert "mounted the developer image" not in rig.agent.stderr
    script.write_text(f'test -S "$USBMUXD_SOCKET_ADDRESS" && test "$JANKD_USBMUXD" = {lab.description["usbmuxd"]} && '
                      f'{poke} "$JANKD_UDID" mount\n')
    rig.frames_flow()
    assert rig.finish()["image_mounts"] == 1
    assert "mounted the developer image" in rig.agent.stderr


def test_the_mount_command_and_its_children_die_with_a_killed_worker(start_iphone, capture, tmp_path):
    lab = start_iphone("26")
    lab.poke(PHONE, "unmount")
    script, started = tmp_path / "mount.sh", tmp_path / "started"
    script.write_text(f"sleep 200 &\necho $$ $! >> {started}\nwait\n")
    rig = capture(lab, mount_command=f"sh {script}")
    pids = wait_for(lambda: started.exists() and started.read_text().split()[:2], "the command to start")
    (worker,) = rig.agent.children()
    os.kill(worker, signal.SIGKILL)

    def has_ended(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
        except OSError:
            return True
    wait_for(lambda: all(map(has_ended, pids)), "the command to end")


def test_early_ios_17_is_reached_through_any_of_the_daemons(start_iphone, capture, tmp_path):
    lab = start_iphone("17.2", daemon="none")
    assert "tunnel_daemon" in record(lab, tmp_path / "none.dtx", status=1).stderr
    assert not (tmp_path / "none.dtx").exists()
    rig = capture(lab, tunnel_daemon=lab.description["tunnel_daemon"])
    assert "no tunnel to this phone" in rig.reaches("no_tunnel")["detail"]
    for daemon in ("tunneld", "go-ios", "go-ios-userspace"):
        rig.poke("set", "daemon", daemon)
        rig.poke("unmount")
        rig.reaches("image_not_mounted")
        rig.poke("mount")
        rig.frames_flow()
    assert rig.finish()["tunnels"] == 0


def test_a_dead_tunnel_and_a_silent_phone_are_found_out(start_iphone, capture):
    rig = capture(start_iphone("17.4", rsd="waits"), silence="2s")
    rig.frames_flow()
    for fault, remedy in (("kill-tunnel", "status"), ("freeze", "thaw")):
        tunnels, lost = rig.ledger()["tunnels"], rig.lost()
        rig.poke(fault)
        if fault == "freeze":
            rig.reaches("not_answering")
        rig.poke(remedy)
        wait_for(lambda: rig.ledger()["tunnels"] > tunnels, "a new tunnel")
        rig.frames_flow()
        wait_for(lambda: rig.lost() > lost, "a counted gap")


def test_lost_packets_fragments_and_compression_cost_no_frame(start_iphone, capture):
    rig = capture(start_iphone("26", "janky", compression="on", fragments="small"))
    rig.frames_flow()
    rig.poke("drop-packets", 3)
    wait_for(lambda: rig.ledger()["retransmissions"], "a retransmission")
    rig.frames_flow()
    assert rig.finish()["frames_sent"] == rig.watch.total()
    assert not rig.lost()


def test_the_cable_and_usbmuxd_may_go_and_come_back(start_iphone, capture):
    lab = start_iphone("17.4")
    lab.poke(PHONE, "usbmuxd", "stop")
    rig = capture(lab)
    assert rig.watch.wait_for("status", online=True)["problem"] is None
    rig.poke("usbmuxd", "start")
    epochs = [rig.frames_flow()["epoch"]]
    for fault, remedy in ((["bad", "cable"], ["plug"]), (["usbmuxd", "stop"], ["usbmuxd", "start"])):
        rig.poke(*fault)
        rig.reaches("lost")
        rig.poke(*remedy)
        epochs.append(rig.frames_flow()["epoch"])
    assert rig.finish()["host_errors"] == 0
    assert epochs == sorted(set(epochs))
    assert rig.lost("dtx_cut_short") >= 1


# What the phone sends, the loss that it is counted as, and whether it costs the signposts' tap.
BAD_INPUT = [("length", "dtx_bad_header", True), ("short-length", "dtx_bad_length", True),
             ("inner-length", "dtx_bad_length", False), ("magic", "dtx_bad_header", True),
             ("fragment", "dtx_unfinished_message", False), ("cycle", "archive_damaged", False),
             ("class", "dtx_unknown_message", False), ("compression", "dtx_bad_compression", False),
             ("opcode", "trace_unknown_opcode", True), ("long-list", "trace_unknown_opcode", True),
             ("layout", "signposts_unknown_layout", False)]


def test_bad_input_is_counted_and_frames_go_on(start_iphone, capture):
    rig = capture(start_iphone("15", speed=10))
    rig.frames_flow()

    def suffer(*words, costs_tap=False):
        before = rig.ledger()
        rig.poke(*words)
        wait_for(lambda: not costs_tap or (now := rig.ledger())["taps_started"] > before["taps_started"]
                 or now["frames_sent"] > before["frames_sent"] + RESET_EVERY_FRAMES, f"a new start after {words}")
        sent = rig.ledger()["frames_sent"]
        wait_for(lambda: rig.ledger()["frames_sent"] > sent + 120, f"frames after {words}")

    suffer("lose-records", 7, "silently")
    wait_for(lambda: rig.lost("frame_chain_broken") == 1, "a gap")
    suffer("lose-records", 7)
    for kind, _, costs_tap in BAD_INPUT:
        suffer("bad", kind, costs_tap=costs_tap)
    rig.frames_flow()
    assert rig.finish()["instruments_connections"] == 1

    for loss, times in Counter(loss for _, loss, _ in BAD_INPUT).items():
        assert rig.lost(loss) >= times, loss
    assert (rig.lost("signposts_lost_on_phone"), rig.lost("signposts_unknown_layout")) == (7, 60)
    assert rig.lost("frame_chain_broken") >= 5
    assert {round(point["value"] / 60) for point in rig.points() if point["quality"] == "valid"} == {1}
    assert not rig.watch.messages("alert")


# The scenario's cause, and what iOS 15 and 17, which do not log the GPU's time, and 26 make of it.
SPLITS = [("layout", "app_work", "app_work"), ("compositor_cpu", "compositor_cpu", "compositor_cpu"),
          ("gpu", "unknown", "gpu"), ("display", "unknown", "display")]


@pytest.mark.parametrize("hz", [60, pytest.param(120, marks=pytest.mark.slow)])
def test_late_frames_are_split_as_far_as_their_signposts_allow(start_lab, tmp_path, hz):
    lab = start_lab("--phones", "ios=3", "--speed", 600 // hz, "--hz", hz)

    def split(serial):
        for injected, *causes in SPLITS:
            path = tmp_path / f"{serial}-{injected}.dtx"
            lab.poke(serial, "scenario", "smooth")
            taps = lab.status(serial)["taps_started"]
            recording = pool.submit(record, lab, path, "--device", serial, "--duration", f"{hz // 60}s")
            wait_for(lambda: lab.status(serial)["taps_started"] > taps, "the recording to start")
            lab.poke(serial, "scenario", f"cause-{injected}")
            recording.result()
            report, cause = analyze(path), causes[serial == lab.serials[-1]]
            assert report["frames"]["causes"] == {cause: report["frames"]["missed"]}
            assert ("meanwhile GPU" in json.dumps(report["worst_frames"])) == (cause == "unknown")

    with ThreadPoolExecutor(2 * len(lab.serials)) as pool:
        list(pool.map(split, lab.serials))


def test_the_apps_version_is_read_anew_after_a_reinstall(start_iphone, capture):
    rig = capture(start_iphone())
    rig.reaches("capturing", lambda state: state["facts"].get("app_version") == "4.2.0 (420)")
    rig.poke("reinstall", "com.example.shop")
    rig.poke("scenario", "smooth")
    rig.reaches("capturing", lambda state: state["facts"].get("app_version") == "4.2.0 (421)")


def test_gpu_counters_are_off_by_default(start_iphone, capture):
    rig = capture(start_iphone(), context="off")
    rig.reaches("capturing", lambda state: state["facts"].get("gpu_counters") == "not-captured")
    assert rig.ledger()["open_channels"] == ["activitytracetap", "deviceinfo", "graphics.opengl", "mobilenotifications"]


def test_gpu_counters_tell_no_rows_from_rows_that_do_not_fit(start_iphone, capture):
    rig = capture(start_iphone(gpu="no-rows"), gpu_counters="on")
    for mode, word in (("no-rows", "no-rows"), ("misfit", "not-decodable"), ("rows", "valid")):
        assert not rig.gauge("experimental_gpu_queue_depth")
        rig.poke("set", "gpu", mode)
        state = rig.reaches("capturing", lambda state: state["facts"].get("gpu_counters") == word)
    flushes = rig.ledger()["counter_flushes"]

    assert rig.finish()["counter_flushes"] > flushes
    assert state["facts"]["gpu_other_messages"].startswith("[ii] ")
    assert set(map(round, rig.gauge("experimental_gpu_alu_active_per_s"))) == {42_000_000}
    assert set(rig.gauge("experimental_gpu_grc_gpu_cycles")) == {1_000_000}
    assert set(rig.gauge("experimental_gpu_queue_depth")) == {0}


def test_a_recording_replays_to_what_the_phone_sent(start_iphone, tmp_path):
    lab, path = start_iphone("17.4", "janky", gpu="aps"), tmp_path / "phone.dtx"
    record(lab, path, "--duration", "2s", "--set", "gpu_counters=on")
    ledger, report, content = lab.status(PHONE), analyze(path), path.read_bytes()

    assert report["frames"]["total"] == ledger["frames_sent"]
    assert report["frames"]["missed"] == ledger["late_frames_sent"]
    assert (report["source"]["kind"], report["apps"][0]["name"]) == ("dtx", "Shop")
    assert len(report["gauges"]["gpu_tiler"]) == ledger["gauge_samples"] - 1
    assert report["gauges"]["battery_percent"][0] == 87
    assert report["losses"].keys() - OF_A_STALLED_LAB == {"gpu_messages_not_decodable"}
    assert content.startswith(b"JANKDDTX\1\0\0\0") and b"BEGIN" not in content and b"HostID" not in content

    assert "File exists" in record(lab, path, status=1).stderr
    path.write_bytes(content[:len(content) // 2])
    cut = analyze(path)
    assert 0 < cut["frames"]["total"] < report["frames"]["total"] and cut["losses"]["recording_damaged"] == 1
    path.write_bytes(b"JANKDDTX\2" + content[9:])
    assert "format version 2" in harness.run("jankd", "analyze", path, status=1).stderr


def test_recording_is_bounded_and_says_what_is_wrong(start_iphone, tmp_path):
    lab, path = start_iphone(), tmp_path / "phone.dtx"
    assert "lists no iPhone 123" in record(lab, path, "--device", "123", status=1).stderr
    assert "UNIX:/path" in record(lab, path, "--set", "usbmuxd=/a/bare/path", status=2).stderr
    assert "is full" in record(lab, path, "--max-size", "128KiB").stderr
    assert path.stat().st_size <= 128 << 10
    assert analyze(path)["frames"]["total"] > 0
