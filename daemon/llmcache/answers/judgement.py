"""Asks the models about two questions that their words alone cannot tell apart."""

import functools
import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from llmcache.answers.contract import Embedder
from llmcache.answers.models import Array, Entailment, MiniLM
from llmcache.answers.verification import Verdict

# Log odds of "the same", by `python -m tests.benchmarks.answers_fit`, for each of `features` in turn.
WEIGHTS = (-9.42, 11.62, -2.37, 0.38, -0.43)
# A wrong answer costs more than a miss.
LEAST_ODDS = 0.5
# About the most that entailment ever adds. A pair that needs more is not worth its 40 ms.
ENTAILMENT_AT_BEST = 4.0
RETRY_SECONDS = 600

Model = TypeVar("Model")


def is_plausible(first: str, second: str, verdict: Verdict) -> bool:
    """Tells whether the pair is close enough to be worth `is_same`."""
    return bool(
        np.dot(WEIGHTS[:3], _cheap_features(first, second, verdict)) + ENTAILMENT_AT_BEST > LEAST_ODDS
    )


@functools.lru_cache(4096)
def _scores(model: Entailment, first: str, second: str) -> Array:
    return model.both_ways(f"{first}?", f"{second}?")


def is_same(first: str, second: str, verdict: Verdict) -> bool:
    """Weighs `features`. Without the entailment model, no pair is the same."""
    values = features(first, second, verdict)
    return values is not None and bool(np.dot(WEIGHTS, values) > LEAST_ODDS)


def features(first: str, second: str, verdict: Verdict) -> list[float] | None:
    """Returns 1, the similarity, `is_edit`, and the log odds of the worse entailment and contradiction."""
    if not (model := entailment.get()):
        return None
    scores = _scores(model, first, second)
    chances = np.clip([scores[:, 1].min(), scores[:, 0].max()], 1e-4, 1 - 1e-4)
    return [*_cheap_features(first, second, verdict), *np.log(chances / (1 - chances))]


def _cheap_features(first: str, second: str, verdict: Verdict) -> list[float]:
    # The weights hold for this model's similarity, whichever embedder found the candidate.
    model = default_embedder.get()
    one, other = (unit_vector(model, text) if model else None for text in (first, second))
    return [1.0, 0.0 if one is None or other is None else float(one @ other), verdict.is_edit]


def unit_vector(embedder: Embedder, text: str) -> Array | None:
    if (raw := embedder.embed(text)) is None:
        return None
    vector = np.asarray(raw, np.float32).ravel()
    length = np.linalg.norm(vector)
    return vector / length if 0 < length < np.inf else None


class _LazyModel(Generic[Model]):
    """A model that loads once, on first use. If it cannot, `get` gives None and `problem` says why."""

    def __init__(self, load: Callable[[], Model], without: str) -> None:
        self.problem = ""
        self._load = load
        self._without = without
        self._model: Model | None = None
        self._retry_at = 0.0
        self._lock = threading.Lock()

    def get(self) -> Model | None:
        with self._lock:
            if self._model is None and time.monotonic() >= self._retry_at:
                try:
                    self._model, self.problem = self._load(), ""
                # The hub, the tokenizer and the runtime each raise their own kinds.
                except Exception as error:
                    self._retry_at = time.monotonic() + RETRY_SECONDS
                    self.problem = (
                        f"{self._without}, because a model could not be loaded ({error}). "
                        "Check that the `answers` extra is installed and that huggingface.co can be reached."
                    )
                    logging.getLogger("llmcache.answers").warning(self.problem)
            return self._model


def _load_embedder() -> MiniLM:
    model = MiniLM()
    # Both downloads come at first use, not in the middle of some later lookup.
    entailment.get()
    return model


default_embedder = _LazyModel(_load_embedder, "Questions are matched exactly only")
entailment = _LazyModel(Entailment, "Only close rewordings are matched")
