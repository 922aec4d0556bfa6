"""Sets of enrolment clips with labelled walks, and what the place benchmarks share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.data import DATA
from hereabouts.device.sources.recording import Recording
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.enrol.enrol import enrol
from hereabouts.export.evaluate.scores import Figures, Walk
from hereabouts.export.evaluate.walks import labelled_recordings
from hereabouts.export.labels import Segment
from hereabouts.models.bundle import Bundle, read_bundle


@dataclass(frozen=True)
class Enrolled:
    folder: Path  # holds enroll/ and walks/
    home: Path
    bundle: Bundle

    def walks(self, answer: Callable[[Recording], list[Segment]]) -> list[Walk]:
        labelled = labelled_recordings(self.bundle, self.folder / "walks")
        return [Walk(recording.path, labels, answer(recording)) for recording, labels in labelled]


def one_thread() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


def bundle_of(clips: Path, home: Path) -> Bundle:
    """Enrol and export with default settings."""
    enrol(clips, home)
    export_bundle(home, home / "home.zip")
    return read_bundle(home / "home.zip")


def enrolled_sets(default: str = "*") -> Iterator[Enrolled]:
    """Yield the sets named on the command line, or else those of the real data."""
    one_thread()
    for folder in [*map(Path, sys.argv[1:])] or sorted((DATA / "places").glob(default)):
        with TemporaryDirectory() as home:
            yield Enrolled(folder, Path(home), bundle_of(folder / "enroll", Path(home)))


FIGURES = ("Accuracy", "Wrong place", "Elsewhere found", "Changes", "Delay, s")


def cells(figures: Figures) -> list[str]:
    values = (
        figures.accuracy,
        figures.wrong_place,
        figures.elsewhere_recall,
        figures.changes_per_true_change,
        figures.median_delay_s,
    )
    return ["-" if value is None else f"{value:.2f}" for value in values]


def print_row(row: Sequence[str], header: bool = False) -> None:
    print(f"| {' | '.join(row)} |" + ("\n" + "|---" * len(row) + "|") * header, flush=True)
