"""Runs the Write guard. It is a command, so that it holds while the daemon or the MCP server is down."""

import json
import sys

from llmcache.features.claude_code.guard import refusal


def main() -> None:
    if reason := refusal(json.load(sys.stdin.buffer)):
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}))


if __name__ == "__main__":
    main()
