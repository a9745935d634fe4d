"""Write the capture that an Android test phone would give, and the truth about each of its frames."""

import argparse
import csv
import sys
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from .android import frame_dumps, release, systrace, trace_config
from .android.device import Ledger, Setup
from .android.drawing import token_of
from .android.events import WAKEUP
from .android.ftrace import EventFilter
from .android.pipeline import AndroidFrame
from .android.scenario_feed import ScenarioFeed
from .android.system import Programme, System
from .clock import MS, SECOND, PhoneClock
from .options import add_scenario_options, android_release, positive

POLL_NS = 500 * MS


class Capture:
    """A phone whose clock moves only from one poll to the next."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._clock = PhoneClock(speed=0)
        self.ledger = Ledger(drawings=deque())
        self._system = System(Setup(options.android, framestats_columns=options.columns), self.ledger,
                              Programme(options.scenario, options.hz, options.seed), self._clock)
        self.device = self._system.device
        self._end_ns = self.device.now_ns + int(options.seconds * SECOND)

    def perfetto(self) -> Iterator[bytes]:
        if not self._system.traced.alive:
            raise ValueError(f"Android {self.device.release.version} gives no Perfetto trace")
        session = self._system.traced.enable(self._config(), "consumer")
        for _ in self._polls():
            session.flush()
            yield session.read_as_file()
        session.stop()
        yield session.read_as_file()

    def systrace(self) -> Iterator[bytes]:
        feed = self._system.feed
        assert isinstance(feed, ScenarioFeed)
        wanted = EventFilter(trace_config.TraceConfig(self._config(markers=True)).ftrace, self.device)
        lines = [systrace.HEADER]
        feed.listen(wanted, lambda events: lines.extend(systrace.lines(events)))
        for _ in self._polls():
            yield "".join(lines).encode()
            lines.clear()

    def framestats(self) -> Iterator[bytes]:
        for _ in self._polls():
            if window := self.device.window:
                yield frame_dumps.gfxinfo(self.device, [window.app.package, "framestats"]).encode()

    def latency(self) -> Iterator[bytes]:
        for _ in self._polls():
            if window := self.device.window:
                yield frame_dumps.latency(self.device, window.layer).encode()

    def _config(self, markers: bool = False) -> bytes:
        deep, modern = self._options.profile == "deep", self.device.release.has_frame_timeline
        sources = [trace_config.FRAME_TIMELINE, trace_config.PROCESS_STATS]
        sources += [trace_config.SURFACE_FRAMES] if self._options.surface_frames else []
        if deep:
            return trace_config.encode([*sources, trace_config.FTRACE], categories=trace_config.DEEP_CATEGORIES,
                                       events=trace_config.DEEP_EVENTS + (() if modern else (WAKEUP,)), apps=("*",))
        if markers or not modern:
            return trace_config.encode([*sources, trace_config.FTRACE], categories=("gfx", "view"))
        return trace_config.encode(sources)

    def _polls(self) -> Iterator[None]:
        self._system.feed.start()
        while self.device.now_ns < self._end_ns:
            self._clock.set(min(self.device.now_ns + POLL_NS, self._end_ns))
            self._system.traced.catch_up()
            yield


FORMATS: dict[str, Callable[[Capture], Iterator[bytes]]] = {
    "perfetto": Capture.perfetto, "systrace": Capture.systrace, "framestats": Capture.framestats,
    "latency": Capture.latency}


def _write_truth(path: Path, frames: list[AndroidFrame], suspended_ns: int) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["pid", "app", "token", "missed", "causes", "late_vsyncs", "period_ns", "vsync_ns", "present_ns",
                        "monotonic_present_ns", "first_in_window", "window", "oddity"])
        table.writerows([frame.app.pid, frame.app.package, token_of(frame), int(frame.missed), "+".join(frame.causes),
                         frame.late_vsyncs, frame.period_ns, frame.vsync_ns, frame.present_ns,
                         frame.present_ns - suspended_ns, int(frame.first_in_window), frame.role, frame.oddity]
                        for frame in frames)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m phones.generate", description=__doc__)
    add_scenario_options(parser)
    parser.add_argument("--seconds", type=positive, default=15, metavar="N", help="of phone time (default 15)")
    parser.add_argument("--android", type=android_release, default=str(release.DEFAULT_VERSION), metavar="V")
    parser.add_argument("--profile", choices=("light", "deep"), default="light")
    parser.add_argument("--format", choices=FORMATS, default="perfetto")
    parser.add_argument("--surface-frames", action="store_true", help="record android.surfaceflinger.frame as well")
    parser.add_argument("--columns", type=int, choices=frame_dumps.LAYOUTS, help="a framestats layout")
    parser.add_argument("-o", dest="output", type=Path, required=True, metavar="FILE")
    parser.add_argument("--truth", type=Path, metavar="FILE.csv", help="a row for each frame that began")
    options = parser.parse_args()
    try:
        capture = Capture(options)
        with options.output.open("wb") as output:
            output.writelines(FORMATS[options.format](capture))
        if options.truth:
            _write_truth(options.truth, [each.frame for each in capture.ledger.drawings],
                         capture.device.suspended_ns)
    except (ValueError, OSError) as error:
        print(f"generate: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
