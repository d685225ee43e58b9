"""The examples run where the demo has left its files, and the pages match the code and link up."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from detector.cli.app import app
from detector.demo import write_folders

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md"))]


def blocks(page, language):
    text = (PROJECT / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


@pytest.fixture
def after_the_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folders(Path("demo"))


def test_the_commands_in_the_readme(after_the_demo):
    for line in blocks("README.md", "sh").splitlines():
        subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True)
    for name in ("model.npz", "roc.png", "report.html", "marked/astronaut.png"):
        assert Path(name).is_file()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples(after_the_demo, page):
    names = {}
    exec(blocks(page, "python"), names)
    assert len(names["found"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_option_is_in_the_reference():
    text = "".join(page.read_text(encoding="utf-8") for page in PROJECT.glob("docs/*.md"))
    parameters = [each for command in get_command(app).commands.values() for each in command.params]
    options = {name for each in parameters for name in each.opts}
    named = set(re.findall(r"--[\w-]+", text))
    assert len(options) > 50
    assert sorted(name for name in options - named if name.startswith("--")) == []


def test_every_package_is_in_the_architecture_and_its_files_exist():
    text = (PROJECT / "docs/architecture.md").read_text(encoding="utf-8")
    packages = [each.parent.name for each in PROJECT.glob("detector/*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in text] == []
    files = [
        each.as_posix()
        for folder in ("detector", "scripts", "tests")
        for each in (PROJECT / folder).rglob("*.*")
    ]
    named = set(re.findall(r"`([a-z_/]+\.(?:py|sh|npy))`", text)) - {"features/contrast.py"}
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
