"""Messages of schemas/jankd.proto with every field set, so that a new field is seeded without being named here."""

import re
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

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


def _field(kind: str, name: str, number: int, lacking: str) -> bytes:
    if kind in _FIELDS:
        return wire.blob(number, filled(kind, lacking=lacking))
    if kind in ("string", "bytes"):
        return wire.text(number, _TEXTS.get(name, "a"))
    if kind in ("fixed64", "double"):
        return wire.varint(number << 3 | 1) + (struct.pack("<d", 0.5) if kind == "double" else struct.pack("<Q", 1))
    return wire.number(number, 2 if kind.startswith("sint") else _NUMBERS.get(name, 1))


def filled(message: str, without: tuple[str, ...] = (), lacking: str = "") -> bytes:
    """`lacking` names a field to leave out at any depth."""
    return b"".join(_field(kind, name, int(number), lacking) for kind, name, number in _FIELDS[message]
                    if name not in (*without, lacking))


def thinned(message: str, without: tuple[str, ...] = ()) -> set[bytes]:
    """Whole, and without each text or inner message in turn, which is then a null pointer."""
    pointers = {name for fields in _FIELDS.values() for kind, name, _ in fields if kind == "string" or kind in _FIELDS}
    return {filled(message, without, lacking) for lacking in ("", *pointers)}


def requests() -> Iterator[bytes]:
    for message in ("Command", "Query"):
        asks = [name for _, name, number in _FIELDS[message] if int(number) >= _FIRST_REQUEST_FIELD] + ["messages"]
        for ask in asks:
            yield from thinned(message, without=tuple(other for other in asks if other != ask))


def framed(kind: int, payload: bytes = b"") -> bytes:
    return struct.pack("<BH", kind, len(payload)) + payload


def commands() -> Iterator[bytes]:
    """Each request alone, and a whole run with its history."""
    def about_run(kind: int, field: int, body: bytes) -> bytes:
        return framed(kind, wire.text(1, "a") + wire.text(4, "a") + wire.blob(field, body))

    command, query, desired, raw, draw = range(5)
    yield from (framed(kind, request) for kind in (command, query) for request in requests())
    yield framed(desired, config([("summary", "period", "1s"), ("app:a", "missed_frames_count", "1")]))
    yield framed(raw, struct.pack("<III", 2, 10, 0) + b"jankd/v1/+")
    run = wire.text(1, "0123456789abcdef")
    yield b"".join([
        framed(draw), about_run(command, 30, wire.blob(1, run) + wire.text(2, "a") + wire.number(4, 60_000)),
        framed(draw), about_run(command, 31, run + wire.text(2, "step")), framed(draw), about_run(command, 32, run),
        framed(draw) * 3, about_run(query, 30, run),
        about_run(command, 50, run + wire.text(2, "test") + wire.text(4, "missed_percent<1")),
        about_run(query, 50, b""), about_run(query, 51, wire.number(1, 3_600_000))])


def stores() -> Iterator[bytes]:
    for path in PROJECT.glob("fixtures/releases/*/state/jankd.db"):
        yield path.read_bytes()
        with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(shutil.copy(path, folder))) as store:
            store.executescript("DELETE FROM messages WHERE seq > 2")
            yield path.read_bytes() + Path(folder, "jankd.db-wal").read_bytes()


def messages() -> Iterator[bytes]:
    yield from (bytes([kind]) + each for kind, message in _TOPICS.items() for each in thinned(message))
    yield bytes([_QUERY]) + filled("Query")
    yield from (bytes([_REPLY]) + each for each in thinned("Reply", without=("error",)))
    yield from (b"jankd/v1/lab/" + rest for rest in (b"status", b"reply/me", b"device/a%2Fb/summary"))


def bridge() -> Iterator[bytes]:
    whole = b"".join(framed(kind, filled(message)) for kind, message in _TOPICS.items())
    yield from (framed(kind, each) + whole for kind, message in _TOPICS.items() for each in thinned(message))


def config(settings: list[tuple[str, str, str]]) -> bytes:
    """Of (header, key, value), where a header is `section` or `section:NAME`."""
    def setting(header: str, key: str, value: str) -> bytes:
        section, _, name = header.partition(":")
        return wire.text(1, section) + (wire.text(2, name) if name else b"") + wire.text(3, key) + wire.text(4, value)

    return wire.number(1, 1) + b"".join(wire.blob(3, setting(*each)) for each in settings)
