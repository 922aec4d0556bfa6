"""What is remembered of one place. It depends on that place's lessons and on nothing else.

A lesson is some seconds of looking around. Each is kept apart and all have one size: pooled, the
cells of a much-taught place would match something in every room.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Ints, unit_length
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.places.embedding import Descriptors, from_bytes, to_bytes
from hereabouts.models.places.head import fit_head
from hereabouts.models.places.prior import Prior

MEMORIES = "memories.npz"  # the bundle's part
CELLS_PER_LESSON, MOST_LESSONS = 256, 24
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Memory:
    cells: Ints  # (lessons, CELLS_PER_LESSON, D), bytes of unit vectors: the things seen there
    commonness: Floats  # (lessons, CELLS_PER_LESSON): each one's best cosine in any home
    elevations_rad: Floats  # (lessons, CELLS_PER_LESSON): how high in the frame each was seen
    means: Ints  # (lessons, D) bytes: of all the cells that were seen
    heads: Ints  # (lessons, S) bytes

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, lessons: Ints | slice) -> "Memory":
        return Memory(*(field[lessons] for field in vars(self).values()))

    @classmethod
    def of_lesson(cls, prior: Prior, seen: Descriptors, elevations_rad: Floats) -> "Memory":
        """Take the descriptors of many views, and the elevations of their cells."""
        cells = seen.cells.reshape(-1, seen.cells.shape[-1])
        centres, joined = clusters(cells, CELLS_PER_LESSON)
        each_rad = np.broadcast_to(elevations_rad, seen.cells.shape[:-1]).ravel()
        sizes = np.bincount(joined, minlength=CELLS_PER_LESSON)
        mean_rad = np.bincount(joined, each_rad, CELLS_PER_LESSON) / np.maximum(sizes, 1)
        empty = sizes == 0  # as when a lesson has few views, or all are the same
        mean_rad[empty] = each_rad[(cells @ centres[empty].T).argmax(0)]
        kept = to_bytes(centres)
        commonness, mean = prior.commonness(from_bytes(kept)), to_bytes(cells.mean(0))
        fields = kept, commonness, mean_rad.astype(np.float32), mean, fit_head(seen.summary)
        return cls(*(field[None] for field in fields))

    @classmethod
    def stacked(cls, memories: Sequence["Memory"]) -> "Memory":
        fields = zip(*(vars(each).values() for each in memories), strict=True)
        return cls(*map(np.concatenate, fields))

    @classmethod
    def joined(cls, prior: Prior, memories: Sequence["Memory"]) -> "Memory":
        """Return the memory of a place that has had all these lessons.

        Past the bound, the two most alike become one.
        """
        lessons: list[Memory] = []
        for memory in memories:
            for index in range(len(memory)):
                lessons.append(memory[index : index + 1])
                if len(lessons) > MOST_LESSONS:
                    heads = from_bytes(np.concatenate([lesson.heads for lesson in lessons]))
                    likeness = np.where(np.tri(len(heads), dtype=bool), -2, heads @ heads.T)
                    first, second = divmod(int(likeness.argmax()), len(heads))
                    pair = cls.stacked([lessons[first], lessons.pop(second)])
                    seen = Descriptors(from_bytes(pair.cells), from_bytes(pair.heads))
                    lessons[first] = cls.of_lesson(prior, seen, pair.elevations_rad)
        return cls.stacked(lessons)


def clusters(vectors: Floats, count: int) -> tuple[Floats, Ints]:
    """Return `count` centres of unit vectors, by spherical k-means, and each vector's cluster."""
    centres = vectors[np.resize(np.random.default_rng(0).permutation(len(vectors)), count)]
    for _ in range(_ROUNDS):
        blocks = np.array_split(vectors, len(vectors) // 2048 + 1)  # to bound the products' size
        nearest = np.concatenate([(block @ centres.T).argmax(1) for block in blocks])
        order = nearest.argsort(kind="stable")
        used, starts = np.unique(nearest[order], return_index=True)
        centres[used] = unit_length(np.add.reduceat(vectors[order], starts))
    return centres, nearest


def pack_memories(memories: Sequence[Memory]) -> bytes:
    counts = np.array([len(memory) for memory in memories], np.int32)
    return pack_arrays(vars(Memory.stacked(memories)) | {"counts": counts})


def unpack_memories(part: bytes) -> list[Memory]:
    shapes: dict[str, tuple[int | str, ...]] = {
        "cells": ("lessons", CELLS_PER_LESSON, "descriptor"),
        "commonness": ("lessons", CELLS_PER_LESSON),
        "elevations_rad": ("lessons", CELLS_PER_LESSON),
        "means": ("lessons", "descriptor"),
        "heads": ("lessons", "summary"),
        "counts": ("places",),
    }
    arrays = unpack_arrays(part, shapes)
    cells, commonness, elevations_rad, means, heads, counts = map(arrays.__getitem__, shapes)
    if not (cells.dtype == means.dtype == heads.dtype == np.int8 and counts.sum() == len(heads)):
        raise ValueError("the memories do not add up")
    if not ((counts > 0) & (counts <= MOST_LESSONS)).all():
        raise ValueError(f"a place must have 1 to {MOST_LESSONS} lessons")
    every = Memory(cells, commonness.astype("f4"), elevations_rad.astype("f4"), means, heads)
    return [every[end - count : end] for count, end in zip(counts, counts.cumsum(), strict=True)]
