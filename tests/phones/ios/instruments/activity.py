"""activitytracetap: frame signposts at each poll, or a heartbeat when there are none."""

import random
from typing import Any

from phones.clock import MS
from phones.ios import apps, clocks
from phones.ios.device import Device
from phones.ios.instruments import predicate, signposts
from phones.ios.instruments.channel import Sender, Tap
from phones.ios.screen import Swap, Watcher
from phones.ios.wire import archive, trace

TIME_MAPPING, RECORDS_LOST, BAD_PREDICATE = 0x90000005, 0x88000064, 0x800001F4
MAPPING_KEY = "DTActivityTraceTapDevice{}Key"
RESET_EVERY_FRAMES = 400
_MAX_MESSAGE_BYTES = 1 << 18
_WATERMARK_LAG_NS = 5 * MS
_CLUTTER = 300
_ALL_PROCESSES = -3


class ActivityTap(Tap):
    def __init__(self, device: Device, sender: Sender, code: int) -> None:
        super().__init__(device, sender, code)
        self.frames_to_lose = 0
        self.announces_loss = True
        self.frames_in_unknown_layout = 0
        self.stray_words = b""
        self._encoder = trace.Encoder(with_process_image=device.model.major >= 17)
        self._writer = signposts.SignpostWriter(device, self._encoder)
        self._random = random.Random(device.serial)
        self._categories: set[str] = set()
        self._frames_since_reset = 0
        self._watermark = 0
        self._logged_hangs = set(device.screen.apps.hangs)

    async def run(self) -> None:
        await self.push_object(archive.tap_message("DTActivityTraceTapMessage", {"k": 0}))
        try:
            self._categories = self._wanted_categories()
        except ValueError as mistake:
            self.device.blame_host(str(mistake))
            return await self._status(BAD_PREDICATE, str(mistake))
        self.device.ledger["taps_started"] += 1
        with self.device.screen.watching() as watcher:
            await self._status(TIME_MAPPING, "Time Mapping", info=self._time_mapping())
            await self.push_data(self._encoder.reset())
            while True:
                await self.device.clocks.pause(int(self.config.get("ur", 500)) * MS)
                await self._poll(watcher)

    def _wanted_categories(self) -> set[str]:
        wants_signposts = self.config.get("onlySignposts") or self.config.get("signpostsAndLogs")
        if not wants_signposts or self.config.get("targetPID") not in (_ALL_PROCESSES, signposts.COMPOSITOR_PID):
            return set()
        text = self.config.get("predicate")
        logs = [(signposts.SUBSYSTEM, signposts.CATEGORY), (signposts.SUBSYSTEM, signposts.STALLS_CATEGORY),
                (signposts.SUBSYSTEM, signposts.RENDER_CATEGORY),
                (signposts.SUBSYSTEM, signposts.RENDER_STALLS_CATEGORY),
                *[(signposts.HANG_SUBSYSTEM, signposts.HANG_CATEGORY)] * (self.config["targetPID"] == _ALL_PROCESSES)]
        return {category for subsystem, category in logs
                if not text or predicate.matches(text, {"subsystem": subsystem, "category": category})}

    def _time_mapping(self) -> dict[str, Any]:
        phone = self.device.clocks
        now_ns = phone.now_ns()
        values = {"MachContinuousTime": phone.continuous_at(now_ns), "MachAbsoluteTime": clocks.ticks(now_ns),
                  "MachTimebaseDenominator": clocks.DENOMINATOR, "TimeIntervalSince1970": phone.unix_s(now_ns),
                  "MachTimebaseNumerator": clocks.NUMERATOR}
        return {MAPPING_KEY.format(name): value for name, value in values.items()}

    async def _status(self, status: int, notice: str, **more: Any) -> None:
        content = {"k": 8, "status": status, "ts": self.device.clocks.absolute(), "notice": notice, **more}
        await self.push_object(archive.tap_message("DTTapStatusMessage", content))

    async def _poll(self, watcher: Watcher) -> None:
        swaps, now_ns = self.device.screen.take(watcher)
        if self.sender.before_tap_poll:
            await self.sender.before_tap_poll()
        logs = self.device.settings["signposts"] != "none"
        swaps = [swap for swap in swaps if logs and signposts.category_of(swap) in self._categories]
        swaps = await self._lose_some(swaps, watcher)
        data = self.stray_words + b"".join(map(self._encode, swaps)) + self._encode_hangs()
        self.stray_words = b""
        if not data:
            return await self._heartbeat(now_ns)
        await self._push_split(data + self._encoder.check_depth())
        self.device.ledger["frames_sent"] += len(swaps)
        self.device.ledger["late_frames_sent"] += sum(swap.frame.missed for swap in swaps)
        self.device.frames_by_app.update(swap.frame.app.package for swap in swaps)

    async def _lose_some(self, swaps: list[Swap], watcher: Watcher) -> list[Swap]:
        on_request = min(self.frames_to_lose, len(swaps))
        self.frames_to_lose -= on_request
        self.device.ledger["frames_lost"] += on_request + watcher.overflowed
        announced = on_request * self.announces_loss + watcher.overflowed
        watcher.overflowed = 0
        if announced:
            await self._status(RECORDS_LOST, f"{announced} log/signpost messages lost due to high rates in live mode")
        return swaps[on_request:]

    def _encode_hangs(self) -> bytes:
        """Whether releases before 17 log them in this form is not known. Only Hang Detection times one out."""
        device = self.device
        hangs = [hang for hang in device.screen.apps.hangs
                 if hang not in self._logged_hangs and (hang.kind != apps.TIMED_OUT or device.detects_hangs)]
        self._logged_hangs = set(device.screen.apps.hangs)
        if device.model.major < 17 or signposts.HANG_CATEGORY not in self._categories:
            return b""
        return b"".join(self._writer.hang(hang, splits=device.model.major >= 26) for hang in hangs)

    def _encode(self, swap: Swap) -> bytes:
        data = b""
        self._frames_since_reset += 1
        if self._frames_since_reset == RESET_EVERY_FRAMES // 2:
            data += self._encoder.clutter(_CLUTTER)
        elif self._frames_since_reset == RESET_EVERY_FRAMES:
            data += self._encoder.overflow()
            self._frames_since_reset = 0
        if (swap.frame.missed or swap.frame.first_in_window) and signposts.CATEGORY in self._categories:
            data += self._writer.context(swap)
        form = "unknown" if self.frames_in_unknown_layout else self.device.settings["signposts"]
        self.frames_in_unknown_layout = max(0, self.frames_in_unknown_layout - 1)
        if form in ("lifetime", "begin-end") and signposts.render_category_of(swap) in self._categories:
            data += self._writer.render(swap, splits=form == "begin-end")
        return data + self._writer.frame(swap, form)

    async def _push_split(self, data: bytes) -> None:
        """Cuts at a random word, which is often inside an item."""
        cut = 2 * self._random.randrange(1, len(data) // 2)
        for part in (data[:cut], data[cut:]):
            for at in range(0, len(part), _MAX_MESSAGE_BYTES):
                await self.push_data(part[at:at + _MAX_MESSAGE_BYTES])

    async def _heartbeat(self, now_ns: int) -> None:
        mode = self.device.settings["watermark"]
        if mode == "silent" or self.config.get("nohb"):
            return
        if mode == "running":
            self._watermark = self.device.clocks.continuous_at(now_ns - _WATERMARK_LAG_NS)
        self.device.ledger["heartbeats"] += 1
        heart = 0 if mode == "zero" else self._watermark
        await self.push_object(archive.tap_message("DTTapHeartbeatMessage", {"k": 8, "heart": heart}))
