"""Spoil one of a part's arrays, as a stranger's bundle might."""

import numpy as np

from hereabouts.models.bundle import pack_arrays

VALUES = [np.nan, np.inf, -1, 0, 0.5, 1, 31, 1e-30, 3e4, 1e30]


def damaged(arrays, seed):
    rng = np.random.default_rng(seed)
    name = rng.choice([name for name in arrays if not name.endswith("key")])
    array, value = arrays[name], np.array(rng.choice(VALUES))
    with np.errstate(all="ignore"):
        choices = [
            {},
            {name: np.where(rng.random(array.shape) < 0.1, value.astype(array.dtype), array)},
            {name: np.full_like(array, value.astype(array.dtype))},
            {name: array.astype(rng.choice(["f8", "i1", "u8", "c8", "?", "U3"]))},
            *({name: other} for other in (array[1:], array[:0], array[::-1], array[None], value)),
        ]
    rest = {other: arrays[other] for other in arrays if other != name}
    return pack_arrays(rest | choices[rng.integers(len(choices))])
