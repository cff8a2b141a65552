import argparse

from llmcache.features.claude_code.setup import uninstall


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", action="store_true", help="undo `install --project` in this workspace")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")


def run(arguments: argparse.Namespace) -> None:
    lines = uninstall("." if arguments.project else None, dry_run=arguments.dry_run)
    scope = "in this workspace" if arguments.project else "for the user. For a workspace, add --project"
    print("\n".join(lines) or f"Nothing is installed {scope}.")
