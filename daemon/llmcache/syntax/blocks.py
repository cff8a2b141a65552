"""Cuts a text into blocks by its indentation, without a grammar."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from llmcache.syntax.captures import Span
from llmcache.syntax.grammars import BLANKS
from llmcache.syntax.languages import Language
from llmcache.syntax.patterns import KEYWORDS

STRINGS = (
    rb'''"""(?s:.*?)"""|"(?:[^"\\\n]++|\\(?s:.))*+"|`[^`]*`|''' + rb"""'''(?s:.*?)'''|'(?:[^'\\\n]|\\.)*+'"""
)
HEREDOC = rb"""<<(?<=[\s(=<]<<)[-~]?["']?([A-Z_]+)\b(?s:.{0,20000}?)\n[ \t]*\1\b"""
# Lines whose indentation says nothing: directives, and labels such as `public:`.
UNPLACED = (
    rb"#(?<![^\n]#)(?![\[!])(?:.*\\\n)*.*"
    rb"|\n(?:[ \t]*+(?:public|protected|private|signals)(?: \w+)?|(?!try|else|except|finally)\w++):(?=\s)"
)
CODE_LINE = re.compile(rb"^[ \t]*+(?=[^\s\0])", re.MULTILINE)
INDENTED_LINE = re.compile(rb"^([ \t]*+)([^\s\0].*)", re.MULTILINE)
DOCSTRING = re.compile(rb"\s*+r?\0++\n")
CONTINUATION = re.compile(
    rb"[)\]}>{.|&?:]|(?:end|else|elif|elsif|elseif|except|finally|catch|rescue|ensure|when|until|then|do|done"
    rb"|fi|esac|where)\b"
)
DECORATORS = (b"@", b"#[", b"[", b"template")
# `static int`, with the function's name on the next line.
RETURN_TYPE = re.compile(rb"(?!end\b|pass\b)[\w:<>,*& \t]{1,200}+\n[ \t]*[\w:~*]+\s*\(")
# Enough for parameters and a body, or for `if` and `else`.
MOST_BODIES = 3
# A line under which others may be indented, even if it is half typed.
OPENER = re.compile(
    rb".*(?:[{:]|[\w\s][(\[=])\s*$|(?:\w+ )*(?:%b|if|for|while|with|try)\b(?! ?=)" % KEYWORDS.encode()
)
# More lines than this at one indentation are meant to be there.
MOST_STRAY_LINES = 5
CLOSER_OF = {ord("("): b")", ord("["): b"]", ord("{"): b"}"}


@dataclass(slots=True)
class Block:
    """A run of whole lines, counted in bytes. It starts with the comments above its code."""

    start: int
    code_start: int
    end: int
    outer_lines: list[int]
    """Where the code starts on each line that is not indented under another."""


class Layout:
    """The indentation and brackets of one source."""

    def __init__(self, source: bytes, language: Language) -> None:
        self.source = source
        self.language = language

    @cached_property
    def code(self) -> bytes:
        """Returns the source with its comments blanked, and its strings filled with zero bytes."""

        def hide(found: re.Match[bytes]) -> bytes:
            return bytes(len(found[0])) if found[0][0] in b"\"'`<" else found[0].translate(BLANKS)

        comments = map(str.encode, self.language.comment_patterns)
        return re.sub(b"|".join([STRINGS, HEREDOC, *comments, UNPLACED]), hide, self.source)

    def blocks(self, start: int, end: int) -> list[Block]:
        """Cuts all that lies between two line starts into its outermost blocks."""
        code, first = self.code, CODE_LINE.search(self.code, start, end)
        if not first:
            return [Block(start, start, end, [start])]
        blocks = [Block(start, first.end(), end, [first.end()])]
        unindented: list[int] = []  # Blocks such as `namespace shop {`, whose bodies are not indented.
        for line in lines_within(len(first[0])).finditer(code, first.end(), end):
            block, position = blocks[-1], line.end()
            above = code[block.outer_lines[-1] : position].rstrip()
            if unindented and code[position] == ord("}") and self.is_closed(block, above, position):
                del blocks[unindented.pop() + 1 :]
                blocks[-1].end = end
            elif not CONTINUATION.match(code, position) and not self.is_prefix(block, above, position):
                if above.endswith(b"{") and b"\n" not in above:
                    unindented.append(len(blocks) - 1)
                block.end = self.line_end(block.outer_lines[-1] + len(above) - 1)
                blocks.append(Block(block.end, position, end, []))
            blocks[-1].outer_lines.append(position)
        return blocks

    def stray_lines(self) -> list[Span]:
        """Finds lines that stand too far out in the middle of a body, such as a leftover conflict marker."""
        strays: list[Span] = []
        run: list[re.Match[bytes]] = []
        outer: list[re.Match[bytes]] = []  # The last line of each indentation, down to that of this one.
        for line in INDENTED_LINE.finditer(self.code):
            depth = len(line[1])
            if run and depth + is_continuation(line[2]) > len(run[0][1]):
                strays += (Span(*stray.span(2)) for stray in run)
            if run and depth != len(run[0][1]):
                run = []
            previous = None
            while outer and len(outer[-1][1]) >= depth:
                previous = outer.pop()
            outer.append(line)
            # It takes the place of a line that opened a body, without closing that or opening another.
            interrupts = previous and (run or OPENER.match(previous[2]))
            if interrupts and not (is_continuation(line[2]) or OPENER.match(line[2])):
                run = [*run, line] if len(run) < MOST_STRAY_LINES else []
            else:
                run = []
        return strays

    def is_prefix(self, block: Block, above: bytes, position: int) -> bool:
        """Tells whether the lines above `position` are its decorator or its return type."""
        if above.endswith((b";", b"}", b"{", b":")) or (above[:1] == b"[" and above[-1:] != b"]"):
            return False
        if above.startswith(DECORATORS) or (
            above == b")" and self.code.startswith(DECORATORS, block.code_start)
        ):
            return True
        return_type = RETURN_TYPE.match(self.code, block.outer_lines[-1])
        return return_type is not None and return_type.end() > position

    def bodies(self, block: Block) -> list[tuple[int, int]]:
        """Finds the last few runs of indented lines, last first, less any that continue a header."""
        bodies = []
        for head, foot in pairwise([*block.outer_lines[-MOST_BODIES:], 0]):
            start, end = self.line_end(head), self.code.rfind(b"\n", 0, foot) + 1 if foot else block.end
            if docstring := DOCSTRING.match(self.code, start, end):
                start = docstring.end()
            first = CODE_LINE.search(self.code, start, end)
            while (
                not docstring
                and first
                and first[0]
                and not self.code[head : first.end()].rstrip().endswith((b"{", b":"))
            ):
                if not (line := lines_within(len(first[0]) - 1).search(self.code, first.end(), end)):
                    break
                start = self.line_end(self.code_end(start, line.start()) - 1)
                first = CODE_LINE.search(self.code, start, end)
            if first:
                bodies.append((start, end))
        return bodies[::-1]

    def header_start(self, block: Block) -> int:
        """Finds where a block's code starts, below any decorators."""
        lines = (line for line in block.outer_lines if not self.code.startswith((*DECORATORS, b")"), line))
        return next(lines, block.code_start)

    def is_closed(self, block: Block, above: bytes, end: int) -> bool:
        """Tells whether a block's braces are closed. Its last outer line is a surer sign than a count."""
        last_outer_line, _, below = above.partition(b"\n")
        if last_outer_line.rstrip().endswith(b"{") or (above.startswith(b"}") and not below):
            return not last_outer_line.rstrip().endswith(b"{")
        return self.code.count(b"{", block.code_start, end) <= self.code.count(b"}", block.code_start, end)

    def is_balanced(self, start: int, end: int) -> bool:
        code = self.code[start:end]
        return all(code.count(opener) == code.count(closer) for opener, closer in CLOSER_OF.items())

    def is_whole(self, start: int, end: int) -> bool:
        """Tells whether a body ends with its own brace, and holds no code as far out as that."""
        last_line = self.source.rfind(b"\n", start, end) + 1
        if not last_line:
            return True
        indentation = self.source[last_line : end - 1]
        as_far_out = re.compile(rb"\n[ \t]{0,%d}(?:\}|\w+[ \t*&]+\w+\()" % len(indentation))
        return not indentation.strip() and not as_far_out.search(self.source, start, last_line)

    def closers(self, start: int, end: int) -> bytes:
        """Returns what would close the brackets left open between two bytes."""
        stack = []
        for bracket in re.sub(rb"[^(){}\[\]]+", b"", self.code[start:end]):
            if bracket in CLOSER_OF:
                stack.append(CLOSER_OF[bracket])
            elif stack:
                stack.pop()
        return b"".join(reversed(stack))

    def code_end(self, start: int, end: int) -> int:
        return start + len(self.code[start:end].rstrip())

    def next_code(self, byte: int) -> int:
        """Finds the end of the first character of code on a later line."""
        line = CODE_LINE.search(self.code, byte)
        return line.end() + 1 if line else len(self.code)

    def line_end(self, byte: int) -> int:
        return self.code.find(b"\n", byte) + 1 or len(self.code)


def is_continuation(line: bytes) -> bool:
    return CONTINUATION.match(line) is not None and not line.startswith((b">>>", b"|||"))


def lines_within(indentation: int) -> re.Pattern[bytes]:
    return re.compile(rb"\n[ \t]{0,%d}+(?=[^\s\0])" % indentation)
