import json

import numpy as np
import pytest

import detector
from tests import scenes

HOME, END, PAGE_UP = "\ue011", "\ue010", "\ue00e"  # the last moves a slider by a tenth
NAMES = {
    "target": "</script><script>hit=1</script>",
    "flag": '"><img src=x onerror=hit=1> $\\x{{7}}$',
}
FILE_NAME = "<img src=x onerror=hit=1>&amp;'.png"


@pytest.fixture(scope="module")
def evaluated(box_model, tmp_path_factory):
    """A model, and a set that holds mistakes. The labels and a file's name look like markup."""
    folder, random = tmp_path_factory.mktemp("report"), np.random.default_rng(5)
    labels = list(NAMES.values())
    drawn = [scenes.scene(random, tuple(NAMES)) for _ in range(4)]
    swapped, *right = drawn
    boxes = scenes.write_coco(folder, [(*swapped, labels[::-1])] + [(*s, labels) for s in right])
    content = json.loads(boxes.read_text())
    content["images"][0]["file_name"] = (folder / "1.png").rename(folder / FILE_NAME).name
    boxes.write_text(json.dumps(content))

    model = detector.Detector(box_model.model.renamed(NAMES)).with_threshold(0.4321)
    detector.evaluate(model, boxes=boxes, report=folder / "page.html", plot=folder / "plot.png")
    return model, boxes, folder / "page.html"


def shown(browser, within, *names):
    cells = (browser.texts(f"{within} [data-figure={name}]") for name in names)
    return [[int(text.replace(",", "")) for text in texts] for texts in cells]


def markers(browser):
    return browser.value("[...document.querySelectorAll('circle')].map((c) => c.outerHTML)")


def test_the_control_shows_the_counts_that_evaluation_gives(browser, evaluated):
    model, boxes, page = evaluated
    browser.open(page)
    places = []
    for keys, threshold in (("", 0.4321), (HOME, 0), (PAGE_UP * 9, 0.9), (END, 1)):
        browser.press("#threshold", keys)
        figures = detector.evaluate(model, boxes=boxes, threshold=threshold)
        assert browser.texts("#chosen") == [f"{threshold:g}"]
        expected = [[figures.detected], [figures.missed], [figures.false_alarms]]
        assert shown(browser, "#all", "detected", "missed", "alarms") == expected
        rows = figures.labels.values()
        expected = [[row.missed for row in rows], [row.false_alarms for row in rows]]
        assert shown(browser, "#labels", "missed", "alarms") == expected
        places.append(markers(browser))
    assert len(places[0]) == 3 and all(map(str.__ne__, places[0], places[-1]))
    assert browser.texts(".alarm.faded") == browser.texts(".alarm") != []
    browser.click("#reset")
    assert markers(browser) == places[0]
    assert browser.complaints() == []


def test_the_page_asks_for_nothing_but_itself(browser, evaluated):
    page = evaluated[2]
    browser.open(page)
    assert [url for url in browser.requests() if not url.startswith("data:")] == [page.as_uri()]
    assert browser.complaints() == []
    assert set(browser.value("[...document.images].map((each) => each.naturalWidth)")) == {160}


def test_names_and_labels_stay_text(browser, evaluated):
    browser.open(evaluated[2])
    assert browser.value("window.hit") is None
    assert browser.value("document.scripts.length") == 2
    assert set(browser.texts("#labels tbody th")) == set(NAMES.values())
    assert set(browser.texts("#confusions tbody th")) == set(NAMES.values())
    assert any(name.endswith(FILE_NAME) for name in browser.texts(".miss .file"))
    assert "wrong label" in browser.texts("#causes tbody th")


def test_the_page_fits_a_phone(browser, evaluated):
    browser.open(evaluated[2], width=360)
    assert browser.value("document.documentElement.scrollWidth") <= 360


def test_the_page_for_folders(browser, crop_model, crop_folders, tmp_path):
    random, page = np.random.default_rng(5), tmp_path / "page.html"
    figures = detector.evaluate(
        crop_model,
        positives=[scenes.crop(random), scenes.clutter(random, 32, 32)],
        negatives=[crop_folders / "test/neg", scenes.crop(random), scenes.scene(random)[0]],
        report=page,
    )
    browser.open(page)
    assert shown(browser, "#all", "missed", "alarms") == [[1], [figures.false_alarms]]
    assert browser.texts(".miss .file") == ["image 1"]
    assert set(browser.texts(".alarm:not(.faded) b")) == {"negative crop", "background"}
    browser.press("#threshold", HOME)
    assert shown(browser, "#all", "missed", "alarms") == [[0], [figures.negative_windows]]
    assert browser.complaints() == []
