"""What a test iPhone sends: Instruments' conversations, and the messages of the layers below them."""

import json
import plistlib
import struct
import uuid
from collections.abc import Iterator
from functools import cache

from phones import scenarios
from phones.clock import MS, SECOND
from phones.ios import apps, lockdown, probe, reports, usbmux
from phones.ios.harness import with_phone
from phones.ios.instruments import faults, graphics
from phones.ios.link import Link
from phones.ios.phone import IPhone
from phones.ios.rack import IPhoneRack
from phones.ios.tunnel import proxy, rsd
from phones.ios.wire import archive, dtx, lz4, xpc

FROM_PHONE, TO_PHONE, BATTERY, REPORT, LOOK, APP = 1, 2, 3, 5, 6, 7
TAP = "activitytracetap"
SETTINGS = ({"signposts": "lifetime"}, {"signposts": "begin-end", "fragments": "small"}, {"signposts": "update"})


class _Overheard(Link):
    def __init__(self, link: Link, chunks: list[tuple[int, bytes]]) -> None:
        super().__init__()
        self._link, self._chunks = link, chunks

    async def _receive(self) -> bytes:
        self._chunks.append((FROM_PHONE, await self._link.read_some()))
        return self._chunks[-1][1]

    async def send(self, data: bytes) -> None:
        self._chunks.append((TO_PHONE, data))
        await self._link.send(data)

    def close(self) -> None:
        self._link.close()


async def _frames(session: probe.Instruments, _: IPhone) -> None:
    await session.call(TAP, "setConfig:", {"onlySignposts": True, "targetPID": -3, "ur": 100})
    await session.call(TAP, "start")
    await session.until(lambda: len(session.pushed[TAP]) >= 7)


async def _apps(session: probe.Instruments, phone: IPhone) -> None:
    await session.call("deviceinfo", "machTimeInfo")
    await session.call("mobilenotifications", "setApplicationStateNotificationsEnabled:", True)
    await session.call("graphics.opengl", "startSamplingAtTimeInterval:", 0)
    await phone.poke("scenario", ["game"])
    await session.until(lambda: len(session.pushed["mobilenotifications"]) == 2)
    await session.call("deviceinfo", "runningProcesses")
    await session.call("sysmontap", "setConfig:",
                       {"sampleInterval": SECOND, "procAttrs": ["cpuUsage", "physFootprint", "name"]})
    await session.call("sysmontap", "start")
    await session.until(lambda: len(session.data("sysmontap")) >= 2)


async def _counters(session: probe.Instruments, phone: IPhone) -> None:
    await _frames(session, phone)  # The tap tells the time, without which rows are left out.
    (info,) = await session.call("gpu", "requestDeviceGPUInfo")
    await session.call("gpu", "configureCounters:counterProfile:interval:windowLimit:tracingPID:",
                       *(dtx.Primitive(dtx.AUX_I64, value) for value in (info["accelerator-id"], 3, 0, -1)),
                       dtx.Primitive(dtx.AUX_I32, -1))
    await session.call("gpu", "startCollectingCounters")
    await session.until(lambda: len(session.objects("gpu")) > 1)
    await session.call("gpu", "stopCollectingCounters")
    await session.call("gpu", "flushRemainingData")


_TALKS = {"frames": _frames, "apps": _apps, "counters": _counters}


@cache
def _conversation(talk: str, **settings: str) -> list[tuple[int, bytes]]:
    chunks: list[tuple[int, bytes]] = []

    async def check(_: IPhoneRack, phone: IPhone, host: probe.Host) -> None:
        link = _Overheard(await host.service(lockdown.SECURE_INSTRUMENTS), chunks)
        await _TALKS[talk](probe.Instruments(link), phone)

    with_phone(check, speed=2, settings=settings)
    return chunks


def _from_phone(chunks: list[tuple[int, bytes]]) -> bytes:
    return b"".join(content for kind, content in chunks if kind == FROM_PHONE)


def _recording(chunks: list[tuple[int, bytes]]) -> bytes:
    pid = scenarios.GAME.pid
    chunks = [(LOOK, struct.pack("<I", 1)), *chunks, (APP, struct.pack("<II", pid, 1) + b"com.example.game"),
              (REPORT, struct.pack("<IIIqq", 6, pid, 1, -1, SECOND) + b"Game\0reason")]
    return b"JANKDDTX" + struct.pack("<I", 1) + b"".join(
        struct.pack("<IIqq", kind, len(content), at * 100 * MS, 1_800_000_000 * SECOND + at * 100 * MS) + content
        for at, (kind, content) in enumerate([*chunks, (BATTERY, struct.pack("<ii", 80, 3100))]))


def streams() -> Iterator[bytes]:
    for chunks in (*(_conversation("frames", **settings) for settings in SETTINGS), _conversation("apps"),
                   _conversation("frames", compression="on"), _conversation("counters", signposts="none")):
        yield _from_phone(chunks)
        yield _recording(chunks)
    yield from (fault(dtx.Address(2, 0, -1)) for fault in faults.ON_THE_WIRE.values())


def activity() -> Iterator[bytes]:
    for settings in SETTINGS:
        messages = dtx.Parser().feed(_from_phone(_conversation("frames", **settings)))
        yield b"".join(message.payload for message in messages if message.kind == dtx.Kind.DATA)


def archives() -> Iterator[bytes]:
    yield archive.encode(graphics.sample(SECOND, 60))
    yield archive.encode({"name": "caf\u00e9 \U0001f600", "list": [1, -1, 2.5, True, b"data", None, archive.NULL]})
    yield archive.encode([archive.date(1e9), archive.error("DTXMessage", 1, "refused"),
                          archive.tap_message("DTTapStatusMessage", {"k": 8, "name": "a long enough text" * 20})])


def _service_list() -> bytes:
    body = {"MessageType": "Handshake", "Properties": {"UniqueDeviceID": "U"}, "Services": {"S": {"Port": "50001"}},
            "name": [None, True, -1, xpc.Unsigned(3), 0.5, b"data", uuid.UUID(int=1)]}
    return xpc.Message(xpc.HAS_DATA | xpc.ALWAYS, 2, body).encode()


def xpc_messages() -> Iterator[bytes]:
    yield _service_list()
    yield xpc.Message(xpc.ALWAYS).encode()


def messages() -> Iterator[bytes]:
    request = {"Request": "GetValue", "Value": [1, 2.5, True, b"data", {"a": "<&>"}]}
    yield usbmux.packet(request, 1)
    for encoded in (plistlib.dumps(request), plistlib.dumps(request, fmt=plistlib.FMT_BINARY)):
        yield struct.pack(">I", len(encoded)) + encoded
        yield struct.pack("<I", len(encoded)) + lz4.compress(encoded)


def tunnel() -> Iterator[bytes]:
    services = _service_list()
    yield proxy.handshake_frame({"serverAddress": "fd00::1", "serverRSDPort": 58783,
                                 "clientParameters": {"address": "fd00::2", "mtu": 1280}})
    yield b"".join([rsd.frame(rsd.SETTINGS, 0, 0, struct.pack(">HI", 3, 100)), rsd.frame(rsd.PING, 0, 0, bytes(8)),
                    rsd.frame(rsd.DATA, 0, rsd.REPLY_STREAM, xpc.Message(xpc.ALWAYS).encode()),
                    *(rsd.frame(rsd.DATA, 0, rsd.ROOT_STREAM, part) for part in (services[:99], services[99:]))])
    for answer in ({"U": [{"tunnel-address": "::1", "tunnel-port": 5}]},
                   [{"address": "fd00::1", "rsdPort": 5, "udid": "U", "userspaceTun": True, "userspaceTunPort": 6}]):
        yield b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n" + json.dumps(answer).encode()


def crash_reports() -> Iterator[bytes]:
    shop, unix_s = apps.Process(scenarios.SHOP, 4100), 1.8e9
    for kind in ("crash", "native_crash", "watchdog"):
        for major in (13, 26):
            yield reports.crash_report(apps.Death(shop, kind, 0, True), unix_s, major).encode()[:1500]
    yield reports.memory_report(apps.Death(shop, "low_memory", 0, True), unix_s).encode()
    yield reports.hang_report(apps.Hang(shop, apps.TIMED_OUT, 0, 9 * SECOND), unix_s).encode()
    yield struct.pack("<8sQQQQ", b"CFA6LPAA", 46, 40, 1, 2) + b"a.ips\0"
