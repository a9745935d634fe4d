"""The page of `jankd analyze --html` and `jankctl report`, as Chromium shows it."""
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from browser import Browser
from harness import PROJECT, run, wait_for

HOSTILE = "</title></style><img src=x onerror=alert(1)>\"'&amp;%s"
SECOND = 10**9
RED, YELLOW, GREEN = "rgb(244, 67, 54)", "rgb(245, 197, 24)", "rgb(76, 175, 80)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium") and "UBUNTU_CODENAME" in Path("/etc/os-release").read_text():
        pytest.skip("Ubuntu has Chromium only as a snap")
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.stop()


@pytest.fixture
def analyze(tmp_path):
    """Returns the path of a capture's page, and its result."""
    def write(capture, *options):
        page, result = tmp_path / "analyzed.html", tmp_path / "analyzed.json"
        assert run("jankd", "analyze", capture, "--html", page, "--out", result, *options, status=None).returncode != 1
        return page, json.loads(result.read_text())
    return write


@pytest.fixture
def janky(generate, analyze):
    capture, _ = generate("--scenario", "cause-mixed", "--profile", "deep", "--seconds", 8)
    return analyze(capture, "--budget", "missed_percent<1", "--budget", "fps_average>10")


@pytest.fixture
def report(tmp_path):
    def write(result):
        page = tmp_path / "reported.html"
        run("jankctl", "report", "-", "--out", page, stdin=json.dumps(result).encode())
        return page
    return write


def series(values, slot_ns=SECOND):
    return {"slot_ns": slot_ns, "length": len(values),
            "slots": [[index, 1, value, value, value] for index, value in enumerate(values) if value is not None]}


def as_run(result, name):
    """A capture's result with all that only a live run has, and `name` wherever text comes from outside."""
    step = {key: result[key] for key in ("metrics", "frames", "duration_ns")}
    for frame in result["worst_frames"] + result["late_frames"]:
        frame.update(layer=name, app=name, jank_type=name)
        frame["cause"]["culprit"] = name
    for cause in result["causes"]:
        cause["worst"]["culprit"] = name
    result["series"].update(gpu_device=series([20, 80] * 4), skin_celsius=series([31, *[None] * 6, 44]))
    return result | {
        "id": "0123456789abcdef", "rack": "lab", "device": name, "file": None, "app": name, "command": name,
        "tags": {name: name}, "conditions": {"model": name}, "doubts": {"gap": name}, "losses": {name: 1},
        "steps": [step | {"name": name, "offset_ns": at * SECOND} for at in (0, 4)], "screens": [step | {"name": name}],
        "launches": [{"screen": name, "type": "cold", "offset_ns": SECOND, "duration_ns": 1100 * 10**6}],
        "busiest_threads": [{"app": name, "name": name, "cpu_ns": SECOND}], "memory_measure": name,
        "signatures": [cost | {"culprit": name} for cost in result["signatures"]],
        "metrics": result["metrics"] | {"launch_time": 1100, "memory_max": 212.4, "memory_growth": 3},
        "gaps": [{"offset_ns": 6 * SECOND, "duration_ns": SECOND, "reason": name}],
        "deaths": [{"app": name, "pid": 7, "offset_ns": SECOND}]}


def outline(browser, selector):
    return browser.each(selector, "e.getAttribute('d')")[0]


def test_the_page_tells_what_the_result_does(browser, janky):
    page, result = janky
    browser.open(page)
    assert browser.each("body > header h1")[0].startswith("Failed")
    assert browser.each("#budgets b") == ["fail", "pass"]
    assert f"{result['frames']['missed']} of {result['frames']['judged']}" in browser.each(".figures dd")[1]
    assert browser.each(".figures dd")[0].startswith(f"{result['metrics']['time_lost'] / 1000:.2f} s")
    assert browser.each("#fixes h2")[0].startswith(f"{result['metrics']['time_lost'] / 1000:.2f} s lost in ")
    by_time = sorted(result["causes"], key=lambda cause: -cause["lost_ns"])
    assert browser.each("#fixes li > b") == [cause["name"] for cause in by_time[:3]]
    remedies = " ".join((PROJECT / "docs/remedies.md").read_text().split())
    assert len(browser.each(".remedy")) == len(by_time)
    assert all(text and text in remedies for text in browser.each(".remedy"))
    assert browser.each("#fixes p")[0].startswith("Worst screen: MainActivity")
    assert len(result["causes"]) > 1 and browser.each("#causes b") == [cause["name"] for cause in result["causes"]]
    rows = browser.each("#worst tr:has(td)")
    assert len(rows) == 10 < len(browser.each("#frame-times circle")) == result["frames"]["missed"]
    for row, frame in zip(rows, result["worst_frames"]):
        assert frame["cause"]["text"] in row and f"Frame {frame['token']}" in row
    assert outline(browser, "#distribution path").count("Z") == len(result["distribution"])
    assert outline(browser, "#fps path.line").count("H") == result["fps_seconds"]
    assert "not recorded" in browser.each("#gauges")[0]
    program, *words = shlex.split(browser.each("#raw pre")[0])
    assert result["worst_frames"][0]["cause"]["text"] in run(program, *words).stdout


def test_both_programs_write_the_same_page(janky, report):
    page, result = janky

    def without_drawing(path):  # A saved result keeps three decimals, which can move a bar or a digit by a hair.
        return re.sub(r' d="[^"]*"|\.\d ms', "", path.read_text())
    assert without_drawing(report(result)) == without_drawing(page)


@pytest.mark.parametrize("scenario, colour", [("janky", RED), ("cause-compositor_cpu", YELLOW)])
def test_frames_have_perfettos_colours_and_places(browser, generate, analyze, scenario, colour):
    browser.open(analyze(generate("--scenario", scenario, "--seconds", 6)[0])[0])
    places = dict(browser.each("#frame-times path", "[getComputedStyle(e).fill, e.getBBox().x / 10000]"))
    assert {GREEN, colour} <= places.keys() and (RED in places) == (colour == RED)
    assert places[GREEN] < 0.01 and 0.49 < places[colour] < 0.6, "the trouble starts after 3 s"


def test_a_gap_is_drawn_as_a_gap_and_a_still_screen_as_zero(browser, janky, report):
    result = janky[1] | {"duration_ns": 8 * SECOND}
    result["series"]["fps"] = series([60, 60, None, None, 60, 0, 0, 60])
    browser.open(report(result))
    assert browser.each("#fps rect.gap", "[e.getAttribute('x'), e.getAttribute('width')]") == [["25.00%", "25.00%"]]
    before, after = outline(browser, "#fps path.line").split("M")[1:]
    assert before.endswith("H2500") and after.startswith("5000 0H6250L6250 1000H7500")


def test_a_runs_page_has_steps_gauges_and_its_pull_command(browser, janky, report):
    browser.open(report(as_run(janky[1], "shop")))
    assert browser.each("#fps .marker text") == ["shop", "shop"]
    assert browser.each(".figures div")[-2:] == ["Slowest launch1.10 s", "Memory, max shop212 MiBgrowth 3 MiB"]
    assert browser.each("#launches td") == ["1.00 s", "cold", "1.10 s", "–", "shop\n"]
    assert browser.each("#gauges .legend span") == ["Device 20 to 80%", "Skin 31 to 44 °C"]
    assert browser.each("#gauges path", "e.getAttribute('d').split('M').length - 1") == [1, 2], "no reading spans a gap"
    assert "shop (pid 7) died at 1.00 s" in browser.each("#incidents li")[0]
    assert browser.each("#raw pre")[0] == (
        "jankctl pull --rack lab --device shop --run 0123456789abcdef -o session.pftrace")


def with_steps(result, budgets=()):
    """Three steps, of which the second lost most time."""
    def step(name, from_s, seconds, lost_ms):
        return {"name": name, "offset_ns": from_s * SECOND, "duration_ns": seconds * SECOND, "frames": result["frames"],
                "metrics": result["metrics"] | {"time_lost": lost_ms}}
    return result | {"steps": [step("open", 0, 2, 5), step("scroll", 2, 4, 900), step("pay", 6, 2, 70)],
                     "duration_ns": 8 * SECOND, "budgets": [{"budget": text, "verdict": "fail"} for text in budgets]}


def test_the_top_names_the_worst_step_and_plots_have_budgets_lines(browser, janky, report):
    browser.open(report(with_steps(janky[1], ["scroll:frame_time_p99<30ms", "fps_average>80", "missed_percent<1"])))
    assert browser.each("#fixes p")[0].startswith("Worst step: scroll")
    assert browser.each("#steps td:first-child") == ["scroll fail", "pay", "open"]
    assert browser.each("#frame-times .marker text") == ["open", "scroll", "pay"]
    place = "[e.textContent, e.getAttribute('x'), e.getAttribute('width')]"
    assert browser.each(".limit svg", place) == [
        ["scroll:frame_time_p99<30ms", "25.00%", "50.00%"], ["missed_percent<1", "0.00%", "100.00%"],
        ["fps_average>80", "0.00%", "100.00%"]]
    for chart, label in (("#frame-times", "30 ms"), ("#fps", "80")):
        grid = dict(browser.each(f"{chart} .grid", "[e.nextSibling.textContent, e.getBoundingClientRect().y]"))
        line, = browser.each(f"{chart} .limit line", "e.getBoundingClientRect().y")
        assert line == pytest.approx(grid[label], abs=1)


def test_a_drag_zooms_every_plot_and_all_that_is_on_it(browser, janky, report):
    browser.open(report(with_steps(janky[1], ["missed_percent<1"])))
    whole = browser.each("#timeline .tick")
    browser.drag(browser.point("#fps .chart", 0.5), browser.point("#fps .chart", 1 - 1 / 8))
    shown = browser.each("#timeline .plot", "[e.viewBox.baseVal.x, e.viewBox.baseVal.width]")
    assert shown == [pytest.approx([5000, 3750], abs=15)] * 3
    assert {"4.5 s", "6.5 s"} < set(browser.each("#frame-times .tick")) and "2.0 s" not in browser.each(".tick")

    def places(selector, name):
        return browser.each(f"#frame-times {selector}:not(.outside)",
                            f"4 + 3 * parseFloat(e.getAttribute('{name}')) / 100")
    assert places(".marker line", "x1") == [pytest.approx(6, abs=0.02)]
    offsets = [frame["offset_ns"] / SECOND for frame in janky[1]["late_frames"]]
    assert len(places("circle", "cx")) == pytest.approx(sum(4 <= offset <= 7 for offset in offsets), abs=1)
    assert all(min(abs(place - offset) for offset in offsets) < 0.02 for place in places("circle", "cx"))
    browser.click(browser.point("#whole-run"))
    assert browser.each("#timeline .tick") == whole and not browser.each(".outside")
    assert not browser.reported("Runtime.exceptionThrown")


@pytest.mark.parametrize("scripts", [True, False])
def test_a_click_on_a_late_frame_explains_it(browser, janky, report, scripts):
    result = janky[1]
    worst = {frame["token"] for frame in result["worst_frames"]}
    frames = result["late_frames"]
    index = max((at for at in range(1, len(frames) - 1) if frames[at]["token"] not in worst),
                key=lambda at: min(frames[at]["time_ns"] - frames[at - 1]["time_ns"],
                                   frames[at + 1]["time_ns"] - frames[at]["time_ns"]))
    browser.open(report(result), scripts=scripts)

    def shown():
        return [text for text in browser.each("#explained p[id]", "e.offsetHeight > 0 && e.textContent") if text]
    assert shown() == [] and browser.each("#drag-hint", "e.hidden") == [not scripts]
    x, y = browser.point(f"a[href='#late{index}'] circle")
    browser.click((x, y + 25 * scripts))  # With scripts, its bar will do.
    text, = wait_for(shown)
    assert frames[index]["cause"]["text"] in text and f"Frame {frames[index]['token']} " in text


def test_names_stay_text_and_nothing_is_fetched(browser, janky, report):
    def elements(name):
        page = report(as_run(janky[1], name))
        browser.open(page)
        assert [sent["request"]["url"] for sent in browser.reported("Network.requestWillBeSent")] == [page.as_uri()]
        assert not browser.reported("Log.entryAdded")
        return browser.each("*", "[e.tagName, ...e.getAttributeNames()]")

    assert elements("shop") == elements(HOSTILE)
    for part in ("title", "h1", ".chips", "#steps", "#screens", "#causes", "#worst", "#incidents", "#conditions",
                 "#fixes", "#explained", "#signatures", "#launches", "#threads", ".marker text"):
        assert HOSTILE in browser.each(part)[0]
    assert all(HOSTILE in shlex.split(command) for command in browser.each("#raw pre"))


def luminance(colour):
    red, green, blue = (((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in re.findall(r"\d+", colour))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("theme, width", [("light", 1100), ("dark", 320)])
def test_it_is_legible_in_both_themes_and_on_a_narrow_screen(browser, janky, report, theme, width):
    browser.open(report(as_run(janky[1], "W" * 60)), theme, width)
    assert browser.evaluate("document.documentElement.scrollWidth") == width
    ground = luminance(browser.each("section", "getComputedStyle(e).backgroundColor")[0])
    assert (ground > 0.5) == (theme == "light")
    for ink in map(luminance, set(browser.each("h1, b, td, small, dt", "getComputedStyle(e).color"))):
        assert (max(ink, ground) + 0.05) / (min(ink, ground) + 0.05) >= 4.5


def test_an_hour_at_120_hz_makes_a_small_page_that_keeps_one_slow_frame(browser, analyze, tmp_path):
    half = "8.333\n" * (1800 * 120)
    (tmp_path / "hour.csv").write_text(f"frame_time_ms\n{half}250\n{half}")
    page, _ = analyze(tmp_path / "hour.csv")
    browser.open(page)
    assert page.stat().st_size < 150_000 and len(browser.each("*", "0")) < 1000
    tall = [int(x) for x, top in re.findall(r"M(\d+) 1000V(\d+)", outline(browser, "#frame-times path"))
            if int(top) < 100]
    assert tall == [pytest.approx(5000, abs=20)]


def test_what_the_source_cannot_tell_is_no_zero(browser, report):
    browser.open(report({"format": "jankd-run", "format_version": 1, "metrics": {}, "doubts": {}}))
    assert set(browser.each(".figures dd")) == {"–"} and not browser.each(".chart")


def test_the_result_is_not_overwritten(janky, tmp_path):
    saved = tmp_path / "result.json"
    saved.write_text(json.dumps(janky[1]))
    assert "overwrite" in run("jankctl", "report", tmp_path, "--out", saved, status=2).stderr
    assert run("jankctl", "report", tmp_path).stdout.startswith("<!DOCTYPE html>")
    assert "No space left" in run("jankctl", "report", saved, "--out", "/dev/full", status=1).stderr
