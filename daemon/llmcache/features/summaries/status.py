"""Reports whether summaries are on, what they have cost today, and why any are failing."""

from msgspec import Struct

from llmcache.errors import LlmcacheError
from llmcache.features.summaries.coverage import EVERYWHERE
from llmcache.features.summaries.service import SummaryService
from llmcache.features.summaries.spending import reservation_notice
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.prices import money


class SummaryState(Struct):
    on: bool = False
    spent: float = 0
    cap: float = 0
    waiting: int = 0
    trouble: str = ""
    reserved: float = 0


def summary_state(summaries: SummaryService, session: Session) -> SummaryState:
    """Returns the state for one workspace. Where summaries are off, another's trouble is left out."""
    writer = summaries.writer
    try:
        consent, today = writer.consent.get(), summaries.cache.ledger.today()
    except LlmcacheError as error:
        return SummaryState(trouble=str(error))
    is_on, cap = consent.reaches(session.root), consent.daily_cap(session.config)
    waiting = len(writer.jobs) + len(summaries.follower.changed)
    return SummaryState(is_on, today.dollars, cap, waiting, writer.trouble if is_on else "", today.reserved)


def summaries_status(summaries: SummaryService, session: Session) -> Reply[SummaryState]:
    """Words the state for `llmcache status`, with every folder that is on or off."""
    state, writer = summary_state(summaries, session), summaries.writer
    folders = {} if state.trouble and not state.on else writer.consent.get().folders
    spend = f"{money(state.spent)} of {money(state.cap)} spent today"
    lines = [f"Summaries: {spend}" if any(folders.values()) else "Summaries: off (`llmcache summaries on`)"]
    if state.reserved:
        lines.append(f"  {reservation_notice(state.reserved)}")
    for folder in folders:
        terms = writer.consent.get().terms(folder, session.config)
        how = f"on, with {terms.model} at {terms.provider.endpoint}" if terms else "off"
        lines.append(f"  {'Every workspace' if folder == EVERYWHERE else folder}: {how}")
    state.trouble = state.trouble or writer.trouble
    if state.trouble:
        lines.append(f"  {state.trouble}")
    return Reply("\n".join(lines), state)
