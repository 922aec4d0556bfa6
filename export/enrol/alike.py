"""Find the places that look alike."""

from collections.abc import Sequence

import numpy as np

from hereabouts.models.places.evidence import mean_gain
from hereabouts.models.places.features import Features
from hereabouts.models.places.scorer import Scorer

_ALIKE_ABOVE = 0.48  # of the gain that each has in its own memory
_FRAMES = 8


def alike_pairs(scorer: Scorer, frames: Sequence[Features]) -> list[tuple[int, int]]:
    """Return pairs of memories, the most alike first, given frames that each was learned from."""
    gains = np.zeros((len(frames),) * 2)
    for place, own in enumerate(frames):
        for index in range(0, len(own), len(own) // _FRAMES + 1):
            scores = scorer(own[index], favoured=place)
            gains[place, scores.candidates] += mean_gain(scores.matches.gains, scorer.cell_weights)
    shares = gains / (gains.diagonal()[:, None] + 1e-9)
    likeness = (shares + shares.T) / 2
    pairs = [(a, b) for a, b in np.argwhere(likeness > _ALIKE_ABOVE).tolist() if a < b]
    return sorted(pairs, key=lambda pair: -likeness[pair])
