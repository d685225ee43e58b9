"""A program written against a release keeps working. Never record a release again: add one."""

import json
from pathlib import Path

import pytest

from tests import interface

RELEASES = sorted(Path(__file__).with_name("released").glob("interface-*.json"))
NO_DEFAULT = "<class 'inspect._empty'>"


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def test_every_call_still_means_the_same(released):
    current = interface.signatures()
    for name, before in released["signatures"].items():
        positional = [each for each in before if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert current[name][: len(positional)] == positional, name
        assert [each for each in before if each not in current[name]] == [], name
        added = [each for each in current[name] if each not in before]
        assert NO_DEFAULT not in [default for _, _, default in added], name


def test_every_name_is_still_there(released):
    current = interface.names()
    for owner, before in released["names"].items():
        assert set(before) <= set(current[owner]), owner


def test_every_command_line_still_parses(released):
    current = interface.commands()
    for command, before in released["commands"].items():
        assert set(before) <= set(current[command]), command
        required = [flag for flag, is_required in current[command].items() if is_required]
        assert all(before.get(flag) for flag in required), command
