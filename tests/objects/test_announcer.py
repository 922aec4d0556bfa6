"""A wearer moves about a kettle that stands at the origin, seen through real lens geometry."""

import cv2
import numpy as np
import pytest

from hereabouts.models.lens import Lens
from hereabouts.models.objects.announcer import Announcer
from hereabouts.models.objects.boxes import Detections, areas, around, centres, sizes
from hereabouts.models.objects.predictor import Predictor, shipped_predictor
from hereabouts.models.objects.tracker import Tracker
from tests.objects.footage import mottled

PREDICTOR = Predictor.from_bytes(shipped_predictor())
WIDE = Lens.from_fov((640, 480), 120)
PATTERN = mottled(0, (32, 32), 4)[..., 0]
OUTLINE = np.mgrid[-0.1:0.1:3j, -0.12:0.12:3j, 0:0:1j].reshape(3, -1).T  # metres


def ramp(times, values):
    return lambda t: np.interp(t, times, values)


def drawn(box, lens):
    scale = 192 / lens.image_size[0]
    left, top, right, bottom = box * scale
    placing = np.array([[(right - left) / 32, 0, left], [0, (bottom - top) / 32, top]])
    return cv2.warpAffine(PATTERN, placing, (192, round(lens.image_size[1] * scale)))


def announce(
    seconds, distance, yaw=0, aside=0, drop=0.25, held=False, wobble=None, lens=WIDE, fps=10, size=1
):
    """Return the times of events. Each path is a number or a function of time; yaw in degrees."""
    tracker, announcer = Tracker(lens), Announcer(lens, ["kettle"], PREDICTOR, [0.8])
    rng, events, before = np.random.default_rng(0), [], np.eye(3)
    for t in np.arange(0, seconds, 1 / fps):
        x, y, z, angle = (p(t) if callable(p) else p for p in (aside, drop, distance, yaw))
        pose = cv2.Rodrigues(np.radians([0.0, -angle, 0]))[0]
        points = lens.pixels(
            (OUTLINE * size + np.array([x, y, z])) @ (np.eye(3) if held else pose.T)
        )
        box = np.concatenate([points.min(0), points.max(0)])
        sketch = drawn(box, lens)
        if wobble:
            box = around(centres(box), sizes(box) * wobble(t))
        box = (box + rng.normal(0, 0.03 * (box[2] - box[0]), 4)).clip(0, lens.image_size * 2)
        count = int(areas(box) > 50 and rng.random() > 0.05)
        tracker.advance(t, pose @ before.T)
        announcer.turn(pose @ before.T)
        tracker.update(Detections(box[None], np.array([0.85]), np.array([0]))[:count])
        events += announcer.review(t, tracker.shown, sketch)
        before = pose
    return [event.t for event in events]


WALK_UP = ramp([1, 4], [3, 0.5])


@pytest.mark.parametrize("fps", [1, 10, 30])
@pytest.mark.parametrize(
    "lens", [WIDE, Lens.from_fov((1920, 1080), 102, "pinhole"), Lens.from_fov((400, 400), 190)]
)
def test_one_event_comes_before_arrival_with_any_lens_and_rate(lens, fps):
    (t,) = announce(12, WALK_UP, lens=lens, fps=fps)
    assert 2.5 < t < 4.4


@pytest.mark.parametrize("arrival_s", [4, 9])
@pytest.mark.parametrize(
    ("size", "drop"), [(0.45, 0.3), (1, 0), ((3, 7, 1), 0.5)], ids=["mug", "shelf", "fridge"]
)
def test_a_brisk_or_slow_walk_to_anything_gives_one_event(size, drop, arrival_s):
    (t,) = announce(arrival_s + 4, ramp([1, arrival_s], [3, 0.5]), drop=drop, size=size)
    assert arrival_s - 5 < t <= arrival_s


def test_a_second_approach_is_announced_but_a_glance_away_or_a_lean_is_not():
    twice = ramp([1, 4, 6, 8, 10, 13], [3, 0.5, 0.5, 3, 3, 0.5])
    assert len(announce(16, twice)) == 2
    lean = ramp([1, 4, 10, 11], [3, 0.5, 0.5, 0.33])
    assert len(announce(14, lean, yaw=ramp([5, 6, 8, 9], [0, 100, 100, 0]))) == 1


@pytest.mark.parametrize(
    "scene",
    [
        {"distance": 0.5},
        {"distance": 0.6, "yaw": lambda t: 90 * np.sin(t)},
        {"distance": 0.6, "yaw": ramp([1, 2], [90, 0])},
        {"distance": ramp([0, 6], [4, 0.05]), "aside": 0.7},
        {"distance": ramp([1, 4], [0.5, 3])},
        {"distance": 0.45, "yaw": lambda t: 40 * np.sin(t), "held": True},
        {"distance": ramp([2, 3], [0.6, 0.35]), "drop": ramp([2, 3], [0.35, 0.05]), "held": True},
        {"distance": 0.8, "wobble": ramp([2, 4], [0.6, 1.3])},
        {"distance": ramp([1, 6], [8, 3])},
        {"distance": lambda t: 0.5 + 0.1 * np.sin(2 * t), "drop": 0.15, "held": True},
    ],
    ids=[
        *("in view", "swept past", "turned to", "walked past", "left"),
        *("held", "lifted", "box grew", "far off", "handled"),
    ],
)
def test_nothing_else_is_announced(scene):
    assert announce(12, **scene) == []
