"""The user's own commands: turning summaries on and off, estimating, and summarising a workspace."""

import asyncio
import os
from collections import Counter
from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import Meta

from llmcache.config import Amount
from llmcache.engine.commands import indexing
from llmcache.engine.core import Reply, Session
from llmcache.engine.pacing import give_way
from llmcache.engine.summaries.lookup import lacking_summaries
from llmcache.engine.summaries.team import Server, Team
from llmcache.engine.summaries.writer import USUAL_WORKERS, Order, Writer
from llmcache.errors import ConfigError, LlmcacheError
from llmcache.phrases import counted, join_present
from llmcache.prices import money, price_of
from llmcache.savings.account import CHARACTERS_PER_TOKEN
from llmcache.summaries import prompts
from llmcache.summaries.calls import ProviderFailed
from llmcache.summaries.consent import EVERYWHERE, Choice, Consent, Grant
from llmcache.summaries.ledger import CapReached, charged_price
from llmcache.summaries.providers import DEFAULT_MODEL, NO_PROVIDER, Provider, provider_from

# Each is a thread and a connection, and no account's rate limit has room for more.
Workers = Annotated[int, Meta(ge=1, le=64)]


async def turn_on(
    session: Session,
    *,
    path: str = "",
    everywhere: bool = False,
    variables: dict[str, str] | None = None,
    provider: Literal["", "anthropic", "vertex", "bedrock"] = "",
    model: str | None = None,
    cap: Amount | None = None,
    dry_run: bool = False,
) -> Reply:
    """`variables` are from the environment of the user's own command."""
    writer, config = session.engine.part(Writer), session.engine.config
    folder = "" if everywhere else await session.admit(path)
    place = EVERYWHERE if everywhere else os.path.normpath(os.path.join(session.root, folder))
    if not everywhere:
        session.index.require_crawlable()
    recorded = writer.consent.get()
    earlier = recorded.grant(place) or next(filter(None, reversed(recorded.folders.values())), None)
    chosen = provider_from(variables or {}, provider) or (earlier and earlier.provider)
    if not chosen and not dry_run:
        raise ConfigError(NO_PROVIDER)
    grant = Grant(chosen or Provider("anthropic"), Choice(model, config.summary_model))
    if not model and earlier and earlier.provider.endpoint == grant.provider.endpoint:
        grant.model = earlier.model
    new_cap = recorded.cap if cap is None else Choice(cap, config.daily_budget)
    terms = Consent(folders={place: grant}, cap=new_cap).terms(place, config)
    assert terms

    def record() -> None:
        with writer.consent.edit() as consent:
            consent.folders[place], consent.cap = grant, new_cap

    what = "every workspace" if everywhere else place
    lines = [
        f"Summaries {'would be' if dry_run else 'are'} on for {what}.",
        "Sent: source files, with credentials masked; never ignored or secret-like files, and no paths.",
        f"To: {terms.provider.endpoint}, model {terms.model}",
        f"Cap: {money(terms.cap)} a day, for all workspaces together",
    ]
    data = {"folder": place, "provider": chosen and chosen.name, "endpoint": terms.provider.endpoint}
    estimate = Reply("", {})
    if session.index.workspace.crawlable:
        await session.index.refresh()
        estimate = await _estimate(session, await lacking_summaries(session, folder), terms.model)
    if not dry_run:
        await asyncio.to_thread(record)
        writer.forgive()
    ending = f"The credentials are kept in {writer.consent.path}, until `llmcache summaries off`.\n"
    ending += "Files are summarised as they are read or edited; `llmcache index` does them all."
    lines += [estimate.text, ending if not dry_run else "" if chosen else NO_PROVIDER]
    return Reply(
        join_present("\n", *lines), data | {"model": terms.model, "cap": terms.cap} | _facts(estimate)
    )


async def turn_off(session: Session, *, path: str = "", everywhere: bool = False) -> Reply:
    writer = session.engine.part(Writer)
    place = EVERYWHERE if everywhere else os.path.realpath(os.path.join(session.root, path))

    def record() -> None:
        with writer.consent.edit() as consent:
            consent.withdraw(place)

    await asyncio.to_thread(record)
    writer.forgive()
    what = "every workspace" if everywhere else place
    return Reply(f"Summaries are off for {what}. Those already written stay in use.", {"folder": place})


async def index_and_summarise(
    session: Session,
    *,
    path: str = "",
    include: tuple[str, ...] = (),
    workers: Workers = USUAL_WORKERS,
    dry_run: bool = False,
    model: str | None = None,
    cap: Amount | None = None,
    team_url: str = "",
) -> Reply:
    """Reports `{done, total}`, and while it summarises a `note` too."""
    writer, team = session.engine.part(Writer), session.engine.part(Team)
    server, share = team.server(team_url), team.shares(session.root, team_url) and not dry_run
    before = (server.fetched, server.shared) if server else (0, 0)
    if server:
        server.connect_soon()
    replies = {"": await indexing.index(session, path=path, include=include)}
    is_on = writer.consent.get().reaches(session.root)
    if server:
        async with session.index.foreground:
            replies["team"] = await _exchange(session, server, before, share)
    if is_on or dry_run:
        folder = await session.admit(path)
        paths = list(filter(indexing.selection(folder, include), await lacking_summaries(session, folder)))
        consent, config = writer.consent.get(), session.engine.config
        terms = {each: consent.terms(os.path.join(session.root, each), config) for each in paths}
        paths = [each for each in paths if terms[each] or not is_on]
        if dry_run:
            usual = next((each.model for each in terms.values() if each), config.summary_model)
            replies["summaries"] = await _estimate(session, paths, model or usual or DEFAULT_MODEL)
        else:
            replies["summaries"] = await _summarise(
                session, paths, Order(model, cap, ask_team=False), workers
            )
            if server and paths:
                replies["team"] = await _exchange(session, server, before, share)
    data = _facts(replies[""]) | {name: reply.data for name, reply in replies.items() if name}
    return Reply("\n".join(reply.text for reply in replies.values()), data)


async def _summarise(session: Session, paths: list[str], order: Order, workers: int) -> Reply:
    writer, failures, done = session.engine.part(Writer), dict[str, LlmcacheError](), list[str]()

    def on_done(path: str, error: LlmcacheError | None) -> None:
        done.append(path)
        failures.update({path: error} if error else {})
        session.report({"done": len(done), "total": len(paths), "note": money(order.bill.dollars)})

    writer.forgive()
    await writer.write_files(session.index, paths, order, workers, on_done)
    written, bill = len(paths) - len(failures), order.bill
    lines = [
        f"Summarised {counted(written, 'file')} in {counted(bill.calls, 'call')}, for {money(bill.dollars)}."
    ]
    # The cap's message differs from file to file only in its figures.
    causes = {
        CapReached if isinstance(error, CapReached) else str(error): error for error in failures.values()
    }
    if failures:
        gravest = sorted(
            causes.values(), key=lambda error: not isinstance(error, ProviderFailed | CapReached)
        )
        writer.trouble = str(gravest[0])
        lines += [
            f"Left {counted(len(failures), 'file')} without a summary:",
            *(f"  {e}" for e in gravest[:5]),
        ]
    data = {"files": written, "calls": bill.calls, "dollars": bill.dollars, "left": len(failures)}
    failed = any(isinstance(error, ProviderFailed) for error in failures.values())
    text = "\n".join(lines) if paths else "No file needs a summary."
    return Reply(text, data | {"failed": failed, "trouble": writer.trouble})


async def _estimate(session: Session, paths: list[str], model: str) -> Reply:
    writer, totals, seen = session.engine.part(Writer), Counter[str](), set[bytes]()
    for path in paths:
        with suppress(LlmcacheError):  # it has just gone
            parsed = await session.parse(path)
            await give_way()
            if parsed.source.digest in seen:
                continue
            seen.add(parsed.source.digest)
            (known, wanted), is_paid_for = writer.missing(parsed), False
            material = prompts.Material(parsed.source.lines, parsed.outline)
            while not is_paid_for:
                await give_way()
                request = prompts.file_request(material, known, wanted, prompts.MOST_CHARACTERS)
                totals.update(
                    calls=1, sent=len(prompts.SYSTEM + request.text), output=request.expected_output
                )
                wanted, is_paid_for = wanted[len(request.symbols) :], request.is_last
    dollars = charged_price(model).dollars(totals["sent"] / CHARACTERS_PER_TOKEN, totals["output"])
    text = (
        f"Estimate: about {money(dollars)} for the {counted(len(paths), 'file')} in {session.root} with no "
        f"summary ({counted(totals['calls'], 'call')}, {totals['sent'] / 1e6:.2f} MB)."
    )
    if not price_of(model):
        text += f"\n{model} has no known price, so the estimate and the cap count it as the dearest Claude."
    return Reply(text, {"files": len(paths), "calls": totals["calls"], "dollars": dollars})


async def _exchange(session: Session, server: Server, before: tuple[int, int], share: bool) -> Reply:
    with suppress(LlmcacheError):
        await server.exchange(session.index, share=share)
    fetched, shared = server.fetched - before[0], server.shared - before[1]
    text = (
        f"Team: fetched the summaries of {counted(fetched, 'file')}, and shared {shared:,}. {server.trouble}"
    )
    return Reply(text.rstrip(), {"fetched": fetched, "shared": shared, "trouble": server.trouble})


def _facts(reply: Reply) -> dict[str, Any]:
    assert isinstance(reply.data, dict)
    return reply.data
