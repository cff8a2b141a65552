"""Adapts the cache to LlamaIndex: `Settings.llm = CachedLLM(llm, Cache())`."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any, Unpack

from llama_index.core.llms import LLM, ChatMessage, ChatResponse, CompletionResponse, LLMMetadata

from llmcache.answers import Cache
from llmcache.answers.chat import chat_query
from llmcache.answers.contract import Options


class CachedLLM(LLM):
    """An LLM behind the cache. Retrieved text is in the prompt, so a changed document misses."""

    def __init__(self, llm: LLM, cache: Cache, *, semantic: bool = False, **options: Unpack[Options]) -> None:
        super().__init__(**{name: getattr(llm, name) for name in LLM.model_fields})
        self._llm, self._cache, self._semantic, self._options = llm, cache, semantic, options

    @property
    def metadata(self) -> LLMMetadata:
        """Turns off native tool calling, which needs the provider's own class. Agents then prompt."""
        return self._llm.metadata.model_copy(update={"is_function_calling_model": False})

    def chat(self, messages: Sequence[ChatMessage], **settings: Any) -> Any:
        return _Call(self, "chat", messages, settings).run()

    def stream_chat(self, messages: Sequence[ChatMessage], **settings: Any) -> Any:
        return _Call(self, "chat", messages, settings).stream()

    async def achat(self, messages: Sequence[ChatMessage], **settings: Any) -> Any:
        return await _Call(self, "chat", messages, settings).arun()

    async def astream_chat(self, messages: Sequence[ChatMessage], **settings: Any) -> Any:
        return _Call(self, "chat", messages, settings).astream()

    def complete(self, prompt: str, formatted: bool = False, **settings: Any) -> Any:
        return _Call(self, "complete", prompt, settings | {"formatted": formatted}).run()

    def stream_complete(self, prompt: str, formatted: bool = False, **settings: Any) -> Any:
        return _Call(self, "complete", prompt, settings | {"formatted": formatted}).stream()

    async def acomplete(self, prompt: str, formatted: bool = False, **settings: Any) -> Any:
        return await _Call(self, "complete", prompt, settings | {"formatted": formatted}).arun()

    async def astream_complete(self, prompt: str, formatted: bool = False, **settings: Any) -> Any:
        return _Call(self, "complete", prompt, settings | {"formatted": formatted}).astream()


class _Call:
    """One call to the LLM, which can be made plain, streamed or async."""

    def __init__(self, owner: CachedLLM, kind: str, prompt: Any, settings: dict[str, Any]) -> None:
        llm, self._cache, self._kind = owner._llm, owner._cache, kind
        # LlamaIndex hands its callbacks to the outer LLM, and the inner one makes the calls.
        llm.callback_manager = owner.callback_manager
        self._ask: Callable[[str], Any] = lambda prefix: getattr(llm, prefix + kind)(prompt, **settings)
        messages = list(map(_plain, prompt)) if kind == "chat" else [{"role": "user", "content": prompt}]
        scope = ["llamaindex", kind, llm.to_dict(), settings]
        self._question, self._options = chat_query(messages, scope, owner._options, semantic=owner._semantic)

    def run(self) -> Any:
        return self._get() or self._set(self._ask(""))

    async def arun(self) -> Any:
        return await asyncio.to_thread(self._get) or await asyncio.to_thread(self._set, await self._ask("a"))

    def stream(self) -> Iterator[Any]:
        if last := self._get():
            yield last
            return
        for last in self._ask("stream_"):
            yield last
        self._set(last)

    async def astream(self) -> AsyncIterator[Any]:
        if last := await asyncio.to_thread(self._get):
            yield last
            return
        async for last in await self._ask("astream_"):
            yield last
        await asyncio.to_thread(self._set, last)

    def _get(self) -> Any:
        """Returns the stored response, which is also a stream of one piece."""
        if (stored := self._cache.get(self._question, **self._options).response) is None:
            return None
        if self._kind == "chat":
            chat = ChatResponse.model_validate_json(stored)
            return chat.model_copy(update={"delta": chat.message.content})
        completion = CompletionResponse.model_validate_json(stored)
        return completion.model_copy(update={"delta": completion.text})

    def _set(self, response: Any) -> Any:
        if response is not None:
            stored = response.model_dump_json(exclude={"raw", "delta"}, fallback=repr)
            self._cache.set(self._question, stored, **self._options)
        return response


def _plain(message: ChatMessage) -> dict[str, Any]:
    blocks = [block.model_dump() | {"type": block.block_type} for block in message.blocks]
    # A block may only name its file, and the file may have changed.
    files = [path.read_bytes() for block in message.blocks if (path := getattr(block, "path", None))]
    return {"role": message.role.value, "content": blocks, "more": [message.additional_kwargs, files]}
