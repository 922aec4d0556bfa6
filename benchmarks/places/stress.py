"""Accuracy in other light, at other tilts and rates, and with places left out of the enrolment."""

import logging
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.places.sets import FIGURES, Enrolled, bundle_of, cells, enrolled_sets, print_row
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import Recording
from hereabouts.export.evaluate.scores import confusion, score
from hereabouts.export.evaluate.walks import live_answers
from hereabouts.export.labels import Segment
from hereabouts.models.arrays import Image
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.features.warp import Warp


def altered_answers(
    bundle: Bundle, alter: Callable[[Image], Image], fps: float, recording: Recording
) -> list[Segment]:
    def frames(max_fps: float | None = None) -> Iterator[Frame]:
        return (Frame(frame.t, alter(frame.image)) for frame in recording.frames(max_fps))

    altered = copy(recording)
    vars(altered)["frames"] = frames
    return live_answers(bundle, altered, fps)


def gains(blue: float, green: float, red: float) -> Callable[[Image], Image]:
    return lambda image: cv2.transform(image, np.diag([blue, green, red]))


def conditions(each: Enrolled) -> None:
    lens = each.bundle.manifest.lens

    def turned(*degrees: float) -> Warp:
        return Warp(lens, lens, cv2.Rodrigues(np.radians(degrees))[0])

    cases: dict[str, tuple[Callable[[Image], Image], float]] = {
        "As recorded": (gains(1, 1, 1), 10),
        "Half the brightness": (gains(0.5, 0.5, 0.5), 10),
        "Warm: red x1.15, blue x0.85": (gains(0.85, 1, 1.15), 10),
        "Cold: red x0.85, blue x1.15": (gains(1.15, 1, 0.85), 10),
        "Pitched 15 degrees up": (turned(15, 0, 0), 10),
        "Pitched 15 degrees down": (turned(-15, 0, 0), 10),
        "Rolled 15 degrees": (turned(0, 0, 15), 10),
        "2 fps": (gains(1, 1, 1), 2),
    }
    print_row([each.folder.name, *FIGURES], header=True)
    for name, (alter, fps) in cases.items():
        walks = each.walks(partial(altered_answers, each.bundle, alter, fps))
        print_row([name, *cells(score(walks))])


def enrolments(each: Enrolled) -> None:
    """Enrol all but one place, and then that place alone."""
    print()
    header = [
        "Place",
        "Left out: its visits called elsewhere",
        "Alone: found",
        "Alone: the rest refused",
    ]
    print_row(header, header=True)
    clips = sorted((each.folder / "enroll").iterdir())
    for clip in clips:
        counts = []
        for chosen in ([other for other in clips if other != clip], [clip]):
            with TemporaryDirectory() as scratch:
                home, folder = Path(scratch, "home"), Path(scratch, "clips")
                shutil.copytree(each.home, home)
                folder.mkdir()
                for path in chosen:
                    shutil.copyfile(path, folder / path.name)
                bundle = bundle_of(folder, home)
            labelled_as = each if len(chosen) > 1 else replace(each, bundle=bundle)
            counts.append(confusion(labelled_as.walks(partial(live_answers, bundle, fps=10))))
        pairs = [
            (counts[0], clip.stem, ELSEWHERE),
            (counts[1], clip.stem, clip.stem),
            (counts[1], ELSEWHERE, ELSEWHERE),
        ]
        print_row([clip.stem, *(f"{_share(*pair):.2f}" for pair in pairs)])


def _share(counts: Counter[tuple[str, str | None]], label: str, answer: str) -> float:
    return counts[label, answer] / sum(n for (truth, _), n in counts.items() if truth == label)


if __name__ == "__main__":
    logging.disable()  # labels that are not enrolled are the point here
    for enrolled in enrolled_sets("egolife_house"):
        conditions(enrolled)
        enrolments(enrolled)
