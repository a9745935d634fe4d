"""A bundle of `jankd doctor`: what one phone said in each trial, and what the doctor made of it."""

import gzip
import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAGIC, VERSION = b"JANKDBDL", 1
HEADER = struct.Struct("<HHIqq")
FROM_PHONE, TO_PHONE, OPENED, REFUSED, HUNG_UP, CLOSED, TRIAL, FINDINGS = 1, 2, 32, 33, 34, 35, 56, 57
INSTRUMENTS = 0


@dataclass(frozen=True)
class Piece:
    place: int  # among all chunks
    mono_ns: int
    is_from_phone: bool
    content: bytes


@dataclass(eq=False)
class Exchange:
    """One stream to a service, from its opening to its end."""
    service: str
    place: int
    opened_ns: int
    pieces: list[Piece] = field(default_factory=list)
    closed_ns: int = 0
    hung_up: bool = False

    def heard(self) -> bytes:
        return b"".join(piece.content for piece in self.pieces if piece.is_from_phone)


@dataclass
class Trial:
    settings: dict[str, str]
    instruments: Exchange
    exchanges: list[Exchange] = field(default_factory=list)
    refused: set[str] = field(default_factory=set)


def _chunks(content: bytes) -> Iterator[tuple[int, int, int, bytes]]:
    at = len(MAGIC) + 4
    while at < len(content):
        kind, stream, size, mono_ns, _ = HEADER.unpack_from(content, at)
        at += HEADER.size + size
        yield kind, stream, mono_ns, content[at - size:at]


class Bundle:
    """Raises ValueError or OSError for a file that is none. Each capture of its phone gets the next trial."""

    def __init__(self, path: Path, way: str | None = None, is_deep: bool = False) -> None:
        self.trials: list[Trial] = []
        content = path.read_bytes()
        try:
            content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
            if not content.startswith(MAGIC):
                raise ValueError("it does not begin as one")
            if (version := struct.unpack_from("<I", content, len(MAGIC))[0]) != VERSION:
                raise ValueError(f"it has format version {version}, and this lab reads version {VERSION}")
            self.findings: dict[str, Any] = json.loads(self._read(content))
            self.platform = {"android": "android", "ios": "ios"}[self.findings["platform"]]
            ways = {way["name"]: range(len(self.trials))[way["trial"]] for way in self.findings["ways"]
                    if way["trial"] is not None}
        except (struct.error, json.JSONDecodeError, EOFError, zlib.error, LookupError, TypeError) as cause:
            raise ValueError(f"{path} is cut short or damaged") from cause
        except ValueError as cause:
            raise ValueError(f"{path} is not a bundle of `jankd doctor`: {cause}") from cause
        if way is not None and way not in ways:
            raise ValueError(f"{path} has no trial of {way!r}; it has: {', '.join(ways)}")
        self.first: int = ways.get(way or ("deep" if is_deep else ""), 0)

    def _read(self, content: bytes) -> bytes:
        findings = b""
        streams: dict[int, Exchange] = {}
        for place, (kind, stream, mono_ns, data) in enumerate(_chunks(content)):
            if kind == TRIAL:
                lines = (line.partition(" = ") for line in data.decode().splitlines())
                streams = {INSTRUMENTS: Exchange("", place, mono_ns)}
                self.trials.append(Trial({key: value for key, _, value in lines}, streams[INSTRUMENTS]))
            elif kind == OPENED:
                streams[stream] = Exchange(data.decode(errors="replace"), place, mono_ns)
                self.trials[-1].exchanges.append(streams[stream])
            elif kind == REFUSED:
                self.trials[-1].refused.add(data.decode(errors="replace"))
            elif kind in (FROM_PHONE, TO_PHONE):
                streams[stream].pieces.append(Piece(place, mono_ns, kind == FROM_PHONE, data))
            elif kind in (HUNG_UP, CLOSED):
                streams[stream].hung_up |= kind == HUNG_UP
                streams[stream].closed_ns = mono_ns
            elif kind == FINDINGS:
                findings += data
        return findings

    def trial(self, capture: int) -> Trial:
        return self.trials[(self.first + capture) % len(self.trials)]

    def config_line(self, key: str, values: tuple[str, ...]) -> str:
        """What the first trial was captured with. A bundle comes from outside, so it may set nothing else."""
        value = self.trial(0).settings.get(key)
        return f"{key} = {value}\n" if value in values else ""
