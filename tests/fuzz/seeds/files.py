"""Files that people hand to jankd: configs as the manual shows them, wrapped captures, results and segments."""

import gzip
import io
import re
import struct
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from phones.android import wire
from phones.binaries import PROJECT, binary
from phones.clock import SECOND

from . import broker

FIXTURES = PROJECT / "fixtures/formats"
_FIXTURE_LINES = 40


def _examples() -> list[str]:
    return [example for page in sorted((PROJECT / "docs").glob("*.md"))
            for example in re.findall(r"```ini\n(.*?)```", page.read_text(), re.DOTALL)]


def _documented_settings() -> Iterator[tuple[str, str, str]]:
    for section, text in re.findall(r"(?ms)^## \[(\w+)\](.*?)(?=^#|\Z)", (PROJECT / "docs/config.md").read_text()):
        for key, default in re.findall(r"(?m)^\| `([\w.]+)` \| `?(.*?)`? ?\|", text):
            yield section, key, default or "a"


def configs() -> Iterator[bytes]:
    yield from (example.encode() for example in _examples())
    yield from ("[{}]\n{} = {}\n".format(*setting).encode() for setting in _documented_settings())
    yield _examples()[0].replace("\n", "\r\n").encode("utf-16")


def remote_configs() -> Iterator[bytes]:
    yield from (broker.config([setting]) for setting in _documented_settings())
    for example in _examples():
        yield broker.config([(header, key, value) for header, body in re.findall(r"\[(.*)\]\n([^[]*)", example)
                             for key, value in re.findall(r"(?m)^([\w.]+) = (.*)", body)])


def _zstd(content: bytes) -> bytes:
    return subprocess.run(["zstd", "--no-check"], input=content, stdout=subprocess.PIPE, check=True).stdout


def _zipped(method: int, **entries: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def _raw_sessions(framestats: bytes) -> Iterator[bytes]:
    def chunk(kind: int, stream: int, content: bytes) -> bytes:
        return struct.pack("<HHIqq", kind, stream, len(content), SECOND, SECOND) + content

    def numbers(kind: int, *values: int, stream: int = 0) -> bytes:
        return chunk(kind, stream, struct.pack(f"<{len(values)}q", *values))

    def shell(answers: dict[str, bytes]) -> bytes:
        output = b"--jankd--\n".join(answers.values())
        return (chunk(32, 1, ("shell,v2,raw:" + "; echo --jankd--; ".join(answers)).encode())
                + chunk(1, 1, struct.pack("<BI", 1, len(output)) + output + struct.pack("<BIB", 3, 1, 0)))

    start = b"JANKDRAW" + struct.pack("<I", 1) + numbers(48, 0, -1, -1)
    poll = shell({"cat /proc/uptime": b"1.00 0.00\n", "dumpsys gfxinfo 'com.example.shop' framestats": framestats})
    yield start + poll + numbers(40, 2, SECOND, 3, 28, 1, -1) + numbers(40, 3, SECOND, 3, 28, 1, -1)
    recap = b"".join(numbers(kind, -1, -1, -1, -1, stream=0xffff) for kind in (41, 42))
    yield start + recap + (PROJECT / "fixtures/releases/0.1.0/iphone.dtx").read_bytes()[12:30_000]


def captures() -> Iterator[bytes]:
    heads = {path.name: b"".join(path.read_bytes().splitlines(keepends=True)[:_FIXTURE_LINES])
             for path in sorted(FIXTURES.iterdir())}
    table = heads["frame-times.csv"]
    yield from heads.values()
    yield from _raw_sessions(heads["framestats.txt"])
    yield b'Title\n"Index";"Present time"\n;s\n1;"1.000,25"\n2;1.000,27\n3;1,00029e3\nTotal;3\n'
    yield b"16.6ms 16.7ms 33.3ms 16.6ms"
    yield from (table.decode().encode(encoding) for encoding in ("utf-16", "utf-16-be", "utf-8-sig"))
    yield table.replace(b"\n", b"\r")
    yield heads["systrace.txt"].replace(b"  ", "\u00a0 ".encode())
    yield b"TRACE:\r\n" + zlib.compress(heads["systrace.txt"]).replace(b"\n", b"\r\n")
    yield gzip.compress(table, 0, mtime=0) + bytes(4) + gzip.compress(table, mtime=0)
    yield _zstd(table)
    yield _zipped(zipfile.ZIP_STORED, capture=table, notes=b"nothing")
    yield _zipped(zipfile.ZIP_DEFLATED, capture=gzip.compress(table, mtime=0))


def _analysed(option: str) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("framestats.txt", "latency.txt", "frame-times.csv"):
            subprocess.run([binary("jankd"), "analyze", FIXTURES / name, option, Path(folder, name)],
                           stdout=subprocess.DEVNULL, check=True)
            yield Path(folder, name).read_bytes()


def results() -> Iterator[bytes]:
    yield from (b"missed_percent<1", b"frame_time_p99 <= 33.3ms")
    yield from (result.replace(b"shop", rb"\u00e9\n") for result in _analysed("--out"))


def recordings() -> Iterator[bytes]:
    return _analysed("--perfetto")


def segments() -> Iterator[bytes]:
    """The target fills in the checksums."""
    def block(kind: int, content: bytes, second: int) -> bytes:
        time_ns = second * SECOND
        return struct.pack("<II2sBBIqq8x", 0x184d2a5a, 32, b"jk", 1, kind, len(content), time_ns, time_ns) + content

    label = struct.pack("<IIqq", 0x184d2a5b, 21, 1, 0) + b"phone"
    packets = _zstd(wire.blob(1, wire.number(8, SECOND)))
    yield block(1, label, 0) + b"".join(block(kind, packets, at) for at, kind in enumerate((2, 3, 4, 5, 5), 1))
