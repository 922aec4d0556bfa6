"""Landmarks as a bundle keeps them, and finding them again in a frame."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.landmarks.blobs import BlobFinder, Spots
from hereabouts.models.landmarks.descriptors import Descriptors, FittedPoints
from hereabouts.models.landmarks.geometry import Agreement, verify
from hereabouts.models.landmarks.patches import Pyramid
from hereabouts.models.lens import Lens

_MAX_MATCHES = 40


@dataclass(frozen=True)
class Sight:
    """The described points of one frame."""

    points: Floats  # (N, 4), in pixels of the shrunken frame
    spots: Spots
    descriptors: Floats  # (N, bases, D)


class Eye:
    """Finds and describes points in raw frames of one lens."""

    def __init__(self, lens: Lens, describe: Descriptors) -> None:
        self.finder, self.describe = BlobFinder(lens), describe

    def look(self, image: Image, count: int) -> Sight:
        return self.look_at(Pyramid(self.finder.shrink(image)), count)

    def look_at(self, pyramid: Pyramid, count: int) -> Sight:
        points = self.finder.find(pyramid, count)
        descriptors = self.describe(pyramid, self.finder.regions(points))
        return Sight(points, self.finder.spots(points), descriptors)


@dataclass(frozen=True)
class Landmarks:
    """Points of one place or picture. Those of a view were seen in one frame."""

    fitted: FittedPoints
    spots: Spots
    views: Ints  # (N,)

    def find(self, sight: Sight, tries: int = 2) -> list[tuple[int, Agreement]]:
        """Verify the views that match best. Inliers index these landmarks."""
        if not len(self.views) or not len(sight.points):
            return []
        apart = self.fitted.distances(sight.descriptors)
        nearest = apart.argmin(axis=1)
        margins = 1 - apart[np.arange(len(apart)), nearest]
        matched = np.argsort(-margins, kind="stable")[: np.count_nonzero(margins > 0)]
        votes = np.bincount(self.views[matched], margins[matched])
        found = []
        hopeful = np.count_nonzero(votes > votes.max(initial=0) / 2)
        for view in np.argsort(-votes, kind="stable")[: min(tries, hopeful)]:
            rows = matched[self.views[matched] == view]
            rows = rows[np.sort(np.unique(nearest[rows], return_index=True)[1])][:_MAX_MATCHES]
            agreed = verify(self.spots[rows], sight.spots[nearest[rows]])
            found.append((int(view), Agreement(rows[agreed.inliers], agreed.before, agreed.after)))
        return found

    def arrays(self, prefix: str) -> dict[str, Floats]:
        """Return what to store: of the descriptors, only those with a weight, in eight bits."""
        used = self.fitted.descriptors[self.fitted.weights > 0]
        step = np.abs(used).max(axis=0, initial=1e-6) / 127
        return {
            f"{prefix}descriptors": np.round(used / step).astype(np.int8),
            f"{prefix}step": step,
            f"{prefix}weights": self.fitted.weights,
            f"{prefix}spots": np.c_[self.spots.rays, self.spots.log_sizes].astype(np.float32),
            f"{prefix}views": self.views.astype(np.int16),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], prefix: str) -> "Landmarks":
        weights, step, spots = (arrays[prefix + name] for name in ("weights", "step", "spots"))
        descriptors = np.zeros((*weights.shape, len(step)), np.float32)
        descriptors[weights > 0] = arrays[f"{prefix}descriptors"] * step
        fitted = FittedPoints(descriptors, weights)
        return cls(fitted, Spots(spots[:, :3], spots[:, 3]), arrays[f"{prefix}views"])
