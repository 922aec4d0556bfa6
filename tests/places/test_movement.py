import cv2
import numpy as np
import pytest

from hereabouts.models.arrays import sigmoid, unit_length
from hereabouts.models.places.embedding import Descriptors
from hereabouts.models.places.filter import MOVING_ABOVE
from hereabouts.models.places.movement import MovementCues
from hereabouts.models.places.prior import shipped_prior
from hereabouts.models.vision.motion import NO_MOTION, Motion

GAP_S = 0.4
LOST = Motion(GAP_S, None, jumped=True)


def view(seed):
    rng = np.random.default_rng(seed)
    rows = unit_length(rng.normal(size=(41, 192)) + 0.8)  # two views have a cosine of about 0.4
    return Descriptors(rows[1:], rows[0])


def turning(deg_s):
    return Motion(GAP_S, cv2.Rodrigues(np.radians([0, deg_s * GAP_S, 0]))[0])


def moves(looks):
    """Tell whether any of these looks, after some at rest, reads as going somewhere."""
    cues, looks = MovementCues(), [(view(0), turning(0))] * 20 + looks
    rows = [cues.update(GAP_S * index, *look) for index, look in enumerate(looks)]
    return sigmoid(np.array(rows) @ shipped_prior().movement_weights).max() > MOVING_ABOVE


@pytest.mark.parametrize("unchanged", [0, 1, 3])
def test_looking_round_after_unseen_frames_is_a_move_however_the_first_looks_fall(unchanged):
    assert moves([(view(1), LOST), *[(view(1), NO_MOTION)] * unchanged, (view(1), turning(15))])


def test_losing_track_twice_is_a_move_only_if_the_head_then_turns():
    lost = [(view(1), LOST), (view(1), LOST)]
    assert moves([*lost, (view(1), turning(15))])
    assert not moves([*lost, (view(1), turning(2))])


def test_a_walk_that_is_never_followed_is_a_move_even_between_like_walls():
    alike = [unit_length(view(0).cells + 1.3 * view(seed).cells) for seed in range(1, 13)]
    assert moves([(Descriptors(c, unit_length(c[:3].sum(0))), LOST) for c in alike])


def test_something_that_fills_the_view_at_once_and_stays_is_no_move():
    assert not moves([(view(1), LOST), *[(view(1), turning(2))] * 10, (view(1), turning(30))])


def test_a_hand_that_passes_over_the_lens_is_no_move():
    assert not moves([(view(1), LOST), (view(0), turning(30)), (view(0), turning(30))])


def test_a_turn_too_quick_to_follow_towards_known_things_is_no_move():
    there = [(view(1), turning(60)), (view(1), turning(0))]
    assert not moves([*there, (view(0), LOST), (view(0), turning(30))])
