"""Crash, hang and memory reports, and the two services through which a host copies them."""

import json
import struct
import uuid
from datetime import datetime, timedelta, timezone
from typing import Any

from phones import scenarios
from phones.clock import MS, SECOND
from phones.ios import apps
from phones.ios.apps import Death, Hang, Process
from phones.ios.device import Device
from phones.ios.link import Link

FOLDER_SERVICE, MOVER_SERVICE = "com.apple.crashreportcopymobile", "com.apple.crashreportmover"
WRITING_NS = 1200 * MS
_ZONE = timezone(timedelta(hours=-7))
_HEADER = struct.Struct("<8sQQQQ")
_MAGIC = b"CFA6LPAA"
_STATUS, _DATA, _LIST, _OPEN, _OPENED, _READ, _CLOSE = 1, 2, 3, 13, 14, 15, 20
_NOT_FOUND = 8
_WATCHDOG_WORDS = ("scene-update watchdog transgression: application<{}>:{} exhausted real (wall clock) time allowance "
                   "of 10.00 seconds")
# The exception, its signal, its subtype, and who ended the process with which code.
_ENDS = {
    "crash": ("EXC_CRASH", "SIGABRT", None, "SIGNAL", 6),
    "native_crash": ("EXC_BAD_ACCESS", "SIGSEGV", "KERN_INVALID_ADDRESS at 0x0000000000000010", "SIGNAL", 11),
    "watchdog": ("EXC_CRASH", "SIGKILL", None, "FRONTBOARD", 0x8BADF00D),
    "unexplained": ("EXC_CRASH", "SIGKILL", None, "RUNNINGBOARD", 0xC00010FF),
}


def _date(unix_s: float, digits: int) -> str:
    moment = datetime.fromtimestamp(unix_s, _ZONE)
    return f"{moment:%Y-%m-%d %H:%M:%S}.{f'{moment:%f}'[:digits]} {moment:%z}"


def _header(bug_type: str, unix_s: float, process: Process | None) -> str:
    named = {"app_name": process.name, "bundleID": process.app.package, "name": process.name} if process else {}
    return json.dumps({"bug_type": bug_type, "timestamp": _date(unix_s, 2), **named,
                       "incident_id": str(uuid.uuid4()).upper()}, separators=(",", ":")) + "\n"


def _json_body(members: dict[str, Any]) -> str:
    lines = (f'  "{key}" : {json.dumps(value, separators=(",", ":"))}' for key, value in members.items())
    return "{\n" + ",\n".join(lines).replace("/", "\\/") + "\n}\n"


def _text_body(fields: dict[str, str | None]) -> str:
    return "".join(f"{label + ':':20} {value}\n" for label, value in fields.items() if value)


def crash_report(death: Death, unix_s: float, major: int) -> str:
    process, role = death.process, "Foreground" if death.in_front else "Background"
    exception, signal, subtype, ender, code = _ENDS[death.kind]
    words = _WATCHDOG_WORDS.format(process.app.package, process.pid) if death.kind == "watchdog" else None
    if major < 15:
        ender = ender.replace("FRONTBOARD", "SPRINGBOARD")
        return _header("109", unix_s, process) + _text_body({
            "Hardware Model": "iPhone12,1", "Process": f"{process.name} [{process.pid}]", "Path": process.path,
            "Role": role, "Parent Process": "launchd [1]", "Date/Time": _date(unix_s, 4),
            "Exception Type": f"{exception} ({signal})", "Exception Subtype": subtype,
            "Exception Note": "EXC_CORPSE_NOTIFY", "Termination Reason": f"Namespace {ender}, Code {code:#x}",
            "Termination Description": words and f"{ender}, {words} | ProcessVisibility: {role}",
        }) + "\nThread 0 Crashed:\n" + "0   libsystem_kernel.dylib \t0x00000001c95957b0 __pthread_kill + 8\n" * 2000
    reasons = {"reasons": [f"<RBSTerminateContext| domain:10 code:{code:#X} explanation:{words}"]} if words else {}
    thread = {"threadState": {"x": [{"value": 2 ** 64 - 1}] * 29},
              "frames": [{"imageOffset": 28592, "imageIndex": 0}] * 9}
    return _header("309", unix_s, process) + _json_body({
        "procRole": role, "captureTime": _date(unix_s, 4), "pid": process.pid, "procName": process.name,
        "procPath": process.path, "parentPid": 1,
        "exception": {"rawCodes": [1, 2 ** 63 + 16], "type": exception, "signal": signal,
                      **({"subtype": subtype} if subtype else {})},
        "termination": {"flags": 0, "code": code, "namespace": ender, **reasons},
        **({"asi": {"libsystem_c.dylib": ["abort() called"]}} if death.kind == "crash" else {}),
        "faultingThread": 0, "threads": [thread] * 60})


def memory_report(death: Death, unix_s: float) -> str:
    processes = [{"states": ["frontmost"], "rpages": 9000, "pid": 61, "name": "SpringBoard"},
                 {"states": ["daemon", "idle"], "rpages": 90, "reason": "idle-exit", "pid": 99, "name": "daemon"},
                 {"states": ["frontmost" if death.in_front else "suspended"], "killDelta": 2941, "rpages": 134272,
                  "reason": "per-process-limit", "pid": death.process.pid, "name": death.process.name}]
    return _header("298", unix_s, None) + json.dumps(
        {"date": _date(unix_s, 2), "largestProcess": death.process.name, "processes": processes}, indent=2,
        separators=(",", " : "))


def hang_report(hang: Hang, unix_s: float) -> str:
    process, waited_ns = hang.process, hang.end_ns - hang.begin_ns
    return _header("228", unix_s, process) + _text_body({
        "Date/Time": _date(unix_s - waited_ns / SECOND, 3), "End time": _date(unix_s, 3),
        "Reason": f"UIKit-runloop-{process.name}: timeout {waited_ns // MS}ms", "Command": process.name,
        "PID": str(process.pid), "Event": hang.kind, "Process": f"{process.name} [{process.pid}]"})


def _file_name(prefix: str, unix_s: float) -> str:
    return f"{prefix}-{datetime.fromtimestamp(unix_s, _ZONE):%Y-%m-%d-%H%M%S}.ips"


def _files(device: Device, moves: bool = False) -> dict[str, bytes]:
    """A phone comes with an old crash of the same pid. Up to iOS 14, new reports wait for the mover."""
    files, clocks, major = device.reports, device.clocks, device.model.major
    if not files:
        old, old_s = Death(device.screen.apps.process_of(scenarios.SHOP), "crash", 0, True), clocks.unix_s(0) - 86400
        files[_file_name(old.process.name, old_s)] = crash_report(old, old_s, major).encode()
    if major < 15 and not moves:
        return files
    written_by_ns = device.screen.advance() - WRITING_NS
    for death in device.screen.apps.deaths:
        unix_s, is_for_memory = clocks.unix_s(death.at_ns), death.kind == "low_memory"
        name = _file_name("JetsamEvent" if is_for_memory else death.process.name, unix_s)
        if death.kind != "force_stop" and death.at_ns <= written_by_ns and name not in files:
            report = memory_report(death, unix_s) if is_for_memory else crash_report(death, unix_s, major)
            files[name] = report.encode()
    for hang in device.screen.apps.hangs if device.detects_hangs else ():
        unix_s = clocks.unix_s(hang.end_ns)
        if hang.end_ns <= written_by_ns and hang.kind != apps.SWITCHED_AWAY:
            files.setdefault(_file_name(f"UIKit-runloop-{hang.process.name}", unix_s),
                             hang_report(hang, unix_s).encode())
    return files


async def serve_mover(device: Device, link: Link) -> None:
    _files(device, moves=True)
    await link.send(b"ping\0")
    await link.read(1)


async def serve_folder(device: Device, link: Link) -> None:
    """AFC. A host that asks for anything but reading is at fault."""
    unread: dict[int, bytes] = {}
    while True:
        magic, size, _, packet, operation = _HEADER.unpack(await link.read(_HEADER.size))
        if magic != _MAGIC or not _HEADER.size <= size <= 4096:
            raise ValueError("not an AFC request")
        answer, content = _answer(device, unread, operation, await link.read(size - _HEADER.size))
        size = _HEADER.size + len(content)
        await link.send(_HEADER.pack(_MAGIC, size, _HEADER.size if answer == _DATA else size, packet, answer) + content)


def _answer(device: Device, unread: dict[int, bytes], operation: int, request: bytes) -> tuple[int, bytes]:
    if operation == _LIST:
        return _DATA, "".join(f"{name}\0" for name in (".", "..", "Retired", *_files(device))).encode()
    number = int.from_bytes(request[:8], "little")
    if operation == _OPEN and number == 1:
        if (content := device.reports.get(request[8:].rstrip(b"\0").decode().lstrip("./"))) is None:
            return _STATUS, struct.pack("<Q", _NOT_FOUND)
        handle = max(unread, default=0) + 1
        unread[handle] = content
        device.ledger["reports_read"] += 1
        return _OPENED, struct.pack("<Q", handle)
    if operation == _READ and number in unread:
        (size,) = struct.unpack("<Q", request[8:])
        content, unread[number] = unread[number][:size], unread[number][size:]
        return _DATA, content
    if operation == _CLOSE and unread.pop(number, None) is not None:
        return _STATUS, bytes(8)
    raise ValueError(f"AFC operation {operation} on {number} is not a reading of the crash reports")
