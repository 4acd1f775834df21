"""How objects move, judged from their last few sightings."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from piphen_ros.pipn.rotations import CONJUGATE, axes_of, compose
from piphen_ros.pipn.things import Flags, Rows, Things
from piphen_ros.scene.pose import Array

SPANS = np.array([2, 3, 5, 8])
"""A straight line is fitted to this many of the latest sightings, once for each count."""
_WINDOWS = (np.arange(SPANS[-1]) < SPANS[:, None]).astype(float)
_MEMORY = 0.7
"""Sightings this much older than the latest say nothing about its velocity [s]."""
_FRESH = 0.15
"""A fit whose middle is further back than this is too stale to start the prior from [s]."""
_SLIDES, _TIPS = 21.0, 28.0
"""Chi-squared for two and four degrees of freedom, that noise passes once in 40,000 fits."""
_CLEAR = 50.0
"""Chi-squared from which a fit gives a speed to within a seventh."""
_RESHAPED = 0.02
"""A track whose size jumps by this much is a fragment or a merger, and starts afresh [m]."""
_FINEST = 0.001
_RECORD = np.dtype(
    [
        ("times", float, SPANS[-1]),
        ("weights", float, SPANS[-1]),
        ("poses", float, (SPANS[-1], 6)),
        ("orientation", float, 4),
        ("size", float, 3),
    ]
)


class Motion(NamedTuple):
    """The fits for N objects and W spans, in the map frame.

    Attributes:
        twists: Linear [m/s] and angular [rad/s] velocity, shape (N, W, 6). Zero without a fit.
        lags: From the middle of each fit to the latest sighting [s], shape (N, W).
        errors: Standard error of each linear velocity [m/s], shape (N, W).
        best: Indexes each object's shortest fit that is clear of the noise, or else its longest
            fresh one.
        sliding: Whether it moves sideways by more than noise explains.
        tipping: Likewise for moving up or down, and for turning.
        strayed: From where it was last seen to where it is believed to be [m].
    """

    twists: Array
    lags: Array
    errors: Array
    best: tuple[Rows, Rows]
    sliding: Flags
    tipping: Flags
    strayed: Array


def exact_motion(things: Things) -> Motion:
    """The motion of objects whose velocities are known, and that do not spin."""
    count = len(things.ids)
    twists, zeros = np.zeros((count, len(SPANS), 6)), np.zeros((count, len(SPANS)))
    twists[..., :3] = things.velocity[:, None]
    moves, best = things.velocity != 0, (np.arange(count), np.zeros(count, np.intp))
    return Motion(twists, zeros, zeros, best, moves[:, :2].any(1), moves[:, 2], zeros[:, 0])


def carry_over(old: NDArray[Any], rows: Rows) -> NDArray[Any]:
    """The given rows of the last frame's array, with zeros where a row is -1: a new object."""
    new = np.zeros((len(rows), *old.shape[1:]), old.dtype)
    new[rows >= 0] = old[rows[rows >= 0]]
    return new


class Sightings:
    """Each object's latest sightings, newest first: position, and the sum of its turns."""

    def __init__(self) -> None:
        self._records = np.zeros(0, _RECORD)

    def update(self, things: Things, seen: Flags, rows: Rows) -> Motion:
        """Note the objects that were `seen`. `rows` says where each was in the last call."""
        records = self._records = carry_over(self._records, rows)
        times, weights, poses = records["times"], records["weights"], records["poses"]
        reshaped = np.abs(records["size"] - things.size).max(1) > _RESHAPED
        weights[seen & reshaped] = 0.0
        turned = poses[:, 0, 3:] + _turn(records["orientation"], things)
        news = (
            (times, things.last_seen),
            (weights, np.maximum(things.sigma, _FINEST) ** -2),
            (poses, np.hstack([things.position, turned])),
        )
        for history, latest in news:
            history[seen, 1:] = history[seen, :-1]
            history[seen, 0] = latest[seen]
        records["orientation"][seen], records["size"][seen] = (
            things.orientation[seen],
            things.size[seen],
        )
        strayed = np.linalg.norm(things.position - poses[:, 0, :3], axis=1) * (weights[:, 0] > 0)
        return _fit(times[:, :1] - times, weights, poses, things.size.max(1), strayed)


def _turn(before: Array, things: Things) -> Array:
    """The least rotation vector between sightings, for outlines alike under a quarter turn."""
    w, _, _, z = compose(before * CONJUGATE, things.orientation).T
    twist = ((2 * np.arctan2(z, w) + np.pi / 4) % (np.pi / 2) - np.pi / 4) * ~things.round
    was, up = axes_of(before)[:, 2], axes_of(things.orientation)[:, 2]
    swing = was[:, [1, 2, 0]] * up[:, [2, 0, 1]] - was[:, [2, 0, 1]] * up[:, [1, 2, 0]]
    sine = np.linalg.norm(swing, axis=1)
    angle = np.arctan2(sine, (was * up).sum(1))
    return swing * (angle / (sine + 1e-9))[:, None] + twist[:, None] * up


def _fit(ages: Array, weights: Array, poses: Array, length: Array, strayed: Array) -> Motion:
    """Weighted least squares. An angle is as noisy as a position over the object's length."""
    weights = (weights * (ages < _MEMORY))[:, None] * _WINDOWS
    lags = (weights * ages[:, None]).sum(2) / (weights.sum(2) + 1e-9)
    levers = lags[..., None] - ages[:, None]
    precision = (weights * levers**2).sum(2) + 1.0
    twists = (weights * levers) @ (poses - poses[:, :1]) / precision[..., None]
    squares = twists**2 * precision[..., None]
    slide = squares[..., :2].sum(2)
    tip = squares[..., 2] + squares[..., 3:].sum(2) * length[:, None] ** 2
    fresh = np.maximum((lags < _FRESH).sum(1) - 1, 0)
    clear = (slide + tip > _CLEAR) | (np.arange(len(SPANS)) == fresh[:, None])
    sliding, tipping = (slide > _SLIDES).any(1), (tip > _TIPS).any(1)
    best = np.arange(len(lags)), clear.argmax(1)
    return Motion(twists, lags, precision**-0.5, best, sliding, tipping, strayed)
