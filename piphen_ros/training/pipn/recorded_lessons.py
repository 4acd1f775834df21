"""Recorded tracks as examples to learn from, and how a prediction of them is scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from piphen_ros.pipn.tracks.box import WINDOW
from piphen_ros.pipn.tracks.files import Tracks
from piphen_ros.pipn.tracks.poses import difference
from piphen_ros.scene.pose import Array


@dataclass(frozen=True)
class Lessons:
    """N tracks of K rows.

    Attributes:
        poses: Shape (N, K, 7).
        lengths: The rows that each has. Later ones are padding.
        dt: Between rows [s].
    """

    poses: Array
    lengths: NDArray[np.int64]
    dt: float

    @classmethod
    def of(cls, tracks: Tracks, chosen: NDArray[np.int64], rows: int) -> Self:
        """The first rows of the chosen tracks."""
        return cls(tracks.poses(chosen, rows), np.minimum(tracks.lengths[chosen], rows), tracks.dt)

    @property
    def times(self) -> Array:
        """Of the rows [s]."""
        return np.arange(self.poses.shape[1], dtype=float) * self.dt

    def weights(self, stride: int = 1) -> Array:
        """For every `stride`th row, its share in the mean over a track's predicted rows."""
        rows = np.arange(0, self.poses.shape[1], stride)
        predicted = (rows >= WINDOW) & (rows < self.lengths[:, None])
        return predicted / np.maximum(predicted.sum(1, keepdims=True), 1)

    def errors(self, predicted: Array) -> Array:
        """Each track's mean error in position [m] and in rotation [rad], shape (N, 2)."""
        misses = difference(predicted, self.poses).reshape(*self.poses.shape[:2], 2, 3)
        return np.einsum("nk,nki->ni", self.weights(), np.linalg.norm(misses, axis=-1))
