"""Train the head: prototype cells for each class, and a logistic classifier over all."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from hereabouts.export.enrol.fit_embedding import DESCRIPTOR_LENGTH
from hereabouts.export.enrol.views import Views, sample_views
from hereabouts.export.network.graph import Graph, linear
from hereabouts.export.network.quantise import scale_for
from hereabouts.export.progress import on_all_cores
from hereabouts.models.arrays import Floats
from hereabouts.models.places.embedding import Embedding

PROTOTYPES = 256  # for each class, however much footage it has
_MOST_VIEWS = 600  # of one class, beyond which prototypes no longer change
_CONFIDENCE = 3000  # what all views together weigh against the logistic head's penalty


def fit_head(classes: Sequence[Views], embedding: Embedding) -> Graph:
    """Return the head, with its int8 scales."""

    def learn(views: Views) -> tuple[Floats, Floats, float]:
        some = sample_views(views, _MOST_VIEWS)
        cells = embedding.descriptors(some).reshape(-1, DESCRIPTOR_LENGTH)
        return _prototypes(cells), embedding.summary(some), float(np.abs(cells).max())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a few rounds are all that is wanted
        learned = on_all_cores(learn, classes, "Learning places", "place")
        prototypes, summaries, reaches = zip(*learned, strict=True)
        weight, bias = fit_logistic(summaries)
    bank = np.concatenate(prototypes)
    half_squares = 0.5 * np.square(bank).sum(1)
    cell_count = len(embedding.cell_weights)
    graph = Graph(
        {"cells": (cell_count, 1, DESCRIPTOR_LENGTH), "summary": (1, 1, weight.shape[1])},
        (
            linear("nearness", "cells", bank, -half_squares),
            linear("logits", "summary", weight, bias),
        ),
        ("nearness", "logits"),
    )
    # Strange views lie farther out than enrolled ones; only a cell's best nearness is ever read.
    spans = {
        "cells": 1.25 * max(reaches),
        "summary": max(np.abs(rows).max() for rows in summaries),
        "logits": 1.2 * max(np.abs(rows @ weight.T + bias).max() for rows in summaries),
    }
    scales = {name: scale_for(-span, span) for name, span in spans.items()}
    return replace(graph, scales=scales | {"nearness": scale_for(-0.5, 2.0)})


def _prototypes(cells: Floats) -> Floats:
    if len(cells) <= PROTOTYPES:
        return np.resize(cells, (PROTOTYPES, cells.shape[1]))
    clusters = KMeans(PROTOTYPES, init="random", n_init=1, max_iter=4, random_state=0)
    return clusters.fit(cells).cluster_centers_


def fit_logistic(
    groups: Sequence[Floats], confidence: float = _CONFIDENCE, rounds: int = 100
) -> tuple[Floats, Floats]:
    """Return a weight row and a bias for each group of rows, all groups counting equally."""
    sizes = np.array([len(group) for group in groups])
    labels = np.repeat(np.arange(len(groups)), sizes)
    # The penalty is set through the rows' weights: scikit-learn 1.10 renamed its own parameter.
    weights = confidence / len(groups) / sizes[labels]
    model = LogisticRegression(max_iter=rounds)
    model.fit(np.concatenate(groups), labels, sample_weight=weights)
    if len(groups) == 2:  # it gives one row, for the second class against the first
        halves = np.array([-0.5, 0.5], model.coef_.dtype)
        return np.outer(halves, model.coef_[0]), halves * model.intercept_
    return model.coef_, model.intercept_
