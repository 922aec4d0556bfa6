"""Work out how to run a detector, from what its file says and from running it once."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hereabouts.device.files import reading
from hereabouts.export.detector.classes import class_list, read_classes, stored_notes
from hereabouts.models.arrays import Floats, Size
from hereabouts.models.backends import Backend, Runtime, open_backend
from hereabouts.models.bundle import MAX_UNPACKED_BYTES
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import name_key
from hereabouts.models.objects.decoders import Family
from hereabouts.models.objects.general import (
    MAX_INPUT_PX,
    PERSON,
    DetectorSpec,
    Pixels,
    channels_last,
    is_picture,
    run_detector,
)

MAX_DETECTOR_BYTES = MAX_UNPACKED_BYTES * 3 // 4
_FREE_PIXELS = 640 * 480  # the input's area, when the model takes any size and names none
_SIDE_STEP_PX = 32  # the coarsest stride of most detectors
_MAX_END_TO_END_ROWS = 1000
_YOLO_STRIDES = ((8, 16, 32), (16, 32), (8, 16), (8, 16, 32, 64), (4, 8, 16, 32))
_USUAL_PIXELS: dict[Family, Pixels] = {
    "yolov5": "0..1",
    "yolov8": "0..1",
    "yolo_end_to_end": "0..1",
    "rt_detr": "0..1",
    "ssd": "-1..1",
    "detr": "imagenet",
}


class _Layout(NamedTuple):
    family: Family
    outputs: tuple[str, ...]  # in the order that the family's decoder takes them
    classes: int | None = None  # how many, where the outputs show it


def probe_detector(
    path: Path,
    frame_size: Size,
    names: Path | None = None,
    wanted: Sequence[str] = (),
    pixels: Pixels | None = None,
) -> tuple[DetectorSpec, bytes]:
    """Return how to run the detector in an ONNX or TFLite file, and the file's bytes."""
    classes = read_classes(names) if names else None
    with reading(path) as file:
        if path.stat().st_size > MAX_DETECTOR_BYTES:
            raise HereaboutsError(f"{path}: is over the limit of {MAX_DETECTOR_BYTES // 2**20} MB.")
        model = file.read()
    try:
        return _probe(model, frame_size, classes, wanted, pixels), model
    except HereaboutsError as error:
        raise HereaboutsError(f"{path}: {error}") from error


def _probe(
    model: bytes,
    frame_size: Size,
    classes: tuple[str, ...] | None,
    wanted: Sequence[str],
    pixels: Pixels | None,
) -> DetectorSpec:
    runtime: Runtime = "tflite" if model[4:8] == b"TFL3" else "onnx"
    backend, notes = open_backend(runtime, model), stored_notes(model, runtime)
    if notes.get("author") == "Ultralytics" and notes.get("task", "detect") != "detect":
        raise HereaboutsError(f"is made for the task {notes['task']!r}. Give one for 'detect'.")
    size = input_size(backend, frame_size, _trained_side_px(notes))
    layout = _recognise(_run_blank(backend, size, pixels or "0..1"), size)
    if layout.family == "yolo_end_to_end" and notes.get("head") == "RTDETRDecoder":
        layout = layout._replace(family="rt_detr")
    pixels = pixels or _USUAL_PIXELS.get(layout.family)
    if pixels is None:
        raise HereaboutsError(
            "is a DETR with sigmoid scores, and those differ in the pixels they take. Add "
            "--detector-pixels 0..1 (RT-DETR, D-FINE) or imagenet (Deformable DETR, RF-DETR)."
        )
    if classes is None and "names" not in notes:
        raise HereaboutsError("does not name its classes. List them with --detector-names.")
    classes = _numbered(classes or class_list(notes["names"], "its 'names'"), layout)
    return DetectorSpec(
        runtime=runtime,
        family=layout.family,
        input_size=size,
        pixels=pixels,
        outputs=layout.outputs,
        classes=_keep(classes, wanted),
        min_score=0.7 if layout.family == "detr" else 0.5,  # a softmax is surer of itself
    )


def _numbered(classes: tuple[str, ...], layout: _Layout) -> tuple[str, ...]:
    """Return the names in the positions of the numbers that the detector gives."""
    if layout.classes not in (None, len(classes)):
        raise HereaboutsError(
            f"its output {layout.outputs[-1]!r} has {layout.classes} classes, but {len(classes)} "
            "are named. Give --detector-names one line for each class number."
        )
    if layout.family != "ssd":
        return classes
    # Some label files start with a background, which an SSD never reports. TFLite's operator
    # numbers the real classes from 0, and TensorFlow's `detection_classes` from 1.
    real = classes if classes[0] else classes[1:]
    return ("", *real) if layout.outputs[1].startswith("detection_classes") else real


def _keep(classes: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    keys = {name_key(name) for name in wanted}
    offered = {name_key(name) for name in classes if name}
    if unknown := [name for name in wanted if name_key(name) not in offered]:
        known = ", ".join(filter(None, classes))
        raise HereaboutsError(f"has no class called {unknown[0]!r}. It has: {known}.")
    return tuple(name if not keys or name_key(name) in {*keys, PERSON} else "" for name in classes)


def _trained_side_px(notes: Mapping[str, Any]) -> int | None:
    try:
        return max(map(int, notes["imgsz"]))
    except (KeyError, TypeError, ValueError):
        return None


def input_size(backend: Backend, frame_size: Size, long_side_px: int | None = None) -> Size:
    """Return the model's own size or, where it takes any, one of the frame's shape."""
    pictures = [t for t in backend.inputs if is_picture(t) and 3 in (t.shape[1], t.shape[3])]
    for tensor in backend.inputs:
        if tensor not in pictures[:1] and (tensor.name, len(tensor.shape)) != ("pixel_mask", 3):
            raise HereaboutsError(
                f"its input {tensor.name!r} of shape {tensor.shape} is not one that is known. "
                "Export the model with one colour image as its input."
            )
    if not pictures:
        raise HereaboutsError("takes no image. Give an object detector.")
    picture = pictures[0]
    if picture.dtype.kind != "f" and picture.dtype not in (np.int8, np.uint8):
        raise HereaboutsError(
            f"its input {picture.name!r} is of type {picture.dtype}. Export it with a float, "
            "int8 or uint8 input."
        )
    scale = (_FREE_PIXELS / (frame_size[0] * frame_size[1])) ** 0.5
    if long_side_px:
        scale = long_side_px / max(frame_size)
    free = [max(round(side * scale / _SIDE_STEP_PX), 1) * _SIDE_STEP_PX for side in frame_size]
    height, width = picture.shape[1:3] if channels_last(picture) else picture.shape[2:]
    size = width or free[0], height or free[1]
    if max(size) > MAX_INPUT_PX:
        raise HereaboutsError(f"takes {size[0]}x{size[1]} images; the limit is {MAX_INPUT_PX}.")
    return size


def _run_blank(backend: Backend, size: Size, pixels: Pixels) -> dict[str, Floats]:
    try:
        return run_detector(backend, np.full((*size[::-1], 3), 128, np.uint8), pixels)
    except Exception as error:  # the runtimes' error classes share no narrower base
        raise HereaboutsError(
            f"fails on one {size[0]}x{size[1]} image ({error}). "
            "Export it with a fixed size and a batch of one."
        ) from error


def _recognise(outputs: Mapping[str, Floats], size: Size) -> _Layout:
    unbatched = {name: array[0] for name, array in outputs.items() if len(array) == 1}
    if layout := _as_ssd(unbatched) or _as_detr(unbatched) or _as_yolo(unbatched, size):
        return layout
    listed = ", ".join(f"{name!r} of shape {array.shape}" for name, array in outputs.items())
    raise HereaboutsError(
        f"its outputs are not ones that are known: {listed}. Export it with the outputs of YOLO "
        "(1, 4 + classes, N), (1, N, 5 + classes) or (1, N, 6), of SSD (boxes, classes, scores, "
        "count) or of DETR (logits, boxes)."
    )


def _as_ssd(outputs: Mapping[str, Floats]) -> _Layout | None:
    # TensorFlow's own export names these, among others that are of no use here.
    usual = ("detection_boxes", "detection_classes", "detection_scores", "num_detections")
    by_stem = {name.partition(":")[0]: name for name in outputs}
    if by_stem.keys() >= set(usual):
        return _Layout("ssd", tuple(by_stem[stem] for stem in usual))
    boxes = [name for name, array in outputs.items() if array.shape[1:] == (4,)]
    lists = [name for name, array in outputs.items() if array.ndim == 1 and array.size > 1]
    counts = [name for name, array in outputs.items() if array.size == 1]
    if (len(boxes), len(lists), len(counts)) != (1, 2, 1):
        return None
    # TensorFlow 1 writes boxes, classes, scores, count; 2 writes scores, boxes, count, classes.
    if "class" in lists[1] or ("class" not in lists[0] and next(iter(outputs)) != boxes[0]):
        lists.reverse()
    return _Layout("ssd", (*boxes, *lists, *counts))


def _as_detr(outputs: Mapping[str, Floats]) -> _Layout | None:
    tables = [name for name, array in outputs.items() if array.ndim == 2]
    four_wide = [name for name in tables if outputs[name].shape[1] == 4]
    boxes = min(four_wide, key=lambda name: "box" not in name, default=None)
    others = ["logits"] if "logits" in tables else [name for name in tables if name != boxes]
    if boxes is None or len(others) != 1 or len(outputs[boxes]) != len(outputs[others[0]]):
        return None
    logits = outputs[others[0]]
    last = logits.shape[1] - 1
    # In a blank image a softmax DETR is sure of its last class, "nothing".
    if np.median(logits[:, last]) > 0 and np.mean(logits.argmax(axis=1) == last) > 0.5:
        return _Layout("detr", (boxes, *others), last)
    return _Layout("detr_sigmoid", (boxes, *others), last + 1) if np.median(logits) < 0 else None


def _as_yolo(outputs: Mapping[str, Floats], size: Size) -> _Layout | None:
    tables = [name for name, array in outputs.items() if array.ndim == 2]
    # Masks come as a further output of three axes; YOLOv5 may add its raw maps, of four.
    if len(tables) != 1 or any(array.ndim not in (2, 4) for array in outputs.values()):
        return None
    rows, columns = outputs[tables[0]].shape
    cell_counts = [
        sum(np.ceil(np.divide(size, stride)).prod() for stride in strides)
        for strides in _YOLO_STRIDES
    ]
    if columns in cell_counts and rows > 4:
        return _Layout("yolov8", (tables[0],), rows - 4)
    if rows / 3 in cell_counts and columns > 5:  # three anchors in each cell
        return _Layout("yolov5", (tables[0],), columns - 5)
    if columns == 6 and rows <= _MAX_END_TO_END_ROWS:
        return _Layout("yolo_end_to_end", (tables[0],))
    return None
