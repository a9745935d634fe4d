"""Checks that every installed tree must pass, however it was installed."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import DEADLINE_S, Child, Lab, wait_for

NOBODY = 65534


def output(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, timeout=20 * DEADLINE_S)
    assert done.returncode == 0, f"{command} ended with status {done.returncode}: {done.stdout}{done.stderr}"
    return done.stdout


def open_folder(stack: ExitStack) -> Path:
    """pytest's own folders are closed to other users."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jankd-")))
    folder.chmod(0o755)
    return folder


def as_plain_user(*command: object) -> list[str]:
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--pdeathsig=keep"]
    return (drop if os.getuid() == 0 else []) + list(map(str, command))


def check_against_a_lab(prefix: Path) -> None:
    """As a plain user, the tree's jankctl gets frames of both kinds of phone from the tree's jankd."""
    with ExitStack() as stack:
        folder = open_folder(stack)
        lab = Lab(folder / "lab", "--phones", "android=1,ios=1", "--speed", 10)
        stack.callback(lab.stop)
        if os.getuid() == 0:
            output("chown", "-R", NOBODY, lab.directory)
        watch = Child(folder / "watch", as_plain_user(prefix / "bin/jankctl", "watch", "--broker", lab.url))
        stack.callback(watch.stop)
        agent = Child(folder / "agent", as_plain_user(prefix / "bin/jankd", "run", "--config", lab.config))
        stack.callback(agent.stop)

        def has_frames(serial: str) -> bool:
            assert agent.running, agent.stderr
            return any(serial in line and " missed " in line and " 0 frames" not in line
                       for line in watch.stdout.splitlines())

        wait_for(lambda: all(map(has_frames, lab.serials)), "frames of each phone")
        assert Path(f"/proc/{agent.process.pid}/status").read_text().partition("Uid:")[2].split()[0] != "0"
        workers = {Path(f"/proc/{pid}/exe").resolve() for pid in agent.children()}
        assert workers == {prefix / "libexec/jankd/jankd-android", prefix / "libexec/jankd/jankd-ios"}
        assert agent.stop() == 0
