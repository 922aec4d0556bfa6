"""The loop's side of teaching: which teacher gets the commands, and what `lesson` says."""

import logging
import math

from hereabouts.device.control.commands import Commands, Said
from hereabouts.device.control.reloader import BundleReloader
from hereabouts.device.logs import say
from hereabouts.device.settings import Settings
from hereabouts.device.sources.frame import Frame
from hereabouts.device.teaching import sentences
from hereabouts.device.teaching.store import Store
from hereabouts.device.teaching.teacher import Teacher
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import Event


class Teaching:
    """A load reads the lessons, so none starts while this is `busy`, and commands wait for one."""

    def __init__(self, settings: Settings, bundles: BundleReloader, commands: Commands) -> None:
        self._settings, self._bundles, self._commands = settings, bundles, commands
        self._teacher: Teacher | None = None
        self._notice: str | None = None  # the reloader's, as last seen
        self._news: str | None = None  # the latest of its notices and the teacher's sentences

    @property
    def busy(self) -> bool:
        return bool(self._teacher and self._teacher.busy)

    @property
    def due_s(self) -> float:
        return self._teacher.due_s if self._teacher else math.inf

    @property
    def sentence(self) -> str:
        if not (teacher := self._teacher):
            return self._news or sentences.GETTING_READY
        recogniser = teacher.recogniser
        idle = sentences.READY if recogniser.manifest.places else sentences.FIRST_PLACE
        if (unknown := recogniser.unknown_private_places) and not self.busy:
            return f"{self._news or idle} {sentences.all_private(unknown)}"
        return self._news or idle

    def bundle(self) -> Bundle | None:
        """Return the bundle in use, with the lessons in it. Any thread may ask."""
        recogniser = self._bundles.recogniser
        return recogniser.bundle if recogniser else None

    def turn(self, t: float, frame: Frame | None, paused: bool) -> list[Event]:
        self._follow_bundles(paused)
        teacher = self._teacher
        if not teacher:
            for command, refusal in self._commands.take():
                why = self._notice or sentences.GETTING_READY
                self._hear(said := Said(sentences.refused(refusal or why), False))
                command.tell(said)
            return []
        events = teacher.turn(t, frame, paused)
        while teacher.ready and not self._bundles.loading and (due := self._commands.take(1)):
            teacher.obey(t, *due[0])
        return events

    def close(self) -> None:
        if self._teacher:
            self._teacher.close()
        self._teacher = None

    def _follow_bundles(self, paused: bool) -> None:
        recogniser, notice = self._bundles.recogniser, self._bundles.notice
        if paused and self._bundles.needs_frames:
            notice = sentences.PAUSED
        if notice != self._notice:
            self._news = self._notice = notice
        if recogniser is (self._teacher.recogniser if self._teacher else None):
            return
        self.close()
        self._news = notice
        if recogniser:
            store, private = Store.of(self._settings), self._settings.private_places
            self._teacher = Teacher(recogniser, store, self._hear, private)
            if not recogniser.manifest.places:
                say(f"{sentences.FIRST_PLACE} In a shell: hereabouts teach kitchen", logging.INFO)
            if unknown := recogniser.unknown_private_places:
                say(sentences.all_private(unknown))

    def _hear(self, said: Said) -> None:
        self._news = said.text
