"""What the test iPhone's Instruments services send is its scenario, or its recording."""

import asyncio
import struct

import pytest

from phones.binaries import CORPUS
from phones.clock import SECOND
from phones.ios import lockdown, probe
from phones.ios.harness import open_instruments, with_phone
from phones.ios.instruments import activity, faults, gpu
from phones.ios.rack import IPhoneOptions, IPhoneRack
from phones.ios.wire import archive, dtx, trace
from phones.playback import Playback

RECORDED_GAUGE = CORPUS / "ios/dtx/instrumentsfps.bin"
TAP, GAUGE = "activitytracetap", "graphics.opengl"
BOTH = "(subsystem == 'com.apple.coreanimation') AND (category == 'IOMFBServer' OR category == 'IOMFBServer.Stalls')"
REFRESH_TICKS = 400_000


async def start_tap(host, predicate=BOTH):
    session = await open_instruments(host)
    await session.call(TAP, "setConfig:", {"onlySignposts": True, "targetPID": -3, "ur": 500, "predicate": predicate})
    await session.call(TAP, "start")
    return session


def signposts(session):
    rows = probe.trace_rows(b"".join(session.data(TAP)))
    return [row for table, row in rows if table == trace.SIGNPOST_TABLE and probe.text(row["name"]) != "ContextInfo"]


def presentation(row):
    """When a frame was shown, and the frame before it."""
    arguments = probe.signpost_arguments(row)
    if probe.text(row["name"]) == "FrameUpdate":
        return arguments["base_mct"] + arguments["FrameLifetimeInterval"] % 2**32, arguments["FramePrevious"]
    return arguments.get("end_time", probe.number(row["time"])), arguments["prev_frame"]


async def frames_of(session, phone, count):
    await session.until(lambda: phone.status()["frames_sent"] >= count)
    await session.call(TAP, "stop")
    return [row for row in signposts(session) if probe.text(row["event-type"]) != "Begin"]


@pytest.mark.parametrize("form", ["lifetime", "begin-end", "update"])
def test_signposts_are_the_scenario_through_a_reset_of_the_stack(form):
    async def check(rack, phone, host):
        count = activity.RESET_EVERY_FRAMES + 20
        rows = (await frames_of(await start_tap(host), phone, count))[:count]
        truth = Playback("janky", 0, seed=1).presented_by(30 * SECOND)[:count]
        shown, previous = zip(*map(presentation, rows))
        assert previous[1:] == shown[:-1]
        assert [round((time - shown[0]) / REFRESH_TICKS) for time in shown] == \
            [(frame.present_ns - truth[0].present_ns) // frame.period_ns for frame in truth]
        assert [probe.text(row["category"]) == "IOMFBServer.Stalls" for row in rows] == [f.missed for f in truth]
        assert sum(frame.missed for frame in truth) > 20

    with_phone(check, settings={"signposts": form, "fragments": "small"})


def test_a_predicate_without_stalls_gets_no_late_frame():
    async def check(rack, phone, host):
        rows = await frames_of(await start_tap(host, "category == 'IOMFBServer'"), phone, 230)
        shown, previous = zip(*map(presentation, rows))
        assert {probe.text(row["category"]) for row in rows} == {"IOMFBServer"}
        assert previous[1:] != shown[:-1]

    with_phone(check)


def test_a_bad_predicate_is_refused_in_a_status():
    async def check(rack, phone, host):
        session = await start_tap(host, "(category == 'IOMFBServer'")
        await session.until(lambda: len(session.objects(TAP)) == 2)
        assert session.objects(TAP)[1]["status"] == activity.BAD_PREDICATE

    with_phone(check, host_errors=1)


def test_a_still_screen_sends_a_watermark_on_the_continuous_clock_until_it_is_stopped():
    async def check(rack, phone, host):
        session = await start_tap(host)

        def hearts():
            return [message["heart"] for message in session.objects(TAP) if "heart" in message]

        await session.until(lambda: len(hearts()) >= 2)
        mapping = session.objects(TAP)[1]["info"]
        absolute, continuous = (mapping[activity.MAPPING_KEY.format(f"Mach{name}Time")]
                                for name in ("Absolute", "Continuous"))
        assert absolute + 24_000_000 * 86_400 * 27 < continuous < hearts()[0] < hearts()[1]
        await phone.poke("watermark", ["stop"])
        sent = phone.status()["heartbeats"]
        await session.until(lambda: len(hearts()) >= sent + 2)
        assert len(set(hearts()[sent - 1:])) == 1

    with_phone(check, scenario="idle")


def test_lost_records_are_announced_and_break_the_chain():
    async def check(rack, phone, host):
        session = await start_tap(host)
        await session.until(lambda: phone.status()["frames_sent"])
        await phone.poke("lose-records", ["7"])
        rows = await frames_of(session, phone, phone.status()["frames_sent"] + 60)
        numbers = [probe.number(row["identifier"]) for row in rows]
        assert numbers[-1] - len(numbers) == phone.status()["frames_lost"] == 7
        assert activity.RECORDS_LOST in [message.get("status") for message in session.objects(TAP)]

    with_phone(check, scenario="smooth")


def test_ios_13_goes_on_in_plain_text_and_caps_its_gauge():
    async def check(rack, phone, host):
        session = probe.Instruments(await host.service(lockdown.INSTRUMENTS, keep_tls=False))
        await session.call(GAUGE, "startSamplingAtTimeInterval:", 0)
        await session.until(lambda: len(session.objects(GAUGE)) >= 3)
        assert [sample["CoreAnimationFramesPerSecond"] for sample in session.objects(GAUGE)[:3]] == [0, 60, 60]

    with_phone(check, "13", scenario="smooth", hz=120)


@pytest.mark.skipif(not RECORDED_GAUGE.exists(), reason="the corpus is not here")
@pytest.mark.parametrize("loop, expected", [(False, [0, 51, 59, 60]), (True, [0, 51, 59, 60, 51, 59, 60, 51])])
def test_a_recording_is_replayed(loop, expected):
    async def check(rack, phone, host):
        session = await open_instruments(host)
        await session.call(GAUGE, "startSamplingAtTimeInterval:", 0)
        await session.until(lambda: len(session.objects(GAUGE)) >= len(expected))
        samples = session.objects(GAUGE)[:len(expected)]
        stamps = [sample["XRVideoCardRunTimeStamp"] for sample in samples]
        assert [sample["CoreAnimationFramesPerSecond"] for sample in samples] == expected
        assert all(1_000_000 < later - earlier < 1_020_000 for earlier, later in zip(stamps, stamps[1:]))
        while not loop and not rack.replay_done:
            await asyncio.sleep(0.01)
        assert rack.replay_done != loop

    with_phone(check, dtx=RECORDED_GAUGE, loop=loop, speed=50)


def test_a_recorded_trace_is_replayed_unchanged_and_nothing_simulated_is_offered(tmp_path):
    sent = []

    async def record(rack, phone, host):
        session = await start_tap(host)
        await session.until(lambda: phone.status()["frames_sent"] >= 60)
        sent.extend(session.pushed[TAP])

    async def replay(rack, phone, host):
        session = await start_tap(host)
        await session.until(lambda: len(session.pushed[TAP]) == len(sent))
        assert [message.body for message in session.pushed[TAP]] == [message.body for message in sent]
        assert (await session.call(GAUGE, "stopSampling")).classes == ("NSError",)

    with_phone(record, settings={"compression": "on"})
    assert dtx.Kind.COMPRESSED in [message.kind for message in sent]
    (tmp_path / "tap").write_bytes(b"".join(frame for each in sent for frame in dtx.frames(each.address, each.body)))
    with_phone(replay, host_errors=1, dtx=tmp_path / "tap")


def test_a_file_that_is_not_dtx_is_refused_by_name(tmp_path):
    (tmp_path / "notes").write_text("not a stream of any kind, but long enough")
    with pytest.raises(ValueError, match="notes is not a DTX stream"):
        IPhoneRack(tmp_path / "mux", IPhoneOptions(dtx=tmp_path / "notes"))


def test_an_app_switch_shows_in_notifications_processes_and_load():
    async def check(rack, phone, host):
        session = await open_instruments(host)

        def states():
            told = [message.arguments[0] for message in session.pushed["mobilenotifications"]]
            return [(state["appName"], state["state"]) for state in told if state["appName"] in ("Shop", "Game")]

        await session.call("mobilenotifications", "setApplicationStateNotificationsEnabled:", True)
        await phone.poke("scenario", ["game"])
        await session.until(lambda: len(states()) == 3)
        assert states() == [("Shop", 4), ("Game", 8), ("Shop", 2)]
        running = await session.call("deviceinfo", "runningProcesses")
        in_front = {each["name"] for each in running if each.get("foregroundRunning")}
        assert in_front - {"Headlines", "Spotlight"} == {"SpringBoard", "Game"}
        await session.call("sysmontap", "setConfig:", {"sampleInterval": SECOND, "procAttrs": ["cpuUsage", "name"]})
        await session.call("sysmontap", "start")
        await session.until(lambda: len(session.data("sysmontap")) >= 3)
        second, third = (archive.decode(data)[1]["Processes"] for data in session.data("sysmontap")[1:3])
        assert [37.5, "Game"] in second.values() and "SpringBoard" not in [name for _, name in third.values()]

    with_phone(check)


async def collect_counters(session, profile):
    """Returns the schema message and the reply to the flush."""
    (info,) = await session.call("gpu", "requestDeviceGPUInfo")
    await session.call("gpu", "configureCounters:counterProfile:interval:windowLimit:tracingPID:",
                       *(dtx.Primitive(dtx.AUX_I64, value) for value in (info["accelerator-id"], profile, 0, -1)),
                       dtx.Primitive(dtx.AUX_I32, -1))
    await session.call("gpu", "startCollectingCounters")
    seen = len(session.objects("gpu"))
    await session.until(lambda: len(session.objects("gpu")) > seen + 2)
    await session.call("gpu", "stopCollectingCounters")
    schemas = [each for each in session.objects("gpu") if isinstance(each, list) and each[0] == 0]
    return schemas, await session.call("gpu", "flushRemainingData")


def test_gpu_counter_rows_come_in_the_reply_to_the_flush():
    async def check(rack, phone, host):
        (schema,), [(kind, _, _, count, data, _, _)] = await collect_counters(await open_instruments(host), 3)
        rows = list(struct.iter_unpack(f"<{1 + len(schema[4][1])}Q", data))
        assert (kind, len(rows), rows[1][2] - rows[0][2]) == (1, count, 420_000)

    with_phone(check, speed=2)


@pytest.mark.parametrize("mode, profile, shapes, errors", [
    ("no-rows", 3, [6], []), ("aps", 13, [5, 8], []), ("aps", 3, [], [gpu.PROFILE_UNSUPPORTED, gpu.NOT_CONFIGURED])])
def test_other_gpus_send_other_shapes(mode, profile, shapes, errors):
    async def check(rack, phone, host):
        session = await open_instruments(host)
        schemas, flushed = await collect_counters(session, profile)
        assert [len(message) for message in schemas + flushed] == shapes
        assert [each.inline["NSCode"] for each in session.objects("gpu") if not isinstance(each, list)] == errors

    with_phone(check, speed=2, settings={"gpu": mode})


@pytest.mark.parametrize("kind", ["length", "inner-length", "magic", "cable", "cycle", "opcode"])
def test_bad_input_stops_a_strict_reader(kind):
    async def check(rack, phone, host):
        session = await start_tap(host)
        await session.call(GAUGE, "startSamplingAtTimeInterval:", 0)
        await phone.poke("bad", [kind])
        with pytest.raises((EOFError, ConnectionError) if kind == "cable" else ValueError):
            await session.until(lambda: session.objects(GAUGE) and signposts(session) and False)

    with_phone(check, speed=5)


def test_an_unknown_layout_takes_the_place_of_frames_for_a_while():
    async def check(rack, phone, host):
        session = await start_tap(host)
        await phone.poke("bad", ["layout"])
        tap = faults.running_tap([channel for _, channel in phone.instruments.channels()])
        await session.until(lambda: not tap.frames_in_unknown_layout)
        rows = await frames_of(session, phone, phone.status()["frames_sent"] + 1)
        assert sum("prev_frame" not in probe.signpost_arguments(row) for row in rows) == faults.UNKNOWN_LAYOUT_FRAMES

    with_phone(check)
