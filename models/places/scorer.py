"""Score one frame against the memories of a home."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Ints
from hereabouts.models.bundle import Bundle
from hereabouts.models.places import evidence
from hereabouts.models.places.embedding import BYTE_STEP, Descriptors, from_bytes
from hereabouts.models.places.evidence import MOST_CANDIDATES, Matches
from hereabouts.models.places.features import Features
from hereabouts.models.places.head import head_scores
from hereabouts.models.places.layout import Layout
from hereabouts.models.places.memory import MEMORIES, Memory, unpack_memories
from hereabouts.models.places.prior import PRIOR, Prior

_MOST_LESSONS_MATCHED = 2 * MOST_CANDIDATES
_NO_CANDIDATE = -20.0  # the log-odds of a place that its head did not put forward


@dataclass(frozen=True)
class Scores:
    seen: Descriptors
    candidates: Ints  # the memories that were matched
    matches: Matches

    @property
    def vote(self) -> int:
        """The memory whose head answers loudest."""
        return int(self.candidates[self.matches.heads.argmax()])


class Scorer:
    """The heads name a few candidates, so that a frame costs the same in a home of any size.

    There is a memory for each of the `places`, and then one of `elsewhere` if that was taught.
    """

    def __init__(
        self, prior: Prior, memories: Sequence[Memory], places: int, layout: Layout
    ) -> None:
        if len(memories) - places not in (0, 1):
            raise ValueError("the memories are not those of the places")
        self.prior, self._layout, self._places = prior, layout, places
        self._lessons = Memory.stacked(memories)
        self._counts = np.array([len(memory) for memory in memories])
        self._starts = self._counts.cumsum() - self._counts
        self._owners = np.repeat(np.arange(len(memories)), self._counts)

    @classmethod
    def from_bundle(cls, bundle: Bundle, layout: Layout) -> "Scorer":
        prior, memories = Prior.unpack(bundle.part(PRIOR)), unpack_memories(bundle.part(MEMORIES))
        return cls(prior, memories, len(bundle.manifest.places), layout)

    def __call__(self, features: Features, favoured: int | None = None) -> Scores:
        """`favoured` is a candidate whatever its head says."""
        return self.score(self.prior.embedding(features, self._layout.weights), favoured)

    def score(self, seen: Descriptors, favoured: int | None = None) -> Scores:
        heads = head_scores(self._lessons.heads, seen.summary)
        loudest = np.maximum.reduceat(heads, self._starts)
        ranks = loudest + 2 * (np.arange(len(loudest)) == favoured)
        candidates = np.argsort(-ranks, kind="stable")[:MOST_CANDIDATES]
        # Each candidate's likeliest lesson is matched, and then others while there is room.
        theirs = np.flatnonzero((self._owners == candidates[:, None]).any(0))
        ranks = heads[theirs] + 2 * (heads[theirs] == loudest[self._owners[theirs]])
        matched = theirs[np.argsort(-ranks, kind="stable")[:_MOST_LESSONS_MATCHED]]
        cosines, gains, nearest = self._match(matched, seen.cells)
        # A hand, a phone or a passer-by matches nothing, and takes nothing from the room around it.
        gain = np.maximum(gains, 0) @ self._layout.eye_level
        best = np.where(self._owners[matched] == candidates[:, None], gain, -1).argmax(1)
        lessons, weights = matched[best], self._layout.weights
        matches = Matches(
            gain=gain[best],
            likeness=cosines[best] @ weights,
            kinship=from_bytes(self._lessons.means[lessons]) @ (weights @ seen.cells),
            order=self._layout.order(self._lessons.elevations_rad[lessons[:, None], nearest[best]]),
            heads=heads[lessons],
            lessons=self._counts[candidates],
            is_elsewhere=candidates >= self._places,
        )
        return Scores(seen, candidates, matches)

    def odds(self, scores: Scores, variation: float = 0.0) -> Floats:
        """Return the log-odds of the places, and then of `elsewhere`, against an unknown place."""
        cues = evidence.cues(scores.matches, variation)
        odds = np.full(len(self._counts), _NO_CANDIDATE)
        odds[scores.candidates] = evidence.log_odds(cues, self.prior.evidence_weights)
        return evidence.by_state(odds, self._places)

    def _match(self, lessons: Ints, cells: Floats) -> tuple[Floats, Floats, Ints]:
        """Return each cell's best cosine, its gain, and its match, all as (lessons, cells).

        Every room has walls, so only a likeness that other homes cannot offer says anything.
        """
        remembered = self._lessons.cells[lessons].reshape(-1, cells.shape[1]).astype(np.float32)
        products = (cells @ remembered.T).reshape(len(cells), len(lessons), -1)
        nearest = products.argmax(2)
        cosines = np.take_along_axis(products, nearest[..., None], 2)[..., 0] * BYTE_STEP
        common = self._lessons.commonness[lessons, nearest] + self.prior.commonness(cells)[:, None]
        return cosines.T, (cosines - common / 2).T, nearest.T
