"""From sets to priors: one from all the homes, and one for each home that leaves it out."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.data import DATA
from benchmarks.places.homes import sets_by_home
from benchmarks.prior.footage import Footage, footage_of
from benchmarks.prior.statistics import Sample, fit_background, fit_embedding
from benchmarks.prior.trials import BORROWED_SHARES, SHARES, movement_cues, offset_trials, trials_of
from benchmarks.prior.weights import Run, fit_weights
from hereabouts.models.arrays import Floats, sigmoid
from hereabouts.models.places.prior import Prior

# Only one home was filmed as the product is worn, so it weighs as much as several rendered ones.
_WORN, _WORN_WEIGHT = "egolife", 3.0


class Fitter:
    """Each home's evidence is taken with statistics from the others, as a user's will be.

    `homes` holds each home's sets. One with no clips serves only to tell movement.
    """

    def __init__(self, homes: Mapping[str, list[Footage]]) -> None:
        self.homes = homes
        self._samples = {name: Sample.of(sets) for name, sets in homes.items() if sets[0].clips}
        self.statistics = {name: self._statistics({name}) for name in homes}
        self.movement = {
            name: [
                {
                    walk: movement_cues(prior, looks, f.layout.weights)
                    for walk, looks in f.all_walks.items()
                }
                for f in homes[name]
            ]
            for name, prior in self.statistics.items()
        }
        self.trials = {
            name: [[*trials_of(each, prior), *offset_trials(each, prior)] for each in homes[name]]
            for name, prior in self.statistics.items()
            if name in self._samples
        }

    @classmethod
    def of_real_data(cls) -> "Fitter":
        folders = sets_by_home() | {"seated": sorted(DATA.glob("reaches/*/"))}
        homes = {name: [*map(footage_of, own)] for name, own in folders.items()}
        # A street or a friend's house is elsewhere, whichever room it is least unlike. The tours
        # share one lens, so each can be shown the next one's walk.
        tours, visited = [name for name in homes if name.startswith("tour_")], {}
        for name, other in zip(tours, [*tours[1:], tours[0]], strict=True):
            visited[name] = {other: homes[other][0].walks["turning"]}
        return cls(
            {
                name: [replace(each, strange=visited.get(name, {})) for each in sets]
                for name, sets in homes.items()
            }
        )

    def prior(self, left_out: Collection[str] = ()) -> Prior:
        used = [name for name in self.homes if name not in left_out]
        movement = self._movement_weights(used)
        by_home = (self._runs(name, movement, left_out) for name in used if name in self.trials)
        runs = [run for own in by_home for run in own]
        evidence, dynamics = fit_weights(runs)
        known = self._statistics(left_out)
        return Prior(known.embedding, known.background, evidence, movement, dynamics)

    def _statistics(self, left_out: Collection[str]) -> Prior:
        """Return a prior that has no weights yet."""
        samples = [sample for name, sample in self._samples.items() if name not in left_out]
        embedding = fit_embedding(samples)
        return Prior(embedding, fit_background(samples, embedding), *np.zeros((3, 0)))

    def _movement_weights(self, used: list[str]) -> Floats:
        rows, labels, weights = [], [], []
        for name in used:
            for footage, cues in zip(self.homes[name], self.movement[name], strict=True):
                for walk, looks in footage.walks.items():
                    known = looks.moving >= 0
                    rows.append(cues[walk][known, :-1])
                    labels.append(looks.moving[known])
                    weights.append(np.full(known.sum(), _WORN_WEIGHT if name == _WORN else 1))
        model = LogisticRegression(max_iter=500)
        model.fit(np.vstack(rows), np.concatenate(labels), 30 * np.concatenate(weights))
        return np.append(model.coef_[0], model.intercept_)

    def _runs(self, name: str, movement: Floats, left_out: Collection[str]) -> list[Run]:
        runs, share = [], (_WORN_WEIGHT if name == _WORN else 1) / len(self.homes[name])
        sets = zip(self.homes[name], self.trials[name], self.movement[name], strict=True)
        for footage, trials, cues in sets:
            scored: Counter[str] = Counter()
            for trial in trials:
                scored[trial.kind] += int((trial.truth >= 0).sum())
            may_borrow = footage.strange.keys().isdisjoint(left_out)
            shares = SHARES | BORROWED_SHARES if may_borrow else SHARES
            for trial in (trial for trial in trials if trial.kind in shares):
                elapsed_s = footage.all_walks[trial.walk].elapsed_s
                moving = sigmoid(cues[trial.walk] @ movement)
                weight = share * shares[trial.kind] / scored[trial.kind]
                runs.append(
                    Run(trial.cues, len(trial.places), elapsed_s, moving, trial.truth, weight)
                )
        return runs
