"""Does the summaries' part of `llmcache index`: fetches the team's, buys what is missing, and shares it."""

import asyncio
from collections.abc import Callable

from llmcache.features.summaries.batches import estimate, summarise_paths
from llmcache.features.summaries.consent import Choice, Consent, Grant
from llmcache.features.summaries.opt_in import left_out_lines, repositories_covered
from llmcache.features.summaries.provider.endpoints import DEFAULT_MODEL, Provider
from llmcache.features.summaries.service import SummaryService
from llmcache.features.summaries.team.commands import IndexExchanges
from llmcache.features.summaries.writer import PurchaseOptions
from llmcache.index.replies import Reply
from llmcache.index.session import Session


async def summarise_indexed(
    service: SummaryService,
    session: Session,
    is_wanted: Callable[[str], bool],
    options: PurchaseOptions,
    *,
    workers: int,
    dry_run: bool,
    team_url: str,
) -> Reply[dict[str, object]]:
    """Summarises the wanted files that lack a summary, or with `dry_run` estimates the cost."""
    replies: dict[str, Reply[object]] = {}
    membership = service.team.membership(team_url, session.root)
    team = IndexExchanges(service.team, session, membership, share=not dry_run) if membership else None
    if team:
        replies["team"] = await team.exchange("index")
    consent, config = service.writer.consent.get(), session.config
    is_on = consent.reaches(session.root)
    files = list(filter(is_wanted, session.index.files)) if consent.folders or dry_run else []
    if dry_run and not is_on:  # so it estimates what `summaries on` would cover
        scope, _ = await asyncio.to_thread(repositories_covered, session.root, session.root, files)
        consent = Consent({session.root: Grant(Provider("anthropic"), Choice(), scope)})
    if is_on or dry_run:
        lacking = filter(is_wanted, await service.lacking(session, ""))
        grants = await asyncio.to_thread(consent.grants, session.root, lacking)
        if dry_run:
            models = (consent.terms_of(each, config).model for each in grants.values())
            model = options.model or next(models, config.summary_model) or DEFAULT_MODEL
            replies["summaries"] = await estimate(service.writer, session, list(grants), model)
        else:
            replies["summaries"] = await summarise_paths(
                service.writer, session, list(grants), options, workers
            )
            if team and grants:
                replies["team"] = await team.exchange("background")
    left_out = await asyncio.to_thread(consent.left_out, session.root, files)
    data = {name: reply.data for name, reply in replies.items()}
    data["left_out"] = {"summaries": left_out, "team": team.outcome.left_out if team else []}
    return Reply("\n".join([*(reply.text for reply in replies.values()), *left_out_lines(left_out)]), data)
