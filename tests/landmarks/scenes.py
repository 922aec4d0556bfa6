"""Walls of random shapes."""

import cv2
import numpy as np


def shapes(seed, size=(900, 600), count=900):
    rng = np.random.default_rng(seed)
    image = np.full((*size[::-1], 3), 128, np.uint8)
    for _ in range(count):
        corners = rng.uniform(0, size) + rng.normal(0, rng.uniform(4, 16), (3, 2))
        cv2.fillPoly(image, [corners.astype(np.int32)], rng.uniform(0, 255, 3), cv2.LINE_AA)
    return cv2.GaussianBlur(image, (0, 0), 1)


def with_figure(wall, seed, left, top=210, size=(90, 180)):
    """Return the wall with a patterned figure on it, and the figure's box."""
    wall = wall.copy()
    wall[top : top + size[1], left : left + size[0]] = shapes(seed, size, 60)
    return wall, np.array([left, top, left + size[0], top + size[1]], float)
