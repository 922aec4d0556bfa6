"""Teaching on the device against `enroll` on the same footage, and what one tap mends.

    python -m benchmarks.device.teaching [SET_FOLDER ...]

The device's own teacher is turned on the recordings' clock.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.places.sets import PlaceSet, place_sets, print_row
from hereabouts.device.control.commands import Command, Said
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import Recording, open_recording
from hereabouts.device.teaching.footage import LOOK_AROUND_S
from hereabouts.device.teaching.store import Store
from hereabouts.device.teaching.teacher import Teacher
from hereabouts.export.evaluate.scores import Stretch, Walk, score, stretches
from hereabouts.export.labels import segments_of
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import ELSEWHERE, PlaceEvent
from hereabouts.models.places.home import with_places
from hereabouts.models.recogniser import Recogniser

_FPS = 10
_NOTICED_AFTER_S = 2.0  # of a wrong answer
_STAYS_S = 2.0  # in the place, after the tap
_MOST_TAPS = 3  # in one set


def on_repeat(recording: Recording, from_s: float) -> Iterator[Frame]:
    for round_ in count():
        for frame in recording.frames(_FPS):
            yield Frame(from_s + round_ * recording.duration_s + frame.t, frame.image)


def looked_around(each: PlaceSet, empty: Bundle, folder: Path) -> tuple[Bundle, list[Said]]:
    heard: list[Said] = []
    teacher, t = Teacher(Recogniser(empty, live=True), Store(folder), heard.append), 0.0
    for clip in each.clips:
        frames = on_repeat(clip.recording, t + 60)
        while not teacher.busy:  # a wearer who is refused tries again
            teacher.play(frame := next(frames))
            teacher.obey(frame.t, Command("teach", clip.place))
        while teacher.busy:
            teacher.play(frame := next(frames))
        t = frame.t
    teacher.close()
    return teacher.recogniser.bundle, [said for said in heard if said.succeeded]


def tapped(bundle: Bundle, mistake: Stretch, folder: Path) -> tuple[Bundle, Walk] | None:
    """Play a walk, and say where the wearer is once the mistake has been noticed."""
    heard: list[Said] = []
    teacher = Teacher(Recogniser(bundle, live=True), Store(folder), heard.append)
    recording, events = open_recording(mistake.walk.path), []
    for frame in recording.frames(_FPS):
        events += teacher.play(frame)
        if not heard and frame.t >= mistake.start_s + _NOTICED_AFTER_S:
            teacher.obey(frame.t, Command("teach", mistake.label))
    teacher.close()
    answers = [(event.t, event.place) for event in events if isinstance(event, PlaceEvent)]
    walk = replace(mistake.walk, answers=segments_of(answers, recording.duration_s))
    return (teacher.recogniser.bundle, walk) if heard[-1].succeeded else None


def right_in(walk: Walk, label: str, start_s: float, end_s: float) -> float:
    """Return the share of some labelled time that was answered rightly."""
    times = np.arange(start_s, end_s, 0.1)
    said = [next(a.place for a in walk.answers[::-1] if a.start_s <= t) for t in times]
    return float(np.mean([place == label for place in said]))


def taps(
    each: PlaceSet, bundle: Bundle, walks: list[Walk], folder: Path
) -> Iterator[tuple[str, list[float]]]:
    """Yield what was said, how much of the mistake that mends then and later, and other gains."""
    wrong = [s for s in stretches(walks) if s.answer not in (s.label, None)]
    lasting = [s for s in wrong if s.samples / 10 >= _NOTICED_AFTER_S + _STAYS_S]
    for at, mistake in enumerate(sorted(lasting, key=lambda s: -s.samples)[:_MOST_TAPS]):
        kind = "None of them" if mistake.label == ELSEWHERE else "A place"
        if not (result := tapped(bundle, mistake, folder / f"tap-{at}")):
            yield kind, [0.0, 0.0, np.nan]
            continue
        again, path = each.walks(result[0]), mistake.walk.path
        start_s, end_s = mistake.start_s, mistake.start_s + mistake.samples / 10
        before, after = ([walk for walk in w if walk.path != path] for w in (walks, again))
        replayed = next(walk for walk in again if walk.path == path)
        rest = right_in(result[1], mistake.label, start_s + _NOTICED_AFTER_S, end_s)
        others = score(after).accuracy - score(before).accuracy if before else np.nan
        yield kind, [rest, right_in(replayed, mistake.label, start_s, end_s), others]


def main() -> None:
    print_row(["Set", "`enroll`", "`enroll`, other seed", "Device", "Advice"], header=True)
    rows: list[list[float]] = []
    mended: list[tuple[str, list[float]]] = []
    for each in place_sets():
        clips = [
            replace(clip, stretches_s=((0, min(clip.duration_s, LOOK_AROUND_S)),))
            for clip in each.clips
        ]
        laptops = [each.bundle(clips, seed) for seed in (1, 2)]
        with tempfile.TemporaryDirectory() as name:
            taught, heard = looked_around(each, with_places(laptops[0], []), Path(name) / "lessons")
            played = [each.walks(bundle) for bundle in (*laptops, taught)]
            mended += taps(each, taught, played[-1], Path(name))
        rows.append([score(walks).accuracy for walks in played])
        warned = sum(not said.text.endswith(").") for said in heard)
        print_row([each.folder.name, *(f"{v:.3f}" for v in rows[-1]), f"{warned} of {len(heard)}"])
    print_row(["Mean", *(f"{value:.3f}" for value in np.mean(rows, 0)), ""])
    print()
    print_row(["Tap", "Taps", "Rest of it", "Played again", "Other walks", "At worst"], header=True)
    for kind in sorted({kind for kind, _ in mended}):
        rest, again, others = np.array([row for said, row in mended if said == kind]).T
        points = (f"{100 * each(others):+.1f}" for each in (np.nanmean, np.nanmin))
        print_row([kind, str(len(rest)), f"{rest.mean():.0%}", f"{again.mean():.0%}", *points])


if __name__ == "__main__":
    main()
