"""The HEN's policy for a team under one load. Poses and efforts are as in `carrying.steering`.

It is shown a goal close by, and how walls and traffic crowd the straight way there. It sees and
answers in the load's frame, so nothing changes when the whole scene is moved or turned.
"""

import cmath
import math
from pathlib import Path

import numpy as np

from piphen_ros.control.budget import Budget
from piphen_ros.control.carrying.steering import (
    FAR,
    STRIDE,
    Setting,
    crowding,
    error,
    move,
    position,
)
from piphen_ros.control.hen import networks
from piphen_ros.control.hen.networks import BASE, SPEEDS, STATE_SIZE, Networks, Perceptron, state_of
from piphen_ros.fleet.limits import Limits
from piphen_ros.scene.errors import BadFile
from piphen_ros.scene.kernel import kernel
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights

KIND = "haul"
SHIPPED = networks.SHIPPED.with_name("haul.safetensors")
_TIMES = (0.0, 1.2, 2.4, 4.2, 6.0)
"""When crowding is sensed [s]."""
_OWN = 12
_SENSES = _OWN + 12 * len(_TIMES)
SHAPE = STATE_SIZE + _SENSES, 3
"""The policy's inputs and outputs."""
_HOLDING = np.array([0.0, -1.55, 0.7, 1.55, 0.0])
"""The arm's angles in a carrier's state [rad]."""


class Haul:
    """Steers a load by the policy, as fast as the HEN's Hamiltonian allows.

    Args:
        weights: From `piphen train haul`.

    Raises:
        BadFile: If their layers are of another shape.
    """

    def __init__(self, weights: Weights) -> None:
        try:
            self._policy = Perceptron(weights.arrays, KIND, SHAPE)
        except (KeyError, ValueError) as reason:
            raise BadFile("the layers do not fit the hauling policy; train it again") from reason
        self._hen = Networks(Weights.load(networks.SHIPPED, networks.KIND))
        self._budget, self._effort = Budget.of(Limits()).eased(), np.zeros(3)

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "Haul":
        """From a file, or raise BadFile."""
        return cls(Weights.load(path, KIND))

    def imagine(self, setting: Setting, pose: Array, goal: Array, time: float) -> Array:
        """The policy's effort towards a goal, at `time` [s] into the courses."""
        return _to_map(self._policy(REST, sense_haul(setting, pose, goal, time)), pose[2])

    def act(self, setting: Setting, pose: Array, goal: Array, time: float) -> Array:
        """The same, slowed if it would take a carrier past its energy budget."""
        effort, command = self.imagine(setting, pose, goal, time), np.zeros(len(SPEEDS))
        state = carrier(self._effort * setting.speed)
        command[BASE] = carrier(effort * setting.speed)[networks.VELOCITY][BASE]
        self._effort = effort * self._hen.pace(state, command, *self._budget)
        return self._effort


def carrier(velocity: Array) -> Array:
    """The HEN's state of the fastest carrier, given the team's effort times its speed [m/s]."""
    speed = math.hypot(velocity[0], velocity[1]) + abs(velocity[2])
    return state_of(_HOLDING, BASE, (speed / SPEEDS[BASE][0], 0, 0), networks.PAYLOAD_UNIT)


REST = carrier(np.zeros(3))


@kernel
def sense_haul(setting: Setting, pose: Array, goal: Array, time: float) -> Array:
    """The goal, the team, the traffic that matters most, and crowding on the way and here."""
    senses, back = np.zeros(_SENSES), cmath.rect(1.0, -pose[2])
    way, turn = error(setting, pose, goal)
    left = math.sqrt(way.real**2 + way.imag**2 + turn**2) + 1e-9
    _note(senses, way * back, turn, 1 / max(left, STRIDE * setting.speed))
    _note(senses[3:], way * back, turn, 1.0)
    senses[6], senses[7] = 5 * setting.speed, 3 * np.abs(setting.centres.imag).max()
    straight, there = np.array([way.real, way.imag, turn]) / left, np.empty(3)
    nearest = 3 * FAR
    for index in range(len(_TIMES)):
        move(setting, pose, straight, min(_TIMES[index], left / setting.speed), there)
        row, then = senses[_OWN + 12 * index :], time + _TIMES[index]
        _note_crowding(row, crowding(setting, there, then, 0), back, 0.3)
        _note_crowding(row[4:], crowding(setting, there, then, 1), back, 0.8)
        _note_crowding(row[8:], crowding(setting, pose, then, 1), back, 0.8)
        for course in setting.courses:
            apart = abs(position(course, then) - complex(there[0], there[1]))
            if apart < nearest:
                nearest, now = apart, position(course, time)
                offset = (now - complex(pose[0], pose[1])) * back / 2
                drift = 4 * (position(course, time + 1) - now) * back
                senses[8], senses[9] = offset.real, offset.imag
                senses[10], senses[11] = drift.real, drift.imag
    return senses


@kernel
def _note_crowding(
    senses: Array, crowd: tuple[float, complex, float], back: complex, near: float
) -> None:
    """The nearness of what is within `near` [m], and its push."""
    gap, push, torque = crowd
    senses[0] = max(1 - gap / near, 0.0)
    _note(senses[1:], push * back, torque, 2.2 / near)


@kernel
def _note(senses: Array, way: complex, turn: float, scale: float) -> None:
    senses[0], senses[1], senses[2] = scale * way.real, scale * way.imag, scale * turn


@kernel
def _to_map(wish: Array, yaw: float) -> Array:
    way = complex(wish[0], wish[1]) * cmath.rect(1.0, yaw)
    return np.array([way.real, way.imag, wish[2]]) / max(math.sqrt((wish * wish).sum()), 1.0)
