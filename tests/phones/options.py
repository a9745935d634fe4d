"""The options that `lab` and `demo` share."""

import argparse
import math
from pathlib import Path

from . import scenarios
from .android import release
from .bundle import Bundle
from .ios.models import DEFAULT_VERSIONS

MAX_PHONES = 256


def _phones(text: str) -> dict[str, int]:
    counts = {"android": 0, "ios": 0}
    for part in text.split(","):
        kind, _, count = part.partition("=")
        if kind not in counts or not count.isdecimal() or int(count) > MAX_PHONES:
            raise argparse.ArgumentTypeError(f"{part!r} is not android=N or ios=N, with N up to {MAX_PHONES}")
        counts[kind] = int(count)
    return counts


def positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def refresh_rate(text: str) -> int:
    if not text.isdecimal() or not 24 <= int(text) <= 165:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 24 to 165")
    return int(text)


def android_release(text: str) -> release.Release:
    try:
        return release.find(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def add_scenario_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scenario", default="janky", choices=scenarios.SCENARIOS, metavar="NAME",
                        help="what the phones draw (default janky): %(choices)s")
    parser.add_argument("--hz", type=refresh_rate, default=60, metavar="N", help="refresh rate (default 60)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of the scenario's chance (default 1)")


def add_lab_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--phones", type=_phones, metavar="android=N,ios=N",
                        help="default android=2,ios=1; with a replay, only the kind that plays it")
    add_scenario_options(parser)
    parser.add_argument("--speed", type=positive, default=1.0, metavar="X", help="of the phones' clocks (default 1)")
    parser.add_argument("--profile", choices=("light", "deep", "auto"), default="light", help="for jankd.conf")
    parser.add_argument("--broker", metavar="URL", help="use this broker and start none")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="a Perfetto trace for Android phones to replay")
    parser.add_argument("--ios-dtx", type=Path, metavar="FILE", help="a DTX stream for iPhones to replay")
    parser.add_argument("--bundle", type=Path, metavar="FILE", help="a bundle of jankd doctor, to play as a phone")
    parser.add_argument("--way", metavar="NAME", help="the bundle's way of capture to begin with (default its first)")
    parser.add_argument("--loop", action="store_true", help="repeat the replay, with fresh times and tokens")
    parser.add_argument("--android", type=lambda text: [android_release(version) for version in text.split(",")],
                        default=[release.RELEASES[release.DEFAULT_VERSION]], metavar="V,V",
                        help=f"taken in turn, of {','.join(map(str, release.RELEASES))} "
                             f"(default {release.DEFAULT_VERSION})")
    parser.add_argument("--ios-versions", type=lambda text: text.split(","), default=DEFAULT_VERSIONS, metavar="V,V",
                        help=f"taken in turn (default {','.join(DEFAULT_VERSIONS)})")
    parser.add_argument("--ios-set", type=_setting, action="append", default=[], metavar="NAME=VALUE",
                        help="change a behaviour of the iPhones")


def phone_counts(options: argparse.Namespace) -> dict[str, int]:
    """Raises ValueError if no phone would play a recording that was named."""
    if options.way:
        raise ValueError("--way goes with --bundle")
    replays = options.trace or options.ios_dtx
    counts: dict[str, int] = options.phones or {
        "android": 2 if options.trace or not replays else 0, "ios": 1 if options.ios_dtx or not replays else 0}
    for recording, flag, kind in ((options.trace, "--trace", "android"), (options.ios_dtx, "--ios-dtx", "ios")):
        if recording and not counts[kind]:
            raise ValueError(f"{flag} needs a phone to play it: add {kind}=1 to --phones")
    return counts


def open_bundle(options: argparse.Namespace) -> Bundle | None:
    if options.bundle and (options.trace or options.ios_dtx or options.loop):
        raise ValueError("--bundle goes with none of --trace, --ios-dtx and --loop")
    return Bundle(options.bundle, options.way, options.profile == "deep") if options.bundle else None
