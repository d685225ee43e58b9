"""The pages' tests rely on both browsers noticing errors and requests, and on real input."""

import io

from PIL import Image

from tests.browser import browser, each_browser, firefox, wait_until  # noqa: F401

PAGE = """<!doctype html><input><select><option>a<option>b</select><p hidden>hidden</p><p></p>
<button style="margin-top: 2000px" onclick="missing()">far down</button>
<script>
  fetch("data:,asked");
  onchange = ({target}) => document.querySelector("p + p").append(target.value);
</script>"""


def test_input_reaches_the_page_and_errors_come_back(each_browser, tmp_path):  # noqa: F811
    (page := tmp_path / "page.html").write_text(PAGE)
    each_browser.open(page, width=400, height=300)
    wait_until(lambda: "data:,asked" in each_browser.requests())
    assert each_browser.complaints() == []
    each_browser.press("input", "Nut+\n")
    each_browser.click("option + option")
    assert each_browser.visible("p") == ["Nut+b"]
    each_browser.click("button")
    assert "missing is not defined" in wait_until(each_browser.complaints)[0]
    assert Image.open(io.BytesIO(each_browser.screenshot())).size == (400, 300)
