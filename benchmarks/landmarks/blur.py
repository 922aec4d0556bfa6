"""ROC area of geometric blur against SIFT, by the protocol of Westlake's section 3.2.

python -m benchmarks.landmarks.blur
"""

from collections import defaultdict

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.landmarks.oxford import SEQUENCES, read_sequence
from hereabouts.export.landmarks.blur import blurred_descriptors, uncertainty
from hereabouts.export.landmarks.correspondence import agree, correspond, from_keypoints, transfer
from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.landmarks.patches import SIDE

POINTS, PAIRS_PER_IMAGE = 3000, 400
# Table 3.2, in the order of SEQUENCES. The thesis calls "wall" bricks.
PUBLISHED = {
    "SIFT": (0.974, 0.983, 0.981, 0.970, 0.954, 0.983, 0.949, 0.992),
    "hog-gb": (0.965, 0.988, 0.989, 0.983, 0.961, 0.981, 0.958, 0.993),
    "hog-gb-16": (0.955, 0.991, 0.993, 0.990, 0.966, 0.982, 0.971, 0.997),
    "patch-gb-16": (0.951, 0.989, 0.991, 0.969, 0.944, 0.984, 0.979, 0.997),
    "hog-none": (0.944, 0.955, 0.967, 0.944, 0.924, 0.952, 0.900, 0.981),
    "hog-none-16": (0.947, 0.964, 0.973, 0.957, 0.933, 0.966, 0.918, 0.988),
    "patch-none-16": (0.955, 0.984, 0.986, 0.953, 0.943, 0.978, 0.967, 0.994),
}


def describe(grey: Image, sift: Floats, points: Floats, rows: Ints) -> dict[str, Floats]:
    points = points[rows]
    covariances = uncertainty(grey, points)
    described = {
        "SIFT": sift[rows],
        "RootSIFT": np.sqrt(sift[rows] / sift[rows].sum(axis=1)[:, None]),
    }
    for features in ("hog", "hog-16", "patch-16"):
        lifting, dash, size = features.partition("-")
        for pooling, samples in (("gb", 100), ("none", 1)):
            described[f"{lifting}-{pooling}{dash}{size}"] = blurred_descriptors(
                grey, points, covariances, features, samples=samples
            )
    return described


def roc_areas(name: str) -> dict[str, float]:
    rng = np.random.default_rng(0)
    images, homographies = read_sequence(name)
    detected = [cv2.SIFT.create().detectAndCompute(image, None) for image in images]
    points = [from_keypoints(keypoints) for keypoints, _ in detected]
    pool = rng.permutation(len(points[0]))[:POINTS]
    first = describe(images[0], detected[0][1], points[0], pool)
    points[0] = points[0][pool]
    scores: dict[str, list[float]] = defaultdict(list)
    labels = []
    for view in range(1, len(images)):
        expected = transfer(points[0], homographies[view])
        partners = correspond(expected, points[view], SIDE)
        same = rng.permutation(np.flatnonzero(partners >= 0))[:PAIRS_PER_IMAGE]
        ours, theirs = (rng.integers(len(points[i]), size=2 * len(same)) for i in (0, view))
        other = np.flatnonzero(~agree(expected[ours], points[view][theirs], SIDE, slack=2))[
            : len(same)
        ]
        if not len(same):
            continue
        rows = np.r_[partners[same], theirs[other]]
        for kind, second in describe(images[view], detected[view][1], points[view], rows).items():
            scores[kind] += [
                *-np.linalg.norm(first[kind][np.r_[same, ours[other]]] - second, axis=1)
            ]
        labels += [True] * len(same) + [False] * len(other)
    return {kind: roc_auc_score(labels, values) for kind, values in scores.items()}


def main() -> None:
    print("| Sequence |", " | ".join(PUBLISHED), "| RootSIFT |")
    for index, name in enumerate(SEQUENCES):
        areas = roc_areas(name)
        cells = (f"{areas[kind]:.3f} ({row[index]:.3f})" for kind, row in PUBLISHED.items())
        print(f"| {name} |", " | ".join(cells), f"| {areas['RootSIFT']:.3f} |", flush=True)


if __name__ == "__main__":
    main()
