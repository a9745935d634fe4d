"""What `cmake --install` puts in place: programs, units, man pages and completion. And jankctl's build by itself."""

import os
import re
import socket
import subprocess
from contextlib import ExitStack

import pytest

from harness import DEADLINE_S, PROJECT, binary, run, wait_for
from installed import check_against_a_lab, open_folder, output
from phones.servers import end, spawn

PROGRAMS = ["jankd", "jankctl"]


@pytest.fixture(scope="module")
def prefix():
    build = binary("jankd").parent.parent
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("the programs are not in a build tree")
    with ExitStack() as stack:
        folder = open_folder(stack)
        output("cmake", "--install", build, "--prefix", folder)
        yield folder


def helps(program):
    commands = re.findall(r"^  ([a-z][a-z-]*) ", run(program, "--help").stdout, re.MULTILINE)
    assert "run" in commands or "watch" in commands
    return {command: run(program, command, "--help").stdout for command in commands}


def complete(prefix, *words):
    script = f""". {prefix}/share/bash-completion/completions/{words[0]}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _jankd {prefix}/bin/$1 "${{@: -1}}" "${{@: -2:1}}"
        echo "${{COMPREPLY[*]}}" """
    return set(output("bash", "-c", script, "bash", *words).split())


def test_a_plain_user_runs_it_against_a_lab(prefix):
    check_against_a_lab(prefix)


@pytest.mark.parametrize("unit", ["jankd", "jankd-adb", "jankd-bridge"])
def test_each_unit_is_valid_and_hardened(prefix, unit):
    path = prefix / f"lib/systemd/system/{unit}.service"
    output("systemd-analyze", "verify", "--recursive-errors=no", path)
    output("systemd-analyze", "security", "--offline=true", "--threshold=30", path)


def test_sysusers_makes_the_users_and_groups_that_the_units_name(prefix, tmp_path):
    (tmp_path / "etc").mkdir()
    made = subprocess.run(["systemd-sysusers", "--dry-run", "--root", tmp_path, prefix / "lib/sysusers.d/jankd.conf"],
                          capture_output=True, text=True, check=True).stderr
    units = "".join(unit.read_text() for unit in (prefix / "lib/systemd/system").iterdir())
    names = re.findall(r"^(?:User|SupplementaryGroups)=(.*)", units, re.MULTILINE)
    assert len(names) >= 3 and all(f"Creating group '{name}'" in made for name in names)


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_man_page_has_every_word_of_the_help(prefix, program):
    page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n",
                           prefix / f"share/man/man1/{program}.1"], capture_output=True, text=True, check=True)
    assert page.stderr == ""
    for text in helps(program).values():
        assert " ".join(text.removeprefix("usage:").split()) in " ".join(page.stdout.split())


@pytest.mark.parametrize("program", PROGRAMS)
def test_completion_offers_every_command_and_option(prefix, program):
    commands = helps(program)
    assert complete(prefix, program, "") == {*commands, "--help", "--version"}
    for command, text in commands.items():
        assert complete(prefix, program, command, "--") >= set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE))


def test_completion_knows_values_and_where_to_stop(prefix):
    assert complete(prefix, "jankd", "ana") == {"analyze"}
    assert complete(prefix, "jankd", "analyze", "--unit", "") == {"ns", "us", "ms", "s"}
    assert complete(prefix, "jankd", "analyze", "--json", "--fra") == {"--frames"}
    assert complete(prefix, "jankd", "analyze", "--frames", "") == set()
    assert complete(prefix, "jankctl", "watch", "--", "--") == set()
    assert complete(prefix, "jankctl", "nonsense", "--") == set()


def test_each_command_lists_the_shared_options_that_it_takes():
    for command, text in helps("jankctl").items():
        for option in "--rack", "--device", "--since":
            is_taken = run("jankctl", command, option, "1h", "--help", status=None).returncode == 0
            assert option in text or not is_taken, f"{command} {option}"


def test_jankctl_alone_asks_for_no_phone_library_and_no_systemd(tmp_path):
    asked, spy = tmp_path / "asked", tmp_path / "pkg-config"
    spy.write_text(f'#!/bin/sh\necho "$@" >>{asked}\nexec pkg-config "$@"\n')
    spy.chmod(0o755)
    output("cmake", "-S", PROJECT, "-B", tmp_path / "build", "-G", "Ninja", "-DJANKD_AGENT=OFF",
           f"-DPKG_CONFIG_EXECUTABLE={spy}")
    linked = re.findall("LINK_LIBRARIES = .*", (tmp_path / "build/build.ninja").read_text())
    traces = asked.read_text() + "".join(linked)
    assert "libprotobuf-c" in traces and "paho" in traces
    assert re.findall("systemd|imobiledevice|usbmux|plist|lwip", traces) == []


def test_debian_control_names_the_libraries_that_run_installs():
    libraries = output("bash", "-c", f'. {PROJECT}/scripts/packages.sh; echo "${{LIBRARY_PACKAGES[@]}}"').split()
    assert set(re.findall(r"[\w-]+-dev", (PROJECT / "debian/control").read_text())) == set(libraries) - {"libc6-dev"}


def test_the_journal_gets_the_phone_as_a_field(start_lab):
    """These two sockets are laid out as journald's are."""
    with ExitStack() as stack:
        folder, lab = open_folder(stack), start_lab("--speed", 10)
        fields, listener, stream = (stack.enter_context(socket.socket(socket.AF_UNIX, kind))
                                    for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM, socket.SOCK_STREAM))
        fields.bind(f"{folder}/socket")
        fields.settimeout(DEADLINE_S)
        listener.bind(f"{folder}/stdout")
        listener.listen()
        stream.connect(f"{folder}/stdout")
        lines = stack.enter_context(listener.accept()[0])
        lines.settimeout(DEADLINE_S)
        identity = os.fstat(stream.fileno())
        lab.poke("android-1", "break", "consumer")
        agent = spawn([str(binary("jankd")), "run", "--config", str(lab.config)], stderr=stream,
                      env={"JOURNAL_STREAM": f"{identity.st_dev}:{identity.st_ino}"})
        stack.callback(end, agent)

        def entry_with(text):
            def receive():
                entry = dict(line.split("=", 1) for line in fields.recv(4096).decode().splitlines())
                return text in entry["MESSAGE"] and entry
            return wait_for(receive, text)

        serial = lab.serials[0]
        assert entry_with("state in").keys() == {"PRIORITY", "SYSLOG_IDENTIFIER", "MESSAGE"}
        assert entry_with("no capture by")["JANKD_DEVICE"] == serial, "from the worker"
        entry = entry_with(": capturing")
        assert (entry["JANKD_DEVICE"], entry["PRIORITY"], entry["SYSLOG_IDENTIFIER"]) == (serial, "6", "jankd")

        fields.close()
        lab.poke("android-1", "unplug")
        wait_for(lambda: f"<6>{serial}: ".encode() in lines.recv(65536), "a line on the stream in place of the fields")
