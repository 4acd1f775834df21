"""What became of one model in the Deploy stage."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

VALIDATION = "validation"
"""The note under which a model file keeps its outcome."""
_GAIN, _FEWEST = 0.01, 10


def interval_95(values: ArrayLike) -> tuple[float, float]:
    """Of the mean of some independent cases, by resampling them."""
    cases = np.asarray(values, float)
    picks = np.random.default_rng(0).integers(len(cases), size=(2000, len(cases)))
    low, high = np.quantile(cases[picks].mean(1), (0.025, 0.975)).tolist()
    return low, high


class Outcome(BaseModel):
    """A model's score on validation data, before and after it was tuned.

    Attributes:
        measure: What the scores are, with their unit.
        before: Of the shipped or pretrained model.
        after: Of the tuned one.
        better: Whether that is a gain.
    """

    measure: str
    before: float
    after: float
    better: bool

    @classmethod
    def of_errors(cls, measure: str, errors: ArrayLike) -> Self:
        """From each case's score before and after, shape (cases, 2), of which less is better.

        A gain counts if it is 1% or more, and if the cases are enough to tell it from luck.
        """
        pairs = np.asarray(errors, float)
        (before, after), sure = pairs.mean(0), interval_95(pairs @ (1, -1))[0] > 0
        better = sure and len(pairs) >= _FEWEST and after < (1 - _GAIN) * before
        return cls(measure=measure, before=before, after=after, better=better)

    def __str__(self) -> str:
        verdict = "better" if self.better else "NO BETTER"
        return f"{verdict}: {self.measure} {self.before:.4g} before, {self.after:.4g} after"
