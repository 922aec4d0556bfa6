import numpy as np
import pytest

from hereabouts.models.places.head import Scores
from hereabouts.models.places.rejection import Rejection

APART, OVERLAPPING = [-0.41, -0.41, -0.41], [-0.27, -0.27, -0.43]
ELSEWHERE = 3


def answer(rejection, familiarity, t=0, novelty=0):
    scores = Scores(np.array(familiarity), np.zeros(len(familiarity)), novelty)
    return rejection.evidence(t, scores).argmax()


@pytest.mark.parametrize(
    ("levels", "familiarity", "novelty", "wanted"),
    [
        (APART, [-0.38, -0.43, -0.45], 0, 0),
        (APART, [-0.45, -0.5, -0.5], 0, ELSEWHERE),
        (APART, [-0.38, -0.43, -0.45], 0.2, ELSEWHERE),
        (APART, [-0.34, -0.35, -0.45], 0, ELSEWHERE),
        (OVERLAPPING, [-0.28, -0.26, -0.45], 0, 1),
    ],
    ids=["a slight lead", "strange", "in new colours", "one more corridor", "two spots of a room"],
)
def test_one_view(levels, familiarity, novelty, wanted):
    assert answer(Rejection(3, np.array(levels)), familiarity, novelty=novelty) == wanted


def test_a_slight_match_is_elsewhere_soon_after_strong_ones_but_not_for_ever():
    rejection, slight = Rejection(3, np.array(APART)), [-0.38, -0.43, -0.45]
    assert answer(rejection, [-0.22, -0.43, -0.45]) == 0
    assert answer(rejection, slight, t=5) == ELSEWHERE
    assert answer(rejection, slight, t=120) == 0


def test_footage_of_elsewhere_beats_a_place_that_would_pass():
    rejection = Rejection(3, np.full(4, -0.41))
    assert answer(rejection, [-0.38, -0.45, -0.45, -0.3]) == ELSEWHERE
