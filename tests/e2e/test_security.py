"""TLS, passwords and the shipped Mosquitto config."""

import json
import re
import subprocess
from pathlib import Path
from statistics import median

import pytest

from harness import DEADLINE_S, Child, binary, run, wait_for
from raw_client import RawClient
from secure_broker import PASSWORDS, Authority, SecureBroker


@pytest.fixture
def start_secure(keep):
    def start(**options):
        broker = keep(SecureBroker, **options)
        broker.start()
        return broker
    return start


@pytest.fixture
def secure(start_secure):
    return start_secure()


def racks(broker):
    lines = run("jankctl", "racks", "--json", *broker.as_user("viewer")).stdout.splitlines()
    return {status["rack"]: status for status in map(json.loads, lines)}


def test_a_rack_touches_only_its_own_topics_and_a_viewer_cannot_command(secure, start_agent, start_lab, keep):
    lab = start_lab("--scenario", "smooth")
    agent = start_agent(lab, {"broker": {"url": secure.url, **secure.authority.issue("lab")},
                              "summary": {"period": "1s"}})
    watch = keep(Child, [str(word) for word in (binary("jankctl"), "watch", *secure.as_user("viewer"))])
    wait_for(lambda: " frames " in watch.stdout, "a summary over TLS")

    other = keep(RawClient, secure.port, secure.authority.issue("other")).subscribe("#")
    witness = keep(RawClient, secure.people_port, {"ca_file": secure.authority.certificate},
                   ("viewer", PASSWORDS["viewer"])).subscribe("#")
    for topic in ("lab/status", "lab/device/x/alert", "lab/cmd", "lab/query", "lab/reply/x", "lab/config/desired",
                  "lab/config/reported", "fleet/config/desired", "other/config/desired", "other/device/x/alert"):
        other.publish(topic, b"forged")
    witness.publish("lab/cmd", b"forged")
    witness.publish("lab/status", b"forged")
    run("jankctl", "config", "set", "--fleet", "summary.period=2s", *secure.as_user("operator"))
    wait_for(lambda: other.received, "the fleet's config")
    assert [topic for topic, payload in witness.received if payload == b"forged"] == ["other/device/x/alert"]
    assert {topic for topic, _ in other.received} == {"fleet/config/desired"}

    hold = ("hold", "--device", lab.serials[0], "--for", "0")
    assert "Not authorized" in run("jankctl", *hold, *secure.as_user("viewer"), status=1).stderr
    assert "released" in run("jankctl", *hold, *secure.as_user("ci")).stdout
    for user in ("viewer", "ci"):
        refused = run("jankctl", "config", "set", "--rack", "lab", "agent.paused=on", *secure.as_user(user), status=1)
        assert "Not authorized" in refused.stderr
    assert "expires in 364 days" in run("jankctl", "doctor", "--rack", "lab", *secure.as_user("viewer")).stdout

    agent.stop()
    run("jankctl", "forget", "--rack", "lab", *secure.as_user("operator"))
    assert not racks(secure)


@pytest.mark.parametrize("has_passwords", [False, True])
def test_no_user_or_rack_can_take_a_racks_client_id(start_secure, start_agent, keep, has_passwords):
    secure = start_secure(racks_have_passwords=has_passwords)
    trust = {"ca_file": secure.authority.certificate}
    own = {"username": "lab", "password_file": secure.directory / "lab.password"} | trust
    agent = start_agent(secure, {"broker": own if has_passwords else secure.authority.issue("lab")})
    wait_for(lambda: "connected to" in agent.stderr)
    status = wait_for(lambda: racks(secure).get("lab"))

    for guess in ("lab", "jankd-lab", f"jankd-lab-{status['store_id']}", f"jankd-lab-{status['run_id']}"):
        keep(RawClient, secure.people_port, trust, ("viewer", PASSWORDS["viewer"]), client_id=guess).stop()
        other = (trust, ("other", PASSWORDS["other"])) if has_passwords else (secure.authority.issue("other"),)
        keep(RawClient, secure.port, *other, client_id=guess).stop()
    run("jankctl", "doctor", "--rack", "lab", *secure.as_user("viewer"), status=None)
    assert racks(secure)["lab"]["online"] and agent.stderr.count("connected to") == 1


def test_jankd_under_another_racks_name_is_refused_and_says_so(secure, start_agent):
    agent = start_agent(secure, {"broker": secure.authority.issue("other")})
    wait_for(lambda: "the broker refused jankd/v1/lab/" in agent.stderr and "Not authorized" in agent.stderr)
    agent.stop()
    assert "must be the name in the client certificate" in run("jankd", "doctor", "-c", agent.config, status=1).stdout
    assert not racks(secure)


def test_each_kind_of_bad_certificate_is_named(secure, start_secure, start_agent, tmp_path):
    good, stale = secure.authority.issue("lab"), start_secure(certificate_days=-1)
    foreign = Authority(tmp_path / "foreign").issue("lab")
    cases = [
        (f"mqtts://127.0.0.1:{secure.port}", good,
         "wrong host name: the broker's certificate is for localhost, not for 127.0.0.1"),
        (stale.url, stale.authority.issue("lab"), "the broker's certificate expired on 20"),
        (secure.url, secure.authority.issue("old", "lab", days=-1), "the client certificate expired on 20"),
        (secure.url, good | {"ca_file": foreign["ca_file"]}, "the broker's certificate is not trusted"),
        (secure.url, foreign | {"ca_file": good["ca_file"]}, "does not accept the client certificate"),
        (secure.url, {"ca_file": good["ca_file"]}, "the broker wants a client certificate"),
    ]
    agents = [start_agent(secure, {"broker": {"url": url, **files}}) for url, files, _ in cases]
    for agent, (url, files, complaint) in zip(agents, cases):
        options = [word for key, path in files.items() for word in (f"--{key.replace('_', '-')}", path)]
        assert complaint in run("jankctl", "racks", "--broker", url, *options, status=1).stderr
        wait_for(lambda: complaint in agent.stderr, complaint)
        assert agent.running and "connected to" not in agent.stderr

    mismatched = start_agent(secure, {"broker": good | {"key_file": foreign["key_file"]}})
    assert mismatched.wait() == 1 and "gives no key of that certificate" in mismatched.stderr

    secure.authority.issue("old", "lab")
    wait_for(lambda: "connected to" in agents[2].stderr, "the renewed certificate to be used")


def test_password_comes_from_a_credential_and_shows_nowhere(start_broker, start_agent, tmp_path):
    secret, passwords = "s3cret ;pass", tmp_path / "passwords"
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "lab", secret], check=True)
    broker = start_broker(acl="user lab\ntopic readwrite #\n", config=f"password_file {passwords}")
    (tmp_path / "mqtt").write_text("wrong\n")
    agent = start_agent(broker, {"broker": {"username": "lab", "password_file": "credential:mqtt"},
                                 "ios": {"mount_command": "mount --token s3cret"}},
                        env={"CREDENTIALS_DIRECTORY": str(tmp_path)})
    wait_for(lambda: "refused the connection: Not authorized" in agent.stderr)
    (tmp_path / "mqtt").write_text(f"{secret}\n")
    wait_for(lambda: "connected to" in agent.stderr)

    config = tmp_path / "jankctl.conf"
    config.write_text(f"[broker]\nurl = {broker.url}\nusername = lab\npassword_file = mqtt\n")
    shown = wait_for(lambda: run("jankctl", "config", "get", "--rack", "lab", "--config", config, status=None).stdout)
    assert "credential:mqtt" in shown and shown.count("(hidden)") == 2
    process = Path(f"/proc/{agent.process.pid}")
    assert "s3cret" not in shown + agent.stderr + (process / "cmdline").read_text() + (process / "environ").read_text()

    elsewhere = run("jankctl", "racks", "--config", config, "--broker", f"mqtt://localhost:{broker.port}")
    assert elsewhere.stdout == "", "the file's password was offered to a broker that the file does not name"
    assert "s3cret" not in run("jankctl", "racks", "--password", "s3cret", status=2).stderr


@pytest.mark.parametrize("lines, complaint", [
    ("url = mqtt://broker.invalid", "set allow_plain = on"),
    ("url = mqtt://localhost.invalid", "set allow_plain = on"),
    ("url = mqtt://192.0.2.1", "set allow_plain = on"),
    ("url = mqtt://broker.invalid\nallow_plain = on", ""),
    ("url = mqtt://127.0.0.2:1", ""),
    ("url = mqtt://[::1]:1", ""),
    ("url = mqtt://localhost:1\nca_file = ca.crt", "write mqtts://"),
    ("url = mqtts://me:s3cret@broker.invalid", "cannot hold a user name or password"),
    ("password = s3cret", "set password_file"),
    ("password s3cret", "line 2"),
])
def test_broker_section_is_checked_without_connecting(tmp_path, lines, complaint):
    config = tmp_path / "jankd.conf"
    config.write_text(f"[broker]\n{lines}\n")
    stderr = run("jankd", "run", "--check", "--config", config, status=int(bool(complaint))).stderr
    assert complaint in stderr and "s3cret" not in stderr


def test_check_tries_each_file_that_the_broker_section_names(tmp_path):
    authority = Authority(tmp_path)
    (tmp_path / "password").write_text("s3cret\n")
    good = authority.issue("lab") | {"url": "mqtts://localhost:1", "username": "lab", "password_file": "password"}

    def check(status, **changes):
        config = tmp_path / "jankd.conf"
        config.write_text("[broker]\n" + "".join(f"{key} = {value}\n" for key, value in (good | changes).items()))
        return run("jankd", "run", "--check", "--config", config, status=status).stderr

    assert check(0) == ""
    for key in ("ca_file", "cert_file", "key_file", "password_file"):
        complaint = check(1, **{key: "absent"})
        assert f"{key} {tmp_path}/absent" in complaint and "No such file" in complaint
    assert "gives no key of that certificate" in check(1, key_file=authority.issue("other")["key_file"])
    assert "was not checked" in check(4, password_file="credential:mqtt")
    assert "was not checked" in check(4, key_file="credential:key")
    for credential in ("password_file", "cert_file"):
        assert f"key_file {tmp_path}/absent" in check(1, key_file="absent", **{credential: "credential:mqtt"})


def test_shipped_config_keeps_a_backlog_for_a_reader_that_is_away(secure, keep):
    def reader():
        return keep(RawClient, secure.people_port, {"ca_file": secure.authority.certificate},
                    ("viewer", PASSWORDS["viewer"]), client_id="reader", keeps_session=True)

    backlog = [b"%d" % number for number in range(1500)]
    reader().subscribe("#").stop()
    keep(RawClient, secure.port, secure.authority.issue("lab")).publish("lab/device/x/summary", *backlog)
    back = reader()
    wait_for(lambda: len(back.received) >= len(backlog), "the whole backlog")
    assert [payload for _, payload in back.received] == backlog


def test_shipped_config_bounds_what_waits_for_a_stuck_reader_at_qos_0(secure, keep):
    reader = keep(RawClient, secure.people_port, {"ca_file": secure.authority.certificate},
                  ("viewer", PASSWORDS["viewer"]), client_id="stuck")
    reader.subscribe("#", qos=0).stop_reading()
    rack = secure.authority.issue("lab")
    subprocess.run(["mosquitto_pub", "-h", "localhost", "-p", str(secure.port), "--cafile", rack["ca_file"],
                    "--cert", rack["cert_file"], "--key", rack["key_file"], "-t", "jankd/v1/lab/reply/x", "-l"],
                   input=(b"x" * 1000 + b"\n") * 30000, check=True, timeout=DEADLINE_S)
    wait_for(lambda: "being dropped for client stuck" in secure.log.read_text(), "the bound", timeout=30)


def test_a_viewer_sees_a_sliding_fps_until_it_is_stale(secure, start_agent, start_lab, keep):
    lab = start_lab("--phones", "android=1,ios=1", "--scenario", "smooth")
    agent = start_agent(lab, {"broker": {"url": secure.url, **secure.authority.issue("lab")}})
    wait_for(lambda: racks(secure).get("lab", {}).get("capturing") == 2, "both phones")

    def view(serial, *options):
        command = (binary("jankctl"), "watch", "--live", "--device", serial, *options, *secure.as_user("viewer"))
        return keep(Child, [str(word) for word in command])

    def lines(child, quality):
        return [line for line in map(json.loads, child.stdout.split("\n")[:-1]) if line["quality"] == quality]

    text, views = view(lab.serials[0]), [view(serial, "--json") for serial in lab.serials]
    for serial, child in zip(lab.serials, views):
        wait_for(lambda: len(lines(child, "valid")) >= 16, "valid values")
        valid = lines(child, "valid")
        assert {(line["type"], line["rack"], line["device"]) for line in valid} == {("live", "lab", serial)}
        assert 59 <= median(line["fps"] for line in valid) <= 61
        assert 0 < median(after["end_ns"] - before["end_ns"] for before, after in zip(valid, valid[1:])) <= 0.5e9
    assert re.search(r"  (59|60|61) fps  valid ", text.stdout)

    lab.poke("android-1", "freeze")
    assert wait_for(lambda: lines(views[0], "stale-source"), "the value to expire")[0]["fps"] is None
    agent.kill()
    wait_for(lambda: any("offline" in (line["problem"] or "") for line in lines(views[1], "missing")), "the outage")
    assert [child.stop() for child in (text, *views)] == [0, 0, 0]
    assert "needs --device" in run("jankctl", "watch", "--live", *secure.as_user("viewer"), status=2).stderr


def test_two_racks_with_one_name_are_reported_and_a_restart_is_not(broker, start_agent, start_watch):
    watch = start_watch(broker)
    first = start_agent(broker)
    old = watch.wait_for("status", online=True)
    broker.stop()  # It saves that status, and brings it back after the crash below.
    broker.start()
    first.restart()
    watch.wait_for("status", lambda status: status["run_id"] != old["run_id"], online=True)
    connects = first.stderr.count("connected to")
    broker.kill()
    broker.start()
    wait_for(lambda: first.stderr.count("connected to") > connects)
    assert "two racks" not in first.stderr

    second = start_agent(broker)
    status = watch.wait_for("status", lambda status: "two racks are named lab" in (status["problem"] or ""))
    assert status["losses"]["name_conflicts"] >= 1
    wait_for(lambda: all("two racks are named lab" in agent.stderr for agent in (first, second)))
