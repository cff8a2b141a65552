import argparse

from llmcache.cli.asking import ask, report
from llmcache.errors import LlmcacheError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--detail", action="store_true", help="add hits by kind, the top files and recent days"
    )
    parser.add_argument("--monthly", action="store_true", help="add a line for each month")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--html", metavar="FILE", help="write a page with charts; - prints it")


def run(arguments: argparse.Namespace) -> None:
    params = {"detail": arguments.detail, "monthly": arguments.monthly}
    if arguments.html is None:
        report("stats", params, arguments)
    elif arguments.html == "-":
        print(ask("stats", params | {"html": True})["text"], end="")
    else:
        _write(arguments.html, ask("stats", params | {"html": True})["text"])


def _write(path: str, page: str) -> None:
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(page)
    except OSError as error:
        raise LlmcacheError(f"Cannot write {path}: {error.strerror}. Name another file.") from None
    print(f"Wrote {path}.")
