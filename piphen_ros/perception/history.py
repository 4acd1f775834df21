"""Recent samples of a signal, to look up its value at the moment a frame was taken."""

from bisect import bisect_left
from collections import deque

MAX_SKEW = 0.05
"""A sample stands for the moments this close to its stamp [s]."""

_LENGTH = 500


class History[T]:
    """The last few seconds of stamped values."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, T]] = deque(maxlen=_LENGTH)

    def add(self, stamp: float, value: T) -> None:
        """Record a sample. A clock that jumps back starts the history afresh."""
        if self._samples and stamp < self._samples[-1][0]:
            self._samples.clear()
        self._samples.append((stamp, value))

    def at(self, stamp: float) -> T | None:
        """The sample nearest to `stamp`, or None if there is none within MAX_SKEW."""
        after = bisect_left(self._samples, stamp, key=lambda sample: sample[0])
        around = (self._samples[i] for i in (after - 1, after) if 0 <= i < len(self._samples))
        nearest = min(around, key=lambda sample: abs(sample[0] - stamp), default=None)
        return nearest[1] if nearest and abs(nearest[0] - stamp) <= MAX_SKEW else None
