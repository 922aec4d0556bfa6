"""What is known before a home is seen: statistics and weights, fitted across other homes.

A bundle carries its own copy, as its memories mean nothing under another.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.places import evidence, hmm, movement
from hereabouts.models.places.embedding import Embedding

PRIOR = "prior.npz"  # the bundle's part
_SHAPES: dict[str, tuple[int | str, ...]] = {
    "cell_mean": ("columns",),
    "cell_projection": ("columns", "descriptor"),
    "summary_mean": ("pooled",),
    "summary_projection": ("pooled", "summary"),
    "background": ("centres", "descriptor"),
    "evidence_weights": (evidence.CASES, len(evidence.CUES)),
    "movement_weights": (len(movement.CUES),),
    "hmm_weights": (len(hmm.WEIGHTS),),
}


@dataclass(frozen=True, eq=False)
class Prior:
    embedding: Embedding
    background: Floats  # (centres, D): what homes have in common, each the mean of several homes
    evidence_weights: Floats
    movement_weights: Floats
    hmm_weights: Floats

    def commonness(self, cells: Floats) -> Floats:
        """Return how well each descriptor is matched in any home."""
        flat = cells.reshape(-1, cells.shape[-1])
        return (flat @ self.background.T).max(1).reshape(cells.shape[:-1])

    def pack(self) -> bytes:
        arrays = vars(self) | vars(self.embedding)
        return pack_arrays({name: arrays[name].astype(np.float16) for name in _SHAPES})

    @classmethod
    def unpack(cls, part: bytes) -> "Prior":
        stored = unpack_arrays(part, _SHAPES)
        arrays = [stored[name].astype(np.float32) for name in _SHAPES]
        return cls(Embedding(*arrays[:4]), *arrays[4:])


@cache
def shipped_prior() -> Prior:
    return Prior.unpack(files(__package__).joinpath(PRIOR).read_bytes())
