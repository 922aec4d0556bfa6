"""Bring a format 1 bundle or home into the present form.

Format 1 held 256 prototypes a place, in an embedding fitted to that home, and one logistic head
over all places, as the two layers of a network. It kept no frames, so its memories are worked
back from those.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.resources import files

import numpy as np
from msgspec import structs

from hereabouts.models.arrays import Floats, unit_length
from hereabouts.models.bundle import FORMAT_VERSION, Bundle, unpack_arrays
from hereabouts.models.network import Network
from hereabouts.models.places.embedding import Descriptors
from hereabouts.models.places.features import COLUMNS
from hereabouts.models.places.memory import MEMORIES, Memory, pack_memories
from hereabouts.models.places.prior import PRIOR, Prior, shipped_prior

WEIGHTS = "migration.npz"  # of the evidence and the HMM, fitted across migrated homes
_SHAPES: dict[str, tuple[int | str, ...]] = {
    "cell_weights": ("cells",),
    "cell_mean": ("columns",),
    "whiten_middle": ("middle", "middle"),
    "whiten_deep": ("deep", "deep"),
    "projection": ("columns", "descriptor"),
    "summary_mean": ("summary",),
    "summary_scale": ("summary",),
}
# As format 1 had them.
_CONTEXT, _SHRINKAGE = 0.5, 0.1
_SCENE_LENGTH = 960
_CLASS_MEAN_LENGTH = 0.5  # of a place's unit summaries, about the home's mean


def migrated(bundle: Bundle, open_head: Callable[[], Network] | None = None) -> Bundle:
    """`open_head` gives the old network, where that is not a bundle's model file."""
    if bundle.manifest.format_version == FORMAT_VERSION:
        return bundle
    head = open_head() if open_head else Network.from_bundle(bundle, "places")
    evidence, hmm = unpack_arrays(files(__package__).joinpath(WEIGHTS).read_bytes()).values()
    prior = replace(shipped_prior(), evidence_weights=evidence, hmm_weights=hmm)
    return with_prior(bundle, head, prior)


def with_prior(bundle: Bundle, head: Network, prior: Prior) -> Bundle:
    old = unpack_arrays(bundle.part("places.npz"), _SHAPES)
    prototypes, directions = _layers(head, old)
    prior, cells = _narrowed(prior, old, prototypes)
    summaries = prior.embedding.summary(_pooled_features(directions, old))
    memories = [
        Memory.of_lesson(prior, Descriptors(own, summary[None]), np.zeros(1))  # no elevations
        for own, summary in zip(np.split(cells, len(summaries)), summaries, strict=True)
    ]
    parts = {name: part for name, part in bundle.parts.items() if not name.startswith("places.")}
    parts |= {PRIOR: prior.pack(), MEMORIES: pack_memories(memories)}
    return Bundle(structs.replace(bundle.manifest, format_version=FORMAT_VERSION), parts)


def _layers(head: Network, old: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """Return the rows of both layers, read off by feeding in one axis at a time.

    That works alike on every runtime, and a device has no library to open a model's file.
    """
    cells, length = len(old["cell_weights"]), old["projection"].shape[1]

    def response(name: str, inputs: Floats, to: str) -> Floats:
        blank = {"cells": (cells, 1, length), "summary": (1, 1, len(old["summary_mean"]))}
        given = {key: np.zeros(shape, np.float32) for key, shape in blank.items()}
        rows = []
        for start in range(0, len(inputs), step := len(given[name])):
            batch = inputs[start : start + step]
            given[name][: len(batch), 0] = batch
            rows.append(head.decode(to, head.run(given)[to][: len(batch), 0]))
        return np.vstack(rows)

    reach = float(head.decode("cells", np.array(254)))
    axes = reach * np.eye(length)
    up, down, rest = (response("cells", each, "nearness") for each in (axes, -axes, 0 * axes[:1]))
    # Whichever way the output rises is the one that its lower limit has not cut off.
    prototypes = np.where(up > down, up - rest, rest - down).T / reach
    axes = float(head.decode("summary", np.array(254))) * np.eye(len(old["summary_mean"]))
    logits = response("summary", axes, "logits") - response("summary", 0 * axes[:1], "logits")
    return prototypes, unit_length(logits.T)


def _narrowed(prior: Prior, old: Mapping[str, Floats], prototypes: Floats) -> tuple[Prior, Floats]:
    """Return a prior that embeds cells as the home did, and the prototypes under it.

    The old embedding dropped half of each cell's features, and frames must lose the same half.
    """
    forward = old["projection"].astype(float)
    for name in ("middle", "deep"):
        whitening = old[f"whiten_{name}"]
        spreads = 1 / np.square(whitening).sum(0)  # each axis's variance, plus the shrinkage
        floor = spreads.mean() * _SHRINKAGE / (1 + _SHRINKAGE)
        usual_length = np.sqrt(np.sum(1 - floor / spreads))
        forward[COLUMNS[name]] = whitening @ forward[COLUMNS[name]] / usual_length
    embedding = prior.embedding
    background = prior.background @ np.linalg.pinv(embedding.cell_projection) @ forward
    cells = prototypes / (1 + _CONTEXT) + (old["cell_mean"] - embedding.cell_mean) @ forward
    embedding = replace(embedding, cell_projection=forward)
    prior = replace(prior, embedding=embedding, background=unit_length(background))
    return prior, unit_length(cells)


def _pooled_features(directions: Floats, old: Mapping[str, Floats]) -> Floats:
    """A class's logistic weights point from the home's mean summary towards its own."""
    scale = old["summary_scale"]
    offsets = _CLASS_MEAN_LENGTH * directions / np.where(scale > 0, scale, np.inf)
    rows = (old["summary_mean"] + offsets).astype(np.float32)
    rows[:, :_SCENE_LENGTH] = np.sqrt(rows[:, :_SCENE_LENGTH].clip(0))
    return rows
