"""Find the places that look alike."""

from collections.abc import Sequence

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places.features import Features
from hereabouts.models.places.scorer import Scorer

_ALIKE_ABOVE = 0.48  # of the gain that each has in its own memory
_FRAMES = 8


def alike_pairs(scorer: Scorer, frames: Sequence[Features]) -> list[tuple[int, int]]:
    """Return pairs of memories, the most alike first, given frames that each was learned from."""
    shares = np.array([_shares(scorer, own, at, len(frames)) for at, own in enumerate(frames)])
    likeness = (shares + shares.T) / 2
    pairs = [(a, b) for a, b in np.argwhere(likeness > _ALIKE_ABOVE).tolist() if a < b]
    return sorted(pairs, key=lambda pair: -likeness[pair])


def most_alike(scorer: Scorer, frames: Features, memory: int, memories: int) -> int | None:
    """Return the other memory, if any, that is very like some frames which one has just learned."""
    shares = _shares(scorer, frames, memory, memories)
    shares[memory] = 0
    return int(shares.argmax()) if shares.max() > _ALIKE_ABOVE else None


def _shares(scorer: Scorer, frames: Features, memory: int, memories: int) -> Floats:
    """Return the gain of some frames in each memory, as a share of that in their own."""
    gains = np.zeros(memories)
    for index in range(0, len(frames), len(frames) // _FRAMES + 1):
        scores = scorer(frames[index], favoured=memory)
        gains[scores.candidates] += scores.matches.gain
    return gains / (gains[memory] + 1e-9)
