"""Accuracy from ten seconds a place, beside the peers. Arguments: folders of other sets."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.places.peers import NETWORKS, Peer
from benchmarks.places.sets import FIGURES, PlaceSet, cells, place_sets, print_row
from hereabouts.device.sources.recording import Recording
from hereabouts.export.evaluate.scores import MARGIN_S, Figures, score
from hereabouts.export.evaluate.segment import scheduled_frames, segment_recording
from hereabouts.export.evaluate.walks import labelled_recordings
from hereabouts.export.labels import Segment
from hereabouts.models.bundle import Bundle
from hereabouts.models.recogniser import Recogniser

SEEDS = 3
_BANDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.001)


def results(each: PlaceSet) -> Iterator[tuple[str, list[Figures]]]:
    bundles = [each.bundle(seed=seed) for seed in range(SEEDS)]
    yield "`run`", [score(each.walks(bundle)) for bundle in bundles]
    yield "`segment`", [score(each.walks(bundles[0], segment_recording))]
    for name in NETWORKS:
        peer = Peer(name, each.clips)

        def answers(_: Bundle, recording: Recording, peer: Peer = peer) -> list[Segment]:
            return peer.answers(recording)

        yield f"{name} peer", [score(each.walks(bundles[0], answers))]


def confidences(each: PlaceSet) -> Iterator[tuple[float, bool]]:
    """Yield the belief in the answer at each scored look, and whether that answer was right."""
    bundle = each.bundle()
    for recording, labels in labelled_recordings(bundle, each.folder / "walks"):
        recogniser = Recogniser(bundle)
        for frame in scheduled_frames(recogniser, recording, 10):
            recogniser.see(frame.t, frame.image)
            estimate = recogniser.state.estimate
            for label in labels if estimate.place else ():
                if label.start_s + MARGIN_S <= frame.t < label.end_s - MARGIN_S:
                    yield estimate.confidence, estimate.place == label.place


def main() -> None:
    print_row(["Set", "Method", *FIGURES], header=True)
    totals: dict[str, list[Figures]] = defaultdict(list)
    looks: list[tuple[float, bool]] = []
    for each in place_sets():
        for method, figures in results(each):
            print_row([each.folder.name, method, *cells(*figures)])
            totals[method] += figures
        looks += confidences(each)
    for method, figures in totals.items():
        print_row(["Mean", method, *cells(*figures)])
    print()
    print_row(["Mean confidence", "Right", "Looks"], header=True)
    stated, right = np.transpose(looks)
    bands = np.digitize(stated, _BANDS)
    for band in np.unique(bands):
        own = bands == band
        print_row([f"{stated[own].mean():.2f}", f"{right[own].mean():.2f}", str(own.sum())])


if __name__ == "__main__":
    main()
