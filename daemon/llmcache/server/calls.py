"""Calls one of the engine's operations with a client's arguments, checked against its signature."""

import inspect
import logging
from functools import cache

import msgspec

from llmcache.engine import Operation
from llmcache.errors import LlmcacheError
from llmcache.index.replies import Reply
from llmcache.index.session import Session

log = logging.getLogger(__name__)


async def call(operation: Operation, session: Session, arguments: object) -> Reply[object]:
    """Runs an operation. Whatever goes wrong comes out as an LlmcacheError."""
    if isinstance(arguments, dict):
        arguments = {name: value for name, value in arguments.items() if value is not None}
    try:
        checked = msgspec.convert(arguments, arguments_type(operation), strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        expected = ", ".join(arguments_type(operation).__struct_fields__) or "no arguments"
        advice = "Give another value" if "$." in str(error) else f"Expected {expected}"
        raise LlmcacheError(f"{str(error).replace('$.', '')[:300]}. {advice}.") from None
    try:
        session.workspaces.reload_config()
        reply: Reply[object] = await operation(session, **msgspec.structs.asdict(checked))
        return reply
    except LlmcacheError:
        raise
    except Exception as error:
        log.exception("%s failed", operation.func.__name__)
        raise LlmcacheError(
            f"llmcache failed ({type(error).__name__}). See {session.config.log_file}."
        ) from error


@cache
def arguments_type(operation: Operation) -> type[msgspec.Struct]:
    """Makes a struct with a field for each of an operation's keyword arguments."""
    _, *parameters = inspect.signature(operation, eval_str=True).parameters.values()
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)
