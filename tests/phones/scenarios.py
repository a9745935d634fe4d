"""What a test phone's user does, as a list of spells. Nothing here is specific to a platform.

`playback.Playback` turns a scenario into frames.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

THREAD_CAUSES = ("app_work", "cpu_wait", "binder", "io", "lock", "gc", "render_thread", "gpu",
                 "buffer_wait", "cpu_capped")
COMPOSITOR_CAUSES = ("compositor_cpu", "compositor_gpu", "display")
# Work of the app's that makes one stage of the frame long. `render_thread`, `buffer_wait` and `gpu` are stages too.
STAGE_CAUSES = ("main_thread_busy", "input", "animation", "layout", "draw", "upload")
CAUSES = THREAD_CAUSES + COMPOSITOR_CAUSES + STAGE_CAUSES
# Causes that can hold up the main thread one after the other within a frame.
MIXABLE_CAUSES = ("app_work", "cpu_wait", "binder", "io", "lock", "gc")
# How a process can end. Only `force_stop` is asked for, and of `unexplained` the system knows only that it died.
ENDINGS = ("crash", "native_crash", "low_memory", "force_stop", "unexplained")


@dataclass(frozen=True)
class App:
    package: str
    pid: int
    own_surface: bool = False  # draws past the UI toolkit, as games and video players do
    plays_video: bool = False  # with sound; its playback is paused while it draws nothing
    is_browser: bool = False  # it hands its own surface's buffers to the compositor itself, as Chrome does


SHOP = App("com.example.shop", 4100)
NEWS = App("com.example.news", 4200)
GAME = App("com.example.game", 4300, own_surface=True)
VIDEO = App("com.example.video", 4400, own_surface=True, plays_video=True)
MAIL = App("com.example.mail", 4500)
LAUNCHER = App("com.example.launcher", 2100)
BROWSER = App("com.example.browser", 4600, own_surface=True, is_browser=True)
APPS = (SHOP, NEWS, GAME, VIDEO, MAIL, LAUNCHER)


@dataclass(frozen=True)
class Jank:
    """Which frames of a spell are late, and why."""

    causes: tuple[str, ...]
    causes_at_once: int = 1
    share: float = 0.0  # of frames, each late by a time within `late_ms`
    late_ms: tuple[float, float] = (10, 50)
    stall_every_s: float | None = None  # besides those, one long stall this often
    stall_ms: tuple[float, float] = (130, 200)


@dataclass(frozen=True)
class Load:
    """What an app does besides drawing."""

    script_cores: float  # on a React Native script thread
    helper_cores: float  # in a second process, on Android
    leak_kb_per_s: int


@dataclass(frozen=True)
class Spell:
    """A stretch of time in which nothing about the phone changes."""

    seconds: float
    app: App | None = SHOP  # in front; None while the screen is off
    drawing: bool = True
    fps: float | None = None  # None draws at every refresh
    hz: int | None = None  # None keeps the phone's own refresh rate
    thermal: int = 0  # Android's scale: 0 none, 3 severe, 6 shutdown
    jank: Jank | None = None
    new_window: bool = False  # implied when another app comes to the front
    launch_ms: float = 0  # how late a new window's first frame is
    fully_drawn_ms: float = 0  # when the app then says that it is ready
    touched: bool = False  # a finger drags, and each frame answers its latest move
    load: Load | None = None
    asks_for_fps: bool = False  # the app has told the system that it wants `fps`
    hung: bool = False  # its main thread is blocked, and touches arrive from the spell's start on
    surface_gone: bool = False  # the app stays in front, and has destroyed its own surface
    ending: str | None = None  # of ENDINGS: how the app that was in front ends as this spell begins


@dataclass(frozen=True)
class Scenario:
    """Spells played once, then spells repeated for ever."""

    cycle: Sequence[Spell]
    opening: Sequence[Spell] = ()

    def spells(self) -> Iterator[Spell]:
        return itertools.chain(self.opening, itertools.cycle(self.cycle))


def still(seconds: float, app: App = SHOP) -> Spell:
    return Spell(seconds, app, drawing=False)


def locked(seconds: float) -> Spell:
    return Spell(seconds, app=None, drawing=False)


def launch(seconds: float, app: App, launch_ms: float = 250) -> Spell:
    return Spell(seconds, app, new_window=True, launch_ms=launch_ms)


def hang(seconds: float, app: App = SHOP) -> Spell:
    return Spell(seconds, app, drawing=False, hung=True)


def home_after(ending: str, seconds: float = 60) -> Spell:
    """The app in front ends, and the launcher draws. It gets another pid when it is next launched."""
    return Spell(seconds, LAUNCHER, ending=ending)


def _ends_by(ending: str) -> Scenario:
    return Scenario([Spell(60, LAUNCHER)], opening=[Spell(6), home_after(ending)])


def bad_stretch(jank: Jank) -> Scenario:
    """A 40 s cycle that is bad from 3 s to 11 s."""
    return Scenario([Spell(3), Spell(8, jank=jank), Spell(29)])


def _cause(causes: tuple[str, ...], at_once: int = 1) -> Scenario:
    return bad_stretch(Jank(causes, at_once, share=0.3, late_ms=(25 * at_once, 45 + 25 * at_once)))


_GAME = Spell(30, GAME, fps=60)
_GAME_OPENING = replace(_GAME, seconds=6)
_VIDEO = Spell(60, VIDEO, fps=30)
_GAME_STALLS = Jank(("gpu",), stall_every_s=1.0)
# A 60 FPS game that misses one refresh in five frames of seven shows 35 frames a second.
_GAME_STRUGGLES = Jank(("gpu",), share=5 / 7, late_ms=(16.6, 16.7))

_ONE_FREEZE = Jank(("binder",), stall_every_s=60, stall_ms=(800, 1000))

# What a healthy app missed while it scrolled in a recording.
_EVERYDAY = Jank(("app_work", "render_thread"), share=0.023, late_ms=(8, 45))

_FIVE_QUIET_MINUTES = [
    Spell(20, jank=_EVERYDAY), still(25), Spell(4, jank=_EVERYDAY), still(11), locked(30), launch(15, NEWS),
    Spell(15, NEWS, hz=120, jank=_EVERYDAY), Spell(10, NEWS, hz=60, jank=_EVERYDAY), still(20, NEWS),
    Spell(50, GAME, fps=30), locked(10),
    Spell(20, VIDEO, fps=24), still(5, VIDEO), Spell(25, VIDEO, fps=24), still(8, VIDEO), home_after("force_stop", 2),
    launch(6, SHOP, 1100), home_after("force_stop", 1), launch(3, SHOP), Spell(10, hz=120), still(10),
]

SCENARIOS: dict[str, Scenario] = {
    "smooth": Scenario([Spell(60)]),
    "everyday": Scenario([Spell(60, jank=_EVERYDAY)]),
    "idle": Scenario([still(60)]),
    "janky": bad_stretch(Jank(("binder",), share=0.3, stall_every_s=1.0)),
    "always-janky": Scenario([Spell(60, jank=Jank(("binder",), share=0.2))]),
    "frozen": Scenario([Spell(4), Spell(2, jank=_ONE_FREEZE), Spell(24)]),
    "freezing-apps": Scenario([spell for app in (SHOP, NEWS, MAIL)
                               for spell in (Spell(2.8, app), Spell(2.6, app, jank=_ONE_FREEZE))]),
    "cold-start": Scenario([replace(launch(8, app, 1100), fully_drawn_ms=1650, ending="force_stop")
                            for app in (SHOP, NEWS)]),
    "busy": Scenario([Spell(60, thermal=1, touched=True, load=Load(0.4, 0.2, 2048),
                            jank=Jank(("app_work",), share=0.1))]),
    "still-animate": Scenario([still(10), Spell(15, fps=30)]),
    "app-switch": Scenario([launch(10, NEWS, 80), launch(10, SHOP, 80)], opening=[Spell(10)]),
    "app-restart": Scenario([Spell(60, NEWS)], opening=[Spell(3), launch(15, replace(SHOP, pid=4160), 80)]),
    "game": Scenario([still(0.5, GAME), replace(_GAME, new_window=True)], opening=[_GAME]),
    "game-janky": Scenario([
        replace(_GAME, seconds=3), replace(_GAME, seconds=8, jank=_GAME_STALLS),
        replace(_GAME, seconds=29)]),
    **{f"game-{cause}": Scenario([replace(_GAME, seconds=3), replace(_GAME, jank=Jank((cause,), stall_every_s=1.0))])
       for cause in ("app_work", "compositor_cpu")},
    "game-slowdown": Scenario([_GAME], opening=[
        replace(_GAME, seconds=60), replace(_GAME, seconds=40, jank=_GAME_STRUGGLES)]),
    "browser": Scenario([still(4, BROWSER), Spell(6, BROWSER)]),
    "game-30": Scenario([Spell(60, GAME, fps=30)]),
    "video-24": Scenario([Spell(60, VIDEO, fps=24)]),
    "rate-switch": Scenario([Spell(15, hz=60), Spell(15, hz=120)]),
    "hot": Scenario([Spell(60)], opening=[
        Spell(10), Spell(10, thermal=2), Spell(60, thermal=4), Spell(10, thermal=1)]),
    "hang": Scenario([hang(1e6)], opening=[Spell(6)]),
    "short-hang": Scenario([Spell(60)], opening=[Spell(5), still(1), hang(2)]),
    "crash": _ends_by("crash"),
    "native-crash": _ends_by("native_crash"),
    "low-memory": _ends_by("low_memory"),
    "unexplained-death": _ends_by("unexplained"),
    "force-stop": Scenario([Spell(60)], opening=[Spell(6), home_after("force_stop", 1), launch(10, SHOP)]),
    "game-freeze": Scenario([_GAME], opening=[_GAME_OPENING, still(2, GAME)]),
    "game-freeze-for-good": Scenario([still(60, GAME)], opening=[_GAME_OPENING]),
    "game-menu": Scenario([_GAME], opening=[
        _GAME_OPENING, replace(still(5, GAME), surface_gone=True), replace(_GAME, new_window=True)]),
    "game-throttle": Scenario([replace(_GAME, fps=30, thermal=2)], opening=[_GAME_OPENING]),
    "game-asks-30": Scenario([replace(_GAME, fps=30, asks_for_fps=True)], opening=[_GAME_OPENING]),
    "video-pause": Scenario([_VIDEO], opening=[replace(_VIDEO, seconds=6), still(5, VIDEO)]),
    "quiet-day": Scenario(_FIVE_QUIET_MINUTES * 6),
    **{f"cause-{cause}": _cause((cause,)) for cause in CAUSES},
    "cause-mixed": _cause(MIXABLE_CAUSES, at_once=2),
}


def find(name: str) -> Scenario:
    if name not in SCENARIOS:
        raise ValueError(f"no scenario named {name!r}; there are: {', '.join(SCENARIOS)}")
    return SCENARIOS[name]
