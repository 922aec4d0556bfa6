import cv2
import numpy as np
import pytest

from hereabouts.device.lenses.circle import find_circle
from hereabouts.device.sources.recording import open_recording

ROWS, COLUMNS = np.indices((240, 320))


def footage(gain, count=8):
    rng = np.random.default_rng(0)
    for _ in range(count):
        scene = cv2.resize(rng.uniform(20, 230, (6, 8)), (320, 240))
        yield (scene * gain + rng.normal(3, 1, scene.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("circle", [(160, 120, 110), (170, 112, 140), (155, 120, 180)])
@pytest.mark.parametrize("light", [1, 0.15])
def test_whole_and_cut_circles_are_found_despite_a_timestamp(circle, light):
    frames = list(footage(light * (np.hypot(COLUMNS - circle[0], ROWS - circle[1]) < circle[2])))
    for frame in frames:
        frame[3:8, 3:20] = 255
    assert find_circle(frames) == pytest.approx(circle, abs=1.5)


@pytest.mark.parametrize(
    "gain",
    [
        1,
        0,
        0.05,
        np.exp(-((np.hypot(COLUMNS - 160, ROWS - 120) / 90) ** 2)),
        np.abs(COLUMNS - 160) < 90,
        np.abs(ROWS - 120) < 90,
    ],
    ids=["lit", "black", "dark", "torch", "pillarbox", "letterbox"],
)
def test_ordinary_lenses_have_none(gain):
    assert find_circle(footage(gain)) is None


def test_real_clips(data):
    for clip in data.glob("places/*/enroll/*.mp4"):
        circle = find_circle(frame.image for frame in open_recording(clip).frames(max_fps=1))
        fisheye = "egolife" in str(clip)
        assert circle == (pytest.approx((179.5, 179.5, 179), abs=1.5) if fisheye else None)
