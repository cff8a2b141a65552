"""A fault that passes must leave nothing behind."""

import pytest

from llmcache.errors import StoreError
from llmcache.store.blobs import Store
from tests.support.engine import open_engine


@pytest.fixture
async def ask(project):
    project.write(
        {"a.go": "package a\nfunc Refund() {}\n" + "// Padding.\n" * 60, "b.py": "def pay(): ...\n"}
    )
    async with open_engine(project.root) as (engine, session):

        async def text_of(operation, **arguments):
            return (await engine.operations[operation](session, **arguments)).text

        yield text_of


async def test_a_grammar_that_is_missing_for_a_while_skips_no_file_for_good(ask, tmp_path, monkeypatch):
    (broken := tmp_path / "tree_sitter_go.py").write_text("raise ImportError('being reinstalled')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    during = await ask("search_code", query="Refund pay")
    assert "L1-1 pay" in during and "Not searched: a.go (llmcache failed on it" in during
    assert "being reinstalled" in await ask("understand_file", path="a.go")
    broken.unlink()
    after = await ask("search_code", query="Refund")
    assert "L2-2 Refund" in after and "Not searched" not in after
    assert "L2-2 Refund" in await ask("understand_file", path="a.go")


async def test_remembered_answers_are_loaded_again_after_a_failure(ask, monkeypatch):
    question = "How is an order paid for?"

    def fail(*_):
        raise StoreError("The disk is away.")

    with monkeypatch.context() as patched:
        patched.setattr(Store, "items", fail)
        with pytest.raises(StoreError):
            await ask("recall_answer", question=question)
    await ask("remember_answer", question=question, answer="By card.", sources=["b.py"])
    assert "By card." in await ask("recall_answer", question=question)
