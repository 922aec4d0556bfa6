"""Carry out the wearer's commands, one at a time, without holding up the loop."""

import math
import re
import unicodedata
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from statistics import mode

from hereabouts.device.control.commands import Command, Said
from hereabouts.device.sources.frame import Frame
from hereabouts.device.teaching import footage, sentences
from hereabouts.device.teaching.changes import Changed, Changes
from hereabouts.device.teaching.footage import Footage
from hereabouts.device.teaching.store import Store
from hereabouts.models.bundle import MAX_PLACES
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE, Event
from hereabouts.models.names import MAX_LENGTH, clean_name, name_fault, spelled_as
from hereabouts.models.places.filter import MOVING_ABOVE
from hereabouts.models.recogniser import Recogniser
from hereabouts.models.threads import one_blas_thread
from hereabouts.models.vision.quality import FROZEN

_LOST_AFTER_S = 3.0  # with no frame; the wearer may have gone anywhere


@dataclass(frozen=True)
class _Look:
    command: Command
    name: str
    until_s: float
    around: bool = False  # of a new place, and so too long for other commands to wait for


class Teacher:
    """Serves one recogniser. Call `turn` on every turn of the loop, after the recogniser's look.

    It is idle, or is gathering frames, or is working on a thread.
    """

    def __init__(
        self,
        recogniser: Recogniser,
        store: Store,
        hear: Callable[[Said], None],
        private_places: tuple[str, ...] = (),
    ) -> None:
        """All that it says goes to `hear`, as well as to a command's sender."""
        self.recogniser, self._store, self._private_places = recogniser, store, private_places
        self._hear, self._said = hear, Said("")
        self._footage, self._worker = Footage(), ThreadPoolExecutor(1, "teacher")
        self._look: _Look | None = None
        self._work: tuple[Command, Future[Changed]] | None = None
        self._stayed = False  # the wearer has not moved since the frames that are being learned
        self._place: str | None = None
        self._saw_s, self._paused = -math.inf, False

    @property
    def ready(self) -> bool:
        """Tell whether it can take a command. If not, it soon will."""
        return self._look.around if self._look else not self._work

    @property
    def busy(self) -> bool:
        return bool(self._look or self._work)

    @property
    def due_s(self) -> float:
        """The time from which a frame is wanted, whatever the recogniser's schedule says."""
        return self._footage.due_s if self._look else math.inf

    def obey(self, t: float, command: Command, refusal: str | None = None) -> None:
        """Start on a command, or refuse it. It must be `ready`."""
        try:
            if refusal:
                raise HereaboutsError(refusal)
            self._obey(t, command)
        except HereaboutsError as error:
            self._say(command, sentences.refused(str(error)), False)

    def turn(self, t: float, frame: Frame | None, paused: bool = False) -> list[Event]:
        """Return the changes of answer that a lesson has caused."""
        self._paused, events = paused, []
        self._saw_s = frame.t if frame else self._saw_s
        state = self.recogniser.state
        if paused or t - self._saw_s > _LOST_AFTER_S or state.blind_reason == FROZEN:
            self._give_up(sentences.PAUSED if paused else sentences.NO_CAMERA)
            events += self._moved(t)
        elif not self._look and (state.estimate.moving > MOVING_ABOVE or state.blind_reason):
            events += self._moved(t)
        elif frame:
            if not self.busy and state.estimate.place != self._place:
                self._footage.take()  # they may show the place before
            self._footage.add(t, lambda: self.recogniser.tutor.kept(frame.image))
        self._footage.age(t)

        if self._look and t >= self._look.until_s and self._footage:
            events += self._learn(t, self._look)
        elif self._work and self._work[1].done():
            events += self._finish(t, *self._work)
        self._place = self.recogniser.place
        return events

    def play(self, frame: Frame) -> list[Event]:
        """Turn the recogniser and then this on a recording's frame, whose clock waits for work."""
        wait([self._work[1]] if self._work else [])
        return self.recogniser.see(frame.t, frame.image) + self.turn(frame.t, frame)

    def close(self) -> None:
        """A lesson that is being learned is still saved."""
        self._give_up("The device stopped, or took up another bundle or camera. Try again.")
        self._worker.shutdown()
        if self._work and (changed := self._outcome(*self._work)):
            self._say(self._work[0], changed.sentence, True)

    def _obey(self, t: float, command: Command) -> None:
        changes = Changes(self._store, self.recogniser.tutor, self._private_places)
        if self._look and command.action == "undo":
            stopped = f"Stopped the lesson of {self._look.name}."
            self._give_up(stopped)
            self._say(command, stopped, True)
        elif self._look:
            raise HereaboutsError(f"Keep looking around {self._look.name}, or undo to stop.")
        elif command.action == "teach":
            self._begin(t, command, _name(command.name))
        elif command.action == "forget":
            name = _name(command.name)
            self._start(command, lambda: changes.forget(name))
        elif command.action == "rename":
            if not command.name:
                raise HereaboutsError("Go to the place that you want to rename, and try again.")
            name, new_name = _name(command.name), _name(command.new_name)
            self._start(command, lambda: changes.rename(name, new_name))
        else:
            self._start(command, changes.undo)

    def _begin(self, t: float, command: Command, name: str) -> None:
        """A new place takes a look around. A known one takes the last few seconds."""
        places = self.recogniser.manifest.places
        known = spelled_as(name, (*places, ELSEWHERE))
        self._check_sight(t)
        if known and not places:
            raise HereaboutsError(sentences.FIRST_PLACE)
        if known:
            self._look = _Look(command, known, self._footage.hold(t) + footage.SHORTEST_S)
            self._say(command, sentences.learning(known))
        elif len(places) == MAX_PLACES:
            raise HereaboutsError(f"There are {MAX_PLACES} places, the limit. Forget one first.")
        else:
            self._footage.take()
            until_s = self._footage.hold(t) + footage.LOOK_AROUND_S
            self._look = _Look(command, name, until_s, around=True)
            self._say(command, sentences.look_around(name))

    def _check_sight(self, t: float) -> None:
        state = self.recogniser.state
        if self._paused:
            raise HereaboutsError(sentences.PAUSED)
        if t - self._saw_s > _LOST_AFTER_S:
            raise HereaboutsError(sentences.NO_CAMERA)
        if state.blind_reason:
            raise HereaboutsError(sentences.blind(state.blind_reason))
        if not state.worn:
            raise HereaboutsError(sentences.UNWORN)

    def _learn(self, t: float, look: _Look) -> list[Event]:
        tutor = self.recogniser.tutor
        seen = tutor.sift(self._footage.take())
        if len(seen.blind_reasons) >= len(seen.frames):
            self._give_up(sentences.blind(mode(seen.blind_reasons)))
            return []
        changes = Changes(self._store, tutor, self._private_places)
        self._look, self._stayed = None, True
        self._start(look.command, lambda: changes.teach(look.name, seen))
        self._say(look.command, sentences.learning(look.name))
        return self.recogniser.tell(t, look.name)  # a slow board takes some seconds to learn

    def _start(self, command: Command, change: Callable[[], Changed]) -> None:
        self._work = command, self._worker.submit(one_blas_thread()(change))

    def _finish(self, t: float, command: Command, work: Future[Changed]) -> list[Event]:
        self._work, events = None, []
        if changed := self._outcome(command, work):
            here = changed.here if self._stayed else None
            events += self.recogniser.remember(t, changed.bundle, here)
            self._footage.take()
            self._say(command, changed.sentence, True)
        self._stayed = False
        return events + self.recogniser.tell(t, None)

    def _outcome(self, command: Command, work: Future[Changed]) -> Changed | None:
        try:
            return work.result()
        except HereaboutsError as error:
            self._say(command, sentences.refused(str(error)), False)
        except MemoryError:
            self._say(command, sentences.refused("Memory ran out. Stop other programs."), False)
        return None

    def _moved(self, t: float) -> list[Event]:
        """What was seen and said so far may be of another place."""
        self._footage.take()
        stayed, self._stayed = self._stayed, False
        return self.recogniser.tell(t, None) if stayed else []

    def _give_up(self, why: str) -> None:
        if look := self._look:
            self._look = None
            self._footage.take()
            self._say(look.command, sentences.refused(why), False)

    def _say(self, command: Command, text: str, succeeded: bool | None = None) -> None:
        said = Said(text, succeeded)
        if said != self._said or succeeded is not None:
            self._said = said
            self._hear(said)
            command.tell(said)


def _name(text: str) -> str:
    """The text of a bad name is not repeated, since it may be anything."""
    name = text if len(text) > 10 * MAX_LENGTH else re.sub(" +", " ", text.strip())
    fault = name_fault(unicodedata.normalize("NFC", name[: 10 * MAX_LENGTH]))
    if not (fault or any(unicodedata.category(letter)[0] in "LNS" for letter in name)):
        fault = "has no letter or digit"
    if fault:
        raise HereaboutsError(f"That name {fault}. Choose another.")
    return clean_name(name, "A command")
