"""Turns a chat request into a question and a scope, for the proxy and the adapters."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from llmcache.answers.contract import Options
from llmcache.answers.entries import MAX_QUESTION

Message = Mapping[str, Any]
ChatQuery = tuple[str, Options]
_encode = msgspec.json.Encoder(enc_hook=repr).encode


def chat_query(
    messages: Sequence[Message], settings: object, options: Options, *, semantic: bool
) -> ChatQuery:
    """Returns the arguments for `Cache.get` and `Cache.set`, from messages in either provider's shape.

    The question is the user's closing text. All else is in the scope, a digest because `settings` may hold a
    credential. Only the question is matched by meaning, and never once a tool has been used.
    """
    question, last = _take_question(messages[-1]) if messages else ("", {})
    # The order of deeper keys is kept, because the model reads a schema in the order it is written.
    context = [sorted(message.items()) for message in (*messages[:-1], last)]
    scope = hashlib.sha256(_encode([options.get("scope"), settings, context])).hexdigest()
    reworded = semantic and 0 < len(question) <= MAX_QUESTION
    exact = not reworded or any(map(_holds_tool_result, messages))
    # With a session, the caller may be leaving out the turns that a follow-up depends on.
    standalone = not question or options.get("session_id") is None
    return question or scope, options | {"scope": scope, "exact": exact, "standalone": standalone}


def _take_question(message: Message) -> tuple[str, Message]:
    """Returns a user's one piece of text, and the message with a gap in its place."""
    content = message.get("content")
    if message.get("role") == "user":
        if isinstance(content, str) and content.strip():
            return content, {**message, "content": 0}
        texts = [block for block in _blocks(message) if block.get("type") == "text"]
        if len(texts) == 1 and isinstance(text := texts[0].get("text"), str) and text.strip():
            blocks = [{**block, "text": 0} if block is texts[0] else block for block in message["content"]]
            return text, {**message, "content": blocks}
    return "", message


def _holds_tool_result(message: Message) -> bool:
    kinds = (str(block.get("type")) for block in _blocks(message))
    return message.get("role") in ("tool", "function") or any(kind.endswith("tool_result") for kind in kinds)


def _blocks(message: Message) -> list[Message]:
    content = message.get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
