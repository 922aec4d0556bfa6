"""The demo's wearer films three things from near, and marks each in three frames."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from hereabouts.demo.render import Block, Renderer
from hereabouts.demo.wearer import Route
from hereabouts.export.objects.marks import Mark

CLOSE_UPS = {
    "kettle": Route((0, 1.9, 1.8, 215, 12), (3, 0.6, 1.1, 175, 30)),
    "fridge": Route((0, 2.0, 2.4, 150, 10), (3, 3.4, 1.7, 170, 20)),
    "radio": Route((0, 9.5, 2.1, 155, 15), (3, 10.7, 1.1, 190, 40)),
}
_MARKED_S = (0.0, 1.5, 2.75)


def marks(renderer: Renderer, blocks: Sequence[Block]) -> Iterator[Mark]:
    for index, block in enumerate(blocks):
        for t in _MARKED_S if block.name else ():
            hit = renderer(CLOSE_UPS[block.name].pose(t))[1]
            x, y, width, height = cv2.boundingRect((hit == index).astype(np.uint8))
            yield Mark(f"objects/{block.name}.mp4", t, block.name, (x, y, width, height))
