"""The trajectory descriptors and the forest of Furnari's chapter 3."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from hereabouts.export.predictor.tracks import ADL_LENS
from hereabouts.models.arrays import Bools, Floats
from hereabouts.models.objects.boxes import areas, centres

FRAMES = 30


def descriptors(histories: Floats) -> dict[str, Floats]:
    """Return each descriptor of figure 3.7 for the last second of ADL histories.

    The thesis filled in the frames between boxes by tracking in the video; here they are
    interpolated. ADL's assumed lens is equidistant, so angles scale back to shares of the frame.
    """
    scale = np.tile(np.divide(ADL_LENS.focal_px, ADL_LENS.image_size), 2)
    boxes = np.linspace(histories[:, 1, :4], histories[:, 0, :4], FRAMES, axis=1) * scale
    steps, area = np.diff(centres(boxes), axis=1), areas(boxes)
    travelled = np.linalg.norm(steps, axis=2).sum(axis=1, keepdims=True)
    places, steps = centres(boxes).reshape(len(boxes), -1), steps.reshape(len(boxes), -1)
    return {
        "Motion magnitude": travelled,
        "Relative trajectory": steps / np.maximum(travelled, 1e-9),
        "Absolute trajectory": places,
        "Absolute + differential positions": np.hstack([places, steps]),
        "Absolute + scale": np.hstack([places, area]),
        "Full descriptor (3.1)": np.hstack([places, area, steps, np.diff(area, axis=1)]),
    }


def forest_scores(train: Floats, used: Bools, test: Floats) -> Floats:
    """Score `test` with a forest trained on as many passive trajectories as active ones."""
    if train.shape[1] == 1:
        return test[:, 0]  # a single number is thresholded as it is
    passive = np.random.default_rng(0).choice(np.flatnonzero(~used), used.sum(), replace=False)
    rows = np.concatenate([np.flatnonzero(used), passive])
    forest = RandomForestClassifier(100, random_state=0).fit(train[rows], used[rows])
    return forest.predict_proba(test)[:, 1]
