"""The hours spent in each place, in the form that Home Assistant's statistics add up.

Each total starts from nothing with each run, and says since when it has counted. A new `since`
tells Home Assistant to carry its own sum forward, so nothing has to be stored on the device.
Totals are not retained: a broker that restarts can bring back an old one, which would count twice.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import msgspec

from hereabouts.device.mqtt.entities import place_key
from hereabouts.device.mqtt.link import Message
from hereabouts.device.status import Status
from hereabouts.models.bundle import Manifest
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import name_key

REPORT_EVERY_S = 60  # each report is a row in Home Assistant's database
LONGEST_TURN_S = 45  # of the loop. After a longer one, nobody knows where the time went.


class TimeSpent:
    def __init__(self, root: str, private_places: Iterable[str], since: str) -> None:
        self._root, self._private, self._since = root, set(map(name_key, private_places)), since
        self._manifest: Manifest | None = None
        self._keys: dict[str, str] = {}  # of the places that have a total
        self._counting = False
        self._seconds: dict[str, float] = defaultdict(float)  # by key, as are the next two
        self._reported: dict[str, float] = defaultdict(float)
        self._here: str | None = None
        self._counted_s = self._reported_s = -math.inf

    def update(self, status: Status, now_s: float) -> list[Message]:
        """Count the time since the last turn, and return the total that is due."""
        if status.manifest and status.manifest is not self._manifest:
            self._know(status.manifest)
        was, elapsed_s = self._here, now_s - self._counted_s
        self._here = self._keys.get(status.place or "") if self._counting else None
        self._counted_s = now_s
        if was and elapsed_s <= LONGEST_TURN_S:
            self._seconds[was] += elapsed_s
        if was == self._here and now_s - self._reported_s < REPORT_EVERY_S:
            return []
        self._reported_s = now_s
        if not was or was not in self._keys.values():
            return []
        self._reported[was] = self._seconds[was]
        return [self._total(was)]

    def totals(self) -> list[Message]:
        """Return every total as it was last reported."""
        return [self._total(key) for key in self._keys.values()]

    @property
    def timed(self) -> list[str]:
        """The places that have a total, and `ELSEWHERE` if it has."""
        return [*self._keys]

    def _know(self, manifest: Manifest) -> None:
        names = {place: name_key(place) for place in (ELSEWHERE, *manifest.places)}
        self._manifest = manifest
        self._keys = {p: place_key(manifest, p) for p in names if names[p] not in self._private}
        # A private place that is not known could pass for any other.
        self._counting = self._private <= set(names.values())

    def _total(self, key: str) -> Message:
        total = {"hours": round(self._reported[key] / 3600, 4), "since": self._since}
        return Message(f"{self._root}time/{key}", msgspec.json.encode(total))
