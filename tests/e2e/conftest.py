"""Fixtures that start things for one test and stop them afterwards, the latest first."""

import itertools
import os
import subprocess
from contextlib import ExitStack

import pytest

import harness
from phones.binaries import CORPUS


@pytest.fixture
def keep(tmp_path):
    """`keep(Class, *args)` makes a harness object in a folder of its own. A failed test shows its stderr."""
    numbers = itertools.count(1)

    def finish(child):
        child.stop()
        if isinstance(child, harness.Child) and child.stderr:
            print(f"--- {child.directory.name} ---\n{child.stderr[-4000:]}")
        if isinstance(child, harness.Lab):
            assert "Traceback" not in child.stderr, "a test phone failed"

    with ExitStack() as stack:
        def make(kind, *args, **options):
            child = kind(tmp_path / f"{kind.__name__.lower()}{next(numbers)}", *args, **options)
            stack.callback(finish, child)
            return child
        yield make


@pytest.fixture
def start_broker(keep):
    """`start_broker(acl=, config=)`"""
    def start(**options):
        broker = keep(harness.Broker, **options)
        broker.start()
        return broker
    return start


@pytest.fixture
def broker(start_broker):
    return start_broker()


@pytest.fixture
def start_lab(keep):
    """`start_lab("--speed", 10)`: one Android phone unless `--phones` says otherwise."""
    return lambda *options: keep(harness.Lab, "--phones", "android=1", *options)


@pytest.fixture
def start_agent(keep):
    """`start_agent(lab_or_broker, {"summary": {"period": "2s"}}, env=)`"""
    return lambda source, config=None, **options: keep(harness.Agent, source, config, **options)


@pytest.fixture
def start_watch(keep):
    """`start_watch(lab_or_broker, "--alerts")`"""
    return lambda source, *options: keep(harness.Watch, source.url, *options)


@pytest.fixture
def corpus():
    """`corpus("android/perfetto/NAME")` is the path of a real capture; the test is skipped where that is absent."""
    def find(name=""):
        if not (CORPUS / name).exists():
            pytest.skip(f"no {name} in {CORPUS}")
        return CORPUS / name
    return find


@pytest.fixture
def generate(tmp_path):
    """`generate("--scenario", "janky", ...)` returns the paths of a test phone's capture and of its truth."""
    numbers = itertools.count(1)

    def write(*options):
        capture = tmp_path / f"generated{next(numbers)}"
        truth = capture.with_suffix(".truth.csv")
        subprocess.run(harness.phones_command("generate", "-o", capture, "--truth", truth, *options), check=True,
                       env=os.environ | harness.PHONES_ENVIRONMENT, timeout=harness.DEADLINE_S)
        return capture, truth
    return write
