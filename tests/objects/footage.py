"""A patterned card that moves and grows in front of a mottled wall, with its true boxes."""

import cv2
import numpy as np

from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.writer import writing_video

SIZE = (320, 240)


def mottled(seed, size, grain):
    coarse = np.random.default_rng(seed).integers(0, 256, (grain, grain, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def card_box(t):
    """x, y, width, height"""
    return round(40 + 40 * t), round(60 + 10 * t), round(50 + 8 * t), round(40 + 6.4 * t)


def write_clip(path, seconds=3, card_until_s=99):
    with writing_video(path, 10) as add:
        for t in np.arange(seconds * 10) / 10:
            image = mottled(0, SIZE, 12) // 3 + 60
            if t < card_until_s:
                x, y, width, height = card_box(t)
                image[y : y + height, x : x + width] = mottled(1, (width, height), 7)
            add(Frame(t, image))
    return path
