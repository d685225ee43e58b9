"""The choice between methods."""

import numpy as np
import pytest
from typer.testing import CliRunner

import detector
from detector.cli.app import app
from detector.config import make_settings
from detector.errors import DownloadError
from detector.networks import building
from detector.training import race
from detector.training.inputs import read_box_set
from detector.training.matches import Matches
from detector.training.methods import list_methods
from tests import parts

pytestmark = pytest.mark.usefixtures("racing")

HOG, ROTATED, FAST, ACCURATE = "HOG", "HOG at any angle", "backbone fast", "backbone accurate"


def read(boxes, **settings):
    settings = make_settings(**settings)
    return read_box_set(boxes, None, None, None, [], settings, False), settings


@pytest.fixture
def fetched(monkeypatch):
    """The names of the backbones that training asked for, none of which can be had."""
    names = []

    def fail(name):
        names.append(name)
        raise DownloadError("no network")

    monkeypatch.setattr(building, "build_backbone", fail)
    return names


@pytest.fixture(scope="module")
def upright_keys(tmp_path_factory):
    """Upright boxes around keys that lie at any angle."""
    return parts.write_csv(tmp_path_factory.mktemp("keys"), parts.scenes(0, 40), upright=True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [HOG, FAST, ACCURATE]),
        ({"effort": "quick"}, [HOG, FAST]),
        ({"features": "hog"}, [HOG]),
        ({"features": "deep"}, [FAST, ACCURATE]),
        ({"backbone": "accurate"}, [ACCURATE]),
        ({"features": "hog,deep", "backbone": "fast"}, [HOG, FAST]),
        ({"features": "hog", "rotation": "any"}, [ROTATED, HOG]),
    ],
)
def test_a_setting_pins_its_choice(box_files, settings, expected):
    assert [each.name for each in list_methods(*read(box_files[0], **settings))] == expected


def test_rotated_annotations_ask_every_method_for_angles(turned_files):
    methods = list_methods(*read(turned_files[0]))
    assert [(m.name, m.settings.rotation) for m in methods] == [
        *((name, 180) for name in (ROTATED, FAST, ACCURATE)),
        (HOG, 0),
    ]
    assert not any(m.settings.rotation for m in list_methods(*read(turned_files[0], rotation=0)))


def run_with(monkeypatch, boxes, merits, **settings):
    """Race with made-up results: for each method, the share of each label that it finds."""

    def run_trial(method, few):
        matches = {}
        for label, share in zip(few.labels, merits[method.name], strict=True):
            hits = np.where(np.arange(100) < 100 * share, 1.0, -np.inf)
            matches[label] = Matches(hits, np.ones(100), np.empty(0))
        return race.Trial(method, matches, 1.0)

    monkeypatch.setattr(race, "_run_trial", run_trial)
    result = race.run_race(*read(boxes, **settings))
    return [t.method.name for t in result.trials], {m.name: v for m, v in result.winners.items()}


@pytest.mark.parametrize(
    ("merits", "winners"),
    [
        ({HOG: (0.97, 0.96)}, {HOG: ["target", "flag"]}),
        ({HOG: (0.8, 0.8), FAST: (0.6, 0.6)}, {HOG: ["target", "flag"]}),
        ({HOG: (0.8, 0.8), FAST: (0.81, 0.81), ACCURATE: (0.83, 0.83)}, {HOG: ["target", "flag"]}),
        ({HOG: (0.3, 0.3), FAST: (0.6, 0.6), ACCURATE: (0.62, 0.62)}, {FAST: ["target", "flag"]}),
        (
            {HOG: (0.3, 0.7), FAST: (0.6, 0.6), ACCURATE: (0.7, 0.68)},
            {ACCURATE: ["target", "flag"]},
        ),
        (
            {HOG: (0.1, 0.1), FAST: (0.18, 0.18), ACCURATE: (0.2, 0.2)},
            {ACCURATE: ["target", "flag"]},
        ),
        (
            {HOG: (0.9, 0.1), FAST: (0.5, 0.8), ACCURATE: (0.5, 0.8)},
            {HOG: ["target"], FAST: ["flag"]},
        ),
    ],
)
def test_a_slower_method_is_tried_and_kept_only_if_it_pays(monkeypatch, box_files, merits, winners):
    assert run_with(monkeypatch, box_files[0], merits) == (list(merits), winners)


def test_a_label_that_fails_at_any_angle_is_left_upright(monkeypatch, box_files):
    merits, pinned = {ROTATED: (0.9, 0), HOG: (0.95, 0.9)}, {"features": "hog", "rotation": "any"}
    _, winners = run_with(monkeypatch, box_files[0], merits, **pinned)
    assert winners == {ROTATED: ["target"], HOG: ["flag"]}


def test_nothing_is_fetched_where_hog_is_good(box_files, fetched, caplog):
    with caplog.at_level("INFO", "detector"):
        model = detector.train(boxes=box_files[0], effort="quick")
    assert not (fetched or model.model.has_network)
    assert caplog.messages[-1].splitlines()[1].split()[::4] == [HOG, "all"]


def test_offline_training_goes_on_with_hog(box_files, fetched, monkeypatch, caplog):
    monkeypatch.setattr(race, "GOOD_AP50", 2)
    assert detector.train(boxes=box_files[0], rounds=0).labels == ("target", "flag")
    assert [each for each in caplog.messages if "download" in each] == [
        "Not tried: the backbone fast, since it could not be downloaded."
    ]
    with pytest.raises(DownloadError):
        detector.train(boxes=box_files[0], features="deep")


def test_labels_of_two_methods_make_one_model(box_files, tiny_backbone, monkeypatch):
    def split(trials, labels):
        return {trial.method: [label] for trial, label in zip(trials, labels, strict=True)}

    monkeypatch.setattr(race, "GOOD_AP50", 2)
    monkeypatch.setattr(race, "_choose_winners", split)
    settings = {"features": "HOG, deep", "backbone": tiny_backbone, "effort": "quick"}
    model = detector.train(boxes=box_files[0], **settings)
    assert [bool(each.window.network) for each in model.model.templates] == [False, True]
    assert detector.evaluate(model, boxes=box_files[1]).ap50 > 0.95


def test_rotation_is_chosen_from_upright_boxes_and_exports_them(upright_keys, fetched, tmp_path):
    model = detector.train(boxes=upright_keys, effort="quick")
    assert model.detect(parts.scenes(1, 1)[0][0]).angles is not None
    model.save(tmp_path / "model.npz")
    image = next(upright_keys.parent.rglob("*.png"))
    arguments = "detect", tmp_path / "model.npz", image, "--save-yolo", tmp_path / "out"
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    assert len((tmp_path / "out" / f"{image.stem}.txt").read_text().split()) == 5


def test_a_setting_that_a_method_cannot_take_is_an_error_in_a_trial_too(turned_files):
    with pytest.raises(detector.DetectorError, match="Rotation does not work"):
        detector.train(boxes=turned_files[0], rotation=9, features="pixels")
