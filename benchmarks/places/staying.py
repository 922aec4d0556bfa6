"""Someone sits still for ten minutes while something else fills the view or changes the light.

Each trial starts from a real frame of a walk at which the answer is right, and sways it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from benchmarks.places.sets import PlaceSet, place_sets, print_row
from hereabouts.export.evaluate.segment import scheduled_frames
from hereabouts.export.evaluate.walks import labelled_recordings
from hereabouts.models.arrays import Image
from hereabouts.models.bundle import Bundle
from hereabouts.models.recogniser import Recogniser

MINUTES, _SEATED_FOR_S, _PERIOD_S = 10, 10, 45
Disturb = Callable[[Image, float], Image]


def _noise(t: float, shape: tuple[int, ...]) -> Image:
    return np.random.default_rng(int(t)).integers(0, 256, shape, np.uint8)


def phone(image: Image, t: float) -> Image:
    """Half of the frame, with a page that changes every three seconds."""
    (height, width), image = image.shape[:2], image.copy()
    image[height // 6 :, width // 5 : -width // 5] = 15
    screen = image[height // 5 :, width // 4 : -width // 4]
    page = _noise(t / 3, (14, 5, 3)) // 2 + 127
    screen[:] = cv2.resize(page, screen.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return image


def plate(image: Image, t: float) -> Image:
    (height, width), image = image.shape[:2], image.copy()
    image[height // 3 :] = (50, 85, 130)
    centre = width // 2, 3 * height // 4
    cv2.ellipse(image, centre, (width // 3, height // 3), 0, 0, 360, (235, 235, 230), -1)
    for x, y, *colour in _noise(t / 20, (9, 5)).tolist():
        spot = centre[0] + (x - 128) * width // 700, centre[1] + (y - 128) * height // 700
        cv2.circle(image, spot, width // 22, colour, -1)
    return image


def dimmed(image: Image, t: float) -> Image:
    return cv2.add(
        cv2.transform(image, np.diag([0.12, 0.2, 0.3])), _noise(9 * t, image.shape) // 48
    )


def television(image: Image, t: float) -> Image:
    """A screen with a new scene every two seconds, and only its blue light in the room."""
    height, width = image.shape[:2]
    scene = _noise(t / 2, (4, 6, 3))
    image = cv2.transform(image, np.diag([0.9, 0.45, 0.25]) * (0.4 + scene[0, 0, 0] / 400))
    screen = image[height // 3 : -height // 3, width // 3 : -width // 3]
    screen[:] = cv2.resize(scene, screen.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return image


def answers_while_seated(
    recogniser: Recogniser, image: Image, disturb: Disturb | None, seconds: float
) -> list[str | None]:
    """The disturbance comes all at once, and lifts for five seconds in every `_PERIOD_S`."""
    (height, width), start_s, answers = image.shape[:2], recogniser.schedule.looked_s, []
    for t in (start_s + np.arange(0.1, seconds, 0.1)).tolist():
        if recogniser.schedule.wants(t):
            sway = cv2.getRotationMatrix2D((width / 2, height / 2), np.sin(0.7 * t), 1)
            sway[:, 2] += 0.012 * width * np.sin([0.9 * t, 1.3 * t])
            frame = cv2.warpAffine(image, sway, (width, height), borderMode=cv2.BORDER_REFLECT)
            if disturb and (t - start_s) % _PERIOD_S < _PERIOD_S - 5:
                frame = disturb(frame, t)
            recogniser.see(t, frame)
            answers.append(recogniser.place)
    return answers


def arrivals(each: PlaceSet, bundle: Bundle) -> Iterator[tuple[Recogniser, Image]]:
    """Yield, again and again, a recogniser that is rightly in a place, after sitting down there."""
    for recording, labels in labelled_recordings(bundle, each.folder / "walks"):
        for label in (label for label in labels if label.place in bundle.manifest.places):
            while True:
                recogniser = Recogniser(bundle)
                for frame in scheduled_frames(recogniser, recording, 10):
                    recogniser.see(frame.t, frame.image)
                    if frame.t >= (label.start_s + label.end_s) / 2:
                        break
                answers_while_seated(recogniser, frame.image, None, _SEATED_FOR_S)
                if recogniser.place != label.place:
                    break
                yield recogniser, frame.image


def main() -> None:
    trials = defaultdict(list)
    for each in place_sets():
        starts = arrivals(each, each.bundle())
        for disturb, (recogniser, image) in zip(
            (phone, plate, dimmed, television), starts, strict=False
        ):
            place = recogniser.place
            said = answers_while_seated(recogniser, image, disturb, 60 * MINUTES)
            shares = said.count(place) / len(said), said.count(None) / len(said)
            trials[disturb.__name__].append((set(said) <= {place, None}, *shares))
    print_row(
        ["With", "Trials", "Never left", "Looks with the place", "With no answer"], header=True
    )
    for name, rows in trials.items():
        stayed, right, none = np.mean(rows, 0)
        print_row(
            [name, str(len(rows)), f"{stayed * len(rows):.0f}", f"{right:.2f}", f"{none:.2f}"]
        )


if __name__ == "__main__":
    main()
