from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from detector.datasets.annotations import read_annotations
from detector.teaching.marks import rows
from detector.teaching.matching import adopt_unmatched, discard_unmatched, unmatched_key
from detector.teaching.session import MARKS_NAME


def reopen(photos):
    with closing(photos.open()) as session:
        return session.marks()


def assert_on_their_objects(photos, marks):
    for name, image in marks.images.items():
        np.testing.assert_allclose(rows(image.boxes.values())[:, :4], photos.truth[name], atol=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_renumbered_photographs_keep_their_own_marks(photos, seed):
    photos.mark("0.png", "1.png", "2.png")
    random = np.random.default_rng(seed)
    for _ in range(3):
        photos.swap(*random.choice(list(photos.truth), 2, replace=False).tolist())
    marks = reopen(photos)
    assert (len(marks.list_done()), marks.unmatched) == (3, ())
    assert_on_their_objects(photos, marks)
    assert len(read_annotations(photos.folder / MARKS_NAME, strict=True).samples) == 3


def test_train_does_not_use_the_marks_of_another_photograph(photos, caplog):
    photos.mark("0.png", "1.png")
    photos.swap("0.png", "3.png")
    [sample] = read_annotations(photos.folder / MARKS_NAME).samples
    assert sample.image.name == "1.png"
    assert "0.png is not the photograph that was marked" in caplog.text


def test_marks_wait_for_a_photograph_that_comes_back_under_any_name(photos, tmp_path):
    before = photos.mark("0.png", "1.png")
    (photos.folder / "0.png").rename(tmp_path / "away.png")
    marks = reopen(photos)
    assert (list(marks.images), dict(marks.unmatched)) == (
        ["1.png"],
        {"0.png": before.images["0.png"]},
    )
    (photos.folder / "more").mkdir()
    (tmp_path / "away.png").rename(photos.folder / "more/back.png")
    marks = reopen(photos)
    assert (marks.images["more/back.png"], marks.unmatched) == (before.images["0.png"], ())


def test_a_copy_of_a_photograph_does_not_take_its_marks(photos):
    before = photos.mark("1.png")
    (photos.folder / "0.png").write_bytes((photos.folder / "1.png").read_bytes())
    assert reopen(photos) == before


def test_the_marks_of_a_changed_photograph_are_learned_only_once_the_user_says_so(photos):
    photos.mark("0.png", "1.png", "2.png")
    for name, size in (("0.png", (600, 240)), ("1.png", (120, 120))):
        Image.open(photos.folder / name).resize(size).save(photos.folder / name)
    with closing(photos.open()) as session:
        marks = session.marks()
        assert list(session.learner.job.marks.images) == ["2.png"]
    keys = [unmatched_key(*each) for each in marks.unmatched]
    adopted = adopt_unmatched(marks, keys, session.folder)
    photos.truth["0.png"] *= 2
    assert_on_their_objects(photos, adopted)
    assert (adopted.state("0.png"), list(dict(adopted.unmatched))) == ("done", ["1.png"])
    assert list(dict(discard_unmatched(marks, keys[:1]).unmatched)) == ["1.png"]


def test_an_edit_goes_to_the_photograph_that_was_on_show(photos, tmp_path):
    with closing(photos.open()) as session:
        moved, gone = ((photos.edit(name), session.photo(name)) for name in ("0.png", "2.png"))
        photos.swap("0.png", "1.png")
        (photos.folder / "2.png").rename(tmp_path / "away.png")
        session.edit("0.png", *moved)
        session.edit("2.png", *gone)
        assert list(session.marks().images) == ["1.png"]
        (tmp_path / "away.png").rename(photos.folder / "2.png")
        session.rescan()
        assert list(session.marks().images) == ["1.png", "2.png"]
        assert_on_their_objects(photos, session.marks())
