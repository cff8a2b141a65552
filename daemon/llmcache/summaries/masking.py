"""Hiding the credentials in a text. It errs towards hiding: a summary needs no literal value.

It is also a worker, because a search through a large file holds the interpreter's lock throughout.
"""

import re
from collections.abc import Iterator

from llmcache.workers.loop import serve_calls

MASK = "[masked]"

_NAME = r"(?:secret|passw|passphrase|pass\b|pwd|token|credential|key|auth(?!or(?!iz))|salt|dsn|webhook)"
_QUOTED = r"""[a-zA-Z@]{0,2}(?P<quote>\"\"\"|'''|["'`])(?P<secret>(?:\\.|(?!(?P=quote))[^\\\n]){4,}+)"""
# Every repeat is bounded or possessive, which keeps the time in proportion to the text.
_ASSIGNED = re.compile(
    # After the name: the rest of it, a closing quote or bracket, a type, then whatever gives it a value.
    _NAME
    + r"""(?P<tail>[\w-]{0,40}+)["'\]]{0,2}"""
    + r"""(?:(?::[ ]?|[ ])[\w&*'\[\]<>?|. ]{1,40}?(?=[ ]?=))?(?:\[\d*\])?"""
    + r"""(?:\s{0,40}+(?:[:=!?]?==?|=>|:|(?<=["']),|\()\s{0,80}+"""
    + r"""(?:(?:[\w.:]{0,30}\(|[\[{])\s{0,80}+)?|[ ]{1,40}(?=["']\w))"""
    + _QUOTED,
    re.IGNORECASE,
)
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>(?:[^-]|-(?!----)){1,20000}+)",
        # Keys that their issuers made recognisable, and JSON web tokens.
        r"(?<![A-Za-z0-9])(?P<secret>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-"
        r"|AIza|AKIA|ASIA|ya29\.|hf_|npm_|pypi-|whsec_|SG\.|eyJ)[\w.+/=-]{16,}+)",
        r"://[^\s:/@]{0,100}+:(?P<secret>[^\s\"']{1,200})@",
        r"hooks\.slack\.com/services/(?P<secret>[\w/]++)",
        r"(?:Bearer|Basic) (?P<secret>(?=[A-Za-z]*+[\d_=-])[\w.+/=-]{8,}+)",
        # Unquoted, as in shell scripts, connection strings and settings quoted in docs.
        r"(?:SECRET|PASS|PWD|TOKEN|KEY)\w{0,40}+(?:[ ]?[:?]?=[ ]?|:[ -])"
        r"(?P<secret>(?=[\w.]*+(?![(\[]))[^\s\"'`$({\[]{4,}+)",
        r"(?i:password|passwd|pwd|secret|token|api[_-]?key)(?:=|: | = | )"
        r"(?P<secret>(?=[A-Za-z_-]{0,80}+[\d!@#%^*])[^\s\"'`;&,()]{6,}+)",
        r"(?i:password|pwd|secret|token|api[_-]?key)=(?P<secret>[^\s\"'`;&,()]{4,200}+)[;&\"']",
        # Over several lines.
        r"(?i:secret|passw|token|key)\w{0,40}+[ ]?:?=[ ]?(?:\"{3}|'{3}|`)(?P<secret>[^\"'`]{1,8000}+)",
    )
]
_LONG_RUN = re.compile(r"[A-Za-z0-9+/_-]{24,}+")
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_AMAZON_KEY = re.compile(r"(?=.*\d)(?=.*[A-Z]{3})[A-Za-z0-9+/]{40}")
# Under a name such as `key` or `token`, a plain word is a field's name far more often than a secret.
_PLAIN_WORDS = re.compile(r"[A-Za-z_.%{} ]{1,19}")
_SURELY_SECRET = re.compile(r"secret|pass|pwd|credential", re.IGNORECASE)


def masked(text: str) -> str:
    """With as many lines as it had."""
    pieces, position = [], 0
    for start, end in sorted(_spans(text)):
        if end > position:
            pieces += [text[position:start], MASK if start >= position else ""]
            pieces.append("\n" * text.count("\n", max(start, position), end))
            position = end
    return "".join([*pieces, text[position:]])


def masked_source(text: str, language: str) -> str:
    return masked(text)


def secrets_in_source(text: str, language: str) -> set[str]:
    return {text[start:end] for start, end in _spans(text)}


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for match in _ASSIGNED.finditer(text):
        name = text[max(0, match.start() - 8) : match.end("tail")].lower()
        is_sure = _SURELY_SECRET.search(name) or re.search(
            r"(?:api|access|auth|private)[_-]?(?:key|token)", name
        )
        if is_sure or not _PLAIN_WORDS.fullmatch(match["secret"]):
            yield match.span("secret")
    for shape in _SHAPES:
        yield from (match.span("secret") for match in shape.finditer(text))
    for match in _LONG_RUN.finditer(text):
        # Random text switches between digits, small letters and capitals more often than names do.
        if len(_CHANGE_OF_KIND.findall(match[0])) * 4 >= len(match[0]) or _AMAZON_KEY.fullmatch(match[0]):
            yield match.span()


if __name__ == "__main__":
    serve_calls(masked_source, secrets_in_source)
