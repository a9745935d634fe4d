"""From jankd's store to a reader, through a real Mosquitto that stops, forgets and refuses."""

import re
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from broker_tools import listing, payload_of, protoc
from harness import OPEN_ACL, wait_for

FAST = {"summary": {"period": "2s"}}
STREAMS = {1: "summary", 2: "alert"}


def stored(agent, sql):
    with closing(sqlite3.connect(f"file:{agent.state_dir}/jankd.db?mode=ro", uri=True)) as store:
        return store.execute(sql).fetchall()


def committed(agent):
    """The last number of each (phone, stream)."""
    return {(device, STREAMS[kind]): last for device, kind, last in
            stored(agent, "SELECT device, kind, last_seq FROM streams")}


def unsent(agent, kind):
    return stored(agent, f"SELECT count(*) FROM messages WHERE unsent = {kind}")[0][0]


def numbers(watch, device, kind):
    return [message["seq"] for message in watch.messages(kind, device=device)]


def assert_each_once(watch, last_numbers):
    for (device, kind), last in last_numbers.items():
        watch.wait_for(kind, device=device, seq=last)
        shown = numbers(watch, device, kind)
        assert shown == list(range(1, len(shown) + 1))
    assert watch.messages("gap") == []


def start_watching(start_watch, source, *options):
    watch = start_watch(source, *options)
    wait_for(lambda: "watching" in watch.stderr, "watch to subscribe")
    return watch


def test_outage_and_kill_lose_nothing_for_a_watch_that_returns_last(start_lab, start_agent, start_watch):
    lab = start_lab("--phones", "android=2", "--speed", 10)
    lab.poke("android-2", "unplug")
    watch = start_watching(start_watch, lab)
    agent = start_agent(lab, FAST)
    watch.wait_for("summary", seq=2)

    watch.process.send_signal(signal.SIGSTOP)
    try:
        lab.poke("broker", "kill")
        lab.poke("android-2", "plug")
        wait_for(lambda: committed(agent).get((lab.serials[1], "alert")), "the new phone's first alert")
        agent.kill()
        before_kill = committed(agent)
        for phone in ("android-1", "android-2"):  # so that only the retained state can tell of what was missed
            lab.poke(phone, "unplug")
        agent.start()
        lab.poke("broker", "start")
        wait_for(lambda: any(rack["outbox"]["unsent"] == 0 for rack in listing("racks", lab)), "the backlog to go")
    finally:
        watch.process.send_signal(signal.SIGCONT)

    assert len(before_kill) == 4
    assert_each_once(watch, before_kill)
    assert_each_once(watch, committed(agent))


def test_a_start_waits_for_a_reader_that_has_the_store_locked(start_lab, start_agent):
    agent = start_agent(start_lab())
    wait_for(lambda: "connected to" in agent.stderr)
    agent.kill()
    with closing(sqlite3.connect(agent.state_dir / "jankd.db")) as store:
        store.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        agent.start()
        listing = ["ls", "-l", f"/proc/{agent.process.pid}/fd"]
        wait_for(lambda: agent.process.poll() is not None
                 or b"/jankd.db\n" in subprocess.run(listing, capture_output=True).stdout, "its first try")
    wait_for(lambda: agent.process.poll() is not None or agent.stderr.count("connected to") == 2)
    assert agent.process.poll() is None, agent.stderr


def test_backlog_of_a_start_without_broker_arrives_alerts_first(start_lab, start_agent, broker):
    """The reader is mosquitto_sub, whose session the broker keeps."""
    subscribe = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-c", "-i", "reader",
                 "-t", "jankd/v1/+/device/+/summary", "-t", "jankd/v1/+/device/+/alert", "-F", "%t %x"]
    lab = start_lab("--speed", 10, "--broker", broker.url)
    broker.stop()
    agent = start_agent(lab, FAST)
    wait_for(lambda: "messages wait in the store" in agent.stderr and unsent(agent, 2) >= 2 and unsent(agent, 1) >= 5)
    agent.kill()
    backlog = {kind: last for (_, kind), last in committed(agent).items()}
    lab.poke("android-1", "unplug")
    broker.start()
    subprocess.run([*subscribe, "-E"], check=True, timeout=60)  # A restored session would queue nothing.
    agent.start()
    wait_for(lambda: unsent(agent, 1) + unsent(agent, 2) == 0, "the backlog to be sent")

    lines = subprocess.run([*subscribe, "-C", str(sum(backlog.values()))], check=True, timeout=60, text=True,
                           capture_output=True).stdout.splitlines()
    arrived = [(topic.rsplit("/", 1)[1], protoc("--decode", "Stamp", bytes.fromhex(payload)).splitlines()[1].decode())
               for topic, payload in map(str.split, lines)]
    assert arrived[:backlog["alert"]] == [("alert", f"seq: {seq + 1}") for seq in range(backlog["alert"])]
    summaries = [seq for kind, seq in arrived if kind == "summary"]
    assert len(summaries) >= 4 and summaries == [f"seq: {seq + 1}" for seq in range(len(summaries))]


def test_messages_in_flight_to_a_hung_broker_stay_unsent(start_lab, start_agent, start_watch):
    lab = start_lab("--speed", 10, "--scenario", "smooth")
    watch = start_watching(start_watch, lab)
    agent = start_agent(lab, FAST)
    watch.wait_for("summary")
    lab.poke("broker", "freeze")
    topic = lab.serials[0], "summary"
    frozen_at = committed(agent)[topic]
    wait_for(lambda: committed(agent)[topic] >= frozen_at + 3, "capture to go on")
    assert agent.stop() == 0
    last_numbers = committed(agent)
    assert unsent(agent, 1) >= last_numbers[topic] - frozen_at
    lab.poke("broker", "kill")
    lab.poke("broker", "start")
    agent.start()
    assert_each_once(watch, last_numbers)


def test_refused_publish_stays_in_the_outbox_and_starves_nothing(start_lab, start_agent, start_watch, broker):
    lab = start_lab("--phones", "android=2", "--speed", 10, "--scenario", "smooth", "--broker", broker.url)
    denied, allowed = lab.serials
    broker.set_acl(f"topic deny jankd/v1/lab/device/{denied}/summary\ntopic deny jankd/v1/lab/query\n{OPEN_ACL}")
    watch = start_watching(start_watch, lab)
    agent = start_agent(lab, FAST)
    status = watch.wait_for("status", lambda status: status["problem"] and status["outbox"]["unsent"] > 0)
    assert f"{denied}/summary: Not authorized" in status["problem"]
    assert status["losses"]["publishes_refused"] > 0
    watch.wait_for("summary", device=allowed, seq=6)
    wait_for(lambda: committed(agent).get((denied, "summary"), 0) >= 3)
    agent.stop()

    refused = committed(agent)
    assert numbers(watch, denied, "summary") == []
    assert unsent(agent, 1) == refused[denied, "summary"]
    broker.set_acl(f"topic deny jankd/v1/lab/query\n{OPEN_ACL}")
    agent.start()
    assert_each_once(watch, refused)


@pytest.mark.parametrize("limit", ["message_size_limit", "max_packet_size"])
def test_message_too_large_for_the_broker_stays_and_blocks_nothing(start_lab, start_agent, start_watch, start_broker,
                                                                   limit):
    broker = start_broker(config=f"{limit} 1000")
    lab = start_lab("--speed", 10, "--broker", broker.url)
    watch = start_watching(start_watch, lab)
    agent = start_agent(lab, FAST)
    watch.wait_for("status", lambda status: "alert: Packet too large" in (status["problem"] or ""))
    watch.wait_for("summary", seq=len(watch.messages("summary")) + 2)
    agent.stop()
    assert unsent(agent, 2) >= 1 and unsent(agent, 1) == 0
    assert agent.stderr.count("connected to") == 1


def test_quota_drops_are_published_and_shown_as_the_only_gap(start_lab, start_agent, start_watch):
    lab = start_lab("--speed", 60, "--scenario", "smooth", "--hz", 30)
    watch = start_watching(start_watch, lab)
    lab.poke("broker", "stop")
    agent = start_agent(lab, {"summary": {"period": "1s"}, "agent": {"outbox_quota": "128KiB"}})
    wait_for(lambda: "messages wait" in agent.stderr and stored(agent, "SELECT * FROM losses"), "the quota to bite")
    lab.poke("android-1", "unplug")
    agent.stop()
    lab.poke("broker", "start")
    agent.start()

    last = committed(agent)[lab.serials[0], "summary"]
    watch.wait_for("summary", seq=last)
    dropped = watch.wait_for("status", online=True)["losses"]["summaries_dropped"]
    [gap] = watch.messages("gap")
    assert (gap["stream"], gap["reason"], gap["first_seq"], gap["last_seq"]) == ("summary", "expired", 1, dropped)
    assert numbers(watch, lab.serials[0], "summary")[:last - dropped] == list(range(dropped + 1, last + 1))
    assert (agent.state_dir / "jankd.db").stat().st_size <= 128 * 1024


def test_since_fetches_history_and_plain_watch_does_not(start_lab, start_agent, start_watch):
    lab = start_lab("--phones", "android=2", "--speed", 10)
    first = start_watching(start_watch, lab)
    agent = start_agent(lab, FAST)
    for serial in lab.serials:
        first.wait_for("summary", device=serial, seq=12)
        first.wait_for("state", device=serial)
    wait_for(lambda: all(state["last_summary_seq"] > 1 for state in listing("devices", lab)))

    history, alerts, live = (start_watch(lab, *options) for options in (
        ["--since", "1h"], ["--since", "1h", "--alerts", "--device", lab.serials[1]], []))
    assert_each_once(history, committed(agent))
    for kind in STREAMS.values():
        earlier, fetched = (watch.messages(kind, device=lab.serials[0]) for watch in (first, history))
        common = min(len(earlier), len(fetched))
        assert common > 0 and earlier[:common] == fetched[:common]
    assert live.wait_for("summary")["seq"] > 1
    alerts.wait_for("alert", seq=1)
    assert {(line["type"], line["device"]) for line in alerts.messages()} == {("alert", lab.serials[1])}


def test_mosquitto_tools_and_protoc_need_only_the_schema(start_lab, start_agent, broker):
    lab = start_lab("--speed", 10, "--hz", 120, "--broker", broker.url)
    start_agent(lab)
    device = f"device/{lab.serials[0]}"
    alert = protoc("--decode", "Alert", payload_of(broker, f"{device}/alert"))
    assert b"rule: RULE_MISSED_FRAMES" in alert and b"worst_frames {" in alert
    summary = wait_for(lambda: [payload for payload in [payload_of(broker, f"{device}/summary")]
                                if re.search(rb"jank_ns: [1-9]", protoc("--decode", "Summary", payload))],
                       "a janky summary")[0]
    without_gauges = re.sub(rb"(?ms)^gauges {.*?^}", b"", protoc("--decode", "Summary", summary))
    assert 200 < len(protoc("--encode", "Summary", without_gauges)) <= 1000  # With the system's windows.

    query = f'id: "me" messages {{ device: "{lab.serials[0]}" stream: STREAM_SUMMARY first_seq: 1 last_seq: 1 }}'
    reply = payload_of(broker, "reply/me", query=protoc("--encode", "Query", query.encode()))
    refusal = payload_of(broker, "reply/me", query=protoc("--encode", "Query", b'id: "me"'))
    for name, payload, part in [("Summary", summary, b'name: "com.example.shop"'), ("Reply", reply, b"  seq: 1\n"),
                                ("Reply", refusal, b'error: "bad query'),
                                ("RackStatus", payload_of(broker, "status"), b"online: true"),
                                ("DeviceState", payload_of(broker, f"{device}/state"), b'state: "capturing"')]:
        text = protoc("--decode", name, payload)
        assert part in text
        assert not any(line.lstrip()[:1].isdigit() for line in text.splitlines()), "a field is not in the schema"


def test_newer_store_is_refused_and_a_corrupt_one_set_aside(start_agent, start_watch, broker):
    watch = start_watch(broker)
    agent = start_agent(broker)
    old = watch.wait_for("status", online=True)
    agent.stop()
    path = agent.state_dir / "jankd.db"
    with closing(sqlite3.connect(path)) as store:
        store.execute("PRAGMA user_version = 1000")
    content = path.read_bytes()
    agent.start()
    assert agent.wait() == 1 and "from a newer jankd" in agent.stderr
    assert path.read_bytes() == content

    path.write_bytes(b"rubbish" + content[7:])
    agent.start()
    new = watch.wait_for("status", lambda status: status["run_id"] != old["run_id"], online=True)
    assert (new["store_id"], new["losses"]) == (old["store_id"], {"stores_set_aside": 1})
    assert path.with_suffix(".db.corrupt").read_bytes()[7:] == content[7:]
