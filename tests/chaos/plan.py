"""Which fault strikes what, when and for how long. The same seed gives the same plan."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

ANDROIDS, IPHONES = ("android-1", "android-2"), ("ios-1", "ios-2")
PHONES = ANDROIDS + IPHONES
WORKERS = tuple(f"{phone}'s worker" for phone in PHONES)
NETWORKS, CLOCKS = ("rack's network", "reader's network"), ("rack's clock", "reader's clock")

# Each kind of fault: an action, and the targets of which it takes one.
KINDS = (
    *((action, targets) for action in ("kill", "freeze")
      for targets in (("jankd",), WORKERS, ("broker",), ("adb",), ("usbmuxd",))),
    *((action, targets) for action in ("unplug", "reboot", "flap", "freeze", "overflow")
      for targets in (ANDROIDS, IPHONES)),
    *((action, NETWORKS) for action in ("cut", "stall", "slow")),
    ("fill", ("disk",)), ("forward", CLOCKS), ("back", CLOCKS))

ROUND_FAULTS = 4 * len(KINDS)
MEAN_PAUSE_S = 0.9
SIZES = (2, 60)
BRIEF_S, LONG_S, LONG_SHARE = (0.1, 3.0), (8.0, 35.0), 0.03  # a long fault outlasts time-outs


@dataclass(frozen=True)
class Fault:
    action: str
    target: str
    pause_s: float  # since the one before it began, so faults overlap
    duration_s: float
    size: int  # of flaps, years or lost records

    @property
    def is_long(self) -> bool:
        return self.duration_s >= LONG_S[0]

    def __str__(self) -> str:
        return f"{self.action} {self.target} for {self.duration_s:.1f} s"


def rounds(count: int, seed: int) -> list[list[Fault]]:
    """The lab is left to recover after each round. The first faults are one of each kind, brief and large."""
    chance = random.Random(seed)
    endless = _faults(chance)
    faults = [next(endless) for _ in range(count)]
    return [_restarts_first(faults[at:at + ROUND_FAULTS], chance) for at in range(0, count, ROUND_FAULTS)]


def _faults(chance: random.Random) -> Iterator[Fault]:
    is_first = True
    while True:
        for action, targets in chance.sample(KINDS, len(KINDS)):
            bounds = LONG_S if not is_first and chance.random() < LONG_SHARE else BRIEF_S
            target = targets[0] if is_first and targets in (NETWORKS, CLOCKS) else chance.choice(targets)
            yield Fault(action, target, chance.expovariate(1 / MEAN_PAUSE_S), chance.uniform(*bounds),
                        SIZES[1] if is_first else chance.randint(*SIZES))
        is_first = False


def _restarts_first(faults: list[Fault], chance: random.Random) -> list[Fault]:
    """A new jankd has leaked nothing, so the one that is inspected has to live through half the round."""
    others = [fault for fault in faults if (fault.action, fault.target) != ("kill", "jankd")]
    for kill in [fault for fault in faults if fault not in others]:
        others.insert(chance.randrange(len(others) // 2 + 1), kill)
    return others
