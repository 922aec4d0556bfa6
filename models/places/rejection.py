"""Turn scores into evidence for each place and for `elsewhere`, with no negative footage.

Scores are in units of squared descriptor distance, and descriptors have unit length on average.
The constants were chosen once, on the development sets in docs/figures/places.md.
"""

from collections import Counter, deque

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places.head import Scores

NATS_PER_S = 170.0  # of evidence, for each unit of score
HEAD_WEIGHT = 0.01  # of a logit
HEAD_LEAD_WEIGHT = 0.003
STRANGE_BELOW = 0.015
LEAD_NEEDED = -0.01
LEAD_SLOPE = 0.35
VARIATION_WEIGHT = 0.04
VARIATION_WINDOW_S = 2.05  # three frames at 1 fps


class Votes:
    """The variation ratio (Furnari, 2.10): the share of recent votes against the mode."""

    def __init__(self, window_s: float = VARIATION_WINDOW_S) -> None:
        self._window_s = window_s
        self._votes: deque[tuple[float, int]] = deque()

    def variation(self, t: float, vote: int) -> float:
        self._votes.append((t, vote))
        while self._votes[0][0] < t - self._window_s:
            self._votes.popleft()
        return 1 - max(Counter(vote for _, vote in self._votes).values()) / len(self._votes)


class Rejection:
    """`stranger_level` is how familiar a place's views usually are to the best of the others."""

    def __init__(self, places: int, stranger_level: float) -> None:
        self._places, self._stranger_level = places, stranger_level
        self._votes = Votes()

    def evidence(self, t: float, scores: Scores) -> Floats:
        """Return log-likelihoods for each second, of the places and then `elsewhere`."""
        familiarity = scores.familiarity - self._stranger_level
        second, first = np.sort(scores.logits)[-2:]
        sureness = min(first - second, 4.0) - 1.5
        classes = familiarity + HEAD_WEIGHT * (scores.logits - first) + HEAD_LEAD_WEIGHT * sureness
        # A view of a kind that the runner-up knows well, such as one more corridor, would match
        # closely in its true place, so it needs a clear lead. A novel view needs only a slight one.
        runner_up = np.sort(familiarity)[-2]
        elsewhere = max(STRANGE_BELOW, runner_up + LEAD_NEEDED + LEAD_SLOPE * runner_up)
        elsewhere += VARIATION_WEIGHT * self._votes.variation(t, int(classes.argmax()))
        elsewhere = classes[self._places :].max(initial=elsewhere)
        states = np.append(classes[: self._places], elsewhere)
        return NATS_PER_S * (states - states.max())
