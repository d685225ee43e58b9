"""From a file to text, XML, JSON or YAML within limits, with errors that name the place."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

import msgspec
import yaml
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from detector.errors import AnnotationError

MAX_MEGABYTES = {".json": 1000, ".yaml": 1, ".yml": 1}
MAX_OTHER_MEGABYTES = 100
MAX_NESTING = 100
MAX_ALIASES = 100


def read_text(path: Path) -> str:
    content = _read_bytes(path)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise AnnotationError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise AnnotationError(f"{path} holds NUL bytes, so is not plain text. Save it as UTF-8.")
    return text


def read_lines(path: Path) -> list[tuple[str, str]]:
    """Return each line that is neither blank nor a comment, after its place for messages."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), start=1)
    return [(f"{path}, line {n}", line) for n, line in lines if line and not line.startswith("# ")]


def read_xml(path: Path) -> Element:
    """Return the root element, with tags and attributes in lower case and without a namespace."""
    parser = XMLParser(target=_PlainTree())
    try:
        parser.feed(_read_bytes(path).lstrip(b" \t\r\n"))
        return parser.close()
    except AnnotationError:
        raise
    except DefusedXmlException as error:
        raise AnnotationError(f"{path} declares XML entities. Write their values out.") from error
    except RecursionError as error:
        raise _too_deep(path) from error
    except (ParseError, ValueError, LookupError) as error:  # the last two: unusable encodings
        raise AnnotationError(f"{path} is not valid XML: {error}.") from error


def read_json(path: Path, shape: object, format_name: str) -> Any:
    """Decode a file as the msgspec type `shape`. Keys that it does not name take no memory."""
    text = read_text(path)
    try:
        return msgspec.json.decode(text, type=shape, strict=False)
    except msgspec.ValidationError as error:
        raise AnnotationError(f"{path} is not {format_name}: {error}.") from error
    except msgspec.DecodeError as error:
        raise _malformed_json(path, text.encode(), error) from error
    except RecursionError as error:
        raise _too_deep(path) from error


def read_yaml(path: Path) -> Any:
    """Read every value as text, so that a label such as `no` or `007` stays as it was typed."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as copied from a web page
    try:
        depth = aliases = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MAX_NESTING:
                raise _too_deep(path)
            if aliases > MAX_ALIASES:
                raise AnnotationError(f"{path} has over {MAX_ALIASES} aliases. Write them out.")
        # An alias is shared, not expanded, and readers look no deeper than a list of text.
        return yaml.load(text, yaml.BaseLoader)
    except AnnotationError:
        raise
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two: bad escapes
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or error
        raise AnnotationError(f"{place}: not valid YAML: {problem}.") from error


def _read_bytes(path: Path) -> bytes:
    limit = MAX_MEGABYTES.get(path.suffix.lower(), MAX_OTHER_MEGABYTES)
    try:
        if path.stat().st_size > limit * 10**6:
            raise AnnotationError(f"{path} is past the limit of {limit} MB. Split it.")
        if not path.is_file():
            raise AnnotationError(f"Cannot read {path}: it is not a regular file.")
        return path.read_bytes()
    except OSError as error:
        raise AnnotationError(f"Cannot read {path}: {error.strerror}.") from error


def _malformed_json(path: Path, content: bytes, error: Exception) -> AnnotationError:
    """Make an error that quotes the text at fault, since such a file is often one line."""
    offset = re.search(r" \(byte (\d+)\)", str(error))
    if not offset:
        return AnnotationError(f"{path} is empty or cut off ({error}). Export it again.")
    at, problem = int(offset[1]), str(error)[: offset.start()]
    line, near = content.count(b"\n", 0, at) + 1, content[at : at + 20].decode(errors="replace")
    return AnnotationError(f"{path}, line {line}: {problem}, at {near!r}.")


def _too_deep(path: Path) -> AnnotationError:
    return AnnotationError(f"{path} is nested too deeply to be an annotation file.")


class _PlainTree(TreeBuilder):
    depth = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:  # type: ignore[override]
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise RecursionError
        return super().start(
            _normalise(tag), {_normalise(key): text for key, text in attributes.items()}
        )

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(_normalise(tag))


def _normalise(name: str) -> str:
    return name.rpartition("}")[2].lower()
