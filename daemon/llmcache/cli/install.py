import argparse

from llmcache.features.claude_code.setup import install


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", action="store_true", help="in this workspace only, not for the user")
    parser.add_argument("--no-hook", action="store_true", help="leave Claude's Read and Write as they are")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")


def run(arguments: argparse.Namespace) -> None:
    lines, remarks = install(
        "." if arguments.project else None, hooks=not arguments.no_hook, dry_run=arguments.dry_run
    )
    if lines and not arguments.dry_run:
        approve = ", and approve the project's server" if arguments.project else ""
        undo = "llmcache uninstall --project" if arguments.project else "llmcache uninstall"
        lines.append(f"Restart Claude Code{approve}. `{undo}` undoes this.")
    print(*(lines or ["Already set up; nothing to change."]), *remarks, sep="\n")
