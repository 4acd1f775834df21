"""The guard's energy budget. It is plain arithmetic, so it holds whatever a network outputs.

The robot can store energy in its motion and in its servos' position loops, which act as springs.
Three rules bound it:

1. Kinetic and spring energy together stay within `limits.energy`.
2. Once the springs hold half of that, no servo's target is led further from its encoder.
3. Speeding up draws on a tank of the same size, which refills slowly. Braking returns nothing, so
   a controller that shakes or reverses empties the tank and is slowed to what the refill pays for.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple, Self

from piphen_ros.control.situation import Situation
from piphen_ros.fleet.config import Limits
from piphen_ros.robot.description import SERVO
from piphen_ros.scene.pose import Twist2
from piphen_ros.scene.signals import CONTROL_PERIOD

_REFILL = 0.4
"""How long an empty tank takes to fill [s]."""
_GULP, _OVERSHOOT = 0.15, 1.6
"""One step may draw this share of a full tank. Servos then overshoot by at most this in energy."""
_JOINT_INERTIA = SERVO.armature + 0.027
"""With an outstretched arm's, and room for joints that swing together [kg m^2]."""
_YAW_INERTIA = 0.35
_PAYLOAD_LEVER = 0.3
"""A payload counts as being this far from every joint of its arm [m]."""
_LATENCY, _GRAVITY_LEAD = 0.055, 0.02
"""A free servo's encoder reads this long behind its target [s], and sags this far [rad]."""
_SATURATION = SERVO.stall_torque / SERVO.stiffness


class Budget(NamedTuple):
    """The most energy that a robot may hold [J], and gain for long [W]."""

    energy: float
    power: float

    @classmethod
    def of(cls, limits: Limits) -> Self:
        """What the guard enforces."""
        return cls(limits.energy, limits.energy / _REFILL)

    def eased(self) -> Self:
        """What a controller can aim at and leave the guard idle. A full tank pays for a start."""
        return type(self)(0.5 * self.energy, 2 * self.power)


class Ledger:
    """Keeps one robot's account. Energies are signed by the direction of each coordinate."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._energies: dict[str, float] = {}
        self._steps: dict[str, float] = {}
        self._springs = 0.0

    def winding(self, robot: Situation, steps: Mapping[str, float]) -> set[str]:
        """The joints whose steps [rad] would break the second rule."""
        self._springs, wound = 0.0, set()
        for name, target in robot.targets.items():
            lead = target - robot.joints.positions[name]
            free = _GRAVITY_LEAD + abs(self._steps.get(name, 0.0)) * _LATENCY / CONTROL_PERIOD
            if (stretch := abs(lead) - free) > 0:
                elastic = min(stretch, _SATURATION)
                self._springs += SERVO.stiffness * elastic * (stretch - elastic / 2)
                if lead * steps.get(name, 0.0) > 0:
                    wound.add(name)
        return wound if self._springs > robot.limits.energy / 2 else set()

    def share(self, robot: Situation, steps: Mapping[str, float], twist: Twist2) -> float:
        """How much of a motion the other two rules allow, from 0 to 1. Call `winding` first."""
        budget, wanted = Budget.of(robot.limits), _energies(robot, steps, twist)
        kinetic = sum(map(abs, wanted.values()))
        room = (budget.energy - min(self._springs, budget.energy / 2)) / _OVERSHOOT
        most = room / max(kinetic, room)
        tank = budget.energy - self._spent + budget.power * CONTROL_PERIOD
        tank = min(tank, _GULP * budget.energy)
        if self._work(wanted, most) > tank:
            least = 0.0
            for _ in range(12):
                middle = (least + most) / 2
                least, most = (
                    (least, middle) if self._work(wanted, middle) > tank else (middle, most)
                )
            most = least
        return math.sqrt(most)

    def settle(self, robot: Situation, targets: Mapping[str, float], twist: Twist2) -> None:
        """Pay for the command that is sent."""
        before = robot.targets
        self._steps = {
            name: at - before[name] for name, at in targets.items() if at != before[name]
        }
        energies = _energies(robot, self._steps, twist)
        refill = Budget.of(robot.limits).power * CONTROL_PERIOD
        self._spent = max(self._spent + self._work(energies, 1.0) - refill, 0.0)
        self._energies = energies

    def _work(self, energies: Mapping[str, float], scale: float) -> float:
        """What the motors must put in, if a reversal starts from nothing [J]."""
        work = 0.0
        for name, energy in energies.items():
            had = self._energies.get(name, 0.0)
            work += max(scale * abs(energy) - abs(had) * (had * energy > 0), 0.0)
        return work


def _energies(robot: Situation, steps: Mapping[str, float], twist: Twist2) -> dict[str, float]:
    """Each moving coordinate's kinetic energy [J], with the sign of its velocity."""
    payload, loaded = (robot.grip.item.mass, robot.grip.arm.names) if robot.grip else (0.0, ())
    energies = {}
    for name, step in steps.items():
        inertia = _JOINT_INERTIA + payload * _PAYLOAD_LEVER**2 * (name in loaded)
        energies[name] = inertia * step * abs(step) / CONTROL_PERIOD**2 / 2
    mass = robot.model.mass + payload
    for name, inertia, speed in zip(Twist2._fields, (mass, mass, _YAW_INERTIA), twist, strict=True):
        if speed:
            energies[name] = inertia * speed * abs(speed) / 2
    return energies
