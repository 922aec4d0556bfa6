"""Adapting to the lens, beside ignoring it and rectifying first.

Arguments: folders of sets. Each states its lens's angle in a file `fov`.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from benchmarks.places.homes import fov_of
from benchmarks.places.sets import FIGURES, PlaceSet, cells, place_sets, print_row
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import open_recording
from hereabouts.device.sources.writer import writing_video
from hereabouts.export.evaluate.scores import score
from hereabouts.models.features.warp import Warp
from hereabouts.models.lens import Lens

_PLAIN_DEG, _WIDEST_RECTIFIED_DEG = 65, 130


def rectified(each: PlaceSet, folder: Path) -> PlaceSet:
    across_deg = min(fov_of(each.folder), _WIDEST_RECTIFIED_DEG)
    pinhole = Lens.from_fov(each.lens.image_size, across_deg, "pinhole")
    warp = Warp(each.lens, pinhole)
    for path in each.folder.glob("*/*"):
        (copy := folder / path.relative_to(each.folder)).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".csv":
            copyfile(path, copy)
            continue
        with writing_video(copy, (recording := open_recording(path)).fps) as add:
            for frame in recording.frames():
                add(Frame(frame.t, warp(frame.image)))
    return PlaceSet(folder, pinhole)


def methods(each: PlaceSet) -> Iterator[tuple[str, PlaceSet]]:
    yield "Through the lens", each
    plain = Lens.from_fov(each.lens.image_size, _PLAIN_DEG, "pinhole")
    yield "Ignoring the lens", PlaceSet(each.folder, plain)
    with TemporaryDirectory() as scratch:
        yield "Rectifying first", rectified(each, Path(scratch, each.folder.name))


def main() -> None:
    figures = defaultdict(list)
    for each in place_sets("tour_*"):
        for name, variant in methods(each):
            figures[fov_of(each.folder), name].append(score(variant.walks(variant.bundle())))
    print_row(["Degrees", "Method", *FIGURES], header=True)
    for (degrees, name), row in figures.items():
        print_row([f"{degrees:g}", name, *cells(*row)])


if __name__ == "__main__":
    main()
