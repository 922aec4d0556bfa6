"""How much of a private place gets through, with each enrolled place private in turn."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from benchmarks.places.sets import place_sets, print_row
from hereabouts.export.evaluate.walks import labelled_recordings
from hereabouts.export.labels import Segment
from hereabouts.models.places.stage import PlaceEstimate
from hereabouts.models.privacy import PrivacyGuard
from hereabouts.models.recogniser import Recogniser

RULES = ("The answer alone", "Objects and people", "Saved video")


def outcomes(
    looks: Sequence[tuple[float, PlaceEstimate]],
    labels: Sequence[Segment],
    private: str,
    guard: PrivacyGuard,
) -> Iterator[list[float]]:
    """Yield for each look: its length, whether it is private, and what each rule lets through."""
    decided = [(t, guard.update(t, estimate)) for t, estimate in looks]
    for index, ((t, estimate), (next_t, _)) in enumerate(pairwise(looks)):
        inside = any(x.start_s <= t < x.end_s and x.place == private for x in labels)
        fates = (t > x.hidden_s for _, x in decided[index:] if t <= max(x.hidden_s, x.cleared_s))
        passed = estimate.place not in (private, None), not decided[index][1].private
        yield [min(next_t - t, 1), inside, *passed, next(fates, False)]


def main() -> None:
    rows: list[list[float]] = []
    for each in place_sets():
        bundle = each.bundle()
        places = bundle.manifest.places
        for recording, labels in labelled_recordings(bundle, each.folder / "walks"):
            recogniser, looks = Recogniser(bundle), []
            for frame in recording.frames(10, wanted=recogniser.schedule.wants):
                recogniser.see(frame.t, frame.image)
                looks.append((frame.t, recogniser.state.estimate))
            for private in {label.place for label in labels} & {*places}:
                assert private
                rows += outcomes(looks, labels, private, PrivacyGuard([private], places))
    table = np.array(rows)
    print_row(["Time", "Seconds", *RULES], header=True)
    for name, inside in (("In the private place", 1), ("Outside it", 0)):
        own = table[table[:, 1] == inside]
        shares = np.average(own[:, 2:], axis=0, weights=own[:, 0])
        print_row([name, f"{own[:, 0].sum():.0f}", *(f"{share:.0%}" for share in shares)])


if __name__ == "__main__":
    main()
