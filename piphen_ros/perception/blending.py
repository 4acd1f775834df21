"""Updating one track with one detection."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.pose import Vec3, vec3, wrap

_CREEP = 0.008
"""Between two sightings a resting object, or the map under it, may shift this far [m]."""
_SQUARE = 0.008
"""Of two sides that differ by less, either may be measured as the longer [m]."""
_SUNK, _SMALLER = 0.003, 0.7
"""What is this far into a dish's floor [m], and within this share of its length, lies on it."""
_NEW_ANGLE = 0.03
_AT_REST = 0.04
"""Slower than this, motion cannot be told from noise [m/s]."""


def blend(
    track: SceneObject, seen: SceneObject, stamp: float, sigma: float, *, moving: bool = False
) -> SceneObject:
    """The track after a detection at `stamp`, made from a place known to within `sigma` [m].

    A `moving` track takes the detection's place as it is, since smoothing would lag behind it.
    """
    if not track.whole:
        shape = seen
    elif not seen.whole:
        shape = track  # A part of it only shows that it is still there.
    else:
        shape = _filtered(track, _completed(track, seen), stamp - track.last_seen, sigma, moving)
    label = track.label if seen.label == UNKNOWN else seen.label
    confidence = min(
        0.99, track.confidence + (1 - track.confidence) * (0.5 if seen.whole else 0.17)
    )
    return replace(shape, id=track.id, label=label, confidence=confidence, last_seen=stamp)


def contradicts(track: SceneObject, seen: SceneObject) -> bool:
    """Whether a detection has another name and shape than its named track: mostly, a fragment."""
    telling = seen.whole or seen.label != UNKNOWN
    renamed = track.whole and track.label not in {UNKNOWN, seen.label}
    if not (telling and renamed):
        return False
    return seen.round != track.round or math.dist(_completed(track, seen).size, track.size) > 0.02


def reseated(seen: SceneObject, dishes: Iterable[SceneObject]) -> SceneObject:
    """A detection on the floor of the known dish that it stands in.

    A frame that shows only pieces of the dish has it reach down to the surface.
    """
    for dish in dishes if seen.whole and seen.label != UNKNOWN and not any(seen.tilt) else ():
        sunk = seen.bottom < dish.floor - _SUNK < dish.floor + _SUNK < seen.top
        if sunk and seen.size[0] < _SMALLER * dish.size[0] and dish.could_hold(seen):
            cut = replace(seen, size=(*seen.size[:2], seen.top - dish.floor))
            return cut.resting_at(*seen.position[:2], dish.floor, seen.yaw)
    return seen


class Glimpses:
    """The partial views of one object, one for each place that it was seen from."""

    def __init__(self, first: SceneObject, camera: Vec3) -> None:
        self._views = deque([(first, camera)], maxlen=15)

    def add(self, seen: SceneObject, camera: Vec3) -> bool:
        """Record a view, and say whether it is from a new place."""
        new = math.dist(camera, self._views[-1][1]) > _NEW_ANGLE
        self._views.append((seen, camera if new else self._views.pop()[1]))
        return new

    def typical(self) -> SceneObject:
        """The view most like the rest: no fragment and no merger."""
        rows = np.array([(*o.position, *o.upright_size, *o.rgb) for o, _ in self._views])
        rows *= (1, 1, 1, 0.5, 0.5, 0.5, 0.2, 0.2, 0.2)
        return self._views[int(np.abs(rows[:, None] - rows).sum((1, 2)).argmin())][0]


def _completed(track: SceneObject, seen: SceneObject) -> SceneObject:
    """If a detection is cut off and lower than its track, its top may be what is missing."""
    if seen.confidence == 1 or seen.top >= track.top:
        return seen
    seen = replace(seen, size=(*seen.size[:2], track.size[2]), cavity=track.cavity)
    return seen.resting_at(*seen.position[:2], track.bottom, seen.yaw)


def _filtered(
    track: SceneObject, seen: SceneObject, elapsed: float, sigma: float, moving: bool
) -> SceneObject:
    """A Kalman step for a resting object; a jump, with a velocity, for one that moved."""
    prior = track.position_sigma**2 + _CREEP**2 * min(elapsed, 1.0)
    spread = prior + seen.position_sigma**2
    shift = np.subtract(seen.position, track.position)
    if moving or track.distance(seen.position) > 0.005 + 3 * math.sqrt(spread):
        followed = elapsed < 0.5 or any(track.velocity)
        watched = elapsed > 0 and followed and math.dist(track.size, seen.size) < 0.015
        velocity = track.velocity + shift / elapsed if watched else np.zeros(3)
        return replace(seen, velocity=vec3(velocity * (np.linalg.norm(velocity) > _AT_REST)))
    if track.round != seen.round or any(track.tilt + seen.tilt):
        return seen
    period = math.pi / 2 if seen.size[0] - seen.size[1] < _SQUARE else math.pi
    gain, turn = prior / spread, wrap(seen.yaw - track.yaw, period)
    # Which end is which only shows from close by.
    yaw = seen.yaw - (1 - gain) * turn if seen.position_sigma < 0.009 else track.yaw + gain * turn
    return replace(
        seen,
        position=vec3(track.position + gain * shift),
        size=vec3(track.size + gain * np.subtract(seen.size, track.size)),
        cavity=track.cavity + gain * (seen.cavity - track.cavity),
        yaw=wrap(yaw),
        # No number of sightings makes it surer than the robot's own place.
        position_sigma=max(math.sqrt(gain) * seen.position_sigma, sigma),
    )
