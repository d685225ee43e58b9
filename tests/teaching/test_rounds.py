from detector.config import make_settings
from detector.teaching.edits import Edit
from detector.teaching.marks import Box, Marks
from detector.teaching.rounds import Round
from tests.teaching.helpers import apply


def marked(*labels, images=1, angle=0):
    marks, boxes = Marks(), tuple(Box(5, 5, 20, 10, angle, label) for label in labels)
    for number in range(images):
        marks = apply(Edit.of(boxes), name=f"{number}.png", marks=marks)
    return marks


def test_turned_boxes_switch_rotation_on_where_that_is_allowed():
    def rotation(angle, may_turn=True, **settings):
        marks = marked("key", angle=angle)
        return Round.of(marks, make_settings(**settings), may_turn).settings.rotation

    assert rotation(30) == rotation(-100) == rotation(30, features="deep") == 180
    assert rotation(0) == rotation(90) == rotation(30, False)
    assert not rotation(0)


def test_quick_rounds_pin_what_the_user_left_open_and_full_rounds_pin_nothing():
    full = Round.of(marked("key", images=50), make_settings(), True)
    assert full.settings == make_settings()
    for plan in (full.quick(), full.first(None)):
        assert plan.settings == make_settings(features="hog", rotation=0, effort="quick")
    assert full.quick(True).settings == make_settings(backbone="fast", rotation=0, effort="quick")
    chosen = make_settings(features="pixels", rotation=30)
    quick = Round.of(marked("key"), chosen, False).quick(True)
    assert quick.settings == make_settings(chosen, effort="quick")


def test_a_new_label_is_learned_first_alone_and_from_a_few_images(box_model):
    full = Round.of(marked("target", "flag", "key", images=50), make_settings(), True)
    first = full.first(box_model)
    assert (first.labels, first.start_from, first.settings.effort) == (["key"], box_model, "quick")
    assert len(first.marks.images) < 5


def test_a_label_that_is_gone_is_not_carried_over(box_model):
    first = Round.of(marked("target", "key", images=50), make_settings(), True).first(box_model)
    assert (first.labels, first.start_from) == (["target", "key"], None)


def test_there_is_no_first_round_where_it_would_save_nothing(box_model):
    assert Round.of(marked("key"), make_settings(), True).first(None) is None
    assert not Round.of(marked("target", "flag", images=50), make_settings(), True).first(box_model)
