from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.optimize import approx_fprime

from benchmarks.prior.weights import Batch, Run
from hereabouts.models.places import hmm
from hereabouts.models.places.evidence import CASES, CUES, Votes, by_state, log_odds
from hereabouts.models.places.filter import GLANCE_S, HINDSIGHT_S, SETTLE_S, Filter
from hereabouts.models.places.prior import shipped_prior
from hereabouts.models.places.viterbi import Viterbi

WEIGHTS = shipped_prior().hmm_weights.astype(float)
ELSEWHERE = 2
odds = st.lists(st.floats(-9, 9), min_size=3, max_size=3).map(np.array)
steps = st.lists(st.tuples(st.floats(0.03, 2), odds, st.floats(0.9, 1)), min_size=1, max_size=5)


def log_chances(rows):
    """The log-probability of every path, by enumeration, from the chain's rates."""
    enters = hmm.entering(3)
    shares = [1, *(1 - np.exp(-2 * elapsed_s) for elapsed_s, _, _ in rows[1:])]
    rates = [elapsed_s * np.exp(WEIGHTS @ [1, moving]) for elapsed_s, _, moving in rows[1:]]
    moves = [np.log(expm(rate * (enters - np.eye(3)))) for rate in rates]
    return {
        path: np.log(enters[path[0]])
        + sum(share * row[1][s] for share, row, s in zip(shares, rows, path, strict=True))
        + sum(move[pair] for move, pair in zip(moves, pairwise(path), strict=True))
        for path in product(range(3), repeat=len(rows))
    }


@given(steps)
def test_the_belief_and_viterbi_match_enumeration(rows):
    live, whole = Filter(3, WEIGHTS), Viterbi(hmm.entering(3))
    times = np.cumsum([row[0] for row in rows])
    for t, (_, row, moving) in zip(times, rows, strict=True):
        whole.update(t, live.update(t, row, moving))
    chances, wanted = log_chances(rows), np.zeros(3)
    for path, log in chances.items():
        wanted[path[-1]] += np.exp(log)
    assert live.belief == pytest.approx(wanted / wanted.sum(), abs=1e-9)
    path = tuple([state for start, state in whole.path() if start <= t][-1] for t in times)
    assert chances[path] == pytest.approx(max(chances.values()), abs=1e-9)


def sure(state, states=3):
    return np.where(np.arange(states) == state, 4.0, -4.0)


def play(looks, fps=2.5, states=3):
    """Return the live answers and Viterbi's path, for pairs of log-odds and a chance of moving."""
    live, whole, answers = Filter(states, WEIGHTS), Viterbi(hmm.entering(states)), []
    for index, look in enumerate(looks):
        whole.update(index / fps, live.update(index / fps, *look))
        answers.append(live.answer)
    return answers, [state for _, state in whole.path()]


@given(st.lists(st.tuples(st.floats(-30, 9), st.floats(-30, 0), st.floats(0, 0.8)), max_size=200))
def test_without_movement_nothing_but_another_place_ends_a_place(looks):
    later = [(np.array([own, other, 0]), moving) for own, other, moving in looks]
    assert set(play([(sure(0), 0)] * 3 + later)[0]) == {0}
    assert play([(sure(0), 0)] * round(3 * HINDSIGHT_S) + later)[1] == [0]


@pytest.mark.parametrize("states", [3, 100])
@pytest.mark.parametrize("fps", [1, 2.5, 10])
def test_without_movement_another_place_takes_longer_than_a_glance(fps, states):
    start, glance = [(sure(0, states), 0)] * 20, [(sure(1, states), 0)] * int(GLANCE_S * fps)
    assert set(play(start + glance + start, fps, states)[0]) == {0}
    assert play(start + 3 * glance, fps, states)[0][-1] == 1


@pytest.mark.parametrize("state", [1, ELSEWHERE])
@pytest.mark.parametrize("fps", [1, 2.5, 10])
def test_on_the_move_a_plain_change_takes_under_a_second(fps, state):
    assert play([(sure(0), 1)] * 20 + [(sure(state), 1)] * int(fps), fps)[0][-1] == state


def test_a_tie_is_elsewhere_and_not_a_guess():
    assert set(play([(np.array([5.0, 5, 0]), 1)] * 20)[0]) == {ELSEWHERE}


def test_looking_around_may_correct_an_unsure_answer_but_only_for_a_while():
    unsure, strange = [(np.array([1.5, -5, 0]), 0)], [(sure(ELSEWHERE), 0)] * 3
    assert play(unsure + strange)[0] == [0, *[ELSEWHERE] * 3]
    assert play(unsure * round(3 * SETTLE_S) + strange)[0][-1] == 0


def test_the_fit_scores_the_live_filter_and_follows_its_true_gradient():
    rng, runs = np.random.default_rng(0), []
    for places, memories, looks in [(1, 1, 5), (1, 2, 7), (3, 4, 6), (3, 3, 2)]:
        cues = rng.normal(size=(looks, memories, len(CUES)))
        cues[..., -1] = 1
        elapsed_s = np.append(1e3, rng.uniform(0.2, 1, looks - 1))
        truth = rng.integers(0, places + 1, looks)
        runs.append(Run(cues, places, elapsed_s, rng.uniform(0, 1, looks), truth, 1))
    batch, free = Batch(runs), rng.normal(0, 0.2, CASES * len(CUES) + len(hmm.WEIGHTS))
    loss, gradient = batch.loss(free)
    assert gradient == pytest.approx(
        approx_fprime(free, lambda x: batch.loss(x)[0], 1e-4), abs=3e-3
    )
    (evidence, dynamics), losses = batch.weights_of(free), []
    for run in runs:
        live = Filter(run.places + 1, dynamics)
        by_look = by_state(log_odds(run.cues, evidence), run.places)
        for *look, truth in zip(
            run.elapsed_s.cumsum(), by_look, run.moving, run.truth, strict=True
        ):
            live.update(*look)
            losses.append(-np.log(live.belief[truth]))
    assert loss == pytest.approx(np.mean(losses), abs=0.005)  # less the penalties


def test_variation_ratio_is_the_share_against_the_mode():
    votes = Votes(window_s=3)
    ratios = [votes.variation(t, vote) for t, vote in enumerate([0, 0, 1, 2, 2, 2, 2])]
    assert ratios == pytest.approx([0, 0, 1 / 3, 1 / 2, 1 / 2, 1 / 4, 0])
