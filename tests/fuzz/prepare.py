"""Gives a target its seeds and its dictionary, and the command that runs it."""

import re
import shutil
from pathlib import Path

from phones.binaries import PROJECT

from .seeds import MAKERS

# An input that is slow or greedy is a finding too. The sanitizers' own memory counts towards the RSS.
LIMITS = ("-timeout=10", "-malloc_limit_mb=64", "-rss_limit_mb=1024")

# The words of a text format are the string literals of its parser.
_PARSERS = {
    "fuzz_adb": ["capture/android/adb/*.c", "capture/android/live/android_finder.c"],
    "fuzz_android_context": ["capture/android/dumpsys/context_text.c", "capture/android/dumpsys/app_reports.c"],
    "fuzz_capture_file": ["capture/files/**/*.c", "capture/android/systrace/*.c", "analysis/threads/slice_stack.c"],
    "fuzz_commands": ["agent/config/config_keys.c", "model/rule_table.h", "model/metric_table.h"],
    "fuzz_config": ["agent/config/*.c", "base/units.c", "ctl/common_options.c", "ctl/bridge/receivers.c"],
    "fuzz_crash_report": ["capture/ios/decode/crash_report.c"],
    "fuzz_dumpsys": ["capture/android/dumpsys/*.c"],
    "fuzz_ios_tunnel": ["capture/ios/link/tunnel_daemon.c", "capture/ios/link/tunnel.c"],
    "fuzz_perfetto": ["analysis/threads/slice_stack.c"],
    "fuzz_run_result": ["output/result_reader.c", "model/metric_table.h"],
    "fuzz_systrace": ["capture/android/systrace/*.c"],
}


def _words(name: str) -> set[str]:
    lines = [line for pattern in _PARSERS.get(name, []) for source in PROJECT.glob(pattern)
             for line in source.read_text().splitlines() if not line.startswith("#include")]
    literals = {literal for line in lines for literal in re.findall(r'"((?:[^"\\]|\\.)*)"', line)}
    return {literal for literal in literals if re.fullmatch(r"[^\\%]{2,32}", literal)} | {"9223372036854775807"}


def prepare(name: str, folder: Path) -> list[str]:
    """What the target finds is kept in found/NAME, so a later run goes on from there."""
    seeds, found, dictionary = folder / "seeds" / name, folder / "found" / name, folder / "seeds" / f"{name}.dict"
    shutil.rmtree(seeds, ignore_errors=True)
    seeds.mkdir(parents=True)
    found.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seed for make in MAKERS[name] for seed in make()):
        (seeds / str(number)).write_bytes(seed)
    dictionary.write_text("".join(f'"{word}"\n' for word in sorted(_words(name))))
    return [str(folder / "bin" / name), *LIMITS, f"-dict={dictionary}", f"-artifact_prefix={folder}/{name}-",
            str(found), str(seeds)]
