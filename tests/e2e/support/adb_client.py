"""Just enough of an adb and Perfetto client to check the Android test phone through Debian's adb server."""

import socket
import struct
from collections.abc import Iterator

from phones.android import wire
from phones.android.wire import Message

DEADLINE_S = 60


class Connection:
    """One request to the adb server, or one service of a phone. A refusal raises ConnectionRefusedError."""

    def __init__(self, address: str, *requests: str) -> None:
        host, _, port = address.partition(":")
        self._socket = socket.create_connection((host, int(port)), DEADLINE_S)
        self._reader = self._socket.makefile("rb")
        for request in requests:
            self.write(f"{len(request.encode()):04x}{request}".encode())
            if self.read(4) != b"OKAY":
                raise ConnectionRefusedError(self._reader.read()[4:].decode())

    def read(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()


def devices(address: str) -> dict[str, str]:
    listing = Connection(address, "host:devices")
    return dict(line.split("\t") for line in listing.read(int(listing.read(4), 16)).decode().splitlines())


class ShellCommand(Connection):
    def __init__(self, address: str, serial: str, line: str, stdin: bytes = b"") -> None:
        super().__init__(address, f"host:transport:{serial}", f"shell,v2,raw:{line}")
        if stdin:
            self.write(struct.pack("<BI", 0, len(stdin)) + stdin + struct.pack("<BI", 4, 0))

    def finish(self) -> tuple[int, bytes, bytes]:
        """The exit status, stdout and stderr."""
        output = {1: b"", 2: b"", 3: b""}
        while not output[3]:
            channel, size = struct.unpack("<BI", self.read(5))
            output[channel] += self.read(size)
        self.close()
        return output[3][0], output[1], output[2]


class Consumer(Connection):
    def __init__(self, address: str, serial: str) -> None:
        super().__init__(address, f"host:transport:{serial}", "localfilesystem:/dev/socket/traced_consumer")
        self._request = 1
        self._unclaimed: list[Message] = []
        self.write(bytes.fromhex("12000000 1001 1a0e 0a0c") + b"ConsumerPort")
        bound = self._frame(1).message(4)
        self._service = bound.number(2)
        self._methods = {method.text(2): method.number(1) for method in bound.messages(3)}

    def send(self, method: str, arguments: bytes = b"") -> int:
        self._request += 1
        frame = wire.number(2, self._request) + wire.blob(
            5, wire.numbers({1: self._service, 2: self._methods[method]}) + wire.blob(3, arguments))
        self.write(struct.pack("<I", len(frame)) + frame)
        return self._request

    def results(self, request: int) -> Iterator[Message]:
        while True:
            reply = self._frame(request).message(6)
            yield reply.message(3)
            if not reply.number(2):
                return

    def call(self, method: str) -> list[Message]:
        return list(self.results(self.send(method)))

    def enable(self, config: bytes) -> int:
        return self.send("EnableTracing", wire.blob(1, config))

    def flush_and_read(self) -> list[Message]:
        self.call("Flush")
        packets, packet = [], b""
        for piece in (piece for result in self.call("ReadBuffers") for piece in result.messages(2)):
            packet += piece.blob(1)
            if piece.number(2):
                packets.append(Message(packet))
                packet = b""
        return packets

    def _frame(self, request: int) -> Message:
        while not (found := [frame for frame in self._unclaimed if frame.number(2) == request]):
            (size,) = struct.unpack("<I", self.read(4))
            if size > 128 * 1024:
                raise ValueError(f"a frame of {size} bytes")
            self._unclaimed.append(Message(self.read(size)))
        self._unclaimed.remove(found[0])
        return found[0]
