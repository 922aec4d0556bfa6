"""Read the outputs of the common detector families. Boxes come out as shares of the input."""

from collections.abc import Callable, Sequence
from typing import Literal

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Size, sigmoid
from hereabouts.models.objects.boxes import Detections, around, sizes

Family = Literal["yolov5", "yolov8", "yolo_end_to_end", "rt_detr", "ssd", "detr", "detr_sigmoid"]

_SAME_OBJECT_OVERLAP = 0.5
_LARGEST_SHARE = 4  # a box may reach past the input, but not so far


def decode(family: Family, outputs: Sequence[Floats], size: Size, min_score: float) -> Detections:
    """Decode outputs, given without their batch axis and in the order their decoder names them."""
    found = _DECODERS[family](*outputs)
    sound = np.isfinite(found.boxes).all(axis=1) & (sizes(found.boxes) > 0).all(axis=1)
    # ONNX exports of YOLO give pixels, and most TFLite exports of the same model give shares.
    in_pixels = family.startswith("yolo") and found.boxes[sound].max(initial=0) > _LARGEST_SHARE
    found = found[sound & (found.scores >= min_score)]
    if family in ("yolov5", "yolov8") and len(found.scores):
        corners = np.hstack([found.boxes[:, :2], sizes(found.boxes)]).astype(float)
        kept = cv2.dnn.NMSBoxesBatched(
            corners.tolist(), found.scores.tolist(), found.kinds.tolist(), 0, _SAME_OBJECT_OVERLAP
        )
        found = found[np.asarray(kept, int)]
    return Detections(found.boxes / (size * 2 if in_pixels else 1), found.scores, found.kinds)


def _best(centred: Floats, scores: Floats) -> Detections:
    return Detections(around(centred[:, :2], centred[:, 2:4]), scores.max(1), scores.argmax(1))


def _yolov5(rows: Floats) -> Detections:
    return _best(rows, rows[:, 4:5] * rows[:, 5:])


def _yolov8(columns: Floats) -> Detections:
    return _best(columns[:4].T, columns[4:].T)


def _yolo_end_to_end(rows: Floats) -> Detections:
    return Detections(rows[:, :4], rows[:, 4], np.rint(rows[:, 5]).astype(int))


def _rt_detr(rows: Floats) -> Detections:
    """Ultralytics' RT-DETR has the columns of an end-to-end YOLO, but gives centres and sizes."""
    return _yolo_end_to_end(np.hstack([around(rows[:, :2], rows[:, 2:4]), rows[:, 4:]]))


def _ssd(boxes: Floats, classes: Floats, scores: Floats, count: Floats) -> Detections:
    rows = slice(int(count.item()))  # the rest are left uninitialised
    return Detections(boxes[rows, [1, 0, 3, 2]], scores[rows], np.rint(classes[rows]).astype(int))


def _detr(boxes: Floats, logits: Floats) -> Detections:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return _best(boxes, (odds / odds.sum(axis=1, keepdims=True))[:, :-1])  # the last is "nothing"


def _detr_sigmoid(boxes: Floats, logits: Floats) -> Detections:
    return _best(boxes, sigmoid(logits))


_DECODERS: dict[Family, Callable[..., Detections]] = {
    "yolov5": _yolov5,
    "yolov8": _yolov8,
    "yolo_end_to_end": _yolo_end_to_end,
    "rt_detr": _rt_detr,
    "ssd": _ssd,
    "detr": _detr,
    "detr_sigmoid": _detr_sigmoid,
}
