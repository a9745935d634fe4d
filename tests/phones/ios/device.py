"""One iPhone's state, which all of its services share."""

import asyncio
import ssl
import struct
from collections import Counter, deque
from typing import Any

from phones.clock import SECOND
from phones.ios.clocks import Clocks
from phones.ios.link import Cable, Handler, Link, TlsLink
from phones.ios.models import Model, Settings
from phones.ios.pairing import Pairing
from phones.ios.screen import Screen
from phones.ios.tasks import Tasks
from phones.scenarios import App

COUNTERS = (
    "frames_sent", "late_frames_sent", "frames_lost", "gauge_samples", "counter_rows", "counter_flushes",
    "heartbeats", "acknowledgements_owed", "pairing_attempts", "sessions", "instruments_connections", "taps_started",
    "image_uploads", "image_mounts", "tunnels", "merged_tunnel_writes", "retransmissions", "reboots", "host_errors",
    "reports_read", "process_lists", "system_samples",
)
_KEPT_HOST_ERRORS = 8


class Device:
    def __init__(self, number: int, model: Model, settings: Settings, pairing: Pairing, clocks: Clocks,
                 screen: Screen) -> None:
        self.number = number
        self.serial = f"00008110-{number:016X}"
        self.model = model
        self.settings = settings
        self.pairing = pairing
        self.clocks = clocks
        self.screen = screen
        self.plugged = True
        self.trust = "trusted"  # or "untrusted": the host has no record; or "stale": the phone has forgotten it
        self.developer_mode = True
        self.image_signature: bytes | None = bytes(128)
        self.packets_to_drop = 0
        self.reports: dict[str, bytes] = {}
        self.recorded_services: dict[str, Handler] | None = None  # of a bundle, in place of the simulated ones
        self.awake = asyncio.Event()
        self.awake.set()
        self.ledger = Counter(dict.fromkeys(COUNTERS, 0))
        self.frames_by_app: Counter[str] = Counter()
        self.installs: Counter[str] = Counter()
        self._host_errors: deque[str] = deque(maxlen=_KEPT_HOST_ERRORS)
        self._connections = Tasks()
        self._instruments_routes: set[Cable] = set()

    @property
    def allows_development(self) -> bool:
        return self.developer_mode or self.model.major < 16

    @property
    def has_instruments(self) -> bool:
        return self.allows_development and self.image_signature is not None

    @property
    def detects_hangs(self) -> bool:
        """Settings > Developer > Hang Detection."""
        return self.model.major >= 16 and self.settings["hang-detection"] == "on"

    def pid_of(self, app: App) -> int:
        return self.screen.apps.process_of(app).pid

    async def secure(self, link: Link) -> TlsLink:
        context = self.pairing.tls_1_3 if self.model.major >= 17 else self.pairing.tls_1_2
        return await TlsLink(link, context).handshake()

    def serve(self, link: Link, handler: Handler, leads_to_instruments: bool = False) -> asyncio.Task[None]:
        """Runs `handler` until either side hangs up, then closes the link."""
        cable = Cable(link, self.awake)
        if leads_to_instruments:
            self._instruments_routes.add(cable)

        def close(_: asyncio.Task[None]) -> None:
            self._instruments_routes.discard(cable)
            cable.close()

        task = self._connections.spawn(self._serve(cable, handler))
        task.add_done_callback(close)
        return task

    async def _serve(self, link: Link, handler: Handler) -> None:
        try:
            await handler(link)
        except (ValueError, struct.error, ssl.SSLError) as mistake:
            self.blame_host(str(mistake))

    def blame_host(self, mistake: str) -> None:
        self.ledger["host_errors"] += 1
        self._host_errors.append(mistake)

    def mute_instruments_routes(self) -> None:
        for cable in self._instruments_routes:
            cable.muted = True

    async def hang_up(self) -> None:
        await self._connections.stop()

    def boot(self, uptime_s: int = 20) -> None:
        self.ledger["reboots"] += 1
        self.clocks.restart(uptime_s * SECOND, slept_ns=0)
        self.screen.apps.boot()
        self.screen.restart(self.screen.scenario)
        self.awake.set()
        if self.settings["reboot"] == "unmounts":
            self.image_signature = None

    def status(self) -> dict[str, Any]:
        self.screen.advance()
        return {
            "serial": self.serial, "ios": self.model.product_version, "scenario": self.screen.scenario,
            "plugged": self.plugged, "frozen": not self.awake.is_set(), "trust": self.trust,
            "locked": self.screen.locked, "hung": self.screen.apps.is_hung, "developer_mode": self.developer_mode,
            "mounted": self.image_signature is not None, "settings": dict(self.settings.values),
            "open_connections": len(self._connections), **self.ledger, "frames_by_app": dict(self.frames_by_app),
            "last_host_errors": list(self._host_errors),
        }
