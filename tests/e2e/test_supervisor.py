"""A fault in one phone or worker costs that phone a counted gap, and nothing else."""

import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from harness import Child, binary, run, wait_for

FAST = {"summary": {"period": "1s"}, "android": {"context": "off"}}


def worker_of(agent, serial):
    def find():
        for pid in agent.children():
            try:
                if Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[-2:-1] == [serial.encode()]:
                    return pid
            except OSError:
                continue
        return None
    return wait_for(find, f"the worker of {serial}")


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def wait_for_frames(watch, serial, epoch=1):
    return watch.wait_for("summary", lambda summary: summary["epoch"] >= epoch and summary["frames"]["total"],
                          device=serial)


def losses(watch, serial):
    counts = {}
    for summary in watch.messages("summary", device=serial):
        for name, count in summary["losses"].items():
            counts[name] = counts.get(name, 0) + count
    return counts


def assert_undisturbed(watch, serial):
    seen = len(watch.messages("summary", device=serial))
    wait_for(lambda: len(watch.messages("summary", device=serial)) > seen, "one more summary")
    summaries = watch.messages("summary", device=serial)
    assert {summary["epoch"] for summary in summaries} == {1}
    assert all(one["end_ns"] == other["start_ns"] for one, other in zip(summaries, summaries[1:]))
    assert losses(watch, serial) == {}
    assert watch.messages("alert", device=serial) == []


def test_a_killed_or_frozen_worker_is_replaced(start_lab, start_watch, start_agent):
    lab = start_lab("--phones", "android=2", "--scenario", "smooth", "--speed", 2)
    victim, other = lab.serials
    watch = start_watch(lab)
    agent = start_agent(lab, FAST | {"agent": {"worker_timeout": "5s", "worker_memory": "100MiB"}})
    wait_for_frames(watch, victim)
    assert f" {100 << 20} " in Path(f"/proc/{worker_of(agent, victim)}/limits").read_text()

    os.kill(worker_of(agent, victim), signal.SIGKILL)
    wait_for_frames(watch, victim, epoch=2)
    frozen = worker_of(agent, victim)
    os.kill(frozen, signal.SIGSTOP)
    wait_for_frames(watch, victim, epoch=3)

    assert has_ended(frozen)
    assert losses(watch, victim) == {"worker_crashed": 1, "worker_hung": 1}
    assert "the worker died of signal 9" in agent.stderr
    assert_undisturbed(watch, other)

    workers = agent.children()
    agent.kill()
    wait_for(lambda: all(map(has_ended, workers)), "the workers to follow their parent")


def test_garbage_or_silence_from_one_phone_leaves_the_other_alone(start_lab, start_watch, start_agent):
    lab = start_lab("--phones", "android=2", "--scenario", "smooth", "--speed", 2)
    victim, other = lab.serials
    watch = start_watch(lab)
    start_agent(lab, FAST | {"android": {"context": "off", "retry": "200ms"},
                             f"device:{victim}": {"capture_stalled_after": "2s"}})
    wait_for_frames(watch, victim)

    lab.poke(victim, "garbage")
    wait_for(lambda: losses(watch, victim), "the garbage to be counted")
    frames = watch.total(device=victim)
    wait_for(lambda: watch.total(device=victim) > frames + 120, "the capture to resume")
    earlier = {alert["id"] for alert in watch.messages("alert", state="resolved")}

    lab.poke(victim, "freeze")
    alert = watch.wait_for("alert", lambda alert: alert["id"] not in earlier, rule="capture_stalled", state="firing")
    assert (alert["device"], alert["usb_port"]) == (victim, victim)
    lab.poke(victim, "thaw")
    watch.wait_for("alert", id=alert["id"], state="resolved")
    assert_undisturbed(watch, other)


def test_a_supervisor_that_is_held_up_loses_no_frame_and_blames_no_worker(start_lab, start_watch, start_agent):
    lab = start_lab("--scenario", "smooth", "--speed", 5)
    serial, = lab.serials
    watch = start_watch(lab)
    agent = start_agent(lab, FAST | {"agent": {"worker_timeout": "4s"}})
    wait_for_frames(watch, serial)

    agent.process.send_signal(signal.SIGSTOP)
    lab.wait_for_phone_time(25)  # past the timeout, and more frames than the link holds
    agent.process.send_signal(signal.SIGCONT)
    now_ns = lab.status()["now_ns"]
    watch.wait_for("summary", lambda summary: summary["end_ns"] > now_ns)
    assert_undisturbed(watch, serial)
    agent.stop()
    watch.wait_for("status", online=False)
    assert watch.total() >= lab.status()["frames_sent"]


ROGUE_WORKER = """#!{python}
import os, struct, sys
if sys.argv[1] != "{victim}":
    os.execv("{real}", sys.argv)
for _ in range(200_000):
    os.write(3, struct.pack("=IIq", 3, 0, 0))  # a heartbeat
os.write(3, b"nonsense")
os.read(3, 1), os.read(3, 1)
"""


def test_a_worker_that_floods_and_talks_nonsense_is_killed(tmp_path, keep, start_lab, start_watch):
    lab = start_lab("--phones", "android=2", "--scenario", "smooth", "--speed", 10)
    victim, other = lab.serials
    for program in ("jankd", "jankd-android"):
        shutil.copy(binary(program), tmp_path)
    (tmp_path / "jankd-android").write_text(
        ROGUE_WORKER.format(python=sys.executable, victim=victim, real=binary("jankd-android")))
    watch = start_watch(lab)
    keep(Child, [tmp_path / "jankd", "run", "--config", lab.config])

    state = watch.wait_for("state", device=victim, state="failed")
    assert state["detail"] == "the worker broke its protocol: a message fits no known type"
    assert_undisturbed(watch, other)


def test_a_worker_without_enough_memory_says_so_and_backs_off(start_lab, start_watch, start_agent):
    lab = start_lab()
    watch = start_watch(lab)
    began = time.monotonic()
    agent = start_agent(lab, {"agent": {"worker_memory": "1MiB"}})
    assert "memory" in watch.wait_for("state", state="failed")["detail"]
    wait_for(lambda: agent.stderr.count("trying again in") >= 4, "three restarts")
    assert re.findall("trying again in (.*)", agent.stderr)[:4] == ["250.0 ms", "500.0 ms", "1.00 s", "2.00 s"]
    assert time.monotonic() - began > 0.25 + 0.5 + 1


def test_a_lost_phone_is_named_by_its_port_and_the_alert_survives_a_restart(start_lab, start_watch, start_agent):
    lab = start_lab("--scenario", "smooth", "--speed", 2)
    serial, = lab.serials
    watch = start_watch(lab)
    agent = start_agent(lab, FAST | {"rules": {"phone_lost_after": "1s"}})
    wait_for_frames(watch, serial)

    lab.poke(serial, "unplug")
    alert = watch.wait_for("alert", rule="phone_lost", state="firing")
    assert alert["usb_port"] == serial and serial in alert["message"]
    watch.wait_for("state", state="lost")
    wait_for(lambda: not agent.children(), "the worker to end")

    agent.kill()
    agent.start()
    lab.poke(serial, "plug")
    watch.wait_for("alert", id=alert["id"], state="resolved")
    wait_for_frames(watch, serial, epoch=2)
    assert [message["state"] for message in watch.messages("alert")] == ["firing", "resolved"]
    assert losses(watch, serial)["agent_restart"] == 1


def test_an_unauthorized_phone_is_published_with_its_fix_and_a_denied_one_is_not_touched(
        start_lab, start_watch, start_agent):
    lab = start_lab("--phones", "android=2", "--scenario", "smooth", "--speed", 2)
    wanted, denied = lab.serials
    lab.poke(wanted, "unauthorized")
    watch = start_watch(lab)
    agent = start_agent(lab, FAST | {"agent": {"deny": denied}})

    assert "Always allow" in watch.wait_for("state", device=wanted, state="unauthorized")["fix"]
    assert agent.children() == []
    lab.poke(wanted, "authorize")
    wait_for_frames(watch, wanted)
    assert watch.messages(device=denied) == []
    assert lab.status(denied)["frames_sent"] == 0


def test_denying_a_lost_iphone_retires_it(start_lab, start_watch, start_agent):
    lab = start_lab("--phones", "ios=1", "--scenario", "smooth", "--speed", 2)
    serial, = lab.serials
    watch = start_watch(lab)
    agent = start_agent(lab, FAST | {"rules": {"phone_lost_after": "1s"}})
    watch.wait_for("summary", device=serial)
    lab.poke(serial, "unplug")
    alert = watch.wait_for("alert", rule="phone_lost", state="firing")

    agent.configure({"agent": {"deny": "00008110-*"}})
    agent.restart()
    assert "deny" in watch.wait_for("alert", id=alert["id"], state="resolved")["message"]
    wait_for(lambda: serial not in run("jankctl", "devices", "--broker", lab.url).stdout, "its state to be cleared")


def test_a_phone_that_gives_less_than_before_a_restart_is_degraded(start_lab, start_watch, start_agent):
    lab = start_lab("--scenario", "smooth", "--speed", 2)
    watch = start_watch(lab)
    agent = start_agent(lab, FAST | {"android": {"retry": "200ms"}, "rules": {"capture_degraded_after": "1s"}})
    watch.wait_for("state", state="capturing", rung="consumer_socket")
    agent.stop()
    lab.poke("android-1", "break", "consumer")
    agent.start()

    alert = watch.wait_for("alert", rule="capture_degraded", state="firing")
    assert "perfetto" in alert["message"]
    lab.poke("android-1", "mend", "consumer")
    watch.wait_for("alert", id=alert["id"], state="resolved")


def test_auto_goes_deep_after_an_alert_and_then_stays_light(start_lab, start_watch, start_agent):
    lab = start_lab("--speed", 8)
    watch = start_watch(lab)
    start_agent(lab, FAST | {"android": {"profile": "auto", "deep_duration": "15s", "deep_cooldown": "1h"}})
    wait_for(lambda: len(watch.messages("alert", rule="missed_frames", state="resolved")) >= 2, "two bad stretches")

    profiles = [state["profile"] for state in watch.messages("state") if state["profile"]]
    assert [now for before, now in zip([None] + profiles, profiles) if now != before] == ["light", "deep", "light"]
    assert watch.messages("summary", profile="deep")
    learned = watch.messages("alert", rule="missed_frames", state="resolved")[0]["cause"]
    assert learned["name"] != "unknown" and learned["thread"], "what `deep` found, and no bare stage"
    assert watch.messages("summary")[-1]["profile"] == "light"


@pytest.mark.parametrize("frozen", [False, True])
def test_sigterm_sends_the_last_summaries_in_time(start_lab, start_watch, start_agent, frozen):
    lab = start_lab("--phones", "android=3" if frozen else "android=1", "--scenario", "smooth")
    healthy = lab.serials[0]
    watch = start_watch(lab)
    agent = start_agent(lab, {"summary": {"period": "5m"}})
    wait_for(lambda: all(lab.status(serial)["frames_sent"] > 60 for serial in lab.serials), "frames")
    workers = agent.children()
    if frozen:
        lab.poke(lab.serials[1], "freeze")
        os.kill(worker_of(agent, lab.serials[2]), signal.SIGSTOP)

    agent.process.terminate()
    assert agent.wait(timeout=3) == 0
    wait_for(lambda: all(map(has_ended, workers)), "the workers to be gone")
    watch.wait_for("status", online=False, reason="stopped")
    watch.wait_for("state", device=healthy, state="stopped")
    assert watch.total(device=healthy) >= lab.status(healthy)["frames_sent"] > 60
    wait_for(lambda: not lab.status(healthy)["sessions"], "the tracing to end")
    if frozen:
        assert losses(watch, lab.serials[2]) == {"worker_hung": 1}


def test_capture_needs_no_broker(start_lab, start_watch, start_agent):
    lab = start_lab("--speed", 8)
    lab.poke("broker", "stop")
    agent = start_agent(lab)
    wait_for(lambda: "missed_frames firing" in agent.stderr, "an alert in the log")
    agent.process.terminate()
    assert agent.wait(timeout=3) == 0

    lab.poke("broker", "start")
    watch = start_watch(lab, "--since", "1h")
    agent.start()
    firing = watch.wait_for("alert", rule="missed_frames", state="firing")
    assert firing["epoch"] == 1
    watch.wait_for("alert", id=firing["id"], state="resolved")
