"""Feeling a peg into its socket, with the servos' loads as the sense of force.

The camera is blind at the hand, and arm and wheels together miss by more than the clearance. So
the peg is pressed lightly on the part and drawn to and fro across it. Over the opening the force
goes, and the same law that kept it up lowers the peg. In the socket the hand yields to the walls.

The gears of two arms have about 10 mm of play, which swallows most of a spiral. So the strokes
run along the arm, where gravity takes up the play, and creep sideways, which keeps it to one side.
"""

import math
from dataclasses import replace

import numpy as np

from piphen_ros.control.grasps import Grip
from piphen_ros.control.joinery import APPROACH, REACH
from piphen_ros.control.limb import Limb
from piphen_ros.control.situation import HOLD, Motion
from piphen_ros.control.skills.feeling import settle
from piphen_ros.control.skills.handling import Descent
from piphen_ros.control.wary import mind_reach
from piphen_ros.robot.arm import TOOL
from piphen_ros.robot.description import SERVO
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.signals import CONTROL_PERIOD
from piphen_ros.scene.skills import Code, SkillFailed

MOST_FORCE = 8.0
"""A fitting ends at this force on the peg [N]."""
_LIGHT, _FIRM = 1.2, 3.5
"""The peg is pressed down with these: on the part's top, and in the socket [N]."""
_SNAG, _RUB = 2.0, 0.7
"""A stroke turns back at this drag; and in the socket, the hand yields to any beyond this [N]."""
_YIELD, _TOP_SPEED, _SWEEP = 0.015, 0.025, 0.03
"""The hand's speed for each newton that is wanting or too much, its limit, and a stroke's [m/s]."""
_ASIDE, _PLAY, _DRIFT = 0.009, 0.006, 0.0011
"""Strokes begin this far beside the opening's place [m], and creep to as far on the other side,
and on by the gears' play [m], at a speed that sets them about 1 mm apart [m/s]."""
_DOUBT = 0.007
"""Camera and encoders agree on a height to within this, under load [m]."""
_SMOOTHING, _CREEP = 0.4, 0.03
"""The share of a reading's change that is taken in one step; and a slow joint's rate [rad/s]."""
_SEARCHING, _SINKING, _SEATING = (round(seconds / CONTROL_PERIOD) for seconds in (50, 6, 0.3))
"""Steps that the search and the way down may take, and for which the floor must be felt."""


class _Hand:
    """Moves a held peg a step at a time, and feels the force on its tip.

    Attributes:
        force: From how the servos' loads have changed since `tare`, in base_link [N], shape (3,).
    """

    def __init__(self, descent: Descent, grip: Grip) -> None:
        self._descent, self._robot, self._arm = descent, descent.robot, descent.arm
        self._limb, self._name = Limb(self._robot, self._arm), grip.item.name
        self._tip = (grip.center + np.array([0.0, 0.0, grip.item.size[2] / 2]))[None]
        self._joints, self._rates = self._limb.joints, np.zeros(5)
        self._aim = self._arm.tip(self._joints)[:3, 3]
        self._free, self.force = np.zeros(5), np.zeros(3)

    @property
    def sunk(self) -> float:
        """How far the encoders have the tip under the part's top [m]."""
        tool = self._arm.tip(self._arm.angles(self._robot.joints.positions))
        return self._descent.grasp.height - float(tool[2, 3])

    def tare(self) -> Motion[None]:
        """Come to rest in the air, and take the loads for those of no force."""
        yield from settle(self._robot, {}, rest=True)
        loads = []
        for _ in range(5):
            yield HOLD
            loads.append(self._arm.angles(self._robot.joints.efforts))
        self._free = np.median(loads, axis=0)

    def press(self, force: float, velocity: Array) -> Motion[None]:
        """Take one step towards pressing down with a force [N], at a level velocity [m/s]."""
        robot, arm = self._robot, self._arm
        yield from mind_reach(robot, arm)
        rising = np.append(velocity, _giving(self.force[2] - force))
        self._aim = self._aim + rising * CONTROL_PERIOD
        joints = arm.solve(self._aim.tolist(), self._descent.hand_in_base.yaw)
        if joints is None:
            raise SkillFailed(Code.UNREACHABLE, "the socket is out of the arm's reach")
        rates = (joints - self._joints) / CONTROL_PERIOD
        self._joints, self._rates = joints, self._rates + _SMOOTHING * (rates - self._rates)
        yield self._limb.command(joints)
        # The motors' own losses are as great as the load that is to be felt.
        losses = SERVO.damping * self._rates + SERVO.friction * np.tanh(self._rates / _CREEP)
        frames = arm.frames(arm.angles(robot.joints.positions))
        jacobian = arm.points(frames, [TOOL], self._tip)[1][0]
        felt = np.linalg.lstsq(jacobian, self._free + losses - arm.angles(robot.joints.efforts))[0]
        self.force = self.force + _SMOOTHING * (felt - self.force)
        if (size := np.linalg.norm(self.force)) > MOST_FORCE:
            raise SkillFailed(Code.BLOCKED, f"the {self._name} met a force of {size:.0f} N")


def insert(descent: Descent, grip: Grip, depth: float) -> Motion[None]:
    """From above the part, find the opening and seat the peg. It may be held up at any step.

    Args:
        descent: Its grasp has the peg's tip on the part's top, where the opening should be.
        grip: The peg in the hand.
        depth: Of the socket [m].

    Raises:
        SkillFailed: If there is no opening, or the peg jams, or the socket has no floor.
    """
    name, (x, y, heading) = grip.item.name, descent.hand_in_base
    from_x, from_y = descent.arm.pan_axis.tolist()
    outwards = Pose2(x, y, math.atan2(y - from_y, x - from_x))
    start = (outwards @ Pose2(0.0, -_ASIDE))._replace(yaw=heading)
    yield from replace(descent, hand_in_base=start).slide(APPROACH, speed=0.1)
    hand = _Hand(descent, grip)
    yield from hand.tare()
    if not (yield from _search(hand, Pose2(yaw=outwards.yaw))):
        raise SkillFailed(Code.NOT_FOUND, f"the {name} found no opening in the part's middle")
    yield from _seat(hand, name, depth)


def _search(hand: _Hand, frame: Pose2) -> Motion[bool]:
    """Touch down, and stroke along a frame's x while the peg is borne. Returns whether it sank."""
    along, across, way, drift, touched = 0.0, -_ASIDE, 1, 1, False
    for _ in range(_SEARCHING):
        if hand.sunk > _DOUBT:
            return True
        borne = hand.force[2] > _LIGHT * (0.4 if touched else 0.8)
        drag = -way * frame.inverse().apply(hand.force[:2])[0]
        if way * along > REACH or (drag > _SNAG and way * along > -REACH / 2):
            way = -way
        if drift * across > _ASIDE + _PLAY:
            drift = -drift
        velocity = borne * np.array([way * _SWEEP, drift * _DRIFT])
        along, across = (along, across) + velocity * CONTROL_PERIOD
        touched |= borne
        yield from hand.press(_LIGHT, frame.apply(velocity))
    return False


def _seat(hand: _Hand, name: str, depth: float) -> Motion[None]:
    """Press on until the socket's floor is felt where it should be."""
    felt = 0
    for _ in range(_SINKING):
        side = hand.force[:2]
        excess = side * (1 - _RUB / max(math.hypot(*side), _RUB))
        yield from hand.press(_FIRM, _giving(excess))
        if hand.sunk > depth + _DOUBT:
            raise SkillFailed(Code.MISSED, f"the {name} met no floor at that depth; check `depth`")
        felt = (felt + 1) * (hand.sunk > depth - _DOUBT and hand.force[2] > 0.8 * _FIRM)
        if felt > _SEATING:
            return
    raise SkillFailed(Code.BLOCKED, f"the {name} stops {100 * hand.sunk:.1f} cm in; check `depth`")


def _giving(excess: Array) -> Array:
    """How fast the hand gives way to a force that is too great [m/s], or follows one too slight."""
    return np.clip(_YIELD * excess, -_TOP_SPEED, _TOP_SPEED)
