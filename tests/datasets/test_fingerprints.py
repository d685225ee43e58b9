from detector.datasets.fingerprints import warn_of_overlap
from detector.datasets.folders import read_folder
from tests.files import noise, save_image


def test_a_copy_under_another_name_is_noticed(tmp_path, caplog):
    for name, seed in [("pos/a", 1), ("pos/b", 2), ("neg/a", 3), ("neg/copy", 2)]:
        save_image(tmp_path / f"{name}.png", seed=seed)
    positives, negatives = read_folder(tmp_path / "pos"), read_folder(tmp_path / "neg")
    assert warn_of_overlap(negatives, positives, "folders") == [str(tmp_path / "neg/copy.png")]
    assert "1 image in both folders" in caplog.text


def test_arrays_differ_by_content_and_shape(caplog):
    pixels = noise(4, 6)
    others = read_folder([pixels.reshape(6, 4), noise(4, 6, seed=1)])
    assert warn_of_overlap(read_folder([pixels]), others, "lists") == []
    assert not caplog.text
    assert warn_of_overlap(read_folder([pixels]), read_folder([pixels / 255]), "lists")
