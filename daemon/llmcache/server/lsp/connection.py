"""Implements LSP's base protocol and lifecycle on one connection.

pygls's `LanguageServer` assumes a process of its own: it exits with its client, leaves a malformed or
untimely request unanswered, and logs parameters. So this builds on the JSON-RPC layer beneath it, some of
whose members are private: pyproject.toml pins the version, and a test checks the pin.
"""

import asyncio
import inspect
import json
import logging
import re
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from lsprotocol import types
from pygls import exceptions
from pygls.protocol import JsonRPCProtocol, default_converter
from pygls.server import JsonRPCServer

from llmcache.errors import LlmcacheError

Handler = Callable[[Any], Any]
"""Takes one argument, `params`, whose annotation says how to read a message's."""

_LENGTH = re.compile(rb"^content-length: *(\d{1,9}) *\r$", re.IGNORECASE | re.MULTILINE)
# Shared, because it compiles a reader for each type on first use.
_CONVERTER = default_converter()  # type: ignore[no-untyped-call]
_CONVERTER.register_unstructure_hook(msgspec.Struct, msgspec.to_builtins)

log = logging.getLogger(__name__)
# What pygls logs holds unsaved text.
logging.getLogger("pygls").setLevel(logging.CRITICAL + 1)


class LspConnection(JsonRPCProtocol):
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        super().__init__(JsonRPCServer(JsonRPCProtocol, lambda: _CONVERTER), _CONVERTER)
        self.set_writer(writer)
        self._handlers: Mapping[str, Handler] = {}
        self._initialized = self._is_shut_down = False

    async def run(self, reader: asyncio.StreamReader, handlers: Mapping[str, Handler]) -> None:
        """Reads and handles messages until the client exits or hangs up."""
        self._handlers = handlers
        try:
            while True:
                length = _LENGTH.search(await reader.readuntil(b"\r\n\r\n"))
                body = await reader.readexactly(int(length[1]) if length else 0)
                try:
                    message = json.loads(body)
                except (ValueError, RecursionError):
                    self._refuse(None, exceptions.JsonRpcParseError())
                    continue
                if isinstance(message, dict) and message.get("method") == types.EXIT:
                    return
                self._receive(message if isinstance(message, dict) else {})
                # Lets a request take hold of its document before a later change replaces it.
                await asyncio.sleep(0)
        finally:
            for unfinished in list(self._request_futures.values()):
                unfinished.cancel()

    def _receive(self, message: dict[str, Any]) -> None:
        number, method = message.get("id"), message.get("method")
        number = number if type(number) in (int, str) else None
        if method is None and ("result" in message or "error" in message):
            # Of a client's answers, all that matters is whether it agreed.
            if number in self._result_types:
                self._handle_response(number, "error" not in message)
        elif not isinstance(method, str) or (number is None and "id" in message):
            self._refuse(number, exceptions.JsonRpcInvalidRequest())
        else:
            try:
                self._dispatch(number, method, message.get("params"))
            except exceptions.JsonRpcException as error:
                if number is not None:
                    self._refuse(number, error)

    def _dispatch(self, number: int | str | None, method: str, params: Any) -> object:
        if self._is_shut_down or (self._initialized and method == types.INITIALIZE):
            raise exceptions.JsonRpcInvalidRequest
        if not self._initialized and method != types.INITIALIZE:
            raise exceptions.JsonRpcServerNotInitialized
        if method == types.CANCEL_REQUEST:
            return self._handle_notification(method, _read(params, types.CancelParams))
        if method not in self._handlers:
            raise exceptions.JsonRpcMethodNotFound.of(method[:80])
        params = _read(params, self._handlers[method].__annotations__["params"])
        if number is None:
            return self._handle_notification(method, params)
        self._initialized, self._is_shut_down = True, method == types.SHUTDOWN
        return self._handle_request(number, method, params)

    def _get_handler(self, feature_name: str) -> Handler:
        handler = self._handlers[feature_name]

        async def answer(params: Any) -> Any:
            try:
                return await handler(params)
            except LlmcacheError as error:
                raise exceptions.JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None
            except Exception as error:
                # Without its message, which may quote unsaved text.
                where = "".join(traceback.format_tb(error.__traceback__))
                log.error("%s failed with %s\n%s", feature_name, type(error).__name__, where)
                raise exceptions.JsonRpcInternalError("llmcache failed. See `llmcache status`.") from None

        # What changes state is not a coroutine, and so is done before the next message is read.
        return answer if inspect.iscoroutinefunction(handler) else handler

    def _refuse(self, number: Any, error: exceptions.JsonRpcException) -> None:
        reason = {"code": error.code, "message": error.message}
        self._send_data({"jsonrpc": self.VERSION, "id": number, "error": reason})


def _read(params: Any, kind: type) -> Any:
    try:
        if kind is object:
            return params
        if issubclass(kind, msgspec.Struct):
            return msgspec.convert(params, kind)
        return _CONVERTER.structure(params, kind)
    except Exception:
        raise exceptions.JsonRpcInvalidParams from None
