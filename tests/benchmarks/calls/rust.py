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
        self.editor, self.missing = editor, missing
        self.calls, self.defined, self.methods = [], set(), []
        self.trees, self.callees, self.imports = {}, {}, {}
        query = Query(RUST, NAMES)
        for path in paths:
            source = (editor.root / path).read_bytes()
            lines, self.trees[path] = source.split(b"\n"), Parser(RUST).parse(source)
            found = QueryCursor(query).captures(self.trees[path].root_node)
            self.defined |= {node.text.decode() for node in found.get("defined", [])}
            self.methods += [(path, node) for node in found.get("method", [])]
            self.imports[path] = {
                name for node in found.get("import", []) for name in imported_from(node, missing)
            }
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
            first = path_start(node)
            return [] if first in self.missing or first in self.imports[call["path"]] else None
        inside = [(path, name) for path, name in found if name]
        if follows(node, "."):
            # rust-analyzer leads `into` to the repository's `from`, but the method is the library's.
            inside = [(path, name) for path, name in inside if name.text == node.text]
        if not all(is_definition(name) for _, name in inside):
            return None
        return [place_of(*each) for each in inside]

    def implementations(self):
        for path, method in self.methods:
            found = self.ask("implementation", path, method)
            places = {
                (at, name.start_byte): place_of(at, name)
                for at, name in found
                if name and name.text == method.text and name != method
            }
            if places:
                yield place_of(path, method) | {
                    "name": method.text.decode(),
                    "implementations": [*places.values()],
                }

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


def is_call_in_macro(node):
    """The arguments of a macro, as in `assert_eq!(total(), 1)`, are only tokens to the parser."""
    above = node.parent
    while above.type == "token_tree":
        above = above.parent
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
