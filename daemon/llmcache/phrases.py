"""Words parts of a reply, and fits them to a length."""

from collections.abc import Iterable, Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def join_present(separator: str, *parts: str) -> str:
    return separator.join(filter(None, parts))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def window(text: str, start: int, width: int) -> str:
    """Cuts out a part of a text, and marks each end that was cut."""
    return "…" * (start > 0) + text[start : start + width] + "…" * (start + width < len(text))


def first_that_fit(pieces: Iterable[str], room: float, gap: int = 1) -> list[str]:
    """Returns the first pieces that fit `room` characters, each with a separator as long as `gap`."""
    taken = []
    for piece in pieces:
        room -= len(piece) + gap
        if room < 0:
            break
        taken.append(piece)
    return taken


def labelled_list(label: str, names: Sequence[str], room: int, total: int | None = None) -> str:
    """Writes `Label: a, b and 12 more`. Give `total` if the names are only the first of many."""
    total = len(names) if total is None else total
    shown = first_that_fit(names, room - len(f"{label}: and {total:,} more"), gap=2)
    if not shown:
        return f"{label}: {total:,} in all"
    rest = f" and {total - len(shown):,} more" if total > len(shown) else ""
    return f"{label}: {', '.join(shown)}{rest}"
