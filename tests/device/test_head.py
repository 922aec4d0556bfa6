import cv2
import numpy as np
import pytest

from hereabouts.device.head import Head
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import open_recording
from hereabouts.models.lens import Lens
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


def worn_over_time(scene, seconds=90, step_s=0.5):
    head = Head(LENS, unworn_after_s=30)
    return [head.see(Frame(t, scene(t))) or head.worn for t in np.arange(0, seconds, step_s)]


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
    head = Head(Lens.from_fov(recording.size, 110), unworn_after_s=10)
    assert all(head.see(frame) or head.worn for frame in recording.frames())
