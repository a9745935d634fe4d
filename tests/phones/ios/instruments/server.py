"""The DTX server: publishes what it offers, opens channels and passes calls to them."""

import asyncio
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from phones.ios import clocks
from phones.ios.device import Device
from phones.ios.instruments import processes, replay
from phones.ios.instruments.activity import ActivityTap
from phones.ios.instruments.channel import Channel, Method, Refusal, Sender
from phones.ios.instruments.gpu import GpuCounters
from phones.ios.instruments.graphics import Graphics
from phones.ios.link import Link
from phones.ios.wire import archive, dtx

PREFIX = "com.apple.instruments.server.services."
MAX_CHANNELS = 64

Opener = Callable[[Device, Sender, int], Channel]
_ALWAYS: dict[str, Opener] = {"deviceinfo": processes.DeviceInfo, "mobilenotifications": processes.Notifications}
_SIMULATED: dict[str, Opener] = {replay.GRAPHICS: Graphics, replay.ACTIVITY: ActivityTap,
                                 replay.SYSMON: processes.SysmonTap, "gpu": GpuCounters}
_VERSIONS = {"deviceinfo": 111, replay.ACTIVITY: 6, replay.SYSMON: 3}


class Server:
    """With a replay, only the recorded sources are offered: simulated ones would contradict them."""

    def __init__(self, device: Device, recorded: replay.Replay | None) -> None:
        self._device = device
        self._replay = recorded
        self._connections: list[_Connection] = []

    def channels(self) -> list[tuple[str, Channel]]:
        return [channel for connection in self._connections for channel in connection.channels.values()]

    async def serve(self, link: Link) -> None:
        self._device.ledger["instruments_connections"] += 1
        connection = _Connection(self._device, link, self._offered())
        self._connections.append(connection)
        try:
            await connection.run()
        finally:
            self._connections.remove(connection)
            for _, channel in connection.channels.values():
                channel.tasks.cancel()

    def _offered(self) -> dict[str, Opener]:
        if self._replay is not None:
            return {**_ALWAYS, **{name: partial(self._replay.channel, name) for name in self._replay.sources}}
        offered = {**_ALWAYS, **_SIMULATED}
        if self._device.settings["signposts"] == "no-tap":
            del offered[replay.ACTIVITY]
        return offered


class _Connection:
    def __init__(self, device: Device, link: Link, offered: dict[str, Opener]) -> None:
        self._device = device
        self._link = link
        self._offered = offered
        self._sender = Sender(device, link)
        self.channels: dict[int, tuple[str, Channel]] = {}

    async def run(self) -> None:
        await self._sender.send(self._sender.address(0),
                                dtx.call_body("_notifyOfPublishedCapabilities:", self._capabilities()))
        parser = dtx.Parser()
        while True:
            for message in parser.feed(await self._link.read_some()):
                if message.address.conversation > 0:
                    self._device.ledger["acknowledgements_owed"] -= 1
                    continue
                _, channel = self.channels.get(message.address.channel, ("", None))
                if channel and channel.queue:
                    channel.tasks.spawn(self._reply_in_turn(channel.queue, message))
                else:
                    await self._reply(message)

    async def _reply_in_turn(self, queue: asyncio.Lock, message: dtx.Message) -> None:
        async with queue:
            await self._reply(message)

    async def _reply(self, message: dtx.Message) -> None:
        reply = await self._answer(message)
        if message.address.expects_reply:
            await self._sender.send(message.address.reply(), reply)

    def _capabilities(self) -> dict[str, int]:
        major, minor, patch = self._device.model.version
        return {**{PREFIX + name: _VERSIONS.get(name, 1) for name in self._offered},
                "com.apple.private.DTXConnection": 1, "com.apple.private.DTXBlockCompression": 2,
                "com.apple.instruments.target.ios": major * 10000 + minor * 100 + patch,
                "com.apple.instruments.target.logical-cpus": processes.CPU_COUNT,
                "com.apple.instruments.target.mtb.numer": clocks.NUMERATOR,
                "com.apple.instruments.target.mtb.denom": clocks.DENOMINATOR}

    async def _answer(self, message: dtx.Message) -> bytes:
        if message.kind != dtx.Kind.CALL:
            return dtx.body(dtx.Kind.ACK)
        selector, arguments = archive.decode(message.payload), message.arguments
        try:
            value = await self._method(message.address.channel, selector, arguments)(*arguments)
        except Refusal as refusal:
            self._device.blame_host(f"{selector}: {refusal}")
            return dtx.body(dtx.Kind.ERROR, archive.encode(archive.error("DTXMessage", 1, str(refusal))))
        return dtx.body(dtx.Kind.ACK) if value is None else dtx.object_body(value)

    def _method(self, code: int, selector: Any, arguments: list[Any]) -> Method:
        methods: dict[str, Method]
        if code == 0:
            methods = {"_notifyOfPublishedCapabilities:": self._note_capabilities,
                       "_requestChannelWithCode:identifier:": self._open, "_channelCanceled:": self._cancel}
        elif code in self.channels:
            methods = self.channels[code][1].methods()
        else:
            raise Refusal(f"channel {code} is not open")
        if not isinstance(selector, str) or selector not in methods:
            raise Refusal(f"channel {code} does not respond to this selector")
        try:
            inspect.signature(methods[selector]).bind(*arguments)
        except TypeError as mismatch:
            raise Refusal(str(mismatch)) from mismatch
        return methods[selector]

    async def _note_capabilities(self, capabilities: Any) -> None:
        if not isinstance(capabilities, dict):
            raise Refusal("capabilities are an archived dictionary")

    async def _open(self, code: Any, identifier: Any) -> None:
        number, name = _channel_code(code), str(identifier).removeprefix(PREFIX)
        if name not in self._offered or name == identifier:
            raise Refusal(f"no service named {identifier!r}")
        if number in self.channels or len(self.channels) == MAX_CHANNELS:
            raise Refusal(f"channel {number} is in use, or too many are")
        self.channels[number] = name, self._offered[name](self._device, self._sender, number)

    async def _cancel(self, code: Any) -> None:
        if closed := self.channels.pop(_channel_code(code), None):
            await closed[1].tasks.stop()


def _channel_code(argument: Any) -> int:
    if not isinstance(argument, dtx.Primitive) or argument.aux_type != dtx.AUX_I32 or argument.value < 1:
        raise Refusal("a channel's code is a primitive i32 from 1 up")
    return int(argument.value)
