"""Next-active-object prediction on ADL, with each of people 7 to 20 left out in turn.

python -m benchmarks.objects.prediction      (about five minutes)

A positive is the second that ends at the last passive box before an activation, and a negative is
one random second from each track that is never active. No box at or after an activation is seen.
"""

from dataclasses import replace

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.data import DATA
from benchmarks.objects.events import EventCounts, count_events, replay
from benchmarks.objects.thesis import descriptors, forest_scores
from hereabouts.export.predictor.samples import Samples, cut_samples
from hereabouts.export.predictor.tracks import read_tracks
from hereabouts.export.predictor.training import fit_predictor, prepare
from hereabouts.models.arrays import Bools, Floats
from hereabouts.models.objects.approach import THRESHOLD
from hereabouts.models.objects.descriptor import describe
from hereabouts.models.objects.predictor import Predictor

FIRST_TESTED = 6  # the thesis kept six people for its detector
DRAWS = 20
THRESHOLDS = (0.0, 0.4, THRESHOLD, 0.7)


def protocol(samples: Samples, seed: int) -> Bools:
    rows = np.flatnonzero(samples.passive & ~samples.ever_active)
    rows = np.random.default_rng(seed).permutation(rows)
    chosen = samples.next.copy()
    chosen[rows[np.unique(samples.track[rows], return_index=True)[1]]] = True
    return chosen


def report(name: str, samples: Samples, scores: Floats) -> None:
    draws = [protocol(samples, seed) for seed in range(DRAWS)]
    aps = [average_precision_score(samples.next[rows], scores[rows]) for rows in draws]
    every = average_precision_score(samples.next[samples.passive], scores[samples.passive])
    print(f"| {name} | {np.mean(aps):.3f} ± {np.std(aps):.3f} | {every:.3f} |", flush=True)


def thesis_rows(samples: Samples) -> None:
    trained = protocol(samples, DRAWS)
    for name, described in descriptors(samples.history).items():
        scores = np.zeros(len(described))
        for person in np.unique(samples.recording):
            test = samples.recording == person
            train = trained & ~test
            scores[test] = forest_scores(described[train], samples.next[train], described[test])
        report(f"Thesis: {name}", samples, scores)


def left_out_scores(predictors: dict[int, Predictor], samples: Samples) -> tuple[Floats, Floats]:
    scores = np.zeros((2, len(samples.t)))
    for person, predictor in predictors.items():
        test = samples.recording == person
        scores[:, test] = predictor.scores(samples.described[test], samples.name[test].tolist())
    return scores[0], scores[1]


def main() -> None:
    recordings = read_tracks(DATA / "adl", None)
    people = range(FIRST_TESTED, len(recordings))
    clean, rough = (cut_samples(recordings, rng) for rng in (None, np.random.default_rng(1)))
    clean, rough = (s[s.recording >= FIRST_TESTED] for s in (clean, rough))
    print("| Model | AP | AP on every passive second |")
    report("Chance", clean, np.zeros(len(clean.t)))
    thesis_rows(clean[clean.passive])

    lessons = prepare(recordings)
    hours = sum(max(track.times[-1] for track in recordings[person]) for person in people) / 3600
    alone = replace(clean, described=describe(clean.history[:, None])[:, 0])
    events = []
    for by_name in (True, False):
        predictors = {
            person: fit_predictor(lessons[lessons.samples.recording != person], by_name)
            for person in people
        }
        plain = {"Hereabouts": clean, "Roughened": rough, "Each object alone": alone}
        for name, samples in ({"With the class": clean} if by_name else plain).items():
            scores = left_out_scores(predictors, samples)
            report(name, samples, scores[0])
            for threshold in THRESHOLDS if name == "Hereabouts" else [THRESHOLD]:
                counts = count_events(samples, replay(samples, *scores, threshold))
                events.append(f"| {name}, {threshold} | {event_cells(counts, hours)} |")

    print(f"\n{hours:.1f} hours, with {len(clean.t) / 3600 / hours:.1f} objects in view on average")
    print("| Threshold | Right | On objects in use | False | Precision | Recall | False an hour |")
    print(*events, sep="\n")


def event_cells(counts: EventCounts, hours: float) -> str:
    precision = counts.right / max(counts.right + counts.late + counts.false, 1)
    return (
        f"{counts.right} | {counts.late} | {counts.false} | {precision:.0%} "
        f"| {counts.foretold / counts.uses:.1%} | {counts.false / hours:.0f}"
    )


if __name__ == "__main__":
    main()
