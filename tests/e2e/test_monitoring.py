"""The bridge among Debian's Prometheus and Alertmanager, with the files that are shipped for them."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from bench.hooks import Hooks
from bridge_rig import MONITORING, Alertmanager, Bridge, Prometheus, ScriptedRack
from harness import DEADLINE_S, PHONES_ENVIRONMENT, PROJECT, Child, binary, wait_for


@pytest.fixture
def hooks():
    with closing(Hooks()) as server:
        yield server


def dashboard_queries():
    """As Grafana would send them, with every variable at All."""
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [re.sub(r"label_values\((.*), (\w+)\)", r"count by (\2) (\1)", variable["query"])
                for variable in dashboard["templating"]["list"] if variable["type"] == "query"]
    return [re.sub(r"\$(rack|device|app)", ".*", query).replace("$__rate_interval", "1m") for query in queries]


def test_promtool_accepts_the_rules_and_they_fire_when_they_should():
    subprocess.run(["promtool", "check", "config", MONITORING / "prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", PROJECT / "tests/e2e/support/rules_test.yml"], check=True)


def test_a_lab_fills_the_dashboard_and_its_jank_goes_to_the_owner(keep, hooks, start_lab, start_agent, start_watch):
    lab = start_lab("--speed", 4)
    alertmanager = keep(Alertmanager, hooks.url, prompt_ends=True)
    bridge = keep(Bridge, lab.url, "--alertmanager", alertmanager.url)
    prometheus = keep(Prometheus, bridge, alertmanager)
    watch = start_watch(lab)
    agent = start_agent(lab, {"summary": {"period": "2s"}, "rules": {"missed_frames_window": "20s"}})

    empty = dashboard_queries()
    assert len(empty) > 20

    def fill():
        empty[:] = [query for query in empty if not prometheus.query(query)]
        return not empty

    try:
        wait_for(fill)
    finally:
        print("without data:", *empty, sep="\n")
    assert wait_for(lambda: prometheus.query("app:jankd_frames_missed:ratio_rate5m"))

    alert_id = watch.wait_for("alert", rule="missed_frames", state="resolved")["id"]

    def states():
        return [alert["status"] for page in hooks.delivered("/performance-team") for alert in page["alerts"]
                if alert["labels"]["alert_id"] == alert_id]

    wait_for(lambda: "resolved" in states(), "Alertmanager to tell of the end")
    assert states()[0] == "firing"
    assert not hooks.delivered("/pager")
    subprocess.run(["promtool", "check", "metrics"], input=bridge.scrape().encode(), check=True)

    agent.stop()
    watch.wait_for("status", online=False)
    wait_for(lambda: (bridge.value("jankd_frames_total"), bridge.value("jankd_frames_missed_total")) ==
             (watch.total(), watch.total("missed")), "the counters to equal the summaries")
    wait_for(lambda: prometheus.query('ALERTS{alertname="JankdRackSilent", rack="lab"}'), "the silent rack's rule")


def test_every_short_alert_reaches_its_receiver_through_the_shipped_routes(keep, hooks, broker):
    alertmanager = keep(Alertmanager, hooks.url)
    subprocess.run(["amtool", "alert", "add", f"--alertmanager.url={alertmanager.url}", "alertname=JankdRackSilent",
                    "rack=lab", "kind=infrastructure"], check=True)  # as for a moment after a rack is back
    rack = ScriptedRack(broker)
    rack.status()
    rack.state()
    bridge = keep(Bridge, broker.url, "--alertmanager", alertmanager.url)
    bridge.wait_for("jankd_device_capturing", 1)

    def heard(path):
        return [alert["labels"]["alert_id"] for page in hooks.delivered(path) for alert in page["alerts"]
                if alert["status"] == "firing"]

    def raise_briefly(alert_id, rule, app="", age_s=0):
        for state in ("firing", "resolved"):
            rack.alert(alert_id, state, rule=rule, app=app, age_s=age_s)

    for count, alert_id in enumerate(("first", "second"), 1):
        raise_briefly(alert_id, "frozen_frame", "shop")
        wait_for(lambda: len(heard("/performance-team")) == count, f"the {alert_id} alert", timeout=30)
    assert heard("/performance-team") == ["first", "second"]

    bridge.process.send_signal(signal.SIGSTOP)  # so that it has each start together with its end
    raise_briefly("crash", "app_crash", "com.example.game", age_s=600)
    raise_briefly("hang", "app_hang", "com.example.game")
    raise_briefly("heat", "thermal")
    bridge.process.send_signal(signal.SIGCONT)
    wait_for(lambda: (sorted(heard("/game-team")), heard("/lab-keepers")) == (["crash", "hang"], ["heat"]), "the rest")
    wait_for(lambda: len(alertmanager.alerts()) == 1, "all but the rack's alert to end")
    rack.summary({"shop": 1})
    for rule, count in {"frozen_frame": 2, "app_crash": 1, "app_hang": 1}.items():
        bridge.wait_for("jankd_incidents_total", count, rule=rule)


def test_a_dead_hub_is_one_page(keep, hooks, start_lab, start_agent):
    lab = start_lab("--phones", "android=4", "--scenario", "idle")
    alertmanager = keep(Alertmanager, hooks.url)
    bridge = keep(Bridge, lab.url, "--alertmanager", alertmanager.url)
    start_agent(lab, {"rules": {"phone_lost_after": "1s"}})
    bridge.wait_for("jankd_device_capturing", 4)
    for serial in lab.serials:
        lab.poke(serial, "unplug")

    page, = wait_for(lambda: hooks.delivered("/pager"), "the page")
    assert sorted(alert["labels"]["device"] for alert in page["alerts"]) == sorted(lab.serials)
    assert page["commonLabels"]["alertname"] == "JankdPhoneLost"
    for serial in lab.serials:
        lab.poke(serial, "plug")
    wait_for(lambda: hooks.delivered("/pager")[-1]["status"] == "resolved", "its end")
    assert {request.path for request in hooks.requests} == {"/pager"}
    assert len({page["groupKey"] for page in hooks.delivered("/pager")}) == 1


def test_a_new_bridge_learns_what_fires_already_and_tells_alertmanager_again(keep, hooks, start_lab, start_agent,
                                                                             start_watch):
    lab = start_lab("--scenario", "idle")
    watch = start_watch(lab)
    start_agent(lab, {"rules": {"phone_lost_after": "1s"}})
    watch.wait_for("state", state="capturing")
    for count, action in enumerate(("unplug", "plug", "unplug"), 1):
        lab.poke("android-1", action)
        wait_for(lambda: len(watch.messages("alert")) == count, f"an alert for the {action}")

    bridge = keep(Bridge, lab.url, "--webhook", f"{hooks.url}/hook")
    bridge.wait_for("jankd_bridge_notifications_total", 1, outcome="delivered")
    assert [alert["id"] for alert in hooks.delivered("/hook")] == [watch.messages("alert")[-1]["id"]]
    bridge.stop()

    alertmanager = keep(Alertmanager, hooks.url)
    keep(Bridge, lab.url, "--alertmanager", alertmanager.url, "--state-dir", bridge.state_dir)
    alert, = wait_for(alertmanager.alerts, "the renewal")
    assert alert["labels"]["alert_id"] == watch.messages("alert")[-1]["id"]


@pytest.mark.slow
def test_an_outage_is_counted_once_and_pages_nobody(keep, hooks, start_lab, start_agent, start_watch):
    lab = start_lab("--scenario", "smooth")
    bridge = keep(Bridge, lab.url, "--slack", f"{hooks.url}/slack", "--webhook", f"{hooks.url}/hook")
    watch = start_watch(lab)
    agent = start_agent(lab, {"summary": {"period": "1s"}, "rules": {"phone_lost_after": "1s"}})
    wait_for(lambda: bridge.value("jankd_frames_total"), "frames")
    lab.poke("broker", "kill")
    bridge.stop()
    lab.poke("android-1", "unplug")
    wait_for(lambda: "phone_lost" in agent.stderr, "the alert")
    lab.poke("android-1", "plug")
    lab.wait_for_phone_time(15)
    lab.poke("broker", "start")
    bridge.start()

    bridge.wait_for("jankd_bridge_alerts_already_over_total", 1)
    bridge.wait_for("jankd_bridge_notifications_total", 1, outcome="delivered")
    assert [(request.path, request.body["state"]) for request in hooks.requests] == [("/hook", "resolved")]
    wait_for(lambda: len(watch.messages("summary")) > 15, "the backlog")
    agent.stop()
    watch.wait_for("status", reason="stopped")
    seen_before = next(count for count in range(9) if bridge.value("jankd_summaries_total") + count ==
                       len(watch.messages("summary")))
    assert seen_before > 0 and bridge.value("jankd_frames_total") == \
        sum(summary["frames"]["total"] for summary in watch.messages("summary")[seen_before:])


def test_the_example_routes_by_kind_and_app():
    for labels, receiver in {"kind=jank app=com.example.game2": "game-team", "kind=jank app=x": "performance-team",
                             "kind=phone": "lab-keepers", "kind=upkeep": "lab-keepers"}.items():
        subprocess.run(["amtool", "config", "routes", "test", f"--config.file={MONITORING}/alertmanager.yml",
                        f"--verify.receivers={receiver}", *labels.split()], check=True)


def test_the_documented_subscriber_runs(tmp_path, keep, broker):
    code, = re.findall(r"(?s)```python\n(.*?)```", (PROJECT / "docs/messages.md").read_text())
    assert len(code.splitlines()) <= 10
    (tmp_path / "subscriber.py").write_text(code)
    subprocess.run(["protoc", "-I", "schemas", f"--python_out={tmp_path}", "jankd.proto"], cwd=PROJECT, check=True)
    subscriber = keep(Child, [sys.executable, str(tmp_path / "subscriber.py"), "127.0.0.1", str(broker.port)])
    rack = ScriptedRack(broker)
    wait_for(lambda: rack.summary({"game": 9}, fields='apps { name: "shop" frames { total: 5 missed: 2 } }')
             and subscriber.stdout.count("\n") >= 2, "its output")
    assert subscriber.stdout.splitlines()[:2] == ["jankd/v1/lab/device/A/summary 'game': unknown of 9 frames missed",
                                                  "jankd/v1/lab/device/A/summary 'shop': 2 of 5 frames missed"]


def test_the_installed_unit_is_valid_and_its_secrets_are_private(tmp_path):
    build = binary("jankctl").parents[1]
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("the programs are not in a build tree")
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path], check=True)
    verified = subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no",
                               tmp_path / "lib/systemd/system/jankd-bridge.service"], capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")
    assert (tmp_path / "etc/jankd/receivers.conf").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "share/jankd/monitoring/dashboard.json").exists()


def test_a_small_fleet_loses_nothing_to_a_broker_that_dies():
    if not (binary("jankctl").parents[1] / "bench").exists():
        pytest.skip("the programs are not in a build tree")
    options = "--racks 3 --phones 4 --period 1s --seconds 1 --outage 1 --scrape 0.5".split()
    done = subprocess.run([sys.executable, "-m", "bench.fleet", *options], env=os.environ | PHONES_ENVIRONMENT,
                          stdout=subprocess.PIPE, timeout=3 * DEADLINE_S)
    figures = json.loads(done.stdout)  # Its verdict on speed is for the benchmark alone.
    assert figures["received"] == figures["made"] and figures["made"]["fired"] >= 3
    assert figures["all_back_s"] is not None
