"""An iPhone in the rack, and what can be done to it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from phones.ios.clocks import DENOMINATOR, NUMERATOR
from phones.ios.device import Device
from phones.ios.instruments import faults
from phones.ios.instruments.bundled import BundledServer
from phones.ios.instruments.channel import Channel
from phones.ios.instruments.replay import Replay
from phones.ios.instruments.server import Server
from phones.ios.lockdown import Lockdown
from phones.ios.tasks import Tasks
from phones.ios.usbmux import Usbmuxd

ACTIONS = ("unplug, plug, freeze, thaw, reboot [UPTIME_S], scenario NAME, untrust [stale], trust, lock, unlock, "
           "developer-mode off|on, unmount, mount, watermark stop|resume, kill-tunnel, drop-packets N, "
           "kill-app PACKAGE, reinstall PACKAGE, lose-records N [silently], bad KIND, usbmuxd stop|start|restart, "
           "set NAME VALUE, status")
_REBOOT_S = 1.0
_IN_FLIGHT_S = 0.05


class IPhone:
    def __init__(self, device: Device, usbmuxd: Usbmuxd, replay: Replay | None,
                 bundled: BundledServer | None = None) -> None:
        self.serial = device.serial
        self.device = device
        self.instruments = bundled or Server(device, replay)
        self._usbmuxd = usbmuxd
        self._replay = bundled or replay
        self._booting = Tasks()
        self._ending = Tasks()
        if bundled:
            bundled.run_out = self._run_out
        usbmuxd.attach(device, Lockdown(device, self.instruments.serve))

    @property
    def replay_done(self) -> bool:
        return self._replay is not None and self._replay.done

    def status(self) -> dict[str, Any]:
        return {**self.device.status(), "open_channels": sorted(name for name, _ in self.instruments.channels()),
                "replay_done": self.replay_done}

    def freezes(self) -> list[int]:
        return self.device.screen.freezes()

    def follow_frames(self, follower: Callable[[int], None]) -> None:
        """It gets the time at which each frame is shown, watched or not, as a signpost tells it."""
        continuous_at = self.device.clocks.continuous_at
        self.device.screen.followers.append(lambda ns: follower(continuous_at(ns) * NUMERATOR // DENOMINATOR))

    async def poke(self, action: str, args: Sequence[str] = ()) -> None:
        """Raises ValueError for an action that is unknown or cannot be done now."""
        words = [action, *args]
        if not (await self._poke_cable(words) or await self._poke_access(words) or await self._poke_capture(words)):
            raise ValueError(f"an iPhone cannot {' '.join(words)!r}; it can: {ACTIONS}")

    async def stop(self) -> None:
        await self._unplug()

    async def _poke_cable(self, words: list[str]) -> bool:
        match words:
            case ["unplug"]:
                await self._unplug()
            case ["plug"]:
                self._plug()
            case ["freeze"]:
                self.device.awake.clear()
            case ["thaw"]:
                self.device.awake.set()
            case ["reboot", *uptime_s] if len(uptime_s) <= 1:
                await self._unplug()
                self.device.boot(*map(_count, uptime_s))
                self._booting.spawn(self._finish_booting())
            case ["kill-tunnel"]:
                self.device.mute_instruments_routes()
                for channel in self._channels():
                    channel.tasks.cancel()
            case ["drop-packets", count]:
                self.device.packets_to_drop = _count(count)
            case ["usbmuxd", "stop" | "start" | "restart" as verb]:
                if verb != "start":
                    await self._usbmuxd.stop()
                if verb != "stop":
                    await self._usbmuxd.start()
            case _:
                return False
        return True

    async def _poke_access(self, words: list[str]) -> bool:
        device = self.device
        match words:
            case ["untrust"] | ["untrust", "stale"]:
                device.trust = "stale" if "stale" in words else "untrusted"
                await device.hang_up()
            case ["trust"]:
                device.trust = "trusted"
            case ["lock" | "unlock" as verb]:
                device.screen.set_locked(verb == "lock")
            case ["developer-mode", "off" | "on" as state]:
                if device.model.major < 16:
                    raise ValueError(f"iOS {device.model.product_version} has no Developer Mode")
                device.developer_mode = state == "on"
                await device.hang_up()
            case ["unmount"]:
                device.image_signature = None
                await device.hang_up()
            case ["mount"]:
                if not device.plugged or not device.allows_development:
                    raise ValueError("an image cannot be mounted while the phone is unplugged or Developer Mode is off")
                device.image_signature = bytes(128)
                device.ledger["image_mounts"] += 1
            case _:
                return False
        return True

    async def _poke_capture(self, words: list[str]) -> bool:
        match words:
            case ["scenario", name]:
                self.device.screen.switch(name)
            case ["kill-app" | "reinstall" as verb, package]:
                self.device.installs[package] += verb == "reinstall"
                self.device.screen.apps.kill(package, "force_stop", self.device.screen.advance())
            case ["watermark", "stop" | "resume" as verb]:
                self.device.settings["watermark"] = "stopped" if verb == "stop" else "running"
            case ["set", name, value]:
                self.device.settings[name] = value
            case ["lose-records", count] | ["lose-records", count, "silently"]:
                tap = faults.running_tap(self._channels())
                tap.frames_to_lose, tap.announces_loss = _count(count), "silently" not in words
            case ["bad", kind]:
                await self._send_fault(kind)
            case ["status"]:
                pass  # Whoever pokes gets the status in any case.
            case _:
                return False
        return True

    async def _send_fault(self, kind: str) -> None:
        if not self.device.awake.is_set():
            raise ValueError("a frozen phone sends nothing")
        await faults.send(kind, self._channels())
        if kind == "cable":
            for channel in self._channels():
                channel.tasks.cancel()
            await asyncio.sleep(_IN_FLIGHT_S)  # Lets a tunnel carry the half message before the cable goes.
            await self._unplug()

    def _channels(self) -> list[Channel]:
        return [channel for _, channel in self.instruments.channels()]

    async def _unplug(self) -> None:
        await self._booting.stop()
        self.device.plugged = False
        self._usbmuxd.detach(self.device)
        await self.device.hang_up()

    def _run_out(self) -> None:
        self._ending.spawn(self._unplug())

    def _plug(self) -> None:
        if not self.device.plugged:
            self.device.plugged = True
            self._usbmuxd.attach(self.device, Lockdown(self.device, self.instruments.serve))

    async def _finish_booting(self) -> None:
        await asyncio.sleep(_REBOOT_S)
        self._plug()


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"{text!r} is not a count")
    return int(text)
