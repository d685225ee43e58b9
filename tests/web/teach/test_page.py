"""In a real browser. Only the tests of proposals start the learner."""

import os
from urllib.parse import urlsplit

import numpy as np
import pytest

from detector.geometry.boxes import centres
from detector.geometry.overlap import best_iou
from detector.geometry.rotated import corners
from detector.teaching.coco import read_marks
from detector.teaching.marks import Box, Edit, rows
from detector.teaching.rounds import Round
from detector.teaching.session import Session
from tests.browser import wait_until
from tests.teaching.helpers import settled
from tests.web.teach.page import served


@pytest.fixture
def session(photos):
    session = Session(photos.folder)
    session.change(lambda marks: marks.with_labels(["target", "flag"]))
    return session


@pytest.fixture
def page(session, browser):
    with served(session, browser) as page:
        page.open()
        yield page
        assert [each for each in browser.complaints() if "Failed to load" not in each] == []
        browser.open("about:blank")


def on_disk(page, session, name="0.png", kind="object"):
    page.wait_until_saved()
    return read_marks(session.store.path).images[name].of_kind(kind)


def assert_at(boxes, expected):
    np.testing.assert_allclose(rows(boxes), np.reshape(expected, (-1, 5)), atol=1.5)


def test_a_new_user_teaches_from_one_box(photos, browser):
    truth = photos.truth["0.png"]
    with Session(photos.folder) as session, served(session, browser) as page:
        page.open()
        assert "Draw a few boxes" in page.text("#help")
        browser.type(*"ring", "Enter")
        page.wait_for_text("#labels", "ring")
        page.draw(truth[0])
        page.wait_for("proposal", 2)
        page.click(centres(truth)[1], times=2)
        page.click(centres(truth)[2], button=2)
        assert best_iou(rows(on_disk(page, session)), truth[:2]).min() > 0.7
        assert len(on_disk(page, session, kind="rejected")) == 1
        browser.type("Control+z")
        page.wait_until_saved()
        settled(session)
        page.wait_for("proposal")
        browser.type("Enter")
        assert best_iou(truth, rows(on_disk(page, session))).min() > 0.7
        assert session.marks().state("0.png") == "done"

        page.wait_for("proposal", 3)
        assert page.text("#image-name") != "0.png"
        browser.type("Enter")
        page.wait_for_text("#figures", "AP50")
        assert all(url.startswith((page.url, "blob:", "data:")) for url in browser.requests())
        assert browser.complaints() == []


def test_proposals_are_answered_by_key(photos, session, page):
    with session:
        session.edit("1.png", photos.edit("1.png", done=True))
        settled(session)
    page.wait_for("proposal", 3)
    page.browser.type("n", "a", "x", "2")
    assert [box.label for box in on_disk(page, session)] == ["target", "flag"]
    assert [box.label for box in on_disk(page, session, kind="rejected")] == ["target"]


def test_a_box_is_drawn_moved_stretched_and_undone_at_any_zoom(session, page):
    page.browser.wheel(page.on_screen((100, 60)), -200)
    page.browser.wait_for("document.querySelector('#boxes').getScreenCTM().a > 3")
    before = page.on_screen((0, 0))
    page.drag((100, 60), (110, 65), button=1)
    assert (page.on_screen((0, 0)) > before).all()
    page.draw((120, 80, 80, 40))
    assert_at(on_disk(page, session), [80, 40, 120, 80, 0])
    page.drag((100, 60), (110, 55))
    page.drag((130, 75), (140, 90))
    assert_at(on_disk(page, session), [90, 35, 140, 90, 0])
    page.browser.type("Control+z", "Control+z", "Control+Shift+z")
    assert_at(on_disk(page, session), [90, 35, 130, 75, 0])
    page.click((110, 55), button=2)
    assert on_disk(page, session) == []


def test_a_turned_box_is_drawn_and_stretched_along_its_own_axes(session, page):
    box = np.array([[100.0, 45, 180, 75, 30]])
    page.browser.type("t")
    page.draw_turned(points := corners(box)[0])
    assert_at(on_disk(page, session), box)
    page.drag(points[2], points[2] + (points[1] - points[0]) / 4)
    [longer] = on_disk(page, session)
    np.testing.assert_allclose(corners(rows([longer]))[0, 0], points[0], atol=1.5)
    assert (longer.width, longer.height) == pytest.approx((100, 30), abs=2)


def test_it_works_without_a_mouse(session, page):
    page.browser.type("2", "b")
    [first] = on_disk(page, session)
    page.browser.type("Right", "Right", "Shift+Up", "Shift+e", "q")
    [box] = on_disk(page, session)
    assert (box.label, box.angle) == ("flag", 13)
    assert (box.x - first.x, box.height - first.height) == pytest.approx((2, 2), abs=0.02)
    page.browser.type("PageDown")
    page.wait_for_image("1.png")
    page.browser.type("Control+z")  # which leads back to its image
    page.wait_for_image("0.png")
    wait_until(lambda: on_disk(page, session)[0].angle == 15)
    page.browser.type("?")
    assert "Undo, redo" in page.text("#help")


def test_labels_and_file_names_stay_text(photos, browser):
    name, label = "<img src=x onerror=alert(1)> #1 & 100%?.png", "<i>a</i> & 'b'"
    (photos.folder / "0.png").rename(photos.folder / name)
    session = Session(photos.folder)
    session.edit(name, Edit((Box(10, 10, 40, 40, label="old"),)))
    with served(session, browser) as page:
        page.open()
        browser.click("#rows button:last-child")
        page.wait_for_image(name)
        browser.click("[title='Rename old']")
        browser.type(*label, "Enter")
        page.wait_for_text("#labels", label)
        page.url = browser.value("location.href")
        page.open()
        page.click((30, 30))
        assert (page.text("#image-name"), page.text("#choice-text")) == (name, label)
        assert browser.value("document.querySelectorAll('#labels i, #rows img').length") == 0


def test_two_tabs_keep_each_others_boxes(session, page):
    page.draw((10, 10, 50, 50))
    page.wait_until_saved()
    with page.browser.second_tab():
        page.open()
        page.draw((100, 10, 150, 50))
        page.wait_until_saved()
    page.draw((200, 10, 250, 50))
    page.wait_for_text("#notice", "another tab")
    assert len(on_disk(page, session)) == page.count("object") == 3


def test_a_box_that_is_drawn_during_a_restart_is_saved_after_it(photos, session, browser):
    with served(session, browser) as page:
        page.open()
    page.draw((10, 10, 50, 50))
    page.wait_for_text("#saving", "1 change not saved")
    assert "does not answer" in page.text("#problem")
    with served(Session(photos.folder), browser, urlsplit(page.url).port):
        assert_at(on_disk(page, session), [10, 10, 50, 50, 0])


def test_a_box_waits_for_a_full_disk(session, page, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        page.draw((10, 10, 50, 50))
        page.wait_for_text("#problem", "No space left")
        assert "not saved" in page.text("#saving")
    assert len(on_disk(page, session)) == 1


def test_the_page_works_on_after_an_unreadable_image_and_a_failed_training(
    photos, session, page, monkeypatch
):
    (photos.folder / "1.png").write_text("not an image")
    monkeypatch.setattr(Round, "run", lambda *arguments: 1 / 0)
    with session:
        page.browser.type("PageDown")
        page.wait_for_text("#fault", "not a JPEG")
        page.wait_for_text("#rows", "Unreadable")
        page.browser.type("PageDown")
        page.wait_for_image("2.png")
        page.draw((10, 10, 50, 50))
        page.wait_for_text("#failure", "division by zero")
        page.draw((100, 10, 150, 50))
        assert len(on_disk(page, session, "2.png")) == 2


def test_a_long_list_has_few_rows_and_a_narrow_window_needs_no_scrolling_aside(photos, browser):
    for number in range(4, 2000):
        os.link(photos.folder / "0.png", photos.folder / f"{number}.png")
    with served(Session(photos.folder), browser) as page:
        page.open(width=380)
        assert browser.value("document.documentElement.scrollWidth") <= 380
        browser.value("document.querySelector('#images').scrollTop = 1e6")
        page.wait_for_text("#rows", "1999.png")
        assert len(browser.texts("#rows button")) < 30


def test_labels_are_added_and_removed_and_deep_features_chosen(session, page):
    page.browser.press("#new-label input", "key\n")
    page.wait_for_text("#labels [aria-pressed=true]", "key")
    page.browser.click("[title='Remove flag']")
    page.browser.click("#deep input")
    wait_until(lambda: session.is_deep and session.marks().labels == ("target", "key"))
