"""Serves editors over LSP."""

import asyncio

from llmcache.engine import Engine
from llmcache.server.lsp.connection import LspConnection
from llmcache.server.lsp.editor import Editor
from llmcache.server.lsp.features import Features
from llmcache_protocol.hello import Hello


async def serve(
    engine: Engine, hello: Hello, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    connection = LspConnection(writer)
    editor = Editor(engine, hello.folder, connection)
    try:
        await connection.run(reader, editor.handlers() | Features(engine, editor).handlers())
    finally:
        editor.close()
