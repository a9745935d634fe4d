"""An MQTT 5 client that is not ours, for what jankctl would never send and for seeing exactly what a rack publishes."""

import queue
import ssl
from pathlib import Path
from typing import Any

import paho.mqtt.client as mqtt  # type: ignore[import]
from paho.mqtt.packettypes import PacketTypes  # type: ignore[import]

from broker_tools import protoc
from harness import DEADLINE_S, wait_for

ROOT = "jankd/v1/"


class RawClient:
    """Topics are under jankd/v1/. With `tls`, the keys of [broker] that name certificates."""

    def __init__(self, _directory: Path, port: int, tls: dict[str, Path] | None = None,
                 login: tuple[str, str] | None = None, client_id: str = "", keeps_session: bool = False) -> None:
        self.received: list[tuple[str, bytes]] = []
        self._acks: queue.Queue[object] = queue.Queue()
        self._client = mqtt.Client(client_id=client_id, protocol=mqtt.MQTTv5)
        self._client.on_connect = self._client.on_subscribe = self._client.on_publish = lambda *_: self._acks.put(None)
        self._client.on_message = self._take
        if tls:
            context = ssl.create_default_context(cafile=tls["ca_file"])
            if "cert_file" in tls:
                context.load_cert_chain(tls["cert_file"], tls["key_file"])
            self._client.tls_set_context(context)
        if login:
            self._client.username_pw_set(*login)
        session = mqtt.Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval = 3600 * keeps_session
        self._client.connect("localhost", port, clean_start=not keeps_session, properties=session)
        self._client.loop_start()
        self._acks.get(timeout=DEADLINE_S)

    def _take(self, _client: Any, _data: Any, message: Any) -> None:
        self.received.append((message.topic.removeprefix(ROOT), message.payload))

    def stop(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def stop_reading(self) -> None:
        self._client.loop_stop()

    def subscribe(self, topic: str, qos: int = 1) -> "RawClient":
        self._client.subscribe(ROOT + topic, qos=qos)
        self._acks.get(timeout=DEADLINE_S)
        return self

    def publish(self, topic: str, *payloads: bytes, retained: bool = False) -> None:
        """Returns once the broker has answered, even with a refusal."""
        for payload in payloads:
            self._client.publish(ROOT + topic, payload, qos=1, retain=retained)
        for _ in payloads:
            self._acks.get(timeout=DEADLINE_S)

    def ask(self, topic: str, payload: bytes, retained: bool = False) -> tuple[str, str]:
        """The topic and the text of the next Reply; subscribe to replies first."""
        self.received.clear()
        self.publish(topic, payload, retained=retained)
        reply_topic, reply = wait_for(lambda: self.received, "a reply")[0]
        return reply_topic, protoc("--decode", "Reply", reply).decode()
