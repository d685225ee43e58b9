from contextlib import closing
from threading import Event

import pytest

import detector
from detector.config import make_settings
from detector.geometry.overlap import best_iou
from detector.teaching import learner
from detector.teaching.edits import Edit
from detector.teaching.labels import rename_label
from detector.teaching.learning_curve import measure_learning_curve
from detector.teaching.marks import rows
from detector.teaching.rounds import Round
from detector.teaching.session import MODEL_NAME, Session
from tests import scenes
from tests.teaching.helpers import PINNED, Photos, settled, wait_until_idle


@pytest.fixture
def no_rest(monkeypatch):
    monkeypatch.setattr(learner, "_IDLE", 0)


def shown(session, name):
    return rows([each.box for each in session.proposals(name) if each.score >= each.usual])


def test_one_box_gives_proposals_here_and_in_the_next_image_and_a_model(photos):
    with photos.open() as session:
        assert session.proposals("0.png") == []
        session.edit("0.png", photos.edit("0.png", 1))
        assert settled(session).is_saved
        is_proposed = best_iou(photos.truth["0.png"], shown(session, "0.png")) > 0.5
        assert is_proposed.tolist() == [False, True, True]
        following = session.suggestions.after("0.png", session.marks())
        assert best_iou(photos.truth[following], shown(session, following)).min() > 0.5
    assert detector.load(session.output).labels == ("target",)
    assert not session.is_model_behind()


def test_the_last_model_is_that_of_train_and_a_restart_begins_with_it(photos, no_rest):
    photos.mark("0.png", "1.png")
    with photos.open() as session:
        assert wait_until_idle(session).model.signature.is_full
    image = photos.folder / "2.png"
    expected = detector.train(boxes=session.store.path, **PINNED).detect(image)
    scenes.assert_same(detector.load(session.output).detect(image), expected)
    with closing(photos.open()) as again:
        assert again.marks() == session.marks()
        assert len(shown(again, "2.png")) >= 3
        again.edit("2.png", photos.edit("2.png"))
        assert again.is_model_behind()


def test_its_own_model_is_replaced_only_after_a_change(photos, no_rest, tmp_path):
    photos.mark("0.png", "1.png", "2.png")
    with photos.open(effort="quick") as session:
        wait_until_idle(session)
    saved = session.output.read_bytes()
    photos.swap("0.png", "3.png")
    (photos.folder / "1.png").rename(tmp_path / "away.png")
    with Session(photos.folder) as session:  # with other settings, but none that were asked for
        wait_until_idle(session)
    assert session.output.read_bytes() == saved
    with photos.open(effort="quick") as session:
        session.change(lambda marks: rename_label(marks, "target", "ring"))
        wait_until_idle(session)
    assert detector.load(photos.folder / MODEL_NAME).labels == ("ring",)


@pytest.mark.parametrize("is_there_first", [True, False])
def test_a_model_from_elsewhere_is_never_replaced(photos, box_model, is_there_first):
    photos.mark("0.png")
    theirs = photos.folder / MODEL_NAME
    if is_there_first:
        box_model.save(theirs)
    with photos.open(effort="quick") as session:
        wait_until_idle(session)
        box_model.save(theirs)
        saved = theirs.read_bytes()
        session.edit("1.png", photos.edit("1.png"))
        wait_until_idle(session)
    assert (theirs.read_bytes(), session.output.name) == (saved, "detector-model-2.npz")
    with closing(photos.open()) as again:
        assert (again.output, again.is_model_behind()) == (session.output, False)
    again.store.path.unlink()  # other marks have no claim to it either
    with closing(photos.open()) as afresh:
        assert afresh.output.name == "detector-model-3.npz"


def test_a_quick_round_does_not_replace_a_clearly_better_full_model(photos, no_rest, monkeypatch):
    photos.mark("0.png", "1.png", "2.png")
    with photos.open() as session:
        full = wait_until_idle(session).model
        monkeypatch.setattr(learner, "_IDLE", 1000)
        monkeypatch.setattr(learner, "_CLEARLY_BETTER", -1)
        session.edit("3.png", photos.edit("3.png", 1))
        assert settled(session).model is full
        monkeypatch.setattr(learner, "_CLEARLY_BETTER", 1)
        session.edit("3.png", photos.edit("3.png", 2))
        assert not settled(session).model.signature.is_full


def test_quick_rounds_take_a_network_after_a_full_round_has(
    photos, no_rest, tiny_backbone, monkeypatch
):
    def run(plan, *arguments):
        if is_quick := plan.settings.effort == "quick":
            backbones.append(plan.settings.backbone)
        method = {"features": "hog"} if is_quick else {"backbone": tiny_backbone}
        settings = make_settings(effort="quick", **method)
        return run_round(Round(plan.marks, settings, plan.labels), *arguments)

    backbones, run_round = [], Round.run
    monkeypatch.setattr(Round, "run", run)
    photos.mark("0.png")
    with Session(photos.folder) as session:
        wait_until_idle(session)
        session.edit("1.png", photos.edit("1.png"))
        wait_until_idle(session)
    assert backbones == [None, "fast"]


def test_the_learning_curve_is_scored_on_images_that_neither_model_saw(tmp_path, monkeypatch):
    photos, trained, run = Photos(tmp_path / "photos", 6), [], Round.run
    monkeypatch.setattr(Round, "run", lambda *a: trained.append(set(a[0].marks.images)) or run(*a))
    plan = Round.of(photos.mark(*photos.truth), detector.Settings(), False).quick()
    curve = measure_learning_curve(plan, photos.folder, Event())
    assert (curve.images, list(map(len, trained))) == ((2, 4), [2, 4] * 3)
    assert sorted(n for more in trained[1::2] for n in photos.truth.keys() - more) == [
        *photos.truth
    ]
    assert min(curve.ap50) > 0.8


def test_a_failed_training_is_told_and_can_be_tried_again(photos, monkeypatch):
    with photos.open() as session:
        with monkeypatch.context() as patch:
            patch.setattr(Round, "run", lambda *arguments: 1 / 0)
            session.edit("0.png", photos.edit("0.png"))
            assert settled(session).error == "ZeroDivisionError: division by zero"
        session.retrain()
        status = settled(session)
        assert (status.error, status.model.detector.labels) == (None, ("target",))


def test_deep_features_can_be_asked_for(photos, tiny_backbone):
    with photos.open(backbone=tiny_backbone, features="deep", effort="quick") as session:
        session.edit("0.png", photos.edit("0.png", done=True))
        assert settled(session).model.detector.model.has_network


def test_existing_annotations_are_learned_and_left_as_they_are(tmp_path):
    scenes.write_boxes(tmp_path, 0, count=3)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with Session(tmp_path, **PINNED) as session:
        session.edit("1.png", Edit(remove=dict(session.marks().images["1.png"].boxes)))
        assert settled(session).model.detector.labels == ("target", "flag")
    assert {path: path.read_bytes() for path in before} == before
    with closing(Session(tmp_path)) as again:
        assert (again.marks().counts, again.importable) == ({"target": 2, "flag": 2}, 0)


def test_no_file_of_the_user_is_taken_for_an_output(photos, tmp_path):
    coco = scenes.write_boxes(tmp_path / "coco", 0, count=1)
    for arguments, cause in (
        ({"output": photos.folder / "0.png"}, "is not a model"),
        ({"marks": coco}, "is left as it is"),
        ({"marks": tmp_path / "same", "output": tmp_path / "same"}, "a file each"),
    ):
        with pytest.raises(detector.DetectorError, match=cause):
            photos.open(**arguments)
