"""Read the messages on the `/set` topics as commands."""

import msgspec

from hereabouts.device.control.commands import Action, Command
from hereabouts.device.mqtt.link import Message

_LESSONS: tuple[Action, ...] = ("teach", "forget", "rename", "undo")
_SWITCH: dict[bytes, Action] = {b"ON": "pause", b"OFF": "resume"}


class _Renaming(msgspec.Struct):
    place: str
    to: str


class Inbox:
    def __init__(self, root: str) -> None:
        self._lessons = {f"{root}{action}/set": action for action in _LESSONS}
        self._switch = f"{root}paused/set"
        self._withdrawn: set[str] = set()  # topics on which that has yet to come back
        self.lesson_topics = tuple(self._lessons)
        self.topics = (self._switch, *self._lessons)

    def read(self, message: Message) -> Command | None:
        """Return the command that this message is, if any. The queue judges whether to obey it."""
        # Taking a retained message back sends an empty one, which must not pass for an undo.
        if not message.payload and message.topic in self._withdrawn:
            self._withdrawn.remove(message.topic)
            return None
        action, name, new_name = self._lessons.get(message.topic), "", ""
        if message.topic == self._switch:
            action = _SWITCH.get(message.payload.strip().upper())
        elif action == "rename":
            name, new_name = _both_names(message.payload)
        elif action in ("teach", "forget"):
            # Bytes that are not UTF-8 stay in the text, where the rules for names find them.
            name = message.payload.decode(errors="surrogateescape")
        if not action:
            return None
        return Command(
            action, name, new_name=new_name, retained=message.retain, waited_s=message.waited_s
        )

    def withdrawal(self, message: Message) -> list[Message]:
        """Return what clears a retained lesson, or it would be refused at each connection."""
        if not (message.retain and message.topic in self._lessons):
            return []
        self._withdrawn.add(message.topic)
        return [Message(message.topic, b"", retain=True)]


def _both_names(payload: bytes) -> tuple[str, str]:
    """A payload of another form names no place, and is refused for that."""
    try:
        renaming = msgspec.json.decode(payload, type=_Renaming)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return "", ""
    return renaming.place, renaming.to
