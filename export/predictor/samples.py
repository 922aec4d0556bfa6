"""Cut tracks into one described sample for each object and second."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from hereabouts.export.predictor.tracks import FlaggedTrack
from hereabouts.models.arrays import Bools, Floats, Ints
from hereabouts.models.objects.angles import histories_at, resample
from hereabouts.models.objects.boxes import around, centres, sizes
from hereabouts.models.objects.descriptor import describe

HORIZON_S = 5.0
# What a live tracker on another wearer does to boxes.
_JITTER = 0.04  # of the box's size
_DROPOUT = 0.04
_TILT_RAD = 0.08


@dataclass(frozen=True)
class Samples:
    recording: Ints
    track: Ints  # numbered through all the recordings
    t: Floats
    name: NDArray[np.str_]
    history: Floats  # (S, LAGS, 6)
    described: Floats  # (S, D)
    active: Bools
    passive: Bools  # seen and not in use, both now and a second ago
    next: Bools  # passive, and in use a second later
    due: Bools  # not in use, but in use within HORIZON_S
    ever_active: Bools  # of the whole track

    def __getitem__(self, which: Bools | Ints) -> "Samples":
        return Samples(*(getattr(self, field.name)[which] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def cut_samples(
    recordings: Sequence[Sequence[FlaggedTrack]], rough: np.random.Generator | None = None
) -> Samples:
    """Return the samples; with `rough`, as a live tracker would see them, of fewer objects."""
    parts: list[Samples] = []
    for recording, tracks in enumerate(recordings):
        for track in tracks:
            parts.append(_cut_track(recording, len(parts), track, rough))
    samples = Samples.joined(parts)
    # Users mark a few objects where ADL has dozens, so a rough scene is split into several.
    crowds = np.zeros(len(parts), int) if rough is None else rough.geometric(0.5, len(parts))
    keys = np.stack([samples.recording, crowds[samples.track], np.round(samples.t * 30)], axis=1)
    _, scene, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    order = np.argsort(scene.ravel(), kind="stable")
    crowding = counts[scene.ravel()[order]]
    groups = [order[crowding == count].reshape(-1, count) for count in np.unique(counts)]
    described = np.concatenate(
        [np.concatenate(describe(samples.history[group])) for group in groups]
    )
    rows = np.concatenate([group.ravel() for group in groups])
    return Samples(**{**vars(samples), "described": described[np.argsort(rows)]})


def _cut_track(
    recording: int, number: int, track: FlaggedTrack, rough: np.random.Generator | None
) -> Samples:
    # The first box of each second, so that tracks of one recording share their moments.
    rows = np.unique(np.floor(track.times + 1e-6), return_index=True)[1]
    t = track.times[rows]
    moments = t + np.array([[-1], [0], [1]])
    before, now, after = resample(track.times, track.active[:, None] * 1.0, moments)[..., 0]
    angles = track.angles if rough is None else _roughen(track.angles, rough)
    history = histories_at(track.times, angles, t).astype(np.float32)
    if rough is not None:
        history[:, 2:][rough.random(history[:, 2:, 0].shape) < _DROPOUT] = np.nan
    passive = (before == 0) & (now == 0)
    uses_s = np.append(track.times[track.active], np.inf)
    return Samples(
        recording=np.full(len(t), recording),
        track=np.full(len(t), number),
        t=t,
        name=np.full(len(t), track.name),
        history=history,
        described=np.empty((len(t), 0)),
        active=now > 0,
        passive=passive,
        next=passive & (after > 0),
        due=(now == 0) & (uses_s[np.searchsorted(uses_s, t)] - t < HORIZON_S + 1e-6),
        ever_active=np.full(len(t), track.active.any()),
    )


def _roughen(angles: Floats, rng: np.random.Generator) -> Floats:
    boxes, (shift, stretch) = angles[:, :4], rng.normal(0, _JITTER, (2, len(angles), 2))
    middles = centres(boxes) + shift * sizes(boxes) + (0, rng.normal(0, _TILT_RAD))
    return np.concatenate([around(middles, sizes(boxes) * np.exp(stretch)), angles[:, 4:]], axis=1)
