"""Parsing only around an edit gives what parsing the whole text gives."""

import asyncio
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from llmcache.index.edits import analyse
from llmcache.index.parsing import Parsed
from llmcache.syntax.languages import language_for
from llmcache.syntax.outline import outline
from llmcache.syntax.uses import uses
from llmcache.workspace.source import Source
from tests.support.paths import FIXTURES

SAMPLES = FIXTURES / "languages"
SAMPLES = [SAMPLES / name for name in ("python.py", "javascript.js", "typescript.ts", "java.java")]


class LocalParser:
    """The parser workers' own functions, called in this process."""

    lines_parsed = 0

    async def parse(self, source):
        self.lines_parsed += sum(map(bool, source.lines))
        return Parsed(source, outline(source.text, source.language))

    async def uses(self, parsed):
        return uses(parsed.source.text, parsed.source.language)


def analysed(path, lines, earlier=None, parser=None):
    source = Source.unsaved(path, "\n".join(lines), language_for(path))
    return asyncio.run(analyse(parser or LocalParser(), source, earlier))


@settings(max_examples=100)
@given(st.sampled_from(SAMPLES), st.integers())
def test_any_run_of_edits_equals_a_fresh_parse(sample, seed):
    chance, lines = Random(seed), sample.read_text().split("\n")
    current = analysed(sample.name, lines)
    for _ in range(3):
        row = chance.randrange(len(lines))
        line = lines[row]
        at = chance.randint(0, len(line))
        lines[row : row + 1] = chance.choice(
            [[], ["", line], [chance.choice(lines), line], [f"{line[:at]}x{line[at:]}"]]
        )
        current, fresh = analysed(sample.name, lines, current), analysed(sample.name, lines)
        # Two recoveries from one syntax error need not agree.
        if not fresh.parsed.outline.unparsed:
            assert (current.parsed.outline, current.uses) == (fresh.parsed.outline, fresh.uses)


def test_typing_in_a_long_file_parses_a_small_part_of_it():
    lines = ["import os"]
    for number in range(20):
        lines.append(f"class Shelf{number}:")
        for n in range(20):
            lines += [
                f"    def take_{number}_{n}(self, name):",
                "        return os.path.join(self.top, name)",
            ]
    row = lines.index("    def take_10_10(self, name):") + 1
    current, parser = analysed("a.py", lines), LocalParser()
    lines.insert(row, " " * 8)
    for letter in "self.f(1)":
        lines[row] += letter
        current = analysed("a.py", lines, current, parser)
    fresh = analysed("a.py", lines)
    assert (current.parsed.outline, current.uses) == (fresh.parsed.outline, fresh.uses)
    assert parser.lines_parsed / len("self.f(1)") < len(lines) / 6


def test_a_class_typed_among_methods_takes_those_below_it():
    lines = ["class Old:", *(f"    def m{n}(self): pass" for n in range(12))]
    before = analysed("a.py", lines)
    lines.insert(4, "class New:")
    assert analysed("a.py", lines, before).parsed.outline.symbols[-4].qualified == "New.m8"
