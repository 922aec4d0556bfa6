from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from hereabouts.models.places import hmm
from hereabouts.models.places.rejection import Votes
from hereabouts.models.places.viterbi import MOST_NATS_PER_S, Viterbi

steps = st.lists(
    st.tuples(st.floats(0.03, 2), st.lists(st.floats(-9, 0), min_size=3, max_size=3)),
    min_size=1,
    max_size=5,
)


def moves(elapsed_s):
    """The chain's transition matrix, from its rates."""
    return expm((np.full((3, 3), 1 / 3) - np.eye(3)) * elapsed_s / hmm.MEAN_STAY_S)


def log_chances(rows, floor=-np.inf):
    """The log-probability of every path, by enumeration."""
    shares = [0.5, *(min(elapsed_s, 1) for elapsed_s, _ in rows[1:])]
    evidence = [np.maximum(np.subtract(row, max(row)), floor) for _, row in rows]
    matrices = [np.log(moves(elapsed_s)) for elapsed_s, _ in rows[1:]]
    return {
        path: sum(share * row[s] for share, row, s in zip(shares, evidence, path, strict=True))
        + sum(matrix[pair] for matrix, pair in zip(matrices, pairwise(path), strict=True))
        for path in product(range(3), repeat=len(rows))
    }


def feed(model, rows):
    times = np.cumsum([elapsed_s for elapsed_s, _ in rows])
    for t, (_, row) in zip(times, rows, strict=True):
        model.update(t, np.array(row))
    return times


@given(steps)
def test_belief_matches_enumeration(rows):
    feed(live := hmm.Filter(3, loyalty=0), rows)
    wanted = np.zeros(3)
    for path, log in log_chances(rows).items():
        wanted[path[-1]] += np.exp(log)
    assert live.belief == pytest.approx(wanted / wanted.sum(), abs=1e-9)


@given(steps)
def test_viterbi_finds_a_likeliest_path(rows):
    times = feed(viterbi := Viterbi(3, loyalty=0), rows)
    path = tuple([state for start, state in viterbi.path() if start <= t][-1] for t in times)
    chances = log_chances(rows, -MOST_NATS_PER_S)
    assert chances[path] == pytest.approx(max(chances.values()), abs=1e-9)


def sure(state, states=3):
    return np.where(np.arange(states) == state, 0.0, -60.0)


@given(st.sampled_from([1, 2, 5, 10, 30]), st.floats(0, 1), st.integers(2, 100))
def test_a_glance_changes_nothing(fps, glance_s, states):
    live, whole = hmm.Filter(states), Viterbi(states)
    for frame in range(8 * fps):
        evidence = sure(int(4 * fps <= frame < 4 * fps + int(glance_s * fps)), states)
        live.update(frame / fps, evidence)
        whole.update(frame / fps, evidence)
        assert live.answer == 0
    assert whole.path() == [(0, 0)]


@pytest.mark.parametrize("states", [2, 100])
@pytest.mark.parametrize("fps", [1, 1.03, 2, 10, 30])
def test_a_new_place_takes_one_second_at_any_rate(fps, states):
    live, arrival = hmm.Filter(states), round(5 * fps)
    for frame in range(300):
        live.update(frame / fps, sure(int(frame >= arrival), states))
        if live.answer == 1:
            break
    assert frame - arrival == round(fps)


def test_a_doubtful_view_keeps_a_place_but_does_not_enter_it():
    for start, wanted in [(0, 0), (2, 2)]:
        live = hmm.Filter(3)
        for t in range(60):
            live.update(t, sure(start) if t < 3 else np.array([-2.0, -20, 0]))
        assert live.answer == wanted


def test_sparse_photos_each_get_their_own_answer():
    live = hmm.Filter(3)
    for t, state in [(0, 0), (30, 1), (60, 2)]:
        live.update(t, sure(state))
        assert live.answer == state


def test_variation_ratio_is_the_share_against_the_mode():
    votes = Votes(window_s=3)
    ratios = [votes.variation(t, vote) for t, vote in enumerate([0, 0, 1, 2, 2, 2, 2])]
    assert ratios == pytest.approx([0, 0, 1 / 3, 1 / 2, 1 / 2, 1 / 4, 0])
