"""What each cue adds, and the thesis's alternatives. Each home is left out of every fit."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.places import alternatives
from benchmarks.places.peers import fit_logistic
from benchmarks.places.sets import FIGURES, cells, one_thread, print_row
from benchmarks.prior import statistics
from benchmarks.prior.fit import Fitter
from benchmarks.prior.footage import Footage, Looks
from hereabouts.export.evaluate.scores import Figures, Walk, score
from hereabouts.export.labels import segments_of
from hereabouts.models.arrays import Floats, sigmoid
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.places.evidence import CUES, by_state, log_odds
from hereabouts.models.places.filter import Filter
from hereabouts.models.places.prior import Prior

_WITHOUT = {
    "cell matches": ("match", "likeness", "kinship", "order"),
    "the kinship": ("kinship",),
    "the order of matches": ("order",),
    "the logistic heads": ("head",),
    "the rivals": ("rival",),
    "the variation ratio": ("variation",),
}
# From a set, its prior and a walk's name, to log-odds by look and state.
Method = Callable[[Footage, Prior, str], Floats]


def walk_of(looks: Looks, states: list[str], answers: Iterable[int | None]) -> Walk:
    changes = [
        (t, None if a is None else states[a]) for t, a in zip(looks.times, answers, strict=True)
    ]
    return Walk(Path(), looks.labels, segments_of(changes, looks.labels[-1].end_s))


def filtered(looks: Looks, odds: Floats, moving: Floats, prior: Prior) -> Iterator[int | None]:
    live = Filter(odds.shape[1], prior.hmm_weights)
    for look in zip(looks.times, odds, moving, strict=True):
        live.update(*look)
        yield live.answer


def scored(
    fitter: Fitter, priors: dict[str, Prior], method: Method | None = None, time: str = "hmm"
) -> list[Figures]:
    figures = []
    for home, prior in priors.items():
        sets = zip(fitter.homes[home], fitter.trials[home], fitter.movement[home], strict=True)
        for footage, trials, movement in sets:
            walks = []
            for trial in (trial for trial in trials if trial.kind == "whole"):
                looks, states = footage.walks[trial.walk], [*trial.places, ELSEWHERE]
                odds = by_state(log_odds(trial.cues, prior.evidence_weights), len(trial.places))
                odds = method(footage, prior, trial.walk) if method else odds
                moving = sigmoid(movement[trial.walk] @ prior.movement_weights)
                moving = np.ones_like(moving) if time == "always moving" else moving
                answers = odds.argmax(1) if time == "none" else filtered(looks, odds, moving, prior)
                walks.append(walk_of(looks, states, answers))
            figures.append(score(walks))
    return figures


def refitted(fitter: Fitter) -> dict[str, Prior]:
    return {home: fitter.prior({home}) for home in fitter.trials}


def thesis(way: str, footage: Footage, prior: Prior, walk: str) -> Floats:
    """One classifier over the home's places, on the product's summaries, and a way to reject."""
    embed = partial(prior.embedding, cell_weights=footage.layout.weights)
    summaries = [embed(own[0][:]).summary for own in footage.clips.values()]
    weight, bias = fit_logistic(summaries, alternatives.CONFIDENCE)
    looks = footage.walks[walk]
    seen = embed(looks.features[:]).summary
    logits, doubt = seen @ weight.T + bias, alternatives.variation_ratio()
    if way == "dense layers, variation ratio":
        logits = np.array([*map(alternatives.dense_layers(summaries), seen)])
    elif way == "logistic head, one-class SVM":
        doubt = alternatives.one_class_svm(summaries)()
    elif way == "logistic head, entropy" and len(summaries) > 2:  # it leaves one place out
        doubt = alternatives.entropy(summaries, [views @ weight.T + bias for views in summaries])()
    doubts = map(doubt, looks.times, logits, seen)
    return np.array([*map(alternatives.thesis_evidence, logits, doubts)])


def rows() -> Iterator[tuple[str, list[Figures]]]:
    fitter = Fitter.of_real_data()
    priors, whole = refitted(fitter), fitter.trials
    yield "**Default**", scored(fitter, priors)
    yield "Each frame alone", scored(fitter, priors, time="none")
    yield "As if always moving", scored(fitter, priors, time="always moving")
    for way in ("variation ratio", "entropy", "one-class SVM"):
        name = f"logistic head, {way}"
        yield f"Thesis: {name}", scored(fitter, priors, partial(thesis, name))
    name = "dense layers, variation ratio"
    yield f"Thesis: {name}", scored(fitter, priors, partial(thesis, name))
    for name, words in _WITHOUT.items():
        kept = np.array([not any(word in cue for word in words) for cue in CUES])
        fitter.trials = {
            home: [[replace(t, cues=t.cues * kept) for t in own] for own in sets]
            for home, sets in whole.items()
        }
        yield f"Without {name}", scored(fitter, refitted(fitter))
    default = statistics.CELL_GROUPS
    for name, groups in {"colour": ("colour", "palette"), "gradients": ("gradients",)}.items():
        statistics.CELL_GROUPS = default | dict.fromkeys(groups, (1e-4, 1.0))
        fitter = Fitter(fitter.homes)
        yield f"Without {name} in the cells", scored(fitter, refitted(fitter))


if __name__ == "__main__":
    one_thread()
    warnings.simplefilter("ignore")
    print_row(["Method", *FIGURES], header=True)
    for method_name, results in rows():
        print_row([method_name, *cells(*results)])
