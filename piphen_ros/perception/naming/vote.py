"""From the model's odds to a name, unless it is unsure or the geometry speaks against it."""

import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception.naming.features import extents, has_open_rim
from piphen_ros.perception.naming.view import View
from piphen_ros.perception.naming.vocabulary import KINDS

_SURE = 0.8
"""The share of the vote that a name needs."""
_PLAUSIBLE = -5.0
"""The log odds that the best phrase needs, lest it win only for want of a rival."""
_MIN_AREA = 800
"""Of a smaller object the model sees little but blur, and still sounds sure [pixels]."""
_CLOSED = ("apple", "ball", "can", "lemon", "orange")
"""Names that a plain cup or bowl can draw, though they have no open, round rim."""


def choose(odds: NDArray[np.float32], view: View) -> tuple[str, float] | None:
    """A name and its probability, from the log odds of each of the vocabulary's phrases."""
    votes = np.exp(odds - odds.max())
    starts = np.cumsum([0, *(len(kind.phrases) for kind in KINDS.values())])
    shares = np.add.reduceat(votes / votes.sum(), starts)[:-1]
    best = int(shares.argmax())
    name, kind = list(KINDS.items())[best]
    if shares[best] < _SURE or odds.max() < _PLAUSIBLE or view.area < _MIN_AREA:
        return None
    length, _, thickness = extents(view.points)
    if not kind.shortest <= length <= kind.longest or thickness > kind.thickest:
        return None
    if name in _CLOSED and has_open_rim(view.points):
        return None
    return name, min(float(shares[best]), 1.0)
