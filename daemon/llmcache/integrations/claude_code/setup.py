"""Which of Claude Code's files are changed, and how they are written."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from json import JSONDecodeError
from pathlib import Path
from typing import NamedTuple

from llmcache.errors import ConfigError
from llmcache.integrations.claude_code import entries
from llmcache.integrations.claude_code.entries import edited_json, parsed
from llmcache.workspace.denied import config_folders_file, recorded_config_folders
from llmcache.workspace.roots import home_folder, root_of
from llmcache.workspace.small_files import write_atomically

ABSENT = ".absent"

Edit = Callable[[bytes, bytes], bytes]
"""From a file's bytes now, and before `install`, to its new ones."""


class Files(NamedTuple):
    servers: Path
    settings: Path
    memory: Path


def install(project: str | None, *, hooks: bool = True, dry_run: bool = False) -> list[str]:
    """For the user, or in the workspace of the folder `project`. Returns a line for each changed file."""
    files = _files(project)
    edits: list[tuple[Path, str, Edit]] = [
        (files.servers, "the MCP server", partial(edited_json, edit=lambda now, _: entries.add_server(now))),
        (
            files.settings,
            "permission for llmcache's tools, and " + ("the hooks" if hooks else "no hooks"),
            partial(edited_json, edit=partial(entries.add_settings, hooks=hooks)),
        ),
        (files.memory, "a marked block on when to use the tools", lambda now, _: entries.with_block(now)),
    ]
    changes = _changes(edits)
    for path, _, edit in [] if dry_run else changes:
        with _explained(path):
            _keep_original(path)
            # Read again at the last moment, as a running Claude Code rewrites its own files.
            write_atomically(
                path, edit(_read(path), _read(_original(path))), mode=0o644 if project else 0o600
            )
    if not dry_run:
        record_config_folder()
    return [f"{'Would set' if dry_run else 'Set'} {what} in {path}" for path, what, _ in changes]


def uninstall(project: str | None, *, dry_run: bool = False) -> list[str]:
    files = _files(project)
    edits: list[tuple[Path, str, Edit]] = [
        (files.servers, "the MCP server", partial(edited_json, edit=entries.remove_server)),
        (files.settings, "the permission and hooks", partial(edited_json, edit=entries.remove_settings)),
        (files.memory, "the marked block", lambda now, _: entries.without_block(now)),
    ]
    changes = _changes(edits)
    for path, _, edit in [] if dry_run else changes:
        with _explained(path):
            data = edit(_read(path), _read(_original(path)))
            if data or _original(path).exists():
                write_atomically(path, data)
            else:
                path.resolve().unlink()
    folder = files.settings.parent
    if not dry_run and _original(folder, ABSENT).exists():
        with suppress(OSError):
            folder.rmdir()
    for path in [] if dry_run else [*files, folder]:
        for suffix in ("", ABSENT):
            _original(path, suffix).unlink(missing_ok=True)
    return [f"{'Would undo' if dry_run else 'Undid'} {what} in {path}" for path, what, _ in changes]


def check_setup(folder: str) -> list[str]:
    """The state of the set-up that Claude Code would find in a folder, and how to mend it."""
    user, root = _files(None), root_of(folder)
    project = user if root == home_folder() else _files(root)
    local = project.settings.with_name("settings.local.json")
    try:
        own, shared, *settings = map(
            _json, (user.servers, project.servers, user.settings, project.settings, local)
        )
        with _explained(user.servers):
            by_folder = [own.get("projects", {}).get(each, {}) for each in (os.path.realpath(folder), root)]
            servers = [each.get("mcpServers", {}).get(entries.NAME) for each in (*by_folder, shared, own)]
            command = next((str(server.get("command")) for server in servers if server), None)
        with _explained(user.settings):
            allowed = [rule for each in settings for rule in each.get("permissions", {}).get("allow", [])]
            hooks = [found for each in settings if (found := entries.our_hooks(each))]
    except ConfigError as error:
        return [f"Claude Code: {error}"]
    if command is None:
        return ["Claude Code: not set up. Run `llmcache install`."]
    in_project = project != user and entries.NAME in shared.get("mcpServers", {})
    fix = "Run `llmcache install --project`." if in_project else "Run `llmcache install`."
    problems = {
        f"Its server command, {command}, does not exist. {fix}": not shutil.which(command),
        f"It will ask before each use of llmcache's tools. {fix}": not any(
            str(rule).startswith(entries.PERMISSION) for rule in allowed
        ),
        f"The hooks are incomplete or out of date. {fix}": any(
            each != entries.wanted_hooks() for each in hooks
        ),
        "The hooks cannot run. Remove disableAllHooks from its settings.": bool(hooks)
        and any(each.get("disableAllHooks") for each in settings),
        f"llmcache does not know the deny rules in {_config_folder()}. {fix}": _unrecorded_config_folder(),
    }
    found_problems = [f"  {problem}" for problem, applies in problems.items() if applies]
    state = (
        "set up, with the Read hook"
        if hooks
        else "set up, without the Read hook (`llmcache install` adds it)"
    )
    return [f"Claude Code: {'needs mending' if found_problems else state}.", *found_problems]


def record_config_folder() -> None:
    """Tells the daemon of this process's CLAUDE_CONFIG_DIR. That can only add deny rules."""
    if _unrecorded_config_folder():
        folders = [*recorded_config_folders(), _config_folder()]
        with _explained(Path(config_folders_file())):
            write_atomically(Path(config_folders_file()), os.fsencode("\n".join(folders)))


def _files(project: str | None) -> Files:
    if project is None:
        folder = Path(_config_folder())
        servers = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
        return Files(servers, folder / "settings.json", folder / "CLAUDE.md")
    root = Path(root_of(project))
    if str(root) == home_folder():
        raise ConfigError("The home folder is no project. Run this in one, or without --project.")
    nested = root / ".claude/CLAUDE.md"
    memory = nested if nested.exists() and not (root / "CLAUDE.md").exists() else root / "CLAUDE.md"
    return Files(root / ".mcp.json", root / ".claude/settings.json", memory)


def _config_folder() -> str:
    return os.path.realpath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def _unrecorded_config_folder() -> bool:
    return _config_folder() not in [os.path.realpath(Path.home() / ".claude"), *recorded_config_folders()]


def _changes(edits: list[tuple[Path, str, Edit]]) -> list[tuple[Path, str, Edit]]:
    """Every edit is tried before any is made, so that one bad file leaves all of them alone."""
    changes = []
    for path, what, edit in edits:
        with _explained(path):
            if edit(data := _read(path), _read(_original(path))) != data:
                if path.exists() and not os.access(path, os.W_OK):
                    raise ValueError("it is read-only")
                changes.append((path, what, edit))
    return changes


def _keep_original(path: Path) -> None:
    if not path.parent.exists():
        write_atomically(_original(path.parent, ABSENT), b"")
    if not _original(path).exists() and not _original(path, ABSENT).exists():
        write_atomically(_original(path, "" if path.exists() else ABSENT), _read(path))


def _original(path: Path, suffix: str = "") -> Path:
    """Where a file is kept as `install` found it, until `uninstall`."""
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return Path(config_folders_file()).with_name(f"{name}-{path.name}{suffix}")


def _json(path: Path) -> entries.Json:
    with _explained(path):
        return parsed(_read(path))


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, RecursionError) as error:
        cause = f"it is not valid JSON ({error})" if isinstance(error, JSONDecodeError) else error
        raise ConfigError(f"{path} was left alone: {cause}. Mend that, then try again.") from None
    except (AttributeError, TypeError):
        raise ConfigError(
            f"{path} was left alone: it is not laid out as Claude Code's settings are."
        ) from None
