"""jankctl run against test phones, a real rack and a real broker."""

import csv
import json
import os
import re
import signal
import socket
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from broker_tools import listing
from harness import DEADLINE_S, PROJECT, Child, binary, free_port, run, wait_for

BUDGET = ("--budget", "missed_percent<1")
SHOP = "com.example.shop"
HOSTILE = "<b>&\"'|`` ` [x](y) \x1b[2J\uffff"
CLEANED = HOSTILE.replace("\x1b", "?")
RECIPES = re.findall(r"```sh\n(.*?)```", (PROJECT / "docs/ci.md").read_text(), re.S)


class Rack:
    """A lab with its agent, once every phone is being captured."""

    def __init__(self, lab, agent):
        self.lab, self.agent = lab, agent
        wait_for(lambda: [phone["state"] for phone in listing("devices", lab)] == ["capturing"] * len(lab.serials))

    def options(self, phone=0):
        return ["--broker", self.lab.url, "--rack", "lab", "--device", self.lab.serials[phone]]

    def run(self, *args, phone=0, status=0):
        return run("jankctl", "run", *self.options(phone), *args, status=status)

    def start(self, *args, phone=0):
        return self.run("start", *args, phone=phone).stdout.strip()

    def stop(self, *args, phone=0, status=0):
        return json.loads(self.run("stop", "--json", *args, phone=phone, status=status).stdout)


@pytest.fixture
def start_rack(start_lab, start_agent):
    def start(*options, config=None):
        lab = start_lab("--speed", 5, *options)
        return Rack(lab, start_agent(lab, config))
    return start


def cases(path):
    """Each JUnit test case's name, and the element that says how it went."""
    return {case.get("name"): case[0].tag for case in ElementTree.parse(path).iter("testcase")}


def test_a_run_covers_exactly_its_frames_and_labels_its_alerts(start_rack, start_watch):
    rack = start_rack("--scenario", "smooth", "--profile", "auto")
    watch = start_watch(rack.lab, "--alerts")
    run_id = rack.start("--app", SHOP, "--tag", "build=123")
    assert run_id in rack.run("start", "--wait", "0s", status=1).stderr
    rack.lab.wait_for_phone_time(2)
    rack.run("mark", "scroll")
    rack.lab.poke("android-1", "scenario", "janky")
    alert = watch.wait_for("alert", state="firing")
    rack.run("mark", "checkout", "--run", run_id)
    rack.lab.wait_for_phone_time(3)
    result = rack.stop(*BUDGET, status=3)

    truth = rack.lab.poke("android-1", "frames")
    assert [step["name"] for step in result["steps"]] == ["(start)", "scroll", "checkout"]
    for span in [result, *result["steps"]]:
        shown = [frame for frame in truth
                 if frame["app"] == SHOP and span["start_ns"] <= frame["fence_ns"] < span["end_ns"]]
        assert span["frames"]["total"] == len(shown) > 0
        assert span["frames"]["missed"] == sum(frame["missed"] for frame in shown)
    assert result["steps"][0]["metrics"]["missed"] < 10 < result["steps"][1]["metrics"]["missed"]
    assert alert["run"] == {"id": run_id, "tags": {"build": "123"}}
    # The alert would have made this phone go deep.
    assert (result["conditions"]["profile"], result["conditions_changed"], result["doubts"]) == ("light", [], {})
    assert {"model", "os_build", "app_version"} < set(result["conditions"])
    assert (result["conditions"]["refresh_hz"], result["conditions"]["source"]) == ("60", "frametimeline")
    assert watch.wait_for("alert", state="resolved")["run"] == alert["run"]

    assert rack.stop("--run", run_id, "--budget", "missed_percent<90")["frames"] == result["frames"]
    assert "no run is open" in rack.run("stop", status=1).stderr


def test_smooth_passes_idle_does_not_and_a_failed_command_leaves_every_output(start_rack, tmp_path):
    rack = start_rack("--phones", "android=2,ios=1", "--scenario", "smooth")
    rack.lab.poke("android-2", "scenario", "idle")
    assert "PASS" in rack.run(*BUDGET, "--", "sleep", 1, phone=2).stdout
    assert "too few frames" in rack.run(*BUDGET, "--", "sleep", 0.5, phone=1, status=4).stdout

    folder = tmp_path / "new/artifacts"
    script = 'echo noise; "$0" run mark "$1"; sleep 0.5; exit 7'
    done = rack.run(*BUDGET, "--json", "--profile", "deep", "--tag", f"{HOSTILE}={HOSTILE}", "--artifacts", folder,
                    "--", "sh", "-c", script, binary("jankctl"), HOSTILE, status=1)
    result = json.loads(done.stdout)
    assert result == json.loads((folder / "result.json").read_text())
    assert (result["verdict"], result["command_status"], result["conditions"]["profile"]) == ("inconclusive", 7, "deep")
    assert (result["tags"], result["steps"][1]["name"]) == ({CLEANED: CLEANED}, CLEANED)
    assert cases(folder / "junit.xml") == {
        "measurement": "error", "command": "failure", "missed_percent<1": "error", "step (start)": "error",
        f"step {CLEANED}".replace("\uffff", "?"): "error"}
    properties = {entry.get("value") for entry in ElementTree.parse(folder / "junit.xml").iter("property")}
    assert CLEANED.replace("\uffff", "?") in properties
    assert "| ``` " + CLEANED.replace("|", "\\|") + " ``` |" in (folder / "summary.md").read_text()
    assert HOSTILE[:6] not in (folder / "report.html").read_text()

    frames = tmp_path / "frames.csv"
    report = json.loads(run("jankd", "analyze", folder / "session.pftrace", "--json", "--frames", frames).stdout)
    assert report["losses"] == result["losses"]
    assert (folder / "session.pftrace").read_bytes().find(CLEANED.encode()) in range(256), "it begins with the marks"
    rows = csv.DictReader(frames.read_text().splitlines())
    assert result["frames"]["total"] == sum(
        row["kind"] == "surface" and result["start_ns"] <= int(row["present_ns"] or -1) < result["end_ns"]
        for row in rows)


def test_whatever_breaks_during_a_run_makes_it_inconclusive(start_rack):
    rack = start_rack("--scenario", "smooth")

    def doubts_after(harm):
        rack.start("--tag", "build=7")
        rack.lab.wait_for_phone_time(2)
        harm()
        wait_for(lambda: listing("racks", rack.lab)[0]["online"])
        result = rack.stop(*BUDGET, status=4)
        assert result["tags"] == {"build": "7"}
        return list(result["doubts"])

    def restart(end):
        before = listing("racks", rack.lab)[0]["run_id"]
        end()
        rack.agent.start()
        wait_for(lambda: listing("racks", rack.lab)[0]["run_id"] != before)

    assert doubts_after(lambda: os.kill(rack.agent.children()[0], signal.SIGKILL)) == ["worker_restart", "gap"]
    assert doubts_after(lambda: restart(rack.agent.stop))[0] == "agent_restart"
    assert doubts_after(lambda: restart(rack.agent.kill)) == ["agent_restart"]
    assert doubts_after(lambda: rack.lab.poke("android-1", "unplug"))[0] == "phone_lost"
    never = rack.run(*BUDGET, "--wait", "0.5s", "--", "echo", "hello", status=4)
    assert "hello" not in never.stdout and "the run never began" in never.stdout


def test_a_run_lasts_while_its_command_does_and_expires_when_abandoned(start_rack, keep, tmp_path):
    rack = start_rack("--scenario", "smooth")
    rack.run(*BUDGET, "--expire", "2s", "--", "sleep", 2.5)
    run_id = rack.start("--expire", "1s")
    wait_for(lambda: f"run {run_id} ended" in rack.agent.stderr)
    assert list(rack.stop(*BUDGET, status=4)["doubts"]) == ["expired"]

    out = tmp_path / "cancelled.json"
    job = keep(Child, [str(binary("jankctl")), "run", *rack.options(), "--out", str(out), "--", "sleep", "600"])
    wait_for(lambda: "has begun" in job.stderr)
    assert job.stop() == 1
    assert "interrupted" in json.loads(out.read_text())["doubts"]


def test_a_rack_needs_no_history_for_a_verdict_and_stores_the_result_once_it_can(start_rack, tmp_path):
    (tmp_path / "state/history.db").mkdir(parents=True)
    (tmp_path / "state/runs").mkdir()
    (tmp_path / f"state/runs/{6:016x}.json").write_text("{")
    rack = start_rack("--scenario", "smooth", config={"agent": {"state_dir": tmp_path / "state"}})
    result = json.loads(rack.run("--budget", "frames>1", "--json", "--", "sleep", 0.5).stdout)
    assert "only in memory" in rack.agent.stderr and "stays out of the history" in rack.agent.stderr
    (tmp_path / "state/history.db").rmdir()
    wait_for(lambda: result["id"] in run("jankctl", "runs", "--broker", rack.lab.url, "--json", status=None).stdout,
             "the result in the history")


def test_a_result_that_the_history_never_took_is_a_counted_loss(start_rack, tmp_path):
    (tmp_path / "state/history.db").mkdir(parents=True)
    rack = start_rack("--scenario", "smooth", config={"agent": {"state_dir": tmp_path / "state"}})
    rack.run("--", "true")
    rack.agent.restart()
    wait_for(lambda: listing("racks", rack.lab)[0]["losses"].get("runs_not_in_history") == 1, "the loss")


def test_a_run_follows_its_app_and_lists_its_deaths(start_rack):
    rack = start_rack("--phones", "android=1,ios=1", "--scenario", "smooth")

    def facts(phone):
        return listing("devices", rack.lab, "--device", rack.lab.serials[phone])[0]["facts"]

    for phone, app in enumerate([SHOP, "Shop"]):
        rack.start("--app", app, phone=phone)
        rack.lab.poke(rack.lab.serials[phone], "scenario", "app-restart")
    wait_for(lambda: facts(0)["foreground_app"] == "com.example.news" and facts(1)["foreground_app"] == "News")
    for phone in ("android-1", "ios-1"):
        rack.lab.poke(phone, "kill-app", SHOP)
    wait_for(lambda: all("4160" in facts(phone).get("app_died", "") for phone in (0, 1)))
    android, iphone = rack.stop(status=4), rack.stop(phone=1)  # Android does not say who sent a SIGKILL.

    for result in (android, iphone):
        deaths = [(death["pid"], death["restarted_offset_ns"] is not None) for death in result["deaths"]]
        assert deaths == [(4100, True), (4160, False)]
    shown = [frame for frame in rack.lab.poke("android-1", "frames")
             if frame["app"] == SHOP and android["start_ns"] <= frame["fence_ns"] < android["end_ns"]]
    assert {frame["pid"] for frame in shown} == {4100, 4160}
    assert android["frames"]["total"] == len(shown)


def shell(rack, folder, script, **variables):
    """A step of a CI job, in a shell of its own."""
    environment = os.environ | {"PATH": f"{binary('jankctl').parent}:{os.environ['PATH']}", "BUILD": "123",
                                "JANKD_BROKER": rack.lab.url, "SERIAL": rack.lab.serials[0],
                                "JANKD_DEVICE": rack.lab.serials[0]} | variables
    folder.mkdir(exist_ok=True)
    return subprocess.run(["sh", "-c", script + "\nexit"], cwd=folder, env=environment, timeout=DEADLINE_S,
                          capture_output=True, text=True)


def test_a_run_belongs_to_the_job_that_started_it(start_rack, tmp_path):
    rack = start_rack("--scenario", "smooth")
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    run_id = shell(rack, ours, "jankctl run start --tag job=a").stdout.strip()
    wait_for(lambda: listing("devices", rack.lab)[0]["run"] == {"id": run_id, "tags": {"job": "a"}})
    assert f"run: {run_id} (job=a)" in shell(rack, theirs, "jankctl devices").stdout

    recipe = RECIPES[1].replace("run start", "run start --wait 0s").replace("./scroll-test.sh", "touch tested")
    refused = shell(rack, theirs, recipe)
    assert refused.returncode == 1 and f"{run_id} (job=a)" in refused.stderr and not (theirs / "tested").exists()
    for step in ("run stop", "run mark theirs", "hold --device $SERIAL --wait 0.3s -- true"):
        refused = shell(rack, theirs, f"jankctl {step}")
        assert refused.returncode == 1 and f"{run_id} (job=a)" in refused.stderr
    assert shell(rack, ours, "jankctl run stop", JANKD_JOB="another").returncode == 1
    assert shell(rack, ours, "jankctl run mark ours").returncode == 0
    result = json.loads(shell(rack, ours, "jankctl run stop --json").stdout)
    assert (result["id"], result["doubts"], result["steps"][1]["name"]) == (run_id, {}, "ours")
    wait_for(lambda: listing("devices", rack.lab)[0]["run"] is None)

    for means in ("--force", "--run {}"):
        run_id = rack.start()
        assert shell(rack, theirs, "jankctl run stop " + means.format(run_id), JANKD_JOB="b").returncode == 4
        assert list(rack.stop(*BUDGET, status=4)["doubts"]) == ["stopped_by_other"]


def test_a_run_and_a_hold_wait_their_turn(start_rack, keep):
    rack = start_rack("--scenario", "smooth")
    for command in ("run", "hold"):
        rack.start()
        job = keep(Child, [str(binary("jankctl")), command, *rack.options(), "--", "echo", "my turn"])
        wait_for(lambda: "waiting for the phone" in job.stderr)
        assert not job.stdout and rack.stop()["doubts"] == {}
        assert job.wait() == 0 and "my turn" in job.stdout


def test_a_script_with_marks_runs_outside_a_run_and_through_an_outage(start_rack, keep, tmp_path):
    rack = start_rack("--scenario", "smooth")
    assert "does nothing" in rack.run("mark", "alone").stderr
    script = ('set -e; until [ -e "$1" ]; do sleep 0.1; done; "$0" run mark lost --wait 0s; echo on; '
              '"$0" run mark kept; sleep 0.3')
    job = keep(Child, [str(binary("jankctl")), "run", *rack.options()[:4], "--device", "127.*", "--json", "--", "sh",
                       "-c", script, str(binary("jankctl")), str(tmp_path / "down")])
    wait_for(lambda: "has begun" in job.stderr)
    rack.lab.poke("broker", "kill")
    (tmp_path / "down").touch()
    wait_for(lambda: "\non\n" in job.stderr)
    rack.lab.poke("broker", "start")
    assert job.wait() == 4
    [result] = json.loads(job.stdout)["results"]
    assert (result["command_status"], result["steps"][-1]["name"]) == (0, "kept")
    assert result["doubts"] == {"mark_lost": 'the mark "lost" did not reach the rack'}


def test_a_crash_exits_with_3_whatever_else_goes_wrong(start_rack, keep, tmp_path):
    rack = start_rack("--scenario", "smooth")
    crashed = tmp_path / "crashed"
    job = keep(Child, [str(binary("jankctl")), "run", *rack.options(), "--best-effort", "--wait", "30s", "--", "sh",
                       "-c", 'until [ -e "$0" ]; do sleep 0.1; done; exit 7', str(crashed)])
    run_id = wait_for(lambda: re.search(r"run (\w+) has begun", job.stderr))[1]
    rack.lab.poke("android-1", "scenario", "crash")
    rack.lab.wait_for_phone_time(8)
    crashed.touch()
    assert job.wait() == 3 and "crashed" in job.stdout
    rack.stop("--run", run_id, "--best-effort", status=3)


def test_a_crash_just_before_the_end_fails_the_run_though_the_log_is_cleared(start_rack):
    rack = start_rack("--scenario", "smooth")
    rack.start("--app", SHOP)
    rack.lab.poke("android-1", "scenario", "app-restart")
    wait_for(lambda: listing("devices", rack.lab)[0]["facts"]["foreground_app"] == "com.example.news")
    rack.lab.poke("android-1", "crash-unlogged", SHOP)
    assert [(death["pid"], death["kind"]) for death in rack.stop(status=3)["deaths"]][-1] == (4160, "crash")


def test_the_recipe_in_the_manual_works(start_rack, tmp_path):
    rack = start_rack("--scenario", "smooth")
    test = tmp_path / "scroll-test.sh"
    test.write_text("#!/bin/sh\njankctl run mark scroll\nsleep 0.5\n")
    test.chmod(0o755)
    assert len(RECIPES) == 2
    for recipe in RECIPES:
        assert shell(rack, tmp_path, "set -eu\n" + recipe).returncode == 0
        result = json.loads((tmp_path / "jank/result.json").read_text())
        assert (result["verdict"], result["tags"], result["steps"][-1]["name"]) == ("pass", {"build": "123"}, "scroll")
        assert set(cases(tmp_path / "jank/junit.xml").values()) == {"system-out"}
        assert shell(rack, tmp_path, recipe.replace("missed_percent", "mised_percent").replace(
            "run start", "run start --wiat")).returncode == 2
        assert {path.stat().st_size for path in (tmp_path / "jank").iterdir()} == {0}, "no earlier pass is left"
    test.write_text("#!/bin/sh\nsleep 0.5\nexit 7\n")
    assert shell(rack, tmp_path, RECIPES[1]).returncode == 1


def test_mistakes_stop_it_before_the_command_and_best_effort_never_does(tmp_path):
    touched, out = tmp_path / "touched", tmp_path / "out.json"

    def attempt(port, *options, status):
        return run("jankctl", "run", "--broker", f"mqtt://127.0.0.1:{port}", "--device", "S", *options, "--",
                   "touch", touched, status=status)

    nobody = free_port()
    assert "nearest is missed_percent" in attempt(nobody, "--budget", "mised_percent<1", status=2).stderr
    assert "NAME=VALUE" in attempt(nobody, "--tag", "build", status=2).stderr
    assert "cannot write" in attempt(nobody, "--out", tmp_path, status=1).stderr
    attempt(nobody, "--out", out, status=1)
    assert not touched.exists() and json.loads(out.read_text())["verdict"] == "inconclusive"
    refused = run("jankctl", "run", "start", "--broker", f"mqtt://127.0.0.1:{nobody}", "--device", "S", *BUDGET,
                  status=2)
    assert "go with `run stop`" in refused.stderr
    assert "INCONCLUSIVE" in attempt(nobody, "--best-effort", *BUDGET, status=0).stdout
    assert touched.exists()

    with socket.create_server(("127.0.0.1", 0)) as mute:
        command = [binary("jankctl"), "run", "--broker", f"mqtt://127.0.0.1:{mute.getsockname()[1]}", "--device", "S",
                   "--best-effort", "--wait", "0.2s", "--", sys.executable, "-c", "print('ran'); exit(5)"]
        job = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert job.stdout.readline() == b"ran\n" and job.poll() is None
    job.communicate(timeout=DEADLINE_S)
    assert job.returncode == 1


def test_analyze_judges_a_file_by_the_figures_that_it_prints(generate, tmp_path):
    capture, _ = generate("--scenario", "janky", "--seconds", 15, "--hz", 120)
    out, junit = tmp_path / "out.json", tmp_path / "junit.xml"
    report = json.loads(run("jankd", "analyze", capture, "--json", *BUDGET, "--budget", "frame_time_p50<9ms",
                            "--out", out, "--junit", junit, status=3).stdout)
    result = json.loads(out.read_text())
    assert (report["verdict"], result["frames"]) == ("fail", report["frames"])
    assert result["conditions"]["refresh_hz"] == "120"
    assert result["metrics"]["fps_average"] == pytest.approx(report["fps"]["average"], abs=0.001)
    assert result["metrics"]["frame_time_p99"] == pytest.approx(report["fps"]["idle_aware"]["frame_time_ms"]["p99"],
                                                                rel=0.008)
    assert cases(junit) == {"measurement": "system-out", "missed_percent<1": "failure",
                            "frame_time_p50<9ms": "system-out"}

    lenient = ("--budget", "missed_percent<90")
    run("jankd", "analyze", capture, *lenient)
    assert "truncated_bytes" in run("jankd", "analyze", "-", *lenient, stdin=capture.read_bytes()[:-3], status=4).stdout
    table = b"frame_time_ms\n" + b"16.6\n" * 200
    assert "cannot tell" in run("jankd", "analyze", "-", *lenient, stdin=table, status=4).stdout
    run("jankd", "analyze", "-", "--budget", "frame_time_p99<=16.6ms", stdin=table)
    assert "nearest is frame_time_p99" in run("jankd", "analyze", capture, "--budget", "p99<3", status=2).stderr
