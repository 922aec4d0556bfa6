"""Surfaces for the rendered home, drawn from seeds. Each is a square B, G, R picture."""

import cv2
import numpy as np

from hereabouts.device.network.backbone import dead_leaves
from hereabouts.models.arrays import Image

SIDE = 128
Colour = tuple[int, int, int]


def plain(colour: Colour, grain: float = 4) -> Image:
    mottle = np.random.default_rng(sum(colour)).normal(0, grain, (24, 24)).astype(np.float32)
    smooth = cv2.resize(mottle, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return (colour + smooth[..., None]).clip(0, 255).astype(np.uint8)


def panels(colour: Colour, across: int, down: int, seam: Colour = (40, 40, 40)) -> Image:
    """Tiles, planks, cushions or cupboard doors."""
    shades = np.random.default_rng(across).uniform(0.85, 1.1, (down, across)).astype(np.float32)
    spread = cv2.resize(shades, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    image = (plain(colour) * spread[..., None]).clip(0, 255).astype(np.uint8)
    image[:, np.arange(across) * SIDE // across] = seam
    image[np.arange(down) * SIDE // down] = seam
    return cv2.GaussianBlur(image, (3, 3), 0)


def checks(colour: Colour, other: Colour, count: int) -> Image:
    odd = (np.indices((SIDE, SIDE)) * count // SIDE).sum(0) % 2
    return np.where(odd[..., None], plain(colour), plain(other))


def picture(seed: int) -> Image:
    canvas = next(dead_leaves((SIDE - 16, SIDE - 16), 1, seed))[..., :3].astype(np.float32)
    grey = canvas.mean(2, keepdims=True)
    return _framed((grey + 3 * (canvas - grey)).clip(0, 255).astype(np.uint8), (30, 30, 35))


def window(seed: int) -> Image:
    view = np.linspace((255, 205, 150), (255, 250, 240), SIDE - 16)[:, None].repeat(SIDE - 16, 1)
    view = view.astype(np.uint8)
    for x, y, radius in np.random.default_rng(seed).integers((0, 85, 8), (112, 112, 24), (9, 3)):
        cv2.circle(view, (int(x), int(y)), int(radius), (80, 120 + 3 * int(radius), 90), -1)
    view[54:58] = view[:, 54:58] = 235
    return _framed(view, (235, 235, 235))


def books(seed: int) -> Image:
    rng, shelves = np.random.default_rng(seed), plain((25, 35, 55))
    for floor in range(30, SIDE, 32):
        for left in range(2, SIDE - 5, 5):
            shelves[floor - rng.integers(14, 26) : floor, left : left + 4] = rng.integers(
                30, 220, 3
            )
        shelves[floor : floor + 2] = 70, 110, 160
    return shelves


def appliance(colour: Colour) -> Image:
    """A front with a handle and a label."""
    front = plain(colour, 2)
    front[40:43] = 30
    front[52:100, 14:22] = 225
    cv2.circle(front, (80, 78), 16, (240, 240, 240), -1, cv2.LINE_AA)
    return front


def _framed(inside: Image, colour: Colour) -> Image:
    return cv2.copyMakeBorder(inside, 8, 8, 8, 8, cv2.BORDER_CONSTANT, value=colour)
