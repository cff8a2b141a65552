import argparse

from llmcache.cli.asking import ask, existing_folder, printable
from llmcache.cli.progress import Progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="a folder (default: this one)")
    parser.add_argument("--detach", action="store_true", help="leave it to the daemon, until `llmcache stop`")


def run(arguments: argparse.Namespace) -> None:
    folder = existing_folder(arguments.path)
    with Progress("Indexing") as progress:
        print(printable(ask("index", {}, folder=folder, on_event=progress)["text"]), flush=True)
    result = ask(
        "watch",
        {"detach": arguments.detach},
        folder=folder,
        on_event=lambda event: print(printable(event["line"]), flush=True),
    )
    print(result["text"])
