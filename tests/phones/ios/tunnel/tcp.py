"""The listening side of TCP: enough for a host's own stack, with its windows, its losses and its resets.

Sequence numbers are kept unwrapped. Loss is repaired by sending again from the oldest unacknowledged byte.
"""

import asyncio
from collections.abc import Awaitable, Callable

from phones.ios.link import Link
from phones.ios.wire.ipv6 import ACK, FIN, PSH, RST, SYN, Segment

SEND_BUFFER_BYTES = 1 << 17
RECEIVE_WINDOW_BYTES = 65535
# Close below the wrap, so that every connection that carries frames crosses it.
_INITIAL_SEQUENCE = 2**32 - 50_000
_DEFAULT_MSS = 1220
_RETRY_S = 0.5
_MAX_RETRY_S = 4.0
_MAX_RETRIES = 40

Transmit = Callable[[Segment], Awaitable[None]]


def _unwrap(number: int, near: int) -> int:
    return near + (number - near + 2**31) % 2**32 - 2**31


def refusal(segment: Segment) -> Segment:
    """The answer to a segment that no connection wants."""
    end = segment.sequence + len(segment.data) + bool(segment.flags & SYN) + bool(segment.flags & FIN)
    return Segment(segment.target, segment.target_port, segment.source, segment.source_port,
                   segment.acknowledged if segment.flags & ACK else 0, end, RST | ACK, window=0)


class Connection(Link):
    """Made from the host's SYN. `run` sends for it until both sides have closed."""

    def __init__(self, syn: Segment, own_mss: int, transmit: Transmit, on_retry: Callable[[], None]) -> None:
        super().__init__()
        self._syn = syn
        self._own_mss = own_mss
        self._mss = min(own_mss, syn.mss or _DEFAULT_MSS)
        self._transmit = transmit
        self._on_retry = on_retry
        self._expected = syn.sequence + 1
        self._inbox = bytearray()
        self._window = syn.window
        self._outbox = bytearray()  # from the oldest unacknowledged byte
        self._acknowledged = self._next = self._highest = _INITIAL_SEQUENCE
        self._closing = self._fin_acknowledged = self._host_closed = self._aborted = False
        self._changed = asyncio.Event()

    async def _wait(self) -> None:
        await self._changed.wait()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _receive(self) -> bytes:
        while not self._inbox:
            if self._host_closed or self._aborted:
                raise EOFError
            await self._wait()
        data = bytes(self._inbox)
        self._inbox.clear()
        if len(data) > RECEIVE_WINDOW_BYTES // 2:
            await self._send_segment(self._next, ACK)
        return data

    async def send(self, data: bytes) -> None:
        if self._closing or self._aborted:
            raise EOFError
        self._outbox += data
        self._wake()
        while len(self._outbox) > SEND_BUFFER_BYTES and not self._aborted:
            await self._wait()

    def close(self) -> None:
        self._closing = True
        self._wake()

    def abort(self) -> None:
        self._aborted = True
        self._wake()

    async def arrived(self, segment: Segment) -> None:
        if segment.flags & RST:
            return self.abort()
        if segment.flags & ACK:
            self._note_acknowledgement(segment)
        start = _unwrap(segment.sequence, self._expected)
        if start <= self._expected and not segment.flags & SYN and not self._host_closed:
            fresh = segment.data[self._expected - start:][:RECEIVE_WINDOW_BYTES - len(self._inbox)]
            self._inbox += fresh
            self._expected += len(fresh)
            if segment.flags & FIN and start + len(segment.data) == self._expected:
                self._host_closed = True
                self._expected += 1
        self._wake()
        # A bare segment from before the window is a keep-alive, and is answered like data.
        if not segment.flags & SYN and (segment.data or segment.flags & FIN or start < self._expected):
            await self._send_segment(self._next, ACK)

    def _note_acknowledgement(self, segment: Segment) -> None:
        number = _unwrap(segment.acknowledged, self._acknowledged)
        if not self._acknowledged <= number <= self._highest:
            return
        self._window = segment.window
        count = number - max(self._acknowledged, _INITIAL_SEQUENCE + 1)
        self._fin_acknowledged |= count > len(self._outbox)
        del self._outbox[:max(count, 0)]
        self._acknowledged = number
        self._next = max(self._next, number)

    async def run(self) -> None:
        retries = 0
        while not self._aborted and not (self._fin_acknowledged and self._host_closed) and retries < _MAX_RETRIES:
            if await self._send_next(probe=False):
                continue
            if self._next == self._acknowledged and not self._outbox:
                await self._wait()
            elif await self._progress_within(min(_RETRY_S * 2**retries, _MAX_RETRY_S)):
                retries = 0
            else:
                retries = retries + 1 if self._window else 0
                self._on_retry()
                self._next = self._acknowledged
                await self._send_next(probe=True)
        self.abort()

    async def _progress_within(self, seconds: float) -> bool:
        """Whether the host takes more, or there is more to send, before the time is up."""
        before = self._acknowledged

        async def progress() -> None:
            while self._acknowledged == before and not self._aborted and not self._sendable(probe=False):
                await self._wait()

        waiting = asyncio.create_task(progress())
        try:
            await asyncio.wait([waiting], timeout=seconds)
            return waiting.done()
        finally:
            waiting.cancel()

    def _sendable(self, probe: bool) -> tuple[int, bytes] | None:
        """The flags and data of the next segment. A probe ignores a closed window."""
        if self._acknowledged == _INITIAL_SEQUENCE:
            return (SYN | ACK, b"") if self._next == _INITIAL_SEQUENCE else None
        in_flight = self._next - self._acknowledged
        room = min(self._mss, max(self._window, probe) - in_flight)
        if room > 0 and in_flight < len(self._outbox):
            return ACK | PSH, bytes(self._outbox[in_flight:in_flight + room])
        if self._closing and in_flight == len(self._outbox) and not self._fin_acknowledged:
            return FIN | ACK, b""
        return None

    async def _send_next(self, probe: bool) -> bool:
        if (sendable := self._sendable(probe)) is None:
            return False
        flags, data = sendable
        sequence = self._next
        self._next += len(data) or 1
        self._highest = max(self._highest, self._next)
        if not self._window and data:
            self._next = sequence  # The host drops a probe, so its byte goes again when the window opens.
        await self._send_segment(sequence, flags, data)
        return True

    async def _send_segment(self, sequence: int, flags: int, data: bytes = b"") -> None:
        syn = self._syn
        await self._transmit(Segment(syn.target, syn.target_port, syn.source, syn.source_port, sequence,
                                     self._expected, flags, RECEIVE_WINDOW_BYTES - len(self._inbox), data,
                                     self._own_mss if flags & SYN else None))
