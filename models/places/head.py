"""Score a frame against every enrolled class, by matching cells and by the logistic head."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.network import Network
from hereabouts.models.places.embedding import Embedding
from hereabouts.models.places.features import Features


@dataclass(frozen=True)
class Scores:
    """By class: the places in the manifest's order, then `elsewhere` if it was enrolled."""

    familiarity: Floats  # minus half the mean squared distance from a cell to the class's nearest
    logits: Floats
    novelty: float  # half of how far the descriptors' mean square exceeds the home's


@dataclass(frozen=True)
class Head:
    embedding: Embedding
    network: Network

    def __call__(self, features: Features) -> Scores:
        cells, summary = self.embedding.descriptors(features), self.embedding.summary(features)
        out = self.network.run({"cells": cells[:, None], "summary": summary[None, None]})
        logits = self.network.decode("logits", out["logits"][0, 0])
        nearest = out["nearness"].reshape(len(cells), len(logits), -1)
        nearness = self.network.decode("nearness", nearest.max(2))
        weights = self.embedding.cell_weights
        half_square = 0.5 * float(weights @ np.einsum("ij,ij->i", cells, cells))
        return Scores(weights @ nearness - half_square, logits, half_square - 0.5)
