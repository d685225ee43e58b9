"""Released keys keep their names and their order. New ones come after them."""

import pytest

DETECTION = "image label score x1 y1 x2 y2"
COCO = "image_id category_id bbox score file_name"
LABEL = (
    "ap50 ap75 ap ap_at_iou log_average_miss_rate objects detected missed false_alarms recall "
    "precision false_alarms_per_image"
)
BOXES = (
    f"{LABEL} threshold iou images ap_definition labels confusions labels_left_out skipped "
    "seen_in_training"
)
FOLDERS = (
    "threshold positives negative_windows detected missed false_alarms detection_rate "
    "false_alarm_rate precision auc equal_error_rate detection_rate_at skipped seen_in_training roc"
)
POINT = (
    "threshold objects detected missed false_alarms recall precision false_alarms_per_image "
    "false_alarm_rate"
)
MODEL = (
    "labels threshold trained_from training_images needs_colour support_vectors templates "
    "held_out settings"
)
TEMPLATE = (
    "label window object cell min_size max_size features classifier support_vectors mirrored "
    "fits_boxes"
)
HELD_OUT = (
    "label objects images windows recall precision false_alarms_per_image false_alarms_per_window "
    "ap"
)
COMPARED = "classifier detection_rate false_alarm_rate auc support_vectors seconds note"


def assert_starts_with(record, keys):
    assert list(record)[: len(keys.split())] == keys.split()


@pytest.mark.parametrize(("style", "keys"), [("json", DETECTION), ("coco", COCO)])
def test_detect(run, box_model_file, box_files, style, keys):
    assert_starts_with(run("detect", box_model_file, box_files[1], "--format", style).json[0], keys)


def test_the_csv_header(run, box_model_file, box_files):
    lines = run("detect", box_model_file, box_files[1], "--format", "csv").out.splitlines()
    assert_starts_with(lines[0].split(","), DETECTION)


def test_evaluate_on_boxes(run, box_model_file, box_files):
    figures = run("evaluate", box_model_file, "--boxes", box_files[1], "--json").json
    assert_starts_with(figures, BOXES)
    assert_starts_with(figures["labels"]["flag"], LABEL)


def test_evaluate_on_folders(run, crop_model_file, crop_folders):
    folders = "--pos", crop_folders / "test/pos", "--neg", crop_folders / "test/neg"
    figures = run("evaluate", crop_model_file, *folders, "--json").json
    assert_starts_with(figures, FOLDERS)
    assert_starts_with(figures["detection_rate_at"], "1e-4 1e-3 1e-2")
    assert_starts_with(figures["roc"], "false_alarm_rate detection_rate threshold")


def test_threshold(run, box_model_file):
    point = run("threshold", box_model_file, "--recall", 0.5, "-o", "copy.npz", "--json").json
    assert_starts_with(point, POINT)


def test_inspect(run, box_model_file):
    model = run("inspect", box_model_file, "--json").json
    assert_starts_with(model, MODEL)
    assert_starts_with(model["templates"][0], TEMPLATE)
    assert_starts_with(model["held_out"][0], HELD_OUT)


def test_compare(run, crop_folders, tmp_path):
    (tmp_path / "small.toml").write_text("object_cells = 16\nrounds = 0")
    folders = "--pos", crop_folders / "train/pos", "--neg", crop_folders / "train/neg"
    assert_starts_with(
        run("compare", *folders, "--config", "small.toml", "--json").json[0], COMPARED
    )
