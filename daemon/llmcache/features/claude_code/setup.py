"""Installs llmcache in Claude Code's files, uninstalls it, and checks the result."""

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
from llmcache.features.claude_code import entries
from llmcache.features.claude_code.entries import Json, edited_json, parsed
from llmcache.features.claude_code.read_hooks import PERMISSION, explanation, read_hook_origin
from llmcache.workspace import settings_places
from llmcache.workspace.claude_settings import SettingsFiles
from llmcache.workspace.roots import home_folder, root_of
from llmcache.workspace.small_files import write_atomically
from llmcache_protocol.endpoint import state_folder
from llmcache_protocol.hello import paths_in_environment

ABSENT = ".absent"
# A project's instructions. None but the last is ever created, as a CLAUDE.md switches every AGENTS.md off.
MEMORIES = ("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/llmcache.md")


class FileEdit(NamedTuple):
    path: Path
    what: str
    edit: Callable[[bytes, bytes], bytes]
    """From the file's bytes now, and before `install`, to its new ones."""


class Files(NamedTuple):
    servers: Path
    settings: Path
    memories: list[Path]
    """Those that may hold the block of instructions, the likeliest first."""


def install(project: str | None, *, hooks: bool = True, dry_run: bool = False) -> tuple[list[str], list[str]]:
    """Sets up for the user, or in the workspace of the folder `project`.

    Returns a line for each changed file, and one for each thing that was left out, with the reason.
    """
    files, read_hook = _files(project), _read_hook(project)
    remarks = [explanation(read_hook)] if read_hook else []
    parts = [
        "no permission" if read_hook else "permission for llmcache's tools",
        "the hooks" if hooks else "no hooks",
    ]
    add_settings = partial(entries.add_settings, hooks=hooks, approve=not read_hook)
    edits = [
        _json_edit(files.servers, "the MCP server", lambda now, _: entries.add_server(now)),
        _json_edit(files.settings, ", and ".join(parts), add_settings),
    ]
    for path, *_ in edits:
        if _leaves_workspace(path, project):
            raise ConfigError(
                f"{path} was left alone: it is a link out of the workspace. Install without --project."
            )
    memory = _memory(files)
    if _leaves_workspace(memory, project):
        remarks.append(
            f"Left {memory} alone, as it is a link out of the workspace. The tools work without it."
        )
    else:
        what = "a marked block on when to use the tools"
        edits.append(FileEdit(memory, what, lambda now, _: entries.with_block(now)))
    # The block leaves any other file, and a CLAUDE.md that held nothing else goes with it.
    others = [path for path in files.memories if path.resolve() != memory.resolve()]
    edits += [_block_removal(path, "no block") for path in others if not _leaves_workspace(path, project)]
    changes = _changes(edits)
    for path, _, edit in [] if dry_run else changes:
        with _explained(path):
            _keep_original(path)
            _apply(path, edit, mode=0o644 if project else 0o600)
    if not dry_run:
        with _explained(Path(state_folder())):
            settings_places.record(paths_in_environment())
    return [f"{'Would set' if dry_run else 'Set'} {what} in {path}" for path, what, _ in changes], remarks


def uninstall(project: str | None, *, dry_run: bool = False) -> list[str]:
    files = _files(project)
    edits = [
        _json_edit(files.servers, "the MCP server", entries.remove_server),
        _json_edit(files.settings, "the permission and hooks", entries.remove_settings),
        *(_block_removal(path, "the marked block") for path in files.memories),
    ]
    changes = _changes(edits)
    for path, _, edit in [] if dry_run else changes:
        with _explained(path):
            _apply(path, edit)
    paths = [files.servers, files.settings, *files.memories]
    folders = sorted({path.parent for path in paths}, reverse=True)
    for folder in [] if dry_run else folders:
        if _original(folder, ABSENT).exists():
            with suppress(OSError):
                folder.rmdir()
    for path in [] if dry_run else [*paths, *folders]:
        for suffix in ("", ABSENT):
            _original(path, suffix).unlink(missing_ok=True)
    return [f"{'Would undo' if dry_run else 'Undid'} {what} in {path}" for path, what, _ in changes]


def check_setup(folder: str) -> list[str]:
    """Describes the set-up that Claude Code would find in a folder, and how to mend it."""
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
    is_allowed, read_hook = any(str(rule).startswith(PERMISSION) for rule in allowed), _read_hook(folder)
    problems = {
        f"Its server command, {command}, does not exist. {fix}": not shutil.which(command),
        f"It will ask before each use of llmcache's tools. {fix}": not is_allowed and not read_hook,
        f"The hooks are incomplete or out of date. {fix}": any(
            each != entries.wanted_hooks() for each in hooks
        ),
        "The hooks cannot run. Remove disableAllHooks from its settings.": bool(hooks)
        and any(each.get("disableAllHooks") for each in settings),
    }
    found_problems = [f"  {problem}" for problem, applies in problems.items() if applies]
    state = "with the Read hook" if hooks else "without the Read hook (`llmcache install` adds it)"
    is_asking = read_hook and not any(str(rule).startswith(f"{PERMISSION}__") for rule in allowed)
    remarks = [f"  {explanation(read_hook)}"] if is_asking else []
    verdict = "needs mending" if found_problems else f"set up, {state}"
    return [f"Claude Code: {verdict}.", *found_problems, *remarks]


def _read_hook(project: str | None) -> str:
    """Names a file with a hook on Read that holds for the user, or in a project's folder."""
    files = SettingsFiles()
    found = files.of_client(os.path.realpath(project)) if project else files.of_user()
    return read_hook_origin([file.get() for file in (*found, files.at(str(_files(None).settings)))], files)


def _files(project: str | None) -> Files:
    if project is None:
        chosen = os.environ.get("CLAUDE_CONFIG_DIR")
        folder = Path(os.path.realpath(os.path.expanduser(chosen or "~/.claude")))
        servers = (folder if chosen else Path.home()) / ".claude.json"
        return Files(servers, folder / "settings.json", [folder / "CLAUDE.md"])
    root = Path(root_of(project))
    if str(root) == home_folder():
        raise ConfigError("The home folder is no project. Run this in one, or without --project.")
    return Files(root / ".mcp.json", root / ".claude/settings.json", [root / name for name in MEMORIES])


def _memory(files: Files) -> Path:
    """Picks the file for the block: one that the user has already, or else one that switches none off."""
    return next(filter(_is_users_own, files.memories), files.memories[-1])


def _is_users_own(path: Path) -> bool:
    """Tells a file of the user's from one that is missing, or that holds only the block."""
    with _explained(path):
        data = _read(path)
    return path.exists() and (not data or bool(entries.without_block(data)) or _was_empty(path))


def _was_empty(path: Path) -> bool:
    return _original(path).exists() and not _read(_original(path))


def _json_edit(path: Path, what: str, edit: Callable[[Json, Json], None]) -> FileEdit:
    return FileEdit(path, what, partial(edited_json, edit=edit))


def _block_removal(path: Path, what: str) -> FileEdit:
    return FileEdit(path, what, lambda now, _: entries.without_block(now))


def _leaves_workspace(path: Path, project: str | None) -> bool:
    return project is not None and not path.resolve().is_relative_to(root_of(project))


def _apply(path: Path, edit: Callable[[bytes, bytes], bytes], *, mode: int = 0o600) -> None:
    # Read again at the last moment, as a running Claude Code rewrites its own files.
    data = edit(_read(path), _read(_original(path)))
    if data or _was_empty(path):
        write_atomically(path, data, mode=path.stat().st_mode if path.exists() else mode)
    else:
        path.resolve().unlink()


def _changes(edits: list[FileEdit]) -> list[FileEdit]:
    """Picks the edits that change a file. All are tried first, so that one bad file stops them all."""
    changes = []
    for path, what, edit in edits:
        with _explained(path):
            if edit(data := _read(path), _read(_original(path))) != data:
                if path.exists() and not os.access(path, os.W_OK):
                    raise ValueError("it is read-only")
                changes.append(FileEdit(path, what, edit))
    return changes


def _keep_original(path: Path) -> None:
    if not path.parent.exists():
        write_atomically(_original(path.parent, ABSENT), b"")
    if not _original(path).exists() and not _original(path, ABSENT).exists():
        write_atomically(_original(path, "" if path.exists() else ABSENT), _read(path))


def _original(path: Path, suffix: str = "") -> Path:
    """Names the copy of a file as `install` found it, which is kept until `uninstall`."""
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return Path(state_folder(), "claude-code", f"{name}-{path.name}{suffix}")


def _json(path: Path) -> Json:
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
