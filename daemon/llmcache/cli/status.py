import argparse
import os
from typing import Any

from llmcache.cli.asking import add_json_option, print_result
from llmcache.client.connection import connect_if_running, require_not_suspended
from llmcache.client.control import request
from llmcache.client.locks import unreachable_daemons
from llmcache.config import load_config
from llmcache.errors import StoreError
from llmcache.features.claude_code.setup import check_setup
from llmcache.features.summaries.spending import SpendLedger, reservation_notice
from llmcache_protocol.endpoint import socket_path
from llmcache_protocol.hello import encode_hello


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    """Prints the status, without starting a daemon."""
    if connection := connect_if_running(socket_path(), encode_hello("control", os.getcwd())):
        result = request(connection, "status", {}, data=True)
    else:
        result = _status_without_daemon()
    setup = check_setup(os.getcwd())
    text = "\n".join([result["text"], *setup])
    print_result({"text": text, "data": result["data"] | {"claude_code": setup}}, arguments)


def _status_without_daemon() -> dict[str, Any]:
    load_config()
    for pid in unreachable_daemons():
        require_not_suspended(pid)
    lines, summaries = ["Daemon: not running. It starts when it is needed."], {}
    try:
        today = SpendLedger().today()
        summaries = {"spent": today.dollars, "reserved": today.reserved}
        if today.reserved:
            lines.append(f"Summaries: {reservation_notice(today.reserved)}")
    except StoreError as error:
        lines.append(f"Summaries: {error}")
    return {"text": "\n".join(lines), "data": {"running": False, "summaries": summaries}}
