import argparse
import sys

from llmcache.cli.asking import add_json_option, report, split_path
from llmcache.text import decode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query",
        nargs="+",
        metavar="QUERY",
        help="a name, a question or an error message; - reads it, such as a whole issue, from stdin",
    )
    parser.add_argument("--path", help="search only this folder or file")
    parser.add_argument("--limit", type=int, metavar="N", help="how many files to show (default 5)")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    query = decode(sys.stdin.buffer.read()) if arguments.query == ["-"] else " ".join(arguments.query)
    folder, path = split_path(arguments.path) if arguments.path else (".", None)
    report("search_code", {"query": query, "path": path, "limit": arguments.limit}, arguments, folder=folder)
