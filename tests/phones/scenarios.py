"""What a test phone's user does, as a list of spells. Nothing here is specific to a platform.

`playback.Playback` turns a scenario into frames.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

THREAD_CAUSES = ("app_work", "cpu_wait", "binder", "io", "lock", "gc", "render_thread", "gpu",
                 "buffer_wait", "cpu_capped")
COMPOSITOR_CAUSES = ("compositor_cpu", "compositor_gpu", "display")
CAUSES = THREAD_CAUSES + COMPOSITOR_CAUSES
# Causes that can hold up the main thread one after the other within a frame.
MIXABLE_CAUSES = ("app_work", "cpu_wait", "binder", "io", "lock", "gc")


@dataclass(frozen=True)
class App:
    package: str
    pid: int
    own_surface: bool = False  # draws past the UI toolkit, as games and video players do


SHOP = App("com.example.shop", 4100)
NEWS = App("com.example.news", 4200)
GAME = App("com.example.game", 4300, own_surface=True)
VIDEO = App("com.example.video", 4400, own_surface=True)
MAIL = App("com.example.mail", 4500)
APPS = (SHOP, NEWS, GAME, VIDEO, MAIL)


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


def bad_stretch(jank: Jank) -> Scenario:
    """A 40 s cycle that is bad from 3 s to 11 s."""
    return Scenario([Spell(3), Spell(8, jank=jank), Spell(29)])


def _cause(causes: tuple[str, ...], at_once: int = 1) -> Scenario:
    return bad_stretch(Jank(causes, at_once, share=0.3, late_ms=(25 * at_once, 45 + 25 * at_once)))


_GAME = Spell(30, GAME, fps=60)
_GAME_STALLS = Jank(("gpu",), stall_every_s=1.0)
# A 60 FPS game that misses one refresh in five frames of seven shows 35 frames a second.
_GAME_STRUGGLES = Jank(("gpu",), share=5 / 7, late_ms=(16.6, 16.7))

_ONE_FREEZE = Jank(("binder",), stall_every_s=60, stall_ms=(800, 1000))

_FIVE_QUIET_MINUTES = [
    Spell(20), still(25), Spell(4), still(11), locked(30),
    launch(15, NEWS), Spell(15, NEWS, hz=120), Spell(10, NEWS, hz=60), still(20, NEWS),
    Spell(50, GAME, fps=30), locked(10), Spell(50, VIDEO, fps=24), still(10, VIDEO),
    launch(10, SHOP, 1100), Spell(10, hz=120), still(10),
]

SCENARIOS: dict[str, Scenario] = {
    "smooth": Scenario([Spell(60)]),
    "idle": Scenario([still(60)]),
    "janky": bad_stretch(Jank(("binder",), share=0.3, stall_every_s=1.0)),
    "frozen": Scenario([Spell(4), Spell(2, jank=_ONE_FREEZE), Spell(24)]),
    "freezing-apps": Scenario([spell for app in (SHOP, NEWS, MAIL)
                               for spell in (Spell(2.8, app), Spell(2.6, app, jank=_ONE_FREEZE))]),
    "cold-start": Scenario([launch(8, SHOP, 1100), launch(8, NEWS, 1100)]),
    "still-animate": Scenario([still(10), Spell(15, fps=30)]),
    "app-switch": Scenario([launch(10, NEWS, 80), launch(10, SHOP, 80)], opening=[Spell(10)]),
    "app-restart": Scenario([Spell(60, NEWS)], opening=[Spell(3), launch(15, replace(SHOP, pid=4160), 80)]),
    "game": Scenario([still(0.5, GAME), replace(_GAME, new_window=True)], opening=[_GAME]),
    "game-janky": Scenario([
        replace(_GAME, seconds=3), replace(_GAME, seconds=8, jank=_GAME_STALLS),
        replace(_GAME, seconds=29)]),
    "game-slowdown": Scenario([_GAME], opening=[
        replace(_GAME, seconds=60), replace(_GAME, seconds=40, jank=_GAME_STRUGGLES)]),
    "game-30": Scenario([Spell(60, GAME, fps=30)]),
    "video-24": Scenario([Spell(60, VIDEO, fps=24)]),
    "rate-switch": Scenario([Spell(15, hz=60), Spell(15, hz=120)]),
    "hot": Scenario([Spell(60)], opening=[
        Spell(10), Spell(10, thermal=2), Spell(60, thermal=4), Spell(10, thermal=1)]),
    "quiet-day": Scenario(_FIVE_QUIET_MINUTES * 6),
    **{f"cause-{cause}": _cause((cause,)) for cause in CAUSES},
    "cause-mixed": _cause(MIXABLE_CAUSES, at_once=2),
}


def find(name: str) -> Scenario:
    if name not in SCENARIOS:
        raise ValueError(f"no scenario named {name!r}; there are: {', '.join(SCENARIOS)}")
    return SCENARIOS[name]
