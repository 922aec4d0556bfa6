"""Find the rim of a circular fisheye image in ordinary footage."""

from collections.abc import Iterable

import cv2
import numpy as np

from hereabouts.models.arrays import Bools, Floats, Image, Size
from hereabouts.models.lens import Circle

_WORKING_PX = 360
_SPOKES = 360
_RIM_TOLERANCE = 0.012  # of the radius
_BLACK_BELOW = 48  # grey levels; lens flare and video range lift the dead area this far
# The lowest level comes last: it finds the rim in a dim room, but follows flare in a lit one.
_LEVELS = (6, 12, 24, 40, 2)


def shrunk(frame: Image) -> Image:
    """Return as much of a uint8 frame as `find_circle` looks at."""
    grey = frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    scale = min(_WORKING_PX / min(grey.shape), 1.0)
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def find_circle(frames: Iterable[Image], size: Size | None = None) -> Circle | None:
    """Return the image circle, or None when the frame is all picture.

    Frames are uint8, of one size; ten to thirty that show different things are plenty. The answer
    is in their pixels, or in those of `size` if they were reduced from it.
    """
    small = []
    for frame in frames:
        size = size or (frame.shape[1], frame.shape[0])
        small.append(shrunk(frame))
    if not (small and size):
        return None
    # A high quantile, not the maximum: one frame with a lamp's flare must not light the dead area.
    lit = np.sort(small, axis=0)[round(0.8 * (len(small) - 1))]
    lit = cv2.medianBlur(lit, 3)
    scale = lit.shape[1] / size[0]
    black = float(np.percentile(lit, 0.5))
    if black >= _BLACK_BELOW:
        return None
    for above_black in _LEVELS:
        if circle := _rim_at(lit, black + above_black):
            x, y, radius = circle
            return (x + 0.5) / scale - 0.5, (y + 0.5) / scale - 0.5, radius / scale
    return None


def _rim_at(lit: Image, level: float) -> Circle | None:
    """Fit a circle to where brightness last falls to `level`; keep it if it is a lens's rim."""
    points = _last_lit(lit > level)
    if len(points) < _SPOKES / 12:
        return None
    x, y, radius = circle = _consensus(points)
    height, width = lit.shape
    central = abs(x - width / 2) < 0.15 * width and abs(y - height / 2) < 0.15 * height
    if not central or radius < 0.3 * min(width, height):
        return None
    on_rim = points[_on(points, np.array(circle))] - (x, y)
    quadrants = np.bincount(2 * (on_rim[:, 0] > 0) + (on_rim[:, 1] > 0), minlength=4)
    is_round = len(on_rim) >= 0.6 * len(points) and (quadrants >= 3).sum() >= 3
    if not is_round:
        return None
    rows, columns = np.indices(lit.shape)
    radii = np.hypot(columns - x, rows - y) / radius
    dead = lit[radii > 1.03]
    edge, within = lit[(radii > 0.93) & (radii < 0.97)], lit[(radii > 0.7) & (radii < 0.85)]
    is_dark_outside = dead.size >= 0.002 * lit.size and np.mean(dead > level) <= 0.1
    if not is_dark_outside:
        return None
    # Vignetting and a torch's beam fade slowly; a rim is a step.
    floor = np.median(dead)
    step = np.median(edge) - floor
    return circle if step > 0.3 * (np.median(within) - floor) else None


def _last_lit(lit: Image) -> Floats:
    """Return the outermost lit pixel on each spoke, leaving out spokes lit to the frame's edge."""
    height, width = lit.shape
    turns = np.linspace(0, 2 * np.pi, _SPOKES, endpoint=False)[:, None]
    reach = np.arange(0, np.hypot(width, height) / 2 + 2, 0.5)
    x, y = width / 2 + reach * np.cos(turns), height / 2 + reach * np.sin(turns)
    columns, rows = x.round().astype(int), y.round().astype(int)
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    seen = inside & lit[rows.clip(0, height - 1), columns.clip(0, width - 1)]
    last = len(reach) - 1 - seen[:, ::-1].argmax(axis=1)
    spokes = np.flatnonzero(seen.any(axis=1) & (last < inside.sum(axis=1) - 4))
    return np.column_stack([x[spokes, last[spokes]], y[spokes, last[spokes]]])


def _through(points: Floats) -> Floats:
    """Return (..., 3) least-squares circles through (..., K, 2) points."""
    terms = np.concatenate([2 * points, np.ones_like(points[..., :1])], axis=-1)
    fit = (np.linalg.pinv(terms) @ (points**2).sum(axis=-1, keepdims=True))[..., 0]
    fit[..., 2] = np.sqrt(np.abs(fit[..., 2] + (fit[..., :2] ** 2).sum(axis=-1)))
    return fit


def _on(points: Floats, circles: Floats) -> Bools:
    """Tell which of (K, 2) points lie on each of (..., 3) circles."""
    distance = np.linalg.norm(points - circles[..., None, :2], axis=-1)
    return np.abs(distance - circles[..., 2:]) < _RIM_TOLERANCE * circles[..., 2:]


def _consensus(points: Floats) -> Circle:
    """Return the circle that most points lie on, by random sampling."""
    triples = np.random.default_rng(0).integers(len(points), size=(300, 3))
    agreeing = _on(points, _through(points[triples]))
    x, y, radius = _through(points[agreeing[agreeing.sum(axis=1).argmax()]]).tolist()
    return x, y, radius
