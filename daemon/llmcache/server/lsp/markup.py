"""Writes a hover's text. Summaries, docs and paths may be anyone's, and so are never markup."""

import re

from llmcache.features.reading.hover import Hover
from llmcache.phrases import join_present

MODEL_WRITTEN = "(model-written)"

# What is shown as code: the spans that docs use too; addresses, which would turn into links anywhere
# else; and names such as `Basket.__init__`, which backslashes would mangle.
_ADDRESS = r"(?<!\S)(?=[^\s`]*(?:://|www\.|\w@\w))[^\s`]+"
_PRIVATE_NAME = r"(?<![\w./])(?:\w+[./])*_\w+(?:[./]\w+)*"
_CODE = re.compile(f"`+([^`]+)`+|({_ADDRESS}|{_PRIVATE_NAME})")
# No more than needs it, since some editors show the backslashes. `snake_case` does not.
_SPECIAL = re.compile(r"[\\`*\[\]<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>+=-]|:(?=//)|(?<=www)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")


def hover_text(found: Hover, *, markdown: bool, signature_language: str | None, link: str | None) -> str:
    """Words a hover. With no `signature_language`, it leaves out what the language's own server shows."""
    prose, code = (escaped, code_span) if markdown else (str, str)
    symbol = found.symbol
    mark = f" *{MODEL_WRITTEN}*" if markdown else f" {MODEL_WRITTEN}"
    about_file = prose(found.file_summary) + mark if found.file_summary else prose(found.file_doc)
    summary, doc = (found.summary, symbol.doc) if symbol else (found.file_summary, found.file_doc)
    blocks = [f"Probably {code(symbol.qualified)}" if symbol and found.is_guess else ""]
    blocks.append(prose(summary) + mark if summary else prose(doc))
    if symbol and signature_language is not None:
        blocks.append(code_block(symbol.signature, signature_language) if markdown else symbol.signature)
    if summary and signature_language is not None:
        blocks.append(prose(doc))
    place = code(f"{found.path}:{symbol.name_line}" if symbol else found.path)
    place = f"[{place}]({link})" if link and markdown else place
    blocks.append(join_present(" · ", place, prose(found.package), about_file if symbol else ""))
    blocks += [prose(found.usage), prose(found.doubt)]
    return join_present("\n\n", *blocks)


def escaped(text: str) -> str:
    pieces = _CODE.split(" ".join(text.split()))
    words = [_SPECIAL.sub(r"\\\g<0>", piece) for piece in pieces[::3]]
    spans = [code_span(span or word) for span, word in zip(pieces[1::3], pieces[2::3], strict=True)]
    return _LIST_NUMBER.sub(r"\1\\\2", "".join(map(str.__add__, words, [*spans, ""])))


def code_span(text: str) -> str:
    text = " ".join(text.split()) or " "
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}" if "`" in text else f"`{text}`"


def code_block(text: str, language: str) -> str:
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max(shortest, 1 + max(map(len, re.findall("`+", text)), default=0))
