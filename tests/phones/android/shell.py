"""A small shell: quoting, globs, `;`, `&&`, `||` and pipes, and the two adb services that run it."""

import fnmatch
import re
import struct
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from ..clock import SECOND, US
from .adbd import Stream
from .device import Ledger

STDIN, STDOUT, STDERR, EXIT, CLOSE_STDIN = range(5)
FRAME_BYTES = 16 * 1024
WALL_CLOCK = "$EPOCHREALTIME"
# Other expansions, redirections and subshells match nothing here, so a line with one is refused and logged.
_TOKEN = re.compile(r"""[ \t]*(?:(&&|\|\||[;|\n])|(\$EPOCHREALTIME\b|"""
                    r"""(?:'[^']*'|"(?:[^"\\$`]|\\.)*"|\\.|[^\s;|&'"\\$`<>()])+))""")
_WORD_PART = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^'"\\]+)""")

Write = Callable[[bytes], None]
ReadAll = Callable[[], Awaitable[bytes]]


class CommandFailed(Exception):
    """Its text goes to stderr."""

    def __init__(self, message: str = "", status: int = 1) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Call:
    args: list[str]
    read_stdin: ReadAll
    write: Write
    write_error: Write


Command = Callable[[Call], Awaitable[None]]


class Shell:
    def __init__(self, find_command: Callable[[str], Command | None], paths: Callable[[], Iterable[str]],
                 ledger: Ledger, wall_ns: Callable[[], int]) -> None:
        self._find_command, self._paths, self._ledger, self._wall_ns = find_command, paths, ledger, wall_ns

    async def serve_v2(self, line: str, stream: Stream) -> None:
        def writer(channel: int) -> Write:
            return lambda data: stream.write(b"".join(
                struct.pack("<BI", channel, len(piece)) + piece
                for piece in (data[at:at + FRAME_BYTES] for at in range(0, len(data), FRAME_BYTES))))

        async def read_stdin() -> bytes:
            data = b""
            while True:
                channel, size = struct.unpack("<BI", await stream.read_exactly(5))
                piece = await stream.read_exactly(size)
                if channel == CLOSE_STDIN:
                    return data
                data += piece if channel == STDIN else b""

        writer(EXIT)(bytes([await self.run(line, read_stdin, writer(STDOUT), writer(STDERR))]))

    async def serve_raw(self, line: str, stream: Stream) -> None:
        async def read_for_ever() -> bytes:
            while True:
                await stream.read_exactly(1)

        await self.run(line, read_for_ever, stream.write, stream.write)

    async def run(self, line: str, read_stdin: ReadAll, write: Write, write_error: Write) -> int:
        self._ledger.shell_lines.append(line)
        commands = self._parse(line)
        if commands is None:
            self._ledger.unknown_commands.append([line])
            write_error(b"/system/bin/sh: syntax error\n")
            return 2
        status, before, skipped, piped = 0, ";", False, bytearray()
        for words, after in commands:
            if before != "|":
                skipped = (before == "&&" and status != 0) or (before == "||" and status == 0)
            source, piped = _reader_of(bytes(piped)) if before == "|" else read_stdin, bytearray()
            if words and not skipped:
                status = await self._execute(words, source, piped.extend if after == "|" else write, write_error)
            before = after
        return status

    async def _execute(self, words: list[str], read_stdin: ReadAll, write: Write, write_error: Write) -> int:
        self._ledger.commands.append(words)
        command = self._find_command(words[0].removeprefix("/system/bin/"))
        try:
            if command is None:
                self._ledger.unknown_commands.append(words)
                raise CommandFailed(f"/system/bin/sh: {words[0]}: inaccessible or not found", 127)
            await command(Call(words[1:], read_stdin, write, write_error))
        except CommandFailed as failure:
            if str(failure):
                write_error(f"{failure}\n".encode())
            return failure.status
        return 0

    def _parse(self, line: str) -> list[tuple[list[str], str]] | None:
        """Each command's words and the operator after it."""
        commands: list[tuple[list[str], str]] = []
        words: list[str] = []
        line, at = line.rstrip(), 0
        while at < len(line):
            token = _TOKEN.match(line, at)
            if token is None:
                return None
            at = token.end()
            if token[1]:
                commands.append((words, token[1]))
                words = []
            elif token[2].startswith("#"):
                break
            else:
                words += self._expand(token[2])
        return commands + [(words, ";")]

    def _expand(self, word: str) -> list[str]:
        if word == WALL_CLOCK:
            seconds, rest_ns = divmod(self._wall_ns(), SECOND)
            return [f"{seconds}.{rest_ns // US:06}"]
        parts = _WORD_PART.findall(word)
        text = "".join(single + re.sub(r'\\([$`"\\])', r"\1", double) + escaped + bare
                       for single, double, escaped, bare in parts)
        if not any("*" in bare for *_, bare in parts):
            return [text]
        matches = [path for path in fnmatch.filter(self._paths(), text) if path.count("/") == text.count("/")]
        return sorted(matches) or [text]


def _reader_of(data: bytes) -> ReadAll:
    async def read() -> bytes:
        return data
    return read
