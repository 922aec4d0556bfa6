import cv2
import numpy as np
import pytest

from hereabouts.device.sources.recording import open_recording
from hereabouts.models.lens import Lens
from hereabouts.models.vision.motion import MotionMeter
from hereabouts.models.vision.wear import WearDetector
from tests.device.rig import LENS, SIZE, texture

ROOM = texture()
NOISE = np.random.default_rng(0).normal(0, 3, (7, *ROOM.shape)).astype(np.float32)
PX_PER_DEG = SIZE[0] / 120


def view(t, turn_deg=0.0, gain=1.0, television=False):
    shift = np.float32([[1, 0, turn_deg * PX_PER_DEG], [0, 1, 0]])
    image = cv2.warpAffine(ROOM, shift, SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    if television:
        image[30:80, 40:120] = np.roll(texture(seed=int(t / 4)), int(9 * t), axis=1)[:50, :80]
    return np.clip(image * np.float32(gain) + NOISE[int(2 * t) % 7], 0, 255).astype(np.uint8)


def wear_over(lens, unworn_after_s, frames):
    meter, detector = MotionMeter(lens), WearDetector(unworn_after_s)
    return [detector.update(t, meter.update(t, image)) for t, image in frames]


def worn_over_time(scene, seconds=90, step_s=0.5):
    frames = ((t, scene(t)) for t in np.arange(0, seconds, step_s))
    return [wear.worn for wear in wear_over(LENS, 30, frames)]


@pytest.mark.parametrize(
    "scene",
    [
        lambda t: view(t, television=True),
        lambda t: view(t, gain=0.01 if t < 50 else 1),
        lambda t: view(t, gain=1 + 0.2 * np.sin(t)),
        lambda t: view(t, turn_deg=2 * (t > 50)),
    ],
    ids=["facing a television", "a lamp comes on", "clouds", "the table is knocked"],
)
def test_a_cap_on_a_table_is_not_worn(scene):
    worn = worn_over_time(scene)
    assert all(worn[:58]) and not any(worn[63:])


def test_someone_watching_television_stays_worn():
    assert all(worn_over_time(lambda t: view(t, 0.3 * np.sin(t * 1.5), television=True)))


def test_putting_it_on_counts_within_three_seconds():
    worn = worn_over_time(lambda t: view(t, max(t - 40, 0) * 5), seconds=43.1)
    assert not worn[80] and worn[-1]


def test_photos_minutes_apart_are_worn():
    assert all(worn_over_time(lambda t: texture(seed=int(t)), seconds=9000, step_s=200))


@pytest.mark.parametrize("walk", ["egolife_house/walks/at_the_table", "ie_tower/walks/lower"])
def test_real_wearers_stay_worn_on_the_shortest_setting(data, walk):
    recording = open_recording(data / "places" / f"{walk}.mp4")
    frames = ((frame.t, frame.image) for frame in recording.frames(1 / 0.3))
    assert all(wear.worn for wear in wear_over(Lens.from_fov(recording.size, 110), 10, frames))


def test_walking_straight_on_is_not_still_but_a_nod_is():
    def nearer(t):
        zoom = cv2.getRotationMatrix2D(LENS.centre_px, 0, 1.25**t)
        return cv2.warpAffine(ROOM, zoom, SIZE, flags=cv2.INTER_CUBIC)

    for scene, still in [(nearer, False), (lambda t: view(t, np.sin(t)), True)]:
        frames = ((t, scene(t)) for t in np.arange(0, 4, 0.3))
        assert wear_over(LENS, 30, frames)[-1].still == still
