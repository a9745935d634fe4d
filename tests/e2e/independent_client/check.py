"""Lets go-ios and appium-ios-device talk to the test iPhone. See tests/phones/ios/README.md; not part of CI."""

import argparse
import asyncio
import os
import platform
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from phones.ios.phone import IPhone
from phones.ios.rack import IPhoneOptions, IPhoneRack

DEADLINE_S = 30
_AGENT_PORTS = 8  # The go-ios agent puts its tunnels on the ports after its own.


class Clients:
    """Runs the clients with every address they know pointed at this rack."""

    def __init__(self, modules: Path, rack: IPhoneRack, agent_port: str, directory: str) -> None:
        machine = "arm64" if platform.machine() == "aarch64" else "amd64"
        self._go_ios = [str(modules / f"go-ios/dist/go-ios-linux-{machine}_linux_{machine}/ios")]
        self._agent = ["--tunnel-info-host=127.0.0.1", f"--tunnel-info-port={agent_port}"]
        self._directory = directory
        self._environment = {"PATH": os.environ["PATH"], "HOME": directory, "NODE_PATH": str(modules),
                             "USBMUXD_SOCKET_ADDRESS": rack.usbmuxd_address,
                             "GO_IOS_AGENT_HOST": "127.0.0.1", "GO_IOS_AGENT_PORT": agent_port}
        self.failures = 0

    def go_ios(self, words: str, phone: IPhone | None = None) -> list[str]:
        return [*self._go_ios, *words.split(), *self._agent, *([f"--udid={phone.serial}"] if phone else [])]

    @asynccontextmanager
    async def running(self, command: list[str]) -> AsyncIterator[asyncio.StreamReader]:
        process = await asyncio.create_subprocess_exec(*command, env=self._environment, cwd=self._directory,
                                                       stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT)
        assert process.stdout is not None
        try:
            yield process.stdout
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def expect(self, title: str, command: list[str], *wanted: str) -> None:
        """Passes once the output has held all of `wanted`."""
        output = ""

        async def read(stream: asyncio.StreamReader) -> None:
            nonlocal output
            while not all(text in output for text in wanted) and (more := await stream.read(1 << 16)):
                output += more.decode(errors="replace")

        async with self.running(command) as stream:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(read(stream), DEADLINE_S)
        self.report(title, all(text in output for text in wanted), " ".join(wanted), output)

    def report(self, title: str, passed: bool, shown: str, details: str) -> None:
        self.failures += not passed
        print(f"ok   {title}: {shown}" if passed else f"FAIL {title}: {shown}\n{details[-2000:]}", flush=True)


async def check_with_go_ios(clients: Clients, phone: IPhone, route: str) -> None:
    version = phone.device.model.product_version

    async def expect(words: str, *wanted: str) -> None:
        await clients.expect(f"go-ios {words} (iOS {version}, {route})", clients.go_ios(words, phone), *wanted)

    await expect("batteryregistry", '"Temperature":3279')
    if phone.device.model.major >= 17:
        await expect("rsd ls", "com.apple.instruments.dtservicehub")
    await expect("ps --apps", '"Name":"Shop"', '"Name":"Video"')
    await expect("sysmontap", '"cpu_count":6', '"cpu_total_load":60')
    await phone.poke("scenario", ["cold-start"])
    with phone.device.screen.watching():  # The scenario plays only for a capture, and go-ios has none.
        # This release decodes a notification and then drops it, so only its log shows one.
        await expect("instruments notifications --trace", '"payload":["applicationStateNotification:"]')
    errors = phone.status()["last_host_errors"]
    clients.report(f"the phone's view of go-ios (iOS {version})", not errors, "no protocol error", str(errors))


def free_ports(count: int) -> int:
    """The first of `count` free loopback ports in a row."""
    while True:
        with ExitStack() as held, suppress(OSError, OverflowError):
            first = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for port in range(first + 1, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return int(first)


@asynccontextmanager
async def rack_of(modules: Path, options: IPhoneOptions,
                  agent_port: int | None = None) -> AsyncIterator[tuple[IPhoneRack, Clients]]:
    """Unless go-ios is to run an agent of its own, the rack's daemon stands in for it."""
    rack = IPhoneRack(0, options)
    await rack.start()
    try:
        with tempfile.TemporaryDirectory() as directory:
            yield rack, Clients(modules, rack, str(agent_port or rack.daemon_address.split(":")[1]), directory)
    finally:
        await rack.stop()


async def check_lockdown_routes(modules: Path) -> int:
    async with rack_of(modules, IPhoneOptions(3, ("13", "15", "16"), speed=8)) as (rack, clients):
        await clients.expect("go-ios list --details", clients.go_ios("list --details"), "13.7", "15.2.1", "16.7")
        await clients.expect("go-ios devmode get (iOS 16.7)", clients.go_ios("devmode get", rack.phones[2]), ":true")
        for phone in rack.phones:
            await check_with_go_ios(clients, phone, "lockdown")
        return clients.failures


async def check_own_tunnel(modules: Path) -> int:
    options = IPhoneOptions(2, ("17.4", "26"), speed=8)
    async with rack_of(modules, options, free_ports(_AGENT_PORTS)) as (rack, clients):
        async with clients.running(clients.go_ios("tunnel start --userspace")) as log:
            draining = asyncio.create_task(log.read())

            async def await_tunnels() -> None:
                while not all(phone.status()["tunnels"] for phone in rack.phones):
                    await asyncio.sleep(0.1)

            await asyncio.wait_for(await_tunnels(), DEADLINE_S)
            for phone in rack.phones:
                await check_with_go_ios(clients, phone, "its own tunnel and TCP")
                await phone.poke("drop-packets", ["3"])
                await clients.expect("go-ios ps, with 3 packets lost", clients.go_ios("ps", phone), "Mach Kernel")
        await draining
        return clients.failures


async def check_daemon(modules: Path, kind: str) -> int:
    async with rack_of(modules, IPhoneOptions(1, ("17.2",), speed=8, settings={"daemon": kind})) as (rack, clients):
        await check_with_go_ios(clients, rack.phones[0], f"simulated {kind} daemon")
        return clients.failures


async def check_gauge(modules: Path, recording: Path | None) -> int:
    options = IPhoneOptions(1, ("15",), "smooth", hz=120, dtx=recording)
    async with rack_of(modules, options) as (rack, clients):
        command = ["node", str(Path(__file__).resolve().with_name("gauge.js")), rack.phones[0].serial]
        await clients.expect(f"appium-ios-device gauge (iOS 15.2.1, {'recorded' if recording else 'simulated'})",
                             command, "[0,51,59,60]" if recording else "[0,60,60,60]")
        return clients.failures


async def check_all(modules: Path, recording: Path | None) -> int:
    failures = await check_lockdown_routes(modules) + await check_own_tunnel(modules)
    for kind in ("go-ios", "go-ios-userspace"):
        failures += await check_daemon(modules, kind)
    for source in {None, recording}:
        failures += await check_gauge(modules, source)
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", type=Path, help="the node_modules folder that holds both clients")
    parser.add_argument("--recording", type=Path, help="appium-ios-device's instrumentsfps.bin, to replay it too")
    arguments = parser.parse_args()
    sys.exit(bool(asyncio.run(check_all(arguments.modules.resolve(), arguments.recording))))


if __name__ == "__main__":
    main()
