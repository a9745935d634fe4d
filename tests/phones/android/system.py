"""One boot of Android: the device, what it draws, traced and the shell."""

from dataclasses import dataclass
from functools import partial

from ..clock import SECOND, PhoneClock
from ..playback import Playback
from .adbd import Service, Stream
from .commands import Commands
from .consumer import SOCKET_PATH, Consumer
from .device import Device, Ledger, Setup
from .replay_feed import Replay, ReplayFeed
from .scenario_feed import ScenarioFeed
from .shell import Shell
from .traced import Feed, Traced


@dataclass
class Programme:
    """What a phone draws once capture starts."""

    scenario: str = "janky"
    hz: int = 60
    seed: int = 1
    replay: Replay | None = None

    def feed(self, device: Device) -> Feed:
        if self.replay:
            return ReplayFeed(device, self.replay)
        return ScenarioFeed(device, self.scenario, self.hz, self.seed)


class System:
    def __init__(self, setup: Setup, ledger: Ledger, programme: Programme, clock: PhoneClock,
                 uptime_ns: int = 3600 * SECOND) -> None:
        boot_ns = programme.replay.recording.start_ns if programme.replay else uptime_ns
        clock.set(boot_ns)
        self._clock = clock
        first_state = Playback("idle" if programme.replay else programme.scenario, boot_ns, programme.hz).state
        self.device = Device(setup, ledger, boot_ns, first_state)
        self.feed = programme.feed(self.device)
        self.traced = Traced(self.device, self.feed, self._now_ns)
        self.commands = Commands(self.traced)
        self._shell = Shell(self.commands.find, self.commands.paths, ledger,
                            lambda: self.device.boot_wall_ns + self._now_ns())

    def find_service(self, name: str) -> Service | None:
        kind, _, argument = name.partition(":")
        options = kind.split(",")
        if options[0] == "shell" and "v2" in options:
            return partial(self._shell.serve_v2, argument)
        if options[0] in ("shell", "exec"):
            return partial(self._shell.serve_raw, argument)
        reachable = self.traced.alive and "consumer" not in self.device.setup.broken
        return self._serve_consumer if kind == "localfilesystem" and argument == SOCKET_PATH and reachable else None

    async def _serve_consumer(self, stream: Stream) -> None:
        await Consumer(self.traced, stream).serve()

    def _now_ns(self) -> int:
        """A replay's clock waits at the recording's beginning until capture starts."""
        if isinstance(self.feed, ReplayFeed) and not self.feed.started:
            self._clock.set(self.device.now_ns)
            return self.device.now_ns
        return self._clock.now_ns()
