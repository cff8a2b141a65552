"""Reads an HTTP route from a match, and words it as `GET /rooms/:id`."""

import re
from typing import NamedTuple

from llmcache.model import Symbol
from llmcache.syntax.captures import Captures, Settings, Text
from llmcache.syntax.names import unquoted

# In `get`, `GetMapping`, `HttpGet`, `RequestMethod.GET` or `["GET", "POST"]`.
METHOD = re.compile(r"(?:\b|(?<=[a-z])(?=[A-Z]))(?i:get|post|put|patch|delete|head|options)(?![a-z])")
LONGEST_PATH = 300


class Route(NamedTuple):
    methods: tuple[str, ...]
    path: str

    @property
    def label(self) -> str:
        return f"{'|'.join(self.methods) or 'ANY'} {self.path or '/'}"

    def under(self, prefix: str) -> "Route":
        """Puts a handler's route below that of its class."""
        parts = (part.strip("/") for part in (prefix, self.path))
        return Route(self.methods, "/" + "/".join(filter(None, parts))) if prefix else self


def route_in(settings: Settings, captures: Captures, text: Text) -> Route:
    written = " ".join(text.of([node]) for node in captures.get("method", ()))
    methods = METHOD.findall(written) or (settings.get("method") or "").split()
    path = (
        unquoted(text.of(captures["path"]).partition("\n")[0][:LONGEST_PATH])[1] if "path" in captures else ""
    )
    return Route(tuple(dict.fromkeys(map(str.upper, methods))), path)


def is_test(symbol: Symbol) -> bool:
    """Tells whether a route that is set up in a definition is only a part of a test."""
    return symbol.kind == "test" or symbol.qualified.startswith(("test", "Test", "Benchmark"))


def combined(routes: list[Route]) -> list[Route]:
    """Makes one route of two annotations that give its method and its path apart: `@GET @Path("/a")`."""
    methods = [route.methods for route in routes if not route.path]
    paths = [route.path for route in routes if not route.methods]
    return [Route(methods[0], paths[0])] if len(routes) == 2 and methods and paths else routes
