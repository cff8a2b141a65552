"""Applies the steps that a query names, such as `call`, `await` and `item`. docs/languages.md lists them."""

from typing import TYPE_CHECKING

from llmcache.features.references.definitions import Definition
from llmcache.features.references.inference import assignments, calls, library
from llmcache.features.references.inference.declared import Context, Outside, Type, itself
from llmcache.features.references.inference.library import Call
from llmcache.features.references.inference.written import FUNCTION, TUPLE

if TYPE_CHECKING:
    from llmcache.features.references.inference.expressions import Inference


async def after(inference: "Inference", found: Type | None, step: str, call: Call) -> Type | None:
    """Finds what a value becomes by one step."""
    if step == "function":
        return Type(Outside(FUNCTION), (await assignments.content(inference, found),))
    if not found or step == "probably":
        return found if inference.guesses else None
    if step in ("call", "new"):
        return await calls.called(inference, found, call, is_new=step == "new")
    if step.startswith("callback"):
        argument, parameter = map(int, step.split()[1:])
        return await calls.passed_to_callback(inference, found, call, argument, parameter)
    if step.isdigit() and isinstance(found.of, Definition) and found.of.symbol.type.startswith("("):
        # A variant or a struct whose fields have no names.
        parts = await inference.types.of(found.of.symbol.type, Context.of(found.of, found.receiver or found))
        return parts.argument(int(step)) if parts and parts.name == TUPLE else parts
    found = await calls.uncalled(inference, found)
    return found and await _unwrapped(inference, found, step, call)


async def _unwrapped(inference: "Inference", found: Type, step: str, call: Call) -> Type | None:
    """Awaits, unwraps, indexes or iterates over a value, or takes its part at a position."""
    rules = call.file.type_rules
    views = await inference.types.views(found, rules)
    if step.isdigit() and (parts := next((each for each in views if each.name == TUPLE), None)):
        return parts.argument(int(step))
    is_outside = isinstance(found.of, Outside) and not found.arguments
    if rules.outside_stays_outside and (is_outside or step.isdigit()):
        # Go's second value, of an index or a type assertion, is only whether there is a first.
        return found if is_outside or step == "0" else None
    for each in views:
        if isinstance(each.of, Definition):
            for name in rules.protocols.get(step, ()):
                for method in filter(None, await inference.resolver.members(each.of, name)):
                    if method.symbol.kind != "method":
                        return None
                    result = await calls.result(inference, itself(method, each))
                    is_iterator = step == "item" and "iter" in name.lower()
                    if result and is_iterator and isinstance(result.of, Outside):
                        return await _unwrapped(inference, result, step, call)
                    return None if is_iterator else result
        elif template := rules.gives(each.name, "(index)" if step.isdigit() else f"({step})"):
            return await library.filled(inference, template, each, call)
    is_unchanged = step == "await" or (isinstance(found.of, Definition) and rules.gives("*", f"({step})"))
    return found if is_unchanged else None
