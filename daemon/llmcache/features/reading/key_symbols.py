"""Picks the names that stand for a file in a map."""

from collections import Counter
from functools import cache, partial
from itertools import islice

from llmcache.index.inverted import SearchIndex
from llmcache.index.terms import name_key, split_words
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.model import Outline, Symbol
from llmcache.phrases import shortened
from llmcache.syntax.names import split_name
from llmcache.syntax.titles import function_titled

# A constant with fewer lines is a detail. One with more is a table, which may be what its file is for.
SHORTEST_TABLE = 10
LONGEST_NAME = 40
TRUE_TYPES = ("class", "interface", "enum")
# Of the files that define a name, only so many are asked whether it is a type.
MAX_DEFINERS = 5


def key_symbols(outline: Outline, index: WorkspaceIndex, search: SearchIndex) -> list[str]:
    """Lists a file's public names, the longest first. A type is as long as its methods, wherever they are."""
    symbols, outermost = outline.symbols, {-1}
    parents = {symbol.parent for symbol in symbols}
    types = {symbol.name for symbol in symbols if symbol.kind in TRUE_TYPES}
    owners = {symbol.name for symbol in symbols if symbol.kind not in ("constant", "field", "method")}
    is_own_type = cache(partial(_is_own_type, index, search))
    lengths: Counter[str] = Counter()
    for number, symbol in enumerate(symbols):
        if symbol.parent not in outermost:
            continue
        if symbol.kind == "module":
            outermost.add(number)
        elif symbol.kind == "route":
            if not function_titled(symbols, number):
                lengths[symbol.label] += symbol.length
        elif symbol.kind == "method" and symbol.parent < 0:
            owner = split_name(symbol.qualified)[0]
            is_own = owner in owners or is_own_type(owner)
            lengths[owner if is_own else symbol.name] += symbol.length
        elif symbol.kind == "section" and symbol.type:  # a block that adds to a type
            is_variable = symbol.name in split_words(symbol.generics)
            if not is_variable and (symbol.name in types or is_own_type(symbol.name)):
                lengths[symbol.name] += symbol.length
        elif number in parents or not _is_slight(symbol):
            lengths[symbol.name] += symbol.length
    hidden = {symbol.name for symbol in symbols if symbol.private and symbol.parent in outermost}
    names = [name for name, _ in lengths.most_common() if name not in hidden] or list(lengths)
    if len(names) <= 1:  # A file's one class has the file's name, and its methods say more.
        members = [each for each in symbols if each.parent not in outermost and not each.private]
        members = [each for each in members if each.kind == "method" and each.name not in names]
        names += [f".{each.name}" for each in sorted(members, key=lambda each: -each.length)]
    return [shortened(name, LONGEST_NAME) for name in dict.fromkeys(names)]


def _is_own_type(index: WorkspaceIndex, search: SearchIndex, name: str) -> bool:
    """Tells whether the project's source defines a type of this name, other than as an alias."""
    definers = search.postings(name_key(name))
    paths = (file.path for file in definers if file.role == "source" and file.path in index.files)
    outlines = map(index.outline, islice(paths, MAX_DEFINERS))
    return any(each.name == name and each.kind in TRUE_TYPES for one in outlines for each in one.symbols)


def _is_slight(symbol: Symbol) -> bool:
    """Tells whether a definition with no members is an alias, a type variable or a short constant."""
    if symbol.kind not in ("constant", "field"):
        return symbol.kind == "type"
    # In some languages an alias is a constant, which is then named as a type is.
    return symbol.length < SHORTEST_TABLE or (symbol.name[:1].isupper() and not symbol.name.isupper())
