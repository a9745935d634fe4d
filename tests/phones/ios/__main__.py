"""Test iPhones on their own, without the rest of a lab: `python3 -m phones.ios serve|poke`."""

import argparse
import asyncio
import json
import signal
import sys
from functools import partial
from pathlib import Path

from phones.ios import models
from phones.ios.phone import ACTIONS
from phones.ios.rack import IPhoneOptions, IPhoneRack

_CONTROL_SOCKET = "iphones.sock"


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m phones.ios", description="Test iPhones behind a usbmuxd socket.")
    commands = parser.add_subparsers(required=True)
    serve = commands.add_parser("serve", help="print the addresses as a line of JSON, and run until signalled")
    serve.set_defaults(run=_serve)
    serve.add_argument("--dir", type=Path, required=True, help="where the sockets go")
    serve.add_argument("--ios", default=",".join(models.DEFAULT_VERSIONS),
                       help=f"a phone for each version in the list, out of {', '.join(models.MODELS)}")
    serve.add_argument("--tcp", action="store_true", help="put usbmuxd on a loopback port")
    serve.add_argument("--scenario", default=IPhoneOptions.scenario)
    serve.add_argument("--speed", type=float, default=IPhoneOptions.speed)
    serve.add_argument("--hz", type=int, default=IPhoneOptions.hz)
    serve.add_argument("--ios-dtx", type=Path, metavar="FILE")
    serve.add_argument("--loop", action="store_true")
    serve.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help=", ".join(models.CHOICES))
    poke = commands.add_parser("poke", help="act on a phone and print its status")
    poke.set_defaults(run=_poke)
    poke.add_argument("--dir", type=Path, required=True)
    poke.add_argument("serial")
    poke.add_argument("action", nargs="+", help=ACTIONS)
    return parser.parse_args()


async def _serve(arguments: argparse.Namespace) -> None:
    if arguments.speed <= 0 or arguments.hz <= 0:
        raise ValueError("--speed and --hz must be above 0")
    versions = arguments.ios.split(",")
    options = IPhoneOptions(len(versions), versions, arguments.scenario, arguments.speed, arguments.hz,
                            arguments.ios_dtx, arguments.loop,
                            settings=dict(setting.partition("=")[::2] for setting in arguments.set))
    arguments.dir.mkdir(parents=True, exist_ok=True)
    rack = IPhoneRack(0 if arguments.tcp else arguments.dir.resolve() / "usbmuxd.sock", options)
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    await rack.start()
    async with await asyncio.start_unix_server(partial(_answer_poke, rack), arguments.dir / _CONTROL_SOCKET):
        print(json.dumps({"usbmuxd": rack.usbmuxd_address, "tunnel_daemon": rack.daemon_address,
                          "phones": {phone.serial: version for phone, version in zip(rack.phones, versions)}}),
              flush=True)
        await signalled.wait()
    (arguments.dir / _CONTROL_SOCKET).unlink(missing_ok=True)
    await rack.stop()


async def _answer_poke(rack: IPhoneRack, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        serial, action, *rest = json.loads(await reader.readline())
        phone = rack.find(serial)
        await phone.poke(action, rest)
        answer = phone.status()
    except ValueError as refusal:
        answer = {"error": str(refusal)}
    writer.write(json.dumps(answer).encode())
    writer.close()


async def _poke(arguments: argparse.Namespace) -> None:
    reader, writer = await asyncio.open_unix_connection(arguments.dir / _CONTROL_SOCKET)
    writer.write(json.dumps([arguments.serial, *arguments.action]).encode() + b"\n")
    answer = json.loads(await reader.read())
    writer.close()
    if "error" in answer:
        raise ValueError(answer["error"])
    print(json.dumps(answer))


def main() -> None:
    arguments = _parse_arguments()
    try:
        asyncio.run(arguments.run(arguments))
    except (ValueError, OSError) as failure:
        sys.exit(f"test iPhone: {failure}")


if __name__ == "__main__":
    main()
