"""An Android phone that gives a bundle's answers. It has no clock: each poll or read takes it one recorded step on."""

import asyncio
import re
import struct
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..bundle import Bundle, Exchange, Piece, Trial
from ..clock import SECOND
from ..servers import AdbServer
from . import wire
from .adbd import AdbDaemon, Service, Stream
from .shell import EXIT, STDOUT
from .wire import Message

SHELL, DIVIDER = "shell,v2,raw:", "--jankd--"
CLOCK, PROBE, TRACE = "cat /proc/uptime", "getprop ro.build.version.sdk", "perfetto -c "
PATIENCE_S = 3.0  # longer than a worker that has been stopped waits for an answer
STUCK_NS = 2 * SECOND
IN_FLIGHT_S = 0.05


def _commands(service: str) -> list[str]:
    """Without the times from which the log is asked for."""
    return re.sub(r" -t [\d.]+", "", service.removeprefix(SHELL)).split(f"; echo {DIVIDER}; ")


def _shell_frame(channel: int, content: bytes) -> bytes:
    return struct.pack("<BI", channel, len(content)) + content


class _Line:
    def __init__(self, exchange: Exchange) -> None:
        self.exchange, self.commands = exchange, _commands(exchange.service)
        self.is_step = self.commands[0] == CLOCK
        self.has_exited, output, heard, at = False, b"", exchange.heard(), 0
        while at + 5 <= len(heard):
            channel, size = struct.unpack_from("<BI", heard, at)
            at += 5 + size
            output += heard[at - size:at] if channel == STDOUT else b""
            self.has_exited |= channel == EXIT
        parts = output.split(f"{DIVIDER}\n".encode())
        self.answers = dict(zip(self.commands, parts)) if self.has_exited and len(parts) == len(self.commands) else {}
        self.was_called_off = not (self.has_exited or exchange.hung_up or heard
                                   or exchange.closed_ns - exchange.opened_ns > STUCK_NS)

    def fits(self, commands: list[str]) -> bool:
        """A newer jankd may ask a step's dumps in other company."""
        return self.commands == commands or (
            self.is_step and commands[0] == CLOCK and not set(self.commands[1:]).isdisjoint(commands[1:]))


@dataclass
class _Call:
    """A request to traced, and all that came before the next."""
    request: Message
    place: int
    replies: list[bytes] = field(default_factory=list)


def _method(request: Message) -> int:
    """0 for the binding."""
    return request.message(5).number(2)


def _ipc_frames(pending: bytearray) -> Iterator[bytes]:
    while len(pending) >= 4 and len(pending) >= (end := 4 + int.from_bytes(pending[:4], "little")):
        yield bytes(pending[4:end])
        del pending[:end]


def _session_name(request: Message) -> bytes:
    try:
        return request.message(5).message(3).message(1).blob(22)
    except ValueError:
        return b""


def _renamed(message: bytes, old: bytes, new: bytes) -> bytes:
    if message == old or old not in message:
        return new if message == old else message
    try:
        return b"".join(wire.blob(number, _renamed(value, old, new)) if isinstance(value, bytes) and old in value
                        else whole for number, value, whole in wire.walk(message))
    except ValueError:
        return message


class _Capture:
    """One worker's way through a trial."""

    def __init__(self, trial: Trial, unknown: deque[str], run_out: Callable[[], None]) -> None:
        self._trial, self._unknown, self._run_out = trial, unknown, run_out
        self._lines = [_Line(exchange) for exchange in trial.exchanges if exchange.service.startswith(SHELL)]
        self._unused = list(self._lines)
        self._sockets = [exchange for exchange in trial.exchanges if not exchange.service.startswith(SHELL)]
        self._traces: dict[Stream, deque[Piece]] = {}
        self._names: dict[bytes, bytes] = {}
        self._place = 0

    @property
    def awaits_probe(self) -> bool:
        return any(PROBE in line.commands for line in self._unused)

    def find_service(self, name: str) -> Service | None:
        if name.startswith(SHELL):
            return partial(self._serve_shell, _commands(name))
        recorded = [exchange for exchange in self._sockets if exchange.service == name]
        if len(recorded) > 1:
            self._sockets.remove(recorded[0])
        return partial(self._serve_traced, recorded[0]) if recorded else None

    async def _fall_silent(self) -> None:
        """A host that still waits has had all that there is."""
        await asyncio.sleep(PATIENCE_S)
        self._run_out()

    async def _serve_shell(self, commands: list[str], stream: Stream) -> None:
        line = next((line for line in self._unused if line.fits(commands)), None)
        if line:
            self._unused.remove(line)
        if commands[0].startswith(TRACE):
            await self._serve_trace(line, stream)
            return
        if line and line.is_step:
            self._place = max(self._place, line.exchange.place)
            await self._send_traces()
        if line and line.commands == commands and not line.was_called_off:
            stream.write(line.exchange.heard())
            if not (line.has_exited or line.exchange.hung_up):
                await asyncio.Event().wait()
        elif commands[0] == CLOCK and not (line and line.answers) and not self._steps_ahead():
            await self._fall_silent()
        else:
            answers = [self._answer(command, line) for command in commands]
            stream.write(_shell_frame(STDOUT, f"{DIVIDER}\n".encode().join(answers)) + _shell_frame(EXIT, b"\0"))

    def _steps_ahead(self) -> list[int]:
        return [line.exchange.place for line in self._unused
                if line.is_step and line.has_exited and line.exchange.place > self._place]

    def _answer(self, command: str, line: _Line | None) -> bytes:
        """The line's own, else the latest so far, else the first to come."""
        knowing = [known for known in self._lines if command in known.answers]
        if not knowing:
            self._unknown.append(command)
            return b""
        past = [known for known in knowing if known.exchange.place <= self._place]
        return (line if line and line in knowing else past[-1] if past else knowing[0]).answers[command]

    async def _serve_trace(self, line: _Line | None, stream: Stream) -> None:
        self._traces[stream] = deque(piece for piece in (line.exchange.pieces if line else ()) if piece.is_from_phone)
        try:
            await asyncio.Event().wait()
        finally:
            del self._traces[stream]

    async def _send_traces(self) -> None:
        """What `perfetto` had written by this step must be there when the host has the step's answer."""
        until = min(self._steps_ahead(), default=float("inf"))
        for stream, pieces in list(self._traces.items()):
            if pieces and pieces[0].place < until:
                while pieces and pieces[0].place < until:
                    stream.write(pieces.popleft().content)
                await asyncio.wait([asyncio.create_task(stream.drain())], timeout=10 * IN_FLIGHT_S)
                await asyncio.sleep(IN_FLIGHT_S)

    async def _serve_traced(self, exchange: Exchange, stream: Stream) -> None:
        calls: list[_Call] = []
        sent, heard = bytearray(), bytearray()
        for piece in exchange.pieces:
            (heard if piece.is_from_phone else sent).extend(piece.content)
            calls += [_Call(Message(frame), piece.place) for frame in _ipc_frames(sent)]
            if calls:
                calls[-1].replies += _ipc_frames(heard)
        methods = _method_names(calls)
        unused, requests = list(calls), {}
        while unused or not (heard or exchange.hung_up):
            request = Message(await stream.read_exactly(int.from_bytes(await stream.read_exactly(4), "little")))
            alike = [call for call in calls if _method(call.request) == _method(request)]
            call = next((call for call in alike if call in unused), None)
            if call:
                unused.remove(call)
            elif not alike or methods.get(_method(request)) == "ReadBuffers":
                await self._fall_silent()
                return
            replies, call = (call.replies if call else alike[0].replies), call or alike[0]
            requests[call.request.number(2)] = request.number(2)
            if name := _session_name(call.request):
                self._names[name] = _session_name(request)
            if methods.get(_method(request)) == "ReadBuffers":
                self._place = max(self._place, call.place)
            for reply in replies:
                stream.write(self._readdressed(reply, requests, methods.get(_method(request)) == "QueryServiceState"))
        stream.write(bytes(heard))  # what is no whole frame
        if not exchange.hung_up:
            await self._fall_silent()

    def _readdressed(self, reply: bytes, requests: dict[int, int], names_sessions: bool) -> bytes:
        """Sessions are named after the worker's pid, by which it tells its own from other tools'."""
        try:
            reply = b"".join(wire.number(2, requests.get(value, 0)) if number == 2 and isinstance(value, int) else whole
                             for number, value, whole in wire.walk(reply))
        except ValueError:
            pass
        for old, new in self._names.items() if names_sessions else ():
            reply = _renamed(reply, old, new)
        return struct.pack("<I", len(reply)) + reply


def _method_names(calls: list[_Call]) -> dict[int, str]:
    try:
        return {method.number(1): method.text(2) for method in Message(calls[0].replies[0]).message(4).messages(3)}
    except (IndexError, ValueError):
        return {}


class BundledPhone:
    """Once a host has asked for more than its trial holds, the phone is unplugged."""

    def __init__(self, adb: AdbServer, bundle: Bundle) -> None:
        self._adb, self._bundle = adb, bundle
        self._daemon = AdbDaemon(self._find_service)
        self._unknown: deque[str] = deque(maxlen=1000)
        self._captures = 0
        self._capture: _Capture | None = None
        self._unplugging: asyncio.Task[None] | None = None
        self._plugged = self.replay_done = False
        self.serial = ""

    async def start(self) -> None:
        self.serial = f"127.0.0.1:{await self._daemon.listen()}"

    async def stop(self) -> None:
        self._daemon.close()

    async def reconnect(self) -> None:
        if self._plugged:
            await self._adb.connect(self.serial)

    def status(self) -> dict[str, Any]:
        return {"serial": self.serial, "plugged": self._plugged, "captures": self._captures,
                "replay_done": self.replay_done, "unknown_commands": list(self._unknown)}

    async def poke(self, action: str, args: Sequence[str] = ()) -> None:
        if args or action not in ("status", "plug", "unplug"):
            raise ValueError(f"a bundle's phone cannot {action!r}; it can: status, plug, unplug")
        if action == "plug":
            self._plugged, self._captures, self._capture = True, 0, None
            await self.reconnect()
        elif action == "unplug":
            self._plugged = False
            await self._adb.disconnect(self.serial)
            self._daemon.drop_links()

    def _run_out(self) -> None:
        self.replay_done = True
        self._unplugging = asyncio.create_task(self.poke("unplug"))

    def _find_service(self, name: str) -> Service | None:
        if self._capture is None or (PROBE in name and not self._capture.awaits_probe):
            self._capture = _Capture(self._bundle.trial(self._captures), self._unknown, self._run_out)
            self._captures += 1
        return self._capture.find_service(name)
