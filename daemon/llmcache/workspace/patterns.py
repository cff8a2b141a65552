"""Patterns in the syntax of `.gitignore`."""

import re
from collections.abc import Callable, Iterable

from llmcache.errors import ConfigError

# Matching takes time that grows as the length of a path to this power.
MOST_STARS = 4


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Tests relative paths. As in git, a malformed pattern matches nothing."""
    if not (usable := list(filter(_is_usable, patterns))):
        return lambda _: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(usable).match_file


def _is_usable(pattern: str) -> bool:
    if not pattern or pattern.startswith("#"):
        return False
    if max(pattern.count("**"), *(len(re.findall(r"\*+", name)) for name in pattern.split("/"))) > MOST_STARS:
        advice = f"Use at most {MOST_STARS} in a name, and {MOST_STARS} of **."
        raise ConfigError(f"The pattern {pattern[:80]} has too many stars. {advice}")
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return False
    return True
