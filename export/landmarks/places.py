"""Keep each place's most distinctive points."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from hereabouts.export.clips import Clip
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.landmarks.bases import shipped_descriptors
from hereabouts.export.landmarks.views import Shot, fit_landmarks, follow, rough_distances
from hereabouts.export.progress import progress
from hereabouts.models.bundle import Manifest, pack_arrays
from hereabouts.models.landmarks.atlas import Eye, Landmarks
from hereabouts.models.landmarks.tie_breaker import LANDMARKS

Which = Literal["alike", "all", "none"]

_FRAMES_PER_S, _FRAMES_PER_CLIP, _FRAMES_PER_PLACE = 3, 16, 32
_POINTS_PER_FRAME = 150
_RIVAL_FRAMES = 96
_KEPT_PER_FRAME = 40
_STRANGERS = 600
_FOLLOWED_BONUS = 0.05


def landmark_parts(
    manifest: Manifest, clips: Sequence[Clip], alike: Sequence[tuple[int, int]], which: Which
) -> dict[str, bytes]:
    """Return the bundle's part for the places in `alike` pairs, or for all, or nothing."""
    count = len(manifest.places)
    pairs = {"alike": alike, "all": combinations(range(count), 2), "none": ()}[which]
    rivals: dict[int, list[int]] = defaultdict(list)
    for first, second in pairs:
        if second < count:  # not `elsewhere`
            rivals[first].append(second)
            rivals[second].append(first)
    if not rivals:
        return {}
    eye = Eye(manifest.lens, shipped_descriptors())
    shots = {
        place: _shots(eye, manifest, [c for c in clips if c.place == manifest.places[place]])
        for place in progress(rivals, "Finding points", "place")
    }
    arrays = eye.describe.arrays()
    for place, others in progress(rivals.items(), "Learning landmarks", "place"):
        theirs = _thinned([shot for other in others for shot in shots[other]], _RIVAL_FRAMES)
        if shots[place] and theirs:
            arrays |= learn_place(eye, shots[place], theirs).arrays(f"{place}.")
    return {LANDMARKS: pack_arrays(arrays)}


def _shots(eye: Eye, manifest: Manifest, clips: Sequence[Clip]) -> list[Shot]:
    shots = (
        Shot.take(eye, frame.image, _POINTS_PER_FRAME)
        for clip in clips
        for frame in spread_frames(clip, manifest.lens, _FRAMES_PER_S, _FRAMES_PER_CLIP)
    )
    return _thinned([shot for shot in shots if len(shot.sight.points)], _FRAMES_PER_PLACE)


def _thinned(shots: list[Shot], most: int) -> list[Shot]:
    return shots[:: (len(shots) - 1) // most + 1 or 1]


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
