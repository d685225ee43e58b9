import threading

import detector
from detector.training import trials


def test_large_folds_take_turns_and_give_the_same_model(
    box_files, box_model, tmp_path, monkeypatch
):
    fit, threads = trials.fit_classifier, set()

    def watched(*arguments):
        threads.add(threading.current_thread())
        return fit(*arguments)

    monkeypatch.setattr(trials, "fit_classifier", watched)
    monkeypatch.setattr(trials, "_MANY_EXAMPLES", 0)
    detector.train(boxes=box_files[0], jobs=2).save(tmp_path / "turns.npz")
    box_model.save(tmp_path / "together.npz")
    assert threads == {threading.current_thread()}
    assert (tmp_path / "turns.npz").read_bytes() == (tmp_path / "together.npz").read_bytes()
