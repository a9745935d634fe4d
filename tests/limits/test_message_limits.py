"""What comes from a phone's sockets or from the broker, at a stated limit, just beyond it and far beyond it."""

import plistlib
import struct

import pytest

import capped
from capped import KIB, MIB
from phones.android import wire
from phones.binaries import binary
from phones.ios.tunnel import rsd
from phones.ios.wire import xpc


def nested(depth, inner=0):
    for _ in range(depth):
        inner = [inner]
    return inner


def shell_output(size):
    return struct.pack("<BI", 1, size) + bytes(min(size, 2 * MIB))


def traced_packet(size):
    def frame(piece, is_last):
        result = wire.blob(2, wire.blob(1, bytes(piece)) + wire.number(2, is_last))
        body = wire.number(2, 1) + wire.blob(6, wire.number(1, 1) + wire.blob(3, result))
        return struct.pack("<I", len(body)) + body

    return frame(64 * KIB, False) * (size // (64 * KIB)) + frame(size % (64 * KIB), True)


def lockdown(content):
    return struct.pack(">I", len(content)) + content


def xml_plist(size):
    return lockdown(plistlib.dumps({"a": 1}).ljust(size))


def deep_xml_plist(depth):
    return lockdown(b"<plist><dict><key>a</key>" + b"<array>" * depth + b"</array>" * depth + b"</dict></plist>")


def binary_plist(*objects):
    """A dictionary whose one value is object 2, the first of `objects`; a list among them holds their numbers."""
    def encode(entry):
        marker, body = (0xAF, struct.pack(f">{len(entry)}H", *entry)) if isinstance(entry, list) else (0x4F, entry)
        return struct.pack(">BBI", marker, 0x12, len(entry)) + body

    content, offsets = bytearray(b"bplist00"), []
    for encoded in (b"\xd1\0\1\0\2", b"\x51a", *map(encode, objects)):
        offsets.append(len(content))
        content += encoded
    trailer = struct.pack(">6xBBQQQ", 4, 2, len(offsets), 0, len(content))
    return lockdown(content + struct.pack(f">{len(offsets)}I", *offsets) + trailer)


def chained_plist(length, width):
    return binary_plist(*([at + 3] * width for at in range(length)), b"")


def directory(message):
    return b"".join(rsd.frame(rsd.DATA, 0, rsd.ROOT_STREAM, message[at:at + 16 * KIB])
                    for at in range(0, len(message), 16 * KIB))


def services(extra):
    body = {"Properties": {"UniqueDeviceID": "U"}, "Services": {"S": {"Port": "5"}}, "extra": extra}
    return directory(xpc.Message(xpc.HAS_DATA, 1, body).encode())


def deep_xpc(depth):
    arrays = b"".join(struct.pack("<III", 0xE000, 12 * left - 4, 1) for left in range(depth, 0, -1))
    body = struct.pack("<II", 0x42133742, 5) + arrays + struct.pack("<I", 0x1000)
    return directory(xpc.HEADER.pack(0x29B00B92, xpc.HAS_DATA, len(body), 1) + body)


def padded(message, size):
    """With a field that no schema knows."""
    return message + wire.nested(100, bytes(size - len(message) - len(wire.nested(100, b""))))


WITHIN = {
    "shell output of 1 MiB": ("shell", lambda: shell_output(MIB)),
    "trace packet of 4 MiB": ("traced", lambda: traced_packet(4 * MIB)),
    "plist of 256 KiB": ("lockdown", lambda: xml_plist(256 * KIB)),
    "XML plist as deep as fits": ("lockdown", lambda: deep_xml_plist(17_000)),
    "binary plist of 48 levels": ("lockdown", lambda: chained_plist(47, 1)),
    "binary plist with shared objects": ("lockdown", lambda: binary_plist([3] * 5000, b"shared")),
    "XPC of 48 levels": ("directory", lambda: services(nested(47))),
    "XPC of nearly 1 MiB": ("directory", lambda: services(bytes(MIB - KIB))),
    "remote config of 30 KiB": ("remote_config", lambda: padded(wire.number(1, 1), 30 * KIB)),
    "message of 128 KiB": ("summary", lambda: padded(b"", 128 * KIB)),
}
BEYOND = {
    "shell output, just": ("shell", lambda: shell_output(MIB + 1), "over 1024 KiB"),
    "shell output, far": ("shell", lambda: shell_output(2**32 - 1), "over 1024 KiB"),
    "traced frame, just": ("traced", lambda: struct.pack("<I", 128 * KIB + 1), "not in its protocol"),
    "traced frame, far": ("traced", lambda: b"\xff" * 4, "not in its protocol"),
    "trace packet, just": ("traced", lambda: traced_packet(4 * MIB + 1), "oversized_packets"),
    "trace packet, far": ("traced", lambda: traced_packet(16 * MIB), "oversized_packets"),
    "plist size, just": ("lockdown", lambda: xml_plist(256 * KIB + 1), "at most 262144 bytes"),
    "plist size, far": ("lockdown", lambda: b"\xff" * 4, "at most 262144 bytes"),
    "binary plist depth, just": ("lockdown", lambda: chained_plist(48, 1), "48 deep"),
    "binary plist depth, far": ("lockdown", lambda: chained_plist(20_000, 1), "48 deep"),
    "binary plist that holds itself": ("lockdown", lambda: binary_plist([2]), "48 deep"),
    "binary plist that doubles 40 times": ("lockdown", lambda: chained_plist(40, 2), "over 4 MiB"),
    "binary plist that repeats data": ("lockdown", lambda: binary_plist([3] * 50_000, bytes(100 * KIB)), "over 4 MiB"),
    "XPC depth, just": ("directory", lambda: services(nested(48)), "too deep"),
    "XPC depth, far": ("directory", lambda: deep_xpc(80_000), "too deep"),
    "XPC size, just": ("directory", lambda: services(bytes(MIB)), "at most 1048576 bytes"),
    "XPC size, far": ("directory", lambda: directory(xpc.HEADER.pack(0x29B00B92, 1, 2**63, 1)), "at most 1048576"),
    "XPC values": ("directory", lambda: services([None] * 200_000), "XPC message"),
    "XPC without a list": ("directory", lambda: directory(xpc.Message(1).encode() * 200_000), "too long"),
    "HTTP/2 frame": ("directory", lambda: rsd.frame(rsd.DATA, 0, 1, bytes(16 * MIB - 1)), "longer than 524288 bytes"),
    "handshake depth": ("handshake", lambda: b"CDTunnel\xff\xff" + b"[" * 0xFFFF, "no addresses"),
    "daemon's depth": ("daemon", lambda: b"\r\n\r\n" + b"[" * 512 * KIB, "no tunnel"),
    "daemon's values": ("daemon", lambda: b"\r\n\r\n[" + b"{}," * 174_000 + b"{}]", "no tunnel"),
    "command, just": ("command", lambda: padded(wire.text(1, "me"), 32 * KIB + 1), "the most is 32768"),
    "command, far": ("command", lambda: wire.number(3, 1) * 4 * MIB, "the most is 32768"),
    "remote config, just": ("remote_config", lambda: padded(wire.number(1, 1), 30 * KIB + 1), "the most is 30720"),
    "remote config, far": ("remote_config", lambda: wire.blob(3, b"") * 4 * MIB, "the most is 30720"),
    "message, just": ("summary", lambda: padded(b"", 128 * KIB + 1), "not a valid Summary"),
    "message of empty parts": ("summary", lambda: wire.blob(12, b"") * 64 * KIB, "not a valid Summary"),
}


@pytest.fixture
def command_for(tmp_path):
    def command(kind, content):
        (tmp_path / "message").write_bytes(content)
        return binary("../limits/read-message"), kind, tmp_path / "message"

    return command


@pytest.mark.parametrize("case", WITHIN)
def test_a_message_at_the_limit_is_read(command_for, case):
    kind, make = WITHIN[case]
    done = capped.run(*command_for(kind, make()))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("case", BEYOND)
def test_a_message_beyond_the_limit_is_refused(command_for, case):
    kind, make, cause = BEYOND[case]
    assert cause in capped.refusal(*command_for(kind, make()))
