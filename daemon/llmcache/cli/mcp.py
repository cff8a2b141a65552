import argparse
import os

from llmcache.bridge.relay import relay
from llmcache.cli.asking import existing_folder
from llmcache_protocol.hello import encode_hello


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--root", metavar="FOLDER", help="where the client works (default: its roots, or else this folder)"
    )


def run(arguments: argparse.Namespace) -> None:
    folder = existing_folder(os.path.expanduser(arguments.root))
    relay("mcp", encode_hello("mcp", folder, is_chosen=True))
