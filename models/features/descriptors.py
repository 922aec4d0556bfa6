"""SIFT and HOG on patches whose shape follows the lens (Furnari, appendix A.6)."""

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image, unit_length
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.features.charts import Surface
from hereabouts.models.features.checks import check_grey
from hereabouts.models.features.histograms import Ballot, square_samples
from hereabouts.models.lens import Lens

_CELLS = 4  # across a patch
_BLOCKS = 8  # across a patch; votes are summed in blocks, which are then shared between cells
_ACROSS = 16  # gradients across a patch
_KNOTS = 5  # across a patch; the lens is evaluated there, and interpolated between
_BATCH = 64
_CLIP = 0.2
_MIN_STEP_PX = 1.4  # between gradients, on the halved image that a patch is read from


def _from_knots() -> Floats:
    """Return (knots, samples) polynomial weights, for half steps with a border for Sobel."""
    knots = (np.arange(_KNOTS) + 0.5) / _KNOTS
    samples = (np.arange(-1, _ACROSS + 1, 0.5) + 0.25) / _ACROSS
    along = np.vander(samples, _KNOTS) @ np.linalg.inv(np.vander(knots))
    return np.kron(along, along).T.astype(np.float32)


_FROM_KNOTS = _from_knots()


def _pooling(sigma_cells: float) -> Floats:
    """Return (cells, blocks): bilinear shares under a Gaussian window."""
    cells = np.arange(_CELLS) + 0.5 - _CELLS / 2
    blocks = (np.arange(_BLOCKS) + 0.5) * _CELLS / _BLOCKS - _CELLS / 2
    along = np.maximum(1 - np.abs(cells[:, None] - blocks), 0)
    along *= np.exp(-0.5 * (blocks / sigma_cells) ** 2)
    return np.kron(along, along).astype(np.float32)


class Describer:
    """Describes upright square patches of a lens's raw frames, at any points and sizes.

    A patch's radius is half its side, in pixels, as it would measure in the middle of the picture.
    Sobel's taps are spread over each patch's own undistorted grid.
    """

    def __init__(self, lens: Lens, surface: Surface = "sphere") -> None:
        self._lens, self._surface = lens, surface
        self._dead = np.where(lens.mask(), np.float32(0), np.float32(np.nan))

    def sift(self, grey: Image, points_px: Floats, radii_px: Floats | float) -> Floats:
        """Return (N, 128) unit vectors: 4x4 cells, row by row, of 8 directions."""
        cells = self._cells(grey, points_px, radii_px, 8, _pooling(sigma_cells=2))
        return unit_length(np.minimum(unit_length(cells.reshape(-1, 128)), _CLIP))

    def hog(self, grey: Image, points_px: Floats, radii_px: Floats | float) -> Floats:
        """Return (N, 496): 4x4 cells of 18 directions, 9 orientations and 4 energies."""
        cells = self._cells(grey, points_px, radii_px, 18, _pooling(sigma_cells=np.inf))
        signed = cells.reshape(-1, _CELLS, _CELLS, 1, 18)
        unsigned = signed[..., :9] + signed[..., 9:]
        energy = np.pad((unsigned**2).sum(axis=(3, 4)), [(0, 0), (1, 1), (1, 1)], "edge")
        windows = np.lib.stride_tricks.sliding_window_view
        # Each cell is normalised by each of the four 2x2 blocks that hold it.
        norms = np.sqrt(windows(energy, (2, 2), (1, 2)).sum(axis=(3, 4)) + 1e-8)
        norms = windows(norms, (2, 2), (1, 2)).reshape(-1, _CELLS, _CELLS, 4, 1)
        signed, unsigned = np.minimum(signed / norms, _CLIP), np.minimum(unsigned / norms, _CLIP)
        parts = signed.sum(axis=3) / 2, unsigned.sum(axis=3) / 2, unsigned.sum(axis=4) / 18**0.5
        return np.concatenate(parts, axis=3).reshape(-1, _CELLS**2 * 31)

    def _cells(
        self, grey: Image, points_px: Floats, radii_px: Floats | float, bins: int, pooling: Floats
    ) -> Floats:
        """Return (N, 16, bins), each patch read at the resolution that suits its size."""
        check_grey(grey, self._lens.image_size)
        points, radii = np.reshape(points_px, (-1, 2)), np.ravel(radii_px)
        if len(radii) not in (1, len(points)) or not ((radii > 0) & np.isfinite(radii)).all():
            raise HereaboutsError("Give one positive radius, or one for each point.")
        sides = 2 * radii / self._lens.focal_px[0]
        knots = square_samples(self._lens, points, sides, _KNOTS, self._surface)
        # An even spread over a side s has a variance of s^2 / 12.
        step_px = np.sqrt(12 * knots.var(axis=1).mean(axis=1)) / _ACROSS
        deepest = max(np.log2(min(grey.shape) / 8), 0)
        halvings = np.log2(np.maximum(step_px / _MIN_STEP_PX, 1)).clip(max=deepest)
        levels = np.nan_to_num(halvings, nan=-1).astype(int)  # -1 past the lens's reach
        block_of = np.arange(_BATCH * _BLOCKS**2).reshape(-1, _BLOCKS, _BLOCKS)
        block_of = block_of.repeat(_ACROSS // _BLOCKS, 1).repeat(_ACROSS // _BLOCKS, 2)
        ballot = Ballot(block_of.ravel(), bins, signed=True)
        cells = np.zeros((len(points), _CELLS**2, bins), np.float32)
        image = np.add(grey, self._dead, dtype=np.float32)  # NaN keeps the rim from being an edge
        for level in range(levels.max(initial=-1) + 1):
            if level:
                image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            chosen = np.flatnonzero(levels == level)
            for start in range(0, len(chosen), _BATCH):
                batch = chosen[start : start + _BATCH]
                here = ((knots[batch].transpose(2, 0, 1) + 0.5) / 2**level - 0.5).astype(np.float32)
                gradients = _patch_gradients(image, here).reshape(2, -1)
                cv2.patchNaNs(gradients, 0)
                blocks = ballot(gradients).reshape(_BATCH, _BLOCKS**2, bins)
                cells[batch] = pooling @ blocks[: len(batch)]
        return cells


def _patch_gradients(image: Floats, knots: Floats) -> Floats:
    """Return (2, N, across, across) gradients, with brightness averaged over each grid step."""
    side = _ACROSS + 2
    x, y = knots @ _FROM_KNOTS
    fine = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderValue=(np.nan,)).reshape(-1, 2 * side)
    column = cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    gradients = np.stack([cv2.Sobel(column, -1, 1, 0), cv2.Sobel(column, -1, 0, 1)])
    return gradients.reshape(2, -1, side, side)[..., 1:-1, 1:-1]
