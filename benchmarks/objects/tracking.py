"""CLEAR MOT scores of the tracker on MOT15, from the detections of the SORT paper.

python -m benchmarks.objects.tracking
"""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.data import DATA
from hereabouts.models.arrays import Floats
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import Detections, from_corner, overlaps, to_corner
from hereabouts.models.objects.tracker import Tracker

FPS = 25


@dataclass(frozen=True)
class Clear:
    mota: float
    false: int
    missed: int
    switches: int


def read_rows(path: Path) -> Floats:
    """Return rows of frame, id, x, y, width, height and score."""
    return np.loadtxt(path, delimiter=",")[:, :7]


def track(detections: Floats, every: int = 1) -> Floats:
    """Return the tracker's rows when it is given the detections of one frame in `every`."""
    tracker, rows = Tracker(Lens.from_fov((640, 480), 60)), []
    for frame in range(1, int(detections[:, 0].max()) + 1):
        tracker.advance(frame / FPS)
        if (frame - 1) % every == 0:
            found = detections[detections[:, 0] == frame]
            kinds = np.zeros(len(found), int)
            tracker.update(Detections(from_corner(found[:, 2:6]), found[:, 6], kinds))
        rows += [(frame, shown.number, *to_corner(shown.box)) for shown in tracker.shown]
    return np.array(rows)


def score(truth: Floats, answers: Floats) -> Clear:
    """Count errors as Bernardin and Stiefelhagen (2008) do, at an overlap of a half."""
    partners: dict[float, float] = {}
    matches = switches = 0
    for frame in np.unique(truth[:, 0]):
        real, given = truth[truth[:, 0] == frame], answers[answers[:, 0] == frame]
        fits = overlaps(from_corner(real[:, None, 2:6]), from_corner(given[:, 2:6]))
        known = np.array([partners.get(person, -1) for person in real[:, 1]])
        # Standing pairs come first, then the number of pairs, then their overlap.
        worth = (fits >= 0.5) * (1e4 * (known[:, None] == given[:, 1]) + 1e2 + fits)
        for row, column in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            if worth[row, column]:
                matches += 1
                switches += int(known[row] not in (-1, given[column, 1]))
                partners[real[row, 1]] = given[column, 1]
    false, missed = len(answers) - matches, len(truth) - matches
    return Clear(1 - (false + missed + switches) / len(truth), false, missed, switches)


def main() -> None:
    print("| Sequence | Detections a second | MOTA | False | Missed | Switches | ms a frame |")
    for name in ("TUD-Campus", "TUD-Stadtmitte"):
        truth, detections = (read_rows(DATA / "mot15" / name / f) for f in ("gt.txt", "det.txt"))
        for every in (1, 5):
            started = time.process_time()
            answers = track(detections, every)
            cost_ms = (time.process_time() - started) * 1000 / truth[:, 0].max()
            clear = score(truth, answers)
            print(
                f"| {name} | {FPS // every} | {clear.mota * 100:.1f} | {clear.false} "
                f"| {clear.missed} | {clear.switches} | {cost_ms:.2f} |"
            )


if __name__ == "__main__":
    main()
