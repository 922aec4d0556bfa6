"""Accuracy in other light, and at other tilts and rates. The enrolment stays as it was."""

from collections import defaultdict

import cv2
import numpy as np

from benchmarks.places.altered import Alter, altered
from benchmarks.places.sets import FIGURES, Answer, cells, place_sets, print_row
from hereabouts.export.evaluate.scores import score
from hereabouts.models.features.warp import Warp
from hereabouts.models.lens import Lens

_WORN = "egolife_house"


def gains(blue: float, green: float, red: float) -> Alter:
    return lambda image: cv2.transform(image, np.diag([blue, green, red]))


def conditions(lens: Lens) -> dict[str, Answer]:
    def turned(*degrees: float) -> Answer:
        return altered(Warp(lens, lens, cv2.Rodrigues(np.radians(degrees))[0]))

    return {
        "As recorded": altered(gains(1, 1, 1)),
        "Half the brightness": altered(gains(0.5, 0.5, 0.5)),
        "Warm: red x1.15, blue x0.85": altered(gains(0.85, 1, 1.15)),
        "Cold: red x0.85, blue x1.15": altered(gains(1.15, 1, 0.85)),
        "Pitched 15 degrees up": turned(15, 0, 0),
        "Pitched 15 degrees down": turned(-15, 0, 0),
        "Rolled 15 degrees": turned(0, 0, 15),
        "1 fps": altered(gains(1, 1, 1), fps=1),
    }


def main() -> None:
    figures, worn = defaultdict(list), {}
    for each in place_sets():
        bundle = each.bundle()
        for name, answer in conditions(each.lens).items():
            figures[name].append(found := score(each.walks(bundle, answer)))
            if each.folder.name == _WORN:
                worn[name] = f"{found.accuracy:.3f}"
    print_row(["Walks", *FIGURES, _WORN], header=True)
    for name, row in figures.items():
        print_row([name, *cells(*row), worn.get(name, "-")])


if __name__ == "__main__":
    main()
