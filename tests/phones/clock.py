"""A phone's clock, which may run faster than the host's."""

import asyncio
import time

US = 1_000
MS = 1_000_000
SECOND = 1_000_000_000


class PhoneClock:
    """Nanoseconds since the phone booted, running `speed` times faster than real time."""

    def __init__(self, speed: float = 1.0, start_ns: int = 3600 * SECOND) -> None:
        self.speed = speed
        self._start_ns = start_ns
        self._host_start_ns = time.monotonic_ns()

    def now_ns(self) -> int:
        return self._start_ns + int((time.monotonic_ns() - self._host_start_ns) * self.speed)

    def host_ns_at(self, phone_ns: int) -> int:
        """The host's monotonic time at which this clock reads `phone_ns`."""
        return self._host_start_ns + int((phone_ns - self._start_ns) / self.speed)

    def set(self, now_ns: int) -> None:
        """Carry on from another reading, as after a reboot."""
        self._start_ns = now_ns
        self._host_start_ns = time.monotonic_ns()

    async def sleep(self, duration_ns: int) -> None:
        """Wait for a span of phone time."""
        await asyncio.sleep(max(duration_ns, 0) / self.speed / SECOND)
