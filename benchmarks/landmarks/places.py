"""Confusions and CPU with landmarks and without.

python -m benchmarks.landmarks.places [SET_FOLDER ...]

A confusion is time with a wrong enrolled place named. CPU is relative to no landmarks, with the
decoding of the video and without, from the least of three interleaved runs.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import DATA
from benchmarks.landmarks.twins import FOV_DEG, render_twins
from benchmarks.places.homes import fov_of, prior_for
from benchmarks.places.sets import one_thread, print_row
from hereabouts.device.sources.frame import Frame
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.enrol.enrol import enrol
from hereabouts.export.evaluate.scores import score
from hereabouts.export.evaluate.walks import labelled_recordings, play_walks
from hereabouts.export.landmarks.places import Which
from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.recogniser import Recogniser

_CHOICES: tuple[Which, ...] = ("none", "alike")


def cpu_s(bundle: Bundle, frames: list[Frame]) -> float:
    recogniser = Recogniser(bundle)
    start_s = time.process_time()
    for frame in frames:
        recogniser.see(frame.t, frame.image)
    return time.process_time() - start_s


def compare(folder: Path, home: Path) -> None:
    bundles = {}
    for which in _CHOICES:
        enrol(folder / "enroll", home, None, fov_of(folder), None, which, prior=prior_for(folder))
        export_bundle(home, home / "home.zip")
        bundles[which] = read_bundle(home / "home.zip")
    spent_s, decoding_s = dict.fromkeys(bundles, 0.0), 0.0
    for recording, _ in labelled_recordings(bundles["none"], folder / "walks"):
        start_s = time.process_time()
        for _ in recording.frames(10):
            pass
        decoding_s += time.process_time() - start_s
        frames = list(recording.frames(10))
        rounds = [{which: cpu_s(bundles[which], frames) for which in bundles} for _ in range(3)]
        for which in bundles:
            spent_s[which] += min(times[which] for times in rounds)
    for which, bundle in bundles.items():
        figures = score(play_walks(bundle, folder / "walks"))
        costs = ((spent_s[which] + s) / (spent_s["none"] + s) for s in (decoding_s, 0))
        values = figures.accuracy, figures.wrong_place, *costs
        print_row([folder.name, which, *(f"{value:.3f}" for value in values)])


def main() -> None:
    one_thread()
    print_row(["Set", "Landmarks", "Accuracy", "Confusions", "CPU", "Less decoding"], header=True)
    with TemporaryDirectory() as name:
        scratch, folders = Path(name), [*map(Path, sys.argv[1:])]
        if not folders:
            render_twins(scratch / "twins")
            (scratch / "twins" / "fov").write_text(str(FOV_DEG))
            folders = [scratch / "twins", *sorted((DATA / "places").glob("*/"))]
        for index, folder in enumerate(folders):
            compare(folder, scratch / str(index))


if __name__ == "__main__":
    main()
