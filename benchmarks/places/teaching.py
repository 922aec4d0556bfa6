"""What true lessons do to the walks that they were not taken from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.places.altered import after_a_familiar_view
from benchmarks.places.sets import PlaceSet, place_sets, print_row
from hereabouts.export.clips import Clip
from hereabouts.export.evaluate.scores import Walk, score
from hereabouts.export.evaluate.summary import lesson_for, worst_mistakes

_SHORTEST_LESSON_S = 2


def taught(each: PlaceSet) -> tuple[float, float] | None:
    """Return the accuracy before and after: on `turning`, or on each walk given all the others."""
    paths = sorted({clip.recording.path for clip in each.stretches})
    before, after = [], []
    for path in [p for p in paths if p.stem != "facing"] if len(paths) > 1 else ():
        lessons = [clip for clip in each.stretches if clip.recording.path != path]
        before.append(score(each.walks(each.bundle(), only=path.__eq__)).accuracy)
        after.append(
            score(each.walks(each.bundle([*each.clips, *lessons]), only=path.__eq__)).accuracy
        )
    return (float(np.mean(before)), float(np.mean(after))) if before else None


def changes(each: PlaceSet) -> Iterator[tuple[str, float]]:
    """Yield a kind of lesson, and the accuracy that one such adds."""
    bundle = each.bundle()
    untaught = each.walks(bundle)

    def gain(lesson: Clip, own: bool = False) -> float:
        def chosen(path: Path) -> bool:
            return (path == lesson.recording.path) == own

        after = each.walks(each.bundle([*each.clips, lesson]), only=chosen)
        return _gain([walk for walk in untaught if chosen(walk.path)], after)

    if len(untaught) > 1:
        for lesson in each.stretches:
            if lesson.duration_s >= _SHORTEST_LESSON_S and lesson.recording.path.stem != "turning":
                kind = "a place" if lesson.place in bundle.manifest.places else "elsewhere"
                yield f"One walk's stretches of {kind}", gain(lesson)
        for mistake in [m for m in worst_mistakes(untaught, bundle.manifest.places) if m.answer][
            :3
        ]:
            recording = next(
                c.recording for c in each.stretches if c.recording.path == mistake.walk.path
            )
            lesson = Clip(mistake.label, recording, (lesson_for(mistake),))
            yield "A row of the report", gain(lesson)
            yield "A row of the report, on its own walk", gain(lesson, own=True)
    for clip in each.clips:
        before = each.walks(each.bundle([other for other in each.clips if other is not clip]))
        yield (
            "One more room, on the time outside it",
            _gain(_outside(before, untaught, clip.place), _outside(untaught, untaught, clip.place)),
        )
    yield (
        "Five seconds of an enrolled view first",
        _gain(untaught, each.walks(bundle, after_a_familiar_view(each.clips[0].recording))),
    )


def _gain(before: Sequence[Walk], after: Sequence[Walk]) -> float:
    return score(after).accuracy - score(before).accuracy


def _outside(walks: Sequence[Walk], labelled: Sequence[Walk], place: str) -> list[Walk]:
    return [
        Walk(walk.path, [label for label in truth.labels if label.place != place], walk.answers)
        for walk, truth in zip(walks, labelled, strict=True)
    ]


def main() -> None:
    print_row(["Set", "Untaught", "Taught"], header=True)
    gains = defaultdict(list)
    for each in place_sets():
        if pair := taught(each):
            print_row([each.folder.name, *(f"{value:.3f}" for value in pair)])
        for kind, value in changes(each):
            gains[kind].append(100 * value)
    print()
    print_row(["Lesson", "Trials", "Mean, points", "Lost over two", "Worst"], header=True)
    for kind, points in gains.items():
        lost = sum(value < -2 for value in points)
        print_row(
            [kind, str(len(points)), f"{np.mean(points):+.1f}", str(lost), f"{min(points):+.1f}"]
        )


if __name__ == "__main__":
    main()
