"""Seven days of one phone at 120 Hz, a third of them deep, through jankd, its store, history and recordings, Mosquitto
and jankctl. A test iPhone draws beside it for as long as that takes, and has one run after the other.

The worker is the real one around the generator of tests/soak/, which stands where adb would. In CI a day is 10 min.
"""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import Agent, binary, run, wait_for

DAYS, HZ, VISIT_S, APPS = 7, 120, 20, 500
KIB, MIB = 2**10, 2**20
IPHONE_PAST_KIB = 1024  # Two segments, which grow with the host's time and not with the days.
COUNTS = ("total", "missed")
# The generator's cookies, tokens and buffer numbers are 4, 2 and 1 times the frame's number since boot. From here they
# all pass a multiple of 2**32 within minutes, during a game. The phone has then been up for over a year.
WRAP_S = 2**32 // HZ
FIRST_S = WRAP_S // VISIT_S * VISIT_S - 5 * VISIT_S


class Reader:
    """Adds up what `jankctl watch` prints, and keeps none of it."""

    def __init__(self, watch, iphone):
        self._iphone, self.iphone_counts, self.causes = iphone, Counter(), Counter()
        self._path, self._offset = watch.directory / "stdout", 0
        self.counts, self.losses, self.alerts = Counter(), Counter(), Counter()
        self.rack_losses, self.misnamed, self.gaps = {}, [], []

    def catch_up(self):
        with self._path.open("rb") as output:
            output.seek(self._offset)
            for line in output:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    self._take(json.loads(line))
        return self

    def _take(self, message):
        if message["type"] == "status":
            self.rack_losses = message["losses"] or {}
        elif message["type"] == "gap":
            self.gaps.append(message)
        elif message["device"] == self._iphone:
            self.iphone_counts.update({name: (message.get("frames") or {}).get(name) or 0 for name in COUNTS}
                                      if message["type"] == "summary" else {})
        elif message["type"] == "alert":
            self.alerts[message["rule"], message["state"]] += 1
        elif message["type"] == "summary":
            self.losses.update(message["losses"])
            self.counts.update({name: (message["frames"] or {}).get(name) or 0 for name in COUNTS})
            self.causes.update((message["frames"] or {}).get("causes") or {})
            visits = range((message["start_ns"] // 10**9 - 1) // VISIT_S, message["end_ns"] // 10**9 // VISIT_S + 1)
            in_front = {f"com.example.app{visit % APPS}" for visit in visits}
            self.misnamed += [app["name"] for app in message["apps"] if app["name"] not in in_front]


class Soak:
    def __init__(self, folder, keep, lab, watch, config):
        programs = folder / "bin"
        programs.mkdir()
        for program in (binary("jankd"), binary("jankd-ios"), binary("../soak/jankd-android")):
            shutil.copy(program, programs)
        self._orders, self._ledger = folder / "orders", folder / "ledger"
        os.mkfifo(self._orders)
        self._ledger.touch()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JANKD_BIN", str(programs))
            self.agent = keep(Agent, lab, config, env={"SOAK_ORDERS": self._orders, "SOAK_LEDGER": self._ledger})
        self.reader, self.second = Reader(watch, lab.serials[1]), FIRST_S

    def drawn(self):
        return [tuple(map(int, line.split())) for line in self._ledger.read_text().splitlines()]

    def play(self, seconds, reconnect=False):
        orders = len(self.drawn())
        self.second += reconnect * VISIT_S
        wait_for(lambda: len(self.agent.children()) == 2, "the workers")
        self._orders.write_text(f"{self.second} {self.second + seconds}\n")
        self.second += seconds + VISIT_S
        wait_for(lambda: len(self.drawn()) > orders, "the phone to draw", timeout=90 + seconds / 10)

    def wait_for_every_frame(self):
        frames, missed = map(sum, zip(*self.drawn()))
        wait_for(lambda: self.reader.catch_up().counts["total"] >= frames or self.reader.gaps, f"{frames} frames")
        assert not self.reader.gaps
        assert self.reader.counts == Counter(total=frames, missed=missed)

    def measure(self):
        def size(pattern):
            return sum(path.stat().st_size for path in self.agent.state_dir.glob(pattern)) // KIB

        def heap(pid):
            return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0])

        def descriptors(pid):  # Less any that is open only for a moment.
            return min(len(os.listdir(f"/proc/{pid}/fd")) for _ in range(20))

        supervisor = self.agent.process.pid
        worker, ios_worker = sorted(self.agent.children(), key=lambda pid: Path(f"/proc/{pid}/comm").read_text())
        return {"frames": self.reader.counts["total"], "alerts": self.reader.alerts["missed_frames", "firing"],
                "supervisor_kib": heap(supervisor), "worker_kib": heap(worker),
                "iphone_frames": self.reader.iphone_counts["total"], "ios_worker_kib": heap(ios_worker),
                "history_kib": size("history.db*"),
                "descriptors": descriptors(supervisor) + descriptors(worker),
                "store_kib": size("jankd.db*"), "segments_kib": size("recordings/*.zst"),
                "index_kib": size("recordings/index.db"), "index_log_kib": size("recordings/index.db-wal")}


@pytest.mark.parametrize("day_s, parts, runs, speed, period_s, store_kib, recordings_kib", [
    pytest.param(600, 1, 1, 4, 5, 256, 2048, id="short"),
    pytest.param(86400, 4, 10, 15, 10, 4096, 16384, id="week", marks=pytest.mark.slow)])
def test_nothing_grows_and_every_frame_counts(tmp_path, keep, start_lab, start_watch, day_s, parts, runs, speed,
                                              period_s, store_kib, recordings_kib):
    lab = start_lab("--phones", "android=1,ios=1", "--ios-versions", "17.4", "--speed", speed)
    watch = start_watch(lab, "--since", "1h")
    soak = Soak(tmp_path, keep, lab, watch, {
        "agent": {"outbox_quota": f"{store_kib}KiB"}, "summary": {"period": f"{period_s}s"},
        f"device:{lab.serials[1]}": {"history": "10s"},
        "rules": {"capture_stalled": "off"},  # The phone's clock stands still between orders.
        "recording": {"quota": f"{recordings_kib}KiB", "daily_writes": "off", "min_free": "1MiB"}})
    for serial in lab.serials:
        watch.wait_for("state", device=serial, state="capturing")
    days = []
    for day in range(1, DAYS + 1):
        for part in range(parts):
            broker_is_away = (day, part) == (4, 0)
            if broker_is_away:
                lab.poke("broker", "stop")
            # Days 2 to 6 are one connection, in which the worker's tables are never emptied.
            soak.play(day_s // parts, reconnect=day in (1, DAYS))
            if broker_is_away:
                lab.poke("broker", "start")
            soak.wait_for_every_frame()
            for _ in range(runs):  # Too short for a verdict.
                run("jankctl", "run", "--broker", lab.url, "--device", lab.serials[1], "--", "true", status=None)
        days.append(soak.measure())
        print(f"day {day}:", *(f"{name}={value}" for name, value in days[-1].items()), flush=True)

    reader, settled = soak.reader, days[2]
    assert reader.counts["total"] == DAYS * day_s * HZ
    assert reader.misnamed[:10] == []
    assert reader.losses == {"reconnect": 2 * parts - 1}
    janky_visits = reader.counts["missed"] // (8 * HZ // 5)
    wait_for(lambda: reader.catch_up().alerts["missed_frames", "resolved"] >= janky_visits, "the last alert to resolve")
    assert reader.alerts == {("missed_frames", "firing"): janky_visits, ("missed_frames", "resolved"): janky_visits}
    assert set(reader.rack_losses) == {"pinned_segments_evicted"}
    assert +reader.causes == {"app_work": reader.counts["missed"]}
    for day in days[2:]:
        assert day["supervisor_kib"] <= settled["supervisor_kib"] + 512 + IPHONE_PAST_KIB
        assert day["worker_kib"] <= settled["worker_kib"] + 512
        assert day["ios_worker_kib"] <= settled["ios_worker_kib"] + 1024
        assert day["descriptors"] == settled["descriptors"]
        assert store_kib * 0.7 <= day["store_kib"] <= store_kib + 160  # The log's index, and one commit.
        assert recordings_kib / 2 <= day["segments_kib"] <= recordings_kib
        assert day["index_log_kib"] <= 384
        assert day["index_kib"] <= settled["index_kib"] + 16 + day["alerts"] / 4  # Each alert's name stays, to 10,000.

    run("jankctl", "hold", "--broker", lab.url, "--device", lab.serials[1], "--for", "1h")
    sent = lab.status(lab.serials[1])["frames_sent"]
    wait_for(lambda: reader.catch_up().iphone_counts["total"] == sent, f"the iPhone's {sent} frames")
    top = json.loads(run("jankctl", "top", "--broker", lab.url, "--json").stdout)
    assert top["frames"] == reader.counts["missed"] + reader.iphone_counts["missed"]
    assert len(run("jankctl", "runs", "--broker", lab.url, "--json").stdout.splitlines()) == DAYS * parts * runs
