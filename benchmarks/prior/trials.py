"""Play each set's walks against many homes made of its clips: whole, in part, and taught."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.prior.footage import Footage, Looks
from hereabouts.export.evaluate.scores import MARGIN_S
from hereabouts.models.arrays import Floats, Ints
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.places.embedding import Descriptors, pooled
from hereabouts.models.places.evidence import Matches, Votes, cues
from hereabouts.models.places.learner import learned
from hereabouts.models.places.memory import Memory
from hereabouts.models.places.movement import MovementCues
from hereabouts.models.places.prior import Prior
from hereabouts.models.places.scorer import Scorer

# What each kind of home weighs in the fit.
SHARES = {
    "whole": 2.0,
    "less one": 1.5,
    "two": 0.4,
    "one": 0.4,
    "walks": 1.0,
    "lesson": 1.5,
    "tilted": 1.2,
}
BORROWED_SHARES = {"strange": 0.7, "offset": 3.5}  # of the kinds that use another home's walk
_OFFSET_LOOKS = 18  # a turn at one standpoint

Taught = tuple[tuple[str, str], ...]  # pairs of a walk and a place in it


@dataclass(frozen=True)
class Trial:
    kind: str
    places: list[str]
    taught: Taught
    walk: str
    cues: Floats  # (looks, memories, cues); a memory past `places` is of `elsewhere`
    truth: Ints  # by look: the state, or -1 where it is not scored


def movement_cues(prior: Prior, looks: Looks, cell_weights: Floats) -> Floats:
    seen = prior.embedding(looks.features[:], cell_weights)
    each = map(Descriptors, seen.cells, seen.summary)
    return np.array(list(map(MovementCues().update, looks.times, each, looks.motions)))


def trials_of(
    footage: Footage, prior: Prior, enrolled: Mapping[str, Memory] | None = None
) -> Iterator[Trial]:
    """`enrolled` takes the place of what the clips would teach."""
    layout, weights = footage.layout, footage.layout.weights
    seen = {name: prior.embedding(w.features[:], weights) for name, w in footage.all_walks.items()}

    @cache
    def memory(place: str, walk: str | None) -> Memory:
        if enrolled and not walk:
            return enrolled[place]
        return learned(prior, (footage.taught[walk] if walk else footage.clips)[place], layout)

    @cache
    def matched(place: str, sources: tuple[str | None, ...], walk: str) -> list[Floats]:
        """A place's own matches do not depend on the others, so each is worked out once."""
        own = Memory.joined(prior, [memory(place, source) for source in sources])
        scorer = Scorer(prior, [own], int(place != ELSEWHERE), layout)
        looks = map(Descriptors, seen[walk].cells, seen[walk].summary)
        fields = zip(*(vars(scorer.score(each).matches).values() for each in looks), strict=True)
        return [*map(np.array, fields)]

    for kind, places, taught, walks in _homes(footage):
        sources: dict[str, tuple[str | None, ...]] = dict.fromkeys(places, (None,))
        for source, place in taught:
            sources[place] = (*sources.get(place, ()), source)
        for walk in walks:
            by_place = [matched(place, own, walk) for place, own in sources.items()]
            matches = Matches(*(np.concatenate(each, 1) for each in zip(*by_place, strict=True)))
            looks, votes = footage.all_walks[walk], matches.heads.argmax(1)
            variation = np.array([*map(Votes().variation, looks.times, votes)])
            table = cues(matches, variation)
            truth = np.full(len(votes), len(places)) if kind == "strange" else _truth(looks, places)
            yield Trial(kind, places, taught, walk, table, truth)


def offset_trials(footage: Footage, prior: Prior) -> Iterator[Trial]:
    """The same home through a camera that adds something to every feature, as a new one does.

    All rooms then look more alike, and the weights must learn that this says nothing.
    """
    weights, before = footage.layout.weights, prior.embedding
    for looks in footage.strange.values():
        views = looks.features[:_OFFSET_LOOKS]
        cell_mean, summary_mean = (weights @ views.cells).mean(0), pooled(views, weights).mean(0)
        embedding = replace(before, cell_mean=cell_mean, summary_mean=summary_mean)
        untaught = replace(footage, taught={}, tilted={}, strange={})
        for trial in trials_of(untaught, replace(prior, embedding=embedding)):
            if trial.kind in ("whole", "less one"):
                yield replace(trial, kind="offset")


def _homes(footage: Footage) -> Iterator[tuple[str, list[str], Taught, list[str]]]:
    """Yield a kind, its places, what else they learned, and walks that it did not learn from."""
    places, walks = list(footage.clips), list(footage.walks)
    yield "whole", places, (), walks
    for index, place in enumerate(places):
        yield "one", [place], (), walks
        if len(places) > 2:
            yield "less one", [other for other in places if other != place], (), walks
            yield "tilted", [other for other in places if other != place], (), list(footage.tilted)
        if len(places) > 3:
            yield "two", [place, places[index - 1]], (), walks
    yield "tilted", places, (), list(footage.tilted)
    yield "strange", places, (), list(footage.strange)
    lessons = [(walk, place) for walk, own in footage.taught.items() for place in own]
    for walk in walks:
        if others := tuple(each for each in lessons if each[0] != walk):
            yield "walks", places, others, [walk]
    for each in lessons if len(walks) > 1 else ():
        yield "lesson", places, (each,), [walk for walk in walks if walk != each[0]]


def _truth(looks: Looks, places: list[str]) -> Ints:
    truth = np.full(len(looks.times), -1)
    for label in looks.labels:
        inside = (label.start_s + MARGIN_S <= looks.times) & (looks.times < label.end_s - MARGIN_S)
        truth[inside] = [*places, ELSEWHERE].index(
            label.place if label.place in places else ELSEWHERE
        )
    return truth
