"""Runs the Anthropic SDK in a worker, whose argument and environment are the provider's."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from typing import Any

import anthropic

from llmcache.features.summaries.masking.credentials import MASK
from llmcache.features.summaries.provider.calls import CallOutcome
from llmcache.features.summaries.provider.endpoints import is_credential
from llmcache.features.summaries.provider.prompts import (
    SCHEMA,
    SYSTEM,
    Request,
    Unusable,
    one_line,
    read_reply,
)
from llmcache.workers.loop import serve_calls

# A local model on a CPU can take minutes over a large file.
TIMEOUT = anthropic.Timeout(300, connect=10)
_TOO_LONG = re.compile(r"too long|too large|context (?:size|length|window)", re.IGNORECASE)
_MEND_CREDENTIALS = "Check the credentials, and run `llmcache summaries on` again with good ones."
_ADVICE = {
    401: _MEND_CREDENTIALS,
    403: _MEND_CREDENTIALS,
    404: "Check the endpoint, and the model's name: `llmcache summaries on --model NAME`.",
    429: "Try again later, or with fewer calls at once: `llmcache index -w 1`.",
}
_refused_options: set[tuple[str, str]] = set()


def complete(model: str, request: Request) -> CallOutcome:
    options = {"format": {"type": "json_schema", "schema": SCHEMA}, "effort": "low"}
    if "haiku-4-5" in model:
        del options["effort"]
    options = {name: value for name, value in options.items() if (model, name) not in _refused_options}
    try:
        message = _client().messages.create(
            model=model,
            max_tokens=request.max_tokens,
            system=SYSTEM,
            messages=[{"role": "user", "content": request.text}],
            output_config=options or anthropic.omit,
        )
    except anthropic.APIStatusError as error:
        # Which models and servers take which options changes too often for a table.
        named = [name for name in options if name in error.message]
        if error.status_code == 400 and options and (named or "output_config" in error.message):
            _refused_options.update((model, name) for name in named or options)
            return complete(model, request)
        return _outcome_of_error(error)
    except anthropic.APIConnectionError as error:
        cause = error.__cause__ or error
        was_sent = not type(cause).__name__.startswith(("Connect", "Proxy", "Local"))
        advice = "Check the network, and that the server is running."
        return CallOutcome("busy", f"did not answer ({_safe(cause)}). {advice}", None if was_sent else (0, 0))
    except ValueError as error:
        return CallOutcome("failed", f"gave no usable answer ({_safe(error)}). Check the endpoint.", None)
    except ImportError:
        return CallOutcome("failed", f"needs the `{sys.argv[1]}` extra. Install llmcache with it.")
    except Exception as error:  # Google's and Amazon's libraries each have errors of their own.
        return CallOutcome("failed", f"cannot be called ({_safe(error)}). {_MEND_CREDENTIALS}")
    return _outcome_of_reply(message, request)


@cache
def _client() -> Any:
    # Each attempt needs a reservation, so the daemon does the retrying.
    options: dict[str, Any] = {"max_retries": 0, "timeout": TIMEOUT, "open_telemetry": False}
    if sys.argv[1] == "vertex":
        return anthropic.AnthropicVertex(**options)
    if sys.argv[1] == "bedrock":
        return anthropic.AnthropicBedrock(**options)
    # With no key at all, the SDK would send a local server the credentials of the user's own profile.
    key = os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN") or "none"
    return anthropic.Anthropic(api_key=key, **options)


def _outcome_of_reply(message: Any, request: Request) -> CallOutcome:
    """Checks a reply's shape, which the SDK does not: a gateway may answer anything."""
    tokens = None
    with suppress(AttributeError, TypeError, ValueError):
        usage = message.usage
        cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        counts = int(usage.input_tokens + cached), int(usage.output_tokens)
        tokens = counts if min(counts) > 0 else None
    try:
        text = "".join(block.text for block in message.content if block.type == "text")
    except (AttributeError, TypeError):
        return CallOutcome("failed", f"sent no message, but “{_safe(message)}”. Check the endpoint.", tokens)
    if message.stop_reason == "refusal":
        return CallOutcome("unusable", "the model refused it", tokens)
    if message.stop_reason == "schema_enforcement_failed":
        return CallOutcome("unusable", "the provider marked the reply as not the JSON asked for", tokens)
    if message.stop_reason in ("max_tokens", "model_context_window_exceeded"):
        return CallOutcome("too long", "the reply was cut off", tokens)
    try:
        return CallOutcome("reply", "", tokens, summaries=read_reply(_without_credentials(text), request))
    except Unusable as reason:
        return CallOutcome("unusable", str(reason), tokens)


def _outcome_of_error(error: anthropic.APIStatusError) -> CallOutcome:
    status, body = error.status_code, error.body
    while isinstance(body, dict):
        body = body.get("error") or body.get("message")
    said = _safe(body or error.message).rstrip(".")
    if status == 413 or (status == 400 and _TOO_LONG.search(said)):
        return CallOutcome("too long", f"the API answered {status} ({said})")
    is_busy = status in (408, 409, 429) or status >= 500
    advice = _ADVICE.get(status, "Try again later." if is_busy else "Check the account and the model's name.")
    seconds = error.response.headers.get("retry-after", "")
    wait = float(seconds) if re.fullmatch(r"\d{1,5}(?:\.\d+)?", seconds) else 0
    return CallOutcome(
        "busy" if is_busy else "failed", f"answered {status} ({said}). {advice}", retry_after=wait
    )


def _safe(complaint: object) -> str:
    return one_line(_without_credentials(str(complaint)), 200)


def _without_credentials(text: str) -> str:
    for name, value in os.environ.items():
        if is_credential(name) and len(value) >= 8:
            text = text.replace(value, MASK)
    return text


if __name__ == "__main__":
    serve_calls(complete, concurrent=True)
