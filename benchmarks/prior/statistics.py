"""The embedding and the background, from enrolment clips alone. Every home counts the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from benchmarks.prior.footage import Footage
from hereabouts.models.arrays import Floats, unit_length
from hereabouts.models.places.embedding import Embedding, in_context, pooled
from hereabouts.models.places.features import GROUPS
from hereabouts.models.places.memory import clusters

DESCRIPTOR_LENGTH, SUMMARY_LENGTH, CENTRES = 192, 256, 768
# For each group of columns: its length before the learned metric, and its whitening's shrinkage.
CELL_GROUPS = {
    "middle": (0.7, 0.1),
    "deep": (0.7, 0.1),
    "colour": (0.2, 0.1),
    "palette": (0.35, 3.0),
    "gradients": (0.15, 0.1),
}
_SUMMARY_GROUPS = {"scene": (1.0, 2.0), "colour": (0.1, 1.0), "palette": (0.25, 1.0)}
_HOMES_PER_CENTRE, _CELLS_PER_HOME = 4, 6


@dataclass(frozen=True)
class Sample:
    """Of one home."""

    cells: Floats
    differences: Floats  # the second moment of those between two sightings of one thing
    summaries: Floats

    @classmethod
    def of(cls, sets: Sequence[Footage]) -> "Sample":
        clips = [(own[0][:], each.layout.weights) for each in sets for own in each.clips.values()]
        rng, columns = np.random.default_rng(0), sum(GROUPS.values())
        places = [in_context(views, weights) for views, weights in clips]
        cells = rng.permutation(np.vstack([p.reshape(-1, columns) for p in places]))[:2400]
        mean, balance = cells.mean(0), _balance(np.cov(cells.T), GROUPS, CELL_GROUPS)
        differences = []
        for place in places:
            ones, others = place[::8].reshape(-1, columns)[::2], place[3::8].reshape(-1, columns)
            first, second = (unit_length((rows - mean) @ balance) for rows in (ones, others))
            differences.append(ones - others[(first @ second.T).argmax(1)])
        rows = np.vstack(differences)
        summaries = rng.permutation(np.vstack([pooled(*clip) for clip in clips]))[:400]
        return cls(cells, rows.T @ rows / len(rows), summaries)


def fit_embedding(homes: Sequence[Sample]) -> Embedding:
    cells = np.vstack([home.cells for home in homes])
    spread = np.cov(cells.T)
    projection = _balance(spread, GROUPS, CELL_GROUPS)
    # Directions in which two sightings of one thing differ count for less.
    differences = np.mean([home.differences for home in homes], axis=0)
    projection = projection @ _whitening(projection.T @ differences @ projection, 0.2)
    summaries = np.vstack([home.summaries for home in homes])
    widths = {"scene": 960} | {name: GROUPS[name] for name in [*GROUPS][2:]}
    summary_spread = np.cov(summaries.T)
    summary_projection = _balance(summary_spread, widths, _SUMMARY_GROUPS)
    return Embedding(
        cells.mean(0),
        _principal(projection, spread, DESCRIPTOR_LENGTH),
        summaries.mean(0),
        _principal(summary_projection, summary_spread, SUMMARY_LENGTH),
    )


def fit_background(homes: Sequence[Sample], embedding: Embedding) -> Floats:
    """Return centres that each average the nearest cells of several homes, so none is one's own."""
    by_home = [embedding.cells(home.cells) for home in homes]
    centres, _ = clusters(np.vstack([cells[::2] for cells in by_home]), CENTRES)
    nearest = [np.argpartition(-centres @ cells.T, _CELLS_PER_HOME, axis=1) for cells in by_home]
    means = unit_length(
        np.array([c[n[:, :_CELLS_PER_HOME]].sum(1) for c, n in zip(by_home, nearest, strict=True)])
    )
    closest = np.argsort(-(means * centres).sum(-1), axis=0)[:_HOMES_PER_CENTRE]
    return unit_length(np.take_along_axis(means, closest[..., None], 0).sum(0))


def _whitening(spread: Floats, shrinkage: float) -> Floats:
    """Return a matrix that evens out the variances; `shrinkage` spares the faintest."""
    variances, axes = np.linalg.eigh(spread)
    return axes / np.sqrt(variances + shrinkage * variances.mean())


def _balance(
    spread: Floats, widths: Mapping[str, int], groups: Mapping[str, tuple[float, float]]
) -> Floats:
    """Return the block-diagonal matrix that whitens each group and gives it its length."""
    blocks, start = [], 0
    for name, width in widths.items():
        own, start = spread[start : start + width, start : start + width], start + width
        length, shrinkage = groups.get(name, (0.0, 1.0))
        whitening = _whitening(own, shrinkage)
        blocks.append(length * whitening / np.sqrt(np.trace(whitening.T @ own @ whitening)))
    return block_diag(*blocks).astype(np.float32)


def _principal(projection: Floats, spread: Floats, count: int) -> Floats:
    axes = np.linalg.eigh(projection.T @ spread @ projection)[1][:, -count:]
    return (projection @ axes).astype(np.float32)
