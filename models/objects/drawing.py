"""Draw what the device makes of a frame: the place, boxes, trails and scores."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from hereabouts.models.arrays import Image
from hereabouts.models.events import Event, NextObjectEvent
from hereabouts.models.objects.boxes import centres
from hereabouts.models.recogniser import Recogniser

_TRAIL_S = 1.5
_ANNOUNCED_S = 2.0
_PLAIN, _NEXT, _WHITE = (255, 220, 80), (80, 230, 80), (255, 255, 255)

Colour = tuple[int, int, int]


class Painter:
    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._trails: deque[tuple[float, int, Sequence[float]]] = deque()
        self._announced: NextObjectEvent | None = None

    def paint(self, t: float, image: Image, events: Sequence[Event]) -> Image:
        """Return a copy of the frame just given to the recogniser, which answered with `events`."""
        canvas, watcher = image.copy(), self._recogniser.watcher
        unit = max(min(image.shape[:2]) / 360, 0.7)
        for event in events:
            if isinstance(event, NextObjectEvent):
                self._announced = event
        if self._announced and t - self._announced.t > _ANNOUNCED_S:
            self._announced = None
        while self._trails and t - self._trails[0][0] > _TRAIL_S:
            self._trails.popleft()

        for sight in watcher.sightings(image) if watcher else []:
            colour = _NEXT if self._announced and self._announced.object == sight.name else _PLAIN
            self._trails.append((t, sight.number, centres(sight.box).tolist()))
            trail = np.array([at for _, number, at in self._trails if number == sight.number])
            left, top, right, bottom = sight.box.round().astype(int).tolist()
            cv2.polylines(canvas, [trail.astype(np.int32)], False, colour, round(unit), cv2.LINE_AA)
            cv2.rectangle(canvas, (left, top), (right, bottom), colour, round(1.5 * unit))
            text = f"{sight.name} {sight.score:.2f}, next {sight.next_score:.2f}"
            _label(canvas, text, (left, top), 0.4 * unit, colour)
        _label(canvas, self._recogniser.place or "cannot tell", (0, 0), 0.6 * unit, _WHITE)
        if self._announced:
            text = f"about to use: {self._announced.object}"
            _label(canvas, text, (0, image.shape[0]), 0.6 * unit, _NEXT)
        return canvas


def _label(canvas: Image, text: str, corner: tuple[int, int], scale: float, colour: Colour) -> None:
    """Write on a plate above and right of a corner, moved as needed to stay in the frame."""
    font, weight, pad = cv2.FONT_HERSHEY_SIMPLEX, max(round(1.5 * scale), 1), round(8 * scale)
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    width, height = width + 2 * pad, height + 2 * pad
    x = max(min(corner[0], canvas.shape[1] - width), 0)
    y = min(max(corner[1], height), canvas.shape[0])
    cv2.rectangle(canvas, (x, y - height), (x + width, y), colour, cv2.FILLED)
    cv2.putText(canvas, text, (x + pad, y - pad), font, scale, (0, 0, 0), weight, cv2.LINE_AA)
