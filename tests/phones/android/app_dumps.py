"""The dumps that show what the app in front is doing: its unanswered input, its sound and its video decoder."""

from ..clock import MS
from ..playback import State
from .activity_manager import ANR_NS, channel_of
from .device import Device, app_uid

TOUCH_PERIOD_NS = 100 * MS
SHOWN_TOUCHES, TOUCHES_BEFORE_11 = 50, 6  # older dispatchers stop sending after half a second without an answer


def _connection(version: int, number: int, channel: str, waits_ns: list[int]) -> str:
    window = f"windowName='{channel}', " if version < 14 else ""
    health = "responsive=true" if version >= 11 else "inputPublisherBlocked=false"
    text = (f"    {number}: channelName='{channel}', {window}status=NORMAL, monitor=false, {health}\n"
            f"      OutboundQueue: <empty>\n      WaitQueue: {f'length={len(waits_ns)}' if waits_ns else '<empty>'}\n")
    for sequence, wait_ns in enumerate(waits_ns, 900):
        fields = (f"seq={sequence}, " * (version >= 12)
                  + ("targetFlags=FOREGROUND" if version >= 14 else "targetFlags=0x00000105, resolvedAction=2"))
        wait = f"{wait_ns // MS}ms" if version >= 11 else f"{wait_ns / MS:.1f}ms"
        text += f"        MotionEvent, {fields}, age={wait}, wait={wait}\n"
    return text


def _dispatcher(version: int, state: State, now_ns: int) -> str:
    waits_ns = [4 * MS] if state.drawing else []
    if state.hung:
        most = SHOWN_TOUCHES if version >= 11 else TOUCHES_BEFORE_11
        waits_ns = list(range(now_ns - state.since_ns, -1, -TOUCH_PERIOD_NS)[:most])
    return ("  DispatchEnabled: true\n  RecentQueue: length=1\n    MotionEvent, age=9120ms\n  PendingEvent: <none>\n"
            "  Connections:\n" + _connection(version, 211, "41b07d9 StatusBar (server)", [])
            + (_connection(version, 305, channel_of(state.app), waits_ns) if state.app else ""))


def input_manager(device: Device, _: list[str]) -> str:
    version, anr = device.release.version, device.activities.last_anr
    text = "INPUT MANAGER (dumpsys input)\n\nInput Dispatcher State:\n"
    text += _dispatcher(version, device.state, device.now_ns)
    if anr:
        text += "\nInput Dispatcher State at time of last ANR:\n  ANR:\n"
        text += _dispatcher(version, anr, anr.since_ns + ANR_NS)
    return text


def audio(device: Device, _: list[str]) -> str:
    players = [("SoundPool", "1000/1300", "idle", "ASSISTANCE_SONIFICATION")]
    if (app := device.state.app) and app.own_surface:
        state = "paused" if app.plays_video and not device.state.drawing else "started"
        players.append(("AudioTrack", f"{app_uid(app)}/{app.pid}", state, "MEDIA" if app.plays_video else "GAME"))
    lead, separator = ("AudioPlaybackConfiguration piid", " ") if device.release.version >= 11 else ("ID", " -- ")
    return "PlaybackActivityMonitor dump time: 10:00:00\n  players:\n" + "".join(
        "  " + separator.join([f"{lead}:{number}", f"type:android.media.{kind}", f"u/pid:{owner}", f"state:{state}",
                               f"attr:AudioAttributes: usage=USAGE_{usage} content=CONTENT_TYPE_UNKNOWN flags=0x0\n"])
        for number, (kind, owner, state, usage) in enumerate(players, 15))


def media_resources(device: Device, _: list[str]) -> str:
    text = "ResourceManagerService: 0xf1e41000\n  Policies:\n    SupportsMultipleSecureCodecs: 1\n  Processes:\n"
    if (app := device.state.app) and app.plays_video:
        no_id = "[]:" * (device.release.version >= 11)
        text += (f"    Pid: {app.pid}\n      Client:\n        Id: 5121\n        Name: c2.qti.avc.decoder\n"
                 f"        Resources:\n          non-secure-codec/video-codec:{no_id}1\n")
    return text + ("  Events logs (most recent at top):\n"
                   "    11-14 22:13:20 addResource(pid 4300, clientId 77, resources non-secure-codec/video-codec:1 )\n")
