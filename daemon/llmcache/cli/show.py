import argparse
import os
import re
from contextlib import suppress

from llmcache.cli.asking import add_json_option, ask, report, split_path
from llmcache.errors import LlmcacheError

LOCATION = re.compile(r"(?P<path>.+?)(?P<lines>:\d+(?P<more>[:-]\d+)?)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file, a folder, or FILE:LINE")
    parser.add_argument(
        "symbol", nargs="?", metavar="SYMBOL", help="such as Basket.add; several, with commas"
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    folder, path = split_path(arguments.path)
    location = None if os.path.lexists(arguments.path) else LOCATION.fullmatch(arguments.path)
    if arguments.symbol is not None:
        method, params = "get_file_detail", {"path": path, "symbol": arguments.symbol}
    elif not location:
        method, params = "understand_file" if os.path.isfile(path) else "understand_package", {"path": path}
    else:
        folder, path = split_path(location["path"])
        if location["more"] or not _has_long_outline(folder, path):
            method, params = "get_file_detail", {"symbol": f'"{path}{location["lines"]}"'}
        else:
            method, params = "understand_file", {"path": path + location["lines"]}
    report(method, params, arguments, folder=folder)


def _has_long_outline(folder: str, path: str) -> bool:
    """Tells whether a file's outline takes several replies, in which case `FILE:LINE` continues it."""
    with suppress(LlmcacheError):
        return "\nReply limit reached" in ask("understand_file", {"path": path}, folder=folder)["text"]
    return False
