import argparse

from llmcache.cli.asking import add_json_option, report, split_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("symbol", metavar="SYMBOL", help="such as Basket.add; or several, joined by commas")
    parser.add_argument(
        "path", nargs="?", metavar="PATH", help="where it is defined; or a file or folder to look for uses in"
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    folder, path = split_path(arguments.path) if arguments.path else (".", None)
    report("find_references", {"symbol": arguments.symbol, "path": path}, arguments, folder=folder)
