"""Guesses which member a use means when its receiver's type is unknown."""

from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.family import MEMBERS, overrides
from llmcache.features.references.inference.declared import Type
from llmcache.features.references.inference.forms import may_mean
from llmcache.features.references.inference.written import ARRAY, OBJECT
from llmcache.features.references.open_file import OpenFile
from llmcache.index.terms import stem_keys
from llmcache.model import Use

# Comparing more than this with each other would keep a hover waiting.
MOST_CANDIDATES = 40


async def guess_member(
    resolver: DiskResolver, file: OpenFile, use: Use, owner: Type | None
) -> Definition | None:
    """Picks the member whose type the receiver is named after, or else the only one of a rare name."""
    if owner and not owner.kind and (owner.name.isidentifier() or owner.name in (OBJECT, ARRAY)):
        return None  # The receiver's type is known, and is not the workspace's.
    weight, around = resolver.links.role_weight, file.around(use.line)
    candidates = [
        each
        for each in await resolver.everywhere(use.name, "", file)
        if each.symbol.kind in MEMBERS and each.owner and not each.has_unnamed_type
        if may_mean(file, use, each) and not each.body_around
        # Code does not use its tests, nor one test file another's.
        if each.file.path == file.path or weight(each.file.path) == 1
    ]
    if len(candidates) > MOST_CANDIDATES:
        return None
    receiver = file.start_of(use, use.receiver)
    words = stem_keys(receiver.name) if receiver else ()
    named_after = [each for each in candidates if words and words[-1:] == stem_keys(each.owner)[-1:]]
    is_rare = (len(stem_keys(use.name)) > 1 or not owner) and not file.type_rules.is_standard(use.name)
    if use.name.startswith("__") or not (named_after or is_rare):
        return None
    candidates = named_after or candidates
    roots = [
        each
        for each in candidates
        if not any([await overrides(resolver, each, other) for other in candidates])
    ]
    # A method that passes a call on to something else has that one's name.
    is_one = roots and all(map(roots[0].is_same, roots)) and roots[0] not in around
    return roots[0] if is_one else None
