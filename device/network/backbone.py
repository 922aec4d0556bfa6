"""The frozen network, calibrated for int8 in the same way for every home."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from hereabouts.device.network.graph import IMAGE, Graph
from hereabouts.device.network.mobilenet import mobilenet
from hereabouts.device.network.quantise import calibrated
from hereabouts.models.arrays import Image, Size
from hereabouts.models.vision.backbone import MAPS


def backbone(weights_file: Path, size: Size) -> Graph:
    """Return the network for frames of the working size.

    Its ranges come from drawn pictures rather than from the user's clips, so that adding a clip
    leaves the features of the others as they are.
    """
    graph = mobilenet(weights_file, size).giving(*MAPS)
    return calibrated(graph, ({IMAGE: picture} for picture in dead_leaves(size, 16)))


def dead_leaves(size: Size, count: int, seed: int = 0) -> Iterator[Image]:
    """Yield four-channel heaps of shapes of all sizes, whose statistics resemble photographs'."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        picture = np.full((size[1], size[0], 4), 128, np.uint8)
        for side in np.sort(max(size) * rng.uniform(0.14, 0.9, 120) ** 3)[::-1]:
            colour = (rng.uniform(0, 255) + rng.normal(0, 22, 4)).clip(0, 255).tolist()
            box = (
                rng.uniform(0, size).tolist(),
                (side, side * rng.uniform(0.1, 1)),
                rng.normal(0, 30),
            )
            if rng.random() < 0.3:
                cv2.ellipse(picture, box, colour, -1, cv2.LINE_AA)
            else:
                corners = cv2.boxPoints(box).round().astype(np.int32)
                cv2.fillConvexPoly(picture, corners, colour, cv2.LINE_AA)
        yield cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 0.9))
