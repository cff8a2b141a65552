"""Finds the type of a variable, a field or a function's result from what it is declared as or given."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from llmcache.features.references.definitions import Definition
from llmcache.features.references.inference.declared import Context, Outside, Type
from llmcache.features.references.open_file import OpenFile
from llmcache.model import Use

if TYPE_CHECKING:
    from llmcache.features.references.inference.expressions import Inference

# A variable with more assignments than this is taken to have no one type.
MOST_ASSIGNMENTS = 12


async def variable(inference: "Inference", file: OpenFile, use: Use) -> Type | None:
    """Finds the type of the variable that a bare name means."""
    declared = file.start_of(use, use.variable)
    if declared and (declared.type or (declared.value and not file.type_rules.dynamic)):
        return await _agreed(inference, file, [declared])
    writes = file.assignments(use.name, declared)
    if inference.guesses:  # The last before the use is the likeliest.
        writes = sorted(writes, key=lambda each: (each.line >= use.line, -each.line))
    return await _agreed(inference, file, writes)


async def content(inference: "Inference", found: Type | None) -> Type | None:
    """Turns a field or a constant into its value. Anything else is its own value."""
    if not found or not isinstance(found.of, Definition) or found.kind not in ("field", "constant"):
        return found
    holder = found.of
    if holder.enum:
        return Type(holder.enum)
    if holder.symbol.type:
        return await inference.types.of(holder.symbol.type, Context.of(holder, found.receiver))
    stored = await inference.once((holder.file.path, holder.number), partial(_stored, inference, holder))
    # A table of no known type still has the members that are defined on it.
    return stored or (found if holder.file.rules.module_is_table else None)


async def returned(inference: "Inference", function: Definition) -> Type | None:
    """Finds the one type that a function's `return` statements give."""
    file, symbol = await inference.resolver.with_uses(function.file), function.symbol
    returns = [
        each
        for each in file.uses_between(symbol.first, symbol.last)
        if each.role == "return" and each.variable
        if (each.line + each.variable.lines, each.variable.column) == (symbol.name_line, symbol.name_column)
    ]
    return await _agreed(inference, file, returns)


async def _stored(inference: "Inference", holder: Definition) -> Type | None:
    """Finds the one type that its own file puts in a field or a constant."""
    file, parent = await inference.resolver.with_uses(holder.file), holder.parent
    first, last = (parent.symbol.first, parent.symbol.last) if parent else (1, file.outline.lines)

    def is_own(use: Use) -> bool:
        start = file.start_of(use, use.receiver)
        return bool(use.receiver and use.receiver.type == "Self") or bool(
            start and start.name in ("self", "cls")
        )

    own = file.use_at(holder.symbol.name_line, holder.symbol.name_column)
    assignments = [own] if own and own.role == "write" else []
    if file.type_rules.dynamic or not (own and own.value):
        later = list(filter(is_own, file.member_assignments(holder.name))) if parent else []
        later += file.assignments(holder.name) if not parent or file.rules.implicit_self else []
        assignments += [each for each in later if first <= each.line <= last and each is not own]
    found = await _agreed(inference, file, assignments)
    if found and isinstance(found.of, Outside) and parent and file.type_rules.dynamic:
        # A subclass, a metaclass or any caller may put something else there.
        return found._replace(of=Outside(found.name))
    return found


async def _agreed(inference: "Inference", file: OpenFile, assignments: Sequence[Use]) -> Type | None:
    """Finds the one type that some assignments give. A guess takes the first that gives any."""
    if typed := next((each for each in assignments if each.type), None):
        return await inference.types.of(typed.type, Context.at(file, typed.line))
    assignments = [each for each in assignments if not (each.value and each.value.type == "None")]
    found: list[Type | None] = []
    for each in assignments[:MOST_ASSIGNMENTS]:
        key = (file.path, each.line, each.column, "given")
        given = (
            await inference.once(key, partial(inference.value, file, each, each.value))
            if each.value
            else None
        )
        if inference.guesses == bool(given):
            return given
        found.append(given)
    is_agreed = len({each and each.of for each in found}) == 1 and len(assignments) <= MOST_ASSIGNMENTS
    return found[0] if is_agreed else None
