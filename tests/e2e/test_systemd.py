"""The packages under a booted systemd, in a Debian 12 container that shares this machine's loopback with a lab."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import PROJECT, Child, wait_for
from installed import output

FIRST_RELEASE = "0ccac40"
PREPARED = PROJECT / "build/boot-root"

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.getuid() != 0, reason="a container needs root")]


def first_release():
    source = PROJECT / "build/first-release"
    if not list(source.glob("build/packages/*.deb")):
        source.mkdir(parents=True, exist_ok=True)
        output("git", "-C", PROJECT, "archive", "-o", source / "source.tar", FIRST_RELEASE)
        output("tar", "-C", source, "-xf", source / "source.tar")
        output(source / "run", "package")
    return next(source.glob("build/packages/jankd_*.deb"))


def debian_with(packages):
    if not PREPARED.exists():
        mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm", "Origin: Debian")
        draft = PREPARED.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        output("debootstrap", "--variant=minbase", f"--include=systemd,{','.join(packages)}", "bookworm", draft,
               mirror.split()[0])
        draft.rename(PREPARED)
    return PREPARED


class Container(Child):
    def __init__(self, directory, root):
        super().__init__(directory, ["systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--boot",
                                     "--link-journal=no", "--console=passive", "--directory", str(root)])
        self._init = wait_for(lambda: next((pid for pid in self.children() if self._is_init(pid)), None), "systemd")
        wait_for(lambda: self.run("systemctl is-system-running || true") in ("running", "degraded"), "the boot")

    def _is_init(self, pid):
        assert self.running, self.stderr
        return subprocess.getoutput(f"cat /proc/{pid}/comm") == "systemd"

    def run(self, script):
        return output("nsenter", "--all", "--target", self._init, "sh", "-ec", script).strip()

    def unit(self, name):
        return self.run(f"systemctl show jankd --value --property {name}")


def test_an_upgrade_readiness_the_sandbox_the_watchdog_a_kill_and_a_stop(keep, tmp_path, start_lab, start_watch):
    old, new = first_release(), next(deb for deb in output(PROJECT / "run", "package").split() if "/jankd_" in deb)
    needs = ", ".join(output("dpkg-deb", "--field", deb, "Depends") for deb in (old, new))
    root = tmp_path / "root"
    output("cp", "-a", debian_with(sorted({need.split()[0] for need in re.split(",\\s*", needs)})), root)
    for name, deb in ("old", old), ("new", new):
        shutil.copy(deb, root / f"{name}.deb")
    lab = start_lab("--phones", "android=1", "--scenario", "smooth", "--speed", 5)
    watch = start_watch(lab)
    box = keep(Container, root)

    def comes_back(version):
        """Gives the status of a new run, once that has published frames."""
        status = watch.wait_for("status", lambda status: status["run_id"] not in runs, online=True, version=version)
        runs.add(status["run_id"])
        frames = watch.total()
        wait_for(lambda: watch.total() > frames, "frames")
        return status

    runs = set()
    box.run("dpkg --install /old.deb")
    (root / "etc/jankd/jankd.conf").write_text(
        f"[agent]\nrack = lab\n[broker]\nurl = {lab.url}\n[android]\nadb = {lab.description['adb']}\n"
        "[ios]\nusbmuxd = off\n")
    box.run("systemctl enable --now jankd")
    first = comes_back("0.1.0")

    box.run("dpkg --force-confold --install /new.deb")
    version = output("dpkg-deb", "--field", new, "Version").strip()
    assert comes_back(version)["store_id"] == first["store_id"]
    assert (box.unit("Type"), box.unit("SubState"), box.unit("NRestarts")) == ("notify", "running", "0")
    wait_for(lambda: box.unit("StatusText").startswith("1 of 1 phones capturing"), "the status line")

    for pid in box.run("pgrep '^jankd'").split():
        status = dict(line.split(":\t", 1) for line in box.run(f"cat /proc/{pid}/status").splitlines() if ":\t" in line)
        assert (status["Seccomp"], status["NoNewPrivs"], int(status["CapBnd"], 16)) == ("2", "1", 0)
        assert status["Uid"].split()[0] == box.run("id -u jankd")
    inside = f"nsenter --mount --target {box.unit('MainPID')}"
    assert "Read-only file system" in box.run(f"{inside} touch /etc/jankd/x 2>&1 || true")
    box.run(f"touch /home/secret /tmp/secret; {inside} sh -c '! test -e /home/secret && ! test -e /tmp/secret'")

    box.run(f"kill -{signal.SIGKILL.value} {box.unit('MainPID')}")
    watch.wait_for("status", online=False, reason="connection_lost")
    comes_back(version)
    assert box.unit("NRestarts") == "1"

    # The shipped 90 s would only make the test slow.
    box.run("mkdir -p /run/systemd/system/jankd.service.d; cd /run/systemd/system/jankd.service.d; "
            "printf '[Service]\\nWatchdogSec=4\\n' >short.conf; systemctl daemon-reload; systemctl restart jankd")
    comes_back(version)
    pings = set()
    wait_for(lambda: pings.add(box.unit("WatchdogTimestampMonotonic")) or len(pings) >= 4, "signs of life")
    assert box.unit("NRestarts") == "0"
    box.run(f"kill -STOP {box.unit('MainPID')}")
    comes_back(version)
    assert "Watchdog timeout" in box.run("journalctl --unit jankd")

    run_id = watch.messages("status")[-1]["run_id"]
    box.run("systemctl reload jankd; systemctl stop jankd")
    assert (box.unit("Result"), box.unit("ExecMainStatus"), box.run("pgrep '^jankd' || true")) == ("success", "0", "")
    watch.wait_for("status", online=False, reason="stopped", run_id=run_id)
    assert lab.status()["sessions"] == [] and not watch.messages("gap")
    assert "capturing" in box.run(f"journalctl JANKD_DEVICE={lab.serials[0]}")
