"""Train the object head in rounds, each on new pictures and on the last head's mistakes."""

from collections.abc import Callable, Sequence

import numpy as np

from hereabouts.export.objects.collage import ABSENT, PRESENT, Collage, Collager
from hereabouts.export.objects.examples import Shot
from hereabouts.export.objects.fit import Cells, fit_head
from hereabouts.export.progress import progress
from hereabouts.models.arrays import Floats, Image, Size
from hereabouts.models.objects.head import CellHead, ObjectHead, cell_centres, doubled, encode_edges
from hereabouts.models.objects.likeness import Likeness, pooled

RECIPE = 5  # raise it whenever the same shots would give another head
_REFITS = (0.3, 0.65)  # the shares of the pictures after which a quick head is fitted
_PICTURES = (2400, 100)  # in all, and more for each object
_MOST_PICTURES = 6000
_RANDOM_CELLS = 30
_HARD_CELLS = 25
_OBJECT_CELLS = 8
_WHITENING_CELLS = 8


def learn_head(
    names: Sequence[str],
    shots: Sequence[Shot],
    size: Size,
    maps_of: Callable[[Image], list[Floats]],
    seed: int = 0,
) -> ObjectHead:
    """`maps_of` turns an image of `size` into the network's maps, finest first."""
    rng = np.random.default_rng(seed)
    collager = Collager(names, shots, size, rng)
    pictures = min(_PICTURES[0] + _PICTURES[1] * len(names), _MOST_PICTURES)
    width = int(np.clip(16 * round(len(names) ** 0.5), 32, 128))
    refits = {round(share * pictures): pictures // 4 for share in _REFITS} | {pictures: pictures}
    head, sampled, anywhere, grids, kinds = None, [], [], [], []
    for number in progress(range(1, pictures + 1), "Learning objects", "picture"):
        collage = collager.make()
        maps = maps_of(collage.image)
        sampled.append(_sample(collage, maps, head, rng))
        anywhere.append(rng.choice(np.concatenate(maps[1]), _WHITENING_CELLS))
        for kind, box in collage.placed:
            grids.append(pooled(maps[1], box[None]))
            kinds.append(kind)
        if steps := refits.get(number):
            cells = Cells(*map(np.concatenate, zip(*sampled, strict=True)))
            head = fit_head(cells, width, steps, rng)
    assert head is not None
    likeness = Likeness.fit(np.vstack(anywhere), np.vstack(grids), np.array(kinds), len(names))
    return ObjectHead(head, likeness)


def _sample(
    collage: Collage, maps: list[Floats], head: CellHead | None, rng: np.random.Generator
) -> tuple[Floats, ...]:
    """Return the fields of `Cells` for some cells of a picture."""
    answers = collage.answers
    chosen = [rng.integers(len(answers), size=_RANDOM_CELLS * (1 if head else 2))]
    if head:
        wrongness = np.where(answers == ABSENT, head.outputs(maps)[:-4].T, -99).max(axis=1)
        chosen.append(np.argsort(-wrongness - rng.gumbel(size=len(answers)))[:_HARD_CELLS])
    for kind in np.flatnonzero((answers == PRESENT).any(axis=0)):
        chosen.append(rng.choice(np.flatnonzero(answers[:, kind] == PRESENT), _OBJECT_CELLS))
    rows, (height, width, _) = np.concatenate(chosen), maps[0].shape
    enlarged = maps[0], doubled(maps[1]), doubled(doubled(maps[2]))
    features = np.hstack([values.reshape(len(answers), -1)[rows] for values in enlarged])
    edges = encode_edges(collage.boxes[rows], cell_centres((width, height))[rows])
    return features.astype(np.float16), answers[rows], collage.unsure[rows], edges
