"""`jankd analyze` as a command: its inputs, outputs and refusals."""
import csv
import gzip
import json
import random

import pytest

from harness import PROJECT, run


@pytest.fixture
def trace(generate):
    return generate("--scenario", "janky", "--seconds", 8)[0]


def report_of(*args, **options):
    return json.loads(run("jankd", "analyze", *args, "--json", **options).stdout)


def test_counts_are_the_truth_however_the_file_arrives(generate, tmp_path):
    trace, truth = generate("--scenario", "janky", "--seconds", 8)
    report = report_of(trace, "--frames", tmp_path / "frames.csv")
    with open(tmp_path / "frames.csv") as frames, open(truth) as sent:
        ours = [(row["pid"], row["token"], row["missed"]) for row in csv.DictReader(frames) if row["kind"] == "surface"]
        theirs = [(row["pid"], row["token"], row["missed"]) for row in csv.DictReader(sent)]

    assert len(theirs) - 4 <= report["frames"]["total"] == len(ours), "only the frames still in flight are absent"
    assert ours == theirs[:len(ours)]
    assert report["frames"]["missed"] == sum(missed == "1" for *_, missed in ours) > 0
    assert report["losses"] == {}
    assert report_of("-", stdin=gzip.compress(trace.read_bytes())) == report


def test_plain_output_opens_with_the_health_check(trace):
    lines = run("jankd", "analyze", trace).stdout.splitlines()

    assert lines[0].startswith(f"{trace}: perfetto, ")
    assert [line.split()[0] for line in lines[1:5]] == ["Has", "Lost", "Can", "Cannot"]
    assert any(line.startswith("com.example.shop") for line in lines)
    assert "Worst frames" in lines


def test_the_app_filter_takes_a_name_a_pattern_or_a_pid(trace):
    app = report_of(trace)["apps"][0]

    for wanted in (app["name"], "com.example.*", app["pid"]):
        assert report_of(trace, "--app", wanted)["frames"] == app["frames"]
    assert f"it has frames of {app['name']}" in run("jankd", "analyze", trace, "--app", "com.other", status=1).stderr


def test_a_truncated_trace_gives_what_it_held_and_says_where_it_was_cut(trace, tmp_path):
    whole = trace.read_bytes()
    for size in (len(whole) // 2, len(whole) // 2 + 1):
        result = run("jankd", "analyze", "-", "--json", stdin=whole[:size])
        if result.stderr:
            break

    assert f"cut short at byte {size}" in result.stderr
    assert 0 < json.loads(result.stdout)["frames"]["total"] < report_of(trace)["frames"]["total"]
    assert json.loads(result.stdout)["losses"]["truncated_bytes"] > 0


def test_a_trace_without_frames_names_the_source_to_record(corpus):
    result = run("jankd", "analyze", corpus("android/perfetto/no-frames.pftrace"), "--json")
    report = json.loads(result.stdout)

    assert "android.surfaceflinger.frametimeline was not recorded" in result.stderr
    assert [report[key] for key in ("frames", "display_frames", "cpu", "binder", "block", "fps")] == [None] * 6
    assert set(report["stdlib"].values()) == {None}


def test_a_game_whose_frames_the_trace_lacks_is_not_passed_off_as_a_still_screen():
    layer = "SurfaceView - com.example.game/com.example.game.Main#0"
    sample = (PROJECT / "fixtures/formats/systrace.txt").read_bytes()
    queue = "".join(f"surfaceflinger-9 (9) [000] ...1 99999.00{i}000: tracing_mark_write: C|9|{layer}|{i % 2}\n"
                    for i in range(4))

    assert report_of("-", stdin=sample)["health"]["warnings"] == []
    health = report_of("-", stdin=sample + queue.encode())["health"]
    assert health["warnings"] == [f"frames and FPS leave out what was drawn on {layer}"]
    assert any("android.surfaceflinger.frame" in line for line in health["cannot_tell"])


@pytest.mark.parametrize("content", [b"", b"\n" + random.Random(1).randbytes(5000), b"\n\nhello\n", None])
def test_what_is_no_capture_gets_one_line(content, tmp_path):
    path = tmp_path / "input"
    path.mkdir() if content is None else path.write_bytes(content)
    result = run("jankd", "analyze", path, status=1)

    assert result.stdout == ""
    assert result.stderr.count("\n") == 1 and str(path) in result.stderr


def test_the_capture_is_never_overwritten_and_a_full_disk_is_an_error(trace):
    before = trace.read_bytes()

    assert "is the capture itself" in run("jankd", "analyze", trace, "--frames", trace, status=1).stderr
    assert trace.read_bytes() == before
    assert "No space left" in run("jankd", "analyze", trace, "--frames", "/dev/full", status=1).stderr


@pytest.mark.parametrize("arguments, message", [
    ((), "needs an argument"), (("x", "--frobnicate"), "no option --frobnicate"), (("x", "--app"), "needs a value"),
    (("x", "--explain", "soon"), "not a whole number"),
    (("x", "--frames", "out", "--html", "out"), "two outputs would both go to out")])
def test_wrong_usage_exits_with_2(arguments, message):
    assert message in run("jankd", "analyze", *arguments, status=2).stderr


def test_a_failed_analysis_leaves_no_earlier_pass(tmp_path):
    table, junit, out = tmp_path / "times.csv", tmp_path / "junit.xml", tmp_path / "out.json"
    arguments = ("analyze", table, "--budget", "frame_time_max<100", "--junit", junit, "--out", out)
    table.write_text("frame_time_ms\n" + "16.7\n" * 300)
    run("jankd", *arguments)
    assert json.loads(out.read_text())["verdict"] == "pass"
    table.write_bytes(b"\x00\x01 no capture")
    run("jankd", *arguments, status=1)
    assert junit.read_text() == out.read_text() == ""


def test_text_json_and_result_give_one_average_and_one_time(tmp_path):
    table, out = tmp_path / "times.csv", tmp_path / "out.json"
    table.write_text("frame_time_ms\n" + ("16\n" * 29 + "600\n") * 10)
    text = run("jankd", "analyze", table, "--budget", "frame_time_max<100", "--out", out, status=3).stdout
    result, report = json.loads(out.read_text()), json.loads(run("jankd", "analyze", table, "--json").stdout)
    assert round(result["metrics"]["fps_average"], 3) == report["fps"]["average"] == round(300 / 10.64, 3)
    assert "FPS 28.2 on average" in text
    assert f"{result['worst_frames'][0]['offset_ns'] / 1e9:.3f} s" in text


def test_no_failure_leaves_an_earlier_output(trace, tmp_path):
    outputs = {f"--{name}": tmp_path / name for name in ("out", "junit", "markdown", "html", "frames", "per-second")}
    named = [word for pair in outputs.items() for word in pair]
    for status, words in ((1, [tmp_path / "absent", *named]), (2, [trace, "--budget", "mised<1", *named]),
                          (2, [trace, "--budget", *named]), (1, [trace, *named, "--perfetto", trace]),
                          (2, [trace, "--jsno", *(f"{name}={path}" for name, path in outputs.items())])):
        run("jankd", "analyze", trace, *named)
        run("jankd", "analyze", *words, status=status)
        assert [path.name for path in outputs.values() if path.stat().st_size] == [], words

    for status, words in ((1, [tmp_path / "absent"]), (2, ["--jsno"])):
        run("jankd", "analyze", trace, *named)
        run("jankctl", "report", *words, "-o", outputs["--html"], status=status)
        assert outputs["--html"].stat().st_size == 0


def test_a_slip_destroys_no_other_file(trace, tmp_path):
    table, notes, result = tmp_path / "table.csv", tmp_path / "notes", tmp_path / "result.json"
    table.write_text("frame_time_ms\n" + "16.6\n" * 200)
    notes.write_text("mine")
    run("jankd", "analyze", trace, "--out", result)
    before = {path: path.read_bytes() for path in (trace, table, notes, result)}

    run("jankd", "analyze", "--out", trace, status=2)
    run("jankd", "analyze", result, "--out", trace, status=1)
    run("jankd", "analyze", trace, "--frames", table, status=1)
    run("jankd", "analyze", trace, "--junit", notes, status=1)
    run("jankctl", "report", "-o", result, status=2)
    run("jankctl", "report", result, "-o", trace, status=1)
    run("jankctl", "run", "--out", notes, status=2)
    assert before == {path: path.read_bytes() for path in before}


def test_joined_traces_lose_no_frame_uncounted(generate, trace):
    smooth = generate("--scenario", "smooth", "--seconds", 9, "--seed", 2)[0].read_bytes()
    budget = ("--budget", "missed_percent<1")
    joined = report_of("-", *budget, stdin=smooth + trace.read_bytes(), status=4)

    assert joined["losses"]["overlapping_frames"] > 0
    assert report_of("-", *budget, stdin=smooth + smooth)["frames"] == report_of("-", stdin=smooth)["frames"]
