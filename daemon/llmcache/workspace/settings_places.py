"""Records where each client's git and Claude Code keep their settings.

The daemon inherits no client's variables, so each value is written down, and its exclusions hold for all.
"""

import os
import threading
from collections.abc import Mapping
from pathlib import Path

from llmcache.workspace.small_files import read_if_there, write_atomically
from llmcache_protocol.endpoint import state_folder

_FILES = {
    "CLAUDE_CONFIG_DIR": "claude-code/config-folders",
    "GIT_CONFIG_GLOBAL": "git/global-configs",
    "GIT_CONFIG_SYSTEM": "git/system-configs",
    "XDG_CONFIG_HOME": "git/config-homes",
}
_recording = threading.Lock()


def record_file(variable: str) -> str:
    """Names the file that lists a variable's values, a line each."""
    return os.path.join(state_folder(), _FILES[variable])


def recorded(variable: str) -> list[str]:
    return [os.fsdecode(line) for line in read_if_there(record_file(variable)).splitlines()]


def unrecorded(places: Mapping[str, str]) -> dict[str, str]:
    return {variable: path for variable, path in places.items() if path not in recorded(variable)}


def record(places: Mapping[str, str]) -> None:
    """Adds these values, and forgets those whose folder has gone. It waits for the disk."""
    with _recording:
        for variable, path in unrecorded(places).items():
            kept = [each for each in recorded(variable) if os.path.exists(os.path.dirname(each))]
            write_atomically(Path(record_file(variable)), os.fsencode("\n".join([*kept, path])))
