# mypy: ignore-errors
"""A real recogniser and teacher, turned by hand on a clock that waits for them."""

from itertools import cycle

from msgspec import structs

from hereabouts.device.control.commands import Command
from hereabouts.device.control.reloader import put_to_work
from hereabouts.device.sources.frame import Frame
from hereabouts.device.teaching.store import Store
from hereabouts.device.teaching.teacher import Teacher
from hereabouts.models.bundle import Bundle

FPS = 4


def places_only(bundle):
    return Bundle(structs.replace(bundle.manifest, objects=(), counts_people=False), bundle.parts)


def hurry(tutor):
    """Learn from the frames alone, without their varied copies, which is ten times as quick."""

    learner = tutor._learner
    learner.views = lambda frames, seed: [learner.features(frame[0] for frame in frames)]


class Wearer:
    def __init__(self, settings, bundle, hurried=True):
        loaded = put_to_work(settings, bundle, live=True)
        self.recogniser, self.notice, self.heard = loaded.recogniser, loaded.notice, []
        self.store, self.t, self.events, self.paused = Store.of(settings), 0.0, [], False
        self.teacher = Teacher(
            self.recogniser, self.store, self.heard.append, settings.private_places
        )
        if hurried:
            hurry(self.recogniser.tutor)

    @property
    def places(self):
        return self.recogniser.manifest.places

    def face(self, images, seconds=0.5):
        self._images = cycle(images)
        self.stay(seconds)
        return self

    def stay(self, seconds):
        for _ in range(round(seconds * FPS)):
            self.t += 1 / FPS
            if self.paused:
                self.events += self.teacher.turn(self.t, None, paused=True)
            else:
                noisy = next(self._images) ^ round(self.t * FPS) % 3  # or it would seem frozen
                self.events += self.teacher.play(Frame(self.t, noisy))

    def start(self, action, name="", new_name=""):
        self.teacher.obey(self.t, Command(action, name, new_name=new_name))

    def finish(self):
        while self.teacher.busy:
            self.stay(1 / FPS)
        return self.heard[-1]

    def does(self, *words):
        self.start(*words)
        said = self.finish()
        assert said.succeeded, said
        return said.text

    def is_refused(self, *words):
        before = self.recogniser.bundle, files(self.store.folder.parent)
        self.start(*words)
        said = self.finish()
        assert said.succeeded is False and said.text.startswith("Nothing"), said
        assert (self.recogniser.bundle, files(self.store.folder.parent)) == before
        return said.text


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in found}
