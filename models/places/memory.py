"""What is remembered of one place. It depends on that place's lessons and on nothing else.

A lesson is some seconds of looking around. Each is kept apart and all have one size: pooled, the
cells of a much-taught place would match something in every room.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Ints, unit_length
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.places.embedding import from_bytes, to_bytes
from hereabouts.models.places.head import fit_head
from hereabouts.models.places.prior import Prior

MEMORIES = "memories.npz"  # the bundle's part
CELLS_PER_LESSON, MOST_LESSONS = 256, 24
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Memory:
    cells: Ints  # (lessons, CELLS_PER_LESSON, D), bytes of unit vectors: the things seen there
    commonness: Floats  # (lessons, CELLS_PER_LESSON): each one's best cosine in any home
    heads: Ints  # (lessons, S) bytes. Their mean is the place's head.

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, lessons: Ints | slice) -> "Memory":
        return Memory(self.cells[lessons], self.commonness[lessons], self.heads[lessons])

    @classmethod
    def of_lesson(cls, prior: Prior, cells: Floats, summaries: Floats) -> "Memory":
        kept = to_bytes(cluster_centres(cells.reshape(-1, cells.shape[-1]), CELLS_PER_LESSON))
        commonness = prior.commonness(from_bytes(kept))
        return cls(kept[None], commonness[None], fit_head(summaries)[None])

    @classmethod
    def stacked(cls, memories: Sequence["Memory"]) -> "Memory":
        fields = zip(*((each.cells, each.commonness, each.heads) for each in memories), strict=True)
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
                    cells = from_bytes(np.vstack([lessons[first].cells, lessons.pop(second).cells]))
                    lessons[first] = cls.of_lesson(prior, cells, heads[[first, second]])
        return cls.stacked(lessons)


def cluster_centres(vectors: Floats, count: int) -> Floats:
    """Return `count` centres of unit vectors, by spherical k-means."""
    centres = vectors[np.resize(np.random.default_rng(0).permutation(len(vectors)), count)]
    for _ in range(_ROUNDS):
        blocks = np.array_split(vectors, len(vectors) // 2048 + 1)  # to bound the products' size
        nearest = np.concatenate([(block @ centres.T).argmax(1) for block in blocks])
        order = nearest.argsort(kind="stable")
        used, starts = np.unique(nearest[order], return_index=True)
        centres[used] = unit_length(np.add.reduceat(vectors[order], starts))
    return centres


def pack_memories(memories: Sequence[Memory]) -> bytes:
    counts = np.array([len(memory) for memory in memories], np.int32)
    return pack_arrays(vars(Memory.stacked(memories)) | {"counts": counts})


def unpack_memories(part: bytes) -> list[Memory]:
    shapes: dict[str, tuple[int | str, ...]] = {
        "cells": ("lessons", CELLS_PER_LESSON, "descriptor"),
        "commonness": ("lessons", CELLS_PER_LESSON),
        "heads": ("lessons", "summary"),
        "counts": ("places",),
    }
    cells, commonness, heads, counts = map(unpack_arrays(part, shapes).__getitem__, shapes)
    if not (cells.dtype == heads.dtype == np.int8 and counts.sum() == len(heads)):
        raise ValueError("the memories do not add up")
    if not ((counts > 0) & (counts <= MOST_LESSONS)).all():
        raise ValueError(f"a place must have 1 to {MOST_LESSONS} lessons")
    every = Memory(cells, commonness.astype(np.float32), heads)
    return [every[end - count : end] for count, end in zip(counts, counts.cumsum(), strict=True)]
