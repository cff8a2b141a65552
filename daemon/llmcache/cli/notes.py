import argparse

from llmcache.cli.asking import add_json_option, report, split_path
from llmcache.errors import LlmcacheError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Subparsers would take a PATH for an unknown action.
    parser.usage = "%(prog)s [PATH] [--json]\n       %(prog)s drop (ID ... | --all) [--json]"
    parser.add_argument("path", nargs="?", metavar="PATH", help="list only the notes on this file or folder")
    parser.add_argument("ids", nargs="*", metavar="ID", help="after drop: a note to remove")
    parser.add_argument("--all", action="store_true", help="after drop: all of this repository's notes")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.path == "drop" and bool(arguments.ids) != arguments.all:
        report("drop_notes", {"ids": arguments.ids, "everything": arguments.all}, arguments)
    elif arguments.path == "drop" or arguments.ids or arguments.all:
        raise LlmcacheError(
            "Write `llmcache notes [PATH]`, or `llmcache notes drop` with either ids or --all."
        )
    else:
        folder, path = split_path(arguments.path or "")
        report("list_notes", {"path": path}, arguments, folder=folder)
