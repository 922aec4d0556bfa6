import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.models.lens import Lens
from hereabouts.models.vision.motion import MotionMeter

LENS = Lens.from_fov((320, 240), 120)
RAYS = LENS.rays(LENS.grid())
METER = MotionMeter(LENS)


def texture(seed):
    rng = np.random.default_rng(seed)
    layers = [
        cv2.resize(rng.random((n, 2 * n)), (1024, 512), interpolation=cv2.INTER_CUBIC)
        for n in (12, 30, 70)
    ]
    return np.clip(sum(layers) * 75, 0, 255).astype(np.uint8)


ROOM = texture(0)


def view(rotation_deg):
    rotation = cv2.Rodrigues(np.radians(np.array(rotation_deg, float)))[0]
    x, y, z = np.moveaxis(RAYS @ rotation, -1, 0).astype(np.float32)
    maps = (np.arctan2(x, z) / np.pi + 1) * 512, (np.arcsin(y) / np.pi + 0.5) * 512
    return cv2.remap(ROOM, *maps, cv2.INTER_LINEAR), rotation


def turn(before, after):
    return METER.between(*(METER.sketch(np.dstack([grey] * 3)) for grey in (before, after)))


@given(st.tuples(*[st.floats(-7, 7)] * 3))
def test_recovers_a_turn(rotation_deg):
    after, rotation = view(rotation_deg)
    found = turn(view((0, 0, 0))[0], after)
    error = cv2.Rodrigues(found.after_from_before @ rotation.T)[0]
    assert np.degrees(np.linalg.norm(error)) < 0.3
    assert np.degrees(found.parallax_rad) < 0.5


@pytest.mark.parametrize("sway_deg", [0, 0.15])
def test_a_television_and_flicker_do_not_hide_whether_the_head_sways(sway_deg):
    rng = np.random.default_rng(1)
    before, after = view((0, 0, 0))[0], view((0, sway_deg, 0))[0]
    film = texture(1)
    before[50:190, 70:250], after[50:190, 70:250] = film[:140, :180], film[3:143, 8:188]
    after = np.clip(after * 0.9 + rng.normal(0, 2, after.shape), 0, 255).astype(np.uint8)
    angle = np.linalg.norm(cv2.Rodrigues(turn(before, after).after_from_before)[0])
    assert np.degrees(angle) == pytest.approx(sway_deg, abs=0.05)


def test_blank_frames_give_no_answer():
    blank = np.full((240, 320, 3), 90, np.uint8)
    motion = turn(blank[..., 0], blank[..., 0])
    assert motion.after_from_before is None and not motion.jumped
