import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from benchmarks.lenses.boards import LENS_200
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

CLOSED_FORMS = {
    "pinhole": (80, np.tan),
    "equidistant": (170, lambda a: a),
    "equisolid": (170, lambda a: np.sqrt(2 - 2 * np.cos(a))),
    "stereographic": (170, lambda a: 2 * np.sin(a) / (1 + np.cos(a))),
    "orthographic": (85, np.sin),
}


def ray(angle_rad, turn_rad):
    return np.sin(angle_rad) * np.array([np.cos(turn_rad), np.sin(turn_rad), 0]) + np.array(
        [0, 0, np.cos(angle_rad)]
    )


@given(st.sampled_from(list(CLOSED_FORMS)), st.floats(0, 1), st.floats(0, 6.3))
def test_ideal_projections_match_their_closed_forms_both_ways(model, share, turn):
    widest, radius = CLOSED_FORMS[model]
    angle = np.radians(widest) * share
    lens = Lens(model, (640, 480), (200, 210), (315, 245))
    expected = radius(angle) * np.array([200 * np.cos(turn), 210 * np.sin(turn)]) + (315, 245)
    assert lens.pixels(3 * ray(angle, turn)) == pytest.approx(expected, abs=1e-5)
    assert lens.rays(expected) == pytest.approx(ray(angle, turn), abs=1e-6)


def test_kannala_brandt_matches_opencv():
    (fx, fy), (cx, cy) = LENS_200.focal_px, LENS_200.centre_px
    matrix, terms = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(LENS_200.coefficients)
    points = np.random.default_rng(0).uniform((-4, -4, 1), (4, 4, 3), (200, 3))
    pixels = cv2.fisheye.projectPoints(points[None], np.zeros(3), np.zeros(3), matrix, terms)[0][0]
    assert LENS_200.pixels(points) == pytest.approx(pixels, abs=1e-6)
    unit = points / np.linalg.norm(points, axis=1, keepdims=True)
    assert LENS_200.rays(pixels) == pytest.approx(unit, abs=1e-6)


@given(st.floats(-1, -0.01), st.floats(0, 3))
def test_division_model_follows_its_definition_also_past_180_degrees(xi, radius):
    lens = Lens("division", (100, 100), (1, 1), (0, 0), (xi,))
    expected = np.array([radius, 0, 1 + xi * radius**2])
    assert lens.rays(np.array([radius, 0])) == pytest.approx(
        expected / np.linalg.norm(expected), abs=1e-6
    )


def test_what_a_lens_cannot_see_has_no_pixel():
    pinhole = Lens.from_fov((64, 48), 90, "pinhole")
    assert np.isnan(pinhole.pixels(np.array([[1, 0, -0.1], [0, 0, -1]]))).all()
    assert not LENS_200.sees(LENS_200.pixels(np.array([[0, 0, -1.0], [1, 0, -0.3]]))).any()
    assert np.isnan(Lens.from_fov((64, 64), 170, "orthographic").rays(np.zeros(2))).all()


def test_a_polynomial_that_turns_back_is_cut_at_the_turn():
    lens = Lens("kannala_brandt", (400, 400), (200, 200), (200, 200), (-1 / 3, 0, 0, 0))
    assert lens.max_angle_rad == pytest.approx(1, abs=1e-3)
    assert lens.turns_back
    assert lens.mask().sum() == pytest.approx(np.pi * (400 / 3) ** 2, rel=0.01)
    assert not structs.replace(lens, circle_px=(200, 200, 120)).turns_back


@given(st.integers(20, 3000), st.integers(20, 3000))
def test_resizing_keeps_the_rays_through_the_frames_corners(width, height):
    small = LENS_200.resized((width, height))
    for share in np.array([(0, 0.5), (0.7, 0.2), (0.5, 1)]):
        assert small.rays(share * (width, height) - 0.5) == pytest.approx(
            LENS_200.rays(share * 720 - 0.5), abs=1e-9
        )


@pytest.mark.parametrize("model", CLOSED_FORMS)
def test_from_fov_gives_that_field_of_view(model):
    assert Lens.from_fov((640, 480), 120, model).fov_deg()[0] == pytest.approx(120, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "degrees"),
    [("pinhole", 180), ("pinhole", 400), ("orthographic", 200), ("equidistant", 0)],
)
def test_from_fov_refuses_what_the_model_cannot_see(model, degrees):
    with pytest.raises(HereaboutsError, match="field of view"):
        Lens.from_fov((640, 480), degrees, model)


def test_the_circle_bounds_the_mask_and_the_field_of_view():
    assert LENS_200.fov_deg()[0] == pytest.approx(200, abs=0.2)
    assert LENS_200.resized((180, 180)).mask().sum() == pytest.approx(np.pi * 86.17**2, rel=0.01)


def test_rounded_sizes_fit_and_other_crops_do_not():
    lens = Lens.from_fov((1920, 1080), 100)
    assert lens.fits((1920, 1088))
    assert lens.fits((854, 480))
    assert not lens.fits((1640, 1232))
    assert not lens.fits((1080, 1920))
