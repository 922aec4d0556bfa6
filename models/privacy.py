"""The one decision on privacy, which objects, people, diagnostics and saved video all follow."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import name_key
from hereabouts.models.places.stage import PlaceEstimate

SURE_AFTER_S = 3.0  # of one enrolled place, with no frame against it
# A private place can pass for `elsewhere` for a while before it is recognised.
LONGEST_DOUBT_S = 30.0


@dataclass(frozen=True)
class Privacy:
    """Frames are judged some time after they are taken, and the first verdict on each stands."""

    private: bool  # the wearer may be in a private place now
    hidden_s: float = -math.inf  # frames up to this time must never be kept
    cleared_s: float = math.inf  # the others may be kept up to this time


class PrivacyGuard:
    """Any sign of a private place, or no answer, turns privacy on. So does starting.

    Only being sure of another enrolled place turns it off. `elsewhere` never does, since a private
    place seen from a new side is taken for that.
    """

    def __init__(self, private_places: Iterable[str], places: Sequence[str]) -> None:
        places, keys = (*places, ELSEWHERE), set()
        for name in private_places:
            if name_key(name) not in map(name_key, places):  # a misspelling would leave it exposed
                raise HereaboutsError(
                    f"The bundle has no place {name!r}, which `private_places` lists. Enrol it, "
                    f"or list only these: {', '.join(places)}."
                )
            keys.add(name_key(name))
        self._private_places = {place for place in places if name_key(place) in keys}
        self._private = True
        self._steady: tuple[str | None, float] = None, -math.inf  # which place, and since when

    def update(self, t: float, estimate: PlaceEstimate) -> Privacy:
        if not self._private_places:
            return Privacy(False)
        place = estimate.place
        # A place counts from when it is the likeliest, before it is announced.
        suspect = place is None or {place, estimate.likeliest} & self._private_places
        doubted = estimate.unsettled or estimate.likeliest not in (place, None)
        if suspect or place == ELSEWHERE or doubted or estimate.evidence is None:
            place = None
        if place is None or place != self._steady[0]:
            self._steady = place, t
        sure = t - self._steady[1] >= SURE_AFTER_S
        self._private = bool(suspect) or (self._private and not sure)
        hidden_s = self._steady[1] if self._private else -math.inf
        return Privacy(self._private, hidden_s, t - (SURE_AFTER_S if sure else LONGEST_DOUBT_S))
