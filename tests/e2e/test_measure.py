"""jankd with no set-up: `jankd measure`, and `jankd run` without a broker. Only a lab's own servers are ever named."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import DEADLINE_S, PROJECT, Child, binary, free_port, run, wait_for

BUDGET = ("--budget", "missed_percent<5")
SHOP = "com.example.shop"
needs_no_config = pytest.mark.skipif(Path("/etc/jankd/jankd.conf").exists(), reason="this host has a rack's config")


@pytest.fixture
def start_desk(start_lab):
    def start(*options):
        lab = start_lab("--scenario", "smooth", *options)
        lab.poke("broker", "stop")
        return lab
    return start


def measure(lab, *args, status=0):
    return run("jankd", "measure", "--config", lab.config, *args, status=status)


def poking(lab, *words):
    """A line of shell that pokes the lab."""
    return f"PYTHONPATH={PROJECT}/tests /usr/bin/python3 -m phones.poke --dir {lab.directory} {' '.join(words)}"


def bare_variables(folder, adb):
    return {"ADB_SERVER_SOCKET": f"tcp:{adb}", "USBMUXD_SOCKET_ADDRESS": f"UNIX:{folder}/no-usbmuxd",
            "XDG_STATE_HOME": str(folder / "state"), "XDG_CONFIG_HOME": str(folder), "ANDROID_SERIAL": "",
            "JANKD_BROKER": ""}


def bare(variables, *command):
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=DEADLINE_S)


def test_one_phone_is_judged_by_its_steps_and_screens(start_desk, tmp_path):
    lab = start_desk("--speed", 5)
    budgets, out = tmp_path / "budgets", tmp_path / "out"
    budgets.write_text("# Ours\ncalm*:missed_percent<5\nrough:missed_percent<1\nscreen:M*:frames>10\nabsent:jank<1\n")
    script = (f'jankctl run mark "calm list" && sleep 0.6 && jankctl run mark rough && '
              f'{poking(lab, "android-1", "scenario", "janky")} && sleep 2 && echo "$ANDROID_SERIAL"')
    done = measure(lab, "--budgets", budgets, "--artifacts", out, "--", "sh", "-c", script, status=3)
    result = json.loads((out / "result.json").read_text())

    assert "warning" not in done.stderr
    assert done.stdout.splitlines()[0] == result["device"] == lab.serials[0]
    assert (result["app"], result["doubts"]) == (SHOP, {})
    assert [budget["verdict"] for budget in result["budgets"]] == ["pass", "fail", "pass", "inconclusive"]
    assert (result["budgets"][1]["step"], result["budgets"][1]["value"]) == (
        "rough", result["steps"][2]["metrics"]["missed_percent"])
    shown = [frame for frame in lab.poke("android-1", "frames")
             if frame["app"] == SHOP and result["start_ns"] <= frame["fence_ns"] < result["end_ns"]]
    assert sum(screen["frames"]["total"] for screen in result["screens"]) == result["frames"]["total"] == len(shown)
    assert sum(screen["metrics"]["missed"] for screen in result["screens"]) == sum(frame["missed"] for frame in shown)
    replay = json.loads(run("jankd", "analyze", out / "session.pftrace", "--json").stdout)
    assert replay["frames"]["total"] == len(shown)
    assert [path.name for path in (lab.directory / "state").iterdir()] == ["measure"], "the rack's store is left alone"
    assert not list((lab.directory / "state").glob("measure/*/recordings"))


def test_one_command_line_repeats_on_several_phones_of_both_platforms(start_desk, tmp_path):
    lab = start_desk("--speed", 5, "--phones", "android=2,ios=1")
    out, calls = tmp_path / "out", tmp_path / "calls"
    lab.poke("android-2", "scenario", "idle")
    refused = measure(lab, "--", "touch", calls, status=2).stderr
    assert all(serial in refused for serial in lab.serials)
    assert "there is no phone absent" in measure(lab, "--device", "absent", "--", "touch", calls, status=1).stderr
    assert "no attached phone matches" in measure(lab, "--device", "x*", "--", "touch", calls, status=1).stderr
    assert not calls.exists()

    done = measure(lab, "--device", "127.*", "--device", lab.serials[2], "--profile", "deep", "--repeat", 2, "--warmup",
                   1, *BUDGET, "--json", "--artifacts", out, "--", "sh", "-c",
                   'echo "$JANKD_DEVICE" >> "$0"; jankctl run mark scroll; sleep 0.7', calls, status=4)
    both = json.loads(done.stdout)
    results = {result["device"]: result for result in both["results"]}
    assert sorted(calls.read_text().split()) == sorted(3 * lab.serials)
    assert [results[serial]["verdict"] for serial in lab.serials] == ["pass", "inconclusive", "pass"]
    counts = [each["metrics"]["frames"] for each in results[lab.serials[0]]["repeats"]["runs"]]
    assert results[lab.serials[0]]["reason"] == "every budget is met"
    assert len(counts) == 2 and results[lab.serials[0]]["metrics"]["frames"] == sum(counts) / 2
    assert both == json.loads((out / "result.json").read_text()) and both["verdict"] == "inconclusive"
    assert len(list(ElementTree.parse(out / "junit.xml").iter("testsuite"))) == 3
    pages = {out / link for link in re.findall('href="(.*?)"', (out / "report.html").read_text())}
    assert len(pages) == 3 and all("Repeated runs" in page.read_text() for page in pages)
    folder = out / re.sub(r"\W", "_", lab.serials[0])
    compared = run("jankctl", "compare", "--baseline", folder, "--candidate", out / lab.serials[2], status=4)
    assert "2 of the baseline" in compared.stdout


def test_a_run_waits_for_the_phone_to_cool(start_desk, keep, tmp_path):
    lab = start_desk("--speed", 5, "--scenario", "busy")
    hot = measure(lab, "--cool-to", 30, "--cool-wait", "1s", "--", "touch", tmp_path / "ran", status=4)
    assert "the battery is at 32.5 C" in hot.stderr and not (tmp_path / "ran").exists()
    job = keep(Child, [str(binary("jankd")), "measure", "--config", str(lab.config), "--json", "--cool-to", "30", "--",
                       "sleep", "0.5"])
    wait_for(lambda: "waiting: the battery" in job.stderr)
    lab.poke("android-1", "scenario", "smooth")
    assert job.wait() == 0 and json.loads(job.stdout)["metrics"]["temperature_max"] == 29.5


@needs_no_config
def test_without_a_config_it_prints_the_feed_and_measures_until_ctrl_c(start_desk, keep, tmp_path):
    lab = start_desk("--speed", 10, "--phones", "android=2")
    port = lab.description["adb"].split(":")[1]
    variables = bare_variables(tmp_path, port)
    agent = keep(Child, [str(binary("jankd")), "run"], variables)
    wait_for(lambda: all(re.search(f"{serial} +\\d+ fps .* frames", agent.stdout) for serial in lab.serials))
    assert lab.serials[1] in bare(variables, binary("jankctl"), "devices").stdout
    assert agent.stop() == 0 and "stopped" in agent.stdout.splitlines()[-1] and "warning" not in agent.stderr
    assert (tmp_path / "state/jankd").is_dir()

    config = tmp_path / "jankd.conf"
    config.write_text("[broker]\nurl = off\n[agent]\nstate_dir = own\n")
    agent = keep(Child, [str(binary("jankd")), "run", "--json", "--config", str(config)],
                 variables | {"ANDROID_SERIAL": lab.serials[0]})
    wait_for(lambda: '"summary"' in agent.stdout)
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "reloaded" in agent.stderr)
    assert agent.stop() == 0
    assert {json.loads(line).get("device") for line in agent.stdout.splitlines()} == {None, lab.serials[0]}

    variables |= {"ADB_SERVER_SOCKET": "", "ANDROID_ADB_SERVER_PORT": port, "ANDROID_SERIAL": lab.serials[1]}
    job = keep(Child, [str(binary("jankd")), "measure", *BUDGET], variables)
    wait_for(lambda: re.search(r"\d{3} frames", job.stdout))
    for _ in range(2):  # As `timeout` does: the process, and then its group.
        job.process.send_signal(signal.SIGINT)
    assert job.wait() == 0 and f"{SHOP} on {lab.serials[1]}" in job.stdout and lab.serials[0] not in job.stdout


@needs_no_config
def test_run_without_arguments_measures_what_is_attached_or_points_to_the_demo(start_desk, keep, tmp_path):
    lab = start_desk("--speed", 10)
    clone = tmp_path / "clone"
    (clone / "tools").mkdir(parents=True)
    for name in ("run", "scripts"):
        (clone / name).symlink_to(PROJECT / name)
    (clone / "tools/cmake").symlink_to(shutil.which("true"))  # The programs are built already.
    variables = {"PATH": f"{clone}/tools:{os.environ['PATH']}", "JANKD_BIN": str(binary("jankd").parent)}

    alone = bare(variables | bare_variables(tmp_path, free_port()), clone / "run")
    assert alone.returncode == 0 and "./run demo" in alone.stdout
    job = keep(Child, [str(clone / "run")], variables | bare_variables(tmp_path, lab.description["adb"]))
    wait_for(lambda: re.search(r"\d+ frames", job.stdout))
    job.process.send_signal(signal.SIGINT)
    assert job.wait() == 0 and SHOP in (clone / "build/jank/report.html").read_text()


@needs_no_config
def test_with_no_phone_it_says_so_and_a_mark_does_nothing(tmp_path):
    variables = bare_variables(tmp_path, free_port())
    listed = bare(variables, binary("jankd"), "devices")
    assert listed.returncode == 1 and "adb start-server" in listed.stderr
    assert bare(variables, binary("jankd"), "measure", "--", "echo", "ran").returncode == 1
    spared = bare(variables, binary("jankd"), "measure", "--best-effort", "--", "sh", "-c",
                  '"$0" run mark one && echo ran', binary("jankctl"))
    assert spared.returncode == 0 and spared.stdout.startswith("ran\n")
    assert bare(variables, binary("jankctl"), "run", "mark", "one").returncode == 0
    wrong = bare(variables | {"ADB_SERVER_SOCKET": "vsock:2:5037"}, binary("jankd"), "devices")
    assert wrong.returncode == 1 and "ADB_SERVER_SOCKET" in wrong.stderr


@pytest.mark.slow
@pytest.mark.parametrize("scenario, budget, status", [
    ("smooth", "missed_percent<1", 0), ("janky", "missed_percent<1", 3), ("idle", "missed_percent<1", 4),
    ("cold-start", "launch_time<500ms", 3)])
def test_each_scenario_gets_its_verdict_at_the_phones_own_pace(start_desk, tmp_path, scenario, budget, status):
    lab = start_desk("--scenario", scenario)
    measure(lab, "--budget", budget, "--artifacts", tmp_path / "out", "--", "sleep", 12, status=status)
    assert (tmp_path / "out/report.html").stat().st_size > 0
