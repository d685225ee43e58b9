from detector.wording import span


def test_a_score_near_1_is_not_shown_as_1():
    assert [span([each]) for each in (0.43219, 0.99996, 1.0)] == ["0.4322", "0.99996", "1"]
