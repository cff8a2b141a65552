"""Follows an expression from its first name to its last, through variables, members, calls and steps."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from llmcache.features.references.definitions import Definition, OutlinedFile
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.inference.declared import Context, DeclaredTypes, Outside, Type
from llmcache.features.references.inference.guesses import guess_member
from llmcache.features.references.inference.members import Members, excluded_kinds
from llmcache.features.references.inference.overloads import Argument, choose_overload
from llmcache.features.references.inference.rules import TypeRules
from llmcache.features.references.inference.written import FUNCTION, TUPLE, UNION, Written, parse_type
from llmcache.features.references.open_file import OpenFile
from llmcache.model import FUNCTIONS, TYPES, Use, Value
from llmcache.syntax.names import accessed_fields

# How many variables, functions and chains one answer may rest on, one inside the other.
DEEPEST_QUESTION = 40
# A variable with more assignments than this is taken to have no one type.
MOST_ASSIGNMENTS = 12
Found = Type | None
Call = tuple[OpenFile, Use]


class Inference:
    """Answers what names stand for, for one query. With `guesses`, it takes the likely where none is sure."""

    def __init__(self, resolver: DiskResolver, *, guesses: bool = False) -> None:
        self.resolver, self.guesses = resolver, guesses
        self.types = DeclaredTypes(resolver)
        self._members = Members(resolver, self.types, guesses=guesses)
        self._known: dict[tuple[object, ...], Found] = {}
        self._depth = 0
        self.unsure_overloads: set[tuple[str, int, int]] = set()
        """The places of the calls that several overloads fit equally well."""

    async def named(self, file: OpenFile, use: Use) -> Found:
        """Finds what a name refers to. A plain local variable refers to nothing."""
        # A builder's chain may have hundreds of calls, so it is followed from its start.
        chain = [use]
        while (file.path, chain[-1].line, chain[-1].column) not in self._known:
            before = file.start_of(chain[-1], chain[-1].receiver)
            if not before or (before.line, before.column) >= (chain[-1].line, chain[-1].column):
                break
            chain.append(before)
        found = None
        for each in reversed(chain):
            found = await self._once((file.path, each.line, each.column), partial(self._named, file, each))
        return found

    def is_local(self, file: OpenFile, use: Use) -> bool:
        """Tells whether a use is of a parameter or a variable, and of no definition, import or member."""
        declared = file.start_of(use, use.variable)
        return bool(
            declared and not (declared.receiver or declared.role == "import" or file.defined_at(declared))
        )

    async def _once(self, key: tuple[object, ...], find: Callable[[], Awaitable[Found]]) -> Found:
        if key not in self._known and self._depth < DEEPEST_QUESTION:
            self._known[key] = None  # for a question that leads back to itself
            self._depth += 1
            self._known[key] = await find()
            self._depth -= 1
        return self._known.get(key)

    async def _named(self, file: OpenFile, use: Use) -> Found:
        declared = file.start_of(use, use.variable)
        if own := file.defined_at(declared or use):
            found: Found = Type(own, is_instance=False)
        elif declared and declared is not use:
            found = None if self.is_local(file, use) else await self.named(file, declared)
        elif use.receiver:
            found = await self._member(file, use)
        elif use.role == "import":
            found = await self._imported(file, use)
        else:
            found = None if declared or use.role == "keyword" else await self._bare(file, use)
        return await self._chosen(file, use, found) if found and use.role == "call" else found

    async def _imported(self, file: OpenFile, use: Use) -> Found:
        imports = [each for each in file.outline.imports if use.name in (each.name, each.alias)]
        item = min(imports, key=lambda each: abs(each.line - use.line), default=None)
        if item and (target := await self.resolver.imported(file, item)):
            return Type(target, is_instance=False)
        return item and Type(
            await self.types.outside(file, item.alias or item.name, item.line), is_instance=False
        )

    async def _bare(self, file: OpenFile, use: Use) -> Found:
        target = await self.resolver.lookup(file, use.name, use.line, excluded_kinds(file, use))
        if not target and file.rules.crate_roots:
            target = await self.resolver.module(file, use.name, use.line)  # Another crate needs no import.
        if (
            isinstance(target, Definition)
            and target.symbol.kind in ("method", "field")
            and file.rules.implicit_self
        ):
            return Type(target, (), False, await self.types.of("Self", self._context(file, use)))
        if target:
            return Type(target, is_instance=False)
        if file.rules.implicit_self and (own := await self.types.of("Self", self._context(file, use))):
            found = await self._members.of(own, file, use)
            if found and (isinstance(found.of, Definition) or self._template(found, file.type_rules)):
                return found
        return Type(await self.types.outside(file, use.name, use.line), is_instance=False)

    async def _member(self, file: OpenFile, use: Use) -> Found:
        assert use.receiver
        owner = await self._value(file, use, use.receiver)
        if owner and isinstance(owner.of, Definition) and owner.of.symbol.kind not in (*TYPES, "module"):
            # An object or a function may have members of its own, beside those of its value.
            found = None if owner.of.symbol.type else await self._members.of(owner, file, use)
            if found or use.role == "keyword":
                return found
            owner = await self._as_instance(owner)
        found = owner and await self._members.of(owner, file, use)
        if found and (not isinstance(found.of, Outside) or found.of.origin):
            return found
        if file.rules.reach == "folder" and (path := _dotted(file, use)):
            target = await self.resolver.module(file, file.rules.separator.join(path), use.line)
            if isinstance(target, Definition):  # A full path needs no import.
                return Type(target, is_instance=False)
        if self.guesses and not (found and self._template(found, file.type_rules)):
            guess = await guess_member(self.resolver, file, use, owner)
            return Type(guess, is_instance=False) if guess else found
        return found

    async def _chosen(self, file: OpenFile, use: Use, found: Type) -> Type:
        """Picks what a call runs: a module's one export, a value beside a type, a constructor, an overload."""
        target = await self.resolver.called(found.of) if isinstance(found.of, str) else found.of
        if not isinstance(target, Definition):
            return found
        twins = self.resolver.twins(target)
        if target.symbol.kind in ("interface", "type"):
            target = next((each for each in twins if each.symbol.kind not in ("interface", "type")), target)
        if target.symbol.kind in TYPES:
            members = await self.resolver.members(target, target.symbol.name)
            twins = [each for each in members if each and each.is_constructor]
        elif file.type_rules.overloads and (owner := await self._owner(target, found.receiver)):
            members = await self.resolver.members(owner, target.symbol.name)
            twins = [each for each in members if each and not target.has_unnamed_type] or twins
        twins = [each for each in twins if each.symbol.kind in FUNCTIONS]
        if len(twins) > 1 and use.arguments is not None:
            arguments = [await self._argument(file, use, each) for each in use.arguments]
            best = await choose_overload(self.types, twins, arguments, found.receiver)
            if len(best) != 1 and file.type_rules.overloads:
                self.unsure_overloads.add((file.path, use.line, use.column))
            twins = best or twins
        return found._replace(of=twins[0] if twins else target)

    async def _owner(self, member: Definition, receiver: Found) -> Definition | None:
        if receiver and isinstance(receiver.of, Definition):
            return receiver.of
        return await self.resolver.type_of(member) if member.symbol.kind == "method" else None

    async def _argument(self, file: OpenFile, use: Use, value: Value) -> Argument:
        if value.steps[-1:] == ("function",):  # Its body may depend on the choice that this is for.
            return Type(Outside(FUNCTION))
        return await self._held(await self._value(file, use, value)) if file.type_rules.overloads else None

    async def _value(self, file: OpenFile, use: Use, value: Value) -> Found:
        """Finds what one of a use's values stands for. A field or a constant is returned as itself."""
        steps, start = list(value.steps), file.start_of(use, value)
        if steps[:1] == ["module"]:
            found = await self._module(file, value.type, use.line)
            del steps[0]
        elif value.type == "super":
            found = await self._super(file, use)
        elif value.type:
            found = await self.types.of(value.type, self._context(file, use))
        elif start and self.is_local(file, start):
            found = await self._variable(file, start)
        else:
            found = start and await self.named(file, start)
            if start and found and not start.receiver and isinstance(found.of, Outside):
                found = await self._assigned(file, self._assignments(file, start), start) or found
        for step in steps:
            found = await self._after(found, step, (file, start or use))
            start = None
        return found

    async def _module(self, file: OpenFile, path: str, line: int) -> Type:
        if target := await self.resolver.module(file, path, line):
            return Type(target, is_instance=False)
        is_outside = self.resolver.locator.is_outside(file.path, file.rules, path)
        return Type(Outside(path, "package" if is_outside else ""), is_instance=False)

    async def _super(self, file: OpenFile, use: Use) -> Found:
        own = await self.resolver.self_at(file, use.line)
        if own and any(each.has_unnamed_type for each in file.around(use.line)[:1]):
            return Type(own)
        return own and Type(Outside("super"), (Type(own),))

    async def _variable(self, file: OpenFile, use: Use) -> Found:
        declared = file.start_of(use, use.variable)
        assert declared
        if declared.type:
            return await self.types.of(declared.type, self._context(file, declared))
        if not file.type_rules.dynamic and declared.value:
            return await self._assigned(file, [declared], use)
        return await self._assigned(file, self._assignments(file, use), use)

    def _assignments(self, file: OpenFile, use: Use) -> list[Use]:
        """Finds the assignments to the variable that a bare name means."""
        declared = file.start_of(use, use.variable)
        writes = (each for each in file.uses_of(use.name) if each.role == "write" and not each.receiver)
        return [each for each in writes if file.start_of(each, each.variable) is declared]

    async def _assigned(
        self, file: OpenFile, assignments: Sequence[Use], seen_at: Use | None = None
    ) -> Found:
        """Finds the one type that some assignments give. A guess takes the last before `seen_at`."""
        if typed := next((each for each in assignments if each.type), None):
            return await self.types.of(typed.type, self._context(file, typed))
        assignments = [each for each in assignments if not (each.value and each.value.type == "None")]
        if self.guesses and seen_at:
            assignments = sorted(assignments, key=lambda each: (each.line >= seen_at.line, -each.line))
        found: list[Found] = []
        for each in assignments[:MOST_ASSIGNMENTS]:
            key = (file.path, each.line, each.column, "given")
            found.append(await self._once(key, partial(self._given, file, each)))
            if (self.guesses and found[-1]) or not (self.guesses or found[-1]):
                return found[-1]
        is_agreed = len({each and each.of for each in found}) == 1 and len(assignments) <= MOST_ASSIGNMENTS
        return found[0] if is_agreed else None

    async def _given(self, file: OpenFile, assignment: Use) -> Found:
        return assignment.value and await self._held(await self._value(file, assignment, assignment.value))

    async def _held(self, found: Found) -> Found:
        """Turns a field or a constant into its value. Anything else is its own value."""
        if (
            not found
            or not isinstance(found.of, Definition)
            or found.of.symbol.kind not in ("field", "constant")
        ):
            return found
        holder = found.of
        if holder.parent and holder.parent.symbol.kind == "enum" and holder.symbol.kind == "field":
            return Type(holder.parent)
        if holder.symbol.type:
            return await self.types.of(holder.symbol.type, Context.of(holder, found.receiver))
        return await self._once((holder.file.path, holder.number), partial(self._inferred_content, holder))

    async def _inferred_content(self, holder: Definition) -> Found:
        file, parent = await self.resolver.with_uses(holder.file), holder.parent
        writes = [each for each in file.uses_of(holder.symbol.name) if each.role == "write"]
        assignments = [each for each in writes if file.defined_at(each) == holder]
        if file.type_rules.dynamic or not any(each.value for each in assignments):
            first, last = (parent.symbol.first, parent.symbol.last) if parent else (1, file.outline.lines)
            assignments += [
                each
                for each in writes
                if first <= each.line <= last and each not in assignments and not each.variable
                if bool(each.receiver) == bool(parent)
                and file.text_before(each, 5) in ("self.", "this.", "")
                or not (parent or each.receiver)
            ]
        found = await self._assigned(file, assignments)
        if found and isinstance(found.of, Outside) and parent and file.type_rules.dynamic:
            # A subclass, a metaclass or any caller may put something else there.
            return found._replace(of=Outside(found.of.name))
        return found

    async def _as_instance(self, found: Found) -> Found:
        """Finds the value of a name that is not called, which for a property is what it returns."""
        found = await self._held(found)
        if found and isinstance(found.of, Definition) and found.of.symbol.kind == "method":
            return await self._result(found, None)
        return found

    async def _after(self, found: Found, step: str, call: Call) -> Found:
        """Applies one step. `call` is the use that the expression started from."""
        if step == "function":
            return Type(Outside(FUNCTION), (await self._held(found),))
        if step == "probably":
            return found if self.guesses else None
        if not found:
            return None
        if step in ("call", "new"):
            return await self._called(found, call, is_new=step == "new")
        if step.startswith("callback"):
            argument, parameter = map(int, step.split()[1:])
            return await self._callback_parameter(found, call, argument, parameter)
        if step.isdigit() and isinstance(found.of, Definition) and found.of.symbol.type.startswith("("):
            parts = await self.types.of(found.of.symbol.type, Context.of(found.of, found.receiver or found))
            return parts.argument(int(step)) if parts and parts.name == TUPLE else parts
        return await self._stepped(await self._as_instance(found), step, call[0].type_rules)

    async def _stepped(self, found: Found, step: str, rules: TypeRules) -> Found:
        """Awaits, unwraps, indexes or iterates over a value, or takes its part at a position."""
        if not found:
            return None
        for each in await self._members.views(found, rules):
            if each.name == TUPLE and step.isdigit():
                return each.argument(int(step))
            if isinstance(each.of, Outside):
                if template := rules.gives(each.name, "(index)" if step.isdigit() else f"({step})"):
                    # Go's second value, of an index or a type assertion, is only whether there is a first.
                    is_whole = step.isdigit() and rules.outside_stays_outside
                    return found if is_whole else await self._filled(template, each, None, rules)
            elif isinstance(each.of, Definition):
                for name in rules.protocols.get(step, ()):
                    if method := next(filter(None, await self.resolver.members(each.of, name)), None):
                        result = await self._result(Type(method, (), False, each), None)
                        is_iterator = step == "item" and "iter" in name and result and result.of != each.of
                        return await self._stepped(result, step, rules) if is_iterator else result
        if isinstance(found.of, Outside) and rules.outside_stays_outside and not found.arguments:
            return found
        return found if step == "await" or (step == "0" and rules.outside_stays_outside) else None

    async def _called(self, callee: Type, call: Call, *, is_new: bool = False) -> Found:
        rules = call[0].type_rules
        if isinstance(callee.of, Definition) and callee.of.symbol.kind in ("field", "constant"):
            parent = callee.of.parent
            if parent and parent.symbol.kind == "enum":
                return Type(parent)
            if call[1].role == "call" and callee.name in accessed_fields(call[1].name):
                return callee.receiver if call[1].arguments else await self._held(callee)
        elif isinstance(callee.of, Definition) and callee.of.symbol.kind in FUNCTIONS:
            if callee.of.is_constructor:
                owner = await self.resolver.type_of(callee.of)
                return owner and Type(owner)
            return Type(callee.of) if is_new else await self._result(callee, call)
        found = await self._held(callee)
        if (
            not found
            or found is not callee
            and isinstance(found.of, Definition)
            and found.of.symbol.kind in FUNCTIONS
        ):
            return found and await self._called(found, call, is_new=is_new)
        if not found.is_instance and isinstance(found.of, Definition) and found.of.symbol.kind in TYPES:
            return Type(found.of, await self._type_arguments(call))
        if not found.is_instance and isinstance(found.of, Outside):
            return await self._library_result(found, call, is_new=is_new)
        for each in await self._members.views(found, rules):
            if each.name == FUNCTION:
                return each.argument(-1)
        return None

    async def _library_result(self, callee: Type, call: Call, *, is_new: bool) -> Found:
        assert isinstance(callee.of, Outside)
        rules, receiver = call[0].type_rules, callee.receiver
        if receiver and not receiver.is_instance and callee.name == rules.constructor:
            return receiver._replace(is_instance=True)
        if not is_new and (template := self._template(callee, rules)):
            return await self._filled(template, receiver, call, rules)
        if is_new:
            return Type(callee.of, await self._type_arguments(call))
        if (
            receiver
            and not receiver.is_instance
            and isinstance(receiver.of, Outside)
            and callee.name == "new"
        ):
            return receiver._replace(is_instance=True)
        is_closed = rules.outside_stays_outside and not (receiver and receiver.arguments)
        return Type(Outside("", callee.of.origin if is_closed else ""))

    def _template(self, callee: Type, rules: TypeRules) -> str | None:
        """Finds what the language's rules say that a library's function or method gives."""
        receiver = callee.receiver
        general = "*" if receiver and (receiver.is_instance or isinstance(receiver.of, Definition)) else ""
        return rules.gives(receiver.name if receiver else "", callee.name) or rules.gives(
            general, callee.name
        )

    async def _filled(self, template: str, receiver: Found, call: Call | None, rules: TypeRules) -> Found:
        """Works out a type from the language's rules."""

        async def argument(number: int) -> Found:
            values = call[1].arguments if call else None
            if not call or not values or number >= len(values):
                return None
            return await self._held(await self._value(*call, values[number]))

        async def fill(written: Written) -> Found:
            parts = tuple([await fill(each) for each in written.arguments])
            match written.name:
                case "Self":
                    return receiver and receiver._replace(is_instance=True, receiver=None)
                case "A" | "B":
                    return receiver and receiver.argument("AB".index(written.name))
                case "X" | "Y":
                    return await argument("XY".index(written.name))
                case "I" | "item":
                    return await self._stepped(parts[0] if parts else await argument(0), "item", rules)
                case "R":
                    function = await argument(-1)
                    return function and call and await self._called(function, call)
                case "T":
                    return next(iter(await self._type_arguments(call)), None) if call else None
                case "instance":
                    return parts[0] and parts[0]._replace(is_instance=True)
                case "argument":
                    return parts[0] and parts[0].argument(0)
            return (
                next(filter(None, parts), None)
                if written.name == UNION
                else Type(Outside(written.name, "standard"), parts)
            )

        return await fill(parse_type(template, rules))

    async def _type_arguments(self, call: Call) -> tuple[Found, ...]:
        file, use = call
        written = (
            await self.types.of(f"({use.type[1:-1]}, _)", self._context(file, use)) if use.type else None
        )
        return written.arguments[:-1] if written and use.role == "call" else ()

    async def _result(self, callee: Type, call: Call | None) -> Found:
        """Finds what one of the workspace's functions returns."""
        function = callee.of
        assert isinstance(function, Definition)
        if function.signature.result:
            return await self.types.of(function.signature.result, await self._call_context(callee, call))
        if not function.file.type_rules.infers_returns:
            return None
        found = await self._once((function.file.path, function.number), partial(self._returned, function))
        owner = callee.receiver and await self.resolver.type_of(function)
        is_self = found and owner and found.is_instance and owner.is_same(found.of) and not found.receiver
        return callee.receiver._replace(is_instance=True) if is_self and callee.receiver else found

    async def _returned(self, function: Definition) -> Found:
        file, symbol = await self.resolver.with_uses(function.file), function.symbol
        returns = [
            each
            for each in file.uses_between(symbol.first, symbol.last)
            if each.role == "return" and each.variable
            if (each.line + each.variable.lines, each.variable.column)
            == (symbol.name_line, symbol.name_column)
        ]
        return await self._assigned(file, returns)

    async def _call_context(self, callee: Type, call: Call | None) -> Context:
        """Finds what a call gives for a function's own type parameters."""
        assert isinstance(callee.of, Definition)
        signature, given = callee.of.signature, {}
        if call and signature.generics and call[1].role == "call":
            file, use = call
            for text, value in zip(signature.parameters, use.arguments or (), strict=False):
                written = parse_type(text, callee.of.file.type_rules)
                if value.steps[-1:] != ("function",) and _mentions(written, signature.generics):
                    given = _matched(written, await self._held(await self._value(file, use, value))) | given
            given |= dict(zip(signature.generics, await self._type_arguments(call), strict=False))
        known = {name: each for name, each in given.items() if each and name in signature.generics}
        return Context.of(callee.of, callee.receiver)._replace(given=known)

    async def _callback_parameter(self, callee: Type, call: Call, argument: int, parameter: int) -> Found:
        """Finds what a function that is passed as an argument is itself given."""
        rules, receiver = call[0].type_rules, callee.receiver
        if isinstance(callee.of, Outside) and receiver:
            template = rules.gives(receiver.name, f"(callback){callee.name}") or rules.gives(
                receiver.name, "(callback)"
            )
            given = await self._filled(template, receiver, call, rules) if template else None
            return given and given.argument(parameter)
        if not isinstance(callee.of, Definition) or argument >= len(callee.of.signature.parameters):
            return None
        expected = await self.types.of(
            callee.of.signature.parameters[argument], await self._call_context(callee, call)
        )
        for each in await self._members.views(expected, rules) if expected else ():
            if each.name == FUNCTION:
                return each.argument(parameter) if parameter < len(each.arguments) - 1 else None
            if template := rules.gives(each.name, "(parameters)"):
                given = await self._filled(template, each, None, rules)
                return given and given.argument(parameter)
            if isinstance(each.of, Definition) and each.of.symbol.kind == "interface":
                for method in [one for one in each.of.children() if one.symbol.kind == "method"][:1]:
                    for text in method.signature.parameters[parameter : parameter + 1]:
                        return await self.types.of(text, Context.of(method, each))
        return None

    @staticmethod
    def _context(file: OutlinedFile, use: Use) -> Context:
        return Context(file, use.line, next(iter(file.around(use.line)), None))


def _dotted(file: OpenFile, use: Use) -> list[str]:
    """Lists the names of `a.b.c`, up to a use. The list is empty unless all are plain and none is local."""
    names = [use.name]
    while use.receiver and len(names) < 12:
        before = None if use.receiver.steps else file.start_of(use, use.receiver)
        if not before or before.variable:
            return []
        names.append((use := before).name)
    return names[::-1]


def _mentions(written: Written, names: dict[str, str]) -> bool:
    return written.name in names or any(_mentions(each, names) for each in written.arguments)


def _matched(written: Written, actual: Found) -> dict[str, Found]:
    """Pairs each name in a parameter's type with what an argument has in its place."""
    found = {} if written.arguments else {written.name: actual}
    for part, argument in zip(written.arguments, actual.arguments if actual else (), strict=False):
        found |= _matched(part, argument)
    return found
