"""jankctl config, and SIGHUP."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

from broker_tools import listing, protoc, publish
from harness import run, wait_for


def config(source, *words, status=0):
    return run("jankctl", "config", *words, "--broker", source.url, status=status)


def report(source, rack="lab"):
    return json.loads(config(source, "get", "--rack", rack, "--json").stdout)


def setting(source, key, rack="lab"):
    found = report(source, rack)["settings"][key]
    return found["value"], found["origin"]


def await_racks(source, count=1):
    wait_for(lambda: sum(rack["online"] for rack in listing("racks", source)) == count, "the racks")


def seconds(summary):
    return round((summary["end_ns"] - summary["start_ns"]) / 1e9)


def test_period_takes_effect_without_a_gap_and_survives_a_restart(start_lab, start_agent, start_watch):
    lab = start_lab("--scenario", "smooth", "--speed", 4)
    watch, agent = start_watch(lab), start_agent(lab, {"summary": {"period": "5m"}})
    watch.wait_for("state", state="capturing")
    workers = agent.children()
    assert config(lab, "set", "--rack", "lab", "summary.period=2s").stdout == (
        "summary.period: 5m (file) -> 2s\nlab: version 1 is in force\n")
    assert watch.wait_for("summary", lambda summary: seconds(summary) == 2)["epoch"] == 1
    assert agent.children() == workers

    for change, reason in [("summary.period=banana", 'summary.period: the value is not a duration'),
                           ("summary.peroid=2s", 'did you mean "period"'),
                           ("broker.url=mqtt://localhost:1", "broker.url can be set only in the rack's own file"),
                           ("device:a.b.mount_command=true", "device:a.b.mount_command can be set only in")]:
        assert reason in config(lab, "set", "--rack", "lab", "rules.stutter=off", change, status=1).stderr
    assert report(lab)["rack_config"] == {"version": 1, "error": None}
    assert setting(lab, "rules.stutter") == ("on", "default")

    agent.stop()
    lab.poke("broker", "kill")  # It loses the retained config, so only the rack's store has that.
    lab.poke("broker", "start")
    agent.start()
    watch.wait_for("summary", lambda summary: seconds(summary) == 2, epoch=2)
    config(lab, "set", "--rack", "lab", "rules.stutter=off")
    assert setting(lab, "summary.period") == ("2s", "rack")


def test_rack_overrides_fleet_overrides_file(broker, start_agent):
    start_agent(broker, {"summary": {"period": "3s"}})
    await_racks(broker)
    assert setting(broker, "summary.period") == ("3s", "file")
    config(broker, "set", "--fleet", "summary.period=4s", "app:com.example.*.low_fps_target=60")
    start_agent(broker, {"agent": {"rack": "late"}})
    await_racks(broker, 2)
    config(broker, "set", "--rack", "lab", "Summary.Period=5s", "agent.outbox_quota=1MiB", "agent.labels=site=berlin")
    assert setting(broker, "summary.period") == ("5s", "rack")
    assert setting(broker, "summary.period", "late") == ("4s", "fleet")
    key = "app:com.example.*.low_fps_target"
    assert config(broker, "get", "--rack", "lab", key).stdout.split() == [key, "60", "fleet"]
    status = wait_for(lambda: [rack for rack in listing("racks", broker) if rack["labels"] == {"site": "berlin"}])[0]
    assert (status["rack"], status["outbox"]["quota_bytes"]) == ("lab", 1 << 20)

    config(broker, "unset", "--rack", "lab", "summary.period")
    assert setting(broker, "summary.period") == ("4s", "fleet")
    assert "on 2 of 2 online racks" in config(broker, "unset", "--fleet", "summary.period").stdout
    assert setting(broker, "summary.period") == ("3s", "file")
    assert "is not set" in config(broker, "unset", "--fleet", "summary.period", status=1).stderr
    assert json.loads(config(broker, "get", "--fleet", "--json").stdout)["racks"]["late"]["version"] == 2
    assert "knows of no rack lba" in config(broker, "set", "--rack", "lba", "summary.period=2s", status=1).stderr
    config(broker, "set", "summary.period=2s", status=2)
    config(broker, "set", "--fleet", "summary.period", status=2)


def test_bad_or_older_config_is_answered_and_the_last_good_one_stays(broker, start_agent):
    agent = start_agent(broker)
    await_racks(broker)
    config(broker, "set", "--rack", "lab", "summary.period=2s")
    config(broker, "set", "--rack", "lab", "summary.period=3s")
    period = 'settings { section: "summary" key: "period" value: "9s" }'
    url = 'settings { section: "broker" key: "url" value: "mqtt://localhost:1" }'
    for text, reason in [(f"version: 1 {period}", "version 1 is older than version 2"),
                         (f"version: 2 {period}", "already in force, with other settings"),
                         (f"version: 3 {period} {url}", "broker.url can be set only"), ("", "not a valid Config")]:
        publish(broker, "lab/config/desired", protoc("--encode", "Config", text.encode()) or b"\xff", retained=True)
        wait_for(lambda: reason in (report(broker)["rack_config"]["error"] or ""), reason)
    assert setting(broker, "summary.period") == ("3s", "rack")

    agent.stop()
    assert "offline" in config(broker, "set", "--rack", "lab", "rules.stutter=off", status=4).stderr
    config(broker, "set", "--rack", "lab", "rules.thermal=off", status=4)
    agent.start()
    wait_for(lambda: report(broker)["rack_config"] == {"version": 4, "error": None})
    values = [setting(broker, key)[0] for key in ("summary.period", "rules.stutter", "rules.thermal")]
    assert values == ["3s", "off", "off"]


def test_changes_made_at_once_are_all_kept(broker, start_agent):
    start_agent(broker)
    await_racks(broker)
    keys = [f"device:phone{number}.paused" for number in range(8)]
    with ThreadPoolExecutor(len(keys)) as pool:
        list(pool.map(lambda key: config(broker, "set", "--rack", "lab", f"{key}=on"), keys))
    final = report(broker)
    assert set(keys) <= set(final["settings"]) and final["rack_config"]["error"] is None


def test_a_change_disturbs_only_the_phone_that_it_concerns(start_lab, start_agent, start_watch):
    lab = start_lab("--phones", "android=2", "--scenario", "smooth", "--speed", 2)
    watch, _ = start_watch(lab), start_agent(lab, {"summary": {"period": "1s"}, "agent": {"labels": "site=a, row=1"}})
    changed, bystander = lab.serials
    for serial in lab.serials:
        watch.wait_for("summary", device=serial)

    config(lab, "set", "--device", changed, "profile=deep", "labels=row=2")
    assert watch.wait_for("state", device=changed, profile="deep")["labels"] == {"site": "a", "row": "2"}
    config(lab, "set", "--device", changed, "games=off")
    watch.wait_for("summary", lambda summary: summary["losses"].get("reconfigured"), device=changed)
    assert "not in [device:" in config(lab, "set", "--device", changed, "summary.period=9s", status=1).stderr
    for others in (f"device:{bystander}.paused=on", "app:com.example.shop.stutter=off"):
        assert "not this phone's alone" in config(lab, "set", "--device", changed, others, status=2).stderr
    config(lab, "set", "--device", changed, "agent.paused=on")
    assert config(lab, "get", "--device", changed, "agent.paused").stdout.split() == [
        "agent.paused", "off", "default", f"device:{changed}.paused", "on", "rack"]
    watch.wait_for("state", device=changed, state="paused")
    config(lab, "unset", "--device", changed, "agent.paused")
    watch.wait_for("summary", lambda summary: summary["losses"].get("paused"), device=changed)
    config(lab, "set", "--rack", "lab", f"agent.deny={changed}")
    wait_for(lambda: [phone["device"] for phone in listing("devices", lab)] == [bystander])
    config(lab, "unset", "--rack", "lab", "agent.deny")
    wait_for(lambda: [phone["state"] for phone in listing("devices", lab)] == ["capturing"] * 2)

    summaries = watch.messages("summary", device=bystander)
    assert {(summary["epoch"], str(summary["losses"])) for summary in summaries} == {(1, "{}")}
    assert all(one["end_ns"] == other["start_ns"] for one, other in zip(summaries, summaries[1:]))
    assert not watch.messages("alert")


def test_thresholds_and_app_filters_reach_the_rules(start_lab, start_agent, start_watch):
    lab = start_lab("--speed", 20)
    watch, _ = start_watch(lab), start_agent(lab, {"rules": {"jank_alerts": "off"}})
    watch.wait_for("summary", lambda summary: summary["frames"]["missed"] > 50)
    assert not watch.messages("alert")
    config(lab, "set", "--fleet", "app:com.example.*.jank_alerts=on", "rules.missed_frames_percent=3")
    assert "'threshold': 3" in str(watch.wait_for("alert", rule="missed_frames", state="firing"))


def test_sighup_reloads_the_file_whole_or_not_at_all(broker, start_agent):
    agent = start_agent(broker)
    await_racks(broker)
    config(broker, "set", "--rack", "lab", "rules.stutter=off")

    def reload(change):
        agent.configure(change)
        agent.process.send_signal(signal.SIGHUP)

    reload({"summary": {"period": "7s"}, "rules": {"stutter": "on"}})
    wait_for(lambda: setting(broker, "summary.period") == ("7s", "file"))
    assert setting(broker, "rules.stutter") == ("off", "rack")
    reload({"summary": {"period": "banana"}})
    wait_for(lambda: "period: the value is not a duration" in (report(broker)["file_error"] or ""))
    reload({"summary": {"period": "8s"}, "agent": {"rack": "renamed"}})
    wait_for(lambda: report(broker)["file_error"] == "agent.rack has changed, which takes a restart")
    config(broker, "set", "--rack", "lab", "rules.thermal=off")
    assert setting(broker, "summary.period") == ("7s", "file")
    reload({"agent": {"rack": "lab"}})
    wait_for(lambda: setting(broker, "summary.period") == ("8s", "file") and not report(broker)["file_error"])


def test_a_change_is_shown_tried_remembered_and_undone(start_lab, start_agent):
    lab = start_lab("--scenario", "smooth")
    start_agent(lab)
    wait_for(lambda: any(phone["facts"].get("foreground_app") for phone in listing("devices", lab)))
    tried = config(lab, "set", "--rack", "lab", "--dry-run", "rules.stutter_count=5")
    assert "3 (default) -> 5" in tried.stdout and setting(lab, "rules.stutter_count") == ("3", "default")
    config(lab, "set", "--rack", "lab", "--dry-run", "rules.stutter_count=many", status=1)

    config(lab, "set", "--rack", "lab", "rules.stutter_count=5")
    assert "rules.stutter_count: 5 -> 6" in config(lab, "set", "--rack", "lab", "rules.stutter_count=6").stdout
    fleet = config(lab, "set", "--fleet", "rules.stutter_count=9", "app:com.example.*.stutter=off",
                   "app:com.exmaple.shop.stutter=off", f"device:{lab.serials[0]}.labels=a=b", "device:R58.paused=on")
    assert "overridden on 1" in fleet.stdout and "lab overrides rules.stutter_count with 6" in fleet.stderr
    assert [line.split()[2] for line in fleet.stderr.splitlines() if "matches no" in line] == [
        "app:com.exmaple.shop", "device:R58"]

    for left in (("5", "rack"), ("9", "fleet")):
        config(lab, "undo", "--rack", "lab")
        assert setting(lab, "rules.stutter_count") == left
    assert "no change to undo" in config(lab, "undo", "--rack", "lab", status=1).stderr
    edits = [json.loads(line) for line in config(lab, "history", "--rack", "lab", "--json").stdout.splitlines()]
    assert [(edit["before"], edit["after"], edit["undoes"]) for edit in edits] == [
        ("5", None, 1), ("6", "5", 2), ("5", "6", None), (None, "5", None)]
    assert "@" in edits[0]["author"] and edits[0]["author"] in config(lab, "history", "--fleet").stdout
