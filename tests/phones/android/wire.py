"""The protobuf wire format, by field number."""

from collections.abc import Iterator
from functools import cache, lru_cache

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5
_ONE_BYTE = [bytes([value]) for value in range(128)]
_LOW_14_BITS = [bytes([low | 128, high | 128]) for high in range(128) for low in range(128)]


def varint(value: int) -> bytes:
    """A rack of phones spends most of its time here, on times and tokens whose upper bits seldom change."""
    if 0 <= value < 128:
        return _ONE_BYTE[value]
    value &= 2**64 - 1
    if value >> 28:
        return _LOW_14_BITS[value & 16383] + _LOW_14_BITS[value >> 14 & 16383] + _upper_bits(value >> 28)
    if value >> 14:
        return _LOW_14_BITS[value & 16383] + _upper_bits(value >> 14)
    return bytes([value & 127 | 128, value >> 7])


_upper_bits = lru_cache(maxsize=1024)(varint)


@cache
def _key(field: int, wire_type: int) -> bytes:
    return varint(field << 3 | wire_type)


def number(field: int, value: int) -> bytes:
    return _key(field, VARINT) + varint(value)


def numbers(values: dict[int, int]) -> bytes:
    return b"".join(number(field, value) for field, value in values.items())


def blob(field: int, value: bytes) -> bytes:
    return _key(field, BYTES) + varint(len(value)) + value


def text(field: int, value: str) -> bytes:
    return blob(field, value.encode())


def nested(field: int, value: bytes) -> bytes:
    """A message as Perfetto's producers write it: its length padded to four bytes."""
    return _padded_header(field, len(value)) + value


@cache
def _padded_header(field: int, size: int) -> bytes:
    return _key(field, BYTES) + bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21])


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The value at an offset, and the offset after it."""
    value = shift = 0
    for byte in data[at:at + 10]:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value, at + shift // 7
    raise ValueError("unfinished varint")


def walk(data: bytes) -> Iterator[tuple[int, int | bytes, bytes]]:
    """Each field's number, value and whole encoding. Raises ValueError where the data is malformed."""
    at = 0
    while at < len(data):
        start = at
        key, at = read_varint(data, at)
        value: int | bytes
        if key & 7 == VARINT:
            value, at = read_varint(data, at)
        else:
            if key & 7 == BYTES:
                size, at = read_varint(data, at)
            elif key & 7 in (FIXED64, FIXED32):
                size = 8 if key & 7 == FIXED64 else 4
            else:
                raise ValueError("unknown wire type")
            value, at = data[at:at + size], at + size
            if at > len(data):
                raise ValueError("field runs past the end")
        yield key >> 3, value, data[start:at]


class Message:
    """A decoded message. Absent fields read as protobuf's defaults; of repeats the last wins."""

    def __init__(self, data: bytes) -> None:
        self.fields: dict[int, list[int | bytes]] = {}
        for field, value, _ in walk(data):
            self.fields.setdefault(field, []).append(value)

    def __contains__(self, field: int) -> bool:
        return field in self.fields

    def number(self, field: int, default: int = 0) -> int:
        value = self.fields.get(field, [default])[-1]
        return value if isinstance(value, int) else default

    def blobs(self, field: int) -> list[bytes]:
        return [value for value in self.fields.get(field, []) if isinstance(value, bytes)]

    def blob(self, field: int) -> bytes:
        return (self.blobs(field) or [b""])[-1]

    def texts(self, field: int) -> list[str]:
        return [value.decode(errors="replace") for value in self.blobs(field)]

    def text(self, field: int) -> str:
        return self.blob(field).decode(errors="replace")

    def messages(self, field: int) -> list["Message"]:
        return [Message(value) for value in self.blobs(field)]

    def message(self, field: int) -> "Message":
        return Message(self.blob(field))

    def packed(self, field: int) -> list[int]:
        data, at, values = b"".join(self.blobs(field)), 0, []
        while at < len(data):
            value, at = read_varint(data, at)
            values.append(value)
        return values
