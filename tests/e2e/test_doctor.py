"""jankd doctor, jankctl doctor, and the health in a rack's status."""

import json
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

from harness import free_port, run, wait_for


def checks(program, *options, status=0):
    """(name, device) to the worst such check."""
    found = json.loads(run(program, "doctor", "--json", *options, status=status).stdout)
    assert status is None or found["ok"] == (status == 0)
    ranked = sorted(found["checks"], key=lambda check: ["ok", "warning", "failed"].index(check["verdict"]))
    assert all(check["fix"] for check in ranked if check["verdict"] == "failed")
    return {(check["name"], check["device"]): check for check in ranked}


def failed(found):
    return {key: check["detail"] for key, check in found.items() if check["verdict"] == "failed"}


@contextmanager
def suspended(agent):
    agent.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        agent.process.send_signal(signal.SIGCONT)


def test_phones_are_tried_without_an_agent_and_not_disturbed_with_one(start_lab, start_agent, start_watch):
    lab = start_lab("--phones", "android=1,ios=1", "--scenario", "smooth")
    android, iphone = lab.description["phones"]["android-1"], lab.description["phones"]["ios-1"]
    found = checks("jankd", "--config", lab.config)
    assert [found["phone", serial]["detail"].split()[0] for serial in lab.serials] == ["capturing"] * 2
    assert found["agent", None]["detail"] == "jankd is not running"
    assert not lab.status()["sessions"] and not list(lab.directory.glob("state/*"))
    lab.poke("ios-1", "untrust")
    problems = failed(checks("jankd", "--config", lab.config, status=1))
    assert list(problems) == [("phone", iphone)] and problems["phone", iphone].startswith("not_trusted")

    watch, agent = start_watch(lab), start_agent(lab)
    watch.wait_for("state", device=android, state="capturing")
    watch.wait_for("state", device=iphone, state="not_trusted")
    sessions = lab.status()["sessions_started"]
    remote = ("--rack", "lab", "--broker", lab.url)
    assert failed(checks("jankd", "--config", agent.config, status=1)) == problems
    assert failed(checks("jankctl", *remote, status=1)) == problems
    assert lab.status()["sessions_started"] == sessions

    status = watch.wait_for("status", capturing=1)
    assert status["workers_memory_bytes"] > 1 << 20
    assert 1 << 20 < status["memory_bytes"] < 1 << 28 and 0 < status["disk_free_bytes"] <= status["disk_bytes"]
    agent.stop()
    assert failed(checks("jankctl", *remote, status=1)) == {("rack", None): "rack lab is offline (stopped)"}


def test_a_phone_that_was_paused_from_afar_is_called_paused_and_left_alone(start_lab, start_agent, start_watch):
    lab = start_lab("--scenario", "smooth")
    watch, agent, [serial] = start_watch(lab), start_agent(lab), lab.serials
    watch.wait_for("state", state="capturing")
    run("jankctl", "config", "set", "--device", serial, "agent.paused=on", "--broker", lab.url)
    watch.wait_for("state", state="paused")
    sessions = lab.status()["sessions_started"]
    assert checks("jankctl", "--device", serial, "--broker", lab.url)["phone", serial]["detail"] == "paused"
    agent.stop()
    files = sorted(agent.state_dir.rglob("*"))
    assert checks("jankd", "--config", agent.config)["phone", serial]["detail"] == "paused"
    assert lab.status()["sessions_started"] == sessions and sorted(agent.state_dir.rglob("*")) == files


def test_a_phone_shows_its_fps_of_the_moment_and_never_a_stale_one(start_lab, start_agent):
    lab = start_lab("--scenario", "game-30")
    agent = start_agent(lab, {"summary": {"period": "5m"}})

    def shows(words):
        wait_for(lambda: words in run("jankd", "doctor", "--config", agent.config, status=None).stdout, words)

    wait_for(lambda: "capturing" in agent.stderr)
    shows(", now 30 FPS")
    lab.poke("android-1", "freeze")
    shows(", FPS unknown (stale-source)")


def test_a_state_folder_that_is_deleted_or_replaced_in_an_outage_costs_no_message(start_lab, start_agent, start_watch):
    lab = start_lab("--speed", 10)
    lab.poke("broker", "kill")
    agent = start_agent(lab)
    state, backup = agent.state_dir, agent.directory / "backup"
    wait_for(lambda: "capturing" in agent.stderr)
    subprocess.run(["cp", "-a", state, backup], check=False)
    wait_for(lambda: "missed_frames firing" in agent.stderr)

    def remove():
        state.rename(agent.directory / "doomed")
        shutil.rmtree(agent.directory / "doomed")

    with suspended(agent):
        remove()
    wait_for(lambda: agent.stderr.count("the store is there again") == 1)
    with suspended(agent):
        remove()
        state.write_text("in the way")
    wait_for(lambda: "a stop would lose the store" in agent.stderr)
    with suspended(agent):
        state.unlink()
        backup.rename(state)
    wait_for(lambda: agent.stderr.count("the store is there again") == 2)
    assert "put back: 2" in checks("jankd", "--config", agent.config, status=1)["store", None]["detail"]
    assert (state / "jankd.db.replaced").exists()
    assert "another jankd" in run("jankd", "run", "--config", agent.config, status=1).stderr

    agent.kill()
    lab.poke("broker", "start")
    watch = start_watch(lab, "--since", "1h")
    agent.start()
    assert watch.wait_for("alert", seq=1)["epoch"] == watch.wait_for("summary", seq=1)["epoch"] == 1
    watch.wait_for("summary", epoch=2)
    assert not watch.messages("gap")


def test_config_broker_adb_disk_and_store_are_each_named(broker, start_agent, tmp_path):
    agent = start_agent(broker, {"broker": {"url": f"mqtt://127.0.0.1:{free_port()}"},
                                 "android": {"adb": f"127.0.0.1:{free_port()}"},
                                 "agent": {"state_dir": tmp_path / ("long" * 40)}})
    wait_for(lambda: "messages wait in the store" in agent.stderr and "android: " in agent.stderr)
    found = checks("jankd", "--config", agent.config, status=1)
    assert set(failed(found)) == {("broker", None), ("android", None)} and "version" in found["agent", None]["detail"]

    agent.stop()
    with closing(sqlite3.connect(agent.state_dir / "jankd.db")) as store:
        store.execute("PRAGMA user_version = 1000")
    problems = failed(checks("jankd", "--config", agent.config, status=1))
    assert set(problems) == {("broker", None), ("android", None), ("store", None)}
    assert "from a newer jankd" in problems["store", None]

    agent.configure({"agent": {"state_dir": agent.config / "below a file"}})
    assert ("disk", None) in failed(checks("jankd", "--config", agent.config, status=1))
    agent.configure({"summary": {"period": "banana"}})
    text = run("jankd", "doctor", "--config", agent.config, status=1).stdout
    assert text.startswith("FAILED   config") and "line " in text and "fix: " in text
