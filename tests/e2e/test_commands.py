"""Commands over a real broker; jankctl hold and forget; a phone that moves."""

import re
import sys

from broker_tools import listing, protoc
from harness import PHONES_ENVIRONMENT, Child, binary, phones_command, run, wait_for
from raw_client import RawClient

IMPATIENT = {"rules": {"phone_lost_after": "1s"}, "summary": {"period": "1s"}}


def ctl(source, command, *words, status=0):
    return run("jankctl", command, "--broker", source.url, *words, status=status)


def states(source):
    return [(phone["rack"], phone["state"]) for phone in listing("devices", source)]


def test_bad_commands_get_a_reply_and_change_nothing(broker, start_lab, start_agent, start_watch, keep):
    lab = start_lab("--scenario", "idle", "--broker", broker.url)
    watch, agent = start_watch(lab), start_agent(lab)
    watch.wait_for("state", state="capturing")
    client = keep(RawClient, broker.port).subscribe("+/reply/#")
    clock = client.ask("lab/query", protoc("--encode", "Query", b'id: "me" clock {}'))[1]
    run_id, uptime_ms = re.search(r'run_id: "(\w+)"\s+uptime_ms: (\d+)', clock).groups()

    def hold(name="me", device=lab.serials[0], until_ms=int(uptime_ms) + 300_000, of_run=run_id, holder="x"):
        text = (f'id: "{name}" device: "{device}" expires {{ run_id: "{of_run}" uptime_ms: {until_ms} }} '
                f'hold {{ holder: "{holder}" duration_ms: 60000 }}')
        return protoc("--encode", "Command", text.encode())

    assert "REFUSAL_RETAINED" in client.ask("lab/cmd", hold(), retained=True)[1]
    client.publish("lab/cmd", b"", retained=True)
    for payload, topic, refusal in [(hold(until_ms=uptime_ms), "me", "EXPIRED"), (hold(of_run="0"), "me", "OTHER_RUN"),
                                    (hold(holder="x" * 100_000), "me", "TOO_LARGE"), (hold()[:-3], "me", "MALFORMED"),
                                    (b"\xff" * 9, "-", "MALFORMED"), (hold("../status"), "..%2Fstatus", "MALFORMED"),
                                    (hold(device="../../x"), "me", "MALFORMED"), (hold(device="x"), "me", "NO_PHONE")]:
        reply_topic, reply = client.ask("lab/cmd", payload)
        assert reply_topic == f"lab/reply/{topic}" and f"REFUSAL_{refusal}" in reply
    watch.wait_for("status", lambda status: status["losses"].get("commands_refused") == 9)
    assert not watch.messages("state", state="held") and len(agent.children()) == 1

    assert client.ask("lab/cmd", hold()) == client.ask("lab/cmd", hold()) == ("lab/reply/me", "number: 0\n")
    assert "REFUSAL_REPEATED" in client.ask("lab/cmd", hold(holder="y"))[1]
    assert not agent.children()


def test_hold_is_confirmed_renewed_kept_across_a_restart_and_expires(start_lab, start_agent, start_watch, keep):
    lab = start_lab("--scenario", "smooth")
    phone = ("--device", lab.serials[0])
    watch, agent = start_watch(lab), start_agent(lab, IMPATIENT)
    watch.wait_for("summary")
    assert lab.status()["sessions"]
    look = ("env", f"PYTHONPATH={PHONES_ENVIRONMENT['PYTHONPATH']}",
            *phones_command("poke", "--dir", lab.directory, "android-1", "status"))
    assert '"sessions": []' in ctl(lab, "hold", *phone, "--", *look).stdout
    watch.wait_for("summary", lambda summary: summary["losses"].get("held"))
    assert "ended with status 7" in ctl(lab, "hold", *phone, "--", "sh", "-c", "exit 7", status=1).stderr
    assert ctl(lab, "hold", "--device", "nobody", "--", "echo", "ran", status=1).stdout == ""

    job = keep(Child, [str(binary("jankctl")), "hold", "--broker", lab.url, *phone, "--lease", "6s", "--",
                       sys.executable, "-uc", "import os, time\nprint('on')\nup = os.getppid()\n"
                       "while os.getppid() == up: time.sleep(0.1)"])
    wait_for(lambda: job.stdout)
    sessions = lab.status()["sessions_started"]
    ctl(lab, "hold", *phone, "--", "true")  # Another holder's release does not end this hold.
    agent.restart()
    lab.poke("android-1", "unplug")
    watch.wait_for("state", state="lost")
    lab.wait_for_phone_time(7)
    lab.poke("android-1", "plug")
    wait_for(lambda: states(lab) == [("lab", "held")])
    assert lab.status()["sessions_started"] == sessions and not watch.messages("alert")
    job.kill()
    wait_for(lambda: states(lab) == [("lab", "capturing")], "the hold to run out")


def test_a_phone_that_moves_has_one_rack_and_can_be_forgotten(start_lab, start_agent, start_watch, tmp_path):
    lab = start_lab("--scenario", "smooth")
    phone = ("--device", lab.serials[0])
    watch, old = start_watch(lab), start_agent(lab, IMPATIENT)
    watch.wait_for("summary")
    assert "is attached to rack lab" in ctl(lab, "forget", *phone, status=1).stderr
    assert "is online" in ctl(lab, "forget", "--rack", "lab", status=1).stderr
    new = start_agent(lab, {"agent": {"rack": "new", "state_dir": tmp_path / "new"}})
    old.configure({"android": {"adb": f"UNIX:{tmp_path}/no-adb"}})
    old.restart()
    lost = watch.wait_for("alert", rack="lab", rule="phone_lost", state="firing")
    watch.wait_for("state", rack="new", state="capturing")

    assert "on rack new" in watch.wait_for("alert", id=lost["id"], state="resolved")["message"]
    assert [(found["rack"], found["moved_from"]) for found in listing("devices", lab)] == [("new", "lab")]
    assert ctl(lab, "hold", *phone, "--for", "0").stdout.startswith("new/")
    new.stop()
    assert [(found["rack"], found["moved_from"]) for found in listing("devices", lab)] == [("new", "lab")]
    new.start()
    wait_for(lambda: listing("devices", lab)[0]["rack_online"], "the new rack to be back")
    assert ctl(lab, "forget", *phone).stdout == f"lab/{lab.serials[0]}: forgotten\n"
    wait_for(lambda: "phone_lost resolved" in old.stderr, "the old rack's own alert to end")
    wait_for(lambda: not listing("devices", lab, "--rack", "lab"))
    old.restart()

    ctl(lab, "config", "set", "--rack", "new", "agent.paused=on")
    new.kill()
    watch.wait_for("status", rack="new", online=False)
    ctl(lab, "forget", "--rack", "new")
    assert [rack["rack"] for rack in listing("racks", lab)] == ["lab"] and not states(lab)
    assert "knows of no rack" in ctl(lab, "forget", "--rack", "new", status=1).stderr
