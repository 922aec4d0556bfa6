"""Learn, from one home's views, the space in which its cells are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places.embedding import PLAIN, Embedding, pooled
from hereabouts.models.places.features import COLUMNS, Features

DESCRIPTOR_LENGTH = 128
# The length that each group has in a cell's descriptor, before the learned metric.
CELL_WEIGHTS = {"middle": 0.7, "deep": 0.7, "colour": 0.3, "palette": 0.35, "gradients": 0.15}
# And in the logistic head's input, where training sets the final weights.
SUMMARY_WEIGHTS = {"scene": 1.0, "colour": 0.0, "palette": 0.4, "gradients": 0.15}


def fit_embedding(
    samples: Sequence[Features], cell_weights: Floats, without: Sequence[str] = ()
) -> Embedding:
    """Fit to an equal sample of the views of each class.

    `without` names feature groups to leave out, for comparisons.
    """
    cells = np.concatenate([views.cells for views in samples])
    rows = cells.reshape(-1, cells.shape[-1])
    summaries = np.concatenate([pooled(views, cell_weights) for views in samples])
    embedding = Embedding(
        cell_weights,
        cell_mean=rows.mean(0),
        whiten_middle=_whitening(rows[:, COLUMNS["middle"]], 0.1),
        whiten_deep=_whitening(rows[:, COLUMNS["deep"]], 0.1),
        projection=_balance(rows, _less(CELL_WEIGHTS, without)),
        summary_mean=summaries.mean(0),
        summary_scale=_summary_scale(summaries, _less(SUMMARY_WEIGHTS, without)),
    )
    # Directions in which two sightings of one thing differ count for less.
    balanced = [embedding.whitened(views.cells) @ embedding.projection for views in samples]
    metric = _whitening(np.concatenate([_differences(views) for views in balanced]), 0.5)
    spread = np.cov((np.concatenate(balanced).reshape(rows.shape) @ metric).T)
    axes = np.linalg.eigh(spread)[1][:, -DESCRIPTOR_LENGTH:].astype(np.float32)
    embedding = replace(embedding, projection=embedding.projection @ metric @ axes)
    # Unit length on average, so that thresholds mean the same in every home.
    squares = [np.square(embedding.descriptors(views)).sum(-1).mean() for views in samples]
    return replace(embedding, projection=embedding.projection / np.sqrt(np.mean(squares) + 1e-9))


def _less(weights: Mapping[str, float], without: Sequence[str]) -> dict[str, float]:
    return {name: 0.0 if name in without else weight for name, weight in weights.items()}


def _whitening(rows: Floats, shrinkage: float) -> Floats:
    """Return a matrix that evens out the rows' variances; `shrinkage` spares the faintest."""
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    whitening = axes / np.sqrt(variances + shrinkage * variances.mean() + 1e-9)
    return whitening.astype(np.float32)


def _balance(rows: Floats, weights: Mapping[str, float]) -> Floats:
    """Return the block-diagonal matrix that gives each group its weight."""
    matrix = np.zeros((rows.shape[1],) * 2, np.float32)
    for name, columns in COLUMNS.items():
        group = rows[:, columns]
        block = np.eye(group.shape[1], dtype=np.float32)
        if name in ("colour", "gradients"):
            block = _whitening(group, 0.001) / np.sqrt(group.shape[1])
        elif name == "palette":
            block /= np.sqrt(group.var(0).sum() + 1e-9)
        matrix[columns, columns] = weights[name] * block
    return matrix


def _summary_scale(summaries: Floats, weights: Mapping[str, float]) -> Floats:
    variances = summaries.var(0)
    scale = np.zeros_like(variances)
    shift = len(scale) - COLUMNS["gradients"].stop
    for name, weight in weights.items():
        start, stop = (0, shift + PLAIN.start)
        if name != "scene":
            start, stop = COLUMNS[name].start + shift, COLUMNS[name].stop + shift
        scale[start:stop] = weight / np.sqrt(variances[start:stop].sum() + 1e-9)
    return scale


def _differences(views: Floats) -> Floats:
    """Return how cells of some views differ from their nearest in the other views of a class."""
    ones, others = (half.reshape(-1, views.shape[-1]) for half in (views[::2], views[1::2]))
    ones = ones[::4]
    return ones - others[(ones @ others.T - 0.5 * np.square(others).sum(1)).argmax(1)]
