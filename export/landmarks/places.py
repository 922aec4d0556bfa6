"""Keep each place's most distinctive points."""

from collections.abc import Sequence

import numpy as np

from hereabouts.export.landmarks.views import Shot, fit_landmarks, follow, rough_distances
from hereabouts.models.landmarks.atlas import Eye, Landmarks

FRAMES_PER_PLACE = 16
POINTS_PER_FRAME = 200
_KEPT_PER_FRAME = 50
_STRANGERS = 600
_FOLLOWED_BONUS = 0.05


def learn_place(eye: Eye, shots: Sequence[Shot], rivals: Sequence[Shot]) -> Landmarks:
    """Choose and fit the points of a place's shots, in clip order, that its rivals' lack."""
    strangers = np.concatenate([shot.sight.descriptors for shot in rivals])
    chosen, followed, confusable = [], [], []
    for index, shot in enumerate(shots):
        beside = [shots[i].sight for i in (index - 1, index + 1) if 0 <= i < len(shots)]
        followed.append([(sight, follow(shot.sight, sight)) for sight in beside])
        apart = rough_distances(shot.sight.descriptors, strangers)
        # What stays put from frame to frame is likelier to be found again, and is no passer-by.
        steady = sum(partners >= 0 for _, partners in followed[-1])
        merit = apart.min(axis=1) + _FOLLOWED_BONUS * steady
        chosen.append(np.argsort(-merit)[:_KEPT_PER_FRAME])
        confusable.append(apart[chosen[-1]].argmin(axis=1))
    nearest = np.random.default_rng(0).permutation(np.unique(np.concatenate(confusable)))
    return fit_landmarks(eye, shots, chosen, followed, strangers[nearest[:_STRANGERS]])
