"""Keep each place's most distinctive points."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from hereabouts.export.clips import Clip
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.home import read_home
from hereabouts.export.landmarks.bases import shipped_descriptors
from hereabouts.export.landmarks.views import Shot, fit_landmarks, follow, rough_distances, thinned
from hereabouts.export.progress import on_all_cores
from hereabouts.models.arrays import Floats
from hereabouts.models.bundle import Manifest, pack_arrays, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.features.checks import check_choice
from hereabouts.models.landmarks.atlas import Eye, Landmarks
from hereabouts.models.landmarks.tie_breaker import LANDMARKS, arrays_of

Which = Literal["alike", "all", "none"]

_RECIPE = 3  # raise it whenever the same clips would give other landmarks
_FRAMES_PER_S, _FRAMES_PER_CLIP, _FRAMES_PER_PLACE = 3, 16, 32
_POINTS_PER_FRAME = 150
# With more rivals, too few frames of each would be left to show what they share with a place.
_MOST_RIVALS, _RIVAL_FRAMES = 4, 64
_KEPT_PER_FRAME = 40
_STRANGERS = 600
_FOLLOWED_BONUS = 0.05


def find_rivals(count: int, alike: Sequence[tuple[int, int]], which: Which) -> dict[int, list[int]]:
    """Return the places, of `count`, that get landmarks, and those that each must be told from.

    `alike` holds pairs of places, the most alike first.
    """
    check_choice(which, Which)
    pairs = {"alike": alike, "all": [*alike, *combinations(range(count), 2)], "none": ()}[which]
    rivals: dict[int, list[int]] = defaultdict(list)
    for first, second in dict.fromkeys(pairs):
        if second < count:  # not `elsewhere`
            rivals[first].append(second)
            rivals[second].append(first)
    return {place: sorted(others[:_MOST_RIVALS]) for place, others in rivals.items()}


def landmark_parts(
    manifest: Manifest,
    clips: Sequence[Clip],
    fingerprints: Sequence[str],
    rivals: Mapping[int, Sequence[int]],
    home: Path,
) -> dict[str, bytes]:
    """Return the bundle's part, if any. What `home` learned from the same clips is kept."""
    if not rivals:
        return {}
    eye = Eye(manifest.lens, shipped_descriptors())
    arrays, earlier = eye.describe.arrays(), _earlier(home)
    own = [[i for i, clip in enumerate(clips) if clip.place == name] for name in manifest.places]
    recipe = pack_arrays(arrays) + msgspec.json.encode([_RECIPE, manifest.lens])

    def key(place: int) -> str:
        footage = [[fingerprints[i] for i in own[each]] for each in (place, *rivals[place])]
        return hashlib.sha256(recipe + msgspec.json.encode(footage)).hexdigest()

    def shoot(place: int) -> Sequence[Shot]:
        return _shots(eye, manifest, [clips[i] for i in own[place]])

    def learn(place: int) -> dict[str, Floats]:
        theirs = thinned([shot for other in rivals[place] for shot in shots[other]], _RIVAL_FRAMES)
        return learn_place(eye, shots[place], theirs).arrays() if shots[place] and theirs else {}

    keys = {place: key(place) for place in sorted(rivals)}
    new = [place for place in keys if keys[place] not in earlier]
    needed = sorted({each for place in new for each in (place, *rivals[place])})
    shots = dict(zip(needed, on_all_cores(shoot, needed, "Finding points"), strict=True))
    fresh = dict(zip(new, on_all_cores(learn, new, "Learning landmarks"), strict=True))
    for place, own_key in keys.items():
        learned = fresh[place] | {"key": np.array(own_key)} if place in fresh else earlier[own_key]
        arrays |= {f"{place}.{name}": array for name, array in learned.items()}
    return {LANDMARKS: pack_arrays(arrays)}


def _earlier(home: Path) -> dict[str, dict[str, Floats]]:
    """Return the arrays of each place that the home has landmarks for, by their key."""
    try:
        bundle = read_home(home)
        arrays = unpack_arrays(bundle.part(LANDMARKS))
    except HereaboutsError:
        return {}
    places = (arrays_of(place, arrays) for place in range(len(bundle.manifest.places)))
    return {str(own["key"]): own for own in places if "key" in own}


def _shots(eye: Eye, manifest: Manifest, clips: Sequence[Clip]) -> Sequence[Shot]:
    shots = (
        Shot.take(eye, frame.image, _POINTS_PER_FRAME)
        for clip in clips
        for frame in spread_frames(clip, manifest.lens, _FRAMES_PER_S, _FRAMES_PER_CLIP)
    )
    return thinned([shot for shot in shots if len(shot.seen.points)], _FRAMES_PER_PLACE)


def learn_place(eye: Eye, shots: Sequence[Shot], rivals: Sequence[Shot]) -> Landmarks:
    """Choose and fit the points of a place's shots, in clip order, that its rivals' lack."""
    strangers = np.concatenate([shot.seen.descriptors for shot in rivals], dtype=np.float32)
    chosen, followed, confusable = [], [], []
    for index, shot in enumerate(shots):
        beside = [shots[i].seen for i in (index - 1, index + 1) if 0 <= i < len(shots)]
        followed.append([(seen, follow(shot.seen, seen)) for seen in beside])
        apart = rough_distances(shot.seen.descriptors, strangers)
        # What stays put from frame to frame is likelier to be found again, and is no passer-by.
        steady = sum(partners >= 0 for _, partners in followed[-1])
        merit = apart.min(axis=1) + _FOLLOWED_BONUS * steady
        chosen.append(np.argsort(-merit)[:_KEPT_PER_FRAME])
        confusable.append(apart[chosen[-1]].argmin(axis=1))
    nearest = np.random.default_rng(0).permutation(np.unique(np.concatenate(confusable)))
    return fit_landmarks(eye, shots, chosen, followed, strangers[nearest[:_STRANGERS]])
