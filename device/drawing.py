"""Draw what the device makes of a frame: the place, boxes, trails and scores."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from hereabouts.device.sources.frame import Frame
from hereabouts.models.arrays import Image, Size
from hereabouts.models.events import Event, NextObjectEvent
from hereabouts.models.objects.boxes import centres
from hereabouts.models.objects.stage import TrackedObject

_TRAIL_S = 1.5
_ANNOUNCED_S = 2.0
_PLAIN, _NEXT, _WHITE = (255, 220, 80), (80, 230, 80), (255, 255, 255)

Colour = tuple[int, int, int]


class Painter:
    def __init__(self) -> None:
        self._trails: deque[tuple[float, int, Sequence[float]]] = deque()
        self._announced: NextObjectEvent | None = None

    def paint(
        self,
        frame: Frame,
        place: str | None,
        tracked: Sequence[TrackedObject],
        events: Sequence[Event],
    ) -> Image:
        """Return a copy of the frame, with what the recogniser has just made of it."""
        t, canvas, unit = frame.t, frame.image.copy(), _unit(frame.image)
        for event in events:
            if isinstance(event, NextObjectEvent):
                self._announced = event
        if self._announced and t - self._announced.t > _ANNOUNCED_S:
            self._announced = None
        while self._trails and t - self._trails[0][0] > _TRAIL_S:
            self._trails.popleft()

        for thing in tracked:
            colour = _NEXT if self._announced and self._announced.object == thing.name else _PLAIN
            self._trails.append((t, thing.number, centres(thing.box).tolist()))
            trail = np.array([at for _, number, at in self._trails if number == thing.number])
            left, top, right, bottom = thing.box.round().astype(int).tolist()
            cv2.polylines(canvas, [trail.astype(np.int32)], False, colour, round(unit), cv2.LINE_AA)
            cv2.rectangle(canvas, (left, top), (right, bottom), colour, round(1.5 * unit))
            text = f"{thing.name} {thing.score:.2f}, next {thing.next_score:.2f}"
            _label(canvas, text, (left, top), 0.4 * unit, colour)
        _label_place(canvas, place)
        if self._announced:
            text = f"about to use: {self._announced.object}"
            _label(canvas, text, (0, len(canvas)), 0.6 * unit, _NEXT)
        return canvas


def blacked_out(size: Size, place: str | None) -> Image:
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    _label_place(canvas, place)
    return canvas


def _unit(canvas: Image) -> float:
    return max(min(canvas.shape[:2]) / 360, 0.7)


def _label_place(canvas: Image, place: str | None) -> None:
    _label(canvas, place or "cannot tell", (0, 0), 0.6 * _unit(canvas), _WHITE)


def _label(canvas: Image, text: str, corner: tuple[int, int], scale: float, colour: Colour) -> None:
    """Write on a plate above and right of a corner, moved as needed to stay in the frame."""
    font, weight, pad = cv2.FONT_HERSHEY_SIMPLEX, max(round(1.5 * scale), 1), round(8 * scale)
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    width, height = width + 2 * pad, height + 2 * pad
    x = max(min(corner[0], canvas.shape[1] - width), 0)
    y = min(max(corner[1], height), canvas.shape[0])
    cv2.rectangle(canvas, (x, y - height), (x + width, y), colour, cv2.FILLED)
    cv2.putText(canvas, text, (x + pad, y - pad), font, scale, (0, 0, 0), weight, cv2.LINE_AA)
