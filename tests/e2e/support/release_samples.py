"""`./run samples` writes fixtures/releases/VERSION/: one of everything that jankd and jankctl store, and the names
that they promise. test_releases.py holds each later version to these."""

import json
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from bench.hooks import Hooks
from bridge_rig import Bridge
from harness import DEADLINE_S, PROJECT, Agent, Lab, Watch, run, wait_for

RELEASES = PROJECT / "fixtures/releases"
REMOTE_CONFIG = {"fleet": ("rules.stutter_count", "7"), "rack": ("rules.stutter_percent", "9")}
NOT_STORED = shutil.ignore_patterns("*.lock", "*.sock", "*-shm")


def version() -> str:
    return run("jankd", "--version").stdout.split()[1]


def write_descriptors(path: Path) -> None:
    subprocess.run(["protoc", f"--descriptor_set_out={path}", "jankd.proto"], cwd=PROJECT / "schemas", check=True,
                   timeout=DEADLINE_S)


def command_lines() -> list[str]:
    """Each command with each of its options, such as `jankctl watch --since`."""
    found = set()
    for program in ("jankd", "jankctl"):
        for command in re.findall(r"(?m)^  ([a-z]+) ", run(program, "--help").stdout):
            options = re.findall(r"--[a-z][a-z-]*", run(program, command, "--help").stdout)
            found |= {f"{program} {command} {option}" for option in options}
    return sorted(found)


def frame_counts(path: Path) -> list[int]:
    frames = json.loads(run("jankd", "analyze", path, "--json").stdout)["frames"]
    return [frames["total"], frames["missed"]]


def _query(database: Path, sql: str) -> list[Any]:
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as store:
        return store.execute(sql).fetchall()


def _config_with_every_key(settings: dict[str, Any]) -> str:
    of_any_machine = {"state_dir": "state", "url": "mqtt://localhost:1883", "adb": "off", "usbmuxd": "off"}
    sections: dict[str, str] = {}
    for name, setting in settings.items():
        section, key = name.split(".")
        value = of_any_machine.get(key, setting["value"] or "")
        sections[section] = sections.get(section, "") + f"{key} = {value}".rstrip() + "\n"
    return "\n".join(f"[{section}]\n{keys}" for section, keys in sections.items())


def _play_rack(scratch: Path, out: Path, stack: ExitStack) -> dict[str, Any]:
    """Leaves a rack's state and a bridge's in `out`, with alerts firing and messages unsent; returns what they hold."""
    lab = Lab(scratch / "lab", "--phones", "android=1,ios=1")
    stack.callback(lab.stop)
    hooks = Hooks()
    hooks.broken.add("/team")
    (scratch / "receivers.conf").write_text(f"[webhook:team]\nurl = {hooks.url}/team\n")
    bridge = Bridge(scratch / "bridge", lab.url, "--receivers", scratch / "receivers.conf")
    stack.callback(bridge.stop)
    watch = Watch(scratch / "watch", lab.url)
    stack.callback(watch.stop)
    agent = Agent(scratch / "agent", lab, {"summary": {"period": "3s"}, "rules": {"missed_frames_window": "10m"}})
    stack.callback(agent.stop)

    def ctl(*arguments: object) -> str:
        return run("jankctl", *arguments, "--broker", lab.url).stdout

    watch.wait_for("state", device=lab.serials[0], state="capturing")
    run_id = ctl("run", "start", "--device", lab.serials[0], "--tag", "build=1").strip()
    ctl("run", "mark", "scroll", "--device", lab.serials[0])
    alerts = [watch.wait_for("alert", device=serial, state="firing")["id"] for serial in lab.serials]
    ctl("run", "stop", "--device", lab.serials[0], "--budget", "frames>1", "--out", out / "result.json")
    ctl("pull", "--run", run_id, "-o", scratch / "run.pftrace")
    for origin, (key, value) in REMOTE_CONFIG.items():
        ctl("config", "set", *(["--fleet"] if origin == "fleet" else ["--rack", "lab"]), f"{key}={value}")
    settings = json.loads(ctl("config", "get", "--rack", "lab", "--json"))["settings"]
    (out / "jankd.conf").write_text(_config_with_every_key(settings))
    bridge.wait_for("jankd_bridge_notifications_queued", len(alerts))
    bridge.stop()

    lab.poke("broker", "kill")
    store = agent.state_dir / "jankd.db"
    wait_for(lambda: _query(store, "SELECT 1 FROM messages WHERE unsent"), "an unsent message")
    assert agent.stop() == 0
    shutil.copytree(agent.state_dir, out / "state", ignore=NOT_STORED)
    shutil.copytree(bridge.state_dir, out / "bridge", ignore=NOT_STORED)
    run("jankd-ios", "record", "--output", out / "iphone.dtx", "--duration", "1s", "--set", "context=off",
        "--set", f"usbmuxd={lab.description['usbmuxd']}")
    return {"run": {"id": run_id, "device": lab.serials[0], "frames": frame_counts(scratch / "run.pftrace")},
            "firing": alerts,
            "last_summaries": dict(_query(store, "SELECT device, last_seq FROM streams WHERE kind = 1")),
            "messages": watch.messages("summary", seq=2) + watch.messages("alert")}


def write(out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        expected = _play_rack(Path(scratch), out, stack)
    captures = [*out.glob("state/recordings/*.zst"), out / "iphone.dtx"]
    expected["frames"] = {str(path.relative_to(out)): frame_counts(path) for path in sorted(captures)}
    expected["command_lines"] = command_lines()
    (out / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    write_descriptors(out / "jankd.protoset")


if __name__ == "__main__":
    write(RELEASES / version())
