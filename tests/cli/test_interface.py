"""The flags and keys that the manual of 1.1.0 shows. Scripts that follow it must keep working."""

import pytest
from typer.main import get_command

from detector.cli.app import app

WORK = "--jobs -j --quiet -q"
BATCH = f"{WORK} --strict --scheduler"
SCAN = "--min-size --max-size --images"
DATA = f"{BATCH} {SCAN} --pos --neg --margin --boxes --split --label"
FLAGS = {
    "": "--version --install-completion",
    "demo": f"{WORK} --out",
    "data": f"{WORK} --images --split --json --draw --to -o",
    "teach": "-o --marks --boxes --config --features --rotation --port --no-browser --jobs -j",
    "train": (
        f"{DATA} -o --config --features --classifier --effort --tune --mirror --no-mirror "
        "--threshold --seed --rotation --backbone --partial --from --pixel-range"
    ),
    "detect": (
        f"{BATCH} {SCAN} --format --region --track --watch --threshold --exhaustive --draw "
        "--save-crops --save-yolo --save-voc --annotations"
    ),
    "count": f"{BATCH} {SCAN} --region --line --expect --format --watch --threshold --draw",
    "serve": f"{WORK} --host --port --token --max-megabytes --max-megapixels --queue",
    "evaluate": f"{DATA} --threshold --iou --exhaustive --json --plot --report --against",
    "threshold": (
        f"{DATA} --false-alarm-rate --false-alarms-per-image --precision --recall --value "
        "--count-error --per-label -o --json"
    ),
    "inspect": "--json --picture",
    "compare": f"{BATCH} --pos --neg --margin --config --features --tune --seed --json --plot",
    "svm train": "-s -t -d -g -r -c -m -e -h -b -w -v -q --jobs --max-iter",
    "svm predict": "-b -q --jobs",
    "svm scale": "-l -u -s -r",
}
OUTCOMES = "threshold skipped detected missed false_alarms precision"


def assert_has(record, keys):
    assert set(keys.split()) - set(record) == set()


@pytest.mark.parametrize("name", FLAGS)
def test_flags(name):
    command = get_command(app)
    for word in name.split():
        command = command.commands[word]
    assert_has([f for each in command.params for f in each.opts + each.secondary_opts], FLAGS[name])


@pytest.mark.parametrize(
    ("style", "keys"),
    [
        ("json", "image label score x1 y1 x2 y2"),
        ("coco", "image_id category_id bbox score file_name"),
    ],
)
def test_keys_of_detect(run, box_model_file, box_files, style, keys):
    assert_has(run("detect", box_model_file, box_files[1], "--format", style).json[0], keys)


def test_keys_of_data(run, box_files):
    keys = "format splits labels image_sizes suspicious duplicates warnings"
    assert_has(run("data", box_files[1], "--json").json, keys)


def test_keys_of_evaluate_on_boxes(run, box_model_file, box_files):
    figures = run("evaluate", box_model_file, "--boxes", box_files[1], "--json").json
    keys = (
        "ap50 ap75 ap ap_at_iou log_average_miss_rate objects detected missed false_alarms recall "
        "precision false_alarms_per_image count_error count_bias exact_counts"
    )
    assert_has(figures["labels"]["flag"], keys)
    assert_has(
        figures, f"{OUTCOMES} {keys} thresholds images confusions labels_left_out ap_definition"
    )


def test_keys_of_evaluate_on_folders(run, crop_model_file, crop_folders):
    folders = "--pos", crop_folders / "test/pos", "--neg", crop_folders / "test/neg"
    figures = run("evaluate", crop_model_file, *folders, "--json").json
    keys = "positives negative_windows detection_rate false_alarm_rate auc equal_error_rate"
    assert_has(figures, f"{OUTCOMES} {keys}")
    assert_has(figures["detection_rate_at"], "1e-4 1e-3 1e-2")
    assert_has(figures["roc"], "false_alarm_rate detection_rate threshold")
