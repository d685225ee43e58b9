import errno
import importlib.util
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from detector.runtime import code_cache, compiled

MODULE = """
from detector.constants import STEP

def stepped(x):
    return x + STEP
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """As a new run of a package whose constants.py has `step`: its result, and if it compiled."""
    monkeypatch.setattr(code_cache, "_PACKAGE", tmp_path)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "steps.py").write_text(MODULE)

    def start(step=1):
        (tmp_path / "constants.py").write_text(f"STEP = {step}")
        code_cache._hash_sources.cache_clear()
        code_cache._open_root.cache_clear()
        monkeypatch.setitem(sys.modules, "detector.constants", SimpleNamespace(STEP=step))
        spec = importlib.util.spec_from_file_location("steps", tmp_path / "steps.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        monkeypatch.setitem(sys.modules, "steps", module)
        function = compiled.compiled(module.stepped)
        return function(10), bool(function.stats.cache_misses)

    return start


DAMAGE = {
    "empty": lambda content: b"",
    "cut off": lambda content: content[: len(content) // 2],
    "zeros inside": lambda content: content[:60] + bytes(len(content) - 120) + content[-60:],
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_once(start, tmp_path, suffix, damage):
    start()
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [start(), start()] == [(11, True), (11, False)]


def test_a_change_in_an_imported_module_is_noticed(start):
    assert [start(1), start(1), start(2)] == [(11, True), (11, False), (12, True)]


def test_a_full_disk_neither_stops_a_run_nor_revives_old_code(start, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    start(1)
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", refuse)
    assert [start(2), start(2)] == [(12, True), (12, True)]


def test_the_dot_product_depends_on_its_intrinsics():
    runtime = Path(compiled.__file__).parent
    assert runtime / "tiles.py" in code_cache._find_imports(runtime / "products.py")


def test_versions_share_a_private_folder_from_which_only_unused_code_goes(start, tmp_path):
    assert [start(1), start(2), start(1)] == [(11, True), (12, True), (11, False)]
    root = tmp_path / "cache" / "detector"
    assert root.stat().st_mode & 0o777 == 0o700
    assert str(root.parent) == numba.config.CACHE_DIR  # as other users of numba set it
    for folder in root.iterdir():
        os.utime(folder, (0, 0))
    start(3)
    assert len(list(root.iterdir())) == 1


def test_an_edit_of_a_module_that_is_not_imported_compiles_nothing(start, tmp_path):
    start()
    (tmp_path / "cli.py").write_text("STEP = 5")
    assert start() == (11, False)
