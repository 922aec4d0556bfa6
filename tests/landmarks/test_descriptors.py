import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from hereabouts.cli.main import main
from hereabouts.export.landmarks import bases
from hereabouts.export.landmarks.blur import blurred_descriptors, uncertainty
from hereabouts.export.landmarks.correspondence import correspond, sift_points, transfer
from hereabouts.export.landmarks.per_point import MAX_BASES, fit_points
from hereabouts.export.landmarks.rda import low_rank_projection, sparse_weights
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.landmarks.descriptors import Descriptors, FittedPoints
from hereabouts.models.landmarks.patches import Pyramid, regions_of
from hereabouts.models.lens import Lens
from tests.landmarks.scenes import shapes

GREY = shapes(0, (240, 200), 120)[..., 1].copy()
RAMP = np.tile(np.arange(250, dtype=np.uint8), (250, 1))


@given(st.floats(0.5, 8), st.floats(0, 2 * np.pi))
def test_patches_and_gradients_of_a_ramp_are_right_at_every_scale_and_angle(sigma, angle):
    pyramid, regions = Pyramid(RAMP), regions_of(np.array([[120.5, 130, np.log(sigma), angle]]))
    assert pyramid.patches(regions, 6).mean() == pytest.approx(120.5, abs=0.1)
    channels = pyramid.gradients(regions, 6)[:, 0].mean(axis=1)
    vector = channels @ np.exp(1j * np.arange(8) * np.pi / 4)
    assert vector == pytest.approx(2 * 0.75 * sigma * np.exp(-1j * angle), rel=0.02)
    assert np.sort(channels)[:6].sum() < 0.03 * channels.sum()


def test_regions_undo_the_lens():
    lens = Lens.from_fov((400, 400), 180)
    (region,) = regions_of(np.array([[340.0, 90, 0, 0]]), lens)
    centre, right, down = lens.rays(np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1]]) @ region.T)
    right, down = right - centre, down - centre
    assert right @ right == pytest.approx(down @ down, rel=0.01)
    assert abs(right @ down) < 0.01 * (right @ right)


def test_transferred_points_are_those_that_sift_finds_in_the_turned_image():
    points, turned = sift_points(GREY), cv2.rotate(GREY, cv2.ROTATE_90_CLOCKWISE)
    expected = transfer(points, np.array([[0.0, -1, 199], [1, 0, 0], [0, 0, 1]]))
    assert np.mean(correspond(expected, sift_points(turned), 64) >= 0) > 0.85
    assert np.mean(correspond(points, sift_points(turned), 64) >= 0) < 0.05


def test_uncertainty_is_that_of_a_detector_with_a_known_error():
    grey, rng = np.full((100, 100), 128, np.uint8), np.random.default_rng(0)
    grey[48:53, 28:33], grey[48:53, 68:73] = 255, 0

    def detect(view):
        """Find the white spot, but err by 2 of the 40 pixels to the black one."""
        white, black = (
            np.argwhere(spot).mean(axis=0) @ [1j, 1] for spot in (view > 191, view < 64)
        )
        at = white + rng.normal(0, 2 / 40) * (black - white)
        return np.array([[at.real, at.imag, np.log(4), np.angle(black - white)]])

    (covariance,) = uncertainty(grey, np.array([[30, 50, np.log(4), 0]]), 300, detect)
    assert np.sqrt(covariance.diagonal()[:2]) == pytest.approx([2, 0], abs=0.25)


@pytest.mark.parametrize(("features", "size"), [("hog", 128), ("hog-16", 2048), ("patch-16", 256)])
def test_blur_makes_descriptors_bear_the_uncertainty_they_were_given(features, size):
    points = sift_points(GREY, 30)
    covariances = np.tile(np.diag([25.0, 0, 0, 0]), (len(points), 1, 1))

    def change(moderation, shift):
        here, there = (
            blurred_descriptors(GREY, own, covariances, features, moderation, samples=30)
            for own in (points, points + np.r_[shift, 0, 0])
        )
        assert here.shape == (len(points), size)
        return np.linalg.norm(here - there, axis=1).mean()

    assert change(1.5, (2, 0)) < 0.7 * change(0, (2, 0))
    assert change(1.5, (2, 0)) < 0.8 * change(1.5, (0, 2))


def test_a_blank_image_has_no_points_to_blur():
    blank = np.zeros((40, 40), np.uint8)
    points = sift_points(blank)
    assert blurred_descriptors(blank, points, uncertainty(blank, points, 2)).shape == (0, 128)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sift_points(GREY / 255), "uint8"),
        (lambda: uncertainty(np.dstack([GREY] * 3), np.ones((1, 4))), "grey image"),
        (lambda: blurred_descriptors(GREY, np.ones((1, 4)), np.eye(4)[None], "HOG"), "Choose"),
        (lambda: Pyramid(None), "not read"),
        (lambda: fit_points(np.ones((3, 1, 10, 32)), np.ones((9, 10, 32))), "two views"),
    ],
)
def test_a_slip_in_a_call_is_named(call, cause):
    with pytest.raises(HereaboutsError, match=cause):
        call()


def test_dual_averaging_reaches_the_linear_programme_s_optimum():
    margins = np.random.default_rng(0).normal([-1, -0.6, 0.2, 0], 0.7, (200, 4))
    cost = np.r_[np.full(4, 0.05), np.full(200, 1 / 200)]
    exact = linprog(cost, np.c_[margins, -np.eye(200)], -np.ones(200))
    (weights,) = sparse_weights([margins[None]] * 3000, mu=0.05, gamma=0.1)
    loss = np.maximum(1 + margins @ weights, 0).mean() + 0.05 * weights.sum()
    assert loss == pytest.approx(exact.fun, rel=0.01)
    assert (weights > 0).tolist() == (exact.x[:4] > 1e-9).tolist()


def test_projection_drops_the_axes_on_which_matches_differ_as_much_as_others():
    rng = np.random.default_rng(0)
    batches = (rng.normal(0, [[[0.1, 1, 0.1, 1]], [[1, 1, 1, 1]]], (2, 256, 4)) for _ in range(200))
    projection = low_rank_projection(batches, 4, mu=0.05, gamma=1)
    assert not projection[2:].any()
    assert np.abs(projection[:, 1::2]).max() < 0.1 * np.abs(projection[:, ::2]).max()


def test_candidate_rings_are_those_of_table_4_1():
    rings = bases.candidate_rings()
    assert [len(own) for own in rings] == [30] * 5 + [125] * 5
    assert [len(ring) for ring in rings[0][:5]] == [4, 8, 8, 8, 4]


def test_each_point_weighs_the_base_that_is_steady_for_it():
    rng = np.random.default_rng(0)
    truth, steady = rng.normal(size=(40, 10, 16)), np.arange(40) % 10
    noise = np.where(np.arange(10) == steady[:, None], 0.1, 1.5)[:, None, :, None]
    views = truth[:, None] + noise * rng.normal(size=(40, 9, 10, 16))
    views[::2, 3:5] = np.nan
    fitted = fit_points(views[:, 1:], rng.normal(size=(500, 10, 16)))
    assert (fitted.weights.argmax(axis=1) == steady).all()
    assert (fitted.weights > 0).sum(axis=1).max() <= MAX_BASES
    assert (fitted.distances(views[:, 0]).diagonal() < 1).all()
    assert np.mean(fitted.distances(rng.normal(size=(500, 10, 16))) < 1) < 0.01


def test_fitted_distance_is_equation_4_34():
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(size=(5, 3, 4)), rng.normal(size=(7, 3, 4))
    weights = rng.normal(size=(5, 3)).clip(0)
    expected = sum(weights[:, [b]] * cdist(ours[:, b], theirs[:, b]) for b in range(3))
    assert FittedPoints(ours, weights).distances(theirs) == pytest.approx(expected, abs=1e-5)


def test_a_learned_base_matches_points_of_another_picture_and_survives_storing():
    photos = [shapes(seed, (300, 240), 250)[..., 0].copy() for seed in range(3)]
    rings = bases.candidate_rings()[5][::12]
    learned = Descriptors([bases.learn_base(bases.matching_pairs(photos[:2]), rings, 12, 16)])
    stored = Descriptors.from_arrays(learned.arrays())
    pairs = bases.matching_pairs(photos[2:])
    apart = cdist(learned.of_gradients(pairs[0])[:, 0], stored.of_gradients(pairs[1])[:, 0])
    assert np.mean(apart < np.quantile(apart.diagonal(), 0.9)) < 0.03


def test_training_on_blank_photos_names_the_folder_and_keeps_the_old_file(tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((64, 64), np.uint8))
    (output := tmp_path / "bases.npz").write_text("old")
    result = CliRunner().invoke(main, ["train-descriptors", str(tmp_path), "-o", str(output)])
    assert result.exit_code == 1
    assert f"{tmp_path}: its photos gave 0 matching points" in result.output
    assert output.read_text() == "old"
