"""Splits names as programmers write them. Imports no parser."""

import re

BRACKETED = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}")
RECEIVER = re.compile(r"\((?:\w+ +)?\*?(\w+)(?:\[[^\]]*\])?\)[. ]")
# Operators are names too, and are spelt with the characters that separate or bracket other names.
OPERATOR = re.compile(r"(?:\boperator\b\s*(?:[^\w\s.:#]|\w).*|(?<![^.#:])(?:\[\]=?|[-+*/%<>=!~^&|@?]+))$")
SEPARATOR = re.compile(r"::|->| > |[.:\\]|(?<=\w)#")
DOTTED = re.compile(r"[\w$]+(?:(?:\.|::|\\)[\w$]+)*")
NOT_BASES = re.compile(
    r"\b\w+\s*=[^,]*|\bby [^,]*|\b(?:where|permits|derives)\b.*|['@]\w+"
    r"|\b(?:extends|implements|with|public|private|protected|internal|virtual|final|typename|constructor)\b"
)


def split_name(written: str) -> list[str]:
    """Splits `Class.method`, `Type::method`, `(*T).Method` or `Module::Class#method` into its parts."""
    written = written.strip()
    operator = OPERATOR.search(written)
    owners = RECEIVER.sub(r"\1.", written[: operator.start()] if operator else written)
    parts = [part.strip() for part in SEPARATOR.split(without_brackets(owners))]
    if operator:
        parts.append(operator[0].replace(" ", ""))
    return [part for part in parts if part] or [written]


def without_brackets(text: str) -> str:
    """Drops arguments and type arguments."""
    for _ in range(8):  # Deeper nesting is not worth a quadratic cost.
        text, count = BRACKETED.subn("", text)
        if not count:
            break
    return text


def base_names(clause: str) -> tuple[str, ...]:
    """Finds the types in `A, b.C[T], metaclass=M`, `extends A<T> implements B` or `: public A`."""
    return tuple(DOTTED.findall(NOT_BASES.sub("", without_brackets(clause))))
