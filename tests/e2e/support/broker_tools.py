"""Ways to read and write a broker in tests: jankctl's listings, and Mosquitto's own tools with protoc."""

import json
import subprocess

from harness import DEADLINE_S, PROJECT, Broker, Lab, Message, run


def listing(command: str, source: Lab | Broker, *options: str) -> list[Message]:
    output = run("jankctl", command, "--json", "--broker", source.url, *options).stdout
    return [json.loads(line) for line in output.splitlines()]


def protoc(action: str, message: str, content: bytes) -> bytes:
    """`action` is --encode or --decode."""
    return subprocess.run(["protoc", f"{action}=jankd.v1.{message}", "jankd.proto"], cwd=PROJECT / "schemas",
                          input=content, stdout=subprocess.PIPE, check=True, timeout=DEADLINE_S).stdout


def _address(broker: Broker) -> list[str]:
    return ["-h", "127.0.0.1", "-p", str(broker.port)]


def publish(broker: Broker, topic: str, payload: bytes, retained: bool = False) -> None:
    """The topic is under jankd/v1/."""
    options = ["-q", "1", "-t", f"jankd/v1/{topic}", "-s" if payload else "-n", *["-r"] * retained]
    subprocess.run(["mosquitto_pub", *_address(broker), *options], input=payload, check=True, timeout=DEADLINE_S)


def payload_of(broker: Broker, topic: str, query: bytes = b"") -> bytes:
    """The next message on a topic of rack `lab`. A query is sent until one comes."""
    command = ["mosquitto_sub", *_address(broker), "-t", f"jankd/v1/lab/{topic}", "-C", "1", "-N",
               "-W", str(DEADLINE_S)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
        while True:
            if query:
                publish(broker, "lab/query", query)
            try:
                payload, _ = reader.communicate(timeout=0.3)
            except subprocess.TimeoutExpired:
                continue
            assert reader.returncode == 0, f"nothing came on {topic}"
            return payload
