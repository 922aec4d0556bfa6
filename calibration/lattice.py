"""Join saddles along the board's edges into a lattice of squares."""

import numpy as np
from scipy.spatial import KDTree

from hereabouts.calibration.saddles import Saddles, heading
from hereabouts.models.arrays import Bools, Floats, Ints
from hereabouts.models.features.sampling import sample

_NEIGHBOURS = 48  # a ChArUco marker puts saddles of its own between the board's
_MIN_ALIGNMENT = np.cos(np.radians(22))
_STEPS = [(1, 0), (0, 1), (-1, 0), (0, -1)]


def largest_lattice(grey: Floats, saddles: Saddles) -> tuple[Ints, Ints]:
    """Return (N,) indices of the saddles in the largest lattice, and their (N, 2) places in it."""
    best: dict[tuple[int, int], int] = {}
    if len(saddles.pixels) >= 4:
        links = _on_squares(_links(grey, saddles))
        waiting = set(np.flatnonzero((links >= 0).reshape(-1, 4).any(axis=1)).tolist())
        onward = links.tolist()
        while len(waiting) > len(best):
            best = max(best, _spread(min(waiting), onward, waiting), key=len)
    return np.array(list(best.values()), int), np.array(list(best), int).reshape(-1, 2)


def _links(grey: Floats, saddles: Saddles) -> Ints:
    """Number each saddle's edges 4 * saddle + edge; return the other end of each, or -1."""
    pixels, count = saddles.pixels, len(saddles.pixels)
    lengths, near = KDTree(pixels).query(pixels, list(range(2, min(_NEIGHBOURS, count) + 1)))
    along = (pixels[near] - pixels[:, None]) / np.maximum(lengths, 1e-6)[..., None]
    edges = heading(saddles.edges_rad)
    leaving = np.einsum("nkx,nex->nke", along, edges)
    arriving = -np.einsum("nkx,nkex->nke", along, edges[near])
    out, back = leaving.argmax(axis=2), arriving.argmax(axis=2)
    aligned = np.minimum(leaving.max(axis=2), arriving.max(axis=2)) > _MIN_ALIGNMENT
    # Light lies on opposite hands at the two ends of an edge, so one number is odd.
    pairs = np.nonzero(aligned & ((out + back) % 2 == 1) & (lengths > 3))
    start, end = 4 * pairs[0] + out[pairs], 4 * near[pairs] + back[pairs]
    real = _is_edge(grey, saddles, start, end)
    start, nearest = np.unique(start[real], return_index=True)
    links = np.full(4 * count, -1)
    links[start] = end[real][nearest]
    # Keep those whose ends chose each other.
    return np.where(links[links] == np.arange(4 * count), links, -1)


def _is_edge(grey: Floats, saddles: Saddles, start: Ints, end: Ints) -> Bools:
    """Tell whether the line between two saddles is light on one side and dark on the other."""
    a, b = saddles.pixels[start // 4], saddles.pixels[end // 4]
    length = np.linalg.norm(b - a, axis=1, keepdims=True)
    lightwards = (b - a)[:, ::-1] * (-1, 1) * np.where(start % 2, -1, 1)[:, None]
    line = a[:, None] + (b - a)[:, None] * np.linspace(0.25, 0.75, 5)[:, None]
    steps = []
    for share in (0.04, 0.08, 0.2):  # inside a marker's margin, or clear of blur and curvature
        aside = (lightwards * np.maximum(share, 1.2 / length))[:, None]
        steps.append((sample(grey, line + aside) - sample(grey, line - aside)).min(axis=1))
    contrast = saddles.contrast[start // 4], saddles.contrast[end // 4]
    alike = np.minimum(*contrast) > 0.3 * np.maximum(*contrast)
    return alike & (np.max(steps, axis=0) > 0.4 * np.minimum(*contrast))


def _on_squares(links: Ints) -> Ints:
    """Keep the links from which four turns the same way lead back."""
    following = np.append(np.where(links < 0, -1, links // 4 * 4 + (links + 1) % 4), -1)
    closed = following[following[following[following[:-1]]]] == np.arange(len(links))
    return np.where((links >= 0) & (closed | closed[links]), links, -1)


def _spread(seed: int, links: list[int], waiting: set[int]) -> dict[tuple[int, int], int]:
    """Give a place to every saddle joined to `seed`, taking them out of `waiting`."""
    placed = {(0, 0): seed}
    waiting.remove(seed)
    queue = [(seed, 0, 0, 0)]
    for saddle, x, y, turn in queue:
        for edge in range(4):
            other, back = divmod(links[4 * saddle + edge], 4)
            dx, dy = _STEPS[(edge + turn) % 4]
            if other in waiting and (x + dx, y + dy) not in placed:
                waiting.remove(other)
                placed[x + dx, y + dy] = other
                queue.append((other, x + dx, y + dy, edge + turn + 2 - back))
    return placed
