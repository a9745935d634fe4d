"""Processes that wake and sleep beside the app in front, each on a schedule of its own."""

from dataclasses import dataclass

from phones import scenarios
from phones.clock import SECOND
from phones.ios import apps


@dataclass(frozen=True)
class Schedule:
    period_s: int
    from_s: int
    until_s: int

    def is_awake(self, ns: int) -> bool:
        return self.from_s <= ns // SECOND % self.period_s < self.until_s

    def changes(self, after_ns: int, until_ns: int) -> list[tuple[int, bool]]:
        """When it woke or went to sleep, and whether it is then awake."""
        moments = (second * SECOND for second in range(after_ns // SECOND + 1, until_ns // SECOND + 1))
        return [(ns, self.is_awake(ns)) for ns in moments if self.is_awake(ns) != self.is_awake(ns - 1)]


@dataclass(frozen=True)
class Bystander:
    """While it is awake it shows something, and so is marked as in front."""

    pid: int
    bundle_id: str
    path: str
    schedule: Schedule
    from_ios: int = 0


BYSTANDERS = (
    Bystander(310, "com.example.news.widget", f"{apps.folder_of(scenarios.NEWS)}/PlugIns/Headlines.appex/Headlines",
              Schedule(7, 0, 5)),
    Bystander(320, "com.apple.Spotlight", "/Applications/Spotlight.app/Spotlight", Schedule(17, 9, 11)),
    Bystander(330, "com.apple.InputUI", "/Applications/InputUI.app/InputUI", Schedule(11, 5, 9), from_ios=16),
    Bystander(340, "com.apple.PosterBoard", "/Applications/PosterBoard.app/PosterBoard", Schedule(13, 0, 12), 16),
)
# An ordinary app that is woken behind the one in front.
FETCHING_APP, FETCHES = scenarios.MAIL, Schedule(47, 0, 1)


def on_ios(major: int) -> list[Bystander]:
    return [bystander for bystander in BYSTANDERS if major >= bystander.from_ios]
