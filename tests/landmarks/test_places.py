from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks.landmarks.wall import LENS, Stance
from hereabouts.device.bundle_file import write_bundle
from hereabouts.export.clips import find_clips
from hereabouts.export.home import ENROLMENT
from hereabouts.export.landmarks.bases import shipped_descriptors
from hereabouts.export.landmarks.places import find_rivals, landmark_parts
from hereabouts.models.bundle import Bundle, Manifest, pack_arrays, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.landmarks.atlas import Eye, Landmarks
from hereabouts.models.landmarks.blobs import Spots
from hereabouts.models.landmarks.geometry import verify
from hereabouts.models.landmarks.tie_breaker import (
    FRAMES_PER_CHECK,
    LANDMARKS,
    TieBreaker,
    arrays_of,
)
from hereabouts.models.lens import Lens
from tests.landmarks.damage import damaged
from tests.landmarks.scenes import shapes, with_figure

MANIFEST = Manifest(runtime="onnx", lens=LENS, places=("a", "b", "c"))
BARE = shapes(1, count=400)
WALLS = [with_figure(BARE, seed, 370, size=(160, 180))[0] for seed in (2, 3)] + [shapes(4)]
TORN = np.array([-0.5, 0, -40, -1])
LATER = Stance(12, 8, -0.25, 0.15)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for name, wall in zip(MANIFEST.places, WALLS, strict=True):
        (folder / name).mkdir()
        for yaw in (-10, 0, 10):
            cv2.imwrite(str(folder / name / f"{yaw + 10}.png"), Stance(yaw).see(wall))
    return find_clips(folder)


@pytest.fixture(scope="module")
def bundle(clips, tmp_path_factory):
    rivals, home = find_rivals(3, [(0, 1), (2, 3)], "alike"), tmp_path_factory.mktemp("home")
    return Bundle(MANIFEST, landmark_parts(MANIFEST, clips, "abc", rivals, home))


def test_only_changed_clips_are_learned_again(bundle, clips, tmp_path):
    write_bundle(bundle, tmp_path / ENROLMENT)
    swapped, rivals = (
        [replace(clips[0], recording=clips[2].recording), *clips[1:]],
        {0: [1], 1: [0]},
    )
    assert landmark_parts(MANIFEST, swapped, "abc", rivals, tmp_path) == bundle.parts
    assert landmark_parts(MANIFEST, swapped, "xbc", rivals, tmp_path) != bundle.parts


@given(st.integers(0, 1000), st.floats(-100, 100), st.floats(-15, 15))
def test_matches_that_a_turn_explains_are_kept_even_past_ninety_degrees(seed, yaw, roll):
    rng = np.random.default_rng(seed)
    rays = rng.normal([0, 0, 1], 0.15, (2, 30, 3))
    before, after = rays / np.linalg.norm(rays, axis=2, keepdims=True)
    after[1::2] = before[1::2]
    turn = Rotation.from_euler("YZ", [yaw, roll], degrees=True)
    inliers = verify(Spots(before, np.zeros(30)), Spots(turn.apply(after), np.zeros(30)))
    assert np.count_nonzero(inliers % 2) >= 13
    assert np.count_nonzero(inliers % 2 == 0) <= 4


def test_only_look_alikes_get_landmarks_and_they_lie_where_the_places_differ(bundle):
    assert find_rivals(3, [], "alike") == find_rivals(3, [(0, 1)], "none") == {}
    assert find_rivals(3, [], "all") == {0: [1, 2], 1: [0, 2], 2: [0, 1]}
    arrays = unpack_arrays(bundle.part(LANDMARKS))
    assert {name for name in arrays if "views" in name} == {"0.views", "1.views"}
    eye = Eye(LENS, shipped_descriptors())
    seen = eye.look(LATER.see(WALLS[0]), 150)
    (_, theirs), *_ = Landmarks.from_arrays(arrays_of(0, arrays), eye.describe).find(seen)
    pixels = LENS.pixels(seen.spots.rays[theirs])
    poster = LATER.box(np.array([360.0, 200, 540, 400]))
    assert ((pixels > poster[:2]) & (pixels < poster[2:])).all(axis=1).mean() > 0.6


def test_a_place_is_told_from_its_four_closest_look_alikes():
    alike = [(0, other) for other in (9, 3, 7, 5, 1, 2)]
    assert find_rivals(10, alike, "alike")[0] == find_rivals(10, alike, "all")[0] == [3, 5, 7, 9]
    assert find_rivals(10, alike, "alike")[2] == [0]


def weighed(breaker, image):
    """Return the evidence once the head has been torn for a while."""
    assert breaker.weigh(0, image, TORN, True).tolist() == TORN.tolist()
    return breaker.weigh(2, image, TORN, True)


@pytest.mark.parametrize("place", [0, 1])
def test_a_torn_head_is_settled_at_any_frame_size(bundle, place):
    image = cv2.resize(LATER.see(WALLS[place]), None, fx=1 + 2 * place, fy=1 + 2 * place)
    evidence = weighed(TieBreaker(bundle), image)
    assert evidence[place] - evidence[1 - place] >= 2
    assert evidence.argmax() == place


@pytest.mark.parametrize("wall", [BARE, WALLS[2], 0 * BARE])
def test_shared_furniture_a_strange_room_or_nothing_says_nothing(bundle, wall):
    assert weighed(TieBreaker(bundle), LATER.see(wall)).tolist() == TORN.tolist()


def test_a_verdict_lasts_until_the_head_rules_its_place_out(bundle):
    breaker, bare = TieBreaker(bundle), LATER.see(BARE)
    weighed(breaker, LATER.see(WALLS[0]))
    assert breaker.weigh(60, bare, TORN, True).argmax() == 0
    assert breaker.weigh(61, bare, np.array([-40.0, -40, -40, 0]), True).argmax() == 3
    assert breaker.weigh(62, bare, TORN, True).argmax() == 1


@pytest.mark.parametrize(
    ("evidence", "checks"), [(TORN, 1 + 110 // FRAMES_PER_CHECK), ([0, -40, 0, -5], 0)]
)
def test_checks_keep_to_the_budget_and_a_sure_head_needs_none(bundle, evidence, checks):
    breaker, bare = TieBreaker(bundle), LATER.see(BARE)
    for t in range(110):
        breaker.weigh(t, bare, np.array(evidence, float), True)
    assert breaker.checks == checks


@pytest.mark.parametrize("size", [(16, 16), (64, 48), (900, 40)])
def test_tiny_frames_give_few_points_and_no_error(size):
    seen = Eye(Lens.from_fov(size, 100), shipped_descriptors()).look(shapes(0, size, 20), 50)
    assert seen.descriptors.shape == (len(seen.points), 10, 32)
    assert np.isfinite(seen.descriptors).all()


def test_a_part_with_nothing_in_it_is_refused():
    with pytest.raises(HereaboutsError, match="landmarks are damaged"):
        TieBreaker(Bundle(MANIFEST, {LANDMARKS: pack_arrays({})}))


@pytest.mark.filterwarnings("error")
@settings(max_examples=100)
@given(st.integers(0, 2**32))
def test_a_damaged_part_is_refused_on_opening_or_gives_finite_evidence(bundle, seed):
    part = damaged(unpack_arrays(bundle.part(LANDMARKS)), seed)
    try:
        breaker = TieBreaker(Bundle(MANIFEST, {LANDMARKS: part}))
    except HereaboutsError:
        return
    assert np.isfinite(weighed(breaker, LATER.see(WALLS[0]))).all()
