"""Run jankd against test phones, and show what `jankctl watch` sees."""

import argparse
import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from .binaries import binary
from .options import add_lab_options
from .rack import RACK_NAME, Rack, stop_on_signals
from .servers import end, spawn

SUMMARY_PERIOD = "5s"
CYCLE_S = 40
POLL_S = 0.05
SETTLE_S = 0.5  # for bytes that have left one process to be taken in by the next
LONGEST_GOODBYE_S = 20


class Feed:
    """`jankctl watch --json`, read so as to know when the rack has said its last; with `echo`, also passed on."""

    def __init__(self, process: "subprocess.Popen[bytes]", echo: bool) -> None:
        assert process.stdout
        self._descriptor, self._echo = process.stdout.fileno(), echo
        self._unfinished_line = b""
        self.heard = self.rack_online = False
        self.closed = False
        asyncio.get_running_loop().add_reader(self._descriptor, self._read)

    def _read(self) -> None:
        data = os.read(self._descriptor, 1 << 16)
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        for message in map(json.loads, lines):
            if message["type"] == "status":
                self.heard, self.rack_online = True, message["online"]
        if not data or (self._echo and not _print(data)):
            self.closed = True
            asyncio.get_running_loop().remove_reader(self._descriptor)


def _print(data: bytes) -> bool:
    """False once nobody reads our output."""
    try:
        while data:
            data = data[os.write(sys.stdout.fileno(), data):]
    except BrokenPipeError:
        return False
    return True


async def _until(condition: Callable[[], bool], longest_s: float | None = None) -> None:
    deadline = None if longest_s is None else time.monotonic() + longest_s
    while not condition() and (deadline is None or time.monotonic() < deadline):
        await asyncio.sleep(POLL_S)


def _duration_s(options: argparse.Namespace) -> float | None:
    if options.seconds is not None:
        return options.seconds or None
    return None if options.trace or options.ios_dtx or options.bundle else CYCLE_S


async def _run(options: argparse.Namespace, directory: Path) -> None:
    stop = stop_on_signals()
    jankd, jankctl = binary("jankd"), binary("jankctl")
    async with Rack(directory, options, SUMMARY_PERIOD) as rack, contextlib.AsyncExitStack() as children:
        def start(*command: str | Path, **streams: int | None) -> "subprocess.Popen[bytes]":
            process = spawn(command, **streams)
            children.callback(end, process)
            return process

        # Beside the readable feed, jankd's log would say everything twice.
        log = directory / "jankd.log"
        noise = sys.stderr.fileno() if options.json else children.enter_context(log.open("wb")).fileno()
        print(f"demo: simulated phones {', '.join(rack.phones())}; lab in {directory}; Ctrl-C stops", file=sys.stderr)
        watch = [str(jankctl), "watch", "--broker", rack.broker_url, "--rack", RACK_NAME]
        watchers = [start(*watch, "--json", stdout=subprocess.PIPE, stderr=noise)]
        watchers += [] if options.json else [start(*watch)]
        feed = Feed(watchers[0], echo=options.json)
        agent = start(jankd, "run", "--config", rack.config, stdout=noise, stderr=noise)

        await _until(lambda: stop.is_set() or rack.replay_done or feed.closed
                     or any(process.poll() is not None for process in (agent, *watchers)), _duration_s(options))
        if rack.replay_done:
            await _until(lambda: feed.rack_online or stop.is_set(), LONGEST_GOODBYE_S)
            await asyncio.sleep(SETTLE_S)
        failure = await _stop_agent(agent, feed)
        if failure or any((watcher.poll() or 0) > 0 for watcher in watchers):
            sys.stderr.write(log.read_text(errors="replace")[-2000:] if log.exists() else "")
            raise OSError(failure or "jankctl watch failed")


async def _stop_agent(agent: "subprocess.Popen[bytes]", feed: Feed) -> str | None:
    """Returns what went wrong, if anything did. The rack's last status follows its last summaries."""
    if agent.poll() is not None:
        return f"jankd ended by itself, with status {agent.returncode}"
    agent.terminate()
    await _until(lambda: agent.poll() is not None and (feed.closed or not feed.rack_online), LONGEST_GOODBYE_S)
    await asyncio.sleep(SETTLE_S)
    if agent.poll() != 0:
        return f"jankd did not stop cleanly (status {agent.returncode})"
    return None if feed.closed or feed.heard else "nothing from jankd came through the broker"


def _seconds(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__)
    add_lab_options(parser)
    parser.add_argument("--seconds", type=_seconds, metavar="N",
                        help=f"stop after this long; 0 is never (default {CYCLE_S}, or when a replay ends)")
    parser.add_argument("--json", action="store_true", help="print only `jankctl watch --json`")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="jankd-demo-") as directory:
            asyncio.run(_run(options, Path(directory)))
    except (ValueError, OSError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
