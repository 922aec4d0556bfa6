"""A number for each place, so that a dashboard can list entities before their places exist.

Home Assistant files statistics under an entity's id, which holds this number. So none is given
twice, or a new place would inherit the past of a forgotten one. The broker retains the list.
"""

from contextlib import suppress

import msgspec

from hereabouts.device.control.wearers import key_of
from hereabouts.device.mqtt.link import Message
from hereabouts.models.bundle import Manifest


class Numbering:
    def __init__(self, root: str) -> None:
        self.topic = f"{root}numbering"
        self._digests: list[str] = []  # one for each place that there has ever been

    def recall(self, message: Message) -> None:
        with suppress(msgspec.DecodeError, UnicodeError):
            self._digests = self._digests or msgspec.json.decode(message.payload, type=list[str])

    def numbers(self, manifest: Manifest) -> dict[str, int]:
        digests = {place: key_of(manifest.id_of(place)) for place in manifest.places}
        self._digests = list(dict.fromkeys([*self._digests, *digests.values()]))
        return {place: self._digests.index(digest) + 1 for place, digest in digests.items()}

    def message(self) -> Message:
        return Message(self.topic, msgspec.json.encode(self._digests), retain=True)
