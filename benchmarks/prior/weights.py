"""Fit the weights of the evidence and the HMM together, so that its belief is a true chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from hereabouts.models.arrays import Floats, Ints, sigmoid
from hereabouts.models.places import hmm
from hereabouts.models.places.evidence import CASES, CUES, MOST_CANDIDATES, case_of

_PENALTY = 1e-3  # on the weights of standardised cues
_CASE_PENALTY = 3e-3  # on how far those for few rivals lie from the rest
_ABSENT = -30.0  # the log-odds of a place that is only padding


@dataclass(frozen=True)
class Run:
    cues: Floats  # (looks, memories, cues)
    places: int
    elapsed_s: Floats
    moving: Floats
    truth: Ints
    weight: float  # of each scored look


class Batch:
    """Runs side by side, padded to one length and to the most places. The longest come first."""

    def __init__(self, runs: Sequence[Run]) -> None:
        runs = sorted(runs, key=lambda run: -len(run.truth))
        shape, slots = (len(runs[0].truth), len(runs)), MOST_CANDIDATES + 1
        self.live = [sum(len(run.truth) > step for run in runs) for step in range(shape[0])]
        self.elapsed_s, self.moving, self.weights = np.zeros((3, *shape))
        self.truth = np.zeros(shape, int)
        self.places = np.array([run.places for run in runs])
        where, rows, cases = [], [], []
        for index, run in enumerate(runs):
            looks, memories = run.cues.shape[:2]
            own = np.s_[:looks, index]
            self.elapsed_s[own], self.moving[own] = run.elapsed_s, run.moving
            self.weights[own] = run.weight * (run.truth >= 0)
            self.truth[own] = np.where(run.truth == run.places, slots - 1, run.truth)
            columns = np.append(np.arange(run.places), slots - 1)[:memories]
            where.append(((np.arange(looks)[:, None] * shape[1] + index) * slots + columns).ravel())
            rows.append(run.cues.reshape(-1, len(CUES)))
            cases.append(np.full(looks * memories, case_of(memories)))
        self.weights /= self.weights.sum()
        table, case = np.vstack(rows), np.concatenate(cases)
        usual = table[case == CASES - 1]
        spreads = usual.std(0, float)[:-1] + 1e-6
        # From the weights of standardised cues to those of the cues themselves.
        self.basis = np.diag(1 / np.append(spreads, 1))
        self.basis[:-1, -1] = -(usual.mean(0, float) @ self.basis)[:-1]
        self.cases = [(np.concatenate(where)[case == c], table[case == c]) for c in range(CASES)]
        self.shape = (*shape, slots)

    def weights_of(self, free: Floats) -> tuple[Floats, Floats]:
        """Return the evidence's weights and the HMM's."""
        own = free[: -len(hmm.WEIGHTS)].reshape(CASES, -1).copy()
        own[:-1] += own[-1]
        return own @ self.basis, free[-len(hmm.WEIGHTS) :]

    def loss(self, free: Floats) -> tuple[float, Floats]:
        """Return the mean log loss of the live belief, with penalties, and its gradient."""
        evidence, dynamics = self.weights_of(free)
        odds = np.full(self.shape, _ABSENT)
        for (where, table), weights in zip(self.cases, evidence, strict=True):
            odds.flat[where] = table @ weights.astype(np.float32)
        taught_share = sigmoid(odds[..., -1])
        odds[..., -1] = np.logaddexp(odds[..., -1], 0)
        counts = hmm.counts_for(self.elapsed_s)[..., None]
        leaves = hmm.leaving(self.elapsed_s, self.moving, dynamics)[..., None]
        enters = np.full(self.shape[1:], 1e-20)
        for places in set(self.places):
            columns = np.append(np.arange(places), -1)
            enters[np.ix_(self.places == places, columns)] = hmm.entering(places + 1)

        beliefs, expected = np.ones((2, *self.shape))
        for step, live in enumerate(self.live):
            before = beliefs[step - 1, :live] if step else enters
            expected[step, :live] = hmm.predicted(before, leaves[step, :live], enters[:live])
            evidence_now = counts[step, :live] * odds[step, :live]
            beliefs[step, :live] = hmm.corrected(expected[step, :live], evidence_now)
        right = np.take_along_axis(beliefs, self.truth[..., None], -1) + 1e-6
        by_belief = np.zeros(self.shape)
        np.put_along_axis(by_belief, self.truth[..., None], -self.weights[..., None] / right, -1)

        # Back through time.
        by_evidence = np.zeros(self.shape)
        for step, live in reversed(list(enumerate(self.live))):
            now = np.s_[step, :live]
            slope = by_belief[now] * beliefs[now]
            by_evidence[now] = slope - beliefs[now] * slope.sum(-1, keepdims=True)
            if step:
                by_belief[step - 1, :live] += by_evidence[now] / expected[now] * (1 - leaves[now])
        by_expected = by_evidence / expected
        by_leaves = (by_expected[1:] * (enters - beliefs[:-1])).sum(-1)
        rates = np.exp(dynamics[0] + dynamics[1] * self.moving[1:]) * self.elapsed_s[1:]
        by_log_rate = by_leaves * (1 - leaves[1:, :, 0]) * rates
        by_dynamics = [by_log_rate.sum(), (by_log_rate * self.moving[1:]).sum()]
        by_odds = by_evidence * counts
        by_odds[..., -1] *= taught_share
        by_case = np.array([by_odds.flat[w].astype(np.float32) @ t for w, t in self.cases], float)
        by_case = by_case @ self.basis.T
        by_case[-1] = by_case.sum(0)

        by_cue = np.full((CASES, len(CUES)), _CASE_PENALTY)
        by_cue[-1], by_cue[:, -1] = _PENALTY, 0
        penalties = np.append(by_cue, np.full(len(dynamics), 1e-4))
        loss = -(self.weights * np.log(right[..., 0])).sum() + penalties @ free**2 / 2
        return float(loss), np.append(by_case, by_dynamics) + penalties * free


def fit_weights(runs: Sequence[Run]) -> tuple[Floats, Floats]:
    batch = Batch(runs)
    start = np.zeros(CASES * len(CUES) + len(hmm.WEIGHTS))
    bounds = [(-np.inf, np.inf)] * (len(start) - 1) + [(0, np.inf)]  # moving never holds one back
    options = {"maxiter": 60, "ftol": 2e-5, "maxcor": 30}
    found = minimize(batch.loss, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    return batch.weights_of(found.x)
