import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.export.labels import Segment, read_labels, table_of, write_labels
from hereabouts.export.tables import read_table
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import clean_name, name_key, spelled_as

WANTED = [Segment(0, 12.5, "café"), Segment(12.5, 75, "elsewhere"), Segment(75, 80, None)]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,place\n0,12.5,café\n12.5,75,elsewhere\n75,80,\n",
        "\ufeffStart,END,Place\r\n0,12.5,café\r\n\r\n,,\r\n12.5,75,Elsewhere\r\n75,80",
        "sep=;\nstart;end;place\n0;12,5;café\n12,5;75;elsewhere\n75;80;\n",
        "My walk, Monday\n\nstart\tend\tplace\n0\t12.500\tcafé\n12.5\t75\telsewhere\n75\t80\t\n",
        'note,place,start,end\nx, café ,0:00,0:12.5\n,,1:15,0:01:20\n,elsewhere,"12,5",1:15\n',
        "start,end,place\n0,12.5,cafe\u0301\n12.5,75,elsewhere\n75,80,\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (path := tmp_path / "walk.csv").write_bytes(text.encode())
    assert read_labels(path) == WANTED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"from,to,room\n0,1,a", "no row names the columns"),
        (b"start;stop;place\n0;1;a", "has no column end"),
        (b"start,end,place\n0,soon,a", "line 2: end is 'soon'"),
        (b"start,end,place\n0,nan,a", "not a number"),
        (b'start,end,place\n0,"1,200",a', "thousands or decimals"),
        (b"start\tend\tplace\n0\t1,200\ta", "thousands or decimals"),
        (b"start;end;place\n0,5;1.200;a", "thousands or decimals"),
        (b"start,end,place\n0," + b"9" * 5000 + b":00,a", "not a number"),
        (b'start,end,place,note\n0,5,a,"my note\n5,9,b,\n', "line 2: has a quote"),
        (b"start,end,place\n0,12,5,a", "more cells"),
        (b"start,end,place\n5,1,a", "end after the start"),
        (b"start,end,place\n0,5,a\n4,9,b", "line 3: starts at 4"),
        (b"start,end,place\n0,5,None", "reserved"),
        ("start,end,place\n0,5,café".encode("cp1252"), "UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, words):
    (path := tmp_path / "walk.csv").write_bytes(content)
    with pytest.raises(HereaboutsError, match=words):
        read_labels(path)


@given(st.text("=+-@'\",; aé書", min_size=1, max_size=6).filter(str.strip))
def test_names_come_back_as_written_and_are_never_formulas(tmp_path_factory, text):
    path, segments = tmp_path_factory.mktemp("t") / "a.csv", [Segment(0, 1, clean_name(text, ""))]
    write_labels(path, segments)
    assert read_labels(path) == segments
    assert list(csv.reader(path.read_text("utf-8").splitlines()))[1][2][0] not in "=+-@"


@given(st.text('0123456789,;.:"\n\r\t -eé\0', max_size=40))
def test_any_text_is_read_or_refused_in_words(tmp_path_factory, text):
    (path := tmp_path_factory.mktemp("t") / "a.csv").write_bytes(
        f"start,end,place\n{text}".encode()
    )
    try:
        assert all(0 <= segment.start_s < segment.end_s for segment in read_labels(path))
    except HereaboutsError as error:
        assert "a.csv" in str(error)


@given(
    st.lists(st.tuples(st.integers(0, 10**6), st.text('ab,;" \t書', max_size=5)), max_size=4),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_any_table_a_spreadsheet_writes_reads_back(tmp_path_factory, rows, marks, quoting):
    path, (delimiter, decimal) = tmp_path_factory.getbasetemp() / "saved.csv", marks
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerow(["Name", "Time"])
        writer.writerows((name, str(n / 100).replace(".", decimal)) for n, name in rows)
    found = [(row.seconds("time"), row.text("name")) for row in read_table(path, ("time", "name"))]
    assert found == [(n / 100, name.strip()) for n, name in rows]


@pytest.mark.parametrize(
    "spellings",
    [
        ("dining room", "dining_room", "Dining-Room", "DiningRoom", " dining \xa0room"),
        ("Tom's café", "tom\N{RIGHT SINGLE QUOTATION MARK}s_cafe\u0301"),
        ("bedroom 2", "bedroom2", "bedroom-2", "Bedroom_2"),
        ("floor -1", "floor_-1"),
    ],
)
def test_spellings_of_one_name(spellings):
    assert {spelled_as(each, ["hall", spellings[0]]) for each in spellings} == {spellings[0]}


@pytest.mark.parametrize(
    "names", [("floor -1", "floor 1"), ("room 1 11", "room 11 1"), ("_", "-"), ("año", "ano")]
)
def test_names_that_differ(names):
    assert name_key(names[0]) != name_key(names[1])


def test_an_older_bundles_two_spellings_stay_two_places():
    assert spelled_as("Dining_Room", ["dining room", "dining_room"]) == "dining_room"


@pytest.mark.parametrize(
    ("entries", "recording", "table"),
    [
        ("Monday.mp4 monday.CSV", "Monday.mp4", "monday.CSV"),
        ("my_walk.mp4 my-walk.csv", "my_walk.mp4", "my-walk.csv"),
        ("a_b.mp4 a-b.mp4 a-b.csv", "a_b.mp4", None),
        ("a_b.mp4 a-b.mp4 a-b.csv a_b.csv", "a_b.mp4", "a_b.csv"),
        ("2027.01.02/ 2027.01.csv 2027.01.02.csv", "2027.01.02", "2027.01.02.csv"),
        ("monday/ monday.mp4 monday.csv", "monday", None),
    ],
)
def test_which_table_is_a_recordings(tmp_path, entries, recording, table):
    for name in entries.split():
        (tmp_path / name).mkdir() if name.endswith("/") else (tmp_path / name).touch()
    assert table_of(tmp_path / recording) == (table and tmp_path / table)


def test_two_tables_for_one_recording_are_refused(tmp_path):
    for name in ("a_b.mp4", "a_b.csv", "a-b.csv"):
        (tmp_path / name).touch()
    with pytest.raises(HereaboutsError, match=r"has two tables, a-b\.csv and a_b\.csv"):
        table_of(tmp_path / "a_b.mp4")
