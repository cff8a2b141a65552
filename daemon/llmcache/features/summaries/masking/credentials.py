"""Recognises credentials by their shape, and the words that announce one."""

import re
from collections.abc import Iterable, Iterator

MASK = "[masked]"
Span = tuple[int, int]

PASSWORD = (
    r"(?i:pass(?:w(?:or[dt]|d)|phrase|code)|secret|credential|kennwort|contraseña|mot de passe|senha"
    r"|wachtwoord|hasło|lösenord|парол[ьяе]|密[码碼钥]|口令|パスワード|비밀번호|api[ _-]?key)"
)
# The short words count only as a whole part of a name: `db_pin` and `dbPin`, but not `mapping`.
# At the end of a line, `pass` is Python's keyword.
CREDENTIAL = (
    rf"(?:{PASSWORD}|(?:(?i:pass(?!\n)|pwd?|token)|(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    r"(?i:key|pin|psk|otp|salt|cred|auth|authorization|bearer|log[ -]?[io]n))(?=[sS]?(?![a-z])))[sS]?"
)

# Every repeat is bounded or possessive, which keeps the time in proportion to the text.
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:[^-]|-(?!----)){1,20000}+)",
        # Keys that their issuers made recognisable, and JSON web tokens.
        r"(?<![A-Za-z0-9])((?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-"
        r"|AIza|AKIA|ASIA|ya29\.|hf_|npm_(?!config|package)|pypi-|whsec_|SG\.|eyJ)[\w.+/=-]{16,}+)",
        r"://[^\s:/@]{0,100}+:([^\s\"']{1,200})@",
        r"hooks\.slack\.com/services/([\w/]++)",
        r"(?:Bearer|Basic) ((?=[A-Za-z]*+[\d_=])[\w.+/=-]{8,}+)",
    )
]
_LABELLED = re.compile(
    rf"""{CREDENTIAL}["']?(?:[ ]?[:=][ ]?(["'`])((?:(?!\1).){{4,200}}+)"""
    rf"""|(?:=|:[ ](?=\S{{0,40}}\d))(\S{{4,}}+))"""
)
_LONG_RUN = re.compile(r"[A-Za-z0-9+/_-]{24,}+")
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_AMAZON_KEY = re.compile(r"(?=.*\d)(?=.*[A-Z]{3})[A-Za-z0-9+/]{40}")


def masked(text: str) -> str:
    """Hides the evident credentials in a summary or an error message, which people must be able to read."""
    labelled = (match.span(match.lastindex or 0) for match in _LABELLED.finditer(text))
    return without(text, [*evident(text), *labelled])


def evident(text: str) -> Iterator[Span]:
    """Yields what is a credential wherever it stands."""
    for shape in _SHAPES:
        yield from (match.span(1) for match in shape.finditer(text))
    for match in _LONG_RUN.finditer(text):
        # Random text switches between digits, small letters and capitals more often than names do.
        if len(_CHANGE_OF_KIND.findall(match[0])) * 4 >= len(match[0]) or _AMAZON_KEY.fullmatch(match[0]):
            yield match.span()


def without(text: str, spans: Iterable[Span]) -> str:
    """Replaces each run of spans by one mask, and keeps every line break."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        if end > max(start, position):
            is_joined = position and (start < position or text[position:start] in ("", " "))
            pieces += [] if is_joined else [text[position:start], MASK]
            pieces.append("\n" * text.count("\n", max(start, position), end))
            position = end
    return "".join([*pieces, text[position:]])
