import pytest
from PIL import Image

import detector
from detector.geometry.overlap import best_iou
from detector.teaching import learner
from detector.teaching.marks import Edit, rows
from detector.teaching.rounds import Round
from detector.teaching.session import Session
from tests import scenes
from tests.browser import wait_until
from tests.teaching.helpers import settled


def shown(session, name):
    return rows([each.box for each in session.proposals(name) if each.score >= each.usual])


def test_one_box_gives_proposals_here_and_in_the_next_image_and_a_model(photos):
    with Session(photos.folder) as session:
        assert session.proposals("0.png") == []
        session.edit("0.png", photos.edit("0.png", 1))
        assert settled(session).is_saved
        assert (best_iou(photos.truth["0.png"], shown(session, "0.png")) > 0.5).tolist() == [
            0,
            1,
            1,
        ]
        following = session.suggestions.after("0.png", session.marks())
        assert best_iou(photos.truth[following], shown(session, following)).min() > 0.5
    assert detector.load(session.output).labels == ("target",)
    assert not session.is_model_behind()


def test_the_last_model_is_that_of_train_and_a_restart_begins_with_it(photos, monkeypatch):
    monkeypatch.setattr(learner, "_IDLE", 0)
    with Session(photos.folder) as session:
        for name in ("0.png", "1.png"):
            session.edit(name, photos.edit(name, done=True))
        wait_until(lambda: session.learner.activity == "idle")
    status = session.learner.status
    assert (status.error, status.model.model.settings.effort) == (None, "normal")
    image = photos.folder / "2.png"
    expected = detector.train(boxes=session.store.path).detect(image)
    scenes.assert_same(detector.load(session.output).detect(image), expected)
    again = Session(photos.folder)
    assert again.marks() == session.marks()
    assert len(shown(again, "2.png")) >= 3
    again.edit("2.png", photos.edit("2.png"))
    assert again.is_model_behind()


def test_a_failed_training_is_told_and_can_be_tried_again(photos, monkeypatch):
    with Session(photos.folder) as session:
        with monkeypatch.context() as patch:
            patch.setattr(Round, "run", lambda *arguments: 1 / 0)
            session.edit("0.png", photos.edit("0.png"))
            assert settled(session).error == "ZeroDivisionError: division by zero"
        session.retrain(is_deep=False)
        assert (settled(session).error, settled(session).model.labels) == (None, ("target",))


def test_deep_features_can_be_switched_on_and_off(photos, tiny_backbone, tmp_path):
    (config := tmp_path / "deep.toml").write_text(f"backbone = '{tiny_backbone}'")
    with Session(photos.folder, config=config, features="deep") as session:
        session.edit("0.png", photos.edit("0.png", done=True))
        assert settled(session).model.model.settings.is_deep
        session.retrain(is_deep=False)
        assert not settled(session).model.model.settings.is_deep


def test_existing_annotations_are_learned_and_left_as_they_are(tmp_path):
    scenes.write_boxes(tmp_path, 0, count=3)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with Session(tmp_path) as session:
        session.edit("1.png", Edit(remove=session.marks().images["1.png"].boxes))
        assert settled(session).model.labels == ("target", "flag")
    assert {path: path.read_bytes() for path in before} == before
    assert Session(tmp_path).marks().counts == {"target": 2, "flag": 2}


def test_the_marks_of_a_missing_or_resized_image_are_kept(photos):
    first = Session(photos.folder)
    for name in ("0.png", "1.png"):
        first.edit(name, photos.edit(name))
    (photos.folder / "0.png").unlink()
    Image.new("RGB", (50, 50)).save(photos.folder / "1.png")
    session = Session(photos.folder)
    session.edit("2.png", photos.edit("2.png"))
    with pytest.raises(detector.DetectorError, match="is 50×50, but was marked at 300×120"):
        session.edit("1.png", Edit())
    assert session.marks().counts == {"target": 9}


def test_no_file_of_the_user_is_taken_for_an_output(photos, box_model, tmp_path):
    box_model.save(model := tmp_path / "model.npz")
    coco = scenes.write_boxes(tmp_path / "coco", 0, count=1)
    for arguments, cause in (
        ({"output": model}, "the first box would replace it"),
        ({"output": photos.folder / "0.png"}, "is not a model"),
        ({"marks": coco}, "is left as it is"),
        ({"marks": tmp_path / "same", "output": tmp_path / "same"}, "a file each"),
    ):
        with pytest.raises(detector.DetectorError, match=cause):
            Session(photos.folder, **arguments)
