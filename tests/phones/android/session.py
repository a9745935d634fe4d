"""One tracing session: producers write chunks, a flush commits them to buffers, a read empties those."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ..clock import MS, SECOND
from . import wire
from .device import SHELL_UID, SURFACEFLINGER_PID, SYSTEM_UID, TRACED_PROBES_PID, TRACED_UID, Device, Ledger
from .drawing import Receipt
from .trace_config import FRAME_TIMELINE, SURFACE_FRAMES, TraceConfig

CHUNK_BYTES = 4096
SNAPSHOT_PERIOD_NS = 10 * SECOND
SYNC_MARKER = bytes.fromhex("82477a76b28d42ba81dc33326d57a079")
ALL_STARTED, STARTED, FLUSHED, READ_COMPLETED, DISABLED = 1, 2, 3, 4, 5
_SERVICE_FIELDS = wire.numbers({3: TRACED_UID, 10: 1})

# What a producer wrote, and the fields that the service appends to it.
Packet = tuple[bytes, bytes]


class Entry(NamedTuple):
    """Packets written together, and the app frames that they tell of."""

    writer: "Writer"
    packets: Sequence[bytes]
    size: int
    receipts: Sequence[Receipt]


class Buffer:
    def __init__(self, capacity: int, discards: bool, ledger: Ledger) -> None:
        self.capacity, self.discards, self._ledger = capacity, discards, ledger
        self.entries: deque[Entry] = deque()
        self.used = self.written = self.lost_chunks = 0
        self.entries_to_lose = 0  # this many writes each overwrite what their writer has waiting

    def add(self, entry: Entry) -> None:
        if self.discards and (self.lost_chunks or self.used + entry.size > self.capacity):
            self._lose_chunk()
            return
        self.entries.append(entry)
        self.used += entry.size
        self.written += entry.size
        if self.entries_to_lose:
            self.entries_to_lose -= 1
            for older in [each for each in self.entries if each.writer is entry.writer and each is not entry]:
                self._overwrite(older)
        while self.used > self.capacity:
            self._overwrite(self.entries[0])

    def _overwrite(self, entry: Entry) -> None:
        self.entries.remove(entry)
        self.used -= entry.size
        self._lose_chunk()
        entry.writer.follows_gap = True

    def _lose_chunk(self) -> None:
        self.lost_chunks += 1
        self._ledger.chunks_lost += 1

    def stats(self) -> bytes:
        return wire.numbers({12: self.capacity, 1: self.written, 18 if self.discards else 3: self.lost_chunks})


class Writer:
    """A data source's sequence. What it writes reaches the buffer when a chunk is full, or at a flush."""

    def __init__(self, buffer: Buffer, service_fields: bytes) -> None:
        self._buffer = buffer
        self.service_fields = service_fields
        self.follows_gap = True  # traced marks a sequence's first packet so as well
        self.holds_last_packet = False
        self.is_muted: Callable[[], bool] = lambda: False
        self._chunk: list[Entry] = []
        self._chunk_size = 0

    def write(self, packets: Sequence[bytes], receipts: Sequence[Receipt] = ()) -> None:
        if self.is_muted():
            return
        if self._chunk_size >= CHUNK_BYTES:
            self._commit()
        entry = Entry(self, packets, sum(map(len, packets)), receipts)
        self._chunk.append(entry)
        self._chunk_size += entry.size

    def flush(self) -> None:
        if not (self.holds_last_packet and self._chunk):
            self._commit()
            return
        # traced copies from a producer's memory only the packets that another packet follows.
        _, packets, size, receipts = self._chunk.pop()
        if len(packets) > 1:
            self._chunk.append(Entry(self, packets[:-1], size - len(packets[-1]), receipts))
        self._commit()
        self.write(packets[-1:])

    def _commit(self) -> None:
        for entry in self._chunk:
            self._buffer.add(entry)
        self._chunk, self._chunk_size = [], 0


class Session:
    def __init__(self, session_id: int, config: TraceConfig, device: Device, offered: set[str], owner: str) -> None:
        self.id, self.config, self.owner = session_id, config, owner
        self.uid = SYSTEM_UID if owner == "system" else SHELL_UID
        self.is_others = owner in ("foreign", "system")  # it is not from the client under test
        self._device = device
        self.start_ns = device.now_ns
        self.end_ns = self.start_ns + config.duration_ms * MS if config.duration_ms else None
        self.running = True
        self.on_stop: Callable[[], None] = lambda: None
        self.flushed_ns = self.start_ns
        self.emptied_ns = -1  # everything written up to this time has been read
        ledger = Ledger() if self.is_others else device.ledger
        self._buffers = [Buffer(capacity, discards, ledger) for capacity, discards in config.buffers]
        self.writers: dict[str, Writer] = {}
        for source, target in config.target_buffers.items():
            if source in offered and target < len(self._buffers):
                self.writers[source] = Writer(self._buffers[target], self._service_fields(source))
                self.writers[source].is_muted = partial(device.setup.muted_events.__contains__, source)
        self._snapshot_ns = self.start_ns
        self._service_packets = [*self._snapshot(), wire.blob(33, config.encoded), self._system_info(),
                                 *self._event(STARTED), *self._event(ALL_STARTED)]

    def flush(self) -> None:
        for writer in self.writers.values():
            writer.flush()
        self.flushed_ns = self._device.now_ns
        self._service_packets += self._event(FLUSHED)

    def lose_records(self, count: int) -> None:
        for buffer in self._buffers:
            buffer.entries_to_lose = count

    def stop(self) -> None:
        if self.running:
            self.running = False
            for writer in self.writers.values():
                writer.flush()
            self.flushed_ns = self._device.now_ns
            self._service_packets += self._event(DISABLED)
            self.on_stop()

    def read(self) -> list[Packet]:
        """Take what the buffers hold, one buffer after the other."""
        snapshot_due = self._device.now_ns - self._snapshot_ns >= SNAPSHOT_PERIOD_NS
        before = (self._snapshot() if snapshot_due else []) + self._service_packets
        self._service_packets = []
        packets = [(packet, _SERVICE_FIELDS) for packet in before]
        for buffer in self._buffers:
            while buffer.entries:
                self._take(buffer.entries.popleft(), packets)
            buffer.used = 0
        self.emptied_ns = self.flushed_ns
        after = self._event(READ_COMPLETED)
        if snapshot_due or not self.running:
            after.append(wire.blob(35, b"".join(wire.blob(1, buffer.stats()) for buffer in self._buffers)))
        return packets + [(packet, _SERVICE_FIELDS) for packet in after]

    def read_as_file(self) -> bytes:
        return b"".join(wire.blob(1, payload + fields) for payload, fields in self.read())

    def _take(self, entry: Entry, packets: list[Packet]) -> None:
        writer, first = entry.writer, len(packets)
        fields = writer.service_fields
        packets += [(payload, fields) for payload in entry.packets]
        if writer.follows_gap:
            writer.follows_gap = False
            packets[first] = (entry.packets[0], fields + wire.number(42, 1))
        if not self.is_others:
            self._device.ledger.trace_bytes_sent += entry.size
            for receipt in entry.receipts:
                self._device.ledger.count_sent(receipt)

    def _service_fields(self, source: str) -> bytes:
        compositor = source in (FRAME_TIMELINE, SURFACE_FRAMES)
        fields = {3: SYSTEM_UID if compositor else TRACED_UID, 10: len(self.writers) + 2}
        if self._device.release.version >= 13:
            fields[79] = SURFACEFLINGER_PID if compositor else TRACED_PROBES_PID
        return wire.numbers(fields)

    def _event(self, kind: int) -> list[bytes]:
        if self._device.release.version < 12 and kind != ALL_STARTED:
            return []
        return [wire.number(8, self._device.now_ns) + wire.blob(69, wire.number(kind, 1))]

    def _snapshot(self) -> list[bytes]:
        device = self._device
        self._snapshot_ns = boot_ns = device.now_ns
        monotonic_ns, wall_ns = boot_ns - device.suspended_ns, device.boot_wall_ns + boot_ns
        readings = {6: boot_ns, 2: wall_ns, 4: monotonic_ns, 1: wall_ns, 3: monotonic_ns, 5: monotonic_ns}
        clocks = b"".join(wire.blob(1, wire.numbers({1: clock, 2: ns})) for clock, ns in readings.items())
        primary = wire.number(2, 6) if device.release.version >= 12 else b""
        return [wire.blob(6, primary + clocks), wire.blob(36, SYNC_MARKER)]

    def _system_info(self) -> bytes:
        release = self._device.release
        info = (wire.blob(1, wire.text(1, "Linux") + wire.text(3, release.kernel) + wire.text(4, "aarch64"))
                + wire.text(2, self._device.setup.fingerprint))
        if release.version >= 13:
            info += wire.text(4, f"Perfetto {release.perfetto}") + wire.number(5, release.sdk)
        return wire.blob(45, info)
