import numpy as np
import pytest
from fontTools.ttLib import TTFont

from detector.visualisation import captions
from detector.visualisation.captions import caption

WHITE = (255, 255, 255)


@pytest.fixture
def system_fonts(monkeypatch):
    monkeypatch.setattr(captions, "_system_fonts", lambda: fonts)
    captions._font_for.cache_clear()
    fonts = []
    yield fonts
    captions._font_for.cache_clear()


def test_a_font_of_the_system_supplies_other_scripts(tmp_path, system_fonts):
    font = TTFont(next(captions._font_files()))
    for table in font["cmap"].tables:
        if table.isUnicode():
            table.cmap[ord("环")] = "W"
    font.save(tmp_path / "rings.ttf")
    (tmp_path / "broken.ttf").write_text("no font")
    system_fonts += [str(tmp_path / "broken.ttf"), str(tmp_path / "rings.ttf")]
    assert np.array_equal(caption("环 0.9", 20, WHITE), caption("W 0.9", 20, WHITE))


def test_without_a_font_labels_still_differ_and_the_cause_is_named(system_fonts, caplog):
    assert not np.array_equal(caption("圆环", 20, WHITE), caption("ばつ", 20, WHITE))
    assert "No font here has 圆环" in caplog.text
