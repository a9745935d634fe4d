"""A recording played again and again, each lap with later times and unused tokens."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ..clock import MS
from . import wire
from .recording import FRAME_END, Batch, Recording
from .trace_config import FRAME_TIMELINE, FTRACE
from .wire import Message

PAUSE_NS = 100 * MS
KEPT_LAPS = 4  # as far as phones may be apart without a lap being written twice
_MARKER_WITH_TOKEN = re.compile(
    rb"^(B\|\d+\|(?:Choreographer#(?:doFrame(?: - resynced to)?|onVsync)|DrawFrames?|commit|composite"
    rb"|onMessageInvalidate) )(\d+)")
_HINT_OF_TOKEN = re.compile(rb"Choreographer#|DrawFrame|commit |composite |onMessageInvalidate ")


class Step(NamedTuple):
    """A number that grows with each lap."""

    encode: Callable[[int], bytes]
    first: int
    by: int


Piece = bytes | Step
Change = int | Callable[[bytes], list[Piece]]


class Stencil:
    """A packet cut at the numbers that grow, which is quick to fill in. The lengths in it are those of one lap."""

    def __init__(self, pieces: list[Piece], lap: int) -> None:
        self._steps = [piece for piece in pieces if isinstance(piece, Step)]
        self._parts = [b""]  # what is fixed, and between each two a place for a step
        for piece in pieces:
            if isinstance(piece, Step):
                self._parts += [b"", b""]
            else:
                self._parts[-1] += piece
        self._size = _size(pieces, lap)

    def fill(self, lap: int) -> bytes | None:
        """None once a number has outgrown its place."""
        parts = self._parts.copy()
        parts[1::2] = [encode(first + lap * by) for encode, first, by in self._steps]
        packet = b"".join(parts)
        return packet if len(packet) == self._size else None


def _size(pieces: list[Piece], lap: int) -> int:
    return sum(len(piece.encode(piece.first + lap * piece.by) if isinstance(piece, Step) else piece)
               for piece in pieces)


def _cut(packet: bytes, lap: int, length_ns: int, id_step: int) -> list[Piece]:
    def within(changes: dict[int, Change]) -> Callable[[bytes], list[Piece]]:
        """Numbers grow, but for 0 and negative ones, which mean none. Other fields pass through functions."""
        def cut(message: bytes) -> list[Piece]:
            pieces: list[Piece] = []
            for field, value, raw in wire.walk(message):
                change = changes.get(field)
                if isinstance(change, int) and isinstance(value, int) and 0 < value < 2**63:
                    pieces += [wire.varint(field << 3 | wire.VARINT), Step(wire.varint, value, change)]
                elif callable(change) and isinstance(value, bytes):
                    inner = change(value)
                    pieces += [wire.varint(field << 3 | wire.BYTES) + wire.varint(_size(inner, lap)), *inner]
                else:
                    pieces.append(raw)
            return pieces
        return cut

    def marker(text: bytes) -> list[Piece]:
        found = _MARKER_WITH_TOKEN.match(text)
        return [found[1], Step(b"%d".__mod__, int(found[2]), id_step), text[found.end():]] if found else [text]

    def deltas(packed: bytes) -> list[Piece]:
        first, size = wire.read_varint(packed, 0) if packed else (0, 0)
        return [Step(wire.varint, first, length_ns), packed[size:]] if packed else []

    def event(encoded: bytes) -> list[Piece]:
        if encoded[:1] == b"\x08" and not _HINT_OF_TOKEN.search(encoded):
            return [b"\x08", *deltas(encoded[1:])]
        return within({1: length_ns, 3: within({2: marker})})(encoded)

    display, surface = within({1: id_step, 2: id_step}), within({1: id_step, 2: id_step, 3: id_step})
    return within({
        8: length_ns,
        1: within({2: event, 4: within({1: deltas, 7: deltas}), **dict.fromkeys((6, 7, 9, 10), length_ns)}),
        76: within({1: display, 2: display, 3: surface, 4: surface, FRAME_END: within({1: id_step})}),
        57: within({1: within({1: id_step})})})(packet)


class Laps:
    """Shared by all phones that replay one recording, so that each lap is written once."""

    def __init__(self, recording: Recording) -> None:
        self._batches = recording.batches + _ends_of_open_slices(recording)
        self._length_ns = recording.end_ns - recording.start_ns + PAUSE_NS
        self._id_step = _span_of_ids(recording) + 1000
        self._stencils = {packet: self._stencil(packet, 1) for batch in self._batches for packet in batch.packets}
        self.batch = lru_cache(maxsize=KEPT_LAPS * len(self._batches) + 1)(self._batch)

    def _batch(self, index: int) -> Batch | None:
        if not self._batches:
            return None
        lap, position = divmod(index, len(self._batches))
        batch = self._batches[position]
        if lap == 0:
            return batch
        return Batch(batch.due_ns + lap * self._length_ns, batch.source,
                     [self._packet(packet, lap) for packet in batch.packets], batch.missed)

    def _packet(self, first: bytes, lap: int) -> bytes:
        while (packet := self._stencils[first].fill(lap)) is None:
            self._stencils[first] = self._stencil(first, lap)
        return packet

    def _stencil(self, packet: bytes, lap: int) -> Stencil:
        return Stencil(_cut(packet, lap, self._length_ns, self._id_step), lap)


def _span_of_ids(recording: Recording) -> int:
    """How far the cookies, or else the tokens, of one lap reach."""
    rows = [event.message(member) for batch in recording.batches if batch.source == FRAME_TIMELINE
            for event in (Message(packet).message(76) for packet in batch.packets) for member in event.fields]
    ids = ([row.number(field) for row in rows if 0 < row.number(field) < 2**63] for field in (1, 2))
    return max((max(values) - min(values) for values in ids if values), default=1_000_000)


def _ends_of_open_slices(recording: Recording) -> list[Batch]:
    """Without these, each lap would nest inside the slices that the one before left open."""
    markers = sorted(
        (event.number(1), event.number(2), event.message(3).blob(2)[:1])
        for batch in recording.batches if batch.source == FTRACE
        for event in Message(batch.packets[0]).message(1).messages(2) if 3 in event)
    depths: Counter[int] = Counter()
    for _, tid, kind in markers:
        depths[tid] = max(0, depths[tid] + (kind == b"B") - (kind == b"E"))
    ends = b"".join(wire.blob(2, wire.numbers({1: recording.end_ns + 1, 2: tid}) + wire.blob(3, wire.text(2, "E\n")))
                    for tid in depths.elements())
    return [Batch(recording.end_ns + 1, FTRACE, [wire.blob(1, wire.number(1, 0) + ends)], [])] if ends else []
