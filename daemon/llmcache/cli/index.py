import argparse
import os

from llmcache.cli.asking import add_json_option, ask, existing_folder, print_result
from llmcache.cli.progress import Progress
from llmcache.errors import LlmcacheError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="a folder (default: this one)")
    parser.add_argument(
        "--include",
        action="append",
        default=[],
        metavar="GLOB",
        help="only files that match, as in .gitignore ('*.py', 'src/**'); may be repeated",
    )
    parser.add_argument("-w", "--workers", type=int, metavar="N", help="model calls at once (default: 4)")
    parser.add_argument("--dry-run", action="store_true", help="estimate what summaries would cost; buy none")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    folder = existing_folder(arguments.path)
    params = {
        "path": folder,
        "include": arguments.include,
        "workers": arguments.workers,
        "dry_run": arguments.dry_run,
        "model": os.environ.get("LLMCACHE_SUMMARY_MODEL") or None,
        "cap": os.environ.get("LLMCACHE_DAILY_BUDGET") or None,
        "team_url": os.environ.get("LLMCACHE_TEAM_URL"),
    }
    with Progress("Indexing") as indexing, Progress("Summarising") as summarising:
        result = ask(
            "index_and_summarise",
            params,
            folder=folder,
            data=True,
            on_event=lambda event: (summarising if "note" in event else indexing)(event),
        )
    print_result(result, arguments)
    if result["data"].get("summaries", {}).get("failed"):
        raise LlmcacheError("The index is complete, but summarising failed.")
