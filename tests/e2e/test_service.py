"""jankd as a service: its command line, its state folder, its phones' names, systemd and the installed tree."""

import contextlib
import os
import shutil
import signal
import socket
import sqlite3
import subprocess

import pytest

from harness import DEADLINE_S, PROJECT, Child, binary, run, wait_for
from installed import NOBODY, open_folder

NO_PHONES = "[android]\nadb = off\n[ios]\nusbmuxd = off\n"


def test_a_broken_config_names_file_and_line(tmp_path):
    config = tmp_path / "jankd.conf"
    config.write_text("[summary]\r\nperoid = 2s\r\n", encoding="utf-16")
    assert run("jankd", "run", "--config", config, "--check", status=1).stderr == \
        f'jankd: {config}: line 2: unknown key "peroid" in [summary]; did you mean "period"?\n'
    assert "No such file" in run("jankd", "run", "--config", tmp_path / "absent", status=1).stderr
    assert "Is a directory" in run("jankd", "run", "--config", tmp_path, status=1).stderr
    assert "--config needs a value" in run("jankd", "run", "--config", status=2).stderr


def test_the_shipped_config_is_valid_with_its_examples_switched_on(tmp_path):
    config = tmp_path / "jankd.conf"
    lines = (PROJECT / "systemd/jankd.conf").read_text().splitlines()
    config.write_text("\n".join(line if line.startswith("# ") else line.lstrip("#") for line in lines))
    assert run("jankd", "run", "--config", config, "--check").stderr == ""


def newer_store(path):
    path.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(path)) as store:
        store.execute("PRAGMA user_version = 1000")


@pytest.mark.parametrize("spoil, complaint", [
    (lambda state: state.write_text(""), "no folder"),
    (lambda state: state.symlink_to("nowhere"), "no folder"),
    (lambda state: (state / "jankd.lock").mkdir(parents=True), "jankd.lock"),
    (lambda state: (state / "jankd.db").mkdir(parents=True), "jankd.db"),
    (lambda state: newer_store(state / "jankd.db"), "from a newer jankd"),
    (lambda state: newer_store(state / "recordings/index.db"), "from a newer jankd"),
])
def test_the_check_fails_on_a_state_folder_that_stops_a_start(broker, tmp_path, spoil, complaint):
    config = tmp_path / "jankd.conf"
    config.write_text(f"[agent]\nstate_dir = state\n[broker]\nurl = {broker.url}\n{NO_PHONES}")
    run("jankd", "run", "--config", config, "--check")
    spoil(tmp_path / "state")
    before = sorted(tmp_path.glob("state/**/*"))
    assert complaint in run("jankd", "run", "--config", config, "--check", status=1).stderr
    assert sorted(tmp_path.glob("state/**/*")) == before
    run("jankd", "run", "--config", config, status=1)


def test_the_check_looks_for_the_workers(tmp_path):
    (tmp_path / "jankd.conf").write_text("[agent]\nstate_dir = state\n")
    alone = shutil.copy(binary("jankd"), tmp_path)
    done = subprocess.run([alone, "run", "--check", "-c", tmp_path / "jankd.conf"], capture_output=True, text=True)
    assert done.returncode == 1 and "jankd-android" in done.stderr


@pytest.mark.skipif(os.getuid() != 0, reason="only root can check as another user")
def test_root_checks_as_the_owner_of_the_state_folder():
    with contextlib.ExitStack() as stack:
        folder = open_folder(stack)
        config, password = folder / "jankd.conf", folder / "password"
        config.write_text(f"[agent]\nstate_dir = state\n[broker]\nusername = a\npassword_file = password\n{NO_PHONES}")
        password.write_text("s3cret")
        (folder / "state").mkdir()
        os.chown(folder / "state", NOBODY, NOBODY)
        run("jankd", "run", "--config", config, "--check")
        password.chmod(0o600)
        assert "Permission denied" in run("jankd", "run", "--config", config, "--check", status=1).stderr


def test_a_second_agent_on_one_state_folder_is_refused(broker, start_agent):
    agent = start_agent(broker, {"agent": {"state_dir": "made/on/demand"}})
    wait_for(lambda: "state in" in agent.stderr, "the first to start")
    assert run("jankd", "run", "--config", agent.config, status=1).stderr == \
        f"jankd: another jankd (process {agent.process.pid}) is using {agent.directory}/made/on/demand\n"
    assert agent.running


def test_a_stop_is_cut_off_when_a_file_hangs(broker, start_agent):
    def open_once_read():
        with contextlib.suppress(OSError):
            return open(os.open(agent.config, os.O_WRONLY | os.O_NONBLOCK), "wb")

    agent = start_agent(broker)
    wait_for(lambda: "connected to" in agent.stderr)
    agent.config.unlink()
    os.mkfifo(agent.config)
    agent.process.send_signal(signal.SIGHUP)
    with wait_for(open_once_read, "jankd to hang on reading its config"):
        agent.process.terminate()
        assert agent.wait() == 1
    assert "not stopped after 8 s" in agent.stderr


def test_systemd_hears_of_readiness_status_watchdog_and_stop(tmp_path, start_lab, start_agent):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        def hear(start):
            wait_for(lambda: systemd.recv(4096).decode().startswith(start), start)

        address = f"jankd-test-{os.getpid()}-{tmp_path.name}"
        systemd.bind("\0" + address)
        systemd.settimeout(DEADLINE_S)
        agent = start_agent(start_lab("--scenario", "idle"),
                            env={"NOTIFY_SOCKET": "@" + address, "WATCHDOG_USEC": "2000000"})
        hear("READY=1")
        hear("STATUS=1 of 1 phones capturing; alerts firing: 0; broker connected")
        hear("WATCHDOG=1")
        agent.process.terminate()
        hear("STOPPING=1")
        assert agent.wait() == 0


def test_two_phones_with_one_serial_are_told_apart_by_port(broker, start_watch, start_agent):
    """Test phones have no USB serials, so the list comes from a socket that answers as an adb server would."""
    def announce(*ports):
        text = "".join(f"0123ABC recovery usb:{port} transport_id:{port[-1]}\n" for port in ports)
        tracker.sendall(f"{len(text):04x}{text}".encode())

    watch = start_watch(broker)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(DEADLINE_S)
        agent = start_agent(broker, {"android": {"adb": f"127.0.0.1:{server.getsockname()[1]}"}})
        with server.accept()[0] as tracker:
            assert b"track-devices" in tracker.recv(100)
            tracker.sendall(b"OKAY")
            announce("1-1")
            watch.wait_for("state", device="0123ABC", usb_port="1-1")
            announce("1-1", "1-2")
            watch.wait_for("state", device="0123ABC@1-1", usb_port="1-1")
            watch.wait_for("state", device="0123ABC@1-2", usb_port="1-2")
            announce("1-2")
            watch.wait_for("state", device="0123ABC@1-1", state="lost")
            agent.stop()
    watch.wait_for("state", device="0123ABC@1-2", state="stopped")
    listed = run("jankctl", "devices", "--broker", broker.url).stdout
    assert listed.count("0123ABC") == listed.count("0123ABC@") == 2


def test_an_installed_tree_works_and_keeps_its_config(tmp_path, keep, start_lab, start_watch):
    build, prefix = binary("jankd").parent.parent, tmp_path / "prefix"
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("the programs are not in a build tree")
    install = ["cmake", "--install", build, "--prefix", prefix]
    config, unit = prefix / "etc/jankd/jankd.conf", prefix / "lib/systemd/system/jankd.service"
    lab = start_lab("--speed", 10)

    subprocess.run(install, check=True)
    run("jankd", "run", "--config", config, "--check")
    config.write_text(lab.config.read_text())
    subprocess.run(install, check=True)
    assert config.read_text() == lab.config.read_text()

    verified = subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", unit], capture_output=True,
                              text=True, check=False)
    assert (verified.returncode, verified.stderr) == (0, "")
    command, = [line.partition("=")[2] for line in unit.read_text().splitlines() if line.startswith("ExecStart=")]
    assert command == f"{prefix}/bin/jankd run --config {config}"
    watch = start_watch(lab)
    agent = keep(Child, command.split())
    watch.wait_for("summary", lambda summary: summary["frames"]["total"])
    assert [os.readlink(f"/proc/{pid}/exe") for pid in agent.children()] == [f"{prefix}/libexec/jankd/jankd-android"]


@pytest.mark.parametrize("lines", ['apps = ["a.b", "c.d"]', "apps = a.b; c.d", "apps = a.b ; c.d",
                                   "apps = a\napps = b"])
def test_a_receivers_list_that_would_be_misread_is_refused(tmp_path, lines):
    receivers = tmp_path / "receivers.conf"
    receivers.write_text(f"[webhook]\n{lines}\n")
    assert ": apps" in run("jankctl", "bridge", "--receivers", receivers, status=2).stderr
