"""Instruments and the side services as a bundle recorded them, at their recorded pace, by which jankd reads them."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from phones.bundle import Bundle, Exchange, Trial
from phones.clock import SECOND
from phones.ios.device import Device
from phones.ios.instruments.server import Server
from phones.ios.link import Handler, Link
from phones.ios.wire import archive, dtx

OPEN_CHANNEL = "_requestChannelWithCode:identifier:"
AFC_MAGIC, AFC_PACKET = b"CFA6LPAA", slice(24, 32)
_MAGIC = dtx.MAGIC.to_bytes(4, "little")
_QUESTION_WAIT_S, _PATIENCE_S = 10.0, 3.0
_STOP_WAIT_S = 0.3

Question = tuple[str, str]  # a service, and a selector


@dataclass(frozen=True)
class _Frame:
    mono_ns: int
    place: int
    address: dtx.Address | None  # None for bytes that are no frame, which are passed on as they are
    content: bytes

    def to(self, address: dtx.Address) -> bytes:
        _, _, index, count, length, *_ = dtx.FRAME_HEADER.unpack_from(self.content)
        return address.header(length, index, count) + self.content[dtx.FRAME_HEADER.size:]


def _frames(exchange: Exchange) -> Iterator[_Frame]:
    pending = b""
    for piece in (piece for piece in exchange.pieces if piece.is_from_phone):
        pending += piece.content
        while len(pending) >= dtx.FRAME_HEADER.size:
            magic, size, index, count, length, identifier, conversation, channel, flags = \
                dtx.FRAME_HEADER.unpack_from(pending)
            is_sound = magic == dtx.MAGIC and size == dtx.FRAME_HEADER.size and length <= dtx.MAX_MESSAGE_BYTES
            end = size + (0 if count > 1 and index == 0 else length) if is_sound else pending.find(_MAGIC, 1)
            if not 0 < end <= len(pending):
                break
            address = dtx.Address(identifier, conversation, channel, bool(flags & 1)) if is_sound else None
            yield _Frame(piece.mono_ns, piece.place, address, pending[:end])
            pending = pending[end:]
    if pending:
        yield _Frame(exchange.pieces[-1].mono_ns, exchange.pieces[-1].place, None, pending)


class _Host:
    """Reads a host's calls, recorded or live. The two may number their channels differently."""

    def __init__(self) -> None:
        self._parser = dtx.Parser()
        self.services = {0: ""}

    def feed(self, data: bytes) -> Iterator[tuple[Question, dtx.Address]]:
        for message in self._parser.feed(data):
            if message.kind != dtx.Kind.CALL:
                continue
            selector = str(archive.decode(message.payload))
            service = self.services.get(message.address.channel, "")
            if selector == OPEN_CHANNEL:
                code, service = message.arguments
                self.services[int(code.value)] = service
            yield (service, selector), message.address

    def channel_of(self, service: str | None, otherwise: int) -> int:
        return max((code for code, name in self.services.items() if name == service), default=otherwise)


class _Connection:
    def __init__(self, recorded: Exchange, link: Link) -> None:
        self._link = link
        self._then, self._now = _Host(), _Host()
        self._frames = list(_frames(recorded))
        self._calls = [(piece, question, address) for piece in recorded.pieces if not piece.is_from_phone
                       for question, address in self._then.feed(piece.content)]
        self._first_places: dict[Question, int] = {}
        for piece, question, _ in self._calls:
            self._first_places.setdefault(question, piece.place)
        self._asked = {question: asyncio.Event() for question in self._first_places}
        self._answered: set[int] = set()
        self._played_ns = recorded.pieces[0].mono_ns if recorded.pieces else 0
        self._played_at = time.monotonic()

    def _recorded_now_ns(self) -> float:
        return self._played_ns + (time.monotonic() - self._played_at) * SECOND

    async def answer(self) -> None:
        """With the reply to the same question that was asked nearest to now, and has not been given yet."""
        while True:
            for question, address in self._now.feed(await self._link.read_some()):
                alike = [(asked.identifier in self._answered, abs(piece.mono_ns - self._recorded_now_ns()),
                          asked.identifier) for piece, known, asked in self._calls if known == question]
                identifier = min(alike)[2] if alike else None
                reply = b"".join(
                    frame.to(address.reply()) for frame in self._frames
                    if frame.address and (frame.address.conversation, frame.address.identifier) == (1, identifier))
                if identifier is not None:
                    self._answered.add(identifier)
                    self._asked[question].set()
                if address.expects_reply:
                    await self._link.send(reply or b"".join(dtx.frames(address.reply(), dtx.body(dtx.Kind.ACK))))

    async def _await_questions(self, place: int) -> None:
        """Nothing comes before what started it. A rack does not stop its capture, so that is hardly waited for."""
        for question, first_place in list(self._first_places.items()):
            if first_place < place:
                del self._first_places[question]
                starts = question[1] == OPEN_CHANNEL or question[1].startswith(("start", "set"))
                waiting = asyncio.create_task(self._asked[question].wait())
                await asyncio.wait([waiting], timeout=_QUESTION_WAIT_S if starts else _STOP_WAIT_S)
                waiting.cancel()
                self._played_ns = next(piece.mono_ns for piece, *_ in self._calls if piece.place == first_place)
                self._played_at = time.monotonic()

    async def _wants_this_trial(self) -> bool:
        """Whether the host opens the very channels that the trial has."""
        for _ in range(round(_PATIENCE_S / _STOP_WAIT_S)):
            await asyncio.sleep(_STOP_WAIT_S)
            if set(self._now.services.values()) == set(self._then.services.values()):
                return True
        return False

    async def push(self, must_fit: bool) -> bool:
        """False if it stops after the greeting, because the trial does not fit."""
        for index, frame in enumerate(self._frames):
            if must_fit and index == 1 and not await self._wants_this_trial():
                return False
            if frame.address and frame.address.conversation > 0:
                continue
            await self._await_questions(frame.place)
            if (early_ns := frame.mono_ns - self._recorded_now_ns()) > 0:
                await asyncio.sleep(early_ns / SECOND)
            if frame.address is None:
                await self._link.send(frame.content)
                continue
            code = -frame.address.channel
            channel = -self._now.channel_of(self._then.services.get(code), code)
            await self._link.send(frame.to(replace(frame.address, channel=channel)))
        return True


async def _serve_side(recorded: Exchange, link: Link) -> None:
    """Gives the next recorded answer to each request, and the last again to any further one."""
    answers = [b""]
    for before, piece in zip([None, *recorded.pieces], recorded.pieces):
        if piece.is_from_phone:
            answers[-1] += piece.content
        elif before is None or before.is_from_phone:
            answers.append(b"")
    if answers[0]:
        await link.send(answers[0])
    for index in range(1, 1 << 30):
        if index >= len(answers) and recorded.hung_up:
            return
        request = await link.read_some()
        answer = bytearray(answers[min(index, len(answers) - 1)])
        if request.startswith(AFC_MAGIC) and answer.startswith(AFC_MAGIC):
            answer[AFC_PACKET] = request[AFC_PACKET]
        await link.send(bytes(answer))


class BundledServer(Server):
    """Each connection gets the next trial, and is closed once its host has waited for more. A host that then comes
    back for the same again has had all there is, and `run_out` is called."""

    def __init__(self, device: Device, bundle: Bundle) -> None:
        super().__init__(device, None)
        self._bundle = bundle
        self._captures = 0
        self.run_out: Callable[[], None] = lambda: None
        self.done = False
        self._offer_sides(bundle.trial(0))

    def _offer_sides(self, trial: Trial) -> None:
        async def serve(left: list[Exchange], link: Link) -> None:
            await _serve_side(left.pop(0) if len(left) > 1 else left[0], link)

        handlers: dict[str, Handler] = {
            name: partial(serve, [exchange for exchange in trial.exchanges if exchange.service == name])
            for name in {exchange.service for exchange in trial.exchanges}}
        self._device.recorded_services = handlers

    async def serve(self, link: Link) -> None:
        trial = self._bundle.trial(self._captures)
        self._captures += 1
        self._offer_sides(trial)
        connection = _Connection(trial.instruments, link)

        must_fit, self.done = self.done, False

        async def push() -> None:
            if await connection.push(must_fit):
                await asyncio.sleep(_PATIENCE_S)
            else:
                self.run_out()
            self.done = True

        tasks = [asyncio.create_task(push()), asyncio.create_task(connection.answer())]
        try:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
