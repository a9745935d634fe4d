"""Segments and traces as docs/recordings.md describes them, written and read without the product's code."""

import random
import struct
from collections.abc import Iterator
from pathlib import Path

SECOND = 1_000_000_000
WALL_S = 1_700_000_000
LABEL, HEAD, TICK = 1, 2, 5
NOTE = 0x6a6b
RAW_BLOCK_MAX = 128 * 1024


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _note(kind: int, time_ns: int) -> bytes:
    return _field(1, _field(10, 1) + _field(NOTE, _field(1, kind) + _field(2, time_ns) + _field(5, 1)))


def _stored(plain: bytes) -> bytes:
    """A zstd frame of one block that is not compressed."""
    assert len(plain) <= RAW_BLOCK_MAX
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(plain) << 3 | 1).to_bytes(3, "little") + plain


def _block(kind: int, content: bytes, second: int | None, version: int) -> bytes:
    times = (-1 << 63,) * 2 if second is None else (second * SECOND, (WALL_S + second) * SECOND)
    header = struct.pack("<II2sBBIqq", 0x184d2a5a, 32, b"jk", version, kind, len(content), *times)
    checksum = 0xcbf29ce484222325
    for byte in header:
        checksum = (checksum ^ byte) * 0x100000001b3 % (1 << 64)
    return header + struct.pack("<Q", checksum) + content


def write_segments(folder: Path, device: str, count: int, bytes_a_second: int, version: int = 1) -> list[bytes]:
    """Segments of 10 s, from second 0, filled with noise. Returns the trace of each, with a head in the first alone."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(count)
    traces = []
    for number in range(count):
        label = struct.pack("<IIqq", 0x184d2a5b, 16 + len(device), 1, number) + device.encode()
        head = _note(1, number * 10 * SECOND)
        seconds = {second: _field(1, _field(999, chance.randbytes(bytes_a_second))) + _note(4, second * SECOND)
                   for second in range(number * 10 + 1, number * 10 + 11)}
        blocks = [_block(LABEL, label, None, version), _block(HEAD, _stored(head), number * 10, version),
                  *(_block(TICK, _stored(plain), second, version) for second, plain in seconds.items())]
        (folder / f"{number + 2}.pftrace.zst").write_bytes(b"".join(blocks))
        traces.append(head * (number == 0) + b"".join(seconds.values()))
    return traces


def fields(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (message[at] & 127) << shift, shift + 7, at + 1
            if message[at - 1] < 128:
                return value

    while at < len(message):
        key = varint()
        if key & 7 == 0:
            yield key >> 3, varint()
        else:
            size = varint() if key & 7 == 2 else {1: 8, 5: 4}[key & 7]
            at += size
            assert at <= len(message)
            yield key >> 3, message[at - size:at]


def payloads(trace: Path, number: int) -> list[tuple[int | bytes | None, bytes]]:
    """The timestamp and payload of each packet that has this field."""
    packets = [dict(fields(packet)) for _, packet in fields(trace.read_bytes()) if isinstance(packet, bytes)]
    return [(packet.get(8), payload) for packet in packets if isinstance(payload := packet.get(number), bytes)]
