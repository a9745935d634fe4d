"""The .deb files, built by `./run package` and installed into a scratch root; and a build from a fresh clone."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest

import emulated
from harness import PROJECT, run
from installed import check_against_a_lab, open_folder, output


@pytest.fixture
def root():
    with ExitStack() as stack:
        yield open_folder(stack)


def package(*options):
    """Only packages that lintian has passed are listed."""
    debs = output(PROJECT / "run", "package", *options).split()
    return {output("dpkg-deb", "--field", deb, "Package").strip(): deb for deb in debs}


def depends(deb):
    return set(re.findall(r"(?:^|[,|] )([^ ,\n]+)", output("dpkg-deb", "--field", deb, "Depends")))


def check_depends(debs):
    assert {"libimobiledevice6", "libsystemd0", "libpaho-mqtt1.3", "libsqlite3-0", "liblwip0"} <= depends(debs["jankd"])
    assert {"libpaho-mqtt1.3", "libcurl4", "libmicrohttpd12"} <= depends(debs["jankctl"])
    assert not re.search("curl|microhttpd", " ".join(depends(debs["jankd"])))
    assert not re.search("systemd|imobiledevice|usbmux|plist|lwip", " ".join(depends(debs["jankctl"])))


@pytest.mark.parametrize("options, reason", [(["--arch", "sparc"], "cannot build for 'sparc'"),
                                             (["--arch"], "needs a value"), (["--fast"], "unknown option")])
def test_wrong_usage_is_refused(options, reason):
    done = subprocess.run([PROJECT / "run", "package", *options], capture_output=True, text=True, check=False)
    assert done.returncode == 2 and reason in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(os.getuid() != 0, reason="dpkg needs root")
def test_install_upgrade_remove_and_purge(root):
    def dpkg(*words):
        return output("dpkg", f"--root={root}", f"--log={root}/log", "--force-script-chrootless", "--force-depends",
                      "--force-confold", *words)

    debs = package()
    check_depends(debs)
    for folder in "etc", "var/lib/dpkg/updates", "var/lib/dpkg/info":
        (root / folder).mkdir(parents=True)
    (root / "var/lib/dpkg/status").touch()
    dpkg("--install", *debs.values())
    assert re.search("^jankd:.*/var/lib/jankd:/usr/sbin/nologin", (root / "etc/passwd").read_text(), re.MULTILINE)
    assert (root / "etc/jankd/receivers.conf").stat().st_mode & 0o777 == 0o600
    assert not list(root.glob("etc/systemd/system/*.wants/*")), "nothing is enabled unasked"
    check_against_a_lab(root / "usr")

    config, data = root / "etc/jankd/jankd.conf", root / "var/lib/jankd/jankd.db"
    data.parent.mkdir()
    for file in config, data:
        file.write_text("mine")
    dpkg("--install", *debs.values())
    dpkg("--remove", *debs)
    assert config.read_text() == data.read_text() == "mine" and not (root / "usr/bin/jankd").exists()
    assert "Deleting /var/lib/jankd: " in dpkg("--purge", *debs)
    assert not config.parent.exists() and not data.parent.exists()


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["arm64", "armhf"])
def test_the_packages_for_a_pi_work_under_qemu(arch, root, generate, start_lab, start_agent, start_watch, monkeypatch):
    debs = package("--arch", arch)
    check_depends(debs)
    for deb in debs.values():
        output("dpkg-deb", "--extract", deb, root)
    capture, _ = generate("--scenario", "cause-mixed", "--profile", "deep")
    report = run("jankd", "analyze", "--json", capture).stdout

    programs = [*root.glob("usr/bin/*"), *root.glob("usr/libexec/jankd/*")]
    monkeypatch.setenv("JANKD_BIN", str(emulated.emulate(arch, programs, root / "emulated")))
    assert json.loads(report)["frames"]["missed"] and run("jankd", "analyze", "--json", capture).stdout == report
    lab = start_lab("--phones", "android=1,ios=4", "--speed", 3)
    watch = start_watch(lab)
    start_agent(lab, emulated.CONFIG)
    for serial in lab.serials:
        watch.wait_for("alert", device=serial, rule="missed_frames")


@pytest.mark.slow
def test_a_clone_builds_and_installs_and_is_not_needed_afterwards(root, tmp_path):
    clone = tmp_path / "clone"
    output("git", "clone", PROJECT, clone)
    output("cmake", "-S", clone, "-B", clone / "build", "-G", "Ninja")
    output("cmake", "--build", clone / "build", "-j", os.cpu_count())
    output("cmake", "--install", clone / "build", "--prefix", root)
    shutil.rmtree(clone)
    check_against_a_lab(root)
