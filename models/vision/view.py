"""The frame as the network gets it: small, evenly exposed and masked, but never rectified."""

import math

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints, Size
from hereabouts.models.lens import Lens

CELL_PX = 32  # the network's last stride
_WORKING_PIXELS = 50_000
_MEAN_LEVEL = 110
_MAX_GAIN = 12
# The share of a colour cast that is removed. The rest is kept, as a room's light is a clue too.
_BALANCE = 0.7


def working_size(frame_size: Size) -> Size:
    """Return the size, in whole cells, that keeps the frame's shape best."""
    scale = math.sqrt(_WORKING_PIXELS / math.prod(frame_size)) / CELL_PX
    width, height = (CELL_PX * min(max(round(side * scale), 2), 24) for side in frame_size)
    return width, height


def shrunk(image: Image, size: Size) -> Image:
    """Return a frame at a smaller size, at a cost that hardly depends on the frame's own."""
    width, height = size
    if image.shape[1] > 2.5 * width:
        # By way of twice the size, since exact halving averages and is quick. Picking the rows
        # halves the time, and eight pixels still go into each.
        rows = ((np.arange(2 * height) + 0.5) * len(image) / (2 * height)).astype(int)
        image = cv2.resize(image.take(rows, axis=0), (2 * width, 2 * height))
    return cv2.resize(image, size)


def eighth(image: Image) -> Image:
    """Average 8x8 blocks, by three halvings, which is quicker than OpenCV's area method."""
    for _ in range(3):
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image


class WorkingView:
    """The tables of one lens at the working size."""

    def __init__(self, lens: Lens) -> None:
        self.size = working_size(lens.image_size)
        self.lens = lens.resized(self.size)
        self.grid = self.size[0] // CELL_PX, self.size[1] // CELL_PX
        self.mask = self.lens.mask().astype(np.uint8)
        self._fill_from = None if self.mask.all() else _nearest_inside(self.mask)
        self._samples = np.flatnonzero(self.mask)[::37]  # a prime, so they form no columns
        live = self.by_cell(self.mask.astype(np.float32), every=True)[:, 0]
        self.cells = np.flatnonzero(live >= min(0.5, live.max()))  # those that see the scene
        self.centres_px = self.by_cell(self.lens.grid())
        solid_angles = self.by_cell(_solid_angles(self.lens) * self.mask)[:, 0] * CELL_PX**2
        self.weights = (solid_angles / solid_angles.sum()).astype(np.float32)
        self.cell_rad = float(np.sqrt(np.median(solid_angles)))
        # A gain with a soft shoulder, so that a window does not burn out in a dim room.
        self._gains = np.geomspace(0.5, _MAX_GAIN, 128)
        levels = np.arange(256) / 255 * self._gains[:, None]
        curves = levels / (1 + levels * np.maximum(1 - 1 / self._gains[:, None], 0))
        self._curves = (255 * curves).round().clip(0, 255).astype(np.uint8)

    def by_cell(self, values: Floats, every: bool = False) -> Floats:
        """Average a map of any stride over each cell that sees the scene: (cells, channels)."""
        if values.shape[1] != self.grid[0]:
            values = cv2.resize(values, self.grid, interpolation=cv2.INTER_AREA)
        rows = values.reshape(self.grid[0] * self.grid[1], -1)
        return rows if every else rows[self.cells]

    def exposed(self, small: Image) -> Image:
        """Even out the brightness and colour cast of a small frame, and fill its dead area."""
        pixels = small.reshape(-1, 3).take(self._samples, axis=0)
        samples = pixels.T.astype(np.float32, order="C") + 1
        light = np.cbrt((samples**3).mean(1))  # bright surfaces tell the light's colour best
        balance = (light.min() / light) ** _BALANCE
        gain = 3 * _MEAN_LEVEL / (samples.mean(1) @ balance)
        curve = self._curves[self._gains[:-1].searchsorted(gain)]
        image = cv2.LUT(cv2.transform(small, np.diag(balance)), curve)
        if self._fill_from is None:
            return image
        # Left black, the rim of a circular image is the same in every room, and matches in all.
        nearby = eighth(image).reshape(-1, 3).take(self._fill_from, axis=0)
        return cv2.copyTo(image, self.mask, cv2.resize(nearby, self.size))


def _nearest_inside(mask: Image) -> Ints:
    """For each pixel of an `eighth` of the frame, return the nearest that is all scene."""
    shares = eighth(mask * 255)
    inside = np.flatnonzero(shares == shares.max())
    points = np.indices(shares.shape).reshape(2, -1).T
    nearest = np.square(points[:, None] - points[inside]).sum(-1).argmin(1)
    return inside[nearest].reshape(shares.shape)


def _solid_angles(lens: Lens) -> Floats:
    rays = lens.rays(lens.grid())
    spanned = np.cross(np.gradient(rays, axis=0), np.gradient(rays, axis=1))
    return np.nan_to_num(np.linalg.norm(spanned, axis=-1))
