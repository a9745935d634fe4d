"""Every way a file reaches `jankd analyze`: wrappings, text traces, saved dumps and tables."""
import csv
import bz2
import gzip
import io
import json
import lzma
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest

import harness
import saved_dumps
from saved_dumps import framestats_poll, latency_poll

TRACE = saved_dumps.systrace(200).encode()


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "capture"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
    return write


def analyze(path, *options, stdin=b""):
    return json.loads(harness.run("jankd", "analyze", path, "--json", *options, stdin=stdin).stdout)


def refusal(path, *options, stdin=b""):
    done = harness.run("jankd", "analyze", path, "--json", *options, stdin=stdin, status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1
    return done.stderr


def zstd(content, *options):
    return subprocess.run(["zstd", "-q", *options], input=content, capture_output=True, check=True).stdout


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def nested(content, depth):
    return content if depth == 0 else gzip.compress(nested(content, depth - 1))


def atrace_z(content):
    return b"capturing trace... done\nTRACE:\n" + zlib.compress(content)


COMPANIONS = {
    "README": "Run\xa03".encode(), "notes é.txt": "Run 3\r\n".encode("utf-16"), "mac.txt": b"Run 3\rPixel\r",
    "logcat.gz": gzip.compress(b"I started\n"), "device.json": b'{"model": "Pixel"}', "index.html": b"<html>Hi</html>",
    "NEWS": b"The present build is slow.\n", "app.apk": zipped({"classes.dex": "dex"}), "empty": b"",
}

WRAPPINGS = {
    "gzip": gzip.compress,
    "gzip members": lambda text: gzip.compress(text[:777]) + bytes(100) + gzip.compress(text[777:]) + bytes(9),
    "gzip four deep": lambda text: nested(text, 4),
    "zstd frames": lambda text: struct.pack("<III", 0x184D2A50, 4, 0) + zstd(text[:777]) + zstd(text[777:], "-19"),
    "zip": lambda text: zipped({"trace.txt": text}),
    "zip stored": lambda text: zipped({"trace.txt": text}, zipfile.ZIP_STORED),
    "zip of a folder": lambda text: zipped({"d/": "", "__MACOSX/._t": text, "d/notes": "Hi", "d/t": nested(text, 1)}),
    "zip with notes": lambda text: zipped({**COMPANIONS, "trace": text.decode().encode("utf-16")}),
    "zip by bzip2": lambda text: zipped({"trace.txt": text}, zipfile.ZIP_BZIP2),
    "tar with notes in gzip": lambda text: gzip.compress(tarred({"trace.xz": lzma.compress(text), **COMPANIONS})),
    "tar": lambda text: tarred({"trace.txt": text}),
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "atrace -z": atrace_z,
    "atrace -z through a terminal": lambda text: atrace_z(text).replace(b"\n", b"\r\r\n"),
    "UTF-16 with CRLF": lambda text: text.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian without a mark": lambda text: gzip.compress(text.decode().encode("utf-16-be")),
    "CR alone": lambda text: text.replace(b"\n", b"\r"),
    "no-break spaces": lambda text: text.replace(b" ", "\xa0".encode()),
    "BOM, title, no last line end": lambda text: b"\xef\xbb\xbfRun 3\n\n" + text[:-1],
    "blank first line": lambda text: b"\n" + text,
    "JSON": lambda text: json.dumps({"traceEvents": [], "systemTraceEvents": text.decode()}).encode(),
    "JSON under a comment": lambda text: b"// Run 3\n" + json.dumps({"systemTraceEvents": text.decode()}).encode(),
}


def test_fixtures_are_what_the_generator_makes():
    assert {path.name: path.read_text() for path in saved_dumps.FIXTURES.iterdir()} == saved_dumps.fixtures()


def test_a_text_trace_gives_its_known_figures(save):
    report = analyze(save(TRACE))
    assert report["source"]["kind"] == "systrace" and report["losses"] == {}
    assert report["slices"].items() >= {"finished": 400, "total_ns": 200 * 9_000_000}.items()
    assert report["binder"].items() >= {"transactions": 400, "one_way": 0, "replies": 200}.items()
    assert report["block"].items() >= {"paired": 200, "bytes": 200 * 4096, "latency_total_ns": 200_000_000}.items()
    assert report["frames"]["total"] == 200


def test_every_wrapping_reads_as_the_plain_file_from_a_path_and_a_pipe(save):
    plain = analyze(save(TRACE))
    for name, wrap in WRAPPINGS.items():
        assert analyze(save(wrap(TRACE))) == plain, name
        assert analyze("-", stdin=wrap(TRACE)) == plain, name


@pytest.mark.parametrize("wrapping", ["gzip", "zstd frames", "zip", "zip stored", "tar", "xz", "atrace -z"])
def test_a_cut_wrapping_gives_what_it_held(save, wrapping):
    whole = WRAPPINGS[wrapping](TRACE)
    path = save(whole[:len(whole) * 3 // 4])
    report = analyze(path)
    assert report["losses"]["wrapping_cut"] == 1 and 50 < report["slices"]["finished"] < 400
    assert f"cut short at byte {path.stat().st_size}" in harness.run("jankd", "analyze", path).stdout


def test_a_wrong_checksum_is_a_loss(save):
    packed = gzip.compress(TRACE)
    assert analyze(save(packed[:-8] + bytes(4) + packed[-4:]))["losses"] == {"wrapping_damaged": 1}
    for files in ({"trace.txt": TRACE}, {"README": "Run 3", "trace.txt": TRACE}):
        stored = zipped(files, zipfile.ZIP_STORED).replace(b"# tracer: nop", b"# tracer: nap")
        for content in (stored, stored[:-30]):
            report = analyze(save(content))
            assert report["losses"] == {"wrapping_damaged": 1} and report["frames"]["total"] == 200
    checksum = struct.pack("<I", zlib.crc32(TRACE))
    assert analyze(save(zipped({"t": TRACE}).replace(checksum, bytes(4))))["losses"] == {"wrapping_damaged": 1}


def test_what_is_no_capture_gets_one_clear_line(save, tmp_path):
    bomb = zstd(TRACE[:2000] + bytes(100 << 20))
    for content, cause in [
        (b"", "is empty"), (b"\n \r\n", "is empty"), (gzip.compress(b""), "is empty"),
        (bytes(range(256)) * 9, "is not a capture"), (b"\nDear all,\nthe run is over.\n", "is not a capture"),
        (gzip.compress(TRACE)[:15], "cut short at byte 15"), (nested(TRACE, 5), "wrapped over 4 times"),
        (bomb, "250 times its size"), (b"7z\xbc\xaf\x27\x1c", "7-Zip"), (zipped({}), "without a capture"),
        (zipped({"a.txt": TRACE, "b.txt": TRACE}), "such as a.txt and b.txt"),
        (zipped({"xl/workbook.xml": "<a/>"}), "as CSV"),
        (zipped({**COMPANIONS, "a.gz": gzip.compress(TRACE), "b": TRACE}), "such as a.gz and b:"),
    ]:
        assert cause in refusal(save(content))
    assert "is a folder" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent")
    assert "is not a capture" in refusal("/dev/zero")
    assert "standard input: is empty" in refusal("-")


@pytest.mark.parametrize("layout", saved_dumps.LAYOUTS)
def test_framestats_polls_count_each_frame_once(save, layout):
    polls = [framestats_poll(layout, {"a1": range(max(0, end - 120), end), "b2": range(5)}, slow=[50, 170])
             for end in (60, 60, 140, 240)]
    report = analyze(save("".join(polls).replace("\n", "\r\r\n").encode("utf-16")))
    assert report["source"]["kind"] == "framestats" and report["losses"] == {}
    assert (report["frames"]["total"], report["frames"]["missed"]) == (245, 2)
    assert [(app["name"], app["pid"]) for app in report["apps"]] == [(saved_dumps.APP, 4100)]


@pytest.mark.parametrize("poll", [latency_poll, lambda vsyncs: framestats_poll(24, {"a1": vsyncs})])
def test_frames_missed_between_polls_are_a_gap_and_no_long_frame(save, poll):
    report = analyze(save(poll(range(120)) + "Fri Dec 25 09:00:01 UTC 2026\n" + poll(range(600, 720))))
    assert report["frames"]["total"] == 240 and report["losses"] == {"poll_gaps": 1}
    assert report["fps"]["perfdog"]["jank"] == 0 and 0 not in report["fps"]["per_second"]


@pytest.mark.parametrize("kind, scenario", [("framestats", "janky"), ("latency", "game-janky")])
def test_a_test_phones_dumps_give_its_frames(generate, kind, scenario):
    capture, truth = generate("--format", kind, "--scenario", scenario, "--seconds", 8)
    report = analyze(capture)
    with truth.open() as rows:
        drawn = sum(row["window"] in ("app", "popup") and row["oddity"] != "ripple" for row in csv.DictReader(rows))
    assert report["source"]["kind"] == kind and "poll_gaps" not in report["losses"]
    assert drawn - 4 <= report["frames"]["total"] <= drawn  # The last are still on their way at the last poll.


def test_dumps_without_rows_have_null_frames_and_say_what_to_run(save):
    for dump, advice in [(framestats_poll(23, {}), "gfxinfo PACKAGE framestats"),
                         ("No process found for: com.example.shop\n", "while the app is running"),
                         ("16666667\n\n", "--list"), (latency_poll([]), "(BLAST)")]:
        assert analyze(save(dump))["frames"] is None
        done = harness.run("jankd", "analyze", save(dump))
        assert advice in " ".join((done.stdout + done.stderr).split())


def test_a_real_gfxinfo_summary_has_null_frames(corpus):
    report = analyze(corpus("android/dumpsys/gfxinfo-summary.txt"))
    assert (report["source"]["kind"], report["frames"], report["losses"]) == ("framestats", None, {})
    [totals] = report["platform_totals"]
    assert totals.items() >= {"name": "com.reactnativefeed", "frames": 35360, "janky": 23595, "p99_ms": 57}.items()


def test_gfxinfo_totals_are_each_processs_last_and_labelled_as_the_platforms(save):
    def dump(pid, frames):
        return (f"** Graphics info for pid {pid} [com.example.p{pid}] **\n\nTotal frames rendered: {frames}\n"
                "Janky frames: 0 (0.00%)\n50th percentile: 4950ms\nWindow: w\nTotal frames rendered: 1\n")
    path = save(dump(7, 10) + dump(8, 0) + dump(7, 30))
    assert analyze(path)["platform_totals"] == [
        {"name": "com.example.p7", "pid": 7, "frames": 30, "janky": 0, "p50_ms": 4950},
        {"name": "com.example.p8", "pid": 8, "frames": 0, "janky": 0, "p50_ms": None}]
    text = harness.run("jankd", "analyze", path, "--app", "8").stdout
    assert "The platform's own totals for com.example.p8" in text and "p7" not in text


def test_every_frame_time_of_a_list_reaches_the_statistics(save):
    """The jank needs all three intervals before it."""
    report = analyze(save("frame_time_ms\n17\n17\n17\n126\n"))
    assert report["source"]["kind"] == "table" and report["frames"]["total"] == 4
    assert (report["fps"]["perfdog"]["jank"], report["fps"]["perfdog"]["big_jank"]) == (1, 1)


def test_a_plain_list_needs_the_flag_that_its_message_names(save):
    named = analyze(save("present_ns\n" + "".join(f"{n * 20_000_000}\n" for n in range(151))))
    assert named["fps"]["per_second"][:3] == [50, 50, 50]
    path = save("".join(f"{n * 20}\n" for n in range(151)))
    assert "--unit ms" in refusal(path)
    assert analyze(path, "--unit", "ms") == named
    path = save("100\n120\n140\n")
    assert "--values" in refusal(path, "--unit", "ms")
    assert analyze(path, "--unit", "ms", "--values", "frame-times")["frames"]["total"] == 3
    assert "ns, us, ms or s" in harness.run("jankd", "analyze", path, "--unit", "min", status=2).stderr
