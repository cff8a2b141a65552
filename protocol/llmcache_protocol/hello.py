"""Writes and reads the line with which every connection opens."""

import os

GREETING = b"llmcache/1"
ROLES = ("mcp", "lsp", "control")
# Where a client's git and Claude Code keep their settings. The daemon takes only exclusions from those.
SETTINGS_VARIABLES = ("CLAUDE_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "XDG_CONFIG_HOME")
CHOSEN = "chosen"


class Hello:
    """A client's role, folder and settings, parsed from its first line. Raises ValueError for any other."""

    def __init__(self, line: bytes) -> None:
        greeting, self.role, folder, *details = line.decode("ascii").split()
        if greeting.encode() != GREETING or self.role not in ROLES:
            raise ValueError("not an llmcache hello")
        self.folder = _decode_path(folder)
        self.is_chosen = CHOSEN in details
        """The user named the folder, so it is not merely where the client was started."""
        pairs = (detail.partition("=") for detail in details)
        self.settings = {name: _decode_path(path) for name, _, path in pairs if name in SETTINGS_VARIABLES}


def encode_hello(role: str, folder: str, *, is_chosen: bool = False) -> bytes:
    details = [f"{name}={_encode_path(path)}" for name, path in paths_in_environment().items()]
    words = [GREETING.decode(), role, _encode_path(folder), *details, *[CHOSEN] * is_chosen]
    return " ".join(words).encode() + b"\n"


def paths_in_environment(variables: tuple[str, ...] = SETTINGS_VARIABLES) -> dict[str, str]:
    """Returns those of the variables that this process has, as absolute paths."""
    names = filter(os.environ.get, variables)
    return {name: os.path.abspath(os.path.expanduser(os.environ[name])) for name in names}


def _encode_path(path: str) -> str:
    # Hexadecimal, because a path may hold any byte, a line end included.
    return os.fsencode(path).hex()


def _decode_path(word: str) -> str:
    path = os.fsdecode(bytes.fromhex(word))
    if not os.path.isabs(path) or "\0" in path:
        raise ValueError("not an absolute path")
    return path
