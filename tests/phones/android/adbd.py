"""The phone's end of adb over TCP: the handshake, and streams with their flow control."""

import asyncio
import itertools
import os
import struct
from collections.abc import Awaitable, Callable

HEADER = struct.Struct("<4sIIII4s")
PROTOCOL_VERSION = 0x01000001
MAX_PAYLOAD = 256 * 1024
THROTTLED_WRITES_PER_S = 10
AUTH_TOKEN, AUTH_SIGNATURE = 1, 2
BANNER = b"device::ro.product.name=testphone;ro.product.model=Test Phone;ro.product.device=testphone;" \
         b"features=shell_v2,cmd"

Service = Callable[["Stream"], Awaitable[None]]


class Stream:
    """One opened service. Its task is cancelled when the host closes it."""

    def __init__(self, link: "Link", own_id: int, host_id: int, name: str, service: Service) -> None:
        self._link, self._own_id, self._host_id = link, own_id, host_id
        self.name = name
        self._incoming = asyncio.StreamReader()
        self._outgoing = bytearray()
        self._drained = asyncio.Event()
        self._drained.set()
        self._task = asyncio.create_task(self._run(service))

    async def read_exactly(self, size: int) -> bytes:
        return await self._incoming.readexactly(size)

    def write(self, data: bytes) -> None:
        if self._link.daemon.take_garbling():
            data = garbage() + data
        self._outgoing += data
        if self._drained.is_set():
            self.send_more()

    async def drain(self) -> None:
        await self._drained.wait()

    def abort(self) -> None:
        self._task.cancel()

    def receive(self, data: bytes) -> None:
        self._incoming.feed_data(data)
        self._link.send(b"OKAY", self._own_id, self._host_id)

    def send_more(self) -> None:
        """Send the next piece: only one may await the host's answer at a time."""
        if not self._outgoing:
            self._drained.set()
            return
        self._drained.clear()
        daemon = self._link.daemon
        size = min(self._link.max_payload, daemon.bytes_per_s // THROTTLED_WRITES_PER_S or MAX_PAYLOAD)
        piece = bytes(self._outgoing[:size])
        del self._outgoing[:size]
        daemon.carry(len(piece), lambda: self._link.send(b"WRTE", self._own_id, self._host_id, piece))

    async def _run(self, service: Service) -> None:
        try:
            await service(self)
            await self.drain()
        finally:
            if self._link.streams.pop(self._own_id, None):
                self._link.send(b"CLSE", self._own_id, self._host_id)


def garbage() -> bytes:
    """The same unparsable bytes each time, beginning with a length that no protocol here allows."""
    return b"\xff\xff\xff\xff\xff" + bytes(index * index * 31 % 251 for index in range(2000))


class Link:
    """One TCP connection from an adb server."""

    def __init__(self, daemon: "AdbDaemon", writer: asyncio.StreamWriter) -> None:
        self.daemon, self._writer = daemon, writer
        self.streams: dict[int, Stream] = {}
        self.max_payload = MAX_PAYLOAD
        self._stream_ids = itertools.count(1)
        self._online = False
        self._unsent = bytearray()

    def send(self, command: bytes, arg0: int, arg1: int, payload: bytes = b"") -> None:
        # From this protocol version on, the checksum counts in the handshake only.
        checksum = 0 if self._online else sum(payload)
        self._unsent += HEADER.pack(command, arg0, arg1, len(payload), checksum, bytes(c ^ 255 for c in command))
        self._unsent += payload
        self.send_held()

    def send_held(self) -> None:
        if self.daemon.awake.is_set() and not self._writer.is_closing():
            self._writer.write(bytes(self._unsent))
            self._unsent.clear()

    def accept_host(self) -> None:
        if not self._online:
            self.send(b"CNXN", PROTOCOL_VERSION, MAX_PAYLOAD, BANNER)
            self._online = True

    def close(self) -> None:
        self._writer.close()
        for stream in list(self.streams.values()):
            stream.abort()

    async def serve(self, reader: asyncio.StreamReader) -> None:
        while True:
            command, arg0, arg1, size, _, _ = HEADER.unpack(await reader.readexactly(HEADER.size))
            payload = await reader.readexactly(size)
            await self.daemon.awake.wait()
            if self._online:
                self._route(command, arg0, arg1, payload)
            else:
                self._shake_hands(command, arg0, arg1)

    def _shake_hands(self, command: bytes, arg0: int, arg1: int) -> None:
        if command == b"CNXN":
            self.max_payload = min(arg1, MAX_PAYLOAD)
        if self.daemon.authorized:
            self.accept_host()
        elif command == b"CNXN" or (command == b"AUTH" and arg0 == AUTH_SIGNATURE):
            self.send(b"AUTH", AUTH_TOKEN, 0, os.urandom(20))

    def _route(self, command: bytes, host_id: int, own_id: int, payload: bytes) -> None:
        if command == b"OPEN":
            self._open(host_id, payload.rstrip(b"\0").decode(errors="replace"))
        elif own_id not in self.streams:
            return
        elif command == b"WRTE":
            self.streams[own_id].receive(payload)
        elif command == b"OKAY":
            self.streams[own_id].send_more()
        elif command == b"CLSE":
            self.streams.pop(own_id).abort()

    def _open(self, host_id: int, name: str) -> None:
        service = self.daemon.find_service(name)
        if service is None:
            self.send(b"CLSE", 0, host_id)
            return
        own_id = next(self._stream_ids)
        self.send(b"OKAY", own_id, host_id)
        self.streams[own_id] = Stream(self, own_id, host_id, name, service)


class AdbDaemon:
    def __init__(self, find_service: Callable[[str], Service | None]) -> None:
        self.find_service = find_service
        self.authorized = True
        self.awake = asyncio.Event()
        self.awake.set()
        self.bytes_per_s = 0  # of all streams together; 0 is no limit
        self.bytes_sent = 0
        self._cable_free_at = 0.0
        self._garbles_next_write = False
        self._links: set[Link] = set()
        self._server: asyncio.Server | None = None

    async def listen(self) -> int:
        """Returns the port."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return int(self._server.sockets[0].getsockname()[1])

    def close(self) -> None:
        if self._server:
            self._server.close()
        self.drop_links()

    def drop_links(self) -> None:
        for link in list(self._links):
            link.close()

    def streams(self) -> list[Stream]:
        return [stream for link in self._links for stream in link.streams.values()]

    def authorize(self) -> None:
        self.authorized = True
        for link in self._links:
            link.accept_host()

    def thaw(self) -> None:
        self.awake.set()
        for link in self._links:
            link.send_held()

    def carry(self, size: int, deliver: Callable[[], None]) -> None:
        """Deliver once the cable has had the time for this much more."""
        self.bytes_sent += size
        if not self.bytes_per_s:
            deliver()
            return
        loop = asyncio.get_running_loop()
        self._cable_free_at = max(self._cable_free_at, loop.time()) + size / self.bytes_per_s
        loop.call_at(self._cable_free_at, deliver)

    def garble_next_write(self) -> None:
        self._garbles_next_write = True

    def take_garbling(self) -> bool:
        garbles, self._garbles_next_write = self._garbles_next_write, False
        return garbles

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = Link(self, writer)
        self._links.add(link)
        try:
            await link.serve(reader)
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass  # asyncio logs a connection handler that ends by cancellation as a failure
        finally:
            self._links.discard(link)
            link.close()
