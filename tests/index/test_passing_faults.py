"""A fault that passes must leave nothing behind."""

import asyncio
from contextlib import closing

import psutil
import pytest

from llmcache.errors import StoreError
from llmcache.features.notes.tools import recall_answer, remember_answer
from llmcache.features.reading.file import understand_file
from llmcache.features.search.results import search_code
from llmcache.index.session import Engine, Session


@pytest.fixture
async def session(project):
    project.write(
        {"a.go": "package a\nfunc Refund() {}\n" + "// Padding.\n" * 60, "b.py": "def pay(): ...\n"}
    )
    with closing(Engine()) as engine:
        opened = Session.in_folder(engine, str(project.root))
        yield opened
        opened.index.close()
        for worker in psutil.Process().children():
            if "llmcache.index.parser_worker" in worker.cmdline():
                worker.terminate()
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()}, timeout=5)


async def test_a_grammar_that_is_missing_for_a_while_skips_no_file_for_good(session, tmp_path, monkeypatch):
    (broken := tmp_path / "tree_sitter_go.py").write_text("raise ImportError('being reinstalled')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    during = (await search_code(session, query="Refund pay")).text
    assert "L1-1 pay" in during and "Not searched: a.go (llmcache failed on it" in during
    assert "being reinstalled" in (await understand_file(session, path="a.go")).text
    broken.unlink()
    after = (await search_code(session, query="Refund")).text
    assert "L2-2 Refund" in after and "Not searched" not in after
    assert "L2-2 Refund" in (await understand_file(session, path="a.go")).text


async def test_remembered_answers_are_loaded_again_after_a_failure(session, monkeypatch):
    question = "How is an order paid for?"

    def fail(*_):
        raise StoreError("The disk is away.")

    with monkeypatch.context() as patched:
        patched.setattr(session.engine.data_store, "items", fail)
        with pytest.raises(StoreError):
            await recall_answer(session, question=question)
    await remember_answer(session, question=question, answer="By card.", sources=["b.py"])
    assert "By card." in (await recall_answer(session, question=question)).text
