"""What ten objects, tracking and prediction add to the cost of places, on real 10 fps footage.

python -m benchmarks.objects.cost

Decoding is left out, as it would flatter the ratio. The two take turns frame by frame.
"""

import time

import cv2
from msgspec import structs
from threadpoolctl import threadpool_limits

from benchmarks.objects.egolife import HOUSE, read
from benchmarks.objects.marked import enrolled
from hereabouts.device.sources.recording import open_recording
from hereabouts.export.objects.marks import Mark
from hereabouts.models.bundle import Bundle
from hereabouts.models.recogniser import Recogniser

MORE_MARKS = [
    Mark("walks/downstairs_a.mp4", 29.5, "laptop", (66, 217, 70, 90)),
    Mark("walks/lounge_and_kitchen.mp4", 5, "chair", (173, 273, 62, 78)),
]


def compare(bundle: Bundle) -> None:
    bare = Bundle(structs.replace(bundle.manifest, objects=()), bundle.parts)
    print(f"{len(bundle.manifest.objects)} objects")
    print("| Walk | Places, ms a frame | With objects | Ratio |")
    totals = [0.0, 0.0, 0]
    for walk in sorted(HOUSE.glob("walks/*.mp4")):
        recognisers, spent = (Recogniser(bare), Recogniser(bundle)), [0.0, 0.0]
        frames = list(open_recording(walk).frames())
        for number, frame in enumerate(frames):
            for side in (number % 2, 1 - number % 2):
                started = time.process_time()
                recognisers[side].see(frame.t, frame.image)
                spent[side] += time.process_time() - started
        totals = [a + b for a, b in zip(totals, [*spent, len(frames)], strict=True)]
        report(walk.stem, *spent, len(frames))
    report("all", *totals)


def report(name: str, *figures: float) -> None:
    places_s, both_s, frames = figures
    each = " | ".join(f"{1000 * seconds / frames:.2f}" for seconds in (places_s, both_s))
    print(f"| {name} | {each} | {both_s / places_s:.2f} |")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        compare(enrolled(read("marks") + MORE_MARKS))
