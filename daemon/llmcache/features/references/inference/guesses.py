"""Guesses which member a use means when its receiver's type is unknown."""

from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.inference.declared import Type
from llmcache.features.references.open_file import OpenFile
from llmcache.model import Use


async def guess_member(resolver: DiskResolver, file: OpenFile, use: Use, owner: Type | None) -> Definition | None:
    return None
