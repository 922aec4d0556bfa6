"""Figures for answers against labels.

Time is sampled in tenths of a second. Labels are good to about a second, so that much is not
scored on each side of a boundary.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, groupby, pairwise
from pathlib import Path
from statistics import fmean, median

import numpy as np

from hereabouts.export.labels import Segment
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE

STEP_S = 0.1
MARGIN_S = 1.0
_SEGMENT_OVERLAP = 0.5  # intersection over union, for an answer to count as finding a visit

Confusion = Counter[tuple[str, str | None]]  # samples, by label and answer


@dataclass(frozen=True)
class Walk:
    path: Path
    labels: list[Segment]
    answers: list[Segment]  # in order, from 0, with no gaps


@dataclass(frozen=True)
class Stretch:
    """Scored time with one label and one answer."""

    walk: Walk
    start_s: float
    samples: int
    label: str
    answer: str | None


@dataclass(frozen=True)
class Figures:
    accuracy: float
    wrong_place: float  # share of time with an enrolled place named, and wrongly
    elsewhere_recall: float | None
    changes_per_true_change: float
    false_changes_per_hour: float
    median_delay_s: float | None
    frame_f1: float
    segment_f1: float
    scored_s: float


def score(walks: Sequence[Walk]) -> Figures:
    counts = confusion(walks)
    total = counts.total()
    if not total:
        raise HereaboutsError(
            f"{walks[0].path.parent}: has no labelled stretch over {2 * MARGIN_S:g} s, so there "
            "is nothing to score. Give times in seconds."
        )
    labelled: Counter[str] = Counter()
    said: Counter[str | None] = Counter()
    for (label, answer), samples in counts.items():
        labelled[label] += samples
        said[answer] += samples
    wrong = sum(
        n for (label, answer), n in counts.items() if answer not in (label, ELSEWHERE, None)
    )
    away = labelled.get(ELSEWHERE)
    delays = [delay for walk in walks for delay in _delays(walk)]
    true_changes = sum(len(_changes(_visits(walk.labels))) for walk in walks)
    hours = sum(v.end_s - v.start_s for walk in walks for v in _visits(walk.labels)) / 3600
    return Figures(
        accuracy=sum(counts[label, label] for label in labelled) / total,
        wrong_place=wrong / total,
        elsewhere_recall=counts[ELSEWHERE, ELSEWHERE] / away if away else None,
        changes_per_true_change=sum(len(_changes(w.answers)) for w in walks) / max(true_changes, 1),
        false_changes_per_hour=sum(map(_false_changes, walks)) / hours,
        median_delay_s=median(delays) if delays else None,
        frame_f1=fmean(2 * counts[a, a] / (labelled[a] + said[a]) for a in labelled),
        segment_f1=_segment_f1(walks),
        scored_s=total * STEP_S,
    )


def confusion(walks: Sequence[Walk]) -> Confusion:
    counts: Confusion = Counter()
    for stretch in stretches(walks):
        counts[stretch.label, stretch.answer] += stretch.samples
    return counts


def stretches(walks: Sequence[Walk]) -> Iterator[Stretch]:
    for walk in walks:
        for label, place, times, indices in _sampled(walk):
            scored = (label.start_s + MARGIN_S <= times) & (times < label.end_s - MARGIN_S)
            times = times[scored]
            held = np.unique(indices[scored], return_index=True, return_counts=True)
            for index, first, count in zip(*held, strict=True):
                answer = walk.answers[index].place
                yield Stretch(walk, float(times[first]), int(count), place, answer)


def _sampled(walk: Walk) -> Iterator[tuple[Segment, str, np.ndarray, np.ndarray]]:
    """Yield each label and its place, its sample times, and which answer held at each."""
    starts = np.array([answer.start_s for answer in walk.answers])
    for label in walk.labels:
        if label.place:
            steps = np.arange(round((label.end_s - label.start_s) / STEP_S))
            times = label.start_s + steps * STEP_S
            yield label, label.place, times, starts.searchsorted(times + 1e-6, "right") - 1


def _delays(walk: Walk) -> Iterator[float]:
    """A visit that is never found costs its whole length."""
    for label, place, times, indices in _sampled(walk):
        if label.start_s > 0:
            found = (
                t for t, i in zip(times, indices, strict=True) if walk.answers[i].place == place
            )
            yield float(next(found, label.end_s)) - label.start_s


def _changes(segments: Sequence[Segment]) -> list[Segment]:
    """Return the segments that begin with a change. The first answer is none; losing it is one."""
    answered = dropwhile(lambda segment: segment.place is None, segments)
    return [after for before, after in pairwise(answered) if before.place != after.place]


def _visits(segments: Sequence[Segment]) -> list[Segment]:
    """Return the stretches that have a place, joining neighbours that have the same."""
    groups = [list(group) for place, group in groupby(segments, lambda s: s.place) if place]
    return [Segment(group[0].start_s, group[-1].end_s, group[0].place) for group in groups]


def _meeting(visits: Sequence[Segment], start_s: float, end_s: float) -> Sequence[Segment]:
    """Return the visits, which are in order, that reach into a span of time."""
    first = bisect_right(visits, start_s, key=lambda visit: visit.end_s)
    return visits[first : bisect_right(visits, end_s, key=lambda visit: visit.start_s)]


def _false_changes(walk: Walk) -> int:
    """Count changes in labelled time, less the one that may announce each true change."""
    visits = _visits(walk.labels)
    due, false = set(_changes(visits)), 0
    for change in _changes(walk.answers):
        near = _meeting(visits, change.start_s - MARGIN_S, change.start_s + MARGIN_S)
        announced = next((v for v in near if v.place == change.place and v in due), None)
        if announced:
            due.remove(announced)
        else:
            false += any(v.start_s <= change.start_s < v.end_s for v in near)
    return false


def _segment_f1(walks: Sequence[Walk]) -> float:
    found: Counter[str | None] = Counter()
    labelled, said = found.copy(), found.copy()
    for walk in walks:
        visits = _visits(walk.labels)
        labelled.update(visit.place for visit in visits)
        for answer in _visits(walk.answers):
            near = _meeting(visits, answer.start_s, answer.end_s)
            overlaps = [(_overlap(answer, visit), visit.place) for visit in near]
            said[answer.place] += any(overlap > 0 for overlap, _ in overlaps)
            found[answer.place] += any(
                overlap > _SEGMENT_OVERLAP and place == answer.place for overlap, place in overlaps
            )
    return fmean(2 * found[place] / (labelled[place] + said[place]) for place in labelled)


def _overlap(a: Segment, b: Segment) -> float:
    shared_s = min(a.end_s, b.end_s) - max(a.start_s, b.start_s)
    return shared_s / (max(a.end_s, b.end_s) - min(a.start_s, b.start_s))
