"""Boosted trees that score how likely each object in view is to be used next."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from hereabouts.models.arrays import Floats, Ints
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.names import name_key
from hereabouts.models.objects.descriptor import describe
from hereabouts.models.objects.views import LAGS

VERSION = 1
# The descriptor's columns that say where a box is and how large.
HABIT_COLUMNS = [1, 3, 4, 5]


@dataclass(frozen=True)
class Habits:
    """How each named kind of object tends to be used. With no names it adds nothing."""

    names: NDArray[np.str_]  # (K,)
    table: Floats  # (K + 1, 5): how often used, then HABIT_COLUMNS when used; last, any other kind

    def extend(self, described: Floats, names: Sequence[str]) -> Floats:
        if not len(self.names):
            return described
        row_of = {name: row for row, name in enumerate(self.names.tolist())}
        rows = self.table[[row_of.get(name_key(name), -1) for name in names]]
        return np.concatenate([described, rows, described[:, HABIT_COLUMNS] - rows[:, 1:]], axis=1)


@dataclass(frozen=True)
class Trees:
    """Complete binary trees, in which node n has the children 2n + 1 and 2n + 2."""

    columns: Ints  # (T, 2^depth - 1)
    cuts: Floats  # (T, 2^depth - 1): a greater value goes to the second child
    leaves: Floats  # (T, 2^depth): log odds, to be summed

    def scores(self, described: Floats) -> Floats:
        count, inner = self.columns.shape
        trees, rows = np.arange(count), np.arange(len(described))[:, None]
        nodes = np.zeros((len(described), count), int)
        for _ in range(inner.bit_length()):
            greater = described[rows, self.columns[trees, nodes]] > self.cuts[trees, nodes]
            nodes = 2 * nodes + 1 + greater
        return 1 / (1 + np.exp(-self.leaves[trees, nodes - inner].sum(axis=1, dtype=float)))


@dataclass(frozen=True)
class Predictor:
    next: Trees  # which object: used within a second, supposing that it is not in use yet
    due: Trees  # whether to speak: not in use now, but within a few seconds
    habits: Habits

    def scores(self, described: Floats, names: Sequence[str]) -> tuple[Floats, Floats]:
        """Return the (N,) `next` and `due` scores of (N, D) descriptors."""
        described = self.habits.extend(described, names)
        return self.next.scores(described), self.due.scores(described)

    def to_bytes(self) -> bytes:
        parts = {f"{k}.{name}": v for k in vars(self) for name, v in vars(getattr(self, k)).items()}
        return pack_arrays({"version": VERSION, **parts})

    @classmethod
    def from_bytes(cls, part: bytes) -> "Predictor":
        arrays = unpack_arrays(part)
        if arrays["version"] != VERSION:
            raise ValueError(f"it is of version {arrays['version']}, not {VERSION}")
        next_trees, due = (
            Trees(*(arrays[f"{name}.{field.name}"] for field in fields(Trees)))
            for name in ("next", "due")
        )
        predictor = cls(next_trees, due, Habits(arrays["habits.names"], arrays["habits.table"]))
        predictor.scores(describe(np.zeros((1, LAGS, 6))), [""])  # fail now, not in the kitchen
        return predictor


def shipped_predictor() -> bytes:
    """Return the parameters learned from ADL (Pirsiavash and Ramanan, CVPR 2012)."""
    return resources.files("hereabouts.models.objects").joinpath("predictor.npz").read_bytes()
