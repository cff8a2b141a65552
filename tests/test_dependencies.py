"""What the source imports is declared, and what it relies on privately is pinned."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions, version

from tests.support.paths import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
# A framework's adapter is imported only by those who have that framework.
ADAPTERS = CHECKOUT / "daemon/llmcache/integrations"


def normalised(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_in(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_every_imported_package_is_declared():
    extras = [each for extra in PROJECT["optional-dependencies"].values() for each in extra]
    declared, providers = set(map(normalised, PROJECT["dependencies"] + extras)), packages_distributions()
    files = [*CHECKOUT.glob("daemon/**/*.py"), *CHECKOUT.glob("protocol/llmcache_protocol/*.py")]
    names = {
        name.partition(".")[0] for file in files if ADAPTERS not in file.parents for name in imported_in(file)
    }
    outside = names - sys.stdlib_module_names - {"llmcache", "llmcache_protocol"}
    assert {name for name in outside if declared.isdisjoint(map(normalised, providers[name]))} == set()


def test_the_pygls_that_the_lsp_tests_ran_against_is_the_only_one_allowed():
    assert f"pygls=={version('pygls')}" in PROJECT["dependencies"]
