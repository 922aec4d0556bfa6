import shutil
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hereabouts.export.clips import find_clips
from hereabouts.export.labels import Segment, read_labels
from hereabouts.export.mark.editor import Editor
from hereabouts.export.mark.edits import Edit, Question
from hereabouts.export.objects.marks import read_marks
from hereabouts.models.errors import HereaboutsError
from tests.objects.footage import write_clip
from tests.places.conftest import snapshot

CLIP = "Kitchen.mp4"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("video") / CLIP)


@pytest.fixture
def editor(video, tmp_path):
    shutil.copy(video, tmp_path)
    return Editor(tmp_path)


def label(editor, name, start_s, end_s, answer=None, clip=CLIP):
    editor.add_label(Edit(clip, name, start_s, end_s=end_s, answer=answer))


def lines(path):
    return path.read_text("utf-8-sig").splitlines()


@pytest.mark.parametrize("answer", ["stays", "walk"])
@pytest.mark.parametrize(("clip", "place"), [(CLIP, "Kitchen"), ("desk/day.mp4", "desk")])
def test_a_label_that_is_removed_again_leaves_the_place(video, tmp_path, clip, place, answer):
    (tmp_path / clip).parent.mkdir(exist_ok=True)
    shutil.copy(video, tmp_path / clip)
    editor, before = Editor(tmp_path), snapshot(tmp_path)
    with pytest.raises(Question):
        label(editor, "sink", 1, 2, clip=clip)
    assert snapshot(tmp_path) == before
    label(editor, "sink", 1, 2, answer, clip)
    assert (place in [clip.place for clip in find_clips(tmp_path)]) == (answer == "stays")
    editor.remove_label(Edit(clip, "sink", 1, end_s=2))
    assert [clip.place for clip in find_clips(tmp_path)] == [place]


def test_labels_go_into_the_users_table_and_leave_the_rest_of_it(editor, tmp_path):
    table = tmp_path / "kitchen.csv"
    table.write_text('My walk\nNote;Place;Start;End\n"a;b";dining_room;0:00;2,5\n=D3;hall;2,5;4\n')
    label(editor, "sink", 1, 1.5)
    label(editor, "Dining Room", 2.2, 2.5)
    assert lines(table) == [
        "My walk",
        "Note;Place;Start;End",
        '"a;b";dining_room;0:00;1,0',
        ";sink;1,0;1,5",
        '"a;b";dining_room;1,5;2,2',
        ";dining_room;2,2;2,5",
        "=D3;hall;2,5;4",
    ]
    editor.remove_label(Edit(CLIP, "hall", 2.5, end_s=4))  # it ends after the clip does
    assert len(read_labels(table)) == 4
    assert {path.name for path in tmp_path.iterdir()} == {CLIP, "kitchen.csv", "kitchen.csv~"}


def test_a_second_box_replaces_the_first_only_when_told(editor, tmp_path):
    table = tmp_path / "objects.csv"
    table.write_text(f"who,clip,time,object,x,y,width,height\nme,{CLIP},1,pill box,10,10,40,40\n")
    editor.add_mark(Edit(CLIP, "Pill_Box", 1, (40, 10, 40, 40)))
    with pytest.raises(Question):
        editor.add_mark(Edit(CLIP, "pill box", 1, (12, 10, 40, 40)))
    with pytest.raises(HereaboutsError, match="is marked in this frame"):
        editor.add_mark(Edit(CLIP, "pill box", 1))
    editor.add_mark(Edit(CLIP, "pill box", 1, (12, 10, 40, 40), answer="replace"))
    editor.add_mark(Edit(CLIP, "pill box", 1, (14, 10, 40, 40), answer="both"))
    assert [mark.box[0] for mark in read_marks(tmp_path)] == [12, 40, 14]
    assert lines(table)[1] == f"me,{CLIP},1,pill box,12,10,40,40"


def test_every_version_that_the_user_had_is_kept(editor, tmp_path):
    table, versions = tmp_path / "Kitchen.csv", []
    for run in (editor, editor, Editor(tmp_path)):
        table.write_text(f"start,end,place\n0,3,room {len(versions)}\n")
        versions.append(table.read_bytes())
        label(run, "sink", 0, 1)
        label(run, "desk", 1, 2)
    kept = [(tmp_path / f"Kitchen.csv{end}").read_bytes() for end in (".~1~", ".~2~", "~")]
    assert kept == versions


def test_undo_leaves_a_table_that_another_program_changed(editor, tmp_path):
    label(editor, "sink", 0, 3)
    (tmp_path / "Kitchen.csv").write_text("start,end,place\n0,1,mine\n")
    with pytest.raises(HereaboutsError, match="another program"):
        editor.history.undo()
    assert read_labels(tmp_path / "Kitchen.csv") == [Segment(0, 1, "mine")]


@pytest.mark.parametrize(
    ("change", "edit", "words"),
    [
        (Editor.add_label, Edit(CLIP, "sink", 2, end_s=1), "end after"),
        (Editor.add_label, Edit(CLIP, "none", 0, end_s=1), "reserved"),
        (Editor.remove_label, Edit(CLIP, "sink", 0, end_s=1), "no longer"),
        (Editor.remove_mark, Edit(CLIP, "mug", 0), "no longer"),
        (Editor.add_mark, Edit(CLIP, "mug", 0, (0, 0, 1, 1)), "too small"),
    ],
)
def test_a_refused_edit_changes_nothing(editor, tmp_path, change, edit, words):
    (tmp_path / "Kitchen.csv").write_text("start,end,place\n0,3,desk\n")
    before = snapshot(tmp_path)
    with pytest.raises(HereaboutsError, match=words):
        change(editor, edit)
    assert snapshot(tmp_path) == before


@settings(max_examples=25, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "=b", 'c;,"']), *[st.integers(0, 12)] * 2), max_size=6
    ),
    st.sampled_from(",;\t"),
)
def test_labels_paint_over_each_other_and_undo_restores_every_byte(
    video, tmp_path_factory, strokes, delimiter
):
    folder = tmp_path_factory.mktemp("clips")
    shutil.copy(video, folder)
    table, editor = folder / "Kitchen.csv", Editor(folder)
    table.write_text('start,end,place,note\n0,3,z,"two\nlines"\n'.replace(",", delimiter))
    quarters, versions = ["z"] * 12, [table.read_bytes()]
    for name, start, end in strokes:
        with suppress(HereaboutsError):
            label(editor, name, start / 4, end / 4, "replace")
        quarters[start:end] = [name] * (end - start)
        found = [s.place for s in read_labels(table) for _ in range(int(4 * (s.end_s - s.start_s)))]
        assert found == quarters
        versions += [table.read_bytes()] if table.read_bytes() != versions[-1] else []
    for version in reversed(versions[:-1]):
        editor.history.undo()
        assert table.read_bytes() == version
    for version in versions[1:]:
        editor.history.redo()
        assert table.read_bytes() == version
