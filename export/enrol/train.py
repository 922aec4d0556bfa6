"""Fit everything that tells places apart, and find how alike they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from hereabouts.export.enrol.fit_embedding import fit_embedding
from hereabouts.export.enrol.fit_head import fit_head
from hereabouts.export.enrol.views import Views, sample_views
from hereabouts.export.network.graph import pack_graph
from hereabouts.export.network.quantise import int8_network
from hereabouts.models.arrays import Floats
from hereabouts.models.bundle import pack_arrays
from hereabouts.models.places.head import PlaceHead

# Each is shared among the classes, down to a least number for one.
_SAMPLE_VIEWS, _LEAST_SAMPLE = 900, 16
_TRIAL_VIEWS, _LEAST_TRIAL = 800, 8
_ALIKE_WITHIN = 0.125  # of familiarity


@dataclass(frozen=True)
class Trained:
    parts: dict[str, bytes]
    alike: list[tuple[int, int]]  # pairs of classes, the most alike first


@threadpool_limits.wrap(1)  # on matrices this small, idle threads cost more than they give
def train_places(
    classes: Sequence[Views], cell_weights: Floats, without: Sequence[str] = ()
) -> Trained:
    """Train on the views of two or more classes. `without` is as for `fit_embedding`."""
    sample_count = max(_SAMPLE_VIEWS // len(classes), _LEAST_SAMPLE)
    trial_count = max(_TRIAL_VIEWS // len(classes), _LEAST_TRIAL)
    samples = [sample_views(views, sample_count) for views in classes]
    embedding = fit_embedding(samples, cell_weights, without)
    graph = fit_head(classes, embedding)
    head = PlaceHead(embedding, int8_network(graph))
    # Leave each class out in turn: to all the others, its views are those of a stranger.
    levels, gaps = [], []
    for index, sample in enumerate(samples):
        trial = sample[:trial_count]
        familiarity = np.array([head(trial[view]).familiarity for view in range(len(trial))])
        gaps.append(np.median(familiarity[:, [index]] - familiarity, axis=0))
        levels.append(np.median(np.delete(familiarity, index, axis=1).max(1)))
    apart = (np.array(gaps) + np.transpose(gaps)) / 2
    pairs = [(a, b) for a, b in np.argwhere(apart < _ALIKE_WITHIN).tolist() if a < b]
    parts = {
        "places.graph": pack_graph(graph),
        "places.npz": pack_arrays({**vars(embedding), "stranger_levels": np.array(levels)}),
    }
    return Trained(parts, sorted(pairs, key=lambda pair: apart[pair]))
