"""Asks a client in which folders it works, at each request: Claude Code sends no notice of a change."""

import os
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from llmcache.features.claude_code.agents import Agents
from llmcache.server.uris import path_of

# A client answers from memory, so one that takes this long never will.
ANSWER_SECONDS = 3
_KEY = "roots"


class Roots:
    """The source of one client's roots. A client that never answers is not asked again."""

    def __init__(self, agents: Agents) -> None:
        self._agents = agents
        self._is_silent = False
        self._has_answered = False

    async def refresh(
        self, context: ServerRequestContext[Any], request: types.InputResponseRequestParams
    ) -> types.InputRequiredResult | None:
        """Learns the roots for one request.

        Since 2026 a server asks by replying with its question, which this returns, and the client repeats
        the request with the answer.
        """
        capabilities = context.session.client_capabilities
        if self._agents.is_pinned or self._is_silent or not capabilities or capabilities.roots is None:
            return None
        if context.session.can_send_request:
            answer: object = await self._ask(context)
        elif request.input_responses is None and request.request_state is None:
            return types.InputRequiredResult(
                input_requests={_KEY: types.ListRootsRequest()}, request_state=_KEY
            )
        else:
            answer = (request.input_responses or {}).get(_KEY)
        if isinstance(answer, types.ListRootsResult):
            self._has_answered = True
            paths = filter(None, (path_of(str(root.uri)) for root in answer.roots))
            self._agents.set_roots([os.path.realpath(path) for path in paths if os.path.isdir(path)])
        return None

    async def _ask(self, context: ServerRequestContext[Any]) -> types.ListRootsResult | None:
        try:
            return await context.session.send_request(
                types.ListRootsRequest(), types.ListRootsResult, ANSWER_SECONDS
            )
        except (MCPError, ValueError):
            self._is_silent = not self._has_answered
            return None
