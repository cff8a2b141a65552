"""Asks the daemon, and prints what it says."""

import argparse
import json
import os
from collections.abc import Callable
from typing import Any

from llmcache.client.control import request
from llmcache.client.start import connect
from llmcache.errors import NotFound
from llmcache_protocol.hello import encode_hello


def ask(
    method: str,
    params: dict[str, Any],
    *,
    folder: str = ".",
    data: bool = False,
    on_event: Callable[[Any], None] | None = None,
) -> Any:
    """Returns the daemon's `{"text", "data"}` for the workspace that `folder` is in."""
    connection = connect(encode_hello("control", os.path.abspath(folder)))
    return request(connection, method, params, on_event, data=data)


def report(method: str, params: dict[str, Any], arguments: argparse.Namespace, *, folder: str = ".") -> None:
    print_result(ask(method, params, folder=folder, data=arguments.json), arguments)


def print_result(result: dict[str, Any], arguments: argparse.Namespace) -> None:
    print(json.dumps(result["data"], indent=2) if arguments.json else printable(result["text"]))


def printable(text: str) -> str:
    """Replaces control characters on a terminal, which would obey any in source or summaries."""
    return text.translate(_CONTROLS) if os.isatty(1) else text


_CONTROLS = dict.fromkeys([*range(9), 11, *range(13, 32), *range(127, 160)], "\ufffd")


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def existing_folder(path: str) -> str:
    if not os.path.isdir(path):
        raise NotFound(f"{path} is not a folder.")
    return os.path.abspath(path)


def split_path(path: str) -> tuple[str, str]:
    """Returns a folder in a typed path's workspace, and the path as that workspace should get it."""
    if not os.path.lexists(path):
        return ".", path
    absolute = os.path.abspath(path)
    if absolute.startswith(os.getcwd().rstrip("/") + "/"):
        return ".", absolute
    return (absolute if os.path.isdir(absolute) else os.path.dirname(absolute)), absolute
