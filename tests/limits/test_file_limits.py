"""Files at a stated limit, just beyond it and far beyond it."""

import gzip
import io
import plistlib
import random
import re
import struct
import zipfile
import zlib

import pytest

import capped
from capped import KIB, MIB
from phones.android import wire
from phones.binaries import PROJECT, binary
from phones.ios.wire import archive, dtx, trace

FIXTURES = PROJECT / "fixtures/formats"
TABLE = (FIXTURES / "frame-times.csv").read_bytes()
PACKET = wire.blob(1, wire.numbers({8: 1, 10: 1}))
EMPTY_PACKET = wire.blob(1, b"")
ZSTD_BLOCK = 128 * KIB


def deflated(unit, mib):
    """A bare deflate stream, without an end. A full flush makes each piece stand alone, so that it can be repeated."""
    packer = zlib.compressobj(9, wbits=-15)
    return (packer.compress(unit * (MIB // len(unit))) + packer.flush(zlib.Z_FULL_FLUSH)) * mib


def gzip_bomb(mib):
    return gzip.compress(b"")[:10] + deflated(b"\0", mib)


def zstd(content=b"", repeated_byte=0, blocks=0, window_log=17):
    """One frame: `blocks` of one byte repeated, then `content` as it is."""
    return (b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3])
            + ((ZSTD_BLOCK << 3 | 2).to_bytes(3, "little") + bytes([repeated_byte])) * blocks
            + (len(content) << 3 | 1).to_bytes(3, "little") + content)


def zipped(entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as out:
        for number, content in enumerate(entries):
            out.writestr(str(number), content)
    return packed.getvalue()


def zip_bomb(mib, entries=1):
    """The directory lies about the entries' size."""
    data = struct.pack("<4sHHH16xH2x", b"PK\3\4", 20, 8, 8, 1) + b"a" + deflated(b"\0", mib)
    listing = b"".join(struct.pack("<4s4xHH8xIIH12xI", b"PK\1\2", 8, 8, len(data) - 31, 1, 1, number * len(data)) + b"a"
                       for number in range(entries))
    end = struct.pack("<4s4xHHII2x", b"PK\5\6", entries, entries, len(listing), entries * len(data))
    return data * entries + listing + end


def wrapped(content, times):
    return wrapped(gzip.compress(content), times - 1) if times else content


def padding_packet(size):
    return wire.nested(1, wire.nested(999, bytes(size - 2 * 5 - 1)))


def sparse():
    """A packet of 1 MiB that deflates to a 200th."""
    return wire.nested(1, wire.nested(999, random.Random(1).randbytes(3900).ljust(MIB, b"\0")))


def zlib_packet(unit, mib):
    return wire.blob(1, wire.blob(50, b"\x78\x9c" + deflated(unit, mib)))


def zstd_packet(frame):
    return wire.blob(1, wire.blob(133, frame))


def message(body, identifier=2):
    return b"".join(dtx.frames(dtx.Address(identifier, 0, -1), body))


def lz4_zeros(size, declared=None):
    full, rest = divmod(size - 1 - 5 - 4 - 15, 255)
    block = b"\x1f\0\1\0" + b"\xff" * full + bytes([rest]) + b"\x50" + bytes(5)
    return dtx.body(dtx.COMPRESSED_TYPE_BYTES,
                    struct.pack("<I4sII", declared or size, b"bv41", size, len(block)) + block + b"bv4$")


def chained_archive(length, width):
    """Each array holds the next one `width` times."""
    kind = plistlib.UID(length + 2)
    arrays = [{"NS.objects": [plistlib.UID(at + 2)] * width, "$class": kind} for at in range(length)]
    return archived(["$null", *arrays, 0, {"$classname": "NSArray"}])


def archived(objects):
    return message(dtx.body(dtx.Kind.OBJECT, archive.from_objects(objects)))


def all_dtx_buffers_full():
    """An unfinished message, then one that is as large both packed and unpacked."""
    size = 16 * MIB - 128 * KIB
    full, rest = divmod(size - 15, 255)
    block = b"\xf0" + b"\xff" * full + bytes([rest]) + bytes(size)
    body = dtx.body(dtx.COMPRESSED_TYPE_BYTES, struct.pack("<I4sII", size, b"bv41", size, len(block)) + block + b"bv4$")
    unfinished = b"".join(dtx.frames(dtx.Address(9, 1, 1), bytes(16 * MIB))[:-1])
    return unfinished + dtx.Address(2, 0, -1).header(len(body)) + body


def signposts(words):
    return message(dtx.body(dtx.Kind.DATA, trace.op(trace.RESET, 1) + words))


def with_long_line(fixture, size):
    """Its last row of figures goes on, from the middle, with digits."""
    lines = (FIXTURES / fixture).read_bytes().splitlines()
    at = max(at for at, line in enumerate(lines) if re.search(rb"\d\.\d|\d{12}", line))
    lines[at] = lines[at][:len(lines[at]) // 2].ljust(size, b"9")
    return b"\n".join([*lines, b""])


REFUSED = {
    "5 wrappings": (lambda: wrapped(TABLE, 5), "wrapped over 4 times"),
    "500 wrappings": (lambda: wrapped(TABLE, 500), "wrapped over 4 times"),
    "gzip of 4 GiB": (lambda: gzip_bomb(4096), "250 times its size"),
    "gzip of 4 GiB in gzip": (lambda: gzip.compress(gzip_bomb(4096), 1), "250 times its size"),
    "atrace -z of 4 GiB": (lambda: b"TRACE:\n\x78\x9c" + deflated(b"\0", 4096), "250 times its size"),
    "zip of 4 GiB": (lambda: zip_bomb(4096), "250 times its size"),
    "zip of 64 times 256 MiB": (lambda: zip_bomb(256, entries=64), "without a capture"),
    "zstd of 65 MiB": (lambda: zstd(blocks=65 * 8), "250 times its size"),
    "zstd of 64 GiB": (lambda: zstd(blocks=64 * KIB * 8), "250 times its size"),
    "zstd window of 64 MiB": (lambda: zstd(TABLE, window_log=26), "window of over 32 MiB"),
    "zstd window of 2 GiB": (lambda: zstd(TABLE, window_log=31), "window of over 32 MiB"),
    "zip of 65 files": (lambda: zipped([TABLE] + [b"notes"] * 64), "over 64 files"),
    "zip of 60,000 files": (lambda: zipped([b"notes"] * 60_000), "over 64 files"),
    "deep JSON": (lambda: b'{"a":' + b"[" * 8 * MIB, "JSON without a systrace"),
    "Perfetto zlib of 1 GiB": (lambda: PACKET + zlib_packet(EMPTY_PACKET, 1024), "250 times"),
    "Perfetto zlib of 1,000 times 1 MiB": (lambda: PACKET + zlib_packet(EMPTY_PACKET, 1) * 1000, "250 times"),
    "Perfetto zstd of 100 times 1 GiB": (lambda: PACKET + zstd_packet(zstd(b"", 10, 8 * KIB)) * 100, "250 times"),
}
COUNTED = {
    "Perfetto packet, just": (lambda: PACKET * 2 + padding_packet(4 * MIB + 1) + PACKET, "oversized_packets"),
    "Perfetto packet, far": (lambda: PACKET * 2 + padding_packet(70 * MIB) + PACKET, "oversized_packets"),
    "Perfetto packet that claims 4 GiB": (lambda: PACKET * 2 + b"\n" + wire.varint(2**32 - 1), "truncated_bytes"),
    "Perfetto damage where every fifth byte may begin a long packet": (
        lambda: PACKET * 2 + (b"\x25\n" + wire.varint(60_001)) * 400_000, "damaged_bytes"),
    "Perfetto zstd window": (lambda: PACKET + zstd_packet(zstd(PACKET, window_log=24)), "malformed_packets"),
    "Perfetto compression in compression": (lambda: zstd_packet(zstd(zstd_packet(zstd(PACKET)))), "malformed_packets"),
    "Perfetto CPU 64": (lambda: PACKET + wire.blob(1, wire.blob(1, wire.number(1, 64))), "malformed_packets"),
    "systrace CPU 64": (lambda: b"# tracer: nop\n a-1 [064] 1.000000: sched_waking: comm=a pid=1 prio=1 target_cpu=0\n",
                        "events_beyond_cpu_limit"),
    **{f"line of {size} bytes in {name}": (lambda name=name, size=size: with_long_line(name, size), "unreadable_lines")
       for name in ("systrace.txt", "framestats.txt", "latency.txt", "frame-times.csv")
       for size in (16 * KIB + 1, 70 * MIB)},
    "DTX message, just": (lambda: dtx.Address(2, 0, -1).header(16 * MIB + 1), "dtx_bad_header"),
    "DTX message, far": (lambda: dtx.Address(2, 0, -1).header(2**32 - 1) + bytes(MIB), "dtx_bad_header"),
    "DTX unfinished messages": (lambda: b"".join(dtx.Address(at, 1, 1).header(16 * MIB, 0, 2) for at in range(9999)),
                                "dtx_unfinished_message"),
    "DTX with every buffer full": (all_dtx_buffers_full, "dtx_cut_short"),
    "LZ4, just": (lambda: message(lz4_zeros(16 * MIB + 1)), "dtx_bad_compression"),
    "LZ4, far": (lambda: message(lz4_zeros(1024 * MIB)), "dtx_bad_compression"),
    "LZ4 beyond its own word": (lambda: message(lz4_zeros(1024 * MIB, declared=KIB)), "dtx_bad_compression"),
    "archive depth, just": (lambda: chained_archive(49, 1), "archive_too_large"),
    "archive depth, far": (lambda: chained_archive(10_000, 1), "archive_too_large"),
    "archive that doubles 40 times": (lambda: chained_archive(40, 2), "archive_too_large"),
    "archive that holds itself": (lambda: archived(["$null", [plistlib.UID(1)]]), "archive_damaged"),
    "archive of 200,000 values": (lambda: archived(["$null", [0] * 200_000]), "archive_too_large"),
    "signpost stack, just": (lambda: signposts(trace.op(trace.NIL) * 8193), "trace_too_large"),
    "signpost stack, far": (lambda: signposts(trace.op(trace.NIL) * 4 * MIB), "trace_too_large"),
    "signpost memory": (lambda: signposts(trace.push(b"x" * 8 * KIB) * 257), "trace_too_large"),
    "signpost item without an end": (lambda: signposts(b"\x01\x80" * 4 * MIB), "trace_too_large"),
}
READ = {
    "4 wrappings": lambda: wrapped(TABLE, 4),
    "zstd window of 32 MiB": lambda: zstd(TABLE, window_log=25),
    "zip of 64 files": lambda: zipped([TABLE] + [b"notes"] * 63),
    "Perfetto packet of 4 MiB": lambda: PACKET * 2 + padding_packet(4 * MIB) + PACKET,
    "72 MiB in packets, packed 200 times": lambda: PACKET + wire.blob(1, wire.blob(50, zlib.compress(sparse()))) * 72,
    "72 MiB in gzip, packed 200 times": lambda: gzip.compress(PACKET * 2) + gzip.compress(sparse()) * 72,
}


@pytest.fixture
def save(tmp_path):
    def write(content):
        (tmp_path / "input").write_bytes(content)
        return tmp_path / "input"

    yield write
    (tmp_path / "input").unlink()


@pytest.mark.parametrize("case", REFUSED)
def test_a_capture_beyond_a_limit_is_refused(save, case):
    make, cause = REFUSED[case]
    assert cause in capped.refusal(binary("jankd"), "analyze", save(make()))


@pytest.mark.parametrize("case", COUNTED)
def test_a_part_beyond_a_limit_is_a_loss(save, case):
    make, loss = COUNTED[case]
    data_mib = 96 if make is all_dtx_buffers_full else 64  # Three buffers of 16 MiB, beside tables that lie untouched.
    assert loss in capped.report(binary("jankd"), "analyze", "--json", save(make()), data_mib=data_mib)["losses"]


@pytest.mark.parametrize("case", READ)
def test_a_capture_at_a_limit_is_read_whole(save, case):
    assert capped.report(binary("jankd"), "analyze", "--json", save(READ[case]()))["losses"] == {}


def sections(count):
    return "".join(f"[device:{number}]\npaused = on\n" for number in range(count)).encode()


@pytest.mark.parametrize("make, cause", [
    pytest.param(lambda: b"\n" * (MIB + 1), "1024 KiB", id="size, just"),
    pytest.param(lambda: b"\n" * 70 * MIB, "1024 KiB", id="size, far"),
    pytest.param(lambda: sections(4097), "4096", id="keys, just"),
    pytest.param(lambda: sections(36_000), "4096", id="keys, far"),
    pytest.param(lambda: b"[agent]\ndeny = " + b"a" * 4096, "4095", id="value, just"),
    pytest.param(lambda: b"[agent]\ndeny = " + b"a" * 1000 * KIB, "4095", id="value, far"),
])
def test_a_config_beyond_a_limit_is_refused(save, make, cause):
    assert cause in capped.refusal(binary("jankd"), "run", "--check", "--config", save(make()))


@pytest.mark.parametrize("content", [b"\n" * MIB, sections(4096), b"[agent]\ndeny = " + b"a" * 4095],
                         ids=["size", "keys", "value"])
def test_a_config_at_a_limit_is_accepted(save, content):
    done = capped.run(binary("jankd"), "run", "--check", "--config", save(content))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("make, cause", [
    pytest.param(lambda: b"{}".ljust(8 * MIB + 1), "at most 8 MiB", id="size, just"),
    pytest.param(lambda: b"{}".ljust(70 * MIB), "at most 8 MiB", id="size, far"),
    pytest.param(lambda: b'{"a":' * 2049 + b"0" + b"}" * 2049, "too deep", id="depth, just"),
    pytest.param(lambda: b'{"a":' * 200_000, "too deep", id="depth, far"),
])
def test_a_result_beyond_a_limit_is_refused(save, make, cause):
    assert cause in capped.refusal(binary("jankctl"), "report", save(make()))
