"""Summarises many files for one command, or estimates what that would cost."""

from collections import Counter
from contextlib import suppress
from typing import Any

from llmcache.errors import LlmcacheError
from llmcache.features.summaries.provider import prompts
from llmcache.features.summaries.provider.calls import OVERHEAD_TOKENS, ProviderFailed
from llmcache.features.summaries.spending import CapReached, charged_price
from llmcache.features.summaries.writer import PurchaseOptions, SummaryWriter
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.phrases import counted
from llmcache.prices import money, price_of
from llmcache.tasks import yield_to_requests

# Source has more tokens than prose has, and an estimate of a bill should not be low.
SOURCE_CHARACTERS_PER_TOKEN = 3


async def summarise_paths(
    writer: SummaryWriter, session: Session, paths: list[str], options: PurchaseOptions, workers: int
) -> Reply[dict[str, Any]]:
    """Summarises files, `workers` at once, and reports progress to the client."""
    failures, done = dict[str, LlmcacheError](), list[str]()

    def on_done(path: str, error: LlmcacheError | None) -> None:
        done.append(path)
        failures.update({path: error} if error else {})
        session.report({"done": len(done), "total": len(paths), "note": money(options.cost.dollars)})

    writer.clear_backoff()
    await writer.write_files(session.index, paths, options, workers, on_done)
    written, cost = len(paths) - len(failures), options.cost
    lines = [
        f"Summarised {counted(written, 'file')} in {counted(cost.calls, 'call')}, for {money(cost.dollars)}."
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
    data = {"files": written, "calls": cost.calls, "dollars": cost.dollars, "left": len(failures)}
    failed = any(isinstance(error, ProviderFailed) for error in failures.values())
    text = "\n".join(lines) if paths else "No file needs a summary."
    return Reply(text, data | {"failed": failed, "trouble": writer.trouble})


async def estimate(
    writer: SummaryWriter, session: Session, paths: list[str], model: str
) -> Reply[dict[str, Any]]:
    """Estimates the cost of summarising files, from the requests that would be made."""
    totals, seen = Counter[str](), set[bytes]()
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
    data = {"files": len(paths), "calls": totals["calls"], "dollars": dollars}
    return Reply(text, data | {"is_priced": bool(price_of(model))})
