"""Labelled pictures of people, and a detector's average precision on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hereabouts.device.sources.photos import read_photo
from hereabouts.export.objects.datasets import read_labelled_photos
from hereabouts.models.arrays import Bools, Floats
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import name_key
from hereabouts.models.objects.boxes import overlaps
from hereabouts.models.objects.general import PERSON

MAX_PICTURES = 10000  # each keeps half a megabyte of features in memory


@dataclass(frozen=True)
class Picture:
    path: Path
    boxes: Floats  # (N, 4) left, top, right, bottom, as shares of the picture; often none
    difficult: Bools  # (N,), neither to be found nor counted as false


def read_pictures(folder: Path) -> list[Picture]:
    """Read a folder labelled in YOLO, Pascal VOC or COCO form. Other classes are background."""
    photos = read_labelled_photos(folder)
    if len(photos) > MAX_PICTURES:
        raise HereaboutsError(
            f"{folder}: holds {len(photos)} labelled pictures, over the limit of {MAX_PICTURES}. "
            "Use a sample of them."
        )
    pictures = []
    for photo in photos:
        size = read_photo(photo.path).shape[1::-1]  # also finds damaged files before training
        people = np.array([name_key(label.name) == PERSON for label in photo.labels], bool)
        difficult = np.array([label.difficult for label in photo.labels], bool)
        boxes = photo.boxes(size) / (size * 2)
        pictures.append(Picture(photo.path, boxes[people], difficult[people]))
    if all(picture.difficult.all() for picture in pictures):
        raise HereaboutsError(
            f"{folder}: has no box labelled 'person'. Give a folder of pictures with labels in "
            "YOLO, Pascal VOC or COCO form, and call the class 'person'."
        )
    return pictures


def average_precision(pictures: Sequence[Picture], found: Sequence[tuple[Floats, Floats]]) -> float:
    """Score each picture's (scores, boxes) as Pascal VOC has since 2010, at an overlap of 0.5."""
    judged: list[tuple[float, bool]] = []
    for picture, (scores, boxes) in zip(pictures, found, strict=True):
        taken = set()
        for index in np.argsort(-scores):
            overlap = overlaps(boxes[index], picture.boxes)
            person = int(overlap.argmax()) if overlap.max(initial=0) >= 0.5 else None
            if person is None or not picture.difficult[person]:
                judged.append((scores[index], person is not None and person not in taken))
                taken.add(person)
    right = np.array([hit for _, hit in sorted(judged, key=lambda pair: -pair[0])], bool)
    precision = right.cumsum() / np.arange(1, len(right) + 1)
    people = sum(np.count_nonzero(~picture.difficult) for picture in pictures)
    return float(np.maximum.accumulate(precision[::-1])[right[::-1]].sum() / max(people, 1))
