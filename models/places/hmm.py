"""The hidden Markov model over places, in seconds. The last state is `elsewhere`.

Everything here takes one frame, or many along leading axes.
"""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats

WEIGHTS = ("log rate of leaving, at rest", "more when moving")
_ELSEWHERE_SHARE = 0.38  # of arrivals. Fitting it only trades it against the constant cue.
_INDEPENDENT_AFTER_S = 0.5


@dataclass(frozen=True)
class Observation:
    """All that the model takes from one frame."""

    leaving: float  # the chance that the state was drawn afresh since the last frame
    log_likelihoods: Floats  # (states,)


def leaving(elapsed_s: Floats | float, moving: Floats | float, weights: Floats) -> Floats:
    """`moving` is the chance that the wearer is going somewhere."""
    return -np.expm1(-elapsed_s * np.exp(weights[0] + weights[1] * moving))


def entering(states: int) -> Floats:
    """Return the chance of each state for someone who has left theirs."""
    if states == 1:  # a home with no places yet
        return np.ones(1)
    return np.append(np.full(states - 1, (1 - _ELSEWHERE_SHARE) / (states - 1)), _ELSEWHERE_SHARE)


def counts_for(elapsed_s: Floats | float) -> Floats:
    """Neighbouring frames repeat each other, so one that follows soon counts for less."""
    return -np.expm1(-elapsed_s / _INDEPENDENT_AFTER_S)


def predicted(belief: Floats, leaves: Floats | float, enters: Floats) -> Floats:
    return belief + leaves * (enters - belief)


def corrected(belief: Floats, log_likelihoods: Floats) -> Floats:
    odds = belief * np.exp(log_likelihoods - log_likelihoods.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
