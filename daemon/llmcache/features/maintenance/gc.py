"""Implements `gc`, which removes what has gone unused and gives the space back."""

import asyncio
import time

from llmcache.config import Amount
from llmcache.errors import StoreError
from llmcache.features.maintenance.known_workspaces import PREFIX_BYTES, UsageRecorder
from llmcache.features.maintenance.size_limit import INDEX_KINDS, Stored, delete_values, stored_values
from llmcache.features.maintenance.survey import InUse, survey
from llmcache.features.notes.store import KIND as ANSWER
from llmcache.features.savings.recorder import CONVERSATION
from llmcache.features.summaries.cache import SummaryCache
from llmcache.features.summaries.store import SUMMARY
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.index.workspaces import Workspaces
from llmcache.store.blobs import Store


async def gc(
    data_store: Store,
    cache: SummaryCache,
    usage: UsageRecorder,
    session: Session,
    *,
    max_age_seconds: Amount,
    dry_run: bool = False,
) -> Reply[object]:
    """Removes what is older than the age, unless a known workspace's files use it."""
    index_store, long_ago = session.workspaces.store, time.time() - max_age_seconds
    await usage.record_now()
    in_use = await survey(usage.known, cache, session.workspaces)
    stored = await stored_values(index_store, INDEX_KINDS) + await stored_values(
        data_store, (SUMMARY, ANSWER)
    )
    free, summaries, answers = await asyncio.to_thread(_unused, stored, in_use, long_ago)

    def store_size() -> int:
        return index_store.database.size() + data_store.database.size()

    def sweep_index() -> bool:
        delete_values(index_store, free)
        return index_store.database.compact()

    def sweep_data() -> bool:
        for root, record in in_use.by_root.items():
            usage.known.record(root, record)
        delete_values(data_store, answers)
        cache.store.delete([each.key for _, each in summaries])
        usage.known.forget(in_use.forgotten)
        return data_store.database.compact()

    counts = {"summaries": len(summaries), "answers": len(answers), "index entries": len(free)}
    size, before = sum(each.size for _, each in free + summaries + answers), store_size()
    what = f"{'; '.join(f'{name}: {count:,}' for name, count in counts.items())} ({size / 1e6:.1f} MB)"
    data: dict[str, object] = {name.replace(" ", "_"): count for name, count in counts.items()}
    data |= {"bytes": size, "skipped": in_use.skipped}
    notices = [f"Skipped {place}: {reason}" for place, reason in in_use.skipped.items()]
    if dry_run:
        return Reply("\n".join([f"Would remove {what}.", *notices]), data)
    try:
        is_compact = await index_store.write(sweep_index) & await data_store.write(sweep_data)
    except StoreError as error:
        # Even deleting a value takes space.
        await _empty_index(session.workspaces, error)
        notices.append(
            "There was no room to work in, so the index was emptied. It is rebuilt as it is needed."
        )
        is_compact = await data_store.write(sweep_data)
    if not is_compact:
        notices.append(
            "Another llmcache has the store open. Stop that one and run this again to free the space."
        )
    text = f"Removed {what}. The store went from {before / 1e6:.1f} MB to {store_size() / 1e6:.1f} MB."
    return Reply("\n".join([text, *notices]), data | {"store_bytes": store_size()})


def _unused(stored: list[Stored], in_use: InUse, long_ago: float) -> tuple[list[Stored], ...]:
    """Picks the index entries, the summaries and the answers that can go."""
    old = [(kind, usage) for kind, usage in stored if usage.last_used <= long_ago]
    summaries = [each for each in old if each[0] == SUMMARY and in_use.is_whole]
    return (
        [each for each in old if each[0] in INDEX_KINDS and each[1].key not in in_use.index_keys],
        [each for each in summaries if each[1].key[:PREFIX_BYTES] not in in_use.summary_prefixes],
        [each for each in old if each[0] == ANSWER],
    )


async def _empty_index(workspaces: Workspaces, cause: StoreError) -> None:
    """Deletes all that can be rebuilt from the files."""
    for root in list(workspaces.indexes):
        workspaces.close_if_unused(root)
    if not await workspaces.store.clear(but=CONVERSATION):
        raise StoreError(f"{cause} Another llmcache has it open. Run `llmcache stop`, and then this again.")
    for index in workspaces.indexes.values():
        for path in list(index.files):
            index.outline(path)  # finds it lost, so that the next query makes it again
