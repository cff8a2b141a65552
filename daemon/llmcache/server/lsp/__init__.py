"""The front end for editors."""

import asyncio

from llmcache.engine.core import Engine
from llmcache.server.lsp.connection import Connection
from llmcache.server.lsp.editor import Editor
from llmcache.server.lsp.features import Features
from llmcache_protocol.hello import Hello


async def serve(
    engine: Engine, hello: Hello, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    connection = Connection(writer)
    editor = Editor(engine, hello.folder, connection)
    try:
        await connection.run(reader, editor.handlers() | Features(editor).handlers())
    finally:
        editor.close()
