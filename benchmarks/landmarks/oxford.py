"""The Oxford affine sequences."""

import cv2
import numpy as np

from benchmarks.data import DATA
from hereabouts.device.sources.photos import read_photo
from hereabouts.models.arrays import Floats, Image

SEQUENCES = ("bark", "bikes", "boat", "wall", "graf", "leuven", "trees", "ubc")


def read_sequence(name: str) -> tuple[list[Image], list[Floats]]:
    """Return the six grey images, and the homographies from the first to each."""
    folder = DATA / "oxford-affine" / name
    images = [cv2.cvtColor(read_photo(p), cv2.COLOR_BGR2GRAY) for p in sorted(folder.glob("img*"))]
    return images, [np.eye(3), *(np.loadtxt(folder / f"H1to{n}p") for n in range(2, 7))]
