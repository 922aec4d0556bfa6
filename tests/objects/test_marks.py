import pytest
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.device.sources.recording import open_recording
from hereabouts.export.objects.carry import Carrier
from hereabouts.export.objects.frame_cache import cache_frames
from hereabouts.export.objects.marks import Mark, read_marks, write_marks
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.objects.boxes import from_corner, overlaps
from tests.objects.footage import card_box, write_clip

HEADER = "clip,time,object,x,y,width,height\n"


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_clip(folder / "café" / "1.mp4", card_until_s=2.5)
    return folder


def read(clips, text):
    (clips / "objects.csv").write_bytes(text.encode())
    marks = read_marks(clips)
    return marks, cache_frames(open_recording(clips / "café" / "1.mp4"), marks)


def test_a_spreadsheets_table_reads_like_a_clean_one(clips):
    clean, _ = read(clips, f"{HEADER}café/1.mp4,1.5,mug,10,20,30.5,40\ncafé/1.mp4,2,mug,,,,\n")
    saved, _ = read(
        clips,
        "\ufeffMy marks\r\nClip;Time;Object;X;Y;Width;Height\r\n\r\n"
        ".\\CAFE\u0301\\1.MP4;0:01,5;mug;10;20;30,5;40\r\ncafé/1.mp4;2; Mug ;;;;\r\n",
    )
    assert saved == clean
    assert [mark.box for mark in clean] == [(10, 20, 30.5, 40), None]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.mp4,1,mug,1,1,9,9", "no clip 'gone.mp4'"),
        ("../café/1.mp4,1,mug,1,1,9,9", "no clip"),
        ("café/1.mp4,3.5,mug,1,1,9,9", "lasts 3.0 s"),
        ("café/1.mp4,-1,mug,1,1,9,9", "outside café/1.mp4"),
        ("café/1.mp4,,mug,1,1,9,9", "time"),
        ("café/1.mp4,1,mug,300,1,60,9", "outside the 320x240 frame"),
        ("café/1.mp4,1,mug,0.2,0.2,0.1,0.1", "in pixels"),
        ("café/1.mp4,1,mug,1,1,,9", "width"),
        ("café/1.mp4,1,,1,1,9,9", "name"),
    ],
)
def test_a_bad_mark_is_refused_by_its_line(clips, row, cause):
    with pytest.raises(HereaboutsError, match=rf"objects\.csv, line 3: .*{cause}"):
        read(clips, f"{HEADER}café/1.mp4,1,mug,1,1,9,9\n{row}\n")


@given(st.text("=+-@'\",; aé茶", min_size=1).map(str.strip).filter(lambda s: s and s[0] != "'"))
def test_names_survive_saving(clips, name):
    marks = [Mark("café/1.mp4", 1.25, name, (1, 2, 3, 4))]
    write_marks(clips, marks)
    assert read_marks(clips) == marks


def test_marks_are_carried_both_ways_until_the_object_goes(clips):
    marks = [Mark("café/1.mp4", t, "card", card_box(t)) for t in (0.8, 1.2)]
    cached = cache_frames(open_recording(clips / "café" / "1.mp4"), marks)
    carried = Carrier(cached).carry(marks)
    assert sorted(carried) == list(range(25))
    for index, (found,) in carried.items():
        assert overlaps(found.box, from_corner(card_box(index / 10))) > 0.75


@pytest.mark.parametrize("name", ["a\\b.mp4", "C:side.mp4", '=Tom\'s "1", 厨房.mp4', " a.mp4"])
def test_a_mark_finds_its_clip_whatever_its_name(tmp_path, name):
    try:
        (tmp_path / name).touch()
    except OSError:
        pytest.skip("this file system has no such names")
    marks = [Mark((tmp_path / name).name, 1, "mug", (1, 2, 3, 4))]
    write_marks(tmp_path, marks)
    assert read_marks(tmp_path) == marks


@given(
    st.lists(st.sampled_from([*'019,,.-;:"\n/\\', "café/1.mp4", "mug", ",5,5,5,5"]), max_size=12)
)
def test_any_rows_give_sound_marks_or_a_message(clips, pieces):
    (clips / "objects.csv").write_text(f"{HEADER}café/1.mp4,1{''.join(pieces)}", "utf-8")
    try:
        marks = read_marks(clips)
    except HereaboutsError as error:
        assert "objects.csv" in str(error)
    else:
        assert all((clips / m.clip).exists() and min((m.box or [2] * 4)[2:]) >= 2 for m in marks)
