"""Answer for a recording as if it had been filmed otherwise."""

from collections.abc import Callable, Iterable
from itertools import islice

from benchmarks.places.sets import Answer
from hereabouts.device.sources.recording import Pending, Recording
from hereabouts.export.labels import Segment, segments_of
from hereabouts.models.arrays import Image
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import PlaceEvent
from hereabouts.models.recogniser import Recogniser

Alter = Callable[[Image], Image]


def altered(alter: Alter, fps: float = 10) -> Answer:
    def answer(bundle: Bundle, recording: Recording) -> list[Segment]:
        changes = changes_in(Recogniser(bundle), recording.pending(fps), alter)
        return segments_of(changes, recording.duration_s)

    return answer


def after_a_familiar_view(clip: Recording, seconds: int = 5) -> Answer:
    def answer(bundle: Bundle, recording: Recording) -> list[Segment]:
        recogniser = Recogniser(bundle)
        for frame in islice(clip.frames(5), round(seconds * min(clip.fps, 5))):
            recogniser.see(frame.t - seconds - 1, frame.image)
        changes = [(0.0, recogniser.place), *changes_in(recogniser, recording.pending(10))]
        return segments_of(changes, recording.duration_s)

    return answer


def changes_in(
    recogniser: Recogniser, frames: Iterable[Pending], alter: Alter = lambda image: image
) -> list[tuple[float, str | None]]:
    return [
        (event.t, event.place)
        for t, pixels in frames
        if recogniser.schedule.wants(t)
        for event in recogniser.see(t, alter(pixels()))
        if isinstance(event, PlaceEvent)
    ]
