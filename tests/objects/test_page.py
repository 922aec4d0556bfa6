import os
import shutil
import threading
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect, sync_playwright

from hereabouts.export.labels import Segment, read_labels
from hereabouts.export.mark.editor import Edit, Editor
from hereabouts.export.mark.server import MarkServer
from hereabouts.export.objects.marks import read_marks
from hereabouts.models.errors import HereaboutsError
from tests.objects.footage import SIZE, card_box, write_clip

CLIP = "küche #1 & 厨房's.mp4" if os.name == "nt" else 'küche #1 & "厨房"\\%2F\'s.mp4'
NAME = '<b>Tom\'s "mug"</b>'


@pytest.fixture
def server(tmp_path):
    write_clip(tmp_path / CLIP)
    with MarkServer(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def page(server):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and "CI" not in os.environ:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(server.url)
        yield page


def on_screen(page, box):
    frame = page.locator("#frame").bounding_box()
    x, y, width, height = (side * frame["width"] / SIZE[0] for side in box)
    return {"x": frame["x"] + x, "y": frame["y"] + y, "width": width, "height": height}


def test_marking_correcting_and_labelling_in_a_browser(page, tmp_path):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    expect(page.locator("#clock")).to_have_text("0.0 s")
    page.locator("#scrub").fill("5")
    box = on_screen(page, card_box(0.5))
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"])
    page.mouse.down()
    page.mouse.move(box["x"], box["y"])
    page.mouse.up()
    page.keyboard.type("unknown\n")
    expect(page.locator("#status")).to_contain_text("reserved")
    page.locator("#name").fill(NAME)
    page.keyboard.press("Enter")
    expect(page.locator("#marks a")).to_have_text(f"{NAME} at 0.5 s")
    (mark,) = read_marks(tmp_path)
    assert (mark.clip, mark.t, mark.name) == (CLIP, 0.5, NAME)
    assert mark.box == pytest.approx(card_box(0.5), abs=1)

    page.locator("#scrub").fill("20")
    assert page.locator(".box").bounding_box() == pytest.approx(
        on_screen(page, card_box(2)), abs=10
    )
    page.get_by_role("button", name="Not here").click()
    expect(page.locator(".box")).to_have_count(0)
    page.locator("#marks button").last.click()
    expect(page.locator(".box")).to_have_count(1)

    page.locator("#place").fill("sink")
    page.locator("#label").click()
    expect(page.locator("#stretches a")).to_have_text("sink, 0.0 s to 2.1 s")
    assert read_labels((tmp_path / CLIP).with_suffix(".csv")) == [Segment(0, 2.1, "sink")]
    page.reload()
    expect(page.locator("#marks a")).to_have_count(1)
    assert not errors


def test_nothing_is_served_without_the_secret_or_beyond_the_clips(server):
    assert server.server_address[0] == "127.0.0.1"
    root = f"http://127.0.0.1:{server.server_address[1]}/"
    for url in (root, f"{root}overview", f"{server.url}view?clip=../other.mp4"):
        with pytest.raises(HTTPError):
            build_opener(ProxyHandler({})).open(url)


def test_a_new_stretch_cuts_into_old_ones_and_the_first_table_is_kept(tmp_path):
    write_clip(tmp_path / "walk.mp4")
    typed = "start,end,place,note\n0,3,desk,my note\n"
    (tmp_path / "walk.csv").write_text(typed)
    editor = Editor(tmp_path)
    editor.label_stretch(Edit("walk.mp4", "sink", 1, end_s=2))
    editor.label_stretch(Edit("walk.mp4", "", 2.5, end_s=3))
    expected = [Segment(0, 1, "desk"), Segment(1, 2, "sink"), Segment(2, 2.5, "desk")]
    assert read_labels(tmp_path / "walk.csv") == expected
    assert (tmp_path / "walk.csv~").read_text() == typed
    with pytest.raises(HereaboutsError, match="end after"):
        editor.label_stretch(Edit("walk.mp4", "sink", 2, end_s=1))
