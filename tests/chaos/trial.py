"""One run of the chaos test: rounds of faults, a calm and an inspection after each, and the audit at the end."""

import asyncio
import itertools
import json
import shutil
import sqlite3
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from phones.android.wire import Message as Protobuf
from phones.binaries import binary
from phones.clock import SECOND
from phones.servers import end, spawn

from . import audit, plan
from .faults import NotStruck, strike
from .plan import Fault
from .stage import Stage, wait_until

STREAMS = {1: "summary", 2: "alert"}
TIME_MS_FIELD = 3
MEASURE_S, ADB_CHECK_S = 0.5, 5
SCENARIOS = ("janky", "still-animate", "frozen", "app-switch", "hot")  # a round each, in turn
CALM_NS, SAME_BOOT_NS = 6 * SECOND, 3600 * SECOND


class Trial:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._began = time.monotonic()
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._holdings_at_first: Counter[str] = Counter()
        self._tracing_at_first: dict[str, Counter[str]] = defaultdict(Counter)
        self._runs: list[tuple[str, int, audit.Message | None]] = []  # its phone's serial, its status and its result
        self.struck: Counter[str] = Counter()
        self.figures: Counter[str] = Counter()
        self.findings: list[str] = []

    async def run(self, rounds: list[list[Fault]]) -> None:
        measuring = asyncio.create_task(self._measure_at_first())
        await self._await_capture()
        measuring.cancel()
        reviving = asyncio.create_task(self._revive_adb())
        for number, faults in enumerate(rounds, 1):
            if self.findings:
                break
            self._say(f"round {number} of {len(rounds)}")
            await self._play_round(faults, SCENARIOS[(number - 1) % len(SCENARIOS)])
            await self._inspect_calm()
        reviving.cancel()
        await self._stop_and_audit()

    async def _revive_adb(self) -> None:
        """As an operator would, since jankd never restarts the adb server."""
        while True:
            await asyncio.sleep(ADB_CHECK_S)
            async with self._locks["adb"]:
                if await self._stage.rack.adb.is_deadlocked():
                    self._say("the adb server has deadlocked")
                    self.figures["adb_deadlocks"] += 1
                    await strike(self._stage, Fault("kill", "adb", 0, 0, 0))

    async def _measure_at_first(self) -> None:
        """The most that is seen, since any one look may catch a worker that is just connecting."""
        while True:
            await asyncio.sleep(MEASURE_S)
            self._holdings_at_first |= Counter(self._stage.holdings())
            for phone, running in self._stage.tracing().items():
                self._tracing_at_first[phone] |= Counter(running)

    def _say(self, text: str) -> None:
        print(f"{time.monotonic() - self._began:7.1f} s  {text}", flush=True)

    def _note(self, findings: Iterable[str]) -> None:
        for finding in findings:
            self.findings.append(finding)
            self._say(f"WRONG: {finding}")

    async def _insist(self, check: Callable[[], Iterable[str]]) -> None:
        """Gives jankd time to put right what the check finds, unless the run has failed anyway."""
        wrong: list[str] = []

        def is_settled() -> bool:
            wrong[:] = check()
            return bool(self.findings or not wrong)
        await wait_until(is_settled)
        self._note(wrong)

    async def _play(self, scenario: str) -> None:
        for phone in plan.PHONES:
            await self._stage.rack.poke(phone, "scenario", [scenario])

    async def _play_round(self, faults: list[Fault], scenario: str) -> None:
        await self._play(scenario)
        running = []
        is_over = asyncio.Event()
        testing = asyncio.create_task(self._run_tests(is_over))
        try:
            for fault in faults:
                await asyncio.sleep(fault.pause_s)
                running.append(asyncio.create_task(self._strike(fault)))
            await asyncio.gather(*running)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            is_over.set()
            await testing
        await self._play("smooth")

    async def _run_tests(self, is_over: asyncio.Event) -> None:
        """A CI job that takes the phones in turn, and asks for deep on the first."""
        for phone in itertools.cycle(plan.PHONES):
            if is_over.is_set():
                return
            serial, path = self._stage.serials[phone], self._stage.folder / f"run-{len(self._runs)}.json"
            with path.with_suffix(".log").open("wb") as log:
                job = spawn([binary("jankctl"), "run", "--broker", self._stage.reader_url, "--device", serial, "--out",
                             path, "--app", "*", "--budget", "missed_percent<50", "--min-frames", "1", "--wait", "5s",
                             *["--profile", "deep"] * (phone == plan.ANDROIDS[0]), "--", "sleep", "1"],
                            stdout=log, stderr=log)
            await wait_until(lambda: job.poll() is not None)
            self._runs.append((serial, end(job), json.loads(path.read_text()) if path.exists() else None))

    async def _strike(self, fault: Fault) -> None:
        async with self._locks[fault.target]:
            self._say(str(fault))
            try:
                await strike(self._stage, fault)
                self.struck[fault.action] += 1
            except NotStruck as reason:
                self._note([f"could not {fault}: {reason}"])

    async def _await_capture(self) -> None:
        """Until the reader has seen frames of each phone that were drawn after this call."""
        stage = self._stage
        earlier = {serial: len(ledger) for serial, ledger in stage.ledgers.items()}

        def silent_phones() -> Iterator[str]:
            latest = {message["device"]: message for message in stage.messages() if message["type"] == "summary"}
            for serial, ledger in stage.ledgers.items():
                summary, fresh = latest.get(serial), ledger[earlier[serial]:]
                if not (summary and (summary["frames"] or {}).get("total") and fresh
                        and any(CALM_NS < summary["end_ns"] - time_ns < SAME_BOOT_NS
                                for time_ns in (fresh[0], fresh[len(fresh) // 2]))):
                    yield f"{serial} is not captured again"
        await self._insist(silent_phones)

    async def _inspect_calm(self) -> None:
        stage = self._stage
        self._say("calm")
        await self._await_capture()
        await self._insist(lambda: audit.check_alerts(stage.messages()))
        await self._insist(lambda: audit.check_tracing(stage.tracing(), self._tracing_at_first))
        least = stage.holdings()  # A descriptor that is closed again soon has not leaked.

        def leaks() -> Iterator[str]:
            least.update({what: min(count, least.get(what, count)) for what, count in stage.holdings().items()})
            return audit.check_leaks(self._holdings_at_first, least, stage.strays())
        await self._insist(leaks)
        self._note(f"{name} has ended by itself with status {program.process.returncode}"
                   for name, program in (("jankd", stage.jankd), ("jankctl watch", stage.watch))
                   if program.process.poll() is not None)

    async def _stop_and_audit(self) -> None:
        stage = self._stage
        top = spawn([binary("jankctl"), "top", "--broker", stage.reader_url], stdout=subprocess.DEVNULL)
        await wait_until(lambda: top.poll() is not None)  # The history catches up to answer it.
        end(top)
        stage.jankd.process.terminate()
        if not await wait_until(lambda: stage.jankd.process.poll() is not None) or stage.jankd.process.returncode:
            self._note([f"jankd did not stop well: status {stage.jankd.process.returncode}"])
        await self._insist(lambda: [*audit.check_tracing(stage.tracing(), {}),
                                    *audit.check_leaks({}, {}, stage.strays())])
        store, history = self._read_store(), self._read_history()
        messages = await self._await_delivery(store)
        self._note(audit.check_delivery(store, messages))
        judged = [result["id"] for _, status, result in self._runs if result and status in (0, 3)]
        self._note(audit.check_history(history, messages, judged))
        for serial, status, result in self._runs:
            self._note(audit.check_run(status, result, stage.ledgers[serial]))
        self.figures.update(runs=len(self._runs), runs_judged=len(judged),
                            summaries_in_history=sum(history.cursors.values()))
        self._note(audit.check_log(stage.jankd.log.read_text(errors="replace")))
        self.figures.update(messages=sum(stored.last_seq for stored in store.values()),
                            alerts=len({each["id"] for each in messages if each["type"] == "alert"}),
                            messages_given_up=sum(each["count"] for each in messages if each["type"] == "gap"))
        for serial, ledger in stage.ledgers.items():
            frames = audit.FrameAudit(serial, ledger, messages)
            self._note(frames.check())
            self.figures.update(frames_drawn=len(ledger), frames_counted=frames.counted,
                                frames_outside_gaps=frames.outside_gaps, epochs=len(frames.gaps),
                                gaps=sum(map(len, frames.gaps.values())))
            (stage.folder / f"{serial}.ledger").write_text("".join(f"{time_ns}\n" for time_ns in ledger))

    async def _await_delivery(self, store: dict[audit.Topic, audit.Stored]) -> list[audit.Message]:
        """What the reader shows up to the store's last numbers. What a stopping jankd left unsent, the next sends."""
        stage = self._stage
        last = {topic: stored.last_seq for topic, stored in store.items()}

        def has_come() -> bool:
            return last.items() <= {((each.get("device"), each["type"]), each.get("seq")) for each in stage.messages()}
        if has_come():
            return stage.messages()
        stage.jankd.start()
        await wait_until(has_come)
        return [each for each in stage.messages()
                if "seq" not in each or each["seq"] <= last.get((each["device"], each["type"]), 0)]

    def _read_history(self) -> audit.Remembered:
        for file in self._stage.state_dir.glob("history.db*"):
            shutil.copy(file, self._stage.folder)
        with closing(sqlite3.connect(self._stage.folder / "history.db")) as history:
            sums = history.execute("SELECT device, sum(frames), sum(lost_ns) FROM tallies "
                                   "JOIN subjects ON id = subject WHERE hours = 1 GROUP BY device")
            return audit.Remembered(dict(history.execute("SELECT device, seq FROM cursors WHERE kind = 1")),
                                    {serial: (frames, lost_ns) for serial, frames, lost_ns in sums},
                                    {run for run, in history.execute("SELECT id FROM runs")})

    def _read_store(self) -> dict[audit.Topic, audit.Stored]:
        """From a copy, which outlasts the test's disk."""
        for file in self._stage.state_dir.glob("jankd.db*"):
            shutil.copy(file, self._stage.folder)
        with closing(sqlite3.connect(self._stage.folder / "jankd.db")) as store:
            return {(device, STREAMS[kind]): audit.Stored(last_seq, {
                seq: Protobuf(payload).number(TIME_MS_FIELD)
                for seq, payload in store.execute("SELECT seq, payload FROM messages WHERE stream = ?", (stream,))})
                for stream, device, kind, last_seq in store.execute("SELECT id, device, kind, last_seq FROM streams")}
