import argparse
import re

from llmcache.cli.asking import add_json_option, report

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PART = r"(\d+(?:\.\d+)?)([smhdw])"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-age",
        type=_seconds,
        default="720h",
        metavar="AGE",
        help="remove what has gone unused this long, unless a workspace's files use it (default: 720h)",
    )
    parser.add_argument("--dry-run", action="store_true", help="only say what would be removed")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    report("gc", {"max_age_seconds": arguments.max_age, "dry_run": arguments.dry_run}, arguments)


def _seconds(age: str) -> float:
    if not re.fullmatch(f"0|(?:{_PART})+", age.lower()):
        raise argparse.ArgumentTypeError(f"{age} is not an age. Write it like 720h, 30d or 1h30m.")
    return sum(float(number) * SECONDS[unit] for number, unit in re.findall(_PART, age.lower()))
