"""The small network that judges whether two regions are one object."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from piphen_ros.scene.kernel import Floats, kernel

WEIGHTS = Path(__file__).with_name("merge.safetensors")
HIDDEN = 96, 32


class Classifier(NamedTuple):
    """Three layers with ReLU between them. The last row of each is its bias."""

    first: Floats
    second: Floats
    third: Floats

    def __call__(self, cues: Floats) -> Floats:
        """The log-odds that each row of cues describes one object, shape (L,)."""
        return _forward(cues, *self)


@cache
def shipped() -> Classifier:
    """The classifier that `piphen_ros.training.segmentation.fit` made from synthetic scenes."""
    from safetensors.numpy import load_file

    return Classifier(**load_file(WEIGHTS))


@kernel
def _forward(cues: Floats, first: Floats, second: Floats, third: Floats) -> Floats:
    """Written out, because a BLAS might spread these tiny products over several cores."""
    hidden = _layer(_layer(cues, first, HIDDEN[0]), second, HIDDEN[1])
    odds = np.empty(len(cues), np.float32)
    for row in range(len(cues)):
        total = third[HIDDEN[1], 0]
        for k in range(HIDDEN[1]):
            total += hidden[row, k] * third[k, 0]
        odds[row] = total
    return odds


@kernel
def _layer(inputs: Floats, weights: Floats, width: int) -> Floats:
    """Four inputs at a time, which saves three in four trips to the sums in memory."""
    count = inputs.shape[1]
    out = np.empty((len(inputs), width), np.float32)
    for row in range(len(inputs)):
        for k in range(width):
            out[row, k] = weights[count, k]
        for j in range(0, count, 4):
            a, b, c, d = inputs[row, j], inputs[row, j + 1], inputs[row, j + 2], inputs[row, j + 3]
            for k in range(width):
                out[row, k] += (
                    a * weights[j, k]
                    + b * weights[j + 1, k]
                    + c * weights[j + 2, k]
                    + d * weights[j + 3, k]
                )
        for k in range(width):
            out[row, k] = max(out[row, k], np.float32(0))
    return out
