"""Finds the calls that lead from one of a few functions to another."""

from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.inference.expressions import Inference
from llmcache.features.references.links import WorkspaceLinks
from llmcache.features.references.related import callees
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.model import FUNCTIONS

# Each function whose calls are followed may need its file parsed.
MOST_FOLLOWED = 24
MOST_CHAINS = 3

Chain = list[Definition]


async def call_chains(
    session: Session, links: WorkspaceLinks, functions: list[tuple[Parsed, int]]
) -> list[str]:
    """Words the longest chains among functions, each step direct or through one other function."""
    resolver = DiskResolver(session, links)
    inference, ends = Inference(resolver), []
    for parsed, number in functions:
        file = await resolver.open(parsed.source.path)
        ends += [Definition(file, number)] if file and file.parsed.source.data == parsed.source.data else []
    steps: dict[Definition, dict[Definition, Chain]] = {each: {} for each in ends}
    queue = [[each] for each in ends]
    for followed, path in enumerate(queue):
        if followed == MOST_FOLLOWED:
            break
        for callee in await callees(inference, path[-1]):
            if end := next((each for each in ends if each.is_same(callee)), None):
                steps[path[0]].setdefault(end, [*path[1:], end])
            elif len(path) == 1 and callee.symbol.kind in FUNCTIONS and session.may_show(callee.file.path):
                queue.append([*path, callee])
    chains = sorted((_longest([each], steps) for each in ends), key=len, reverse=True)
    kept: list[Chain] = []
    for chain in chains:
        if len(chain) > 1 and not any(chain[0] in other for other in kept):
            kept.append(chain)
    return [" → ".join(_worded(session, each, ends) for each in chain) for chain in kept[:MOST_CHAINS]]


def _longest(chain: Chain, steps: dict[Definition, dict[Definition, Chain]]) -> Chain:
    onward = steps[chain[-1]]
    # In the order of the functions, so that of two equally long chains the likelier is taken.
    further = (_longest(chain + onward[end], steps) for end in steps if end in onward and end not in chain)
    return max(further, key=lambda each: sum(one in steps for one in each), default=chain)


def _worded(session: Session, function: Definition, known: list[Definition]) -> str:
    symbol = function.symbol
    place = (
        "" if function in known else f" ({session.shown(function.file.path)} L{symbol.first}-{symbol.last})"
    )
    return symbol.qualified + place
