"""A host that cannot keep up drops from deep to light, loses no frame, says so, and goes back."""

import json
import os
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from android_rig import SECOND, reasons, start_rigs
from bridge_rig import Bridge
from harness import Lab, run, wait_for

# Drawing smoothly at 60 Hz, Android 13 sends some 60 kB/s in light and 160 kB/s in deep.
SLOW_LINK = 80_000
CONFIG = {"agent": {"worker_timeout": "10m"}, "rules": {"capture_stalled_after": "10m"}}


def start_deep(keep, *phones):
    """Each phone is given as its Android version and its `overload_wait`."""
    lab = keep(Lab, "--phones", f"android={len(phones)}", "--android", ",".join(str(phone[0]) for phone in phones),
               "--profile", "deep", "--scenario", "smooth")
    waits = {f"device:{serial}": {"overload_wait": wait} for serial, (_, wait) in zip(lab.serials, phones)}
    rigs = start_rigs(keep, lab, CONFIG | waits)
    for rig in rigs:
        rig.wait_for_state(state="capturing", profile="deep")
    return rigs


def worker_of(rig):
    [pid] = [pid for pid in rig.agent.children() if rig.serial in Path(f"/proc/{pid}/cmdline").read_text().split("\0")]
    return pid


@contextmanager
def starved(rig):
    """Its worker gets a millisecond of every two seconds."""
    pid, is_over = worker_of(rig), threading.Event()

    def starve():
        while not is_over.is_set():
            os.kill(pid, signal.SIGSTOP)
            is_over.wait(2)
            os.kill(pid, signal.SIGCONT)
            time.sleep(0.001)

    thread = threading.Thread(target=starve)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def wait_until_published(rig):
    """Until reads that began after now have been summed up."""
    until_ns = rig.poke("status")["now_ns"] + SECOND
    rig.watch.wait_for("summary", lambda summary: summary["end_ns"] > until_ns, device=rig.serial)


def wait_for_drop(rig):
    return rig.watch.wait_for("state", lambda state: state["detail"], device=rig.serial, profile="light")


def stop_and_count(rigs):
    """Each frame that a phone showed was counted once, and nothing was lost. Gives each one's number of drops."""
    for rig in rigs:
        rig.poke("scenario", "idle")
    for rig in rigs:
        wait_until_published(rig)
    rigs[0].stop()
    for rig in rigs:
        truth = rig.poke("frames")
        if rig.poke("status")["android"] >= 12:  # The last composition waits for a next.
            assert rig.total() == sum(frame["present_ns"] < truth[-1]["present_ns"] for frame in truth), rig.serial
        else:  # One doFrame draws all of a process's windows.
            assert rig.total() == len({(frame["pid"], frame["token"]) for frame in truth}), rig.serial
        assert rig.losses().keys() <= {"overloads"}
        assert rig.sessions() == []
    return [rig.losses().get("overloads", 0) for rig in rigs]


def test_a_slow_link_costs_causes_but_no_frame_and_every_output_says_so(keep):
    rig, android_11 = rigs = start_deep(keep, (13, "1h"), (11, "2s"))
    bridge = keep(Bridge, rig.lab.url)
    bridge.wait_for("jankd_device_overloaded", 0, device=rig.serial)
    target = ["--broker", rig.lab.url, "--rack", "lab", "--device", rig.serial]
    run("jankctl", "run", "start", *target, "--profile", "deep", "--wait", "80s")
    for each in rigs:
        each.poke("throttle", SLOW_LINK)

    android_11.wait_for_state(lambda state: state["detail"])
    android_11.poke("throttle", "off")
    wait_for(lambda: rig.poke("status")["sessions_started"] > 1, "the light session")
    rig.poke("throttle", "off")
    assert "cannot keep up" in wait_for_drop(rig)["detail"]
    state = rig.wait_for_state(lambda state: "deep" in reasons(state), state="capturing", profile="light")
    assert state["facts"]["overloaded"] == "yes" and "faster" in state["fix"]
    assert not any("linux.ftrace" in session["data_sources"] for session in rig.sessions())
    assert "cannot keep up" in rig.agent.stderr
    assert "cannot keep up" in run("jankctl", "devices", "--broker", rig.lab.url).stdout
    checks = json.loads(run("jankd", "doctor", "--config", rig.agent.config, "--json", status=None).stdout)["checks"]
    assert [check["verdict"] for check in checks if check["device"] == rig.serial] == ["warning"]
    bridge.wait_for("jankd_device_overloaded", 1, device=rig.serial)

    result = json.loads(run("jankctl", "run", "stop", *target, "--json", status=4).stdout)
    assert list(result["doubts"]) == ["profile_changed"] and "keep up" in result["doubts"]["profile_changed"]
    assert (result["conditions"]["overloaded"], result["gaps"]) == ("yes", [])
    bridge.wait_for("jankd_capture_losses_total", 1, device=rig.serial, loss="overloads")
    result = json.loads(run("jankctl", "run", *target, "--wait", "80s", "--json", "--", "true").stdout)
    assert (result["conditions"]["profile"], result["conditions"]["overloaded"]) == ("light", "yes")

    wait_for_drop(android_11)
    assert android_11.wait_for_state(profile="deep", detail=None)["facts"]["overloaded"] == "no"
    bridge.wait_for("jankd_device_overloaded", 0, device=android_11.serial)
    assert stop_and_count(rigs) == [1, 1]


def test_a_slow_read_is_not_taken_for_a_stalled_phone(keep):
    lab = keep(Lab, "--phones", "android=2", "--android", "13,13", "--scenario", "smooth")
    slow, frozen = rigs = start_rigs(keep, lab, {"rules": {"capture_stalled_after": "4s"}})
    for rig in rigs:
        rig.wait_for_frames()
    slow.poke("throttle", 8_000)
    frozen.poke("freeze")
    assert "has sent nothing" in frozen.watch.wait_for("alert", device=frozen.serial)["message"]
    assert "replug" in frozen.wait_for_state(state="stalled")["fix"]
    assert "a slow read" in slow.watch.wait_for("alert", device=slow.serial, rule="capture_stalled")["message"]
    assert "faster" in slow.wait_for_state(lambda state: "slow read" in str(state["detail"]), state="capturing")["fix"]
    assert "stalled" not in [state["state"] for state in slow.messages("state")]


def test_a_starved_worker_drops_and_one_stall_of_either_side_does_not(keep):
    hungry, stalled, frozen = rigs = start_deep(keep, (15, "2s"), (13, "1h"), (13, "1h"))
    with starved(hungry):
        frozen.poke("freeze")
        os.kill(worker_of(stalled), signal.SIGSTOP)
        try:
            frozen.lab.wait_for_phone_time(9)
        finally:
            os.kill(worker_of(stalled), signal.SIGCONT)
        frozen.poke("thaw")
        wait_for(lambda: "cannot keep up" in hungry.agent.stderr, "the drop")
    wait_for_drop(hungry)
    hungry.wait_for_state(profile="deep", detail=None)
    assert stop_and_count(rigs) == [1, 0, 0]


@pytest.mark.slow
def test_a_link_that_stays_slow_is_tried_ever_less_often_and_never_costs_a_frame(keep):
    """In deep, each read would take longer than the last, until the ring of frames wrapped."""
    [rig] = start_deep(keep, (13, "4s"))
    rig.poke("throttle", SLOW_LINK * 5 // 4)
    wait_for(lambda: rig.poke("status")["frames_drawn"] > 60 * 300, "five minutes", timeout=400)
    rig.poke("throttle", "off")
    [drops] = stop_and_count([rig])
    waits = {state["detail"] for state in rig.messages("state") if state["detail"]}
    assert 2 <= drops == len(waits) <= 6
