"""Holds the summaries of all of a workspace's files, and works out what each folder's is made from."""

import asyncio
import os
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from llmcache.features.summaries.coverage import Coverage
from llmcache.features.summaries.keys import SummaryKeys, folder_key
from llmcache.index.workspace_index import IndexedFile
from llmcache.model import Summaries
from llmcache.syntax.provenance import is_generated_path, is_vendored
from llmcache.workspace.notebooks import is_notebook
from llmcache.workspace.roots import folders_above, is_in_folder

# Enough files to tell what a folder is for, and few enough to summarise on demand.
FILES_PER_FOLDER = 40


class FileSummaries(NamedTuple):
    """The keys of one version of a file, and what is stored under them."""

    keys: SummaryKeys
    summaries: Summaries


@dataclass
class WorkspaceSummaries:
    """A workspace's summaries, as of the last `SummaryCache.of_workspace`."""

    root: str
    by_path: dict[str, FileSummaries] = field(default_factory=dict)
    files: dict[str, IndexedFile] = field(default_factory=dict)
    """The version of each file that `by_path` is for."""
    index_version: int = -1
    revision: int = -1
    """The store's revision, up to which `changed_keys` holds every change that `by_path` lacks."""
    changed_keys: set[bytes] = field(default_factory=set)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def worth_buying(self) -> list[str]:
        """Lists the files that are summarised unasked."""
        return [path for path, file in self.by_path.items() if file.keys.file and is_summarised_unasked(path)]

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """Picks the files that each folder is summarised from: the shallowest, then those defining most.

        A clone inside a repository says nothing about that repository's folders.
        """
        folders: dict[str, list[str]] = {}
        coverage = Coverage()
        repository = cache(lambda folder: coverage.repository(os.path.join(self.root, folder).rstrip("/")))
        sizes = {path: len(self.by_path[path].keys.symbols) for path in self.worth_buying()}
        for path in sorted(sizes, key=lambda path: (path.count("/"), -sizes[path], path)):
            for folder in (above := folders_above(path)):
                members = folders.setdefault(folder, [])
                if len(members) < FILES_PER_FOLDER and repository(folder) in ("", repository(above[-1])):
                    members.append(path)
        return folders

    def folder_keys(self, place: str) -> dict[str, bytes]:
        """Returns the summary's key for each folder in `place` that can have one."""
        names = (name for name in self.folders if is_in_folder(name, place))
        return {name: key for name in names if (key := self.folder_recipe(name)[0])}

    def folder_recipe(self, folder: str) -> tuple[bytes, list[str]]:
        """Returns a folder's key and the summaries that it is made from, once most of those are known."""
        members = self.folders.get(folder, [])
        texts = [text for path in members if (text := self.by_path[path].summaries.file)]
        return (folder_key(texts), texts) if len(texts) > max(1, len(members) / 2) else (b"", [])


def is_summarised_unasked(path: str) -> bool:
    """Tells the project's own source from vendored and generated code, and from notebooks.

    An opt-in may date from before notebooks were read, and their cells often hold pasted data.
    """
    return not (is_vendored(path) or is_generated_path(path) or is_notebook(path))
