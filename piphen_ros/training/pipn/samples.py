"""Sequences of frames with their true futures, wherever they came from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from piphen_ros.pipn.inputs import Basis, Inputs, describe
from piphen_ros.pipn.maths import Tensor
from piphen_ros.pipn.observer import View
from piphen_ros.pipn.rotations import CONJUGATE, compose
from piphen_ros.pipn.things import Flags
from piphen_ros.scene.pose import Array
from piphen_ros.training.course import Arrays


class Truth(NamedTuple):
    """What came of N objects at the K times in AHEAD, in the map frame.

    Attributes:
        path: Positions, from where each object was believed to be [m], shape (N, K, 3).
        orientations: The quaternions as seen, turned as the objects went on to turn.
        origin: Where each was believed to be [m], shape (N, 1, 3).
        mass: [kg], shape (N,).
        radius: Of its enclosing sphere [m], shape (N,).
        moving: 1 if it was moving at the time of the frame, shape (N,).
    """

    path: Tensor
    orientations: Tensor
    origin: Tensor
    mass: Tensor
    radius: Tensor
    moving: Tensor


class Batch(NamedTuple):
    """Tensors of shape (frames, sequences, objects, ...)."""

    inputs: Inputs
    basis: Basis
    truth: Truth


_PARTS = (Inputs, Basis, Truth)
_HALF = {f"Inputs.{name}" for name in ("body", "state", "image", "cloud", "edges", "task")}


def sample(view: View, future: Array, mass: Array, moving: Flags) -> Arrays:
    """One frame, given the objects' true poses (N, K, 7) and masses, and which are moving."""
    things = view.things
    turns = compose(future[..., 3:], future[:, :1, 3:] * CONJUGATE)
    origin, orientations = things.position[:, None], compose(turns, things.orientation[:, None])
    columns = (future[..., :3] - origin, orientations, origin, mass, things.radius, moving)
    parts = (*describe(view), Truth(*(column.astype(np.float32) for column in columns)))
    return {f"{type(p).__name__}.{name}": a for p in parts for name, a in p._asdict().items()}


def in_sequences(samples: Sequence[Arrays], frames: int) -> Arrays:
    """Stack samples into arrays of shape (frames, sequences, ...). The largest are halved."""
    whole = samples[: len(samples) // frames * frames]
    stacks = {
        name: np.array([s[name] for s in whole], np.float16 if name in _HALF else None)
        for name in samples[0]
    }
    return {name: a.reshape(-1, frames, *a.shape[1:]).swapaxes(0, 1) for name, a in stacks.items()}


class Dataset:
    """Sequences from `in_sequences`, of equally many frames and objects, on one device."""

    def __init__(self, parts: Sequence[Arrays], device: torch.device) -> None:
        self._tensors = {
            name: torch.from_numpy(np.concatenate([part[name] for part in parts], 1)).to(device)
            for name in parts[0]
        }
        self.frames, self.count = self._tensors["Truth.mass"].shape[:2]
        self.device = device

    def parts(self, size: int) -> list[Tensor]:
        """The indices of all sequences, `size` at a time."""
        return [
            torch.arange(first, min(first + size, self.count))
            for first in range(0, self.count, size)
        ]

    def batch(self, picks: torch.Tensor) -> Batch:
        """The sequences with the given indices."""
        chosen = {
            name: t.index_select(1, picks.to(self.device)) for name, t in self._tensors.items()
        }
        chosen |= {name: chosen[name].float() for name in _HALF}
        inputs, basis, truth = (
            [chosen[f"{p.__name__}.{name}"] for name in p._fields] for p in _PARTS
        )
        return Batch(Inputs(*inputs), Basis(*basis), Truth(*truth))
