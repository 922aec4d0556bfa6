import json
import shutil

import cv2
import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from benchmarks.lenses.boards import BOARD, LENS_200, BoardCamera, poses, worst_error_deg
from hereabouts.calibration.calibrate import calibrate
from hereabouts.calibration.corners import Corners, find_corners
from hereabouts.calibration.files import read_lens
from hereabouts.calibration.fit import FitError, fit_lens
from hereabouts.calibration.shots import search
from hereabouts.cli.main import main
from hereabouts.device.lenses.circle import shrunk
from hereabouts.device.sources.photos import read_photo
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from tests.device.test_sources import save_heic

SQUARES = np.indices(BOARD).T.reshape(-1, 2)
WIDE = Lens("equisolid", (480, 360), (240, 241), (243, 177))


def true_pixels(lens, pose):
    return lens.pixels((SQUARES - SQUARES.mean(axis=0)) @ pose[:, :2].T + pose[:, 3])


def seen(lens, board_poses, noise_px=0.1):
    rng, views = np.random.default_rng(0), []
    for pose in board_poses:
        pixels = true_pixels(lens, pose) + rng.normal(0, noise_px, SQUARES.shape)
        if (live := lens.sees(pixels)).sum() >= 20:
            views.append(Corners(pixels[live], SQUARES[live]))
    return views


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def greys():
    return list(map(BoardCamera(WIDE), poses(WIDE, 12)))


@pytest.fixture
def photos(greys, tmp_path):
    folder = tmp_path / "schön 板"
    folder.mkdir()
    for index, grey in enumerate(greys):
        PIL.Image.fromarray(grey).save(folder / f"{index}.JPG", quality=95)
    return folder


@pytest.mark.parametrize(("charuco", "margin"), [(False, 1), (False, 0), (True, 1)])
def test_corners_are_found_to_a_tenth_of_a_pixel(charuco, margin):
    camera = BoardCamera(WIDE, charuco, margin)
    for pose in list(poses(WIDE, 12))[:4]:
        found = find_corners(camera(pose))
        misses = np.linalg.norm(found.pixels[:, None] - true_pixels(WIDE, pose), axis=2).min(axis=1)
        assert found.extent == BOARD
        assert len(misses) >= 50
        assert np.sqrt(np.mean(misses**2)) < 0.1


@given(st.integers(1, 90), st.integers(1, 90), st.integers(0, 256))
def test_noise_holds_no_board(width, height, top):
    noise = np.random.default_rng(top).integers(0, top or 1, (height, width), np.uint8)
    assert find_corners(noise) is None


def test_a_200_degree_lens_is_recovered_from_photos(tmp_path):
    camera = BoardCamera(LENS_200)
    for index, pose in enumerate(poses(LENS_200, 16)):
        cv2.imwrite(str(tmp_path / f"{index}.bmp"), camera(pose))
    lens = calibrate(tmp_path).fit.lens
    assert worst_error_deg(lens, LENS_200) < 0.1
    assert lens.circle_px == pytest.approx(LENS_200.circle_px, abs=2.5)


@pytest.mark.parametrize(
    ("model", "degrees"),
    [("pinhole", 30), ("pinhole", 110), ("equidistant", 220), ("stereographic", 180)],
)
def test_the_true_model_is_chosen_with_no_first_guess(model, degrees):
    true = structs.replace(Lens.from_fov((1280, 960), degrees, model), centre_px=(670, 460))
    lens = fit_lens(seen(true, poses(true, 25)), true.image_size).lens
    assert lens.model == model
    assert worst_error_deg(lens, true) < 0.1


def test_bad_corners_and_views_are_dropped():
    views = seen(WIDE, poses(WIDE, 15))
    views[2].pixels[5] += 20
    views[4].pixels[:] += np.random.default_rng(1).normal(0, 4, views[4].pixels.shape)
    fit = fit_lens(views, WIDE.image_size)
    assert np.flatnonzero(~fit.kept).tolist() == [4]
    assert fit.lens.rms_px == pytest.approx(0.14, abs=0.015)


def test_a_curve_that_would_turn_back_beyond_the_views_is_kept_rising():
    true = Lens("kannala_brandt", (800, 600), (400, 400), (400, 300), (0.1, -0.1, 0.1, -0.08))
    assert true.turns_back
    views = seen(structs.replace(true, circle_px=(400, 300, 370)), poses(true, 30))
    lens = fit_lens(views, true.image_size).lens
    assert lens.mask().all()
    assert lens.rms_px < 0.2


def facing(x, y, distance):
    return np.column_stack([np.eye(3), (x, y, distance)])


@pytest.mark.parametrize(
    ("views", "cause"),
    [
        (seen(WIDE, poses(WIDE, 10), noise_px=2), "misses the corners"),
        (
            seen(
                WIDE,
                [pose * (1, 1, 1, 0) + facing(0, 0, 15) * (0, 0, 0, 1) for pose in poses(WIDE, 20)],
                0.02,
            ),
            "near the middle",
        ),
    ],
)
def test_untrustworthy_fits_are_refused(views, cause):
    with pytest.raises(FitError, match=cause):
        fit_lens(views, WIDE.image_size)


def test_an_untilted_board_cannot_fix_an_ordinary_lens():
    lens = Lens.from_fov((640, 480), 60, "pinhole")
    views = seen(lens, [facing(x, y, 18) for x in (-5, 0, 5) for y in (-4, 4)])
    with pytest.raises(FitError, match="tilt the board"):
        fit_lens(views, lens.image_size)


@settings(max_examples=6)
@given(st.integers(0, 999), st.floats(0, 200))
def test_nonsense_corners_are_refused_without_a_crash(seed, spread):
    rng = np.random.default_rng(seed)
    views = [Corners(200 + rng.normal(0, spread, SQUARES.shape), SQUARES) for _ in range(4)]
    with pytest.raises(FitError):
        fit_lens(views, (480, 360))


def test_the_command_names_what_it_drops_and_notices_squares(photos, greys, tmp_path):
    PIL.Image.fromarray(cv2.GaussianBlur(greys[0], (0, 0), 2.8)).save(photos / "soft.png")
    PIL.Image.fromarray(greys[0][:300]).save(photos / "cropped.png")
    PIL.Image.new("L", (480, 360)).save(photos / "cap.png")
    (photos / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    (photos / "._0.JPG").write_bytes(b"x")
    output = run("calibrate", photos, "--board", "7X10", "-o", tmp_path / "lens.json").output
    for line in [
        "soft.png: blurred",
        "cropped.png: is 480x300",
        "cap.png: no board",
        "cut.jpg: damaged",
        "counts squares",
        "Used 12 views",
    ]:
        assert line in output
    assert worst_error_deg(read_lens(tmp_path / "lens.json"), WIDE) < 0.2
    assert json.loads((tmp_path / "lens.json").read_text())["rms_px"] < 0.1
    assert read_photo(tmp_path / "lens.report.png").shape == (600, 1300, 3)


def test_photos_are_all_turned_as_most_are_tagged(greys, tmp_path):
    for index, grey in enumerate(greys):
        exif = PIL.Image.Exif()
        exif[274] = [6, 6, 1, 3][index % 4]
        PIL.Image.fromarray(grey).save(tmp_path / f"{index}.jpg", quality=95, exif=exif)
    result = calibrate(tmp_path)
    assert len(result.used) == 12
    assert result.fit.lens.image_size == (360, 480)
    assert result.fit.lens.centre_px == pytest.approx((359 - 177, 243), abs=0.5)


@pytest.mark.parametrize(
    ("suffix", "orientation"), [*(("jpg", tag) for tag in range(1, 9)), ("png", 6), ("tif", 6)]
)
def test_a_photo_is_searched_as_enrolment_would_see_it(greys, tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    PIL.Image.fromarray(greys[3]).save(path := tmp_path / f"a.{suffix}", exif=exif)
    (shot,) = search(tmp_path).shots.values()
    assert np.array_equal(shot.glimpse, shrunk(read_photo(path)))


def test_heic_photos_are_all_turned_as_most_of_them_are(greys, tmp_path):
    for index, orientation in enumerate([6, 6, 1, 3, 8]):
        save_heic(tmp_path / f"{index}.heic", greys[3], orientation=orientation)
    glimpses = [shot.glimpse for shot in search(tmp_path).shots.values()]
    upright = shrunk(read_photo(tmp_path / "0.heic"))
    assert len(glimpses) == 5 and upright.shape[0] > upright.shape[1]
    assert all(np.array_equal(glimpse, upright) for glimpse in glimpses)


def test_a_video_gives_one_sharp_view_of_each_position(greys, tmp_path):
    video = cv2.VideoWriter(
        str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 3, WIDE.image_size, False
    )
    for grey in greys:
        for frame in (cv2.GaussianBlur(grey, (0, 0), 1.5), grey, cv2.blur(grey, (5, 5))):
            video.write(frame)
    video.release()
    result = calibrate(tmp_path / "a.avi")
    assert set(result.used) >= {f"{second}.33 s" for second in range(12)}
    assert len(result.used) <= 15  # a soft frame that shows other corners counts as another view
    assert worst_error_deg(result.fit.lens, WIDE) < 0.3


def test_a_refusal_leaves_the_old_lens(photos, tmp_path):
    for photo in sorted(photos.iterdir())[1:]:
        shutil.copy(photos / "0.JPG", photo)
    (photos / "empty.jpg").touch()
    (tmp_path / "lens.json").write_text("old")
    result = run("calibrate", photos, "-o", tmp_path / "lens.json")
    assert result.exit_code == 1
    assert "only 1 of the 4 different positions" in result.output
    assert "empty.jpg: damaged" in result.output
    assert (tmp_path / "lens.json").read_text() == "old"


def test_what_holds_no_views_is_named(photos, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.mp4").write_text("text")
    causes = {
        "empty": "no videos or photos",
        "a.mp4": "not a video",
        "gone": "No such",
        photos / "0.JPG": "one",
    }
    for name, cause in causes.items():
        with pytest.raises(HereaboutsError, match=cause):
            calibrate(tmp_path / name)


def test_opencv_reads_the_printed_boards(tmp_path):
    run("board", "-o", tmp_path / "plain.png", "--board", "5x8")
    run("board", "-o", tmp_path / "marked.png", "--charuco")
    run("board", "-o", tmp_path / "page.pdf")
    plain, marked = (
        cv2.imread(str(tmp_path / f"{n}.png"), 0)[::4, ::4] for n in ("plain", "marked")
    )
    assert cv2.findChessboardCorners(plain, (8, 5))[0]
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000)
    detector = cv2.aruco.CharucoDetector(cv2.aruco.CharucoBoard((10, 7), 1, 0.6, markers))
    assert len(detector.detectBoard(marked)[1]) == 54
    assert (tmp_path / "page.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("camera", ["gopro-hero3", "ocam-fisheye1", "stereopi-raspberry-pi"])
def test_real_cameras_match_opencvs_best(data, camera):
    folder = data / "lenses" / camera
    reference = json.loads((folder / "opencv-reference.json").read_text())
    result = calibrate(folder)
    assert list(result.board) == reference["board_inner_corners"]
    assert len(result.used) >= len(reference["corners"])
    assert result.fit.lens.rms_px <= 1.05 * reference["fisheye"]["rms"]
    assert result.fit.lens.focal_px[0] == pytest.approx(reference["fisheye"]["K"][0][0], rel=0.005)
