"""Runs the two pretrained models, without torch. Each file downloads when it is first needed."""

import functools
import json
import os
import re
import string
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

Array = NDArray[np.float32]

# A repository and a commit, so that the weights are those that the thresholds were measured with.
EMBEDDING = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
ENTAILMENT = "cross-encoder/nli-MiniLM2-L6-H768", "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"
# The embedding model was trained on texts of this many tokens.
MAX_TOKENS = 128


class MiniLM:
    """The default `Embedder`."""

    name = "all-MiniLM-L6-v2/quantized"

    def __init__(self) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime  # type: ignore[import-untyped]

        self._tokenizer = _tokenizer(EMBEDDING)
        self._unknown = self._tokenizer.token_to_id("[UNK]")
        options = onnxruntime.SessionOptions()
        # A question is too short to gain from threads, and a pool would not survive a fork.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            _fetch(EMBEDDING, "onnx/model_quantized.onnx"), options, providers=["CPUExecutionProvider"]
        )
        # A miss is followed by a `set` of the same text, and a conversation repeats its earlier questions.
        self.embed = functools.lru_cache(1024)(self._embed)

    def _embed(self, text: str) -> Array | None:
        tokens = self._tokenizer.encode(re.sub(r"\b[a-z]{5,12}\b", self._likeliest_word, text)).ids
        if len(tokens) > MAX_TOKENS or self._unknown in tokens:
            return None
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, inputs)[0][0].mean(axis=0))

    def is_word(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None

    def _likeliest_word(self, found: re.Match[str]) -> str:
        """Corrects a typo, which would throw the vector far off. A wrong guess only moves it."""
        word = found[0]
        if self.is_word(word):
            return word
        splits = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
        guesses = [start + end[1::-1] + end[2:] for start, end in splits]
        if len(word) > 5:
            guesses += [start + letter + end for start, end in splits for letter in string.ascii_lowercase]
        # The vocabulary lists common words first.
        return min(filter(self.is_word, guesses), key=self._tokenizer.token_to_id, default=word)


class Entailment:
    """A six-layer RoBERTa that tells whether one text follows from another, run in numpy."""

    def __init__(self) -> None:
        self._tokenizer = _tokenizer(ENTAILMENT)
        data = np.asarray(np.memmap(_fetch(ENTAILMENT, "model.safetensors"), mode="r"))
        start = 8 + int(data[:8].view("<u8")[0])
        self._weights: dict[str, Array] = {
            name.removeprefix("roberta."): np.require(
                data[start:][slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"]),
                requirements="A",
            )
            for name, tensor in json.loads(data[8:start].tobytes()).items()
            if tensor.get("dtype") == "F32"
        }

    def both_ways(self, first: str, second: str) -> Array:
        """Returns the chances of contradiction, entailment and neither, in a row for each direction."""
        one, other = (list(self._tokenizer.encode(text).ids) for text in (first, second))
        # RoBERTa's pair is <s> A </s></s> B </s>, and its positions count from 2.
        ids = np.array([one + one[-1:] + other[1:], other + other[-1:] + one[1:]])
        state = self._weights["embeddings.word_embeddings.weight"][ids]
        state += self._weights["embeddings.position_embeddings.weight"][2 : 2 + ids.shape[1]]
        state += self._weights["embeddings.token_type_embeddings.weight"][0]
        state = self._normalised("embeddings.LayerNorm", state)
        for layer in range(6):
            state = self._layer(f"encoder.layer.{layer}", state)
        hidden = np.tanh(self._dense("classifier.dense", state[:, 0]))
        return _softmax(self._dense("classifier.out_proj", hidden))

    def _layer(self, name: str, state: Array) -> Array:
        query, key, value = (
            self._dense(f"{name}.attention.self.{part}", state).reshape(2, -1, 12, 64).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        attended = (_softmax(query @ key.swapaxes(2, 3) / 8) @ value).swapaxes(1, 2).reshape(state.shape)
        state = state + self._dense(f"{name}.attention.output.dense", attended)
        state = self._normalised(f"{name}.attention.output.LayerNorm", state)
        wide = self._dense(f"{name}.intermediate.dense", state)
        gelu = 0.5 * wide * (1 + np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide)))
        return self._normalised(f"{name}.output.LayerNorm", state + self._dense(f"{name}.output.dense", gelu))

    def _dense(self, name: str, state: Array) -> Array:
        rows = state.reshape(-1, state.shape[-1]) @ self._weights[f"{name}.weight"].T
        return rows.reshape(*state.shape[:-1], -1) + self._weights[f"{name}.bias"]

    def _normalised(self, name: str, state: Array) -> Array:
        centred = state - state.mean(axis=-1, keepdims=True)
        scaled: Array = centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5)
        return scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _softmax(scores: Array) -> Array:
    raised: Array = np.exp(scores - scores.max(axis=-1, keepdims=True))
    raised /= raised.sum(axis=-1, keepdims=True)
    return raised


def _tokenizer(model: tuple[str, str]) -> Any:
    """Loads a tokenizer, with padding and truncation off."""
    description = json.loads(Path(_fetch(model, "tokenizer.json")).read_bytes())
    tokenizer: Any = Tokenizer.from_str(json.dumps(description | {"padding": None, "truncation": None}))
    # From tokenizers 1.0, only a compiled tokenizer encodes.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _fetch(model: tuple[str, str], name: str) -> str:
    import huggingface_hub as hub

    repository, commit = model
    if isinstance(cached := hub.try_to_load_from_cache(repository, name, revision=commit), str):
        return cached
    # With no network a download retries for 23 s, and this fails at once.
    hub.get_hf_file_metadata(hub.hf_hub_url(repository, name, revision=commit), timeout=5)
    return hub.hf_hub_download(repository, name, revision=commit)
