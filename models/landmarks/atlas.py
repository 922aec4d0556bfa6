"""Landmarks as a bundle keeps them, and finding them again in a frame."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.landmarks.blobs import BlobFinder, Spots
from hereabouts.models.landmarks.descriptors import Descriptors, FittedPoints
from hereabouts.models.landmarks.geometry import verify
from hereabouts.models.landmarks.patches import Pyramid
from hereabouts.models.landmarks.stored import Arrays, stored
from hereabouts.models.lens import Lens

MAX_LANDMARKS = 50_000  # of one place, or of all pictures
_MAX_MATCHES = 40
_SPOT_BOUNDS = np.array([[-1, -1, -1, -30], [1, 1, 1, 30]])  # a unit ray, and a log size


@dataclass(frozen=True)
class FramePoints:
    """The described points of one frame."""

    points: Floats  # (N, 4), in pixels of the shrunken frame
    spots: Spots
    descriptors: Floats  # (N, bases, D)


class Eye:
    """Finds and describes points in raw frames of one lens."""

    def __init__(self, lens: Lens, describe: Descriptors) -> None:
        self.finder, self.describe = BlobFinder(lens), describe

    def look(self, image: Image, count: int) -> FramePoints:
        """Return the `count` strongest points of a colour or grey frame, at any resolution."""
        return self.look_at_shrunken(self.finder.shrink(image), count)

    def look_at_shrunken(self, grey: Image, count: int) -> FramePoints:
        pyramid = Pyramid(grey)
        points = self.finder.find(pyramid, count)
        descriptors = self.describe(pyramid, self.finder.regions(points))
        return FramePoints(points, self.finder.spots(points), descriptors)


@dataclass(frozen=True)
class Landmarks:
    """Points of one place or picture. Each was learned in one of its key frames."""

    fitted: FittedPoints
    spots: Spots
    key_frames: Ints  # (N,), numbered; bundles store them as "views"

    def find(self, seen: FramePoints, tries: int = 2) -> list[tuple[Ints, Ints]]:
        """Verify the best key frames. For each, pair indices of landmarks and of `seen`."""
        if not len(self.key_frames) or not len(seen.points):
            return []
        apart = self.fitted.distances(seen.descriptors)
        nearest = apart.argmin(axis=1)
        margins = 1 - apart[np.arange(len(apart)), nearest]
        matched = np.argsort(-margins, kind="stable")[: np.count_nonzero(margins > 0)]
        votes = np.bincount(self.key_frames[matched], margins[matched])
        hopeful = np.count_nonzero(votes > votes.max(initial=0) / 2)
        found = []
        for frame in np.argsort(-votes, kind="stable")[: min(tries, hopeful)]:
            rows = matched[self.key_frames[matched] == frame]
            _, best_for_each_point = np.unique(nearest[rows], return_index=True)
            rows = rows[np.sort(best_for_each_point)][:_MAX_MATCHES]
            rows = rows[verify(self.spots[rows], seen.spots[nearest[rows]])]
            found.append((rows, nearest[rows]))
        return found

    def arrays(self) -> dict[str, Floats]:
        """Return what to store: of the descriptors, only those with a weight, in eight bits."""
        used = self.fitted.descriptors[self.fitted.weights > 0]
        step = np.abs(used).max(axis=0, initial=1e-6) / 127
        return {
            "descriptors": np.round(used / step).astype(np.int8),
            "step": step.astype(np.float32),
            "weights": self.fitted.weights.astype(np.float32),
            "spots": np.c_[self.spots.rays, self.spots.log_sizes].astype(np.float32),
            "views": self.key_frames.astype(np.int16),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, describe: Descriptors) -> "Landmarks":
        bases, length = describe.shape
        frames = stored(arrays, "views", np.int16, (range(MAX_LANDMARKS + 1),), 0, MAX_LANDMARKS)
        spots = stored(arrays, "spots", np.float32, (len(frames), 4), *_SPOT_BOUNDS)
        weights = stored(arrays, "weights", np.float32, (len(frames), bases), 0, 1e7)
        step = stored(arrays, "step", np.float32, (length,), 0, 100)
        shape = int(np.count_nonzero(weights)), length
        descriptors = np.zeros((len(frames), bases, length), np.float32)
        descriptors[weights > 0] = stored(arrays, "descriptors", np.int8, shape, -127, 127) * step
        return cls(FittedPoints(descriptors, weights), Spots(spots[:, :3], spots[:, 3]), frames)
