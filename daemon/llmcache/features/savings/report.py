"""Sums the ledger, as plain data and as text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from llmcache.features.savings.ledger import AT_MOST, FILES, OBSERVED, Key, LedgerEntry, summed
from llmcache.prices import money

LINES = {
    "reads_avoided": "Reads replaced by an outline",
    "replies": "llmcache's replies",
    "later_reads": "Later reads of those files",
    "extra_turns": "Extra turns for later reads",
    "definitions": "Tool definitions",
    "summaries": "Spent on summaries",
}
COUNTS = {
    "tool": "Tool calls, answered or failed",
    "hook": "Reads of large files, outlined or not",
    "summary": "Summaries",
    "team": "Team summaries",
    "answer": "Remembered answers",
}
TOP_FILES = 10
CAVEAT = "The net credits only Reads that were really replaced. Tokens are estimated, at list prices."
ASSUMPTION = (
    '"At most" also credits llmcache\'s tools, as if Claude would have Read each of those files whole.\n'
    "Where a search would have done, they saved nothing."
)
REUSE = "Output tokens avoided, at most, by reusing summaries and answers"

Table = list[Sequence[str]]
"""Its first row holds the headings."""


@dataclass
class Amount:
    once: int
    """Tokens, each counted when it would first have entered the context."""
    tokens: int
    """Tokens, counted in every request that carries them, as the API meters input."""
    dollars: float

    def __sub__(self, other: "Amount") -> "Amount":
        dollars = round(self.dollars - other.dollars, 6)
        return Amount(self.once - other.once, self.tokens - other.tokens, dollars)


@dataclass
class AtMost:
    """The account if each file that a tool answered for would otherwise have been Read whole."""

    lines: dict[str, Amount]
    net: Amount


@dataclass
class Period:
    """The sums for a day, a month or all time. Only `at_most` holds credit that was not observed."""

    hits: int
    misses: int
    input_tokens_avoided: int
    output_tokens_avoided: int
    spent_dollars: float
    net: Amount
    at_most: AtMost


@dataclass
class Report(Period):
    lines: dict[str, Amount]
    counts: dict[str, dict[str, int]]
    files: dict[str, int]
    """Net tokens, counted once, of the files that gained or lost most."""
    days: dict[str, Period]
    months: dict[str, Period]
    note: str = CAVEAT


def make_report(*ledgers: Mapping[str, list[LedgerEntry]]) -> Report:
    dates = sorted({day for ledger in ledgers for day in ledger})
    days = {day: [entry for ledger in ledgers for entry in ledger.get(day, [])] for day in dates}
    months: dict[str, list[LedgerEntry]] = {}
    for day, entries in days.items():
        months.setdefault(day[:7], []).extend(entries)
    sums = summed([entry for entries in days.values() for entry in entries])
    files = {name: round(n) for (section, name, _), n in sums.items() if section == FILES[OBSERVED]}
    top = sorted(files, key=lambda path: -abs(files[path]))[:TOP_FILES]
    return Report(
        **vars(_period(sums)),
        lines=_lines(sums, OBSERVED),
        counts={kind: {unit: _count(sums, [kind], unit) for unit in ("hits", "misses")} for kind in COUNTS},
        files={path: files[path] for path in sorted(top, key=lambda path: -files[path])},
        days={day: _period(summed(entries)) for day, entries in days.items()},
        months={month: _period(summed(entries)) for month, entries in months.items()},
    )


def report_text(report: Report, *, detail: bool, monthly: bool) -> str:
    if not report.days:
        return "Nothing is recorded yet. Run `llmcache install`, then work in Claude Code."
    tables = [net_table(report), at_most_table(report)]
    if detail:
        files: Table = [(path, f"{tokens:,}") for path, tokens in report.files.items()]
        tables += [count_table(report), [("File", "Net tokens, once"), *files]]
    if monthly or detail:
        tables.append(_period_table("Month", report.months) if monthly else _period_table("Day", report.days))
    opening = f"Since {min(report.days)}. Hits: {report.hits:,}. Misses: {report.misses:,}."
    reuse = f"{REUSE}: {report.output_tokens_avoided:,}."
    notes = [CAVEAT, ASSUMPTION] if at_most_table(report) else [CAVEAT]
    return "\n\n".join(
        [opening, *(_aligned(table) for table in tables if table[1:]), reuse, "\n".join(notes)]
    )


def net_table(report: Report) -> Table:
    amounts = {LINES[line]: amount for line, amount in report.lines.items()}
    return _amount_table("Observed", amounts | {"Net": report.net})


def at_most_table(report: Report) -> Table:
    """Returns the steps from the net to the net at most, or no rows if nothing was assumed."""
    most = report.at_most
    if most.lines == report.lines:
        return []
    credit = most.lines["reads_avoided"] - report.lines["reads_avoided"]
    steps = {"Whole Reads assumed": credit, "Resulting change in costs": most.net - report.net - credit}
    return _amount_table("At most", steps | {"Net on that assumption": most.net})


def _amount_table(heading: str, amounts: Mapping[str, Amount]) -> Table:
    rows = [(name, f"{a.once:,}", f"{a.tokens:,}", money(a.dollars)) for name, a in amounts.items()]
    return [(heading, "Tokens, once", "In all requests", "Dollars"), *rows]


def count_table(report: Report) -> Table:
    rows = [(COUNTS[kind], f"{n['hits']:,}", f"{n['misses']:,}") for kind, n in report.counts.items()]
    return [("", "Hits", "Misses"), *rows]


def _period_table(unit: str, periods: Mapping[str, Period]) -> Table:
    rows = [
        (
            name,
            f"{p.hits:,}",
            f"{p.misses:,}",
            money(p.spent_dollars),
            f"{p.net.tokens:,}",
            money(p.net.dollars),
        )
        for name, p in list(periods.items())[-31:]
    ]
    return [(unit, "Hits", "Misses", "Spent", "Net tokens", "Net dollars"), *rows]


def _aligned(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in table)


def _period(sums: Mapping[Key, float]) -> Period:
    hits, misses, output = (_count(sums, COUNTS, unit) for unit in ("hits", "misses", "output_tokens"))
    lines = _lines(sums, OBSERVED)
    avoided, spent = lines["reads_avoided"].once, abs(lines["summaries"].dollars)
    at_most = AtMost(_lines(sums, AT_MOST), _amount(sums, AT_MOST, LINES))
    return Period(hits, misses, avoided, output, spent, _amount(sums, OBSERVED, LINES), at_most)


def _lines(sums: Mapping[Key, float], section: str) -> dict[str, Amount]:
    return {line: _amount(sums, section, [line]) for line in LINES}


def _amount(sums: Mapping[Key, float], section: str, lines: Iterable[str]) -> Amount:
    once, tokens, dollars = (
        sum(sums.get((section, line, unit), 0) for line in lines) for unit in ("once", "tokens", "dollars")
    )
    return Amount(round(once), round(tokens), round(dollars, 6))


def _count(sums: Mapping[Key, float], kinds: Iterable[str], unit: str) -> int:
    return round(sum(sums.get(("count", kind, unit), 0) for kind in kinds))
