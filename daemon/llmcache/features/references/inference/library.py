"""Finds what a library's function or method gives, from the templates in a language's rules."""

from typing import TYPE_CHECKING, NamedTuple

from llmcache.features.references.definitions import Definition
from llmcache.features.references.inference.declared import Context, Outside, Type
from llmcache.features.references.inference.rules import TypeRules
from llmcache.features.references.inference.written import UNION, Written, parse_type
from llmcache.features.references.open_file import OpenFile
from llmcache.model import Use

if TYPE_CHECKING:
    from llmcache.features.references.inference.expressions import Inference


class Call(NamedTuple):
    """The use that is called, or that an expression otherwise starts from."""

    file: OpenFile
    use: Use


async def result(inference: "Inference", callee: Type, call: Call, *, is_new: bool) -> Type | None:
    """Finds what a call of something outside the workspace gives."""
    rules, receiver = call.file.type_rules, callee.receiver
    if found := template(callee, rules):
        return await filled(inference, found, receiver, call)
    if is_new:
        return Type(callee.of, await type_arguments(inference, call))
    if receiver and not receiver.is_instance and callee.name in (rules.constructor, "new"):
        return receiver.instance
    if rules.dynamic and callee.origin == "standard" and callee.name[:1].isupper():
        return callee.instance  # It is a class.
    is_closed = rules.outside_stays_outside and not (receiver and receiver.arguments)
    return Type(Outside("", callee.origin if is_closed else ""))


def template(callee: Type, rules: TypeRules) -> str | None:
    """Finds what the language's rules say that a library's function or method gives."""
    receiver = callee.receiver
    general = "*" if receiver and (receiver.is_instance or isinstance(receiver.of, Definition)) else ""
    return rules.gives(receiver.name if receiver else "", callee.name) or rules.gives(general, callee.name)


async def filled(inference: "Inference", text: str, receiver: Type | None, call: Call) -> Type | None:
    """Works out the type that a template describes. rules.py explains the letters."""

    async def argument(number: int) -> Type | None:
        values = call.use.arguments
        return await inference.value(*call, values[number]) if values and number < len(values) else None

    async def fill(written: Written) -> Type | None:
        parts = tuple([await fill(each) for each in written.arguments])
        match written.name:
            case "Self":
                return receiver and receiver.instance
            case "A" | "B":
                return receiver and receiver.argument("AB".index(written.name))
            case "X" | "Y":
                return await argument("XY".index(written.name))
            case "I" | "item":
                return await inference.after(parts[0] if parts else await argument(0), "item", call)
            case "R":
                return await inference.after(await argument(-1), "call", call)
            case "T":
                return next(iter(await type_arguments(inference, call)), None)
            case "instance":
                return parts[0] and parts[0].instance
            case "argument":
                return parts[0] and parts[0].argument(0)
        if written.name in (UNION, ""):
            return next(filter(None, parts), None)
        return Type(Outside(written.name, "standard"), parts)

    return await fill(parse_type(text, call.file.type_rules))


async def type_arguments(inference: "Inference", call: Call) -> tuple[Type | None, ...]:
    """Resolves the types in the angle brackets of a call."""
    file, use = call
    if not use.type or use.role != "call":
        return ()
    written = await inference.types.of(f"({use.type[1:-1]}, _)", Context.at(file, use.line))
    return written.arguments[:-1] if written else ()
