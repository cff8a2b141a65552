"""The judge of Rust: tree-sitter lists the calls, and rust-analyzer resolves those that are drawn."""

import os
import re
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import tree_sitter_rust
from tree_sitter import Language, Parser, Query, QueryCursor

from tests.benchmarks.calls.rust_crates import crates_of
from tests.benchmarks.corpora import run
from tests.support.editor import Editor
from tests.support.project import Peer

RUST = Language(tree_sitter_rust.language())
CALLEE = """[(identifier) @call (field_expression field: (field_identifier) @call)
    (scoped_identifier name: (identifier) @call)]"""
NAMES = f"""
(call_expression function: {CALLEE})
(generic_function function: {CALLEE})
(token_tree (identifier) @in_macro)
(function_item name: (_) @defined)
(function_signature_item name: (_) @defined)
(trait_item body: (_ [(function_item name: (_) @method) (function_signature_item name: (_) @method)]))
(use_declaration argument: (_) @import)
"""
ITEMS = ("function_item", "function_signature_item", "struct_item", "enum_variant")


@contextmanager
def rust(root, paths, cache):
    """The standard library's source is at RUST_SRC_PATH, or else where rustc keeps it."""
    sysroot = run("rustc", "--print", "sysroot").strip()
    library = os.environ.get("RUST_SRC_PATH", f"{sysroot}/lib/rustlib/src/rust/library")
    assert Path(library).is_dir(), f"{library} is missing: install Rust's source, or set RUST_SRC_PATH"
    crates, missing = crates_of(root)
    capabilities = {
        "general": {"positionEncodings": ["utf-8"]},
        "experimental": {"serverStatusNotification": True},
    }
    with Editor(Peer(["rust-analyzer"], root, os.environ, lsp=True), root) as editor:
        editor.initialize(
            capabilities,
            linkedProjects=[{"sysroot": sysroot, "sysroot_src": library, "crates": crates}],
            cargo={"buildScripts": {"enable": False}, "extraEnv": {"CARGO_NET_OFFLINE": "true"}},
            procMacro={"enable": False},
            cachePriming={"enable": False},
            checkOnSave=False,
        )
        editor.wait_for("experimental/serverStatus", lambda status: status["quiescent"])
        yield RustAnalyzer(editor, paths, missing)


class RustAnalyzer:
    def __init__(self, editor, paths, missing):
        self.editor = editor
        self.calls, self.defined, self.methods = [], set(), []
        self.trees, self.callees, self.functions, self.foreign = {}, {}, {}, {}
        query = Query(RUST, NAMES)
        for path in paths:
            source = (editor.root / path).read_bytes()
            lines, self.trees[path] = source.split(b"\n"), Parser(RUST).parse(source)
            found = QueryCursor(query).captures(self.trees[path].root_node)
            self.functions[path] = found.get("defined", [])
            own = {node.text.decode() for node in self.functions[path]}
            self.defined |= own
            self.methods += [(path, node) for node in found.get("method", [])]
            imported = {name for node in found.get("import", []) for name in imported_from(node, missing)}
            self.foreign[path] = (missing | imported) - own
            for node in [*found.get("call", []), *filter(is_call_in_macro, found.get("in_macro", []))]:
                row, offset = node.start_point
                place = {"path": path, "line": row + 1, "column": len(lines[row][:offset].decode())}
                self.callees[tuple(place.values())] = node
                if node.text != b"Self":
                    self.calls.append(place | {"name": node.text.decode()})

    def targets(self, call):
        node = self.callees[call["path"], call["line"], call["column"]]
        found = self.ask("definition", call["path"], node)
        if not found:
            # A type from a missing crate may have the methods of the repository's traits.
            may_be_ours = any(method.text == node.text for _, method in self.methods)
            return [] if path_start(node) in self.foreign[call["path"]] and not may_be_ours else None
        inside = [(path, name) for path, name in found if name]
        if follows(node, "."):
            # rust-analyzer leads `into` to the repository's `from`, but the method is the library's.
            inside = [(path, name) for path, name in inside if name.text == node.text]
        if not all(is_definition(name) for _, name in inside):
            return None
        return [place for path, name in inside for place in self.accepted(path, name)]

    def accepted(self, path, name):
        """A definition, its variants for other features, and the only implementation of a trait's method."""
        yield place_of(path, name)
        if is_conditional(name):
            for other in self.functions[path]:
                is_namesake = other != name and (other.text, owner(other)) == (name.text, owner(name))
                if is_namesake and is_conditional(other):
                    yield place_of(path, other)
        # rust-analyzer stops at the trait if the receiver's type involves a missing crate.
        if (path, name) in self.methods and len(places := self.implementations_of(path, name)) == 1:
            yield from places

    def implementations(self):
        for path, method in self.methods:
            if places := self.implementations_of(path, method):
                yield place_of(path, method) | {"name": method.text.decode(), "implementations": places}

    def implementations_of(self, path, method):
        # A macro's body is answered once for each of its uses.
        found = dict.fromkeys(self.ask("implementation", path, method))
        return [
            place_of(at, name) for at, name in found if name and name != method and name.text == method.text
        ]

    def ask(self, method, path, node):
        """The path and the node of each answer. The node is None outside the repository."""
        position = dict(zip(("line", "character"), node.start_point, strict=True))
        params = {"textDocument": {"uri": self.editor.uri(path)}, "position": position}
        found = []
        # A file that is in no crate gets an error.
        for location in self.editor.peer.request(f"textDocument/{method}", params).get("result") or []:
            target = unquote(location["uri"]).removeprefix(f"file://{self.editor.root}/")
            start = location["range"]["start"]
            point, tree = (start["line"], start["character"]), self.trees.get(target)
            found.append((target, tree and tree.root_node.descendant_for_point_range(point, point)))
        return found


def place_of(path, node):
    return {"path": path, "line": node.start_point.row + 1}


def follows(node, *tokens):
    return bool(node.prev_sibling) and node.prev_sibling.type in tokens


def enclosing(node):
    while node := node.parent:
        yield node


def owner(name):
    """The text before the body of the `impl` or the trait that holds a function."""
    holders = (node for node in enclosing(name) if node.type in ("impl_item", "trait_item"))
    return next((node.text.partition(b"{")[0] for node in holders), None)


def is_conditional(name):
    """Whether a definition, or something around it, is compiled only with some feature."""
    for node in enclosing(name):
        while follows(node, "attribute_item", "line_comment"):
            node = node.prev_sibling
            if re.match(rb"#\[cfg\(.*feature", node.text):
                return True
    return False


def is_call_in_macro(node):
    """The arguments of a macro, as in `assert_eq!(total(), 1)`, are only tokens to the parser."""
    above = next(each for each in enclosing(node) if each.type != "token_tree")
    has_arguments = node.next_sibling and node.next_sibling.text.startswith(b"(")
    return has_arguments and above.type == "macro_invocation" and not follows(node, "fn", "struct", "[")


def is_definition(name):
    value = name.parent.child_by_field_name("value") if name.parent.type == "let_declaration" else None
    is_closure = value and value.type == "closure_expression"
    return name.parent.type in ITEMS or is_closure or follows(name, "fn", "struct")


def path_start(node):
    """The `a` of `a::b::c()`, or None for a method."""
    if follows(node, "."):
        return None
    while follows(node, "::") and node.prev_sibling.prev_sibling:
        node = node.prev_sibling.prev_sibling
    return node.text.decode().partition("::")[0]


def imported_from(argument, crates):
    """The words of a `use`, if it starts with one of these crates."""
    words = re.findall(r"\w+", argument.text.decode())
    return words if words and words[0] in crates else []
