"""The user's own commands: turning summaries on and off, estimating, and summarising a workspace."""

import asyncio
import os
import shlex
from collections import Counter
from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import Meta

from llmcache.config import Amount
from llmcache.errors import ConfigError, LlmcacheError
from llmcache.features.maintenance import indexing
from llmcache.features.summaries.consent import Choice, Consent, Grant
from llmcache.features.summaries.coverage import EVERYWHERE, Coverage, CoveredRepositories
from llmcache.features.summaries.provider import prompts
from llmcache.features.summaries.provider.calls import OVERHEAD_TOKENS, ProviderFailed
from llmcache.features.summaries.provider.endpoints import DEFAULT_MODEL, NO_PROVIDER, Provider, provider_from
from llmcache.features.summaries.service import lacking_summaries
from llmcache.features.summaries.spending import CapReached, charged_price
from llmcache.features.summaries.team.commands import Team, remarks
from llmcache.features.summaries.team.exchange import ExchangeOutcome, Mode
from llmcache.features.summaries.team.membership import Membership
from llmcache.features.summaries.writer import USUAL_WORKERS, PurchaseOptions, SummaryWriter
from llmcache.index.session import Reply, Session
from llmcache.phrases import counted, join_present
from llmcache.prices import money, price_of
from llmcache.tasks import yield_to_requests
from llmcache.workspace.roots import is_in_folder

# Each is a thread and a connection, and no account's rate limit has room for more.
Workers = Annotated[int, Meta(ge=1, le=64)]
# Source has more tokens than prose has, and an estimate of a bill should not be low.
SOURCE_CHARACTERS_PER_TOKEN = 3
# A folder of clones may hold hundreds.
MOST_LEFT_OUT = 10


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
    writer, config = session.engine.part(SummaryWriter), session.engine.config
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
    scope, repositories = await asyncio.to_thread(_scope_of, place, session.root, [] if everywhere else files)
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
        *_left_out_lines(left_out),
        "Sent: source files, with credentials masked; never ignored or secret-like files, and no paths.",
        f"To: {terms.provider.endpoint}, model {terms.model}",
        f"Cap: {money(terms.cap)} a day, for all workspaces together",
    ]
    data = {"folder": place, "provider": chosen and chosen.name, "endpoint": terms.provider.endpoint}
    estimate = Reply("", {})
    if session.index.workspace.crawlable:
        granted = await asyncio.to_thread(
            proposed.grants, session.root, await lacking_summaries(session, folder)
        )
        estimate = await _estimate(session, list(granted), terms.model)
    if not dry_run:
        await asyncio.to_thread(record)
        writer.clear_backoff()
    ending = f"The credentials are kept in {writer.consent.path}, until `llmcache summaries off`.\n"
    ending += "Files are summarised as they are read or edited; `llmcache index` does them all."
    lines += [estimate.text, ending if not dry_run else "" if chosen else NO_PROVIDER]
    more = {"model": terms.model, "cap": terms.cap, "repositories": repositories, "left_out": left_out}
    return Reply(join_present("\n", *lines), data | more | _facts(estimate))


async def turn_off(session: Session, *, path: str = "", everywhere: bool = False) -> Reply:
    writer = session.engine.part(SummaryWriter)
    place = EVERYWHERE if everywhere else os.path.realpath(os.path.join(session.root, path))

    def record() -> None:
        with writer.consent.edit() as consent:
            consent.withdraw(place)

    await asyncio.to_thread(record)
    writer.clear_backoff()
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
    membership = session.engine.part(Team).membership(team_url, session.root)
    team = _TeamRun(session, membership, share=not dry_run) if membership else None
    replies = {"": await indexing.index(session, path=path, include=include)}
    if team:
        async with session.index.foreground:
            replies["team"] = await team.exchange("index")
    consent, config = session.engine.part(SummaryWriter).consent.get(), session.engine.config
    folder = await session.admit(path)
    is_on, is_wanted = consent.reaches(session.root), indexing.selection(folder, include)
    files = list(filter(is_wanted, session.index.files)) if consent.folders or dry_run else []
    if dry_run and not is_on:  # so it estimates what `summaries on` would cover
        scope, _ = await asyncio.to_thread(_scope_of, session.root, session.root, files)
        consent = Consent({session.root: Grant(Provider("anthropic"), Choice(), scope)})
    if is_on or dry_run:
        lacking = filter(is_wanted, await lacking_summaries(session, folder))
        grants = await asyncio.to_thread(consent.grants, session.root, lacking)
        if dry_run:
            usual = next(
                (consent.terms_of(each, config).model for each in grants.values()), config.summary_model
            )
            replies["summaries"] = await _estimate(session, list(grants), model or usual or DEFAULT_MODEL)
        else:
            order = PurchaseOptions(model, cap, ask_team=False)
            replies["summaries"] = await summarise_paths(session, list(grants), order, workers)
            if team and grants:
                replies["team"] = await team.exchange("background")
    left_out = await asyncio.to_thread(consent.left_out, session.root, files)
    data = _facts(replies[""]) | {name: reply.data for name, reply in replies.items() if name}
    data["left_out"] = {"summaries": left_out, "team": team.outcome.left_out if team else []}
    return Reply("\n".join([*(reply.text for reply in replies.values()), *_left_out_lines(left_out)]), data)


class _TeamRun:
    """One `index`'s exchanges with the team: before it buys, and after."""

    def __init__(self, session: Session, membership: Membership, *, share: bool) -> None:
        self.outcome = ExchangeOutcome()
        self._session, self._membership, self._share = session, membership, share
        self._server = server = session.engine.part(Team).server(membership.url)
        self._before = (server.fetched, server.shared)
        if membership.joined_folder(session.root, Coverage()):
            server.connect_soon()

    async def exchange(self, mode: Mode) -> Reply:
        """Its reply tells of all the exchanges so far."""
        server, earlier = self._server, self.outcome
        with suppress(LlmcacheError):
            self.outcome = await server.exchange(
                self._session.index, self._membership, mode, share=self._share
            )
            self.outcome.repaired += earlier.repaired
            self.outcome.kept = max(self.outcome.kept, earlier.kept)
        fetched, shared = server.fetched - self._before[0], server.shared - self._before[1]
        text = f"Team: fetched the summaries of {counted(fetched, 'file')}, and shared {shared:,}."
        lines = [join_present(" ", text, server.trouble), *remarks(self.outcome, self._membership)]
        return Reply("\n  ".join(lines), {"fetched": fetched, "shared": shared, "trouble": server.trouble})


def _scope_of(place: str, root: str, files: list[str]) -> tuple[CoveredRepositories, list[str]]:
    """What turning a folder on covers, and for a folder in no repository those that it holds now."""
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


def _left_out_lines(repositories: list[str]) -> list[str]:
    lines = [
        f"Left out {each}, another repository. `llmcache summaries on {shlex.quote(each)}` turns it on."
        for each in repositories[:MOST_LEFT_OUT]
    ]
    if len(repositories) > MOST_LEFT_OUT:
        lines.append(f"Left out {len(repositories) - MOST_LEFT_OUT:,} more; `--json` lists them.")
    return lines


async def summarise_paths(session: Session, paths: list[str], order: PurchaseOptions, workers: int) -> Reply:
    writer, failures, done = session.engine.part(SummaryWriter), dict[str, LlmcacheError](), list[str]()

    def on_done(path: str, error: LlmcacheError | None) -> None:
        done.append(path)
        failures.update({path: error} if error else {})
        session.report({"done": len(done), "total": len(paths), "note": money(order.bill.dollars)})

    writer.clear_backoff()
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
    writer, totals, seen = session.engine.part(SummaryWriter), Counter[str](), set[bytes]()
    for path in paths:
        with suppress(LlmcacheError):  # it has just gone
            parsed = await session.parse(path)
            await yield_to_requests()
            if parsed.source.digest in seen:
                continue
            seen.add(parsed.source.digest)
            (known, wanted), is_paid_for = writer.missing(parsed), False
            material = prompts.Material(parsed.source.lines, parsed.outline)
            while not is_paid_for:
                await yield_to_requests()
                request = prompts.file_request(material, known, wanted, prompts.MOST_CHARACTERS)
                totals.update(
                    calls=1, sent=len(prompts.SYSTEM + request.text), output=request.expected_output
                )
                wanted, is_paid_for = wanted[len(request.symbols) :], request.is_last
    input_tokens = totals["sent"] / SOURCE_CHARACTERS_PER_TOKEN + totals["calls"] * OVERHEAD_TOKENS
    dollars = charged_price(model).for_prompt(0).dollars(input_tokens, totals["output"])
    text = (
        f"Estimate: about {money(dollars)} for the {counted(len(paths), 'file')} in {session.root} with no "
        f"summary ({counted(totals['calls'], 'call')}, {totals['sent'] / 1e6:.2f} MB)."
    )
    if not price_of(model):
        text += f"\n{model} has no known price, so the estimate and the cap count it as the dearest Claude."
    return Reply(text, {"files": len(paths), "calls": totals["calls"], "dollars": dollars})


def _facts(reply: Reply) -> dict[str, Any]:
    assert isinstance(reply.data, dict)
    return reply.data
