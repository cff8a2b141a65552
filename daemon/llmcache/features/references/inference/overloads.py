"""Chooses among functions of one name by the number and the types of a call's arguments."""

from llmcache.features.references.definitions import Definition
from llmcache.features.references.inference.declared import Context, DeclaredTypes, Outside, Type
from llmcache.features.references.inference.written import ARRAY, FUNCTION, MANY, Written, parse_type

Argument = Type | None

# How well an argument fits a parameter. An ancestor fits less well for each generation between.
EXACT, ANCESTOR, WIDENED, BOXED, UNKNOWN, ANYTHING, NEVER = 100, 90, 40, 30, 20, 10, -MANY
# A variable number of arguments is the last resort.
SPREAD_COST = MANY // 2
# Each converts to those after it.
NUMBERS = ("byte", "short", "char", "int", "long", "float", "double")
PLAIN = (*NUMBERS, "boolean", "string")
ABOVE_STRING = ("charsequence", "comparable", "serializable", "string_view", "ienumerable", "&", "")
SYNONYMS = {"integer": "int", "character": "char", "bool": "boolean"}


async def choose_overload(
    types: DeclaredTypes, overloads: list[Definition], arguments: list[Argument], receiver: Type | None
) -> list[Definition]:
    """Returns the overloads that fit best, less any that another of them overrides."""
    scores: dict[tuple[str, ...], tuple[int, Definition]] = {}
    for each in overloads:
        signature = each.signature
        if not signature.fewest <= len(arguments) <= signature.most:
            continue
        expected = [await types.of(text, Context.of(each, receiver)) for text in signature.parameters]
        names = tuple(map(_spelt, expected))
        if (
            (same := scores.get(names))
            and same[1].owner == each.owner
            and result_of(same[1]) != result_of(each)
        ):
            names += (signature.result,)  # Only its labels tell it apart, as in Swift.
        is_variadic = signature.most == MANY and bool(expected)
        if is_variadic and not (
            len(arguments) == len(expected) and arguments[-1] and arguments[-1].name == ARRAY
        ):
            expected[-1:] = [expected[-1] and expected[-1].argument(0)] * len(arguments)
        fits = [await _fit(types, *pair) for pair in zip(arguments, expected, strict=False)]
        scores.setdefault(names, (sum(fits) - is_variadic * SPREAD_COST, each))
    best = max((score for score, _ in scores.values()), default=0)
    return [each for score, each in scores.values() if score == best]


def _spelt(type_: Type | None) -> str:
    if not type_:
        return ""
    return type_.name + _spelt(type_.argument(0)) if type_.name == ARRAY else type_.name


def result_of(function: Definition) -> Written:
    return parse_type(function.signature.result, function.file.type_rules)


async def _fit(types: DeclaredTypes, argument: Argument, parameter: Type | None) -> int:
    if not argument or not argument.is_instance:
        return UNKNOWN
    if not parameter:
        return ANYTHING
    given, wanted = (SYNONYMS.get(each.name.lower(), each.name.lower()) for each in (argument, parameter))
    if given in ("none", FUNCTION):
        is_class = isinstance(parameter.of, Definition) and parameter.of.symbol.kind != "interface"
        return (
            NEVER if wanted in NUMBERS or (given == FUNCTION and (is_class or wanted in PLAIN)) else UNKNOWN
        )
    line = await types.ancestors(argument)
    for generation, each in enumerate(line):
        is_same = (
            each.of.is_same(parameter.of) if isinstance(each.of, Definition) else each.name == parameter.name
        )
        if not is_same and not generation and given == wanted in PLAIN:
            return BOXED
        if is_same:
            if wanted == ARRAY:
                return min(EXACT, await _fit(types, each.argument(0), parameter.argument(0)) + WIDENED)
            return ANCESTOR - generation if generation else EXACT
    return _fit_of_unrelated(line, parameter, given, wanted)


def _fit_of_unrelated(line: list[Type], parameter: Type, given: str, wanted: str) -> int:
    """Tells how well an argument, given with its known ancestors, fits a type that is none of them."""
    argument = line[0]
    if given in NUMBERS and wanted in (*NUMBERS, "number"):
        return _converted(given, parameter.name)
    if isinstance(argument.of, Outside) and not argument.name.isidentifier() and given != ARRAY:
        return UNKNOWN
    if (
        isinstance(parameter.of, Definition)
        or wanted in (*PLAIN, ARRAY)
        or given in (*NUMBERS, "boolean", ARRAY)
    ):
        return NEVER
    # Nothing is known of what one library type inherits from another.
    if given == "string":
        return WIDENED if wanted in ABOVE_STRING else NEVER
    if any(each.name.endswith(parameter.name) for each in line):  # As a `StringReader` is a `Reader`.
        return BOXED
    return UNKNOWN if any(isinstance(each.of, Outside) for each in line) else NEVER


def _converted(given: str, wanted: str) -> int:
    """Tells how well a number fits another type of number."""
    if wanted not in NUMBERS:
        return BOXED - 1 if wanted == "Number" and given != "char" else NEVER
    distance = NUMBERS.index(wanted) - NUMBERS.index(given)
    return WIDENED - distance if distance > 0 and wanted != "char" else NEVER
