import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks.lenses.boards import LENS_200
from benchmarks.lenses.gradients import gradient_errors
from benchmarks.lenses.regions import outlines, repeatability
from benchmarks.lenses.scenes import Scene, division, flat, sobel
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.features.charts import chart_axes
from hereabouts.models.features.descriptors import Describer
from hereabouts.models.features.gradients import Gradients, PointGradients
from hereabouts.models.features.histograms import CellHistograms
from hereabouts.models.features.regions import find_regions
from hereabouts.models.features.warp import Warp, simulate
from hereabouts.models.lens import Lens

METHODS = ["exact", "dasf", "gsf"]
FISHEYE = LENS_200.resized((240, 240))


def texture(width, height, sigma=3):
    noise = np.random.default_rng(0).standard_normal((height, width))
    smooth = cv2.GaussianBlur(noise, (0, 0), sigma)
    return (128 + 45 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def world(lens, world_from_camera):
    """A pattern painted on the sphere, which any lens can look at."""
    rng = np.random.default_rng(0)
    rays = np.nan_to_num(lens.rays(lens.grid())) @ world_from_camera.T
    waves = np.sin(rays @ rng.normal(0, 9, (3, 24)) + rng.uniform(0, 6, 24)).sum(axis=2)
    return ((128 + 12 * waves).clip(0, 255) * lens.mask()).astype(np.uint8)


@pytest.mark.parametrize("method", METHODS)
def test_with_no_distortion_every_filter_is_sobel(method):
    image = texture(200, 90)
    found = Gradients(flat((200, 90)), method, "plane")(image)
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], sobel(image)[:, 1:-1, 1:-1], atol=0.01)


@pytest.mark.parametrize("method", ["gsf", "dasf"])
def test_filters_follow_the_thesis_formulas(method):
    lens, image, (x, y) = division((64, 48), 0.3), texture(64, 48), (55, 8)

    def undistorted(x, y):
        at = np.subtract((x, y), lens.centre_px)
        return at / (1 - 0.3 / (40 * 0.7) ** 2 * at @ at)

    steps = [(s, t) for s in (-1, 0, 1) for t in (-1, 0, 1) if s or t]
    spans = [
        np.linalg.norm(undistorted(x + s, y + t) - undistorted(x - s, y - t)) for s, t in steps
    ]
    terms = [image[y + t, x + s] * np.array([s, t]) / np.hypot(s, t) for s, t in steps]
    expected = 16 * sum(term / span / 4 for term, span in zip(terms, spans, strict=True))
    if method == "dasf":
        expected *= (2 + np.sqrt(2)) / sum(1 / span for span in spans)
    assert Gradients(lens, method, "plane")(image)[:, y, x] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_gradients_hold_past_180_degrees_and_ignore_the_rim(method):
    rays, pole = FISHEYE.rays(FISHEYE.grid()), np.array([0.6, 0.0, 0.8])
    found = Gradients(FISHEYE, method)(np.nan_to_num(rays @ pole + 2) * FISHEYE.mask())
    true = (chart_axes(rays, "sphere") @ pole)[..., :2] @ (1, 1j)
    behind = (rays[..., 2] < 0) & found.any(axis=0)
    turns = np.abs(np.angle((found[0] + 1j * found[1])[behind] / true[behind], deg=True))
    assert behind.sum() > 3000
    assert turns.max() < (6 if method == "exact" else 12)  # Sobel: 20
    assert np.abs(found).max() < 0.3
    assert not found[:, ~FISHEYE.mask()].any()


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from(METHODS))
def test_point_gradients_equal_the_dense_ones(width, height, method):
    lens = Lens.from_fov((width, height), 170)
    image = np.random.default_rng(0).integers(0, 255, (height, width), np.uint8)
    at_points = PointGradients(lens, lens.grid().reshape(-1, 2).astype(int), method)(image)
    np.testing.assert_allclose(at_points, Gradients(lens, method)(image).reshape(2, -1), atol=1e-3)


def test_each_correction_beats_the_last():
    errors = dict(gradient_errors(Scene.of(texture(500, 400, 4), division((192, 144), 0.3))))
    assert errors["exact"] < errors["dasf"] < 0.8 * errors["Sobel"]


@pytest.mark.parametrize(("signed", "peak"), [(True, 2), (False, 4)])
def test_a_ramp_votes_for_its_direction_and_dead_cells_for_nothing(signed, peak):
    ramp = np.repeat(np.arange(240, dtype=np.uint8)[:, None], 240, axis=1)
    centres = np.array([FISHEYE.centre_px, (1, 1)])
    middle, dead = CellHistograms(FISHEYE, centres, 0.2, signed=signed)(ramp)
    assert middle.argmax() == peak
    assert middle.sum() == pytest.approx(8, rel=0.01)
    assert not dead.any()


@pytest.mark.parametrize("kind", ["sift", "hog"])
def test_a_patch_is_recognised_after_moving_to_the_edge_of_a_fisheye(kind):
    describe = getattr(Describer(FISHEYE), kind)
    directions = Rotation.from_euler("yz", [(88, turn) for turn in range(0, 360, 30)], degrees=True)
    rays = directions.apply((0, 0, 1))
    at_edge = describe(world(FISHEYE, np.eye(3)), FISHEYE.pixels(rays), 10)
    turned = [world(FISHEYE, axes.T) for axes in chart_axes(rays[::3], "sphere")]
    ahead = np.vstack([describe(image, FISHEYE.centre_px, 10) for image in turned])
    distances = np.linalg.norm(ahead[:, None] - at_edge, axis=2)
    assert at_edge.shape == (12, {"sift": 128, "hog": 496}[kind])
    assert distances.argmin(axis=1).tolist() == [0, 3, 6, 9]
    assert distances.min(axis=1).max() < 0.5 * np.median(distances)


def test_sift_agrees_with_opencvs_on_a_flat_image():
    image, points = texture(300, 300, 4), np.random.default_rng(0).integers(60, 240, (20, 2))
    keypoints = [cv2.KeyPoint(float(x), float(y), 8, 0) for x, y in points]
    theirs = cv2.SIFT.create().compute(image, keypoints)[1].reshape(-1, 16, 8)
    theirs = theirs[..., -np.arange(8)].reshape(-1, 128)  # its angles run anticlockwise
    ours = Describer(flat((300, 300)), surface="plane").sift(image, points, 24)
    assert np.min((ours * theirs).sum(axis=1) / np.linalg.norm(theirs, axis=1)) > 0.95


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(-99, 199), st.floats(-99, 199), st.floats(0.01, 999)), max_size=5),
)
def test_any_points_and_sizes_give_finite_descriptors(patches):
    patches = np.reshape(patches, (-1, 3))
    describer = Describer(LENS_200.resized((61, 61)))
    for describe in (describer.sift, describer.hog):
        found = describe(texture(61, 61), patches[:, :2], patches[:, 2])
        assert len(found) == len(patches)
        assert found.dtype == np.float32
        assert np.isfinite(found).all()


GREY = np.zeros((240, 240), np.uint8)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Describer(FISHEYE).sift(np.dstack([GREY] * 3), [(9, 9)], 5), "grey image"),
        (lambda: Describer(FISHEYE).sift(GREY, [(9, 9)], np.inf), "radius"),
        (lambda: Gradients(FISHEYE)(GREY[1:]), "240x239"),
        (lambda: Gradients(FISHEYE, "DASF"), "exact, dasf, gsf"),
        (lambda: Gradients(FISHEYE, surface="flat"), "sphere, plane"),
        (lambda: CellHistograms(FISHEYE, [(9, 9)], np.nan), "positive size"),
        (lambda: find_regions(None), "not read"),
        (lambda: find_regions(GREY / 255), "uint8"),
        (lambda: find_regions(GREY, "sift"), "mser, harris"),
        (lambda: find_regions(GREY, limit=-1), "1 or more"),
        (lambda: Warp(FISHEYE, FISHEYE)(GREY[1:]), "source lens"),
        (lambda: simulate(GREY[1:], FISHEYE, FISHEYE.resized((20, 20))), "source lens"),
        (lambda: Lens.from_fov((64, 48), 90, "division"), "no ideal lens"),
    ],
)
def test_a_slip_in_a_call_is_named(call, cause):
    with pytest.raises(HereaboutsError, match=cause):
        call()


def test_a_warp_shows_what_the_turned_camera_would():
    turn = Rotation.from_rotvec((0.3, -0.2, 0.4)).as_matrix()
    warp = Warp(FISHEYE, FISHEYE, turn)
    misses = cv2.absdiff(warp(world(FISHEYE, np.eye(3))), world(FISHEYE, turn))
    assert 0.5 < warp.mask.mean() < FISHEYE.mask().mean()
    assert np.percentile(misses[warp.mask], 95) <= 4


def test_a_simulated_lens_sees_the_same_world():
    source, target = Lens.from_fov((700, 700), 110, "pinhole"), Lens.from_fov((100, 100), 70)
    misses = cv2.absdiff(
        simulate(world(source, np.eye(3)), source, target), world(target, np.eye(3))
    )
    assert misses.mean() < 1


@pytest.mark.parametrize("detector", ["mser", "harris", "hessian"])
def test_regions_follow_an_affine_change(detector):
    image, change = texture(260, 260, 4), np.array([[1.25, 0.3, -60], [0, 0.85, 20]])
    before = outlines(find_regions(image, detector)) @ change[:, :2].T + change[:, 2]
    after = outlines(find_regions(cv2.warpAffine(image, change, (260, 260)), detector))
    before, after = (p[(np.abs(p - 130) < 95).all(axis=(1, 2))] for p in (before, after))
    assert len(after) > 10
    assert repeatability(before, after) > 0.5
    assert repeatability(before, 260 - after) < 0.35


@pytest.mark.parametrize("detector", ["mser", "harris", "hessian"])
def test_a_blank_image_has_no_regions(detector):
    assert find_regions(np.full((40, 40), 9, np.uint8), detector).shapes_px.shape == (0, 2, 2)
