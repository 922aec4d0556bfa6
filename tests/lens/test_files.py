import json
import re
from contextlib import suppress

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.lenses.boards import LENS_200, worst_error_deg
from hereabouts.calibration.files import read_lens, write_lens
from hereabouts.cli.main import main
from hereabouts.models.arrays import unit_length
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

K = [[300.0, 0, 322], [0, 301, 238], [0, 0, 1]]
D = [0.04, -0.02, 0.01, -1e-05]
EXPECTED = Lens("kannala_brandt", (640, 480), (300, 301), (322, 238), tuple(D))
SIZE = {"image_width": 640, "image_height": 480}
FLAT = " ".join(map(str, np.ravel(K)))
KALIBR = {
    "camera_model": "pinhole",
    "intrinsics": [300, 301, 322, 238],
    "distortion_model": "equidistant",
    "distortion_coeffs": D,
    "resolution": [640, 480],
}
GYROFLOW = {
    "calib_dimension": {"w": 640, "h": 480},
    "distortion_model": None,
    "fisheye_params": {"camera_matrix": K, "distortion_coeffs": D},
}
ALIASES = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(30))
OCAMCALIB = SIZE | {
    "taylor_coefficient": [300, 0, -1e-3, 1e-6, -3e-9],
    "distortion_center": [322, 238],
    "stretch_matrix": [[1.01, 0], [0, 1]],
}
TEXTS = {
    "kalibr": yaml.safe_dump({"cam0": KALIBR}),
    "gyroflow": json.dumps(GYROFLOW),
    "home-made": json.dumps({"DIM": [640, 480], "K": K, "D": [[d] for d in D]}),
    "ros": yaml.safe_dump(
        SIZE
        | {
            "camera_matrix": {"rows": 3, "cols": 3, "data": np.ravel(K).tolist()},
            "distortion_model": "equidistant",
            "distortion_coefficients": {"rows": 1, "cols": 4, "data": D},
        }
    ),
    "opencv yaml": "%YAML:1.0\n---\nimage_width: 640\nimage_height: 480\n"
    f"cameraMatrix: !!opencv-matrix\n  dt: d\n  data: {np.ravel(K).tolist()}\ndistCoeffs: {D}\n",
    "opencv xml": '<?xml version="1.0"?>\n<opencv_storage><image_width>640</image_width>'
    "<image_height>480</image_height><fisheye_model>1</fisheye_model>\n"
    f"<camera_matrix><data>{FLAT}</data></camera_matrix><distortion_coefficients><data>\n"
    "0.04 -0.02 0.01 -1.e-05</data></distortion_coefficients></opencv_storage>",
    "opencv json": "{\n  // flags: +fix_skew\n" + json.dumps(SIZE | {"K": K, "D": D})[1:],
    "own": '{"model": "kannala_brandt", "image_size": [640, 480], "focal_px": [300, 301],'
    f' "centre_px": [322, 238], "coefficients": {D}}}',
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lenses") / "linse ä.txt"

    def read(content, frame_size=None):
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_lens(path, frame_size)

    return read


def test_a_replaced_lens_file_is_kept_and_an_absurd_size_is_refused(tmp_path):
    first, second = (Lens.from_fov((640, 480), degrees) for degrees in (120, 150))
    write_lens(first, tmp_path / "lens.json")
    write_lens(second, tmp_path / "lens.json")
    assert read_lens(tmp_path / "lens.previous.json") == first
    assert read_lens(tmp_path / "lens.json") == second
    with pytest.raises(HereaboutsError, match="past the limit"):
        read_lens(tmp_path / "lens.json", (64000, 48000))


@pytest.mark.parametrize("tool", TEXTS)
def test_each_tools_file_gives_the_same_lens_however_it_is_saved(read, tool):
    assert read(TEXTS[tool]) == EXPECTED
    assert read("\ufeff\r\n" + TEXTS[tool].replace("\n", "\r\n")) == EXPECTED
    assert read(TEXTS[tool].replace("\n", "\r")) == EXPECTED


@pytest.mark.parametrize(
    "terms", [[-0.26, 0.045, 0, 0, 0], [0.1, -0.02, 0, 0, 0.003], [2, 0.5, 0, 0, 0, 2.3, 1, 0.05]]
)
def test_ordinary_models_project_as_opencv_does(read, terms):
    lens = read(SIZE | {"K": K, "D": terms})
    points = np.random.default_rng(0).uniform((-1, -0.7, 1), (1, 0.7, 1), (300, 3))
    pixels = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), np.array(K), np.array(terms, float)
    )
    misses = np.linalg.norm(lens.pixels(points) - pixels[0].reshape(-1, 2), axis=1)
    assert misses[lens.sees(pixels[0].reshape(-1, 2))].max() < 1.5
    assert np.median(misses) < 0.5


def test_an_ocamcalib_polynomial_gives_the_depth_of_each_ray(read):
    lens = read(OCAMCALIB)
    pixels = lens.grid()[::40, ::40]
    flat = (pixels - (322, 238)) / (1.01, 1)
    depth = np.polyval(OCAMCALIB["taylor_coefficient"][::-1], np.linalg.norm(flat, axis=2))
    assert lens.rays(pixels) == pytest.approx(unit_length(np.dstack([flat, depth])), abs=2e-3)


def test_this_opencvs_starting_guess_is_refused(read):
    board = np.pad(np.indices((6, 5)).T.reshape(1, -1, 2), [(0, 0), (0, 0), (0, 1)]) * 1.0
    pixels = [EXPECTED.pixels(board + np.array([x, -2, 6])) for x in (-5, -2, 1)]
    no_steps = (cv2.TERM_CRITERIA_COUNT, 0, 0)
    _, matrix, terms, *_ = cv2.fisheye.calibrate(
        [board] * 3, pixels, (640, 480), None, None, criteria=no_steps
    )
    with pytest.raises(HereaboutsError, match="starting guess"):
        read(SIZE | {"K": matrix.tolist(), "D": terms.tolist()})


def test_another_resolution_is_rescaled_and_another_crop_refused(read):
    assert read(TEXTS["ros"], (1280, 960)).centre_px == (644.5, 476.5)
    with pytest.raises(HereaboutsError, match="another crop"):
        read(TEXTS["ros"], (1280, 720))


def test_a_file_with_no_size_is_taken_only_for_frames_that_match_its_centre(read):
    assert read({"K": K, "D": D}, (640, 480)) == EXPECTED
    for size in (None, (1280, 960), (640, 360)):
        with pytest.raises(HereaboutsError, match="no image size"):
            read({"K": K, "D": D}, size)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SIZE | {"K": K, "D": D, "rms": 40}, "failed"),
        (
            SIZE | {"K": [640 / np.pi, 0, 319.5, 0, 640 / np.pi, 239.5, 0, 0, 1], "D": [0] * 4},
            "guess",
        ),
        (SIZE | {"K": [0] * 9, "D": [0] * 5}, "never calibrated"),
        (SIZE | {"K": [*K[:2], [0, 0, 7]], "D": D}, "last row"),
        (SIZE | {"K": [K[0], [0, 3010, 238], K[2]], "D": D}, "about equal"),
        (f"image_size: [640, 480]\nK: {K}\nD: [0,04, -0,02, 0,01, 0,01]", "decimal points"),
        (GYROFLOW | {"crop": 1.3}, "crop"),
        (json.loads(TEXTS["own"]) | {"rms_px": np.nan}, "not a valid lens"),
        (ALIASES + "K: *a30", "not a usable number"),
        ("K: &a [*a]", "recursive"),
        ("K: [" + "1," * 300_000 + "]", "limit"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "other.xml">]><a><K>&x;</K></a>', "undefined entity"),
        ('{"K":' * 100_000, "mistyped"),
        (SIZE | {"K": K, "D": [-0.28, 0.07, 2e-4, 2e-5]}, "could be either"),
        (SIZE | {"K": K, "D": [-0.5, 0, 0.01, 0]}, "turns back"),
        (SIZE | {"K": np.transpose(K).tolist(), "D": D}, "transposed"),
        (SIZE | {"K": K, "D": [0.01] * 12}, "thin-prism"),
        (SIZE | {"K": K}, "no distortion_coefficients"),
        ({"resolution": [2560, 1920], "K": K, "D": D}, "another size"),
        ({"cam0": KALIBR | {"camera_model": "ds"}}, "'ds'"),
        ({"cam0": KALIBR | {"distortion_model": "fov"}}, "'fov'"),
        (GYROFLOW | {"digital_lens": "gopro_superview"}, "stretched"),
        (json.loads(TEXTS["own"]) | {"format_version": 2}, "newer"),
        (json.loads(TEXTS["own"]) | {"circle_px": [320, 240, -200]}, "not a valid lens"),
        (TEXTS["gyroflow"][:50], "cut off"),
        ("K: !!python/object/apply:builtins.len [x]", "not a usable number"),
        ("", "holds no lens"),
        ("[" * 100, "limit"),
        ("[" * 100_000, "limit|depth"),
        (" " * 3_000_000, "limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(read, content, cause):
    with pytest.raises(HereaboutsError, match=f"linse ä.txt: .*({cause})"):
        read(content)


@settings(max_examples=200)
@given(
    st.sampled_from(
        [*TEXTS.values(), json.dumps(OCAMCALIB), json.dumps(SIZE | {"K": K, "D": [*D, 0]})]
    ),
    st.integers(0, 99),
    st.sampled_from(["", "0", "-1", "1e99", "1e-300", "NaN", "null", "[]", "{}", '"x"', "[[[1]]]"])
    | st.text(max_size=4),
)
def test_a_damaged_file_gives_a_usable_lens_or_a_message(read, text, index, junk):
    words = list(re.finditer(r"[\w.-]+", text))
    word = words[index % len(words)]
    try:
        lens = read(text[: word.start()] + junk + text[word.end() :])
    except HereaboutsError as error:
        assert "linse" in str(error)
    else:
        assert lens.resized((32, 32)).mask().any()


@given(st.sampled_from(list(TEXTS)), st.integers(0, 600))
def test_a_file_cut_anywhere_gives_the_whole_lens_or_a_message(read, tool, length):
    with suppress(HereaboutsError):
        lens = read(TEXTS[tool][:length])
        assert lens == EXPECTED


@pytest.mark.parametrize(("name", "form"), [("a.json", None), ("a.yml", "ros"), ("a.XML", None)])
@pytest.mark.parametrize(
    "lens",
    [
        LENS_200,
        Lens.from_fov((640, 480), 150, "stereographic"),
        Lens.from_fov((64, 48), 70, "pinhole"),
    ],
)
def test_written_lenses_read_back(tmp_path, lens, name, form):
    write_lens(lens, tmp_path / name, form)
    assert worst_error_deg(read_lens(tmp_path / name), lens) < 0.01


@pytest.mark.parametrize("name", ["a.yaml", "a.xml", "a.json"])
def test_opencv_reads_what_the_command_converts(tmp_path, name):
    (tmp_path / "in.yaml").write_text(TEXTS["kalibr"])
    arguments = [
        "lens",
        str(tmp_path / "in.yaml"),
        "-o",
        str(tmp_path / name),
        "--format",
        "opencv",
    ]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_READ)
    assert storage.getNode("camera_matrix").mat().tolist() == K
    assert storage.getNode("distortion_coefficients").mat().tolist() == [D]


def test_real_files(data):
    folder = data / "lenses" / "files"
    across = {
        "gyroflow-hero3plus-2.7k.json": 117,
        "gyroflow-hero8-wide-4by3.json": 122,
        "kalibr-camchain-tumvi.yaml": 154,
        "opencv-fisheye-car-front.yaml": 188,
        "ros-equidistant-rovio.yaml": 91,
        "ros-plumb_bob-duckiebot-wide.yaml": 117,
        "ros-plumb_bob-picam-v2-1280x960.yaml": 64,
    }
    for name, degrees in across.items():
        assert read_lens(folder / name).fov_deg()[0] == pytest.approx(degrees, abs=1)
    with pytest.raises(HereaboutsError, match=r"failed.*190 px"):
        read_lens(folder / "opencv-fisheye-FAILED-gopro.xml")
    # The same camera, as OpenCV measured it.
    terms = (0.000818, -0.006402, 0.001013, -0.000601)
    opencv = Lens(
        "kannala_brandt", (1032, 778), (336.8, 336.4), (543.3, 377.7), terms, (543, 378, 450)
    )
    assert worst_error_deg(read_lens(folder / "ocamcalib-fisheye1.json", (1032, 778)), opencv) < 0.5
