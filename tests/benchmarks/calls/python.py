"""The judge of Python: `ast` lists the calls, and jedi resolves those that are drawn."""

import ast
import sysconfig
from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import cache

import jedi

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@contextmanager
def python(root, paths, cache):
    jedi.settings.cache_directory = str(cache / "jedi")
    yield Jedi(root, paths)


class Jedi:
    def __init__(self, root, paths):
        self.root = root
        # Without this environment's packages, one of which may be another copy of the repository.
        search = [str(root), str(root / "src"), sysconfig.get_path("stdlib")]
        project, environment = jedi.Project(root, sys_path=search), jedi.InterpreterEnvironment()
        self.script = cache(
            lambda path: jedi.Script(path=root / path, project=project, environment=environment)
        )
        self.modules = {part.removesuffix(".py") for path in paths for part in path.split("/")}
        self.calls, self.defined = [], set()
        # Classes, and the lines of the namesakes of a function in its scope, are found by path and line.
        self.lines, self.callees, self.classes, self.overloads = {}, {}, {}, {}
        self.imports = defaultdict(dict)
        for path in paths:
            source = (root / path).read_bytes()
            self.lines[path] = source.split(b"\n")
            with suppress(SyntaxError):  # Test data, or a newer Python's.
                for node in ast.walk(ast.parse(source)):
                    self.add(path, node)

    def add(self, path, node):
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                line, column = self.name_position(path, node.func)
                self.calls.append({"path": path, "line": line, "column": column, "name": name})
                self.callees[path, line, column] = node.func
            case ast.ClassDef():
                self.classes[path, node.lineno] = node
                self.defined.add(node.name)
            case ast.Import():
                for alias in node.names:
                    self.imports[path][alias.asname or alias.name.partition(".")[0]] = alias.name
            case ast.ImportFrom(level=0):
                self.imports[path] |= {alias.asname or alias.name: node.module for alias in node.names}
        for name, lines in functions_of(node).items():
            self.defined.add(name)
            self.overloads |= {(path, line): lines for line in lines}

    def name_position(self, path, node):
        before = self.lines[path][node.end_lineno - 1][: node.end_col_offset].decode(errors="replace")
        return node.end_lineno, len(before) - len(node.id if isinstance(node, ast.Name) else node.attr)

    def goto(self, path, line, column, follow_imports=True):
        # Jedi raises errors of many kinds on code that it cannot follow.
        with suppress(Exception):
            return self.script(path).goto(line, column, follow_imports=follow_imports)
        return []

    def inside(self, name):
        """A definition's path and line, or None outside the repository."""
        path = str(name.module_path).removeprefix(f"{self.root}/")
        return (path, name.line) if path in self.lines else None

    def targets(self, call):
        at = call["path"], call["line"], call["column"]
        first = callee = self.callees[at]
        while isinstance(first, ast.Attribute):
            first = first.value
        module = self.imports[call["path"]].get(getattr(first, "id", None))
        if module and module.partition(".")[0] not in self.modules:
            bound = self.goto(call["path"], *self.name_position(call["path"], first), follow_imports=False)
            if bound and not any(name.type in ("param", "statement") for name in bound):
                return []
        names = self.goto(*at)
        if not names or any(self.inside(name) and not is_definition(name, callee) for name in names):
            return None
        places = {place for name in names if self.inside(name) for place in self.accepted(*self.inside(name))}
        return [{"path": path, "line": line} for path, line in sorted(places)]

    def accepted(self, path, line):
        """A function's overloads, or a class and its constructor."""
        yield from ((path, each) for each in self.overloads.get((path, line), [line]))
        if (path, line) in self.classes:
            for owner in [(path, line), *self.ancestors(path, line)]:
                if lines := functions_of(self.classes[owner]).get("__init__"):
                    yield from ((owner[0], each) for each in lines)
                    break

    def ancestors(self, path, line):
        found = [(path, line)]
        for owner in found:
            for base in self.classes[owner].bases:
                named = base.value if isinstance(base, ast.Subscript) else base
                if isinstance(named, ast.Name | ast.Attribute):
                    places = map(self.inside, self.goto(owner[0], *self.name_position(owner[0], named)))
                    found += [place for place in places if place in self.classes and place not in found]
        return found[1:]

    def implementations(self):
        found = defaultdict(list)
        for (path, line), node in self.classes.items():
            for base in self.ancestors(path, line):
                inherited = functions_of(self.classes[base])
                for name, (first, *others) in functions_of(node).items():
                    # A constructor overrides nothing that a rename would follow, and nor does a private name.
                    if (
                        name in inherited
                        and name != "__init__"
                        and name.startswith("__") == name.endswith("__")
                    ):
                        override = {"path": path, "line": first, "overloads": others}
                        found[base[0], inherited[name][0], name].append(override)
        return [
            {"path": path, "line": line, "name": name, "implementations": overrides}
            for (path, line, name), overrides in found.items()
        ]


def functions_of(node):
    """By name, the lines of the functions that a body defines. A name that is bound anew has its last."""
    found, is_open = defaultdict(list), set()
    for child in ast.iter_child_nodes(node):
        if isinstance(child, FUNCTIONS):
            decorators = {ast.unparse(each).rpartition(".")[2] for each in child.decorator_list}
            if child.name not in is_open and not decorators & {"setter", "deleter"}:
                found[child.name] = []
            found[child.name].append(child.lineno)
            is_open = is_open | {child.name} if "overload" in decorators else is_open - {child.name}
    return found


def is_definition(name, callee):
    """Not a parameter, a local value or an import that leads nowhere."""
    if name.type != "statement":
        return name.type in ("function", "class", "property") and "import " not in name.get_line_code()
    is_local = isinstance(callee, ast.Name) and name.parent().type == "function"
    return not is_local or "= lambda" in name.get_line_code()
