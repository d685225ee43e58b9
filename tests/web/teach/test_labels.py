"""In a real browser: adding, merging and deleting labels, and listing the images of one."""

import pytest

from detector.teaching.edits import Edit
from detector.teaching.marks import Box
from tests.browser import wait_until
from tests.web.teach.page import on_disk


@pytest.fixture
def marks(photos, session):
    session.edit("0.png", photos.edit("0.png"))
    session.edit("2.png", Edit.of([Box(5, 5, 30, 30, label="flag")], done=True))
    return session.marks()


def test_a_box_gets_a_label_that_the_server_has_not_confirmed_yet(session, page):
    with session._lock:
        page.browser.press("#new-label input", "key\n")
        page.draw((10, 10, 50, 50))
    assert [box.label for box in on_disk(page, session)] == ["key"]


@pytest.mark.parametrize(("form", "counts"), [("#merge", {"flag": 4}), ("#delete", {"flag": 1})])
def test_a_label_is_merged_or_deleted_with_its_boxes_and_that_is_undone(
    session, marks, each_page, form, counts
):
    each_page.browser.click("[title$='delete target']")
    assert "Delete it and its 3 boxes" in each_page.text("#label-dialog")
    each_page.browser.click(f"{form} button")
    wait_until(lambda: session.marks().counts == counts)
    each_page.browser.type("Control+z")
    wait_until(lambda: session.marks() == marks)
    each_page.wait_for("object", 3)
    assert "another tab" not in each_page.text("#notice")


def test_images_are_listed_by_label(marks, page):
    page.browser.click("#filter [value='label:flag']")
    assert page.browser.texts("#rows .file") == ["0.png", "2.png"]  # the open one always stays
    page.browser.click("[data-do=nextImage]")
    page.wait_for_image("2.png")
    assert page.browser.texts("#rows .file") == ["2.png"]
