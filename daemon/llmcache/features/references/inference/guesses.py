"""Guesses which member a use means when its receiver's type is unknown."""

from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.family import MEMBERS, overrides
from llmcache.features.references.inference.declared import Outside, Type
from llmcache.features.references.inference.forms import may_mean
from llmcache.features.references.open_file import OpenFile
from llmcache.index.terms import stem_keys
from llmcache.model import Use

# Comparing more than this with each other would keep a hover waiting.
MOST_CANDIDATES = 40


async def guess_member(
    resolver: DiskResolver, file: OpenFile, use: Use, owner: Type | None
) -> Definition | None:
    """Picks the one member of this name that fits the use, or the one whose type the receiver is named after."""
    weight = resolver.links.role_weight
    candidates = [
        each
        for each in await resolver.everywhere(use.name, "", file)
        if each.symbol.kind in MEMBERS and not each.has_unnamed_type and may_mean(file, use, each)
        # Code does not use its tests, nor one test file another's.
        if each.file.path == file.path or (weight(each.file.path) == 1 and not each.body_around)
    ]
    if len(candidates) > MOST_CANDIDATES:
        return None
    receiver = file.start_of(use, use.receiver)
    words = stem_keys(receiver.name) if receiver else ()
    named_after = [each for each in candidates if words and words[-1:] == stem_keys(each.owner)[-1:]]
    is_outside = owner and isinstance(owner.of, Outside) and owner.of.name.isidentifier()
    is_plain = len(stem_keys(use.name)) < 2
    if not named_after and (file.type_rules.is_standard(use.name) or (is_outside and is_plain)):
        return None
    candidates = named_after or candidates
    roots = [
        each
        for each in candidates
        if not any([await overrides(resolver, each, other) for other in candidates])
    ]
    for group in (roots, [each for each in roots if each.owner and each.owner in file.parsed.source.text]):
        if group and all(map(group[0].is_same, group)):
            return group[0]
    return None
