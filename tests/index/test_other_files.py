"""The words of the text files that are not sources."""

import asyncio
import os
import re
import time

from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack

from llmcache.index import workspace_index
from llmcache.index.parsing import Parser
from llmcache.index.words import TextTerms, has_key, packed_words, word_keys
from llmcache.workspace import stamps
from llmcache.workspace.source import MAX_FILE_BYTES
from tests.support.engine import open_engine


async def holders(session, name):
    await session.fresh()
    return await session.index.other_files_holding(name)


async def test_every_text_that_may_be_served_is_searched_and_no_other(project):
    too_much = b"total " * (MAX_FILE_BYTES // 5)
    project.write(
        {
            "page.html": "{{ basket.total }} {{ $el }} 合計 empty?",
            "NOTICE": "total",
            "wide.ini": "total=é".encode("utf-16"),
            "russian.txt": "Это итог всех покупок в корзине: total".encode("cp1251"),
            "near.json": '{"subtotal": 1, "Total": 2, "total_due": 3}',
            "source.py": "total = 1",
            "large.csv": too_much,
            "large.py": too_much,
            "small.mo": b"\0\0\0 total",
            "large.png": b"\0" * 100 + too_much,
            ".env": "total=1",
            "deploy.txt": "total\n-----BEGIN " + "PRIVATE KEY-----",
            "private/notes.txt": "total",
            "private/large.csv": too_much,
            "ignored.txt": "total",
            ".llmcacheignore": "private/",
            ".gitignore": "ignored.txt",
        }
    )
    async with open_engine(project.root) as (_, session):
        found = await holders(session, "total")
        assert found.paths == ["NOTICE", "page.html", "russian.txt", "wide.ini"]
        assert found.unsearched == [(p, "it is over the limit of 4 MB") for p in ("large.csv", "large.py")]
        for name in ("$el", "empty?", "合計", "basket.total"):
            assert (await holders(session, name)).paths == ["page.html"]
        assert (await holders(session, "итог")).paths == ["russian.txt"]
        project.write({".llmcacheignore": "*.html\n*.csv\n*.py"})
        assert await holders(session, "total") == (
            ["NOTICE", "private/notes.txt", "russian.txt", "wide.ini"],
            [],
        )


async def test_each_kind_of_change_is_in_the_next_answer(project, monkeypatch):
    monkeypatch.setattr(stamps, "RACY_NANOSECONDS", 20_000_000)
    project.configure(watch=False).write({"a.html": "old", "b.bin": b"\0\0\0", "c.txt": "new", "run": "new"})
    time.sleep(0.05)
    async with open_engine(project.root) as (_, session):
        assert (await holders(session, "new")).paths == ["c.txt", "run"]
        before = (project.root / "a.html").stat()
        project.write({"a.html": "new", "b.bin": "new", "d/e.vue": "new", "run": "#!/bin/sh\nnew"})
        os.utime(project.root / "a.html", ns=(before.st_atime_ns, before.st_mtime_ns))
        (project.root / "c.txt").unlink()
        assert (await holders(session, "new")).paths == ["a.html", "b.bin", "d/e.vue"]
        project.write({"run": "new"})
        assert "run" in (await holders(session, "new")).paths
        assert await holders(session, "old") == ([], [])


async def test_files_that_a_slow_first_reading_has_not_reached_are_named(project, monkeypatch):
    may_go_on, words = asyncio.Event(), Parser.words

    async def held_up(*arguments):
        await may_go_on.wait()
        return await words(*arguments)

    monkeypatch.setattr(Parser, "words", held_up)
    async with open_engine(project.write({"a.html": "total"}).root) as (_, session):
        await session.fresh()
        monkeypatch.setattr(workspace_index, "FIRST_INDEX_SECONDS", 0.3)
        assert await holders(session, "total") == ([], [("a.html", "it is not indexed yet")])
        may_go_on.set()
        assert await holders(session, "total") == (["a.html"], [])


@given(st.text("ab_1$?é合 .\n"), st.text("ab_1$?é合", min_size=1, max_size=3), st.text("ab_1$?é合 .\n"))
def test_no_whole_word_is_missed(before, name, after):
    text = before + name + after
    keys = memoryview(msgpack.decode(packed_words([(text.encode(), "all")])[0], type=TextTerms).words).cast(
        "I"
    )
    is_whole = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    assert not is_whole or all(has_key(keys, key) for each in word_keys(name) for key in each)
