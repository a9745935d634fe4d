"""Messages of schemas/jankd.proto with every field set, so that a new field is seeded without being named here."""

import re
import struct
from collections.abc import Iterator

from phones.android import wire
from phones.binaries import PROJECT

_SCHEMA = re.sub(r"//.*", "", (PROJECT / "schemas/jankd.proto").read_text())
_FIELDS = {message: re.findall(r"(?:optional|repeated) (\w+) (\w+) = (\d+)", body)
           for message, body in re.findall(r"message (\w+) \{(.*?)\}", _SCHEMA, re.DOTALL)}
_TEXTS = {"run_id": "r", "state": "capturing"}
_NUMBERS = {"time_ms": 1_800_000_000_000, "uptime_ms": 5000, "duration_ns": 1_000_000_000, "duration_ms": 60_000}
_FIRST_REQUEST_FIELD = 10
_TOPICS = {0: "RackStatus", 1: "Summary", 2: "Alert", 3: "DeviceState"}  # By enum topic_kind.
_QUERY, _REPLY = 4, 5


def _field(kind: str, name: str, number: int) -> bytes:
    if kind in _FIELDS:
        return wire.blob(number, filled(kind))
    if kind in ("string", "bytes"):
        return wire.text(number, _TEXTS.get(name, "a"))
    if kind in ("fixed64", "double"):
        return wire.varint(number << 3 | 1) + (struct.pack("<d", 0.5) if kind == "double" else struct.pack("<Q", 1))
    return wire.number(number, 2 if kind.startswith("sint") else _NUMBERS.get(name, 1))


def filled(message: str, without: tuple[str, ...] = ()) -> bytes:
    return b"".join(_field(kind, name, int(number)) for kind, name, number in _FIELDS[message] if name not in without)


def requests() -> Iterator[bytes]:
    for message in ("Command", "Query"):
        asks = [name for _, name, number in _FIELDS[message] if int(number) >= _FIRST_REQUEST_FIELD] + ["messages"]
        yield from (filled(message, without=tuple(other for other in asks if other != ask)) for ask in asks)


def messages() -> Iterator[bytes]:
    yield from (bytes([kind]) + filled(message) for kind, message in _TOPICS.items())
    yield bytes([_QUERY]) + filled("Query")
    yield bytes([_REPLY]) + filled("Reply", without=("error",))
    yield from (b"jankd/v1/lab/" + rest for rest in (b"status", b"reply/me", b"device/a%2Fb/summary"))


def bridge() -> Iterator[bytes]:
    yield b"".join(struct.pack("<BH", kind, len(filled(message))) + filled(message)
                   for kind, message in _TOPICS.items())


def config(settings: list[tuple[str, str, str]]) -> bytes:
    """Of (header, key, value), where a header is `section` or `section:NAME`."""
    def setting(header: str, key: str, value: str) -> bytes:
        section, _, name = header.partition(":")
        return wire.text(1, section) + (wire.text(2, name) if name else b"") + wire.text(3, key) + wire.text(4, value)

    return wire.number(1, 1) + b"".join(wire.blob(3, setting(*each)) for each in settings)
