"""Follow a page of docs/guides: run its `sh` and `python` blocks, and collect what they print.

A `text` block shows lines that the block before it prints. Blocks without a language are not run.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[1]
GUIDES = sorted(PROJECT.glob("docs/guides/*.md"))
PROGRAMS = {"detector": [sys.executable, "-m", "detector"], "python": [sys.executable]}
ADDRESS = "http://127.0.0.1:8000"


class Step(NamedTuple):
    language: str
    code: str
    shown: str = ""


def read_steps(page):
    steps = []
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    for language, content in blocks:
        if language == "text":
            steps[-1] = steps[-1]._replace(shown=content)
        elif language:
            steps.append(Step(language, content))
    return steps


class Terminal(ExitStack):
    """Runs commands in a folder, offline and with no backbone at hand. Leaving it ends a server."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.address = folder, ADDRESS
        self.environment = os.environ | {
            "PYTHONPATH": str(PROJECT),
            "PYTHONIOENCODING": "utf-8",
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_CACHE": str(folder / "no-backbones"),
            "no_proxy": "127.0.0.1",
        }

    def run(self, step):
        """Return what the step printed, and the highest of its exit codes."""
        if step.language == "python":
            commands = [["python", "-c", step.code]]
        else:
            lines = step.code.replace("\\\n", " ").replace(ADDRESS, self.address).splitlines()
            commands = [shlex.split(line, comments=True) for line in lines]
        results = [self._run(*words) for words in commands]
        return "".join(printed for printed, _ in results), max(code for _, code in results)

    def _run(self, program, *arguments):
        if program == "cd":
            self.folder /= arguments[0]
            return "", 0
        is_server = (program, arguments[0]) == ("detector", "serve")
        process = self.enter_context(
            subprocess.Popen(
                [*PROGRAMS.get(program, [program]), *arguments, *["--port", "0"] * is_server],
                cwd=self.folder,
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
            )
        )
        self.callback(process.terminate)
        if not is_server:
            return process.stdout.read(), process.wait()
        for line in process.stdout:
            if address := re.search(r"http://[\d.:]+", line):
                self.address = address[0]
                return line.replace(self.address, ADDRESS), 0
        return "", process.wait() or 1


def follow(page, folder, set_ups):
    """Return each step with its output and exit code.

    Several guides begin with the same step, which trains a model. `set_ups` keeps a copy of its
    files, so that it runs once.
    """
    first, *rest = read_steps(page)
    if first not in set_ups:
        (kept := folder.with_name(f"{folder.name}-set-up")).mkdir()
        with Terminal(kept) as terminal:
            set_ups[first] = terminal.run(first), kept, terminal.folder.relative_to(kept)
    result, kept, inside = set_ups[first]
    shutil.copytree(kept, folder, dirs_exist_ok=True)
    with Terminal(folder / inside) as terminal:
        return [(first, *result), *((step, *terminal.run(step)) for step in rest)]
