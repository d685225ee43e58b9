"""In a real browser: no mark is lost or doubled, whatever happens to tabs and files."""

import os
from contextlib import contextmanager
from urllib.parse import urlsplit

from PIL import Image

from detector.teaching.edits import Edit
from detector.teaching.labels import delete_label
from tests.browser import wait_until
from tests.web.teach.page import assert_at, offer, on_disk, served


@contextmanager
def without_news(page):
    """Keep this tab from hearing of changes, as happens to one in the background."""
    page.browser.value("""window.fetch = ((fetch) => (url, options) =>
        options ? fetch(url, options) : new Promise(() => (window.isDeaf = true)))(window.fetch)""")
    page.browser.wait_for("window.isDeaf")
    with page.browser.second_tab():
        page.open()
        yield
        page.wait_until_saved()


def test_two_tabs_keep_each_others_boxes(session, each_page):
    page = each_page
    page.draw((10, 10, 50, 50))
    page.wait_until_saved()
    with page.browser.second_tab():
        page.open()
        page.draw((100, 10, 150, 50))
        page.wait_until_saved()
    page.draw((200, 10, 250, 50))
    page.wait_for_text("#notice", "another tab")
    assert len(on_disk(page, session)) == page.count("object") == 3


def test_proposals_that_are_accepted_in_two_tabs_count_once(photos, session, page, box_model):
    session.edit("3.png", photos.edit("3.png"))
    offer(session, box_model, photos.truth["0.png"])
    page.wait_for("proposal", 3)
    with without_news(page):
        offer(session, box_model, photos.truth["0.png"] + 2)  # a later model's
        page.open()
        page.wait_for("proposal", 3)
        page.wait_until_ready()
        page.browser.type("Shift+a")
    page.finish()
    assert (len(on_disk(page, session)), session.marks().state("0.png")) == (3, "done")


def test_undo_leaves_a_box_that_another_tab_has_mended(session, page):
    page.draw((10, 10, 50, 50))
    page.click((30, 30))
    page.drag((30, 30), (50, 30))
    page.wait_until_saved()
    with without_news(page):
        page.click((50, 30))
        page.drag((50, 30), (50, 60))
    page.browser.type("Control+z")
    page.wait_for_text("#notice", "another tab")
    assert_at(on_disk(page, session), [30, 40, 70, 80, 0])


def test_a_change_that_is_refused_is_never_called_saved(session, page):
    with without_news(page):
        session.change(lambda marks: delete_label(marks, "target"))
    page.draw((10, 10, 50, 50))
    page.wait_for_text("#notices", "was not saved. That label has been deleted")
    assert page.text("#saving") == "Saved, but for 1 change"


def test_a_box_that_is_drawn_during_a_restart_is_saved_after_it(photos, session, browser):
    with served(session, browser) as page:
        page.open()
    session.close()
    page.draw((10, 10, 50, 50))
    page.wait_for_text("#saving", "1 change not saved")
    assert "does not answer" in page.text("#problem")
    with served(photos.open(), browser, urlsplit(page.url).port):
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


def test_a_box_waits_for_a_folder_that_is_out_of_reach(photos, session, each_page, tmp_path):
    photos.folder.rename(tmp_path / "away")
    each_page.wait_for_text("#saving", "Cannot save now")
    each_page.draw((10, 10, 50, 50))
    each_page.wait_for_text("#saving", "1 change not saved")
    assert "out of reach" in each_page.text("#problem")
    (tmp_path / "away").rename(photos.folder)
    assert_at(on_disk(each_page, session), [10, 10, 50, 50, 0])


def test_a_deleted_marks_file_is_noticed_and_written_again(session, page):
    page.draw((10, 10, 50, 50))
    page.wait_until_saved()
    session.store.path.unlink()
    page.wait_for_text("#notices", "was deleted")
    assert len(on_disk(page, session)) == 1


def test_marks_without_a_photograph_are_shown_and_can_be_used_or_discarded(photos, session, page):
    for name in ("0.png", "1.png"):
        session.edit(name, photos.edit(name, done=True))
    page.wait_for("object", 3)
    (photos.folder / "1.png").unlink()
    Image.open(photos.folder / "0.png").resize((600, 240)).save(photos.folder / "larger", "PNG")
    (photos.folder / "larger").replace(photos.folder / "0.png")
    page.wait_for("earlier", 3)
    assert (page.count("object"), page.text("#progress")) == (0, "0 of 3 done")
    page.browser.click("#notices button")
    page.wait_for("object", 3)
    assert_at(on_disk(page, session), [(*box, 0) for box in 2 * photos.truth["0.png"]])
    page.browser.click("[data-do=unmatched]")
    assert "3 boxes · not in the folder" in page.text("#unmatched li")
    page.browser.click("#unmatched li button")
    assert len(session.marks().unmatched) == 1
    page.browser.click("#unmatched li button")
    wait_until(lambda: not session.marks().unmatched)


def test_later_annotations_and_a_damaged_one_are_on_the_page(photos, session, page):
    session.edit("3.png", Edit(done=True))
    (photos.folder / "0.txt").write_text("0 0.5 0.5 0.2 0.2")
    (photos.folder / "1.txt").write_text("0 0.5 x 0.2 0.2")
    page.open()
    page.wait_for_text("#notices", "new annotations of 1 image")
    assert "1.txt" in page.text("#notices")
    page.browser.click("#notices li:last-child button")
    page.wait_for("object")
