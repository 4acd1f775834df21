"""The sentence encoder: MiniLM in 8-bit integers, on one thread, offline after one download."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from piphen_ros.language.hub import fetch, open_session
from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.scene.weights import Weights

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
FOLDER = "PIPHEN_ENCODER"
"""The variable that names a folder with the model's files, in place of the hub."""
_FILES = "tokenizer.json", "onnx/model_quantized.onnx"
_KIND, _MOST_KEPT = "vectors", 2000


class EncoderUnavailable(PiphenError):
    """The sentence encoder cannot be had or used."""


class SentenceEncoder:
    """Compares texts by meaning. Each of its parts loads on first use.

    The vectors of what texts are compared with are kept on disk, since every process needs the
    same hundred or so. Those of users' sentences are not. Its methods raise `EncoderUnavailable`.
    """

    def __init__(self) -> None:
        self._vectors: dict[str, NDArray[np.float32]] = {}
        folder = os.environ.get(FOLDER)
        self._source = str(Path(folder).absolute()) if folder else DEFAULT_MODEL

    def is_word(self, text: str) -> bool:
        """Whether it is among the model's 20,000 whole words, and so hardly a slip of the hand."""
        return self._tokenizer.token_to_id(text) is not None

    def similarities(self, text: str, others: Sequence[str]) -> NDArray[np.float32]:
        """The cosine between a text and each of the others, shape (N,)."""
        if new := {other: self.vector(other) for other in others if other not in self._kept}:
            self._kept.update(new)
            self._store()
        return np.array([self._kept[other] for other in others]) @ self.vector(text)

    def vector(self, text: str) -> NDArray[np.float32]:
        """A unit vector, shape (384,)."""
        # One text at a time: the model scales by its whole batch, which would blur the results.
        if text not in self._vectors:
            ids = np.array([self._tokenizer.encode(text).ids])
            feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            total = self._session.run(None, feed)[0][0].sum(0)
            self._vectors[text] = total / np.linalg.norm(total)
        return self._vectors[text]

    @cached_property
    def _files(self) -> list[Path]:
        with self._loading():
            return [fetch(self._source, name).resolve(strict=True) for name in _FILES]

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        words, _ = self._files
        with self._loading():
            tokenizer = Tokenizer.from_file(str(words))
        tokenizer.no_padding()
        return tokenizer

    @cached_property
    def _session(self) -> Any:
        _, graph = self._files
        with self._loading():
            return open_session(graph, fused=False)

    @cached_property
    def _shelf(self) -> Path:
        """The file of vectors, whose name changes with the model's files."""
        identity = [(str(path), path.stat().st_mtime_ns) for path in self._files]
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache / "piphen" / _KIND / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    @cached_property
    def _kept(self) -> dict[str, NDArray[np.float32]]:
        try:
            stored = Weights.load(self._shelf, _KIND)
        except BadFile:
            return {}
        return dict(zip(stored.notes["texts"], stored.arrays[_KIND], strict=True))

    def _store(self) -> None:
        texts = list(self._kept)[-_MOST_KEPT:]
        vectors = np.array([self._kept[text] for text in texts])
        with suppress(OSError):  # Without it, the next process is only slower.
            self._shelf.parent.mkdir(parents=True, exist_ok=True)
            Weights(_KIND, {_KIND: vectors}, {"texts": texts}).save(self._shelf)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Neither library's errors have a narrower base.
            raise EncoderUnavailable(
                f"sentence encoder {self._source}: {error!s:.200}. {FOLDER} may name a folder "
                f"with {' and '.join(_FILES)}"
            ) from error
