"""Tells what a text file that is no source is for."""

import re

from llmcache.index.roles import role_of
from llmcache.syntax.key_paths import has_keys
from llmcache.syntax.provenance import is_generated_path

DATA = "data"
"""The role of what only a query for its exact text finds: lock files, dumps, translations, minified text."""
# People seldom write a longer file of settings, or a longer document.
LARGEST_TEXT, LARGEST_DOCUMENT = 200_000, 1_000_000

_DATA = re.compile(
    r"(?:[.-]lock(?:file|\.\w+)?|shrinkwrap\.json|\.resolved|\.sum|[.-]min\.\w+"
    r"|\.(?:[ct]sv|jsonl|ndjson|geojson|har|log|map|snap|svg|pdf|eps|dat|pot?|xlf|xliff))$"
)
# English is left out: people search for what they see on the screen, to find its key.
_LOCALE = (
    r"(?:ar|bg|bn|ca|cs|da|de|el|es|et|eu|fa|fi|fr|he|hi|hr|hu|id|it|ja|ko|lt|lv|ms|nb|nl|no|pl|pt|ro|ru|sk|sl"
    r"|sr|sv|ta|th|tr|uk|ur|vi|zh)(?:[-_][a-z]{2,4})?"
)
_TRANSLATION = re.compile(
    rf"(?:^|/)(?:_?locales?|i18n|l10n|translations?|langs?|messages)/(?:.*[/._])?{_LOCALE}(?:/|\.\w+$)"
    rf"|[._]{_LOCALE}\.(?:properties|arb|resx)$|/values-{_LOCALE}/|(?:^|/){_LOCALE}\.lproj/"
)
_DOCUMENT = re.compile(
    r"\.(?:rst|adoc|asciidoc|rdoc|org|pod|tex|ipynb|[1-9])$"
    r"|(?:^|/)(?:readme|change(?:s|log)|news|history|licen[cs]e|copying|notice|authors)(?:\.txt)?$"
)
_SETTINGS = re.compile(
    r"(?:^|/)(?:\.[^/]+|(?:docker|container|make|just|proc|caddy)file[^/]*|go\.mod|cmakelists\.txt"
    r"|requirements[^/]*\.txt)$|\.(?:conf|config|dockerfile|mk|cmake|gradle|tf|hcl)$"
)


def text_role(path: str, size: int) -> str:
    """Gives `data`, `config`, `docs` or `text`, unless the path has a role such as `test`."""
    lowered = path.lower()
    role: str = role_of(path, generated=False)
    # A workflow named `.github/workflows/tests.yaml` is no test.
    if role == "source" or (role == "test" and path.startswith(".")):
        is_settings = has_keys(path) or _SETTINGS.search(lowered)
        role = "config" if is_settings else "docs" if _DOCUMENT.search(lowered) else "text"
    is_document = not has_keys(path) and (role == "docs" or _DOCUMENT.search(lowered))
    is_large = size > (LARGEST_DOCUMENT if is_document else LARGEST_TEXT)
    is_data = is_large or is_generated_path(path) or _DATA.search(lowered) or _TRANSLATION.search(lowered)
    return DATA if is_data else role
