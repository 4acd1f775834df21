"""SentencePiece's unigram tokeniser, for the plain English phrases of the vocabulary."""

import json
import re
from pathlib import Path

_WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"


class Tokeniser:
    """Reads a `tokenizer.json` with a unigram model."""

    def __init__(self, path: Path) -> None:
        entries = json.loads(path.read_bytes())["model"]["vocab"]
        self._pieces = {piece: (index, score) for index, (piece, score) in enumerate(entries)}

    def encode(self, phrase: str, length: int) -> list[int]:
        """The likeliest split into pieces, padded with end marks as in SigLIP's training."""
        text = "".join(_WORD_START + word for word in re.sub("[^a-z ]", "", phrase.lower()).split())
        best: list[tuple[float, list[int]]] = [(0.0, [])]
        for end in range(1, len(text) + 1):
            splits = (
                (total + piece[1], [*tokens, piece[0]])
                for start, (total, tokens) in enumerate(best)
                if (piece := self._pieces.get(text[start:end]))
            )
            best.append(max(splits, default=(-float("inf"), [])))
        return (best[-1][1] + [self._pieces["</s>"][0]] * length)[:length]
