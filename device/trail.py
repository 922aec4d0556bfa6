"""The last enrolled place, which holds through `elsewhere`, darkness and pauses."""

from dataclasses import replace

from hereabouts.device.status import Step


class Trail:
    def __init__(self) -> None:
        self._place: str | None = None

    def follow(self, step: Step) -> Step:
        """Return this turn with its `last_place`. A place that is forgotten is the last no more."""
        status = step.status
        if status.manifest:
            known = (p for p in (status.place, self._place) if p in status.manifest.places)
            self._place = next(known, None)
        return replace(step, status=replace(status, last_place=self._place))
