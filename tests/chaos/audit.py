"""Checks what a reader saw against the store and the phones' ledgers. Each check yields what is wrong, in words."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Message = dict[str, Any]  # a line of `jankctl watch --json`
Topic = tuple[str, str]  # a serial, and "summary" or "alert"


@dataclass
class Stored:
    """One topic in the store."""

    last_seq: int
    times_ms: dict[int, int]  # what each message says its time is, by its number


HELD_BACK_MAX, STILL_NS = 2, 10**9  # A phone keeps its last frames until it draws again.


@dataclass
class Remembered:
    """What the history holds."""

    cursors: dict[str, int]  # by serial: the last summary that it has added
    sums: dict[str, tuple[int, int]]  # by serial: missed frames, and the time that they lost
    runs: set[str]


@dataclass(frozen=True, order=True)
class Span:
    """Between two gaps: jankd claims to have counted every frame after `start_ns` and up to `end_ns`."""

    start_ns: int
    end_ns: int
    counted_before: int = 0  # in the gaps that begin and end its epoch, if it borders on them
    counted_after: int = 0


def check_delivery(store: Mapping[Topic, Stored], messages: Sequence[Message]) -> Iterator[str]:
    """Every message that was committed is still stored, and was shown once, in order.

    A reader may give up on messages while the rack is down, if it says so.
    """
    given_up: dict[Topic, set[int]] = defaultdict(set)
    shown: dict[Topic, list[tuple[int, int]]] = {topic: [] for topic in store}
    for message in messages:
        if message["type"] in ("summary", "alert"):
            shown.setdefault((message["device"], message["type"]), []).append(
                (message["seq"], message["wall_ns"] // 1_000_000))
        elif message["type"] == "gap" and message["reason"] == "no_answer":
            given_up[message["device"], message["stream"]].update(range(message["first_seq"], message["last_seq"] + 1))
    for topic, lines in shown.items():
        stored, name = store.get(topic, Stored(0, {})), " ".join(topic)
        committed, numbers = set(range(1, stored.last_seq + 1)), [seq for seq, _ in lines]
        for what, wrong in (
                ("gone from the store", committed - stored.times_ms.keys()),
                ("never shown", committed - set(numbers) - given_up[topic]),
                ("shown twice", {seq for seq, times in Counter(numbers).items() if times > 1}),
                ("shown out of order", {seq for before, seq in zip(numbers, numbers[1:]) if seq < before}),
                ("shown, but not stored so", {seq for seq, ms in lines if stored.times_ms.get(seq) != ms})):
            if wrong:
                yield f"{name}: {len(wrong)} {what}, from number {min(wrong)}"


def check_alerts(messages: Sequence[Message]) -> Iterator[str]:
    """Once all is well again, each alert has fired once and resolved once, and never beside a twin."""
    stories: dict[str, list[str]] = defaultdict(list)
    firing: dict[tuple[str, str, str | None], str] = {}
    for alert in (message for message in messages if message["type"] == "alert"):
        name = f"{alert['device']} {alert['rule']} {alert['id']}"
        trouble = alert["device"], alert["rule"], alert["app"]
        stories[name].append(alert["state"])
        if alert["state"] == "resolved":
            firing.pop(trouble, None)
        elif firing.setdefault(trouble, name) != name:
            yield f"alert {name} fired while {firing[trouble]} was firing"
    for name, story in stories.items():
        if story != ["firing", "resolved"]:
            yield f"alert {name} was {', then '.join(story)}"


class FrameAudit:
    """One phone's summaries against its ledger, which has the time of every frame that it drew, captured or not."""

    def __init__(self, serial: str, ledger: Sequence[int], messages: Sequence[Message]) -> None:
        self._serial, self._ledger = serial, sorted(ledger)
        self._totals: Counter[int] = Counter()
        self.gaps: dict[int, list[Message]] = defaultdict(list)
        for summary in messages:
            if summary["type"] == "summary" and summary["device"] == serial:
                self._totals[summary["epoch"]] += (summary["frames"] or {}).get("total") or 0
                for gap in summary["gaps"]:
                    self.gaps[gap["epoch"]].append(gap)

    @property
    def counted(self) -> int:
        return sum(self._totals.values())

    @property
    def outside_gaps(self) -> int:
        return sum(self._drawn(span.start_ns, span.end_ns) for span in self._all_spans())

    def check(self) -> Iterator[str]:
        """Each epoch's total is exactly the frames between its gaps, plus those that the gaps say they hold."""
        for epoch in sorted(self._totals.keys() | self.gaps.keys()):
            yield from (f"{self._serial} epoch {epoch}: {wrong}" for wrong in self._check_epoch(epoch))
        spans = sorted(self._all_spans())
        for earlier, later in zip(spans, spans[1:]):
            if later.start_ns < earlier.end_ns:
                yield f"{self._serial}: the frames from {later.start_ns} to {earlier.end_ns} are counted twice"
            elif earlier.counted_after + later.counted_before > self._drawn(earlier.end_ns, later.start_ns):
                yield f"{self._serial}: more frames are counted than drawn from {earlier.end_ns} to {later.start_ns}"
        if self.counted > len(self._ledger):
            yield f"{self._serial}: {self.counted} frames are counted, and {len(self._ledger)} drawn"

    def _check_epoch(self, epoch: int) -> Iterator[str]:
        gaps = self.gaps[epoch]
        bounds = [gap[name] for gap in gaps for name in ("start_ns", "end_ns")]
        inner = bounds[1:-1]
        if not gaps or (bounds[0], bounds[-1]) != (None, None) or None in inner or inner != sorted(inner):
            yield f"its gaps do not begin and end it, in order: {gaps}"
            return
        for gap in gaps[1:-1]:
            if gap["frames_counted"] > self._drawn(gap["start_ns"], gap["end_ns"]):
                yield f"more frames are counted than drawn in {gap}"
        expected = (sum(self._drawn(span.start_ns, span.end_ns) for span in self._spans(gaps))
                    + sum(gap["frames_counted"] for gap in gaps))
        if self._totals[epoch] != expected:
            yield f"{self._totals[epoch]} frames are counted, but the ledger and the gaps make {expected}: {gaps}"

    def _drawn(self, after_ns: int, until_ns: int) -> int:
        return bisect_right(self._ledger, until_ns) - bisect_right(self._ledger, after_ns)

    def _all_spans(self) -> list[Span]:
        return [span for gaps in self.gaps.values() for span in self._spans(gaps)]

    @staticmethod
    def _spans(gaps: Sequence[Message]) -> list[Span]:
        return [Span(before["end_ns"], after["start_ns"], before["frames_counted"] if before is gaps[0] else 0,
                     after["frames_counted"] if after is gaps[-1] else 0)
                for before, after in zip(gaps, gaps[1:]) if None not in (before["end_ns"], after["start_ns"])]


def check_run(status: int, result: Message | None, ledger: Sequence[int]) -> Iterator[str]:
    """A run may fail or be inconclusive. One that gives a verdict has counted the frames that were drawn in it."""
    if status not in (0, 1, 3, 4):
        yield f"a run ended with status {status}"
    elif status in (0, 3) and not result:
        yield f"a run ended with status {status}, and has no result"
    elif status in (0, 3) and result:
        drawn = sum(result["start_ns"] <= time_ns < result["end_ns"] for time_ns in ledger)
        ends_still = not any(0 <= time_ns - result["end_ns"] < STILL_NS for time_ns in ledger)
        if not 0 <= drawn - result["frames"]["total"] <= HELD_BACK_MAX * ends_still:
            yield f"run {result['id']} gives a verdict on {result['frames']['total']} frames of {drawn}"


def check_history(history: Remembered, messages: Sequence[Message], judged_runs: Sequence[str]) -> Iterator[str]:
    """It has added each summary up to its cursor exactly once, and it keeps every run that gave a verdict."""
    for serial, cursor in history.cursors.items():
        added = [each["frames"] or {} for each in messages
                 if each["type"] == "summary" and each["device"] == serial and each["seq"] <= cursor]
        expected = tuple(sum(frames.get(name) or 0 for frames in added) for name in ("missed", "lost_ns"))
        if len(added) == cursor and history.sums.get(serial, (0, 0)) != expected:
            yield f"{serial}: the history has {history.sums.get(serial)} missed frames and lost ns, not {expected}"
    yield from (f"run {run} is not in the history" for run in judged_runs if run not in history.runs)


def check_leaks(at_first: Mapping[str, int], now: Mapping[str, int], strays: Sequence[str]) -> Iterator[str]:
    """No process holds more than before the faults, and there is none to spare."""
    yield from (f"{what} rose from {count} to {now[what]}" for what, count in at_first.items()
                if now.get(what, 0) > count)
    yield from (f"a process is left over: {stray}" for stray in strays)


def check_tracing(tracing: Mapping[str, Sequence[str]], allowed: Mapping[str, Counter[str]]) -> Iterator[str]:
    """No phone runs more for a host than `allowed` has for it."""
    for phone, running in tracing.items():
        if surplus := Counter(running) - allowed.get(phone, Counter()):
            yield f"{phone} is left running {', '.join(sorted(surplus.elements()))}"


def check_log(log: str) -> Iterator[str]:
    """A restart hides a crash from every other check. The faults send no signal that kills but 9."""
    for line in log.splitlines():
        if (("died of signal" in line and "signal 9 " not in line) or "worker exited with status" in line
                or "broke its protocol" in line):
            yield f"a worker failed by itself: {line}"
