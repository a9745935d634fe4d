"""A go-between on loopback that can be cut, stalled and slowed.

As a program, `relay FROM TO` joins two Unix sockets. That gives the simulated usbmuxd a process to kill and freeze.
"""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Callable

Ends = tuple[asyncio.StreamReader, asyncio.StreamWriter]
FAST_BYTES, SLOW_BYTES, SLOW_PAUSE_S = 65536, 200, 0.1


class Relay:
    def __init__(self, connect: Callable[[], Awaitable[Ends]]) -> None:
        self._connect = connect
        self._writers: set[asyncio.StreamWriter] = set()
        self._forgotten: set[asyncio.StreamWriter] = set()
        self.is_cut = self.is_slow = False
        self.flowing = asyncio.Event()
        self.flowing.set()

    def cut(self) -> None:
        """Resets every connection, and new ones while `is_cut`."""
        self.is_cut = True
        for writer in self._writers:
            writer.transport.abort()

    def forget(self) -> None:
        """The present connections stay open and carry nothing more, as behind a router that has restarted."""
        self._forgotten |= self._writers

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            if self.is_cut:
                return
            far_reader, far_writer = await self._connect()
            self._writers |= {writer, far_writer}
            try:
                await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))
            finally:
                far_writer.close()
                self._writers -= {writer, far_writer}
                self._forgotten -= {writer, far_writer}

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(SLOW_BYTES if self.is_slow else FAST_BYTES):
                await asyncio.sleep(SLOW_PAUSE_S if self.is_slow else 0)
                await self.flowing.wait()
                if writer not in self._forgotten:
                    writer.write(data)
                    await writer.drain()
        await self.flowing.wait()
        if writer not in self._forgotten:
            writer.close()


async def _join(near: str, far: str) -> None:
    server = await asyncio.start_unix_server(Relay(lambda: asyncio.open_unix_connection(far)).serve, near)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_join(*sys.argv[1:]))
