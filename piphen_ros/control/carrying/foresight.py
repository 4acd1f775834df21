"""Following a route in imagination, to learn how far along it a team can safely go."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from piphen_ros.control.carrying.route import Route
from piphen_ros.control.carrying.steering import Setting, move
from piphen_ros.scene.pose import Array

type Steer = Callable[[Setting, Array, Array, float], Array]
"""An effort, given a pose, a goal close by, and the time into the courses [s]."""

LOOKAHEAD = 1.0
"""Steering is given the point of the route that is this far on [m]."""
TIMES = np.arange(25.0)
"""A second apart, at which imagined poses are [s]."""


class Policy(Protocol):
    """Steers a load, as the HEN's `Haul` does. Both methods are a `Steer`."""

    def imagine(self, setting: Setting, pose: Array, goal: Array, time: float) -> Array:
        """What it would do. This changes nothing."""

    def act(self, setting: Setting, pose: Array, goal: Array, time: float) -> Array:
        """What it does in this control step."""


def room_wanted(times: Array) -> Array:
    """To keep from traffic [m] so far ahead [s]. It grows as forecasts get worse."""
    return np.minimum(0.25 + 0.03 * times, 0.7)


def waypoint(route: Route, pose: Array, stop: float) -> Array:
    """The goal for steering on the way to `stop` [m] along the route, which may lie behind."""
    here = route.locate(pose)
    return route.at(min(max(stop, here - LOOKAHEAD), here + LOOKAHEAD))


def imagine(steer: Steer, setting: Setting, route: Route, pose: Array, stop: float) -> Array:
    """The poses at TIMES of a team that is steered to `stop` and waits there, shape (T, 3)."""
    poses = np.tile(pose, (len(TIMES), 1))
    for time, here, there in zip(TIMES.tolist(), poses, poses[1:], strict=False):
        move(setting, here, steer(setting, here, waypoint(route, here, stop), time), 1.0, there)
    return poses
