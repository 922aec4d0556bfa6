"""CPU, memory and start-up for places, beside the peers, on one thread. Use a quiet machine.

Arguments: numbers of places to try besides ten.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import get_args

import cv2

from benchmarks.commands import measured
from benchmarks.data import DATA
from benchmarks.places.peers import NETWORKS, Peer
from benchmarks.places.sets import PlaceSet, one_thread, print_row
from benchmarks.timing import cpu_s
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import open_recording
from hereabouts.device.sources.writer import writing_video
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.clips import find_clips
from hereabouts.models.arrays import Image
from hereabouts.models.backends import Runtime
from hereabouts.models.bundle import read_bundle
from hereabouts.models.recogniser import Recogniser

WALK = DATA / "places" / "egolife_house" / "walks" / "lounge_and_kitchen.mp4"


_FOOTAGE = {
    "On foot": ("errand_a", "errand_b", "lounge_and_kitchen"),
    "Seated, looking about": ("at_the_table",),
}
_ROUNDS = 5


def write_clips(folder: Path, places: int, frames: list[Image]) -> None:
    """Cut 10 s clips from real footage. What they show has no bearing on time."""
    for place in range(places):
        with writing_video(folder / f"place {place}.mp4", 10) as add:
            start = place * (len(frames) - 100) // places
            for index, image in enumerate(frames[start : start + 100]):
                add(Frame(index / 10, image))


def analyser(bundle: Path) -> Callable[[Image], object]:
    """Return a function from a decoded frame to its answer, with the gate held open."""
    recogniser, clock = Recogniser(read_bundle(bundle)), count(0, 4)

    def analyse(image: Image) -> None:
        before = recogniser.analysed
        recogniser.see(next(clock), image)
        assert recogniser.analysed == before + 1

    return analyse


def main() -> None:
    one_thread()
    frames = [frame.image for frame in open_recording(WALK).frames()]
    with TemporaryDirectory() as scratch:
        folder, ours = Path(scratch), {}
        print_row(
            ["Places", "`enroll` + `export`, s", "Again, s", "Peak MB", "Bundle, MB"], header=True
        )
        for places in sorted({10, *map(int, sys.argv[1:])}):
            clips, home, bundle = (folder / f"{name}{places}" for name in ("clips", "home", "zip"))
            write_clips(clips, places, frames)
            commands = [("enroll", clips, "-o", home), ("export", home, "-o", bundle)]
            rounds = [[measured(*command) for command in commands] for _ in range(2)]
            seconds = [f"{sum(cost.wall_s for cost in costs):.1f}" for costs in rounds]
            peak_mb = max(cost.peak_mb for cost in rounds[0])
            print_row(
                [str(places), *seconds, f"{peak_mb:.0f}", f"{bundle.stat().st_size / 1e6:.1f}"]
            )
            ours[f"Hereabouts, {places} places"] = bundle
        for runtime in get_args(Runtime):
            export_bundle(folder / "home10", folder / runtime, runtime)
            ours[f"Hereabouts, 10 places, {runtime}"] = folder / runtime
        peers = {f"{name} peer": Peer(name, find_clips(folder / "clips10")) for name in NETWORKS}
        per_frame(
            {n: analyser(b) for n, b in ours.items()} | {n: p.chances for n, p in peers.items()},
            frames,
        )
        whole_run()
        for places in sorted({10, *map(int, sys.argv[1:])}):
            start_up(places, folder / f"zip{places}")


def per_frame(methods: Mapping[str, Callable[[Image], object]], frames: list[Image]) -> None:
    sizes = (360, 1440)
    batches = [[cv2.resize(image, (side, side)) for image in frames[::36]] for side in sizes]

    def each(method: Callable[[Image], object], batch: list[Image]) -> None:
        for image in batch:
            method(image)

    found = [
        cpu_s({n: partial(each, m, batch) for n, m in methods.items()}, 15) for batch in batches
    ]
    print()
    print_row(["One analysed frame, ms", *(f"{side}x{side}" for side in sizes)], header=True)
    for name in methods:
        print_row([name, *(f"{1e3 * times[name] / len(batches[0]):.2f}" for times in found)])


def whole_run() -> None:
    """A real home on its walks, from decoded frames to events. The peer takes every third."""
    home = PlaceSet(WALK.parents[1])
    peer, bundles = Peer("classifier", home.clips), {"": home.bundle()}
    bundles[", taught every walk"] = home.bundle([*home.clips, *home.stretches])
    print()
    print_row(
        ["CPU for a second, ms", *(f"Hereabouts{n}" for n in bundles), "Classifier"], header=True
    )
    for name, stems in _FOOTAGE.items():
        walks = [[*open_recording(WALK.with_stem(stem)).frames()] for stem in stems]

        def ours(recognisers: Iterator[Recogniser], walks: list[list[Frame]] = walks) -> None:
            for walk, recogniser in zip(walks, recognisers, strict=False):
                for frame in walk:
                    recogniser.see(frame.t, frame.image)

        def theirs(walks: list[list[Frame]] = walks) -> None:
            for frame in (frame for walk in walks for frame in walk[::3]):
                peer.chances(frame.image)

        tasks: dict[str, Callable[[], object]] = {
            key: partial(ours, iter([Recogniser(bundle) for _ in range(_ROUNDS * len(walks))]))
            for key, bundle in bundles.items()
        }
        times, seconds = cpu_s(tasks | {"peer": theirs}, _ROUNDS), sum(map(len, walks)) / 10
        shown = (f"{1e3 * s / seconds:.2f} ({s / times['peer']:.2f})" for s in times.values())
        print_row([name, *shown])


def start_up(places: int, bundle: Path) -> None:
    costs = [measured("run", bundle, "--source", WALK) for _ in range(5)]
    first_s, peak_mb = median(c.first_line_s for c in costs), max(c.peak_mb for c in costs)
    print(
        f"\n{places} places: first answer after {first_s:.2f} s; at most {peak_mb:.0f} MB resident."
    )


if __name__ == "__main__":
    main()
