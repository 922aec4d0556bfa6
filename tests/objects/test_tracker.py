import cv2
import numpy as np
import pytest

from benchmarks.objects.tracking import read_rows, score, track
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import Detections, around, centres
from hereabouts.models.objects.tracker import Tracker

LENS = Lens.from_fov((640, 480), 120)


def found(*middles, score=0.75, kinds=None):
    boxes = around(np.reshape(middles, (-1, 2)), np.full((len(middles), 2), 30.0))
    return Detections(boxes, np.full(len(boxes), score), np.array(kinds or [0] * len(boxes)))


def test_a_box_is_carried_through_a_turn_with_no_detections():
    tracker, ray = Tracker(LENS), np.array([0.5, 0.2, 1.0])
    step = cv2.Rodrigues(np.radians([1.0, -6, 0]))[0]
    tracker.update(found(LENS.pixels(ray) + 0.5, score=0.95))
    for frame in range(1, 11):
        ray = step @ ray
        tracker.advance(frame / 10, step)
    assert centres(tracker.shown[0].box) == pytest.approx(LENS.pixels(ray) + 0.5, abs=3)
    tracker.update(found(LENS.pixels(ray)))
    assert [track.number for track in tracker.tracks] == [1]


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_tracks_keep_their_identity_and_end_in_seconds(fps):
    tracker = Tracker(LENS)
    for t in np.arange(0, 4.6, 1 / fps):
        tracker.advance(t)
        crossing = found((100 + 40 * t, 200), (220 - 40 * t, 200), kinds=[0, 1])
        tracker.update(crossing if t < 3 else found())
        if 1 <= t < 3:
            assert [(track.number, track.kind) for track in tracker.shown] == [(1, 0), (2, 1)]
    assert not tracker.tracks


def test_one_doubtful_sighting_is_never_shown():
    tracker = Tracker(LENS)
    tracker.update(found())
    tracker.update(found((100, 100)))
    assert not tracker.shown
    tracker.update(found())
    assert not tracker.tracks


def test_scoring_agrees_with_motmetrics_and_the_tracker_matches_sort(data):
    truth, detections, known = (
        read_rows(data / "mot15" / "TUD-Campus" / name)
        for name in ("gt.txt", "det.txt", "motmetrics-test.txt")
    )
    clear = score(truth, known)
    assert (clear.false, clear.missed, clear.switches) == (13, 150, 7)
    assert score(truth, track(detections)).mota >= 0.627
