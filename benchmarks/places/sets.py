"""Sets of enrolment clips with labelled walks, and what the place benchmarks share."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import DATA
from benchmarks.places.homes import analyser_for, lens_of, network_for, prior_for
from hereabouts.device.network.graph import pack_graph
from hereabouts.device.sources.recording import Recording
from hereabouts.export.bundles.export import for_device
from hereabouts.export.clips import Clip, find_clips
from hereabouts.export.evaluate.scores import Figures, Walk
from hereabouts.export.evaluate.walks import labelled_recordings, live_answers
from hereabouts.export.labels import Segment
from hereabouts.models.arrays import Size
from hereabouts.models.bundle import Bundle, Manifest
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.lens import Lens
from hereabouts.models.places.learner import learned
from hereabouts.models.places.memory import MEMORIES, Memory, pack_memories
from hereabouts.models.places.prior import PRIOR

Answer = Callable[[Bundle, Recording], list[Segment]]
run: Answer = partial(live_answers, fps=10)


class PlaceSet:
    """A folder with enroll/ and walks/. Its bundles are `enroll`'s, but with a chosen seed."""

    def __init__(self, folder: Path, lens: Lens | None = None) -> None:
        self.folder, self.lens, self.prior = folder, lens or lens_of(folder), prior_for(folder)
        self.clips, self.analyser = find_clips(folder / "enroll"), analyser_for(self.lens)
        self._memory = cache(self._learn)

    @cached_property
    def stretches(self) -> list[Clip]:
        """What each walk could teach of each of its places."""
        return find_clips(self.folder / "walks")

    def bundle(self, clips: Sequence[Clip] | None = None, seed: int = 0) -> Bundle:
        clips = clips or self.clips
        names = sorted({clip.place for clip in clips}, key=lambda name: (name == ELSEWHERE, name))
        lessons = ([self._memory(c, seed) for c in clips if c.place == name] for name in names)
        memories = pack_memories([Memory.joined(self.prior, own) for own in lessons])
        places = tuple(name for name in names if name != ELSEWHERE)
        manifest = Manifest(runtime="onnx", lens=self.lens, places=places)
        parts = {PRIOR: self.prior.pack(), MEMORIES: memories}
        return Bundle(manifest, parts | _network_parts(self.analyser.view.size, manifest))

    def walks(
        self, bundle: Bundle, answer: Answer = run, only: Callable[[Path], bool] = bool
    ) -> list[Walk]:
        labelled = labelled_recordings(bundle, self.folder / "walks")
        chosen = (pair for pair in labelled if only(pair[0].path))
        return [Walk(each.path, labels, answer(bundle, each)) for each, labels in chosen]

    def _learn(self, clip: Clip, seed: int) -> Memory:
        views = self.analyser.learner.views(self.analyser.frames(clip)[0], seed)
        return learned(self.prior, views, self.analyser.layout)


_NETWORKS: dict[Size, dict[str, bytes]] = {}


def _network_parts(size: Size, manifest: Manifest) -> dict[str, bytes]:
    if size not in _NETWORKS:
        home = Bundle(manifest, {"backbone.graph": pack_graph(network_for(size))})
        _NETWORKS[size] = dict(for_device(home).parts)
    return _NETWORKS[size]


def one_thread() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


def place_sets(default: str = "*") -> Iterator[PlaceSet]:
    """Yield the sets named on the command line, or else those of the real data."""
    one_thread()
    logging.disable(logging.WARNING)  # of labels that are not enrolled, which are meant here
    return map(PlaceSet, [*map(Path, sys.argv[1:])] or sorted((DATA / "places").glob(default)))


FIGURES = ("Accuracy", "Wrong place", "Elsewhere found", "Changes", "Delay, s")


def cells(*figures: Figures) -> list[str]:
    """Return the columns of `FIGURES`, each the mean over those given."""
    rows = [
        (f.accuracy, f.wrong_place, f.elsewhere_recall, f.changes_per_true_change, f.median_delay_s)
        for f in figures
    ]
    return [
        _mean(value for value in column if value is not None) for column in zip(*rows, strict=True)
    ]


def _mean(values: Iterable[float]) -> str:
    known = list(values)
    return f"{np.mean(known):.3f}" if known else "-"


def print_row(row: Sequence[str], header: bool = False) -> None:
    print(f"| {' | '.join(row)} |" + ("\n" + "|---" * len(row) + "|") * header, flush=True)
