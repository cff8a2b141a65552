"""Implements `summaries on` and `summaries off`."""

import asyncio
import os
import shlex
from typing import Any, Literal

from llmcache.config import Amount
from llmcache.errors import ConfigError
from llmcache.features.summaries.batches import estimate
from llmcache.features.summaries.consent import Choice, Consent, Grant
from llmcache.features.summaries.coverage import EVERYWHERE, Coverage, CoveredRepositories
from llmcache.features.summaries.provider.endpoints import NO_PROVIDER, Provider, provider_from
from llmcache.features.summaries.service import SummaryService
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.phrases import join_present
from llmcache.prices import money
from llmcache.workspace.roots import is_in_folder

# A folder of clones may hold hundreds.
MOST_LEFT_OUT = 10


async def turn_on(
    service: SummaryService,
    session: Session,
    *,
    path: str = "",
    everywhere: bool = False,
    variables: dict[str, str] | None = None,
    provider: Literal["", "anthropic", "vertex", "bedrock"] = "",
    model: str | None = None,
    cap: Amount | None = None,
    dry_run: bool = False,
) -> Reply[object]:
    """Records the user's consent for a folder. `variables` are from the environment of their command."""
    writer, config = service.writer, session.config
    folder = "" if everywhere else await session.admit(path)
    place = EVERYWHERE if everywhere else os.path.normpath(os.path.join(session.root, folder))
    if not everywhere:
        session.index.require_crawlable()
    recorded = writer.consent.get()
    earlier = recorded.grant(place) or next(filter(None, reversed(recorded.folders.values())), None)
    chosen = provider_from(variables or {}, provider) or (earlier and earlier.provider)
    if not chosen and not dry_run:
        raise ConfigError(NO_PROVIDER)
    files: list[str] = []
    if session.index.workspace.crawlable:
        await session.index.refresh()
        files = [each for each in session.index.files if is_in_folder(each, folder)]
    scope, repositories = await asyncio.to_thread(
        repositories_covered, place, session.root, [] if everywhere else files
    )
    grant = Grant(chosen or Provider("anthropic"), Choice(model, config.summary_model), scope)
    if not model and earlier and earlier.provider.endpoint == grant.provider.endpoint:
        grant.model = earlier.model
    proposed = Consent(recorded.folders, recorded.cap if cap is None else Choice(cap, config.daily_budget))
    proposed.give(place, grant)
    terms = proposed.terms_of(grant, config)
    left_out = await asyncio.to_thread(proposed.left_out, session.root, files)

    def record() -> None:
        with writer.consent.edit() as consent:
            consent.give(place, grant)
            consent.cap = proposed.cap

    what = "every workspace" if everywhere else place
    lines = [
        f"Summaries {'would be' if dry_run else 'are'} on for {what}.",
        _covered(place, repositories),
        *left_out_lines(left_out),
        "Sent: source files, with credentials masked; never ignored or secret-like files, and no paths.",
        f"To: {terms.provider.endpoint}, model {terms.model}",
        f"Cap: {money(terms.cap)} a day, for all workspaces together",
    ]
    data = {"folder": place, "provider": chosen and chosen.name, "endpoint": terms.provider.endpoint}
    cost: Reply[dict[str, Any]] = Reply("", {})
    if session.index.workspace.crawlable:
        granted = await asyncio.to_thread(
            proposed.grants, session.root, await service.lacking(session, folder)
        )
        cost = await estimate(writer, session, list(granted), terms.model)
    if not dry_run:
        await asyncio.to_thread(record)
        writer.clear_backoff()
    ending = f"The credentials are kept in {writer.consent.path}, until `llmcache summaries off`.\n"
    ending += "Files are summarised as they are read or edited; `llmcache index` does them all."
    lines += [cost.text, ending if not dry_run else "" if chosen else NO_PROVIDER]
    more = {"model": terms.model, "cap": terms.cap, "repositories": repositories, "left_out": left_out}
    return Reply(join_present("\n", *lines), data | more | cost.data)


async def turn_off(
    service: SummaryService, session: Session, *, path: str = "", everywhere: bool = False
) -> Reply[object]:
    writer = service.writer
    place = EVERYWHERE if everywhere else os.path.realpath(os.path.join(session.root, path))

    def record() -> None:
        with writer.consent.edit() as consent:
            consent.withdraw(place)

    await asyncio.to_thread(record)
    writer.clear_backoff()
    what = "every workspace" if everywhere else place
    return Reply(f"Summaries are off for {what}. Those already written stay in use.", {"folder": place})


def repositories_covered(place: str, root: str, files: list[str]) -> tuple[CoveredRepositories, list[str]]:
    """Finds what turning a folder on covers, and for a folder in no repository those that it holds now."""
    coverage, tops = Coverage(), set()
    if not coverage.checkout(place):
        for folder in {os.path.dirname(os.path.join(root, file)) for file in files}:
            if (checkout := coverage.checkout(folder)) and not checkout.lineage[-1].outer:
                tops.add(checkout.lineage[-1].top)
    return coverage.scope([place, *tops]), sorted(tops)


def _covered(place: str, repositories: list[str]) -> str:
    if place == EVERYWHERE:
        return "Covered: every repository, even those that you clone later"
    if Coverage().checkout(place):
        return "Covered: its repository, with submodules and worktrees; no other that is cloned into it"
    names = ", ".join(os.path.relpath(each, place) for each in repositories)
    held = f", and the repositories {names}, with their submodules and worktrees" if names else ""
    return f"Covered: its own files{held}; no repository that arrives later"


def left_out_lines(repositories: list[str]) -> list[str]:
    lines = [
        f"Left out {each}, another repository. `llmcache summaries on {shlex.quote(each)}` turns it on."
        for each in repositories[:MOST_LEFT_OUT]
    ]
    if len(repositories) > MOST_LEFT_OUT:
        lines.append(f"Left out {len(repositories) - MOST_LEFT_OUT:,} more; `--json` lists them.")
    return lines
