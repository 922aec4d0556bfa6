"""False positives at 95% recall: a descriptor for each point against one global descriptor.

python -m benchmarks.landmarks.descriptors

Both are learned from `photos` and tested on the Oxford scenes. Each real view of a point is held
out in turn; the point trains on its other real views and on warps of the first image.
"""

from collections import defaultdict
from itertools import chain

import numpy as np

from benchmarks.data import DATA
from benchmarks.landmarks.oxford import SEQUENCES, read_sequence
from hereabouts.export.landmarks.bases import (
    PATCH_PX,
    candidate_rings,
    learn_base,
    read_pairs,
    shipped_descriptors,
    worsen,
)
from hereabouts.export.landmarks.correspondence import (
    agree,
    correspond,
    random_view,
    sift_points,
    transfer,
)
from hereabouts.export.landmarks.per_point import fit_points
from hereabouts.models.arrays import Floats
from hereabouts.models.landmarks.descriptors import Descriptors, FittedPoints
from hereabouts.models.landmarks.patches import Pyramid, regions_of

POINTS, WARPS, STRANGERS = 400, 12, 60
Scores = dict[str, list[tuple[Floats, Floats]]]


def false_positives(scores: list[tuple[Floats, Floats]]) -> float:
    same, other = (np.concatenate(part) for part in zip(*scores, strict=True))
    return float(np.mean(other <= np.quantile(same, 0.95)))


def score_sequence(name: str, single: Descriptors, bases: Descriptors) -> Scores:
    rng = np.random.default_rng(0)
    images, homographies = read_sequence(name)
    real = len(images)
    for _ in range(WARPS):
        view, homography = random_view(images[0], rng)
        images.append(worsen(view, rng))
        homographies.append(homography)
    found = [sift_points(image) for image in images]
    expected = np.array([transfer(found[0], homography) for homography in homographies])
    partners = np.array([correspond(*pair, PATCH_PX) for pair in zip(expected, found, strict=True)])
    usable = (partners[1:real] >= 0).any(axis=0) & ((partners >= 0).sum(axis=0) >= 3)
    chosen = rng.permutation(np.flatnonzero(usable))[:POINTS]
    expected, partners = expected[:, chosen], partners[:, chosen]
    others = [rng.permutation(points)[:STRANGERS] for points in found]
    unsure = [
        agree(e[:, None], o, PATCH_PX, slack=2) for e, o in zip(expected, others, strict=True)
    ]
    pyramids = [Pyramid(image) for image in images]

    scores: Scores = defaultdict(list)
    for kind, describe in (("global", single), ("ten bases", bases)):
        views = np.stack(
            [
                describe(p, regions_of(f[i]))
                for p, f, i in zip(pyramids, found, partners, strict=True)
            ]
        )
        views[partners < 0] = np.nan
        strangers = [describe(p, regions_of(o)) for p, o in zip(pyramids, others, strict=True)]
        for test in range(1, real):
            rows = partners[test] >= 0
            if not rows.any():
                continue
            rest = [view for view in range(len(images)) if view != test]
            fitted = fit_points(
                views[rest][:, rows].swapaxes(0, 1),
                np.concatenate([strangers[view] for view in rest]),
                np.hstack([unsure[view][rows] for view in rest]),
            )
            plain = FittedPoints(views[0, rows], np.ones_like(fitted.weights))
            for label, points in ((kind, plain), (f"{kind}, fitted", fitted)):
                same = points.distances(views[test, rows]).diagonal()
                scores[label].append((same, points.distances(strangers[test])[~unsure[test][rows]]))
    return scores


def main() -> None:
    rings = list(chain.from_iterable(candidate_rings()))
    single = Descriptors([learn_base(read_pairs(DATA / "photos"), rings, pools=80, length=80)])
    table = {name: score_sequence(name, single, shipped_descriptors()) for name in SEQUENCES}
    kinds = list(table[SEQUENCES[0]])
    table["all"] = {kind: [s for scores in table.values() for s in scores[kind]] for kind in kinds}
    print("| Sequence | Matches |", " | ".join(kinds), "|")
    for name, scores in table.items():
        matches = sum(len(same) for same, _ in scores["global"])
        cells = (f"{false_positives(scores[kind]):.3%}" for kind in kinds)
        print(f"| {name} | {matches} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
