import argparse

from llmcache.cli.asking import add_json_option, report, split_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file or a folder")
    parser.add_argument(
        "symbol", nargs="?", metavar="SYMBOL", help="such as Basket.add; several, with commas"
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    folder, path = split_path(arguments.path)
    if arguments.symbol is None:
        report("understand_package", {"path": path}, arguments, folder=folder)
    else:
        report("get_file_detail", {"path": path, "symbol": arguments.symbol}, arguments, folder=folder)
