"""What a service sees of its DTX connection."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from phones.ios.device import Device
from phones.ios.link import Link
from phones.ios.tasks import Tasks
from phones.ios.wire import archive, dtx

_SMALL_FRAGMENT_BYTES = 500


class Refusal(Exception):
    """A call that the phone answers with an error."""


class Sender:
    """Numbers and frames the phone's messages on one connection."""

    def __init__(self, device: Device, link: Link) -> None:
        self.link = link
        self._device = device
        self._last_identifier = 1
        # A phone tells of an app's state at once, but here that is polled. On a stalled host, seconds of frames
        # would overtake it.
        self.before_tap_poll: Callable[[], Coroutine[Any, Any, None]] | None = None

    def address(self, channel: int, expects_reply: bool = False) -> dtx.Address:
        self._last_identifier += 1
        return dtx.Address(self._last_identifier, 0, channel, expects_reply)

    async def send(self, address: dtx.Address, body: bytes) -> None:
        size = _SMALL_FRAGMENT_BYTES if self._device.settings["fragments"] == "small" else dtx.FRAGMENT_BYTES
        self._device.ledger["acknowledgements_owed"] += address.expects_reply
        await self.link.send(b"".join(dtx.frames(address, body, size)))


Method = Callable[..., Coroutine[Any, Any, Any]]


class Channel:
    """The base of every service. A method that returns None is answered with an empty acknowledgement."""

    queue: asyncio.Lock | None = None  # A slow service takes its calls in turn, and holds up no other.

    def __init__(self, device: Device, sender: Sender, code: int) -> None:
        self.device = device
        self.sender = sender
        self.code = code
        self.tasks = Tasks()

    def methods(self) -> dict[str, Method]:
        raise NotImplementedError

    async def push(self, body: bytes, expects_reply: bool = False) -> None:
        await self.sender.send(self.sender.address(-self.code, expects_reply), body)

    async def push_object(self, value: Any, expects_reply: bool = False) -> None:
        await self.push(dtx.object_body(value), expects_reply)

    async def push_data(self, data: bytes) -> None:
        compress = self.device.settings["compression"] == "on"
        await self.push(dtx.compressed_body(data) if compress else dtx.body(dtx.Kind.DATA, data))


def archived_number(argument: Any) -> float:
    if not isinstance(argument, (int, float)):
        raise Refusal(f"expected an archived number, not {argument!r}")
    return argument


class Tap(Channel):
    """A service with `setConfig:`, `start` and `stop`."""

    def __init__(self, device: Device, sender: Sender, code: int) -> None:
        super().__init__(device, sender, code)
        self.config: dict[str, Any] = {}

    def methods(self) -> dict[str, Method]:
        return {"setConfig:": self._configure, "start": self._start, "stop": self._stop}

    async def run(self) -> None:
        raise NotImplementedError

    async def _configure(self, config: Any) -> None:
        if not isinstance(config, dict):
            raise Refusal("a tap's configuration is an archived dictionary")
        self.config = config

    async def _start(self) -> None:
        if not self.config:
            raise Refusal("the tap has no configuration")
        if not self.tasks:
            self.tasks.spawn(self.run())

    async def _stop(self) -> None:
        await self.tasks.stop()
        await self.push_object(archive.tap_message("DTTapMessage", {"k": 5}))
