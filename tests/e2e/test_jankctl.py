"""jankctl's options, listings and output. Racks are real, or played with protoc and mosquitto_pub."""

import os
import pty
import re
import subprocess

import pytest

from broker_tools import listing, protoc, publish
from harness import Child, binary, free_port, run, wait_for


def play(broker, topic, message, text, retained=False):
    publish(broker, topic, protoc("--encode", message, text.encode()), retained)


def test_listings_follow_a_rack_through_its_life(start_lab, start_agent):
    lab = start_lab("--phones", "android=2", "--scenario", "idle")
    assert listing("racks", lab) == []
    lab.poke("android-2", "unauthorized")
    agent = start_agent(lab)
    wanted = dict(zip(lab.serials, ["capturing", "unauthorized"]))
    wait_for(lambda: {phone["device"]: phone["state"] for phone in listing("devices", lab)} == wanted)
    [rack] = wait_for(lambda: [rack for rack in listing("racks", lab) if rack["capturing"] == 1])
    assert (rack["rack"], rack["online"], rack["devices"]) == ("lab", True, 2)
    [phone] = listing("devices", lab, "--device", lab.serials[1])
    assert phone["rack_online"] is True
    assert f"fix: {phone['fix']}" in run("jankctl", "devices", "--broker", lab.url).stdout
    assert re.search(r"^lab +online +1 of 2 ", run("jankctl", "racks", "--broker", lab.url).stdout, re.M)

    lab.poke("broker", "kill")
    lab.poke("broker", "start")
    wait_for(lambda: len(listing("devices", lab)) == 2, "retained states to be published again")
    agent.kill()
    [will] = wait_for(lambda: [rack for rack in listing("racks", lab) if not rack["online"]])
    assert (will["reason"], will["run_id"], will["devices"]) == ("connection_lost", rack["run_id"], None)
    assert "capturing" not in run("jankctl", "devices", "--broker", lab.url).stdout

    agent.start()
    wait_for(lambda: listing("racks", lab)[0]["online"])
    assert agent.stop() == 0
    assert listing("racks", lab)[0]["reason"] == "stopped"


def test_watch_skips_what_it_cannot_read_and_cleans_what_it_can(keep, broker):
    play(broker, "r1/status", "RackStatus", "online: true", retained=True)
    play(broker, "r1/device/a%2Fb/state", "DeviceState",
         r'store_id: 7 last_summary_seq: 0 state: "locked" fix: "\033[2JUnlock it"', retained=True)
    watch = keep(Child, [str(binary("jankctl")), "watch", "--broker", broker.url])
    wait_for(lambda: "watching" in watch.stderr)
    publish(broker, "r1/device/a%2Fb/summary", b"\xff\xff\xff")
    publish(broker, "r1/device/%1B/summary", b"x")
    for seq in (1, 1, 2):
        play(broker, "r1/device/a%2Fb/summary", "Summary", f"store_id: 7 seq: {seq}")
    play(broker, "r1/device/a%2Fb/alert", "Alert",
         'store_id: 7 seq: 1 id: "x" rule: RULE_PHONE_LOST state: ALERT_FIRING message: "gone"')
    wait_for(lambda: "FIRING" in watch.stdout)

    assert watch.stop() == 0
    assert re.search(r"r1/a/b +locked\n +fix +\?\[2JUnlock it\n", watch.stdout)
    assert len(re.findall(r"- fps +- frames +- missed", watch.stdout)) == 2
    assert "not a valid" in watch.stderr and "(2 so far)" in watch.stderr
    assert "\033" not in watch.stdout + watch.stderr


@pytest.mark.parametrize("command", ["doctor --device x", "config get --device x", "sessions"])
def test_a_command_that_looks_up_a_rack_connects_once(start_broker, start_agent, command):
    """Paho takes a second to notice any connect but its first."""
    broker = start_broker(config="log_type notice")
    start_agent(broker)
    wait_for(lambda: listing("racks", broker))
    play(broker, "lab/device/x/state", "DeviceState", 'store_id: 7 state: "locked"', retained=True)
    before = broker.log.read_text().count(" as jankctl-")
    run("jankctl", *command.split(), "--broker", broker.url)
    assert broker.log.read_text().count(" as jankctl-") == before + 1


def test_colour_is_only_for_terminals(broker):
    play(broker, "r1/status", "RackStatus", "online: true", retained=True)

    def shown(**env):
        screen, terminal = pty.openpty()
        subprocess.run([binary("jankctl"), "racks", "--broker", broker.url], stdout=terminal, env=env, check=True)
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as output:
            return output.read(4096)

    assert b"\033[32monline" in shown(TERM="xterm")
    assert b"\033" not in shown(TERM="xterm", NO_COLOR="1")


def test_broker_comes_from_the_option_then_the_variable_then_the_file(broker, tmp_path):
    play(broker, "r1/status", "RackStatus", "online: true", retained=True)
    nowhere = f"mqtt://127.0.0.1:{free_port()}"
    config = tmp_path / "jankd/jankctl.conf"
    config.parent.mkdir()

    def racks(*options, **env):
        return subprocess.run([binary("jankctl"), "racks", *options], env={"XDG_CONFIG_HOME": str(tmp_path), **env},
                              capture_output=True, text=True, timeout=60, check=False)

    config.write_bytes(f"\ufeff[broker]\r\nurl = {broker.url}\r\n".encode())
    assert "r1" in racks().stdout
    failed = racks(JANKD_BROKER=nowhere)
    assert (failed.returncode, failed.stdout) == (1, "") and nowhere in failed.stderr
    assert "r1" in racks("--broker", broker.url, JANKD_BROKER=nowhere, http_proxy=nowhere[7:]).stdout
    config.write_text("[broker]\n\nurll = x\n")
    assert racks().returncode == 2 and "line 3: unknown key 'urll'" in racks().stderr
    config.write_text("")
    assert racks().returncode == 2 and "no broker is named" in racks().stderr


def test_tls_checks_the_authority_and_the_host_name(start_broker, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-keyout", key, "-out", certificate, "-subj", "/CN=localhost"], check=True, capture_output=True)
    broker = start_broker(config=f"listener {port} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}")
    play(broker, "r1/status", "RackStatus", "online: true", retained=True)

    def racks(host, **env):
        return subprocess.run([binary("jankctl"), "racks", "--broker", f"mqtts://{host}:{port}"], env=env,
                              capture_output=True, text=True, timeout=60, check=False)

    assert "r1" in racks("localhost", SSL_CERT_FILE=certificate).stdout
    assert "is not trusted (self-signed certificate)" in racks("localhost").stderr
    assert "wrong host name" in racks("127.0.0.1", SSL_CERT_FILE=certificate).stderr


@pytest.mark.parametrize("arguments, complaint", [
    ("wach", "'wach' is not a command; did you mean 'watch'?"),
    ("help frobnicate", "'frobnicate' is not a command; jankctl --help lists them"),
    ("watch --since 5", '--since: the value is not a duration'),
    ("watch --rack", "--rack needs a value"),
    ("watch --rack a/#", "cannot name a rack"),
    ("watch --broker host", "is not a broker's URL"),
    ("racks --alerts", "racks has no option --alerts"),
    ("devices lab", "takes no argument"),
])
def test_wrong_usage_gets_one_line(arguments, complaint):
    done = run("jankctl", *arguments.split(), status=2)
    assert complaint in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


@pytest.mark.parametrize("program, command", [("jankctl", "pull"), ("jankd", "run"), ("jankd", "analyze")])
def test_help_takes_a_command(program, command):
    assert run(program, "help", command).stdout.startswith(f"usage: {program} {command} ")
