import json
import shlex
import shutil
from base64 import b64decode
from datetime import date
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import detector
from detector.wording import percent, signed
from tests import scenes

HOME, END, LEFT, PAGE_UP = "\ue011", "\ue010", "\ue012", "\ue00e"
NAMES = {
    "target": "</script><script>hit=1</script>",
    "flag": '"><img src=x onerror=hit=1> $\\x{{7}}$',
}
SCORES = [0.9999991, 0.999998, 0.9, 0.004, 0.003, 0.00123, 0.001, 2e-5, 1.234e-7, 1e-9]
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

    model = folder / "a model's file.npz"
    detector.Detector(box_model.model.renamed(NAMES)).with_threshold(0.4321).save(model)
    detector.evaluate(model, boxes=boxes, report=folder / "page.html", plot=folder / "plot.png")
    return model, boxes, folder / "page.html"


@pytest.fixture(scope="module")
def many_misses(box_model, tmp_path_factory):
    """Sixty targets that are marked but not there, in three files, and a flag that is."""
    folder, random = tmp_path_factory.mktemp("many"), np.random.default_rng(1)
    marks = [[x, y, x + 8, y + 8] for x in range(0, 100, 20) for y in range(0, 80, 20)]
    empty = [(scenes.clutter(random), marks, ["target"] * 20) for _ in range(3)]
    boxes = scenes.write_coco(folder, [*empty, (*scenes.scene(random, ["flag"]), ["flag"])])
    detector.evaluate(box_model, boxes=boxes, report=folder / "page.html")
    return folder / "page.html"


@pytest.fixture(scope="module")
def crowded_scores(tmp_path_factory):
    """The page of predictions that are all right, with scores that crowd near 0 and near 1."""
    boxes = np.array([[x, 10.0, x + 9, 20] for x in range(0, 10 * len(SCORES), 10)])
    found = detector.Detections(boxes, np.array(SCORES), np.full(len(SCORES), "object"))
    page, image = tmp_path_factory.mktemp("crowded") / "page.html", np.zeros((30, 100), np.uint8)
    detector.evaluate(predictions=[found], boxes=[boxes], images=[image], report=page)
    return page


def shown(browser, within, *names):
    cells = (browser.texts(f"{within} [data-metric={name}]") for name in names)
    return [[int(text.replace(",", "")) for text in texts] for texts in cells]


def markers(browser):
    return browser.value("[...document.querySelectorAll('.point')].map((c) => c.outerHTML)")


def choose(browser, selector, text):
    options = browser.texts(f"{selector} option")
    browser.click(f"{selector} option:nth-child({options.index(text) + 1})")


def assert_shows(browser, figures):
    rows = figures.labels.values()
    expected = [[row.missed for row in rows], [row.false_alarms for row in rows]]
    assert shown(browser, "#labels", "missed", "falsePositives") == expected
    assert len(browser.visible("#misses .card")) == figures.missed
    assert sum(map(int, browser.visible("#misses .causes td:nth-child(2)"))) == figures.missed
    cells = [str(count or "") for row in figures.confusion_matrix for count in row]
    assert browser.texts("#confusions tbody td") == cells
    assert browser.texts("#labels [data-metric=exact]") == [percent(r.exact_counts) for r in rows]
    assert browser.texts("#all [data-metric=exact]") == [percent(figures.exact_counts)]
    assert browser.texts("#all [data-metric=bias]") == [signed(figures.count_bias)]


def type_threshold(browser, text):
    browser.click("#value")
    browser.type("Control+a", *text, "Enter")


def rectangle(browser, selector):
    return browser.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")


def test_everything_follows_the_control(each_browser, evaluated):
    browser, (model, boxes, page) = each_browser, evaluated
    browser.open(page)
    places, thresholds = [], []
    for keys in ("", HOME, PAGE_UP * 7, END + LEFT, END):
        browser.press("#threshold", keys)
        thresholds.append(threshold := float(*browser.texts("#chosen")))
        figures = detector.evaluate(model, boxes=boxes, threshold=threshold)
        expected = [[figures.detected], [figures.missed], [figures.false_alarms]]
        assert shown(browser, "#all", "detected", "missed", "falsePositives") == expected
        assert_shows(browser, figures)
        if threshold >= 0.01:  # the faintest are not listed
            assert len(browser.visible("#false-positives .card")) == figures.false_alarms
        places.append(markers(browser))
    assert [*thresholds[:2], thresholds[-1]] == [0.4321, 0, 1] and len(set(thresholds)) == 5
    assert len(places[0]) == 3 and all(map(str.__ne__, places[0], places[-1]))
    browser.click("#reset")
    assert markers(browser) == places[0]
    assert browser.complaints() == []


def test_the_slider_stops_wherever_the_curve_moves(each_browser, crowded_scores):
    browser = each_browser
    browser.open(crowded_scores)
    browser.press("#threshold", HOME)
    detected = []
    while browser.texts("#chosen") != ["1"]:
        detected += shown(browser, "#all", "detected")[0]
        browser.type("Right")
    assert set(detected) == set(range(1, len(SCORES) + 1))


def test_a_threshold_can_be_typed(each_browser, crowded_scores):
    browser = each_browser
    browser.open(crowded_scores)
    for text, taken in (("0.00123", 0.00123), ("1.23456e-7", 1.23e-7), ("0.999997", 0.999997)):
        type_threshold(browser, text)
        assert float(*browser.texts("#chosen")) == taken
        assert shown(browser, "#all", "detected") == [[sum(each >= taken for each in SCORES)]]
    type_threshold(browser, "7")
    assert browser.texts("#chosen") == ["0.999997"]


def test_a_threshold_can_be_picked_on_the_roc(each_browser, crowded_scores):
    browser = each_browser
    browser.open(crowded_scores)
    plot = rectangle(browser, ".plot")
    browser.mouse((plot["left"] + 2, plot["bottom"] - 0.7 * plot["height"]), "down", "up")
    assert browser.texts("#all [data-metric=recall]") == ["70.0%"]
    assert browser.visible("#store") == []  # there is no model to store it in


def test_paper_says_which_label_its_metrics_and_cards_are_of(browser, many_misses):
    browser.open(many_misses)
    assert set(browser.texts(".scope, .filtered")) == {""}
    choose(browser, "#label", "flag")
    choose(browser, "#of-label", "target")
    with browser.medium("print"):
        assert browser.visible("#control .scope, #charts .scope") == ["for flag only"] * 4
        assert browser.visible("#misses .filtered") == [", only those of target"]
        assert browser.visible("#chosen") != []


@pytest.mark.parametrize(("width", "height"), [(1280, 600), (360, 640)])
def test_the_worst_label_is_on_the_first_screen(each_browser, many_misses, width, height):
    each_browser.open(many_misses, width, height)
    assert each_browser.visible("#worst dd") == ["target", "AP50 0.000, on 60 objects"]
    assert rectangle(each_browser, "#worst")["bottom"] < height


def test_a_card_of_a_wrong_label_names_both_labels(browser, evaluated):
    browser.open(evaluated[2])
    names = list(NAMES.values())
    for gallery, words in (("#misses", "found as"), ("#false-positives", "on")):
        cards = (browser.visible(f"{gallery} {part}") for part in (".label", ".reason"))
        assert set(zip(*cards, strict=True)) == {
            (own, f"wrong label {words} {other}") for own, other in (names, names[::-1])
        }


def test_against_shows_both_and_what_only_one_finds(each_browser, evaluated, tmp_path):
    browser, (model, boxes, _) = each_browser, evaluated
    annotated = json.loads(boxes.read_text())["annotations"]
    other, page = tmp_path / "<b>other.json", tmp_path / "page.html"
    other.write_text(json.dumps([each | {"score": 0.9} for each in annotated[:5]]))
    figures = detector.evaluate(model, boxes=boxes, against=other, report=page)
    assert (len(figures.gained), len(figures.lost)) == (3, 2)
    browser.open(page)
    assert browser.texts("#against thead th") == [str(model), str(other)]
    precisions = [f"{each.ap50:.3f}" for each in (figures, figures.against)]
    assert browser.texts("#against tbody tr:nth-child(2) td") == precisions
    assert len(browser.visible("polyline.other")) == 3
    for _ in range(2):
        assert len(browser.visible("#gained .card g.found")) == 3
        assert browser.visible("#lost .card b") == ["wrong label"] * 2
        browser.press("#threshold", END)
    assert browser.complaints() == []


def test_against_on_folders(browser, crop_model, tmp_path):
    random, page = np.random.default_rng(5), tmp_path / "page.html"
    data = {"positives": [scenes.crop(random)], "negatives": [scenes.clutter(random, 32, 32)]}
    detector.evaluate(crop_model, against=crop_model.with_threshold(1), report=page, **data)
    browser.open(page)
    assert browser.visible("#gained .file") == ["image 0"] and browser.visible("#lost .card") == []


def test_the_commands_store_each_labels_threshold(browser, evaluated, tmp_path, run):
    model, boxes, page = evaluated
    browser.open(page)
    choose(browser, "#label", NAMES["flag"])
    type_threshold(browser, "0.999999")
    copy = shutil.copy(model, tmp_path / "copy.npz")
    for line in browser.texts("#command")[0].splitlines():
        program, command, named, *options = shlex.split(line)
        assert (program, named) == ("detector", str(model))
        run(command, copy, *options)
    assert detector.load(copy).thresholds == {NAMES["target"]: 0.4321, NAMES["flag"]: 0.999999}
    assert_shows(browser, detector.evaluate(copy, boxes=boxes))


def test_a_card_opens_its_whole_photograph(each_browser, evaluated):
    browser = each_browser
    browser.open(evaluated[2])
    browser.click("#misses .card:not([hidden]) .picture")
    [caption] = browser.visible(".photograph figcaption :first-child")
    assert caption.endswith(FILE_NAME)
    assert set(browser.visible(".photograph .true text")) == set(NAMES.values())
    assert len(browser.visible(".photograph g.found")) == 2
    browser.type("Escape")
    assert browser.visible(".photograph") == []


def test_galleries_say_how_many_there_are_and_can_be_filtered(each_browser, many_misses):
    browser = each_browser

    def counts():
        return browser.texts("#misses .count")[0], len(browser.visible("#misses .card"))

    browser.open(many_misses)
    assert counts() == ("48 of 60", 48)
    browser.click("#misses .more")
    assert counts() == ("60 of 60", 60)
    browser.press("#of-file", "2.PNG")
    assert counts() == ("20 of 20", 20)
    for control, nothing, everything in (
        ("#of-label", "flag", "target"),
        ("#of-cause", "low score", "never found"),
    ):
        choose(browser, control, nothing)
        assert counts() == ("0 of 0", 0)
        choose(browser, control, everything)
        assert counts() == ("20 of 20", 20)


def test_the_page_says_what_it_has_no_room_for(browser, box_model, many_misses, monkeypatch):
    monkeypatch.setattr("detector.reporting.report.box_galleries.MOST_CARDS", 30)
    monkeypatch.setattr("detector.reporting.report.box_galleries.MOST_PHOTOGRAPHS", 1)
    page = many_misses.with_name("short.html")
    detector.evaluate(box_model, boxes=page.with_name("boxes.json"), report=page)
    browser.open(page)
    assert browser.visible("#misses .unlisted span") == ["30 of 60"]
    assert len(browser.texts(".photograph")) == 1
    assert len(browser.visible("#misses .picture:disabled")) == 20
    assert browser.value("[...document.images].every((each) => each.naturalWidth > 0)")
    thumbnail = browser.value("document.querySelector('#misses .picture:disabled img').src")
    assert np.mean(Image.open(BytesIO(b64decode(thumbnail.partition(",")[2])))) > 30


def test_the_worst_label_is_marked_and_the_table_sorts(browser, many_misses):
    browser.open(many_misses)
    assert browser.texts("#labels th:has(mark) span") == ["target"]
    for order in (["flag", "target"], ["target", "flag"]):
        browser.click("#labels th:nth-child(9) button")
        assert browser.texts("#labels th span") == order
    browser.click("#labels th:first-child button")
    browser.press("#threshold", END)
    assert shown(browser, "#labels", "missed") == [[1, 60]]


def test_the_order_of_the_table_follows_the_threshold(each_browser, evaluated):
    browser = each_browser
    browser.open(evaluated[2])
    browser.click("#labels th:nth-child(9) button")
    for name in NAMES.values():
        browser.click("#reset")
        choose(browser, "#label", name)
        browser.press("#threshold", END)
        assert browser.texts("#labels th span")[-1] == name


def test_the_page_names_its_model_data_and_date(browser, evaluated):
    model, boxes, page = evaluated
    browser.open(page)
    named, data, day = browser.texts("#origin dd")
    assert named.startswith(str(model)) and data == str(boxes)
    assert (date.today() - date.fromisoformat(day)).days in (0, 1)


def test_the_page_shows_its_options_and_what_is_not_scored(browser, evaluated, tmp_path):
    model, boxes, _ = evaluated
    page = tmp_path / "page.html"
    detector.evaluate(model, boxes=boxes, labels=NAMES["flag"], max_size=90, report=page)
    browser.open(page)
    assert browser.texts("#origin dd")[2] == "--max-size 90"
    assert set(browser.texts(".photograph .unscored")) == {NAMES["target"]}
    assert "--per-label" in browser.texts("#command")[0]


def test_the_page_says_the_same_without_scripts(browser, evaluated):
    parts = "[data-metric], .count, th, td, .card b, .card .file, .found, polyline"
    browser.open(evaluated[2])
    expected = browser.visible(parts), markers(browser)
    with browser.without_scripts():
        browser.open(evaluated[2])
        assert browser.visible("input, select, #store") == []
        assert browser.visible("#chosen") == ["0.4321"]
        assert (browser.visible(parts), markers(browser)) == expected
        assert all(browser.visible("[data-metric]"))
        browser.click("#misses .card:not([hidden]) .picture")
        assert len(browser.visible(".photograph")) == 1


def test_the_page_asks_for_nothing_but_itself(browser, evaluated):
    page = evaluated[2]
    browser.open(page)
    assert [url for url in browser.requests() if not url.startswith("data:")] == [page.as_uri()]
    assert browser.complaints() == []


def test_names_and_labels_stay_text(browser, evaluated):
    browser.open(evaluated[2])
    assert browser.value("window.hit") is None
    assert browser.value("document.scripts.length") == 2
    assert set(browser.texts("#labels th span")) == set(NAMES.values())
    assert set(browser.texts("#confusions tbody th")) == {*NAMES.values(), "background"}
    assert any(name.endswith(FILE_NAME) for name in browser.texts("#misses .file"))
    assert "wrong label" in browser.visible("#misses .causes tbody th")


@pytest.mark.parametrize(("medium", "width"), [("screen", 360), ("print", 680)])
def test_every_column_shows_on_a_phone_and_on_paper(browser, evaluated, medium, width):
    with browser.medium(medium):
        browser.open(evaluated[2], width=width)
        assert len(browser.visible("#labels td")) == 2 * 10
        cells = "[...document.querySelectorAll('td, th, .card, pre')]"
        assert max(browser.value(f"{cells}.map((c) => c.getBoundingClientRect().right)")) <= width
        assert browser.value("document.documentElement.scrollWidth") <= width
        if medium == "print":
            style = "getComputedStyle(document.querySelector('.card')).breakInside"
            assert browser.value(style) == "avoid"
            assert browser.visible("input, select") == []


def test_the_page_for_folders(browser, crop_model, crop_folders, tmp_path):
    random, page = np.random.default_rng(5), tmp_path / "page.html"
    figures = detector.evaluate(
        crop_model,
        positives=[scenes.crop(random), scenes.clutter(random, 32, 32)],
        negatives=[crop_folders / "test/neg", scenes.crop(random), scenes.scene(random)[0]],
        report=page,
    )
    browser.open(page)
    assert shown(browser, "#all", "missed", "falsePositives") == [[1], [figures.false_alarms]]
    assert browser.visible("#misses .file") == ["image 1"]
    assert set(browser.visible("#false-positives .card b")) == {"negative crop", "background"}
    assert all(text.startswith("score ") for text in browser.visible("#false-positives .score"))
    assert browser.texts(".tile dt")[2:] == ["Detection rate"] * 3
    assert "--exhaustive" not in page.read_text("utf-8")
    browser.press("#threshold", HOME)
    assert shown(browser, "#all", "missed", "falsePositives") == [[0], [figures.negative_windows]]
    assert browser.complaints() == []
