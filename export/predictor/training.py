"""Fit the boosted trees, and flatten them into arrays that need no scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from hereabouts.export.predictor.samples import Samples, cut_samples
from hereabouts.export.predictor.tracks import FlaggedTrack
from hereabouts.models.arrays import Bools, Floats
from hereabouts.models.objects.predictor import HABIT_COLUMNS, Habits, Predictor, Trees

_DEPTH = 5
_NEXT_TREES = 300
_USE_TREES = 80
_USE_SAMPLES = 30_000
# Passive seconds weigh this much for each use, which sets what a score of a half means.
_PASSIVE_PER_USE = 6
_USED_TRACK_WEIGHT = 0.15
_PRIOR_SAMPLES = 10


@dataclass(frozen=True)
class Lessons:
    """Clean and roughened samples, thinned to those that matter."""

    samples: Samples
    weights: Floats  # for learning what is next; 0 where a sample is not used for that
    for_use: Bools  # used for learning what is in use

    def __getitem__(self, which: Bools) -> "Lessons":
        return Lessons(self.samples[which], self.weights[which], self.for_use[which])


def prepare(recordings: Sequence[Sequence[FlaggedTrack]]) -> Lessons:
    rng = np.random.default_rng(0)
    samples = [cut_samples(recordings), cut_samples(recordings, rough=rng)]
    weights = np.concatenate([_weights(copy) for copy in samples])
    chance = np.minimum(3 * weights, 1)
    weights = weights / np.maximum(chance, 1e-12) * (rng.random(len(weights)) < chance)
    for_use = rng.random(len(weights)) < _USE_SAMPLES / len(weights)
    return Lessons(Samples.joined(samples), weights, for_use)[(weights > 0) | for_use]


def _weights(samples: Samples) -> Floats:
    # Each track counts once however long it stays in view, as each gives one event at most.
    idle = samples.passive & ~samples.next
    weights = np.where(samples.ever_active, _USED_TRACK_WEIGHT, 1.0) * idle
    weights /= np.maximum(np.bincount(samples.track, idle), 1)[samples.track]
    return samples.next + weights * _PASSIVE_PER_USE * samples.next.sum() / max(weights.sum(), 1e-9)


def fit_predictor(lessons: Lessons, by_name: bool = False) -> Predictor:
    samples, weighed = lessons.samples, lessons.weights > 0
    habits = Habits(np.array([], str), np.empty((0, 5)))
    if by_name:
        habits = _learn_habits(samples[weighed])
    described = habits.extend(samples.described, samples.name.tolist())
    next_model = fit_trees(
        described[weighed], samples.next[weighed], _NEXT_TREES, lessons.weights[weighed]
    )
    use_model = fit_trees(described[lessons.for_use], samples.active[lessons.for_use], _USE_TREES)
    return Predictor(flatten(next_model), flatten(use_model), habits)


def _learn_habits(samples: Samples) -> Habits:
    names, kinds = np.unique(samples.name, return_inverse=True)
    members = kinds == np.arange(len(names) + 1)[:, None]  # the last row has none
    used, shapes = members & samples.next, samples.described[:, HABIT_COLUMNS]

    def shrunk(sums: Floats, counts: Floats) -> Floats:
        overall = sums.sum(axis=0) / counts.sum()
        return (sums + _PRIOR_SAMPLES * overall) / (counts[:, None] + _PRIOR_SAMPLES)

    uses = used.sum(axis=1)
    table = np.hstack([shrunk(uses[:, None], members.sum(axis=1)), shrunk(used @ shapes, uses)])
    return Habits(names, table.astype(np.float32))


def fit_trees(
    described: Floats, wanted: Bools, count: int, weights: Floats | None = None
) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(
        max_iter=count,
        learning_rate=10 / count,
        max_depth=_DEPTH,
        min_samples_leaf=int(np.clip(wanted.sum() // 10, 5, 60)),
        l2_regularization=10,
        max_features=0.15,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    ).fit(described, wanted, sample_weight=weights)


def flatten(model: HistGradientBoostingClassifier) -> Trees:
    """Lay the trees out complete; an early leaf is repeated under cuts that nothing passes."""
    # scikit-learn has no public view of these trees. A test compares the two sets of scores.
    nodes = [stage[0].nodes for stage in model._predictors]
    columns, cuts, leaves = [], [], []
    for tree in nodes:
        level, inner = tree[:1], []
        at = np.zeros(1, int)
        for _ in range(_DEPTH):
            inner.append(level)
            children = np.stack([level["left"], level["right"]], axis=1)
            at = np.where(level["is_leaf"][:, None], at[:, None], children).ravel()
            level = tree[at]
        splits = np.concatenate(inner)
        columns.append(splits["feature_idx"])
        cuts.append(np.where(splits["is_leaf"], np.inf, splits["num_threshold"]))
        leaves.append(level["value"] + model._baseline_prediction.item() / len(nodes))
    exact = np.array(cuts)
    # Rounding down keeps every float32 value on the side of the cut where it was.
    rounded = exact.astype(np.float32)
    rounded = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return Trees(np.array(columns, np.uint8), rounded, np.array(leaves, np.float32))
