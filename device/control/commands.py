"""The one way in which commands reach the loop: from MQTT, from a shell and from the button."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from hereabouts.device.control.pause import Pause

Action = Literal["teach", "forget", "rename", "undo", "pause", "resume", "toggle"]
Origin = Literal["network", "shell", "button"]

STALE_AFTER_S = 5.0  # by then the wearer may be in another room
GATHER_S = 0.25  # a command waits this long, so that even the first of a flood is refused
FLOODS = ((3, 1.0), (20, 60.0))  # more than so many commands, within so many seconds


@dataclass(frozen=True)
class Said:
    """A sentence for the wearer."""

    text: str
    succeeded: bool | None = None  # None while there is more to come


@dataclass(frozen=True)
class Command:
    action: Action
    name: str = ""  # the place, as it was typed; for a shell's pause, who holds it
    origin: Origin = "network"
    retained: bool = False  # a broker had stored it, so it may be of any age
    received_s: float = field(default_factory=time.monotonic)
    tell: Callable[[Said], None] = field(default=lambda said: None, compare=False)  # the sender
    new_name: str = ""  # of a place that is renamed
    waited_s: float = 0.0  # the longest that it can have been on its way


class Commands:
    """Any thread may `put`, and the loop will `take`."""

    def __init__(self, pause: Pause, teach_over_network: bool = True) -> None:
        self.pause, self._teach_over_network = pause, teach_over_network
        self._lock = threading.Lock()
        most = max(count for count, _ in FLOODS) + 1
        self._waiting: dict[Origin, deque[Command]] = defaultdict(lambda: deque(maxlen=most))
        self._arrivals_s: dict[Origin, deque[float]] = defaultdict(lambda: deque(maxlen=most))

    def put(self, command: Command) -> None:
        """A pause is saved before this returns: it waits for no other command, nor for the loop."""
        if command.action in ("pause", "resume", "toggle"):
            self._switch(command)
            return
        with self._lock:
            waiting = self._waiting[command.origin]
            if len(waiting) == waiting.maxlen:
                waiting.popleft().tell(Said(_FLOOD, False))
            waiting.append(command)
            if not command.retained:
                self._arrivals_s[command.origin].append(command.received_s)

    def take(self, most: float = math.inf) -> list[tuple[Command, str | None]]:
        """Return the commands that are due, each with why it is refused if it is."""
        now_s = time.monotonic()
        due: list[tuple[Command, str | None]] = []
        with self._lock:
            for waiting in self._waiting.values():
                while waiting and len(due) < most and now_s - waiting[0].received_s >= GATHER_S:
                    command = waiting.popleft()
                    due.append((command, self._refusal(command, now_s)))
        return due

    def _switch(self, command: Command) -> None:
        if command.retained:  # an old command, which must never restart the camera
            return
        if command.origin == "network":
            self.pause.set_remotely(command.action == "pause")
        elif command.action == "toggle":
            self.pause.toggle()
        else:
            self.pause.set_or_say(command.name, command.action == "pause")

    def _refusal(self, command: Command, now_s: float) -> str | None:
        if command.origin == "network" and not self._teach_over_network:
            return "Nothing changed. `teach_over_network` is off. Use a shell on the device."
        if command.retained:
            return "Nothing changed. The broker had retained an old command. Send it unretained."
        arrivals_s = self._arrivals_s[command.origin]
        for count, within_s in FLOODS:
            if sum(at_s > command.received_s - within_s for at_s in arrivals_s) > count:
                return _FLOOD
        if now_s - command.received_s + command.waited_s > STALE_AFTER_S:
            return "Nothing changed. The command waited too long to be acted on. Send it again."
        return None


_FLOOD = "Nothing changed. Too many commands came at once. Wait a minute, and send one."
