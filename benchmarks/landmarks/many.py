"""Landmarks of 100 places that all look alike: python -m benchmarks.landmarks.many

Each place is a photograph as a flat wall, with a poster of its own. Places come in twins that
show the same part of one photograph. A check is asked to tell each place from its twin.
"""

import resource
import time
from collections import Counter
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.data import DATA
from benchmarks.landmarks.wall import LENS, WALL, Stance
from benchmarks.places.sets import one_thread
from hereabouts.device.bundle_file import write_bundle
from hereabouts.device.sources.photos import read_photo
from hereabouts.export.clips import find_clips
from hereabouts.export.home import ENROLMENT
from hereabouts.export.landmarks.places import find_rivals, landmark_parts
from hereabouts.models.arrays import Image
from hereabouts.models.bundle import Bundle, Manifest
from hereabouts.models.landmarks.tie_breaker import TieBreaker

PLACES, FRAMES = 100, 16
_POSTER_PX = 110


def walls() -> list[Image]:
    rng, found = np.random.default_rng(0), []
    photos = sorted((DATA / "photos").glob("*.jpg"))
    rooms = [
        cv2.resize(read_photo(path), (1800, 1200), None, 0, 0, cv2.INTER_AREA) for path in photos
    ]
    posters = sorted((DATA / "coco-val128").rglob("*.jpg"))
    for place, (left, top) in enumerate(
        rng.integers(WALL.image_size, size=(PLACES // 2, 2)).repeat(2, 0)
    ):
        wall = rooms[place // 2 % len(rooms)][top : top + 600, left : left + 900].copy()
        poster = cv2.resize(
            read_photo(posters[place]), (_POSTER_PX,) * 2, None, 0, 0, cv2.INTER_AREA
        )
        wall[240 : 240 + _POSTER_PX, 400 : 400 + _POSTER_PX] = poster
        found.append(wall)
    return found


def verdict(bundle: Bundle, place: int, image: Image) -> str:
    twin, torn = place ^ 1, np.full(PLACES + 1, -100.0)
    torn[[place, twin]] = 0
    breaker = TieBreaker(bundle)
    breaker.weigh(0, image, torn, True)
    evidence = breaker.weigh(2, image, torn, True)
    return ("none", "right", "wrong")[int(np.sign(evidence[place] - evidence[twin]))]


def peak_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def main(folder: Path) -> None:
    one_thread()
    scenes, names = walls(), [f"{place:03}" for place in range(PLACES)]
    stances = [Stance(yaw) for yaw in np.linspace(-30, 30, FRAMES)]
    for name, wall in zip(names, scenes, strict=True):
        (folder / "clips" / name).mkdir(parents=True)
        for index, stance in enumerate(stances):
            cv2.imwrite(str(folder / "clips" / name / f"{index}.jpg"), stance.see(wall))
    manifest = Manifest(runtime="onnx", lens=LENS, places=tuple(names))
    twins_first = sorted(
        combinations(range(PLACES), 2), key=lambda pair: (pair[0] ^ 1 != pair[1], pair[1] - pair[0])
    )
    clips, rivals = find_clips(folder / "clips"), find_rivals(PLACES, twins_first, "alike")
    before_mb = peak_mb()
    changed = [*names[:50], "changed", *names[51:]]
    for case, fingerprints in {
        "new": names,
        "unchanged": names,
        "one clip changed": changed,
    }.items():
        start_s = time.process_time()
        bundle = Bundle(manifest, landmark_parts(manifest, clips, fingerprints, rivals, folder))
        print(f"{case}: {time.process_time() - start_s:.1f} s of CPU")
        write_bundle(bundle, folder / ENROLMENT)
    print(f"peak memory rose from {before_mb} to {peak_mb()} MB")
    later = Stance(12, 8, -0.25, 0.15)
    print(Counter(verdict(bundle, place, later.see(wall)) for place, wall in enumerate(scenes)))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
