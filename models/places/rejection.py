"""Turn scores into evidence for each place and for `elsewhere`, with no negative footage.

Scores are in units of squared descriptor distance, and descriptors have unit length on average.
The levels that they are held against come from each home's enrolment; the constants here were
tuned on the development sets of docs/figures/places.md.
"""

import math
from collections import Counter, deque

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places.head import Scores

NATS_PER_S = 250.0  # of evidence, for each unit of score
_STRANGER_LEVELS = (-0.44, -0.35)  # above these, places overlap rather than resemble
_LOGIT_WEIGHT = 0.01
# The three bars that a place must clear; `Rejection.evidence` explains each.
_STRANGE_BELOW, _NOVELTY_WEIGHT = -0.008, 0.55
_LEAD_SLOPE, _OWN_LEVEL_SHARE, _OVERLAP_WEIGHT = 0.5, 0.3, 2.0
_FALL_ALLOWED, _PEAK_FADES_S = 0.1, 90.0
_VARIATION_WEIGHT = 0.03
_VARIATION_WINDOW_S = 2.05  # three frames at 1 fps


class Votes:
    """The variation ratio (Furnari, 2.10): the share of recent votes against the mode."""

    def __init__(self, window_s: float = _VARIATION_WINDOW_S) -> None:
        self._window_s = window_s
        self._votes: deque[tuple[float, int]] = deque()

    def variation(self, t: float, vote: int) -> float:
        self._votes.append((t, vote))
        while self._votes[0][0] < t - self._window_s:
            self._votes.popleft()
        return 1 - max(Counter(vote for _, vote in self._votes).values()) / len(self._votes)


class Peak:
    """The best familiarity that was kept up for a moment, fading as time passes."""

    def __init__(self) -> None:
        self._last_s, self._smooth, self._peak = -math.inf, 0.0, 0.0

    def update(self, t: float, familiarity: float) -> float:
        elapsed_s, self._last_s = t - self._last_s, t
        self._smooth = familiarity + (self._smooth - familiarity) * math.exp(-elapsed_s)
        self._peak = max(self._smooth, self._peak * math.exp(-elapsed_s / _PEAK_FADES_S))
        return self._peak


class Rejection:
    """`stranger_levels` tells, by class, how familiar its views are to the best of the others."""

    def __init__(self, places: int, stranger_levels: Floats) -> None:
        self.classes = len(stranger_levels)
        levels = stranger_levels.clip(*_STRANGER_LEVELS)
        self._places, self._level = places, float(np.median(levels))
        # Two spots in one room are each other's strong runner-up, which must not count.
        overlaps = np.maximum(stranger_levels - levels, 0)
        self._own_levels = _OWN_LEVEL_SHARE * (levels - self._level) + _OVERLAP_WEIGHT * overlaps
        self._votes, self._peak = Votes(), Peak()

    def evidence(self, t: float, scores: Scores) -> Floats:
        """Return log-likelihoods for each second, of the places and then `elsewhere`."""
        familiarity = scores.familiarity - self._level
        classes = familiarity + _LOGIT_WEIGHT * (scores.logits - scores.logits.max())
        best = int(classes.argmax())
        # Elsewhere is where nothing is familiar, the more so in colours that the home lacks.
        strange = _STRANGE_BELOW + _NOVELTY_WEIGHT * max(scores.novelty, 0)
        # Or where the view is of a kind that the runner-up knows well, such as one more corridor:
        # in its true place, such a view would match far better still.
        runner_up = np.sort(familiarity)[-2]
        unspecific = runner_up + _LEAD_SLOPE * (runner_up - self._own_levels[best])
        # Or where familiarity is far below what the places have just been reaching.
        fallen = self._peak.update(t, familiarity[best]) - _FALL_ALLOWED
        # Wavering between places raises all three bars.
        wavering = _VARIATION_WEIGHT * self._votes.variation(t, best)
        bar = max(strange, unspecific, fallen) + wavering
        places, enrolled_elsewhere = classes[: self._places], classes[self._places :]
        states = np.append(places, enrolled_elsewhere.max(initial=bar))
        return NATS_PER_S * (states - states.max())
