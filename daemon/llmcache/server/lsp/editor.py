"""Tracks one connected editor: what it can do, its settings, and its open folders and documents."""

import asyncio
import os
from collections.abc import Coroutine
from typing import Any, NamedTuple

import msgspec
from lsprotocol import types

from llmcache import __version__
from llmcache.engine import Engine
from llmcache.errors import LlmcacheError
from llmcache.index.parsing import Parsed
from llmcache.model import Use
from llmcache.server.lsp.connection import Handler, LspConnection
from llmcache.server.lsp.documents import ENCODINGS, Document, Folder, folder_of
from llmcache.server.lsp.status import REPORT_SECONDS, show_progress, status_of
from llmcache.server.uris import path_of
from llmcache_protocol.lsp import STATUS, EditorSettings


class Initialize(msgspec.Struct, rename="camel"):
    """The parameters of `initialize`. lsprotocol's own type refuses capabilities newer than itself."""

    capabilities: dict[str, Any]
    root_uri: str | None = None
    root_path: str | None = None
    workspace_folders: list[dict[str, str]] | None = None
    initialization_options: Any = None


class Opened(NamedTuple):
    folder: Folder
    document: Document
    parsed: Parsed
    uses: list[Use]


class Editor:
    """The state of one editor, and the handlers of the messages that change it."""

    def __init__(self, engine: Engine, folder: str, connection: LspConnection) -> None:
        self.settings = EditorSettings()
        self.encoding = "utf-16"
        self.documents: dict[str, Document] = {}
        self._engine, self._start_folder, self._connection = engine, folder, connection
        self._capabilities: dict[str, Any] = {}
        self.folders: list[Folder] = []
        self._named: list[str] = []
        self._explained: dict[str, str] = {}
        self._tasks: set[asyncio.Task[object]] = set()
        self._report_wanted = asyncio.Event()
        self._has_stale_lenses = False
        engine.summaries.cache.listeners.append(self._lenses_changed)

    def handlers(self) -> dict[str, Handler]:
        return {
            types.INITIALIZE: self._initialize,
            types.INITIALIZED: self._initialized,
            types.SHUTDOWN: self._shutdown,
            types.TEXT_DOCUMENT_DID_OPEN: self._did_open,
            types.TEXT_DOCUMENT_DID_CHANGE: self._did_change,
            types.TEXT_DOCUMENT_DID_CLOSE: self._did_close,
            types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: self._did_change_folders,
            types.WORKSPACE_DID_CHANGE_CONFIGURATION: self._did_change_configuration,
        }

    def can(self, capability: str) -> Any:
        """Returns the value of a client capability such as `window.workDoneProgress`, or None."""
        value: Any = self._capabilities
        for key in capability.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    async def analyse(self, uri: str) -> Opened | None:
        """Parses an open document. If it is not served, the log says why, as an error would be a pop-up."""
        document, folder = self.documents.get(uri), folder_of(uri, self.folders)
        if document is None or folder is None:
            return None
        # While someone is at work here, a changed file should not have to wait for a parser to start.
        self._engine.workspaces.parser.expect_question()
        try:
            self._engine.workspaces.reload_config()
            return Opened(folder, document, *await document.analyse(folder.session))
        except LlmcacheError as error:
            if self._explained.get(uri) != str(error):
                self._explained[uri] = str(error)
                self.log(f"Nothing to show for {uri}: {error}")
            return None

    def log(self, message: str) -> None:
        self._connection.notify(types.WINDOW_LOG_MESSAGE, {"type": types.MessageType.Log, "message": message})

    def close(self) -> None:
        self._engine.summaries.cache.listeners.remove(self._lenses_changed)
        self._shutdown(None)
        self._open_folders([])

    def _initialize(self, params: Initialize) -> dict[str, object]:
        self._capabilities = params.capabilities
        offered = self.can("general.positionEncodings")
        offered = offered if isinstance(offered, list) else []
        self.encoding = next((name for name in map(str, offered) if name in ENCODINGS), "utf-16")
        self._configure(params.initialization_options)
        uris = [each.get("uri", "") for each in params.workspace_folders or []] or [params.root_uri or ""]
        self._named = list(filter(None, map(path_of, uris)))
        if not self._named and params.root_path and os.path.isdir(params.root_path):
            self._named = [os.path.join(self._start_folder, params.root_path)]
        self._open_folders(self._named or [self._start_folder])
        capabilities = {
            "positionEncoding": self.encoding,
            # Whole texts, so that the bridge can give a restarted daemon each document's last change alone.
            "textDocumentSync": {"openClose": True, "change": types.TextDocumentSyncKind.Full},
            "hoverProvider": True,
            "codeLensProvider": {"resolveProvider": False},
            "documentSymbolProvider": self.settings.symbols,
            "workspaceSymbolProvider": self.settings.symbols,
            "workspace": {"workspaceFolders": {"supported": True, "changeNotifications": True}},
        }
        return {"capabilities": capabilities, "serverInfo": {"name": "llmcache", "version": __version__}}

    def _initialized(self, params: object) -> None:
        self._in_background(self._keep_informed())
        self._show_progress()

    def _shutdown(self, params: object) -> None:
        for task in self._tasks:
            task.cancel()

    def _did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        opened = params.text_document
        self.documents[opened.uri] = Document(opened.uri, opened.language_id, opened.text)
        # So that the first hover has nothing to wait for.
        self._in_background(self.analyse(opened.uri))
        self._schedule_report()

    def _did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        uri = params.text_document.uri
        for change in params.content_changes:
            old = self.documents.pop(uri, None)
            if old and isinstance(change, types.TextDocumentContentChangeWholeDocument):
                self.documents[uri] = old.changed_to(change.text)
                self._engine.workspaces.parser.expect_question()
            elif old:
                self.log(f"Nothing to show for {uri} until it is reopened: llmcache takes only whole texts.")

    def _did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self.documents.pop(params.text_document.uri, None)
        self._explained.pop(params.text_document.uri, None)

    def _did_change_folders(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        removed = [path_of(each.uri) for each in params.event.removed]
        added = filter(None, (path_of(each.uri) for each in params.event.added))
        self._named = [*(path for path in self._named if path not in removed), *added]
        self._open_folders(self._named)
        self._show_progress()
        # A document may now belong to another workspace, under another path.
        for uri, old in self.documents.items():
            self.documents[uri] = old.changed_to(old.text)

    def _did_change_configuration(self, params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and "llmcache" in params.settings:
            self._configure(params.settings["llmcache"])
            self._lenses_changed()

    def _configure(self, changes: object) -> None:
        try:
            merged = msgspec.to_builtins(self.settings) | msgspec.convert(changes or {}, dict)
            self.settings = msgspec.convert(merged, EditorSettings)
        except msgspec.ValidationError as error:
            self.log(f"The settings were ignored: {error}.")

    def _open_folders(self, paths: list[str]) -> None:
        old = {folder.path: folder for folder in self.folders}
        self.folders = [
            old.get(path) or Folder(self._engine.workspaces, path, self._schedule_report)
            for path in dict.fromkeys(paths)
        ]
        for path in old.keys() - paths:
            old[path].close()
        self._schedule_report()

    def _schedule_report(self, *_: object) -> None:
        self._report_wanted.set()

    def _lenses_changed(self, *_: object) -> None:
        self._has_stale_lenses = True
        self._schedule_report()

    def _show_progress(self) -> None:
        if self.can("window.workDoneProgress") and not self.settings.status:
            self._in_background(show_progress(self._connection, lambda: self.folders))

    async def _keep_informed(self) -> None:
        told = None
        while await self._report_wanted.wait():
            self._report_wanted.clear()
            if self._has_stale_lenses and self.can("workspace.codeLens.refreshSupport"):
                self._connection.send_request(types.WORKSPACE_CODE_LENS_REFRESH)
            self._has_stale_lenses = False
            if self.settings.status and (status := status_of(self._engine.summaries, self.folders)) != told:
                self._connection.notify(STATUS, told := status)
            if told and any(folder.indexing for folder in told.folders):
                self._schedule_report()
            await asyncio.sleep(REPORT_SECONDS)

    def _in_background(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
