import argparse
import os
import sys

from llmcache.cli.asking import (
    add_json_option,
    ask,
    existing_folder,
    print_result,
    printable,
    report,
    split_path,
)
from llmcache.cli.progress import Progress
from llmcache.errors import LlmcacheError
from llmcache.features.summaries.provider.endpoints import VARIABLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action="list", path=None, json=False)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    on = actions.add_parser("on", help="let llmcache send source to a model, and pay for it, under a cap")
    off = actions.add_parser("off", help="end that, and forget the credentials")
    listing = actions.add_parser("list", help="list summaries, with their hits and freshness (the default)")
    drop = actions.add_parser("drop", help="remove wrong summaries, by path or by origin")
    rewrite = actions.add_parser("rewrite", help="drop summaries, and buy new ones")
    for action in (on, off, listing, drop, rewrite):
        scope = action.add_mutually_exclusive_group()
        what = "a folder" if action in (on, off) else "a file or folder"
        scope.add_argument("path", nargs="?", metavar="PATH", help=f"{what} (default: this workspace)")
        if action in (on, off):
            scope.add_argument("--all", action="store_true", help="every workspace")
        if action is drop:
            scope.add_argument("--all", action="store_true", help="those of every workspace and version")
        if action in (drop, rewrite):
            action.add_argument(
                "--from", dest="origin", metavar="ORIGIN", help="only those from `team`, `client` or a model"
            )
            action.add_argument("--dry-run", action="store_true", help="only say which")
        add_json_option(action)
    add_json_option(parser)
    on.add_argument("--provider", choices=["anthropic", "vertex", "bedrock"], help="default: by environment")
    on.add_argument("--model", help="default: $LLMCACHE_SUMMARY_MODEL, else the current Haiku")
    on.add_argument(
        "--budget", metavar="DOLLARS", help="the daily cap (default: $LLMCACHE_DAILY_BUDGET, else 1)"
    )
    on.add_argument("--dry-run", action="store_true", help="only say what would be sent where, and the cost")
    on.add_argument("-y", "--yes", action="store_true", help="on a terminal, do not ask first")


def run(arguments: argparse.Namespace) -> None:
    if arguments.action in (None, "list"):
        folder, path = split_path(arguments.path or "")
        return report("list_summaries", {"path": path}, arguments, folder=folder)
    if arguments.action in ("drop", "rewrite"):
        return _repair(arguments)
    path = os.path.abspath(arguments.path) if arguments.path else ""
    scope = {"path": path, "everywhere": arguments.all}
    if arguments.action == "off":  # also for a folder that has been deleted
        return report("turn_off", scope, arguments)
    folder = existing_folder(arguments.path or ".")
    params = scope | {
        "variables": {name: os.environ[name] for name in VARIABLES if name in os.environ},
        "provider": arguments.provider,
        "model": arguments.model or os.environ.get("LLMCACHE_SUMMARY_MODEL") or None,
        "cap": arguments.budget or os.environ.get("LLMCACHE_DAILY_BUDGET") or None,
        "dry_run": arguments.dry_run,
    }
    is_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if is_terminal and not (arguments.yes or arguments.dry_run or arguments.json):
        offer = ask("turn_on", params | {"dry_run": True}, folder=folder, data=True)
        if offer["data"]["provider"]:
            print(printable(offer["text"]), "Go ahead? [y/N] ", sep="\n", end="", flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise LlmcacheError("Nothing was changed.")
    return report("turn_on", params, arguments, folder=folder)


def _repair(arguments: argparse.Namespace) -> None:
    everywhere = arguments.action == "drop" and arguments.all
    if not (arguments.path or arguments.origin or everywhere):
        raise LlmcacheError(
            f"Say which summaries to {arguments.action}: give a PATH, such as `.`, or --from."
        )
    folder, path = split_path(arguments.path or "")
    params = {"path": path, "origin": arguments.origin, "dry_run": arguments.dry_run}
    if arguments.action == "drop":
        return report("drop_summaries", params | {"everywhere": everywhere}, arguments, folder=folder)
    with Progress("Summarising") as progress:
        result = ask("rewrite_summaries", params, folder=folder, data=True, on_event=progress)
    print_result(result, arguments)
    if result["data"].get("failed"):
        raise LlmcacheError("The old summaries are gone, but summarising failed. Run the command again.")
    return None
