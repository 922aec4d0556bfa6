import json
import runpy
import shutil
from itertools import accumulate, groupby
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import f1_score

from benchmarks.places.homes import fov_of
from hereabouts.export.evaluate.scores import Walk, score
from hereabouts.export.evaluate.timeline import picture_of, timeline_figure
from hereabouts.export.labels import Segment, read_labels, segments_of, write_labels
from tests.places.conftest import command, write_video


def test_a_worked_example():
    labels = segments_of([(0, "a"), (10, "elsewhere"), (20, "b")], 30)
    answers = segments_of([(0.5, "a"), (4, "b"), (6, "a"), (13, "elsewhere"), (22, "b")], 30)
    figures = score([Walk(Path("w"), labels, answers)])
    truth = ["a"] * 8 + ["elsewhere"] * 8 + ["b"] * 8
    said = [*"aaabbaaa", *"aa", *["elsewhere"] * 6, "elsewhere", *"b" * 7]
    assert vars(figures) == pytest.approx(
        {
            "accuracy": 19 / 24,
            "wrong_place": 4 / 24,
            "elsewhere_recall": 6 / 8,
            "changes_per_true_change": 2,
            "false_changes_per_hour": 240,
            "median_delay_s": 2.5,
            "frame_f1": f1_score(truth, said, average="macro"),
            "segment_f1": (0 + 1 + 2 / 3) / 3,
            "scored_s": 24,
        }
    )


def timelines(names):
    stays = st.lists(st.tuples(st.integers(25, 90), st.sampled_from(names)), min_size=1, max_size=8)
    return stays.map(
        lambda rows: [
            Segment((end - length) / 10, end / 10, name)
            for end, (length, name) in zip(accumulate(n for n, _ in rows), rows, strict=True)
        ]
    )


@given(timelines(["a", "b", "elsewhere"]), timelines(["a", "b", "elsewhere", None]))
def test_figures_agree_with_the_independent_scorer(data, tmp_path_factory, labels, answers):
    if not (scorer := data.parent / "tools" / "score_walks.py").exists():
        pytest.skip(f"no scorer at {scorer}")
    folder = tmp_path_factory.mktemp("scored")
    write_labels(folder / "walks/w.csv", labels)
    write_labels(folder / "answers/w.csv", answers)
    wanted = runpy.run_path(str(scorer))["score"](folder / "walks", folder / "answers")
    figures = vars(score([Walk(folder, labels, answers)]))
    assert {key: figures[key] for key in wanted} == pytest.approx(wanted)


def test_evaluate_scores_what_run_says(demo):
    walk = demo / "walks/walk.mp4"
    events = map(
        json.loads, command("run", demo / "home.zip", "--source", walk).stdout.splitlines()
    )
    labels = read_labels(walk.with_suffix(".csv"))
    changes = [(event["t"], event["place"]) for event in events if event["type"] == "place"]
    wanted = vars(score([Walk(walk, labels, segments_of(changes, labels[-1].end_s))]))
    figures = json.loads(command("evaluate", demo / "home.zip", demo / "walks", "--json").stdout)
    assert figures == pytest.approx(wanted, abs=1e-3)
    assert figures["accuracy"] > 0.65  # the rooms. The hall is a close thing.


def test_the_report_in_a_browser(demo, rooms, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    name = "<b>&$x^$"
    write_video(tmp_path / f"walks/{name}.mp4", rooms["kitchen"][:20] + rooms["study"][:20])
    (tmp_path / f"walks/{name}.csv").write_text("start,end,place\n0,5,kitchen\n5,10,Living Room\n")
    page_file = tmp_path / "report.html"
    assert (
        command("evaluate", demo / "home.zip", tmp_path / "walks", "--report", page_file).exit_code
        == 0
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(page_file.as_uri())
        assert [url for url in fetched if not url.startswith("data:")] == [page_file.as_uri()]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        text = page.inner_text("body")
    for words in (f"{name}.mp4", "living room was taken for study", "Taken for this view of study"):
        assert words in text


def test_segment_marks_the_dark_and_works_on_several_files(demo, rooms, tmp_path):
    dark = [0 * rooms["study"][0]] * 16
    one = write_video(
        tmp_path / "one.mp4", rooms["kitchen"][:20] + dark + rooms["study"][:12] + dark
    )
    two = write_video(tmp_path / "two.mp4", rooms["study"][:12] + dark[:4] + rooms["study"][12:20])
    result = command(
        "segment", demo / "home.zip", one, two, "-o", tmp_path, "--timeline", tmp_path / "t.png"
    )
    found = read_labels(tmp_path / "one.csv")
    assert [segment.place for segment in found] == ["kitchen", None, "study", None]
    assert [segment.end_s for segment in found] == pytest.approx([5, 9, 12, 16], abs=0.3)
    assert read_labels(tmp_path / "two.csv") == [Segment(0, 6, "study")]
    assert "0:09  study" in result.stdout and (tmp_path / "t.png").exists()
    refusal = command("segment", demo / "home.zip", one, "-o", tmp_path / "one.xlsx").stderr
    assert "is no .csv file" in refusal and not (tmp_path / "one.xlsx").exists()
    (tmp_path / "one.csv").write_text("my labels")
    assert "may be your labels" in command("segment", demo / "home.zip", one, "-o", tmp_path).stderr
    assert (tmp_path / "one.csv").read_text() == "my labels"


def test_segment_times_lifelog_photos_by_exif(demo, rooms, tmp_path):
    places = ["kitchen"] * 3 + ["study"] * 2 + ["living room"] * 2
    for index, (place, minute) in enumerate(zip(places, [0, 1, 2, 3, 4, 40, 41], strict=True)):
        exif = Image.Exif()
        exif[306] = f"2027:01:01 09:{minute:02}:00"
        Image.fromarray(rooms[place][index][..., ::-1]).save(
            tmp_path / f"{9 - index}.jpg", exif=exif
        )
    assert (
        command("segment", demo / "home.zip", tmp_path, "-o", tmp_path / "day.csv").exit_code == 0
    )
    assert read_labels(tmp_path / "day.csv") == segments_of(
        [(0, "kitchen"), (180, "study"), (540, None), (2400, "living room")], 2461
    )


def test_a_timeline_shows_every_name_as_it_is():
    names = ["_hall", "$5 or $6", "書斎"]
    segments = segments_of(list(enumerate(names)), 3)
    picture = picture_of(timeline_figure({"day": segments}, names), "svg").decode()
    assert all(f">{name}<" in picture for name in names)


def test_the_demo_shows_the_walk_arriving_at_a_subscriber(demo):
    lines = (demo / "said.txt").read_text().splitlines()
    heard = [line.split(maxsplit=1)[1] for line in lines if "hereabouts/demo/place " in line]
    truth = [segment.place for segment in read_labels(demo / "walks/walk.csv")]
    assert [place for place, _ in groupby(heard) if place != "None"] == truth
    assert Image.open(demo / "timeline.png").width > 500


def test_the_demo_shows_a_mistake_mended_by_one_lesson(demo):
    said = (demo / "said.txt").read_text()
    before, after = (
        [line.split(maxsplit=2)[2] for line in part.splitlines() if "  place  " in line]
        for part in said.split("hereabouts teach study")
    )
    assert before[-1] != "study" and "Learned study (2 lessons)" in said
    assert after[0] == after[-1] == "study" and len(set(after)) > 1


@pytest.mark.parametrize(
    ("name", "least"), [("egolife_house", 0.65), ("albert_b", 0.63), ("tour_loco", 0.8)]
)
@pytest.mark.optin
def test_real_sets_stay_above_the_better_peer(data, tmp_path, name, least):
    folder = data / "places" / name
    command("enroll", folder / "enroll", "-o", tmp_path / "home", "--fov", fov_of(folder))
    command("export", tmp_path / "home", "-o", tmp_path / "home.zip")
    figures = json.loads(
        command("evaluate", tmp_path / "home.zip", folder / "walks", "--json").stdout
    )
    assert figures["accuracy"] > least


@pytest.mark.optin
def test_a_walk_through_another_home_is_elsewhere(data, tmp_path):
    own, other = data / "places/tour_loco", data / "places/tour_florida"
    command("enroll", own / "enroll", "-o", tmp_path / "home", "--fov", fov_of(own))
    command("export", tmp_path / "home", "-o", tmp_path / "home.zip")
    (walks := tmp_path / "walks").mkdir()
    shutil.copy(other / "walks/facing.mp4", walks)
    (walks / "facing.csv").write_text("start,end,place\n0,60,elsewhere\n")
    figures = json.loads(command("evaluate", tmp_path / "home.zip", walks, "--json").stdout)
    assert figures["accuracy"] > 0.9
