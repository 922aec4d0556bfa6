# mypy: ignore-errors
"""A real Mosquitto on a free loopback port, and a client that notes what it hears.

with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as heard:
    ...publish to broker.url...
    heard.await_payload("hereabouts/anna/place", "desk")
"""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

PROGRAM = shutil.which("mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, timeout_s=30.0):
    """Return the first true value of `condition`, or fail."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"still untrue after {timeout_s} s"
        time.sleep(0.01)
    return value


class Mosquitto:
    def __init__(self, folder: Path, options: str = "allow_anonymous true") -> None:
        if not PROGRAM:
            pytest.skip("Mosquitto is not installed")
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{options}\n"
        )

    def start(self) -> None:
        self.process = subprocess.Popen([PROGRAM, "-c", self._config], stderr=subprocess.DEVNULL)
        eventually(self._listening)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def freeze(self) -> None:
        """Keep the connections open, but answer nothing."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def _listening(self) -> bool:
        assert self.process.poll() is None, "Mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self) -> "Mosquitto":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class Heard(NamedTuple):
    topic: str
    payload: str
    retained: bool
    at_s: float  # monotonic


class Subscriber:
    """Works with any broker on loopback, and subscribes again when that restarts."""

    def __init__(self, port: int, topic: str = "#") -> None:
        self.messages: list[Heard] = []
        self.subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda *_: self.client.subscribe(topic)
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_disconnect = lambda *_: self.subscribed.clear()
        self.client.on_message = self._note
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.connect_async("127.0.0.1", port)

    def _note(self, client: Any, userdata: Any, message: Any) -> None:
        payload = message.payload.decode(errors="replace")
        self.messages.append(Heard(message.topic, payload, message.retain, time.monotonic()))

    def payloads(self, topic: str) -> list[str]:
        return [message.payload for message in self.messages if message.topic == topic]

    def latest(self, topic: str) -> str | None:
        return next((m.payload for m in self.messages[::-1] if m.topic == topic), None)

    def await_payload(self, topic: str, payload: str, timeout_s: float = 30.0) -> None:
        """Wait until `payload` is the latest on `topic`."""
        eventually(lambda: self.latest(topic) == payload, timeout_s)

    def publish(self, topic: str, payload: str, retain: bool = False) -> None:
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(5)

    def __enter__(self) -> "Subscriber":
        self.client.loop_start()
        assert self.subscribed.wait(10), "the broker did not answer"
        return self

    def __exit__(self, *_: object) -> None:
        self.client.disconnect()
        self.client.loop_stop()
