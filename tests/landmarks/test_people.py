import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.landmarks.wall import LENS, Stance
from hereabouts.device.sources.frame import Frame
from hereabouts.export.landmarks.pictures import learn_pictures
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import from_corner
from hereabouts.models.people import PeopleCounter, people_among
from hereabouts.models.people.pictures import Pictures
from tests.landmarks.damage import damaged
from tests.landmarks.scenes import shapes, with_figure

WALL, POSTER = with_figure(shapes(1), 2, 250)
VISITOR = 3


def scene(stance, visitor_left=None, visitor=VISITOR):
    wall, boxes = WALL, [POSTER]
    if visitor_left is not None:
        wall, box = with_figure(wall, visitor, visitor_left)
        boxes = [box] if visitor_left == POSTER[0] else [POSTER, box]
    return stance.see(wall), np.array([stance.box(box) for box in boxes]), np.ones(len(boxes))


POSTER_ALONE = scene(Stance())


def enrol(visitor_lefts):
    scenes = [scene(Stance(-12 + 4 * i), left) for i, left in enumerate(visitor_lefts)]
    found = {image.tobytes(): rest for image, *rest in scenes}
    frames = [Frame(0.6 * i, image) for i, (image, *_) in enumerate(scenes)]
    pictures = learn_pictures(LENS, [frames], lambda image: found[image.tobytes()])
    return PeopleCounter(LENS, Pictures.from_arrays(unpack_arrays(pack_arrays(pictures.arrays()))))


@pytest.fixture(scope="module")
def counter():
    """Someone walked through the clip, and stopped for more than a second on the way."""
    return enrol([380, 480, 480, 480, 600, None])


@pytest.mark.parametrize("stance", [(0, 0, 0, 0), (15, 10, -0.3, 0.2), (-20, -5, 0.2, -0.4)])
def test_the_poster_is_not_counted_but_the_walker_is(counter, stance):
    stance = Stance(*stance)
    assert PeopleCounter(LENS).count(*scene(stance)) == 1
    assert counter.count(*scene(stance)) == 0
    for left in (380, 480, 540):
        assert counter.count(*scene(stance, left)) == 1


def test_someone_in_front_of_the_poster_is_counted(counter):
    assert counter.count(*scene(Stance(), 250, visitor=4)) == 1


def test_the_pictured_figure_is_counted_in_another_setting(counter):
    assert counter.count(*scene(Stance(), 560, visitor=2)) == 1


@settings(max_examples=15)
@given(
    st.sampled_from([(220, "equidistant"), (179, "orthographic"), (60, "pinhole")]),
    st.tuples(st.floats(0, 479), st.floats(0, 359), st.floats(0.01, 480), st.floats(0.01, 360)),
)
def test_any_box_on_any_lens_counts_as_one_person_at_most(counter, lens, box):
    anywhere = PeopleCounter(Lens.from_fov(LENS.image_size, *lens), counter.pictures)
    boxes = from_corner([box]).clip(0, LENS.image_size * 2)
    assert anywhere.count(WALL[:360, :480], boxes, np.ones(1)) in (0, 1)


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 2**32))
def test_damaged_pictures_are_refused_on_opening_or_still_count(counter, seed):
    try:
        pictures = Pictures.from_arrays(unpack_arrays(damaged(counter.pictures.arrays(), seed)))
    except HereaboutsError:
        return
    assert PeopleCounter(LENS, pictures).count(*POSTER_ALONE) in (0, 1)


def test_a_poster_is_known_in_a_4k_frame(counter):
    image, boxes, scores = POSTER_ALONE
    assert counter.count(cv2.resize(image, None, fx=8, fy=8), 8 * boxes, scores) == 0


def test_nothing_is_kept_of_a_clip_whose_only_person_walks():
    stance, bare = Stance(), shapes(1)
    walls = [with_figure(bare, VISITOR, left) for left in (250, 350, 450, 550)]
    frames = [Frame(float(i), stance.see(wall)) for i, (wall, _) in enumerate(walls)]
    found = iter((stance.box(box)[None], np.ones(1)) for _, box in walls)
    assert learn_pictures(LENS, [frames], lambda _: next(found)) is None


def test_repeats_and_the_wearer_s_arm_are_not_people():
    person, torso, arm = (50, 40, 120, 295), (55, 45, 115, 150), (250, 200, 330, 300)
    boxes = np.array([torso, person, arm], float)
    kept = people_among(LENS, (400, 300), boxes, np.array([0.8, 0.9, 0.99]))
    assert kept.tolist() == [list(person)]


def announced(counts, period_s):
    counter = PeopleCounter(LENS)
    return [(e.t, e.count) for i, n in enumerate(counts) for e in counter.see(i * period_s, n)]


@pytest.mark.parametrize("period_s", [0.1, 1, 5])
def test_a_miss_or_a_false_box_changes_nothing(period_s):
    assert [count for _, count in announced([2, 2, 2, 1, 2, 2, 3, 2, 2] * 5, period_s)] == [2]


@given(st.integers(0, 9), st.integers(0, 9), st.sampled_from([0.1, 0.5, 1.0]))
def test_a_lasting_change_is_announced_once_within_three_seconds(before, after, period_s):
    (_, first), *changes = announced([before] * 50 + [after] * 50, period_s)
    assert first == before
    assert [count for _, count in changes] == ([] if before == after else [after])
    assert all(t - 50 * period_s <= 3 for t, _ in changes)
