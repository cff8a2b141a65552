"""Takes the code out of a Jupyter notebook, as a Python text whose line N is line N of the JSON."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from llmcache.errors import Unparsable
from llmcache.text import sendable, with_plain_line_ends

# Each line of the JSON and each byte of code takes a step, so the work on a huge notebook ends early.
MAX_STEPS = 4 << 20

_SOURCE_KEY = re.compile(rb'"source"\s*+:\s*+')
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
# Python writes these, although JSON has none. At the end of a line they cannot be inside a string.
_NOT_A_NUMBER = re.compile(rb"(?:NaN|Infinity)(?=,?\r?\n)")
_IMAGE = re.compile(
    rb'"(?:[A-Za-z0-9+/=]{60,}+(?:\\n)?+){3,}+[A-Za-z0-9+/=\\]*+"|"[A-Za-z0-9+/=]{180,}+(?:\\n)?"'
)

# IPython's additions to Python. The cell of any other `%%` command is in another language.
_FOREIGN_CELL = re.compile(r"\s*+%%(?!(?:time|timeit|capture|prun|debug)\b)")
_TIMED_STATEMENT = re.compile(r"(?m)^([ \t]*+)%(time|timeit|prun) (?= *+(?!(?:for|while|with|if)\b)[\w(\[])")
_ASSIGNED_COMMAND = re.compile(r"(?m)^([ \t]*+\w[\w., ]*+= *+)(?=!|%\w)")
_COMMAND = re.compile(
    r"(?m)^[ \t]*+(?:%%?[A-Za-z]|!(?!=)|\?|[\w.*]++\?\??[ \t]*+$|(?:pip|conda|cd|ls) ++[\w./~])(?:.*\\\n)*.*"
)


class Cell(NamedTuple):
    first: int
    """Its first line in the code."""
    name: str
    """What Claude Code calls it: its id, or else `cell-` and its index."""


class NotebookCode(NamedTuple):
    """A notebook's code cells, with a blank line for each other line of its JSON."""

    text: str
    python: str
    """The same lines, with IPython's commands made comments. Every other name keeps its column."""
    cells: list[Cell]
    has_file_lines: bool
    """False if some line of the JSON holds several of code, which pushes the later ones down."""


class _Kernel(msgspec.Struct):
    language: str = ""
    name: str = ""


class _Metadata(msgspec.Struct):
    kernelspec: _Kernel | None = None
    language_info: _Kernel | None = None


class _Cell(msgspec.Struct):
    cell_type: str
    source: msgspec.Raw
    id: str | int | None = None


class _Notebook(msgspec.Struct):
    """The fields that are read. The decoder passes over the rest, such as outputs, without building it."""

    cells: list[_Cell]
    metadata: _Metadata | None = None


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def notebook_code(data: bytes) -> NotebookCode | None:
    """Returns None if the kernel is not Python. Raises Unparsable if this is no notebook."""
    data, notebook = _decoded(data)
    if not _is_python(notebook):
        return None
    shown: list[str] = []
    python: list[str] = []
    cells, has_file_lines = [], True
    for name, strings in _code_cells(data, notebook):
        numbers, text = _numbered(strings)
        for number, line, parsable in zip(
            numbers, text.split("\n"), _as_python(text).split("\n"), strict=False
        ):
            has_file_lines &= number > len(shown)
            gap = [""] * (number - len(shown) - 1)
            shown += [*gap, line]
            python += [*gap, parsable]
        if numbers:
            cells.append(Cell(len(shown) - len(numbers) + 1, name))
    return NotebookCode("\n".join([*shown, ""]), "\n".join([*python, ""]), cells, has_file_lines)


def without_code(data: bytes) -> bytes:
    """Takes from a notebook's JSON its images, and what `notebook_code` gives. The lines stay as they are."""
    try:
        data, notebook = _decoded(data)
        code = [
            each for _, strings in _code_cells(data, notebook) for each in strings if _is_python(notebook)
        ]
    except Unparsable:
        code = []
    starts, ends = [0, *(each.end for each in code)], [*(each.start for each in code), len(data)]
    return _IMAGE.sub(b'""', b'""'.join(data[start:end] for start, end in zip(starts, ends, strict=True)))


class _String(NamedTuple):
    """One string of a cell's source, and its place in the JSON."""

    text: str
    line: int
    start: int
    end: int


def _decoded(data: bytes) -> tuple[bytes, _Notebook]:
    """Decodes a notebook, and gives it with the JSON that was decoded, which has the same lines."""
    # An editor makes a new notebook as an empty file.
    data = data.removeprefix(BOM_UTF8) or b'{"cells": []}'
    try:
        try:
            return data, msgspec.json.decode(data, type=_Notebook)
        except msgspec.DecodeError:
            data = _NOT_A_NUMBER.sub(b"0", data)
            return data, msgspec.json.decode(data, type=_Notebook)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise _invalid() from None


def _is_python(notebook: _Notebook) -> bool:
    metadata = notebook.metadata or _Metadata()
    kernel, details = metadata.kernelspec or _Kernel(), metadata.language_info or _Kernel()
    return "python" in (kernel.language or details.name or kernel.name or "python").lower()


def _code_cells(data: bytes, notebook: _Notebook) -> Iterator[tuple[str, list[_String]]]:
    """Yields each code cell's name and strings. The decoder gives no places, so they are found again."""
    if data.count(b"\n") + sum(len(c.source) for c in notebook.cells if c.cell_type == "code") > MAX_STEPS:
        raise Unparsable("it has too much code, or too many lines")
    keys, line, counted_to = _SOURCE_KEY.finditer(data), 1, 0
    for index, cell in enumerate(notebook.cells):
        source, strings = bytes(cell.source), []
        if (start := next((key.end() for key in keys if data.startswith(source, key.end())), None)) is None:
            raise _invalid()
        if cell.cell_type == "code":
            for found in _STRING.finditer(data, start, start + len(source)):
                line, counted_to = line + data.count(b"\n", counted_to, found.start()), found.start()
                text = json.loads(found[0].decode(errors="replace"), strict=False)
                strings.append(_String(with_plain_line_ends(sendable(text)), line, *found.span()))
            yield str(cell.id or f"cell-{index}"), strings


def _numbered(strings: list[_String]) -> tuple[list[int], str]:
    """Joins a cell's strings, and gives for each line of the result the line of the JSON where it starts."""
    numbers, is_at_start = [], True
    for each in strings:
        if each.text:
            numbers += [each.line] * (is_at_start + each.text.count("\n", 0, -1))
            is_at_start = each.text.endswith("\n")
    return numbers, "".join(each.text for each in strings)


def _as_python(cell: str) -> str:
    if _FOREIGN_CELL.match(cell):
        return _commented(cell)
    cell = _ASSIGNED_COMMAND.sub(r"\1... #", _TIMED_STATEMENT.sub(r"\1\2; ", cell))
    return _COMMAND.sub(lambda command: _commented(command[0]), cell)


def _commented(lines: str) -> str:
    """Puts a statement before each comment, so that a block stays whole and no comment is taken for docs."""
    indentation = lines[: len(lines) - len(lines.lstrip(" \t"))]
    return "\n".join(f"{indentation}... # {line}" for line in lines.split("\n"))


def _invalid() -> Unparsable:
    return Unparsable("it is not a valid notebook of format 4")
