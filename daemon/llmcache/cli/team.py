import argparse
import os

from llmcache.cli.asking import add_json_option, report, split_path
from llmcache.errors import ConfigError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    join = actions.add_parser("join", help="fetch and share this repository's summaries, through Redis")
    join.add_argument(
        "url",
        nargs="?",
        metavar="URL",
        help="redis[s]://user:password@host:port (default: $LLMCACHE_TEAM_URL, else the one joined before)",
    )
    join.add_argument("--read-only", action="store_true", help="fetch, but never share")
    join.add_argument("--all", action="store_true", help="for every repository, even those cloned later")
    actions.add_parser("status", help="say whether the server answers")
    push = actions.add_parser("push", help="share all the summaries of this workspace's committed files now")
    pull = actions.add_parser("pull", help="make your copies match the server, even those that you dropped")
    for action in (push, pull):
        action.add_argument("path", nargs="?", metavar="PATH", help="only this file or folder")
    push.add_argument(
        "--replace",
        action="store_true",
        help="replace the team's summaries of PATH with yours, and remove those that you dropped",
    )
    actions.add_parser("leave", help="stop using the server, and forget its password")
    for action in actions.choices.values():
        add_json_option(action)


def run(arguments: argparse.Namespace) -> None:
    url = os.environ.get("LLMCACHE_TEAM_URL", "")
    if arguments.action == "join":
        options = {"read_only": arguments.read_only, "everywhere": arguments.all}
        report("join_team", {"url": arguments.url or url} | options, arguments)
    elif arguments.action == "status":
        report("team_status", {"url": url, "check": True}, arguments)
    elif arguments.action == "leave":
        report("leave_team", {}, arguments)
    else:
        folder, path = split_path(arguments.path or "")
        params = {"url": url, "path": path}
        if arguments.action == "pull":
            report("pull_from_team", params, arguments, folder=folder)
        elif arguments.replace and not arguments.path:
            raise ConfigError("Name what to replace: `llmcache team push --replace PATH`.")
        else:
            report("push_to_team", params | {"replace": arguments.replace}, arguments, folder=folder)
