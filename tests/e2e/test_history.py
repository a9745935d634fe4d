"""What racks remember, as jankctl runs, top, trend, alerts and run --baseline get it."""

import json
import shlex

from broker_tools import listing
from harness import run, wait_for

SHOP = "com.example.shop"


def ctl(source, command, *words, status=0):
    return run("jankctl", command, "--broker", source.url, *words, status=status)


def top(source, *words, status=0):
    return json.loads(ctl(source, "top", "--json", *words, status=status).stdout)


def test_top_equals_the_summaries_and_names_racks_that_do_not_answer(start_lab, start_agent, start_watch, tmp_path):
    lab = start_lab("--phones", "android=2", "--speed", 10)
    watch, agent = start_watch(lab), start_agent(lab, {"recording": {"min_free": "0B"}})
    watch.wait_for("alert", state="resolved")
    agent.kill()
    agent = start_agent(lab, {"recording": {"min_free": "0B"}})
    watch.wait_for("summary", lambda summary: summary["epoch"] > 1 and summary["frames"]["missed"])
    ctl(lab, "config", "set", "--rack", "lab", "agent.paused=on")
    states = wait_for(lambda: (phones := listing("devices", lab)) and {phone["state"] for phone in phones} == {"paused"}
                      and phones)

    def sums():
        frames = [summary["frames"] for summary in watch.messages("summary") if summary["frames"]]
        return sum(each["lost_ns"] or 0 for each in frames), sum(each["missed"] or 0 for each in frames)

    wait_for(lambda: ((answer := top(lab))["lost_ns"], answer["frames"]) == sums(), "the sum of the summaries")
    for by in ("screen", "app", "model", "version"):
        answer = top(lab, "--by", by, "--rows", 1)
        assert answer["rows"][0]["lost_ns"] + answer["other"]["lost_ns"] == sums()[0] > 0
    assert top(lab, "--app", "com.other.*")["rows"] == []
    row = top(lab, "--app", SHOP)["rows"][0]
    assert (row["app"], row["phones"], row["models"], row["course"]) == (SHOP, 2, [states[0]["model"]], None)
    assert row["first_version"].startswith("4.2.1")
    ctl(lab, *shlex.split(row["pull"])[1:-1], tmp_path / "example.pftrace")
    assert json.loads(run("jankd", "analyze", "--json", tmp_path / "example.pftrace").stdout)["frames"]["missed"] > 0
    ctl(lab, "pull", "--alert", shlex.split(row["pull"])[5][:8], "-o", tmp_path / "short.pftrace")

    other = start_agent(lab, {"agent": {"rack": "away", "state_dir": tmp_path / "away"}, "android": {"adb": "off"}})
    watch.wait_for("status", rack="away", online=True)
    other.stop()
    done = ctl(lab, "top", "--html", tmp_path / "top.html", status=4)
    assert "rack away is missing" in done.stderr and "on 1 of 2 racks" in done.stdout and row["pull"] in done.stdout
    assert "away" in (tmp_path / "top.html").read_text()
    assert top(lab, status=4)["racks_silent"] == [{"rack": "away", "why": "is offline"}]


def test_measure_keeps_a_baseline_of_its_own(start_lab):
    lab = start_lab("--scenario", "smooth", "--speed", 10)
    measure = ("jankd", "measure", "--config", lab.config, "--app", SHOP, "--baseline", "branch=main")
    run(*measure, "--tag", "branch=main", "--repeat", 5, "--", "sleep", 0.3, status=4)
    lab.poke("android-1", "scenario", "always-janky")
    assert "the baseline is 5 runs" in run(*measure, "--", "sleep", 0.3, status=3).stderr


def test_a_worse_version_raises_regression_until_the_next(start_lab, start_agent, start_watch):
    lab = start_lab("--scenario", "smooth", "--speed", 10)
    watch = start_watch(lab)
    start_agent(lab, {"summary": {"period": "2s"}, "rules": {"jank_alerts": "off"}})

    def use(version, scenario):
        def seen():
            return sum((app["version"] or "").startswith(version)
                       for summary in watch.messages("summary") for app in summary["apps"])

        lab.poke("android-1", "install", version)
        wait_for(lambda: seen() > 3)
        lab.poke("android-1", "scenario", scenario)
        wait_for(lambda: seen() > 24)
        top(lab)  # The history catches up now, and not in a minute.

    use("5.0", "smooth")
    assert listing("alerts", lab) == []
    use("5.1", "always-janky")
    alert = watch.wait_for("alert", rule="regression", state="firing")
    assert alert["app"] == SHOP and "5.1" in alert["message"] and "where 5.0" in alert["message"]
    assert [(each["id"], each["device"]) for each in listing("alerts", lab)] == [(alert["id"], lab.serials[0])]
    assert alert["id"][:8] in ctl(lab, "alerts").stdout and alert["id"] in ctl(lab, "alerts", alert["id"][:4]).stdout
    use("5.2", "smooth")
    watch.wait_for("alert", id=alert["id"], state="resolved")
    ctl(lab, "alerts", alert["id"], status=1)


def test_runs_are_remembered_and_make_a_baseline_and_a_trend(start_lab, start_agent):
    lab = start_lab("--scenario", "smooth", "--speed", 10)
    agent = start_agent(lab)
    wait_for(lambda: [phone["state"] for phone in listing("devices", lab)] == ["capturing"])
    lab.wait_for_phone_time(10)

    def measure(build, *words, status):
        done = ctl(lab, "run", "--device", lab.serials[0], "--app", SHOP, "--tag", f"build={build}", "--json", *words,
                   "--", "sleep", 0.6, status=status)
        return json.loads(done.stdout)

    gate = ("--baseline", "branch=main")
    first = measure(0, "--tag", "branch=main", *gate, status=4)
    assert "there are 0" in first["doubts"]["no_baseline"]
    for build in range(1, 6):
        measure(build, "--tag", "branch=main", status=0)
    ctl(lab, "config", "set", "--fleet", "rules.stutter=off")
    assert measure(6, *gate, status=None)["budgets"][0]["metric"] == "missed_percent"
    lab.poke("android-1", "scenario", "always-janky")
    lab.wait_for_phone_time(1)
    failed = [measure(build, *gate, status=3) for build in range(7, 11)]
    assert "another test" in measure(11, *gate, "--tag", "test=other", status=4)["doubts"]["no_baseline"]

    agent.stop()
    start_agent(lab)
    wait_for(lambda: listing("racks", lab)[0]["online"])
    assert [each["tags"]["build"] for each in listing("runs", lab)] == [str(build) for build in range(11, -1, -1)]
    assert len(listing("runs", lab, "--tag", "branch=main", "--app", SHOP, "--since", "1h")) == 6
    assert listing("runs", lab, "--app", "other") == []
    fetched = json.loads(ctl(lab, "runs", failed[0]["id"][:7], "--json").stdout)
    assert all(fetched[key] == failed[0][key] for key in ("verdict", "metrics", "budgets", "command", "signatures"))
    assert "fail" in ctl(lab, "runs", "--tag", "build=7").stdout

    answer = json.loads(ctl(lab, "trend", "--json", "--metric", "missed_percent", status=3).stdout)
    assert answer["changes"][0]["first_bad"] == "7" and answer["changes"][0]["signatures"][0]["app"] == SHOP
    assert [change["change"] for change in answer["config_changes"]] == ["rules.stutter: (unset) -> off"]
