"""Tells a project's own source from the files that should come after it in a search."""

import re
from typing import Literal

from llmcache.syntax.provenance import is_generated_path, is_vendored

Role = Literal["source", "docs", "changelog", "test", "generated", "vendored"]

_TEST = re.compile(
    r"(?i:(?:^|/)(?:tests?|specs?|testing|__tests__|__mocks__|testdata|e2e|bench(?:es|marks?)?|\w+[._-]tests)/"
    r"|(?:^|/)(?:test_[^/]*|tests|conftest)\.\w+$|[._-](?:tests?|spec)\.\w+$)"
    r"|[a-z](?:Tests?|Spec)\.(?:java|kt|scala|cs|swift|php)$|[a-z]Tests/"
)
_DOCS = re.compile(r"(?i)\.(?:md|mdx|markdown)$|^(?:docs?|samples?)/|(?:^|/)examples/")
_HISTORY = re.compile(
    r"(?i)(?:^|/)(?:change(?:log|s)|history|news|release[s_-])[^/]*\.(?:mdx?|rst|txt|adoc)$"
    r"|(?:^|/)(?:change(?:log|s)(?:\.xml)?|news)$"
    r"|(?:^|/)(?:changelogs|releases|\.changeset)/.*\.(?:mdx?|rst|txt)$"
)


def role_of(path: str, *, generated: bool) -> Role:
    if is_vendored(path):
        return "vendored"
    if generated or is_generated_path(path):
        return "generated"
    if is_test(path):
        return "test"
    if _HISTORY.search(path):
        return "changelog"
    return "docs" if _DOCS.search(path) else "source"


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None
