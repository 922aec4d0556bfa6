"""Score a frame against every enrolled class, by matching cells and by the logistic head."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.network import Network
from hereabouts.models.places.embedding import Embedding
from hereabouts.models.places.features import Features

# A hand, a phone or a passer-by matches nothing, and must not outweigh the room around it.
_WORST_MATCH = -0.7


@dataclass(frozen=True)
class Scores:
    """By class: the places in the manifest's order, then `elsewhere` if it was enrolled."""

    familiarity: Floats  # minus half the mean squared distance from a cell to the class's nearest
    logits: Floats
    novelty: float  # how much farther from the home's mean than usual the cells lie


@dataclass(frozen=True)
class PlaceHead:
    embedding: Embedding
    network: Network

    def __call__(self, features: Features) -> Scores:
        cells, summary = self.embedding.descriptors(features), self.embedding.summary(features)
        out = self.network.run({"cells": cells[:, None], "summary": summary[None, None]})
        logits = self.network.decode("logits", out["logits"][0, 0])
        nearest = out["nearness"].reshape(len(cells), len(logits), -1)
        nearness = self.network.decode("nearness", nearest.max(2))
        half_squares = 0.5 * np.einsum("ij,ij->i", cells, cells)
        matches = np.maximum(nearness - half_squares[:, None], _WORST_MATCH)
        weights = self.embedding.cell_weights
        return Scores(weights @ matches, logits, float(weights @ half_squares) - 0.5)
