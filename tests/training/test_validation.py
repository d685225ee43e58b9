import threading

import numpy as np

import detector
from detector.detection.forward import forward
from detector.training import dataset, fit
from detector.training.fit import default_recipe, fit_templates
from detector.training.validation import LOWEST_CLASSIFIED, cross_validate
from tests import scenes


def test_validation_finds_in_its_fold_what_the_forward_pass_finds(flags, cache):
    task = cache, default_recipe(cache)
    [template], ([result], _) = fit_templates([task], without=2), cross_validate([task], flags)
    template = template.with_generator(low_threshold=LOWEST_CLASSIFIED)
    assert set(result.found) == set(flags.sources)
    for source in (source for source in flags.sources if source.fold == 2):
        [direct] = forward(source.pyramid([template.window]), [template])
        found = result.found[source]
        assert found.decisions.max() == direct.decisions.max()
        assert set(found.decisions) <= set(direct.decisions)


def test_large_folds_take_turns_and_give_the_same_model(
    box_files, box_model, tmp_path, monkeypatch
):
    fit_kernel, threads = fit.fit_kernel_machine, set()

    def watched(*arguments):
        threads.add(threading.current_thread())
        return fit_kernel(*arguments)

    monkeypatch.setattr(fit, "fit_kernel_machine", watched)
    monkeypatch.setattr(fit, "_MANY_EXAMPLES", 0)
    detector.train(boxes=box_files[0], jobs=2).save(tmp_path / "turns.npz")
    box_model.save(tmp_path / "together.npz")
    assert threads == {threading.current_thread()}
    assert (tmp_path / "turns.npz").read_bytes() == (tmp_path / "together.npz").read_bytes()


def test_a_rare_label_is_held_out_among_many_folds(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "_SCENES_IN_FOLD", 1)
    random = np.random.default_rng(0)
    drawn = scenes.targets(5) + [(scenes.clutter(random), np.empty((0, 4)), []) for _ in range(8)]
    assert scenes.trained_on(tmp_path, drawn, rounds=0).model.held_out[0].objects == 4


def test_copies_of_an_image_count_once(tmp_path):
    drawn = [(image + shade, *rest) for image, *rest in scenes.targets(8) for shade in range(3)]
    [held_out] = scenes.trained_on(tmp_path, drawn, rounds=0).model.held_out
    assert (held_out.objects, held_out.distinct_objects, held_out.training_objects) == (24, 8, 24)
