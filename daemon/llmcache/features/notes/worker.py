"""Runs the models that match questions, in a worker process."""

from llmcache.answers.follow_ups import essence
from llmcache.answers.verification import compare
from llmcache.errors import LlmcacheError
from llmcache.workers.loop import serve_calls


def ask_the_same(stored: str, question: str) -> bool:
    try:
        from llmcache.answers import judgement
    except ImportError:
        raise LlmcacheError("To match freer rewordings, install llmcache with the `answers` extra.") from None

    asked = essence(question)
    verdict = compare(stored, asked, lambda _: True)
    if judgement.is_plausible(stored, asked, verdict) and judgement.is_same(stored, asked, verdict):
        return True
    if problem := judgement.default_embedder.problem or judgement.entailment.problem:
        raise LlmcacheError(problem)
    return False


if __name__ == "__main__":
    serve_calls(ask_the_same)
