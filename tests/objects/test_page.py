import os
import re
import shutil
import threading
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect, sync_playwright

from hereabouts.export.clips import find_clips
from hereabouts.export.labels import Segment, read_labels
from hereabouts.export.mark.editor import Editor
from hereabouts.export.mark.server import _EDITS, MarkServer
from hereabouts.export.objects.marks import Mark, read_marks, write_marks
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


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and "CI" not in os.environ:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, server):
    with browser.new_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        expect(page.locator("#clock")).to_have_text("0.0 s")
        yield page
        assert not errors


def on_screen(page, box):
    frame = page.locator("#frame").bounding_box()
    x, y, width, height = (side * frame["width"] / SIZE[0] for side in box)
    return {"x": frame["x"] + x, "y": frame["y"] + y, "width": width, "height": height}


def drag(page, box):
    box = on_screen(page, box)
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"])
    page.mouse.down()
    page.mouse.move(box["x"], box["y"])
    page.mouse.up()


def press(page, name):
    page.get_by_role("button", name=name).click()


def said(page, words):
    expect(page.locator("#status")).to_contain_text(words)


def test_marking_correcting_and_labelling_in_a_browser(page, tmp_path):
    page.locator("#scrub").fill("5")
    drag(page, card_box(0.5))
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
    press(page, "It is a walk")
    expect(page.locator("#stretches a")).to_have_text("sink, 0.0 s to 2.1 s")
    assert read_labels((tmp_path / CLIP).with_suffix(".csv")) == [Segment(0, 2.1, "sink")]
    page.reload()
    expect(page.locator("#marks a")).to_have_count(1)


def test_nothing_is_served_without_the_secret_or_beyond_the_clips(server):
    assert server.server_address[0] == "127.0.0.1"
    root = f"http://127.0.0.1:{server.server_address[1]}/"
    for url in (root, f"{root}overview", f"{server.url}view?clip=../other.mp4"):
        with pytest.raises(HTTPError):
            build_opener(ProxyHandler({})).open(url)


@pytest.mark.parametrize("count", [1, 2])  # whether the system takes the presses for a double click
@pytest.mark.parametrize(("button", "left"), [("Remove", 2), ("Not here", 4)])
def test_a_double_click_makes_one_change_and_undo_takes_it_back(
    page, tmp_path, button, left, count
):
    marks = [Mark(CLIP, t, "card", card_box(t)) for t in (0.5, 1, 1.5)]
    write_marks(tmp_path, marks)
    page.reload()
    expect(page.locator("#marks a")).to_have_count(3)
    page.get_by_role("button", name=button).first.hover()
    # Pressing from within the page keeps the second press on time on a busy machine.
    page.evaluate(
        """(detail) => {
            const { x, y } = document.querySelector("li button:hover").getBoundingClientRect();
            new MutationObserver((_, observer) => {
                if (document.getElementById("status").textContent !== "Saved.") return;
                observer.disconnect();
                const under = document.elementFromPoint(x + 30, y + 5);
                if (detail === 1) under.click();
                else setTimeout(() => under.dispatchEvent(
                    new MouseEvent("click", { detail, bubbles: true, cancelable: true })), 600);
                setTimeout(() => (window.pressed = true), detail === 1 ? 0 : 601);
            }).observe(document.getElementById("status"), { childList: true });
        }""",
        count,
    )
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("html")).to_have_js_property("ownerDocument.defaultView.pressed", True)
    said(page, "Saved.")
    assert len(read_marks(tmp_path)) == left
    page.keyboard.press("Control+z")
    said(page, "Undid")
    assert read_marks(tmp_path) == marks
    expect(page.locator("#undo")).to_be_disabled()
    press(page, "Redo")
    expect(page.locator("#marks a")).to_have_count(left)


def test_boxes_drawn_during_a_slow_save_are_all_kept(page, tmp_path, monkeypatch):
    go_on = threading.Event()
    monkeypatch.setitem(_EDITS, "mark", lambda *edit: go_on.wait(30) and Editor.add_mark(*edit))
    for index, name in enumerate(["mug", "unknown", "pot"]):
        with page.expect_response(re.compile(f"index={index + 1}$")):
            page.locator("#scrub").fill(str(index + 1))
        drag(page, card_box(0))
        page.keyboard.type(f"{name}\n")
    drag(page, (200, 100, 50, 50))
    go_on.set()
    expect(page.locator("#marks a")).to_have_count(2)
    said(page, "reserved")
    expect(page.locator("#unsaved")).to_contain_text("unknown at 0.2 s is not saved")
    page.keyboard.type("pan\n")
    expect(page.locator("#marks a")).to_have_count(3)
    press(page, "Edit")
    page.locator("#name").fill("jug")
    page.keyboard.press("Enter")
    expect(page.locator("#marks a")).to_have_count(4)
    found = [(mark.name, mark.t) for mark in read_marks(tmp_path)]
    assert found == [("mug", 0.1), ("pot", 0.3), ("pan", 0.3), ("jug", 0.2)]


def test_label_fills_a_gap_and_replaces_stretches_only_when_told(page, tmp_path):
    table = (tmp_path / CLIP).with_suffix(".csv")
    table.write_text("start,end,place\n0,1,desk\n1,2,sink\n")
    page.reload()
    expect(page.locator("#stretches a")).to_have_count(2)
    expect(page.locator("#label")).to_be_disabled()
    page.locator("#scrub").fill("29")
    page.locator("#place").fill("hall")
    page.locator("#label").dblclick()
    said(page, "Saved.")
    three = [Segment(0, 1, "desk"), Segment(1, 2, "sink"), Segment(2, 3, "hall")]
    assert read_labels(table) == three

    page.locator("#scrub").fill("0")
    press(page, "Start here")
    page.locator("#scrub").fill("29")
    page.locator("#place").press("Enter")
    expect(page.locator("#question")).to_contain_text("would replace desk, 0.0 s to 1.0 s; sink")
    page.keyboard.press("Enter")
    said(page, "Cancelled.")
    assert read_labels(table) == three
    press(page, "Label")
    press(page, "Replace 3 stretches")
    expect(page.locator("#stretches a")).to_have_text(["hall, 0.0 s to 3.0 s"])
    press(page, "Undo")
    expect(page.locator("#stretches a")).to_have_count(3)


def test_labelling_a_second_of_a_places_clip_keeps_the_place(page, tmp_path):
    page.locator("#scrub").fill("9")
    page.locator("#place").fill("sink")
    press(page, "Label")
    press(page, "It is still")
    said(page, "Saved.")
    found = {clip.place: clip.stretches_s for clip in find_clips(tmp_path)}
    assert found == {"sink": ((0, 1),), CLIP.removesuffix(".mp4"): ((1, 3),)}
