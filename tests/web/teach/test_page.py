"""The main paths in a real browser: from the first box to the finished model."""

import os
import shlex
from dataclasses import replace

from typer.testing import CliRunner

from detector.cli.app import app
from detector.geometry.boxes import centres
from detector.geometry.overlap import best_iou
from detector.teaching import learner
from detector.teaching.edits import Edit
from detector.teaching.labels import add_labels
from detector.teaching.marks import Box, rows
from detector.teaching.rounds import Round
from detector.teaching.session import Session
from tests.browser import wait_until
from tests.teaching.helpers import Photos, settled, wait_until_idle
from tests.web.teach.page import on_disk, served


def test_a_new_user_teaches_from_one_box(photos, each_browser):
    truth, browser = photos.truth["0.png"], each_browser
    with photos.open(effort="quick") as session, served(session, browser) as page:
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
        page.finish()
        assert best_iou(truth, rows(on_disk(page, session))).min() > 0.7
        assert session.marks().state("0.png") == "done"

        page.wait_for("proposal", 3)
        assert page.text("#image-name") != "0.png"
        page.finish()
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


def test_labels_and_file_names_stay_text(photos, browser):
    name, label = "<img src=x onerror=alert(1)> #1 & 100%?.png", "<i>a</i> & 'b'"
    (photos.folder / "0.png").rename(photos.folder / name)
    session = Session(photos.folder)
    session.edit(name, Edit.of([Box(10, 10, 40, 40, label="old")]))
    with served(session, browser) as page:
        page.open()
        browser.click("#rows button:last-child")
        page.wait_for_image(name)
        browser.click("[title$='delete old']")
        browser.type(*label, "Enter")
        page.wait_for_text("#labels", label)
        page.url = browser.value("location.href")
        page.open()
        page.click((30, 30))
        assert browser.texts("#image-name, #choice :checked") == [name, label]
        assert browser.value("document.querySelectorAll('#labels i, #rows img').length") == 0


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


def test_the_last_image_leads_to_a_verdict_and_a_command_that_runs(
    tmp_path, each_browser, monkeypatch
):
    photos = Photos(tmp_path / "my 'photos'", 9)
    *names, last = photos.truth
    photos.mark(*names)
    photos.mark(last, done=None)
    monkeypatch.setattr(learner, "_IDLE", 1000)
    with photos.open() as session, served(session, each_browser) as page:
        settled(session)
        page.open()
        page.wait_for_text("aside .verdict", "Provisional: from a quick round")
        monkeypatch.setattr(learner, "_IDLE", 0)
        page.finish()
        page.wait_for_text("#ending[open]", "Every image is done")
        wait_until_idle(session)
        page.wait_for_text("#ending .verdict", "Quick trials")
        assert "Good enough" in page.text("#ending .verdict")
        assert "Provisional" not in page.text("#ending")
        each_browser.click("#detect-command button")
        page.wait_for_text("#detect-command button", "Copied")
        program, *arguments = shlex.split(page.text("#detect-command code"))
    result = CliRunner().invoke(app, [*arguments, "--jobs", "1"])
    assert (program, result.exit_code) == ("detector", 0)
    assert "target" in result.stdout


def test_a_quick_model_that_is_opened_again_is_trained_fully_only_on_request(
    photos, browser, monkeypatch
):
    photos.mark("0.png", "1.png")
    monkeypatch.setattr(learner, "_IDLE", 1000)
    with photos.open() as session:
        settled(session)
    with photos.open() as session, served(session, browser) as page:
        assert not wait_until_idle(session).model.signature.is_full
        page.open()
        wait_until(lambda: page.text("#train-fully"))
        browser.click("#train-fully")
        wait_until(lambda: session.learner.saved.signature.is_full)


def test_the_page_gives_no_advice_that_teach_cannot_take(session, page):
    advice = "Training failed. So mark every object, or add `--partial`."
    session.learner.status = replace(session.learner.status, error=advice)
    page.wait_for_text("#failure", "mark every object.")


def test_long_names_show_their_ends_and_the_active_label_stays_in_view(photos, each_browser):
    name = "a_very_long_name_" * 5 + "0042.png"
    (photos.folder / "0.png").rename(photos.folder / name)
    session = photos.open()
    session.change(lambda marks: add_labels(marks, [f"label {number}" for number in range(30)]))

    def is_in_view(selector):
        return each_browser.value(f"""((element) => {{
            const {{left, right, top, bottom}} = element.getBoundingClientRect();
            const y = (top + bottom) / 2;
            const hits = [left + 2, right - 2].map((x) => document.elementFromPoint(x, y));
            return hits.every((hit) => element.contains(hit));
        }})(document.querySelector({selector!r}))""")

    with served(session, each_browser) as page:
        page.url += f"/#{name}"
        for width, height in ((1000, 500), (500, 600)):
            page.open(width=width, height=height)
            each_browser.type("9")
            assert each_browser.texts("#active-label :checked") == ["label 8"]
            assert all(map(is_in_view, ["#active-label", "#image-name .file > :last-child"]))
            assert each_browser.texts("#image-name .file > :last-child")[0].endswith("0042.png")
            if width > 900:
                assert is_in_view("#labels [aria-pressed=true]")
                assert is_in_view("#rows [aria-current=true] .file > :last-child")
