"""Runs the subcommand that the arguments name, and turns its errors into an exit status."""

import argparse
import importlib
import io
import os
import sys

from llmcache import __version__
from llmcache.cli import COMMANDS
from llmcache.errors import LlmcacheError

EPILOG = """Start with `llmcache index` in a repository, then `llmcache show .` and `llmcache install`.
Settings: config.yaml in ~/.llmcache, or in $LLMCACHE_HOME. `llmcache COMMAND --help` says more."""


def dispatch(words: list[str]) -> int:
    name = words[0] if words and words[0] in COMMANDS else _choose_command(words)
    purpose = f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}."
    parser = argparse.ArgumentParser(f"llmcache {name}", description=purpose)
    if name == "lsp":
        parser.parse_args(words[1:])
    command = importlib.import_module(f"llmcache.cli.{name}")
    command.add_arguments(parser)
    arguments = parser.parse_args(words[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        _check_environment()
        try:
            command.run(arguments)
        finally:
            sys.stdout.flush()
    except LlmcacheError as error:
        print(f"llmcache: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    return 0


def _choose_command(words: list[str]) -> str:
    """Parses arguments that name no command, and so ends in help, the version or an error."""
    parser = argparse.ArgumentParser(
        "llmcache",
        description="A warm, never-stale code index and summary cache for Claude Code and your editor.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"llmcache {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    return str(parser.parse_args(words or ["--help"]).command)


def _check_environment() -> None:
    """Checks the `LLMCACHE_` variables, which the daemon never sees."""
    if any(name.startswith("LLMCACHE_") and name != "LLMCACHE_HOME" for name in os.environ):
        from llmcache.config import load_config

        load_config()
