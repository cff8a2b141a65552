"""Calling an engine function with a client's arguments, checked against its signature."""

import inspect
import logging
from collections.abc import Awaitable, Callable
from functools import cache

import msgspec

from llmcache.errors import LlmcacheError
from llmcache.index.session import Reply, Session

EngineFunction = Callable[..., Awaitable[Reply]]
"""Takes a session, then keyword-only arguments."""

log = logging.getLogger(__name__)


async def call(function: EngineFunction, session: Session, arguments: object) -> Reply:
    """Whatever goes wrong comes out as an LlmcacheError."""
    if isinstance(arguments, dict):
        arguments = {name: value for name, value in arguments.items() if value is not None}
    try:
        checked = msgspec.convert(arguments, arguments_type(function), strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        expected = ", ".join(arguments_type(function).__struct_fields__) or "no arguments"
        advice = "Give another value" if "$." in str(error) else f"Expected {expected}"
        raise LlmcacheError(f"{str(error).replace('$.', '')[:300]}. {advice}.") from None
    try:
        session.engine.reload_config()
        return await function(session, **msgspec.structs.asdict(checked))
    except LlmcacheError:
        raise
    except Exception as error:
        log.exception("%s failed", function.__name__)
        raise LlmcacheError(
            f"llmcache failed ({type(error).__name__}). See {session.engine.config.log_file}."
        ) from error


@cache
def arguments_type(function: EngineFunction) -> type[msgspec.Struct]:
    _, *parameters = inspect.signature(function, eval_str=True).parameters.values()
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)
