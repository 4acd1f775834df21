"""One motion of an arm under the HEN, a step at a time. Configurations are as in `Envelope`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from piphen_ros.control.budget import Budget
from piphen_ros.control.envelope import TOP_SPEEDS, Envelope, least_room, seconds_apart
from piphen_ros.control.hen.arm_senses import SHARES, sense_reach
from piphen_ros.control.hen.networks import ARM, SPEEDS, Networks, state_of
from piphen_ros.control.limb import Limb, reach_speeds, slide_limits
from piphen_ros.control.situation import Situation
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.pose import Array

FORESIGHT = 0.08
"""The step in which a gesture is imagined [s]."""
_NO_SPHERES = np.empty((len(SHARES), 0)), np.empty((len(SHARES), 0, 6))
_STRAY = 0.03
"""How far a slide may leave the straight way [rad]."""


@dataclass(frozen=True)
class Gesture:
    """A goal for an arm, and all that stays the same on the way there.

    Attributes:
        arm: The one that moves.
        goal: A configuration.
        envelope: What to keep clear of, or None for a slide.
        payload: [kg].
        vector: PIPN's.
        budget: What the Hamiltonian keeps it within.
        speeds: The most for each coordinate [rad/s, m/s].
        ramp: Time from rest to those speeds, and back [s].
        tool_speed: The most for the tool [m/s].
    """

    arm: Arm
    goal: Array
    envelope: Envelope | None
    payload: float
    vector: Array
    budget: Budget
    speeds: Array
    ramp: float = 0.25
    tool_speed: float = math.inf

    @classmethod
    def reach(cls, robot: Situation, limb: Limb, goal: Array, vector: Array) -> Self:
        """Round the obstacles that the robot knows of now."""
        budget, envelope = Budget.of(robot.limits).eased(), Envelope(robot, limb.arm)
        return cls(limb.arm, goal, envelope, limb.payload, vector, budget, reach_speeds(robot))

    @classmethod
    def slide(
        cls, robot: Situation, limb: Limb, joints: Array, speed: float, vector: Array
    ) -> Self:
        """Straight there, whatever it touches, with the tool at `speed` [m/s]."""
        joint_speed, ramp = slide_limits(robot, speed)
        goal, budget, speeds = (
            np.append(joints, 0.0),
            Budget.of(robot.limits).eased(),
            np.full(6, joint_speed),
        )
        return cls(limb.arm, goal, None, limb.payload, vector, budget, speeds, ramp, speed)

    def inputs(self, here: Array, rate: Array) -> tuple[tuple[Array, ...], float]:
        """The policy's inputs at a configuration and its rate, and the clearance there [m]."""
        error, spheres, room = self.goal - here, _NO_SPHERES, math.inf
        if self.envelope:
            spheres = self.envelope.clearances(here + SHARES[:, None] * error)
            room = spheres[0][0].min()
        state = state_of(here[:5], ARM, rate / TOP_SPEEDS, self.payload)
        return (state, sense_reach(error, *spheres), self.vector), room

    def step(
        self, networks: Networks, here: Array, rate: Array, period: float
    ) -> tuple[Array, float]:
        """The configuration `period` [s] later, and the room now.

        The policy chooses the direction, and the Hamiltonian may slow it. Speeds, ramps and the
        joints' ranges then bound the step.
        """
        inputs, room = self.inputs(here, rate)
        wish = networks.arm(*inputs)
        wish[5] *= bool(self.goal[5])
        size = np.abs(wish).max()
        if not 0 < size < math.inf:
            return here, room
        direction = wish * TOP_SPEEDS / size
        top = 1 / np.abs(direction / self.speeds).max()
        if self.tool_speed < math.inf:
            travel = self._travel(here, here + 1e-3 * direction)
            top = min(top, 1e-3 * self.tool_speed / max(travel, 1e-9))
        left = seconds_apart(here, self.goal)
        speeding = np.abs(rate / TOP_SPEEDS).max() + top * period / self.ramp
        braking = math.sqrt(2 * left * top / self.ramp) - top * period / self.ramp / 2
        speed = min(top * min(size, 1.0), speeding, max(braking, top * period / self.ramp / 2))
        command = np.zeros(len(SPEEDS))
        command[ARM] = speed * wish / size
        speed *= networks.pace(inputs[0], command, *self.budget)
        if left <= speed * period:
            return self.goal, room
        there = here + speed * period * direction
        there[:5] = np.minimum(np.maximum(there[:5], self.arm.lower), self.arm.upper)
        there[5] = min(max(there[5], min(self.goal[5], 0)), max(self.goal[5], 0))
        return there, room

    def imagine(self, networks: Networks, here: Array) -> Iterator[Array]:
        """The configurations that the policy would go through from rest, FORESIGHT apart."""
        rate = np.zeros(6)
        for _ in range(round(self.patience(here) / FORESIGHT)):
            there, _ = self.step(networks, here, rate, FORESIGHT)
            yield there
            if self.ends_at(there):
                return
            here, rate = there, (there - here) / FORESIGHT

    def ends_at(self, configuration: Array) -> bool:
        """Whether a step has arrived. The last one gives exactly the goal."""
        return configuration.tolist() == self.goal.tolist()

    def succeeds(self, start: Array, path: Sequence[Array]) -> bool:
        """Whether an imagined path ends at the goal without touching anything."""
        arrives = self.ends_at(path[-1])
        return arrives and (not self.envelope or self.envelope.admits(np.array([start, *path])))

    def patience(self, start: Array) -> float:
        """How long the policy is given, which is several times what the straight way takes [s]."""
        seconds = np.abs((self.goal - start) / self.speeds).max()
        if self.tool_speed < math.inf:
            seconds = max(seconds, self._travel(start, self.goal) / self.tool_speed)
        return 3 * float(seconds) + 2

    def least_room(self, start: Array) -> float:
        """The clearance at which the policy is stopped. It allows for steps finer than imagined."""
        if self.envelope is None:
            return -math.inf
        return least_room(*self.envelope.clearances(np.array([start, self.goal]))[0].min(1)) - 0.003

    def strays(self, start: Array, here: Array) -> bool:
        """Whether a slide has left the straight way."""
        if self.envelope:
            return False
        way, gone = (self.goal - start)[:5], (here - start)[:5]
        share = min(max(float(gone @ way / (way @ way + 1e-12)), 0.0), 1.0)
        return not np.abs(gone - share * way).max() < _STRAY

    def _travel(self, a: Array, b: Array) -> float:
        return math.dist(*self.arm.tip(np.array([a[:5], b[:5]]))[:, :3, 3])
