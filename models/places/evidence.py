"""Weigh what speaks for each place into log-odds against `elsewhere`: one logistic stage.

Its weights were fitted across homes. It takes one frame, or many along leading axes.
"""

from collections import Counter, deque
from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Bools, Floats, Ints

MOST_CANDIDATES = 8
CASES = 3  # with its own weights each: a place has no rival, one, or more
_COMPARED = ("match", "head", "likeness", "kinship", "order")
CUES = (
    *_COMPARED,
    *(f"rivals' {name}" for name in _COMPARED),
    *("best rival's match", "lessons", "is elsewhere", "variation ratio", "candidates", "constant"),
)
_RIVALS = 3
_FLOOR = 0.01  # of a mean gain, below which differences are noise
_VARIATION_WINDOW_S = 2.05  # three frames at 1 fps


@dataclass(frozen=True)
class Matches:
    """Of each candidate, through its lesson that matches best. Each is (candidates,)."""

    gain: Floats  # by how much its cells match the frame's better than any home's do
    likeness: Floats  # the mean cosine of those matches
    kinship: Floats  # and that to all its cells, which a like floor or light raises as well
    order: Floats  # whether things that match lie above and below each other as they did
    heads: Floats
    lessons: Ints  # how many it has had
    is_elsewhere: Bools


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


def cues(matches: Matches, variation: Floats | float = 0.0) -> Floats:
    """Return (candidates, CUES)."""
    match = np.log(matches.gain + _FLOOR)
    count = match.shape[-1]
    # Rooms of one home share floors, doors and light. A place's rivals show what that is worth.
    ranks = (-match).argsort(-1).argsort(-1)
    among_rivals = ranks[..., None, :] - (ranks[..., None, :] > ranks[..., None])
    among_rivals += _RIVALS * np.eye(count, dtype=int)  # no place is its own rival
    mean_of_rivals = (among_rivals < _RIVALS) / np.float32(min(max(count - 1, 1), _RIVALS))
    own = np.stack(
        [match, matches.heads, matches.likeness, matches.kinship, matches.order], axis=-1
    )
    others = (
        ((among_rivals == 0) @ match[..., None])[..., 0],
        np.log(matches.lessons),
        matches.is_elsewhere,
        np.asarray(variation)[..., None],
        np.log(count),
        1,
    )
    table = np.empty((*match.shape, len(CUES)), np.float32)
    table[..., : -len(others)] = np.concatenate([own, mean_of_rivals @ own], axis=-1)
    for index, column in enumerate(others, -len(others)):
        table[..., index] = column
    return table


def case_of(candidates: int) -> int:
    return min(candidates, CASES) - 1


def log_odds(table: Floats, weights: Floats) -> Floats:
    """Return each candidate's log-odds against a place that the home does not know."""
    return table @ weights[case_of(table.shape[-2])]


def by_state(odds: Floats, places: int) -> Floats:
    """Append `elsewhere`: an unknown place, or one that a memory past `places` was taught as."""
    elsewhere = np.logaddexp.reduce(odds[..., places:], axis=-1, initial=0.0, keepdims=True)
    return np.concatenate([odds[..., :places], elsewhere], axis=-1)
