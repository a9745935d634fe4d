"""`jankd analyze` against files in the shapes that other tools write."""
import json

import pytest

from harness import run


def analyze(path):
    return json.loads(run("jankd", "analyze", path, "--json").stdout)


@pytest.mark.parametrize("name, frames, fps", [
    ("presentmon-v2.csv", 60, 50), ("devlib-frames.csv", 60, 60), ("unreal-csv-profiler.csv", 60, 29),
    ("presentmon-dropped-na.csv", 120, 50)])
def test_a_known_tools_table_needs_no_option(corpus, name, frames, fps):
    report = analyze(corpus(f"field/{name}"))
    assert (report["frames"]["total"], round(report["fps"]["average"]), report["losses"]) == (frames, fps, {})


def test_dropped_rows_are_counted_where_the_table_tells_of_them(corpus, tmp_path):
    path = corpus("field/presentmon-dropped-na.csv")
    assert [analyze(corpus(f"field/{name}.csv"))["frames"]["dropped"]
            for name in ("presentmon-dropped-na", "presentmon-v2", "devlib-frames")] == [60, 0, None]
    assert "120 frames, 60 dropped" in run("jankd", "analyze", path).stdout
    run("jankd", "analyze", path, "--budget", "dropped_percent<50", status=3)
    run("jankd", "analyze", path, "--budget", "dropped_percent<=50")


def test_a_spinner_that_the_render_thread_draws_alone_is_no_still_screen(tmp_path):
    def marks(frame, *texts):
        return "".join(f"RenderThread-11 (10) [000] ...1 {100 + frame / 50 + step / 1000:.6f}: tracing_mark_write: "
                       f"{text}\n" for step, text in enumerate(texts))

    path = tmp_path / "spinner.txt"
    path.write_text("# tracer: nop\n" + "".join(
        marks(frame, "B|10|prepareAndDraw", *(["B|10|queueBuffer", "E|10"] if frame < 100 else []), "E|10")
        for frame in range(110)))
    report = analyze(path)
    assert (report["frames"]["drawn"], report["frames"]["missed"], report["fps"]["per_second"]) == (100, None, [50, 50])


def test_two_processes_are_two_apps(corpus):
    report = analyze(corpus("field/presentmon-two-processes.csv"))
    assert [(app["name"], app["pid"], app["frames"]["total"], app["fps"]["average"]) for app in report["apps"]] == [
        ("game.exe", 700, 50, 50), ("chat.exe", 900, 10, 10)]
    assert report["fps"]["per_second"][0] == 50 and report["losses"] == {}
    assert [part["fps"]["perfdog"]["jank"] for part in (report, *report["apps"])] == [0, 0, 0]


@pytest.mark.parametrize("options", [[], ["--unit", "ms"], ["--unit", "s", "--values", "frame-times"],
                                     ["--unit", "ms", "--values", "present-times"]])
def test_sampled_readings_are_refused(corpus, options):
    assert "holds readings" in run("jankd", "analyze", corpus("field/mangohud-sampled.csv"), *options, status=1).stderr


def test_a_row_with_a_cell_too_many_passes_no_budget(corpus):
    path = corpus("field/extra-cell.csv")
    assert analyze(path)["losses"] == {"unreadable_lines": 1}
    run("jankd", "analyze", path, "--budget", "frame_time_max<100", status=4)


def test_do_frames_without_a_draw_pass_no_fps_budget(corpus):
    path = corpus("field/atrace-doframe-without-draw.txt")
    report = analyze(path)
    assert (report["frames"]["drawn"], report["frames"]["judged"], report["cpu"]["frames"]) == (0, 0, 70)
    run("jankd", "analyze", path, "--budget", "fps_average>=55", status=4)
