"""Test iPhones behind one usbmuxd."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phones.bundle import Bundle
from phones.ios import models
from phones.ios.clocks import Clocks
from phones.ios.device import Device
from phones.ios.instruments.bundled import BundledServer
from phones.ios.instruments.replay import Recording, Replay
from phones.ios.pairing import Pairing
from phones.ios.phone import IPhone
from phones.ios.screen import Screen
from phones.ios.tunnel.daemon import TunnelDaemon
from phones.ios.usbmux import Usbmuxd


@dataclass(frozen=True)
class IPhoneOptions:
    count: int = 1
    versions: Sequence[str] = models.DEFAULT_VERSIONS  # taken in turn
    scenario: str = "janky"
    speed: float = 1.0
    hz: int = 60
    dtx: Path | None = None  # a recorded stream to play in place of the scenario
    loop: bool = False
    bundle: Bundle | None = None  # likewise, with its phone's model and side services
    settings: dict[str, str] = field(default_factory=dict)  # see `models.CHOICES`
    daemon_port: int = 0  # of the outside tunnel daemon; 0 picks a free one


class IPhoneRack:
    """`where` is the path of usbmuxd's socket, or its loopback port. Bad options raise ValueError or OSError."""

    def __init__(self, where: Path | int, options: IPhoneOptions, pairing: Pairing | None = None) -> None:
        self._options = options
        self._recording = Recording(options.dtx) if options.dtx else None
        self._pairing = pairing or Pairing()
        self._usbmuxd = Usbmuxd(where, self._pairing)
        self._daemon = TunnelDaemon()
        self.phones = [self._make_phone(number) for number in range(1, options.count + 1)]

    def _make_phone(self, number: int) -> IPhone:
        options = self._options
        model = models.find_model(options.versions[(number - 1) % len(options.versions)])
        if options.bundle:
            model = models.described_model(options.bundle.findings)
        clocks = Clocks(options.speed)
        device = Device(number, model, models.Settings({**model.settings, **options.settings}), self._pairing, clocks,
                        Screen(clocks, options.scenario, options.hz, seed=number))
        phone = IPhone(device, self._usbmuxd, Replay(self._recording, options.loop) if self._recording else None,
                       BundledServer(device, options.bundle) if options.bundle else None)
        if model.major >= 17:
            self._daemon.add(device, phone.instruments.serve)
        return phone

    @property
    def usbmuxd_address(self) -> str:
        """`UNIX:/path` or `127.0.0.1:PORT`."""
        return self._usbmuxd.address

    @property
    def daemon_address(self) -> str:
        """`127.0.0.1:PORT` of the outside tunnel daemon, which knows every phone from iOS 17 on."""
        return f"127.0.0.1:{self._daemon.port}"

    @property
    def replay_done(self) -> bool:
        return all(phone.replay_done for phone in self.phones)

    def find(self, serial: str) -> IPhone:
        for phone in self.phones:
            if phone.serial == serial:
                return phone
        raise ValueError(f"no iPhone {serial!r}; there are: {', '.join(phone.serial for phone in self.phones)}")

    async def start(self) -> None:
        await self._usbmuxd.start()
        await self._daemon.start(self._options.daemon_port)

    async def stop(self) -> None:
        for phone in self.phones:
            await phone.stop()
        await self._usbmuxd.stop()
        await self._daemon.stop()
