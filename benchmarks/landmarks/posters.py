"""Count people beside a poster, with a real detector.

python -m benchmarks.landmarks.posters DETECTOR.onnx

Each scene is a photograph of a room, as a flat wall. One COCO photo of a person hangs on it, and
another crosses it during enrolment and returns, to a spot where it stood, in half the test frames.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import DATA
from benchmarks.landmarks.wall import LENS, WALL, Stance
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.photos import read_photo
from hereabouts.export.detector.probe import probe_detector
from hereabouts.export.landmarks.pictures import learn_pictures
from hereabouts.export.objects.datasets import read_labelled_photos
from hereabouts.models.arrays import Floats, Image
from hereabouts.models.backends import open_backend
from hereabouts.models.objects.general import PERSON, GeneralDetector
from hereabouts.models.people import PeopleCounter

TESTS = ((10, 8, -0.3, 0.2), (-15, -6, 0.3, -0.3), (20, 0, -0.5, 0), (0, -10, 0, -0.6))


def portraits() -> list[Image]:
    """Return upright crops of the photos that show one large person."""
    crops = []
    for photo in read_labelled_photos(DATA / "coco-val128"):
        rows = [i for i, label in enumerate(photo.labels) if label.name == PERSON]
        if len(rows) == 1:
            image = read_photo(photo.path)
            left, top, right, bottom = photo.boxes(image.shape[1::-1])[rows[0]].astype(int)
            if bottom - top > max(180, 1.1 * (right - left)):
                crop = image[max(top - 15, 0) : bottom + 15, max(left - 15, 0) : right + 15]
                crops.append(cv2.resize(crop, (len(crop[0]) * 190 // len(crop), 190)))
    return crops


def pasted(wall: Image, picture: Image, middle: int) -> Image:
    wall, (height, width) = wall.copy(), picture.shape[:2]
    wall[200 : 200 + height, middle - width // 2 :][:, :width] = picture
    return wall


def main(path: Path) -> None:
    spec, model = probe_detector(path, LENS.image_size, wanted=[PERSON])
    detector = GeneralDetector(spec, open_backend(spec.runtime, model))

    def find(image: Image) -> tuple[Floats, Floats]:
        found = detector.detect(image, spec.min_score)
        return found.boxes, found.scores

    people, tally = portraits(), Counter[tuple[str, str]]()
    rooms = sorted((DATA / "photos").glob("indoor*"))
    for room, poster, walker in zip(rooms, people[::2], people[1::2], strict=False):
        wall = cv2.resize(read_photo(room), WALL.image_size, interpolation=cv2.INTER_AREA)
        wall = pasted(wall, poster, 320)
        frames = [
            Frame(0.6 * step, Stance(-15 + 6 * step).see(pasted(wall, walker, 490 + 40 * step)))
            for step in range(5)
        ]
        counters = {
            "detector alone": PeopleCounter(LENS),
            "with pictures": PeopleCounter(LENS, learn_pictures(LENS, [frames], find)),
        }
        for stance in TESTS:
            for truth, scene in enumerate((wall, pasted(wall, walker, 530))):
                image = Stance(*stance).see(scene)
                found = find(image)
                for name, counter in counters.items():
                    error = np.sign(counter.count(image, *found) - truth)
                    tally[name, ("right", "too many", "too few")[error]] += 1
    for (name, verdict), frames_seen in sorted(tally.items()):
        print(f"{name}: {verdict} in {frames_seen} frames")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
