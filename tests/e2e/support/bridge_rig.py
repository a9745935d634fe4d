"""A bridge under test, Debian's Prometheus and Alertmanager, and a rack whose every message the test writes."""

import json
import re
import time
import urllib.parse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.hooks import fetch
from broker_tools import protoc, publish
from harness import PROJECT, Broker, Child, binary, free_port, wait_for

MONITORING = PROJECT / "deploy/monitoring"
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def _try_fetch(url: str) -> str:
    try:
        return fetch(url)
    except OSError:
        return ""


class Bridge(Child):
    def __init__(self, directory: Path, broker_url: str, *options: object) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.state_dir = directory / "state"
        super().__init__(directory, [str(binary("jankctl")), "bridge", "--broker", broker_url, "--listen", self.address,
                                     "--state-dir", str(self.state_dir), *map(str, options)])

    def start(self) -> None:
        connects = self.stderr.count("watching") if (self.directory / "stderr").exists() else 0
        super().start()
        wait_for(lambda: self.stderr.count("watching") > connects or not self.running, "the bridge to connect")
        assert self.running, self.stderr

    def scrape(self) -> str:
        return fetch(f"http://{self.address}/metrics")

    def samples(self, name: str, **labels: str) -> list[tuple[dict[str, str], float]]:
        found = []
        for text, value in re.findall(rf"(?m)^{name}(\{{.*\}})? (\S+)$", self.scrape()):
            has = {label: re.sub(r"\\(.)", r"\1", escaped) for label, escaped in _LABEL.findall(text)}
            if labels.items() <= has.items():
                found.append((has, float(value)))
        return found

    def value(self, name: str, **labels: str) -> float | None:
        """The sum of the matching series; None if there is none."""
        samples = self.samples(name, **labels)
        return sum(value for _, value in samples) if samples else None

    def wait_for(self, name: str, value: float | None, **labels: str) -> None:
        wait_for(lambda: self.value(name, **labels) == value, f"{name}{labels} to be {value}")


class Alertmanager(Child):
    """With the shipped config; its webhooks go to `hooks_url`. With `prompt_ends`, an end waits only a second."""

    def __init__(self, directory: Path, hooks_url: str, prompt_ends: bool = False) -> None:
        directory.mkdir()
        config = (MONITORING / "alertmanager.yml").read_text().replace("https://hooks.example.com", hooks_url)
        if prompt_ends:
            config = config.replace("group_interval: 1m", "group_interval: 1s")
        (directory / "config.yml").write_text(config)
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        super().__init__(directory, ["prometheus-alertmanager", f"--config.file={directory}/config.yml",
                                     f"--storage.path={directory}/data", f"--web.listen-address={self.address}",
                                     "--cluster.listen-address="])
        wait_for(lambda: _try_fetch(f"{self.url}/api/v2/alerts"), "Alertmanager to start")

    def alerts(self) -> Any:
        return json.loads(_try_fetch(f"{self.url}/api/v2/alerts") or "[]")


class Prometheus(Child):
    """With the shipped config and rules, at a pace of one second."""

    def __init__(self, directory: Path, bridge: Bridge, alertmanager: Alertmanager) -> None:
        directory.mkdir()
        config = (MONITORING / "prometheus.yml").read_text()
        for shipped, ours in {"127.0.0.1:9740": bridge.address, "127.0.0.1:9093": alertmanager.address, "15s": "1s",
                              "rules.yml": str(MONITORING / "rules.yml")}.items():
            assert shipped in config
            config = config.replace(shipped, ours)
        (directory / "config.yml").write_text(config)
        self.address = f"127.0.0.1:{free_port()}"
        super().__init__(directory, ["prometheus", f"--config.file={directory}/config.yml",
                                     f"--storage.tsdb.path={directory}/data", f"--web.listen-address={self.address}"])

    def query(self, expression: str) -> Any:
        answer = _try_fetch(f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
        return json.loads(answer)["data"]["result"] if answer else []


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class ScriptedRack:
    """Publishes what it is told to, in protobuf's text format, and answers no queries."""

    def __init__(self, broker: Broker, name: str = "lab") -> None:
        self.broker, self.name = broker, name
        self.store_id = 7
        self.clock_offset_s = 0.0  # unless 0, the clock is not synchronised
        self._numbers: dict[tuple[int, str], int] = {}

    def _send(self, topic: str, message: str, fields: str, age_s: float = 0) -> bytes:
        time_ms = int((time.time() + self.clock_offset_s - age_s) * 1000)
        stamp = f"store_id: {self.store_id} time_ms: {time_ms} clock_synchronised: {self.clock_offset_s == 0}"
        payload = protoc("--encode", message, f"{stamp} {fields}".encode())
        publish(self.broker, f"{self.name}/{topic}", payload, retained=message in ("RackStatus", "DeviceState"))
        return payload

    def _send_numbered(self, device: str, message: str, fields: str, age_s: float) -> bytes:
        topic = f"device/{urllib.parse.quote(device, safe=':@')}/{message.lower()}"
        seq = self._numbers[self.store_id, topic] = self._numbers.get((self.store_id, topic), 0) + 1
        return self._send(topic, message, f"seq: {seq} {fields}", age_s)

    def status(self, fields: str = "online: true") -> None:
        self._send("status", "RackStatus", fields)

    def state(self, device: str = "A", state: str = "capturing", fields: str = "") -> None:
        self._send(f"device/{urllib.parse.quote(device, safe=':@')}/state", "DeviceState", f'state: "{state}" {fields}')

    def summary(self, apps: Mapping[str, int], device: str = "A", fields: str = "", age_s: float = 0) -> bytes:
        """`apps` gives each one's number of frames, from a source that has no verdicts."""
        listed = " ".join(f"apps {{ name: {quoted(app)} frames {{ total: {total} }} }}" for app, total in apps.items())
        return self._send_numbered(device, "Summary", f"{listed} {fields}", age_s)

    def alert(self, alert_id: str, state: str, device: str = "A", rule: str = "missed_frames", app: str = "",
              message: str = "trouble", age_s: float = 0, fields: str = "") -> bytes:
        fields += f' id: "{alert_id}" rule: RULE_{rule.upper()} state: ALERT_{state.upper()} start_ns: 1'
        return self._send_numbered(device, "Alert", f"{fields} app: {quoted(app)} message: {quoted(message)}", age_s)
