"""Time and peak memory of the commands, on small and on large inputs. About three minutes."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from benchmarks.commands import measured
from benchmarks.data import DATA
from benchmarks.places.sets import one_thread, print_row
from benchmarks.places.speed import WALK
from benchmarks.timing import cpu_s
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import open_recording
from hereabouts.device.sources.writer import writing_video
from hereabouts.export.evaluate.scores import Walk, score
from hereabouts.export.labels import segments_of, write_labels
from hereabouts.models.arrays import Image, Size
from hereabouts.models.bundle import read_bundle
from hereabouts.models.recogniser import Recogniser


def video(path: Path, frames: Sequence[Image], size: Size, fps: int, seconds: int) -> Path:
    """Write real 10 fps footage again at another size and rate, repeating it as needed."""
    with writing_video(path, fps) as add:
        for index in range(fps * seconds):
            add(Frame(index / fps, cv2.resize(frames[index * 10 // fps % len(frames)], size)))
    return path


def row(name: str, *words: object) -> None:
    cost = measured(*words)
    print_row([name, f"{cost.wall_s:.2f}", f"{cost.peak_mb:.0f}"])


def main(folder: Path) -> None:
    frames = [frame.image for frame in open_recording(WALK).frames()]
    home, bundle = folder / "home", folder / "home.zip"
    print_row(["Command", "Seconds", "Peak MB"], header=True)
    row("`--help`", "--help")
    cases = {
        "4K at 60 fps, 10 s": ((3840, 2160), 60, 10),
        "360p at 10 fps, ten minutes": ((640, 360), 10, 600),
        "360p at 10 fps, 10 s": ((640, 360), 10, 10),
    }
    for name, form in cases.items():
        clip = video(folder / "clips" / "desk.mp4", frames, *form)
        row(f"`enroll`, one clip: {name}", "enroll", clip.parent, "-o", home)
        measured("export", home, "-o", bundle)
        row("`run`, the same", "run", bundle, "--source", clip)
    row("`export`, one place", "export", home, "-o", bundle)
    for hours in (1, 10):
        walk = video(folder / "walks" / "day.mp4", frames, (320, 180), 1, hours * 3600)
        row(f"`segment`, {hours} h at 1 fps", "segment", bundle, walk, "-o", folder / "day.csv")
        if hours == 1:
            visits = list(zip(range(0, 3600, 30), cycle(["desk", "elsewhere"])))
            write_labels(walk.with_suffix(".csv"), segments_of(visits, 3600))
            report = folder / "report.html"
            row(
                "`evaluate --report`, the same", "evaluate", bundle, walk.parent, "--report", report
            )
    row("`board`", "board", "-o", folder / "board.pdf")
    photos = sorted((DATA / "lenses" / "gopro-hero3").rglob("*.jpg"))
    for many in (20, 200):
        (boards := folder / f"boards{many}").mkdir()
        for index, photo in enumerate(islice(cycle(photos), many)):
            shutil.copyfile(photo, boards / f"{index}.jpg")
        row(f"`calibrate`, {many} photos", "calibrate", boards, "-o", folder / "lens.json")
    row("`lens`", "lens", folder / "lens.json")
    python_calls(bundle, frames)


def python_calls(path: Path, frames: Sequence[Image]) -> None:
    """The calls of docs/api.md that no command above stands for."""
    one_thread()
    bundle, clock = read_bundle(path), count(0, 4)  # far enough apart for each to be analysed
    recogniser = Recogniser(bundle)
    tasks: dict[str, Callable[[], object]] = {
        "`read_bundle`, one place": partial(read_bundle, path),
        "`Recogniser`, the same": partial(Recogniser, bundle),
    }

    def see(images: Iterator[Image]) -> None:
        recogniser.see(next(clock), next(images))

    for name, size in {"360p": (640, 360), "4K": (3840, 2160)}.items():
        images = [cv2.resize(image, size) for image in frames[::100]]
        tasks[f"`see`, an analysed frame at {name}"] = partial(see, cycle(images))
    for hours in (1, 10):
        end_s, places = hours * 3600, [f"place {number}" for number in range(100)]
        labels, answers = (
            segments_of(list(zip(range(0, end_s, every_s), cycle(places))), end_s)
            for every_s in (10, 7)
        )
        name = f"`score`, {hours} h with {len(labels):,} visits"
        tasks[name] = partial(score, [Walk(path, labels, answers)])
    print()
    print_row(["Python call", "CPU, ms"], header=True)
    for name, task in tasks.items():
        print_row([name, f"{1e3 * cpu_s({name: task}, rounds=15)[name]:.1f}"])


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
