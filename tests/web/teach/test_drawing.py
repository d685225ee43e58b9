"""In a real browser: what is saved is what the user meant."""

import numpy as np
import pytest

from detector.geometry.rotated import corners
from detector.teaching.edits import Edit
from detector.teaching.marks import Box, rows
from tests.browser import KEYS, wait_until
from tests.web.teach.page import assert_at, offer, on_disk, served

PRESS_ENTER = (
    "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', bubbles: true}))"
)


@pytest.fixture
def propose(photos, session, box_model):
    session.edit("3.png", photos.edit("3.png"))
    return lambda *boxes: offer(session, box_model, boxes)


def test_a_box_is_drawn_moved_stretched_and_undone_at_any_zoom(session, each_page):
    page = each_page
    page.browser.wheel(page.on_screen((100, 60)), -200)
    page.browser.wait_for("document.querySelector('#boxes').getScreenCTM().a > 3")
    before = page.on_screen((0, 0))
    page.drag((100, 60), (110, 65), button=1)
    assert (page.on_screen((0, 0)) > before).all()
    page.draw((120, 80, 80, 40))
    assert_at(on_disk(page, session), [80, 40, 120, 80, 0])
    page.click((100, 60))
    page.drag((100, 60), (110, 55))
    page.drag((130, 75), (140, 90))
    assert_at(on_disk(page, session), [90, 35, 140, 90, 0])
    page.browser.type("Control+z", "Control+z", "Control+Shift+z")
    assert_at(on_disk(page, session), [90, 35, 130, 75, 0])
    page.click((110, 55), button=2)
    assert on_disk(page, session) == []


def test_a_rotated_box_is_drawn_and_stretched_along_its_own_axes(session, each_page):
    page = each_page
    box = np.array([[100.0, 45, 180, 75, 30]])
    page.browser.type("t")
    page.draw_rotated(points := corners(box)[0])
    assert_at(on_disk(page, session), box)
    page.click((140, 60))
    page.drag(points[2], points[2] + (points[1] - points[0]) / 4)
    [longer] = on_disk(page, session)
    np.testing.assert_allclose(corners(rows([longer]))[0, 0], points[0], atol=1.5)
    assert (longer.width, longer.height) == pytest.approx((100, 30), abs=2)


def test_it_works_without_a_mouse(session, each_page):
    page = each_page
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


def test_touching_and_nested_boxes_leave_the_one_just_drawn_alone(session, each_page):
    # From its corner, its inside, the middle of its side, and the place of its rotation handle.
    boxes = [(20, 20, 60, 60), (60, 60, 120, 110), (70, 70, 100, 100), (100, 85, 140, 115)]
    boxes.append((120, 76, 160, 40))
    for box in boxes:
        each_page.draw(box)
    assert_at(on_disk(each_page, session), [(*b, 0) for b in [*boxes[:4], (120, 40, 160, 76)]])


def test_a_handle_that_is_dragged_too_far_does_not_flatten_the_box(session, page):
    page.draw((20, 20, 60, 60))
    page.click((40, 40))
    page.drag((20, 60), (50, 10))
    assert_at(on_disk(page, session), [20, 20, 60, 60, 0])


def test_a_proposal_is_moved_by_its_middle_or_edge_and_drawn_beside(session, each_page, propose):
    page = each_page
    propose((20, 20, 70, 70), (100, 20, 150, 70), (200, 20, 250, 70))
    page.wait_for("proposal", 3)
    page.drag((45, 45), (50, 48))
    page.drag((100, 30), (106, 34))
    page.draw((250, 70, 290, 110))
    page.browser._act("key", [{"type": "keyDown", "value": KEYS["Shift"]}])
    page.draw((220, 40, 235, 55))
    page.browser._act("key", [{"type": "keyUp", "value": KEYS["Shift"]}])
    expected = [(25, 23, 75, 73), (106, 24, 156, 74), (250, 70, 290, 110), (220, 40, 235, 55)]
    assert_at(on_disk(page, session), [(*box, 0) for box in expected])
    assert page.count("proposal") == 1


def test_a_label_key_relabels_only_a_box_that_was_selected_for_it(session, each_page):
    page = each_page

    def labels_after(*keys):
        page.browser.type(*keys)
        return [box.label for box in on_disk(page, session)]

    page.draw((20, 20, 60, 60))
    assert labels_after("2") == ["target"]
    page.draw((100, 20, 140, 60))
    assert labels_after() == ["target", "flag"]
    assert labels_after("Shift+1") == ["target", "target"]
    page.click((40, 40))
    page.drag((40, 40), (50, 50))
    assert labels_after("2") == ["target", "target"]
    page.click((50, 50))
    assert labels_after("2") == ["flag", "target"]


@pytest.mark.parametrize("later", [[(20, 20, 70, 70), (100, 20, 150, 70)], []])
def test_enter_waits_until_a_change_of_proposals_has_been_seen(session, page, propose, later):
    propose((20, 20, 70, 70))
    page.wait_for("proposal")
    page.wait_until_ready()
    on_arrival = f"new MutationObserver((_, own) => (own.disconnect(), {PRESS_ENTER}))"
    page.browser.value(
        f"{on_arrival}.observe(document.querySelector('#boxes'), {{childList: true}})"
    )
    propose(*later)
    page.wait_for_text("#notice", "only just changed")
    assert (on_disk(page, session), session.marks().state("0.png")) == ([], None)
    page.finish()
    assert (len(on_disk(page, session)), session.marks().state("0.png")) == (len(later), "done")


@pytest.mark.parametrize("width", [930, 1000, 1200])
def test_the_image_stays_where_it_is_when_proposals_arrive(page, propose, width):
    page.open(width=width)
    before = page.browser.value(size := "document.querySelector('#stage').clientHeight")
    propose(*[(20 * at, 20, 20 * at + 15, 40) for at in range(12)])
    page.wait_for("proposal", 12)
    assert page.browser.value(size) == before


def test_enter_first_shows_proposals_that_were_never_in_sight(session, page, propose):
    page.browser.wheel(page.on_screen((10, 60)), -250)
    page.browser.wait_for("document.querySelector('#boxes').getScreenCTM().a > 3")
    propose((250, 20, 295, 70))
    page.wait_for("proposal")
    page.browser.type("Enter")
    page.wait_for_text("#notice", "out of sight")
    assert on_disk(page, session) == []
    page.finish()
    assert len(on_disk(page, session)) == 1


def test_a_second_enter_after_the_welcome_finishes_nothing(photos, each_browser):
    with served(session := photos.open(), each_browser) as page:
        page.open()
        each_browser.type(*"ring", "Enter", "Enter")
        page.finish()
        page.wait_for_text("#notice", "Draw a box")
        page.wait_until_saved()
        assert (session.marks().labels, session.marks().images) == (("ring",), {})
        each_browser.click("[data-do=finish]")
        wait_until(lambda: session.marks().state("0.png") == "done")


def test_proposals_stay_when_their_label_is_renamed(session, page, propose):
    propose((20, 20, 70, 70))
    page.wait_for("proposal")
    page.browser.click("[title$='delete target']")
    page.browser.type(*"ring", "Enter")
    page.wait_for_text("#labels", "ring")
    page.finish()
    assert [box.label for box in on_disk(page, session)] == ["ring"]


def test_undoing_a_finish_brings_back_the_earlier_state(photos, session, page):
    session.edit("0.png", Edit(photos.edit("0.png").add, done=True, checked=frozenset(["target"])))
    session.edit("1.png", Edit.of([Box(5, 5, 30, 30, label="flag")]))
    before = session.marks()
    page.wait_for_text("#hint", "finished before there was flag")
    page.finish()
    wait_until(lambda: session.marks().state("0.png") == "done")
    page.browser.type("Control+z")
    page.wait_for_text("#hint", "finished before there was flag")
    assert session.marks() == before
