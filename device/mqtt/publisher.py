"""Keep the topics under `hereabouts/NAME/` true."""

import time
import unicodedata
from collections.abc import Callable, Sequence

import msgspec

from hereabouts.device.mqtt import discovery
from hereabouts.device.mqtt.broker import new_client
from hereabouts.device.mqtt.link import Link, Message
from hereabouts.device.settings import Settings
from hereabouts.device.status import Status
from hereabouts.device.system.diagnostics import Diagnostics
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Event, NextObjectEvent
from hereabouts.models.names import is_plain_text

# Home Assistant subscribes a moment after discovery, and no state is retained for it to find.
_REPEATS_S = (1.0, 2.5)
_SWITCH = {True: "ON", False: "OFF", None: "None"}


def wearer_name(text: str) -> str:
    name = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(name) <= 64 or not is_plain_text(name) or set(name) & set("/+#"):
        raise HereaboutsError(
            f"The name {name!r} cannot be part of a topic. Use 1 to 64 characters without / + #."
        )
    return name


def config_topic(settings: Settings) -> str:
    identifier = discovery.device_id(wearer_name(settings.name))
    return f"{settings.discovery_prefix}/device/{identifier}/config"


class Publisher:
    """Call `update` on every turn of the loop. It never waits for the network."""

    def __init__(
        self,
        settings: Settings,
        on_pause: Callable[[bool], None],
        status: Status | None = None,
        await_broker: bool = False,
    ) -> None:
        self._name = wearer_name(settings.name)
        self._root = f"hereabouts/{self._name}"
        self._on_pause, self._await_broker = on_pause, await_broker
        self._status = status or Status()
        self._config = b""  # the last discovery payload, from this run or an earlier one
        self._reborn = False  # Home Assistant has started since then
        self._repeats_s: list[float] = []  # when to send the whole state again, soonest first
        self._config_topic = config_topic(settings)
        self._birth_topic = f"{settings.discovery_prefix}/status"
        self._command_topic = f"{self._root}/paused/set"
        self._will = Message(f"{self._root}/availability", b"offline", retain=True)
        # With a fixed id, a new connection ends the old one, whose will cannot then come late.
        client = new_client(settings, discovery.device_id(self._name))
        client.will_set(self._will.topic, self._will.payload, qos=1, retain=True)
        topics = (self._config_topic, self._birth_topic, self._command_topic)
        echoed = (f"{self._root}/place", self._will.topic)  # which proves that they are let through
        self.link = Link(client, topics + echoed, self._everything, self._hear)

    def __enter__(self) -> "Publisher":
        self.link.open()
        if self._await_broker:
            self.link.await_first_attempt()
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close(self._will)

    def update(self, status: Status, events: Sequence[Event] = ()) -> None:
        with self.link.lock:
            before, self._status = self._status, status
            now_s = time.monotonic()
            if status.manifest is not before.manifest:  # a new bundle
                self.link.send_everything()
            elif self._repeats_s and now_s >= self._repeats_s[0]:  # a repeat, or the heartbeat
                later_s = [due_s for due_s in self._repeats_s if due_s > now_s]
                self._repeats_s = later_s or [now_s + discovery.HEARTBEAT_S]
                self.link.send(self._state(status))
            elif status != before:
                # Send what differs. But on coming online Home Assistant shows its old values
                # again, so then all of them go first.
                sent = self._state(before) if before.online else []
                self.link.send([message for message in self._state(status) if message not in sent])
            self.link.send([self._next_object(e) for e in events if isinstance(e, NextObjectEvent)])

    def diagnose(self, diagnostics: Diagnostics) -> None:
        self.link.send([Message(f"{self._root}/diagnostics", msgspec.json.encode(diagnostics))])

    def _next_object(self, event: NextObjectEvent) -> Message:
        fields = {"event_type": event.object, "confidence": event.confidence, "box": event.box}
        return Message(f"{self._root}/next_object", msgspec.json.encode(fields))

    def _state(self, status: Status) -> list[Message]:
        values = {
            "place": str(status.place),
            "worn": _SWITCH[status.worn],
            "paused": _SWITCH[status.paused],
        }
        if status.manifest and status.manifest.counts_people:
            values["people"] = str(status.people)
        messages = [
            Message(f"{self._root}/{topic}", value.encode()) for topic, value in values.items()
        ]
        availability = "online" if status.online else "offline"
        return [*messages, Message(self._will.topic, availability.encode(), retain=True)]

    def _everything(self) -> list[Message]:
        """Return the discovery payloads and then the state, for a listener that knows nothing."""
        messages = []
        if manifest := self._status.manifest:
            configs = discovery.configs(self._name, manifest, self._config, self._reborn)
            if configs != [self._config]:  # Home Assistant fails if the current option is removed
                messages.append(Message(f"{self._root}/place", b"None"))
            messages += [Message(self._config_topic, config, retain=True) for config in configs]
            self._config, self._reborn = configs[-1], False
        self._repeats_s = [time.monotonic() + delay_s for delay_s in _REPEATS_S]
        return messages + self._state(self._status)

    def _hear(self, message: Message) -> None:
        word = message.payload.strip().upper()
        if message.topic == self._config_topic and message.retain:
            with self.link.lock:
                self._config = message.payload
        elif message.topic == self._birth_topic and word == b"ONLINE":
            self._reborn = True
            self.link.send_everything()
        elif message.topic == self._command_topic and word in (b"ON", b"OFF"):
            if message.retain:  # an old command, which must never restart the camera
                return
            self._on_pause(word == b"ON")
            with self.link.lock:  # answer even if nothing changes, so that a switch springs back
                self._repeats_s = [time.monotonic() + delay_s for delay_s in _REPEATS_S]
