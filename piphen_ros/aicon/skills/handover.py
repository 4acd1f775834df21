"""The `handover` skill: two robots pass an object from hand to hand, over a surface.

The graph and the policy bring the hands together. The receiver then goes down and feels the
object, and only on its word does the giver let go. Whoever is cut short keeps what it holds.
"""

import math
from dataclasses import replace

from piphen_ros.aicon.skills.converging import converge
from piphen_ros.aicon.skills.pair import Pair, clasp, pair_up
from piphen_ros.control import passing
from piphen_ros.control.grasps import PLAY, Grip
from piphen_ros.control.passing import Passage
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.handling import Descent
from piphen_ros.control.skills.steps import let_go, sharer, squeeze, withdraw
from piphen_ros.fleet.rules import overweight
from piphen_ros.robot.description import GRIPPER_CLOSED, JAW_LENGTH
from piphen_ros.scene.pose import vec3, wrap
from piphen_ros.scene.signals import Command
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

_PLAY = 0.018
"""Room on each side of the object as the receiver's fingers come down [m]."""
_DROOP = 0.006
"""Gear play lets a load hang this much lower than its robot's encoders say [m]."""
_DOUBT = 0.025
"""The most that the two robots' sigmas may come to together [m]."""


def handover(robot: Situation, request: SkillRequest) -> Motion[str]:
    """Pass what one of two robots holds to the other, over the surface at `request.position`.

    Both begin a step back from that surface, facing it.
    """
    pair = yield from pair_up(robot, request)
    if robot.grip is None:  # The raised arm tells the partner which it is.
        yield from robot.controller.reach(robot, pair.arm, pair.arm.carrying, 0.0)
    yield from pair.meet("get ready")
    passage = _passage(pair)
    robot.intent = replace(robot.intent, target=passage.item.name)
    giving = robot.grip is not None
    direction = passage.frame.yaw + (0.0 if giving else math.pi)
    grasp = passing.grasp_along(passage.item, pair.arm, direction)
    if giving:
        yield squeeze(robot, pair.arm)  # A long hold may have eased it.
    else:
        yield Command(joints={pair.arm.gripper: _angle(grasp.width + 2 * _PLAY)})
    gap = grasp.width + (0.0 if giving else 2 * _PLAY)
    yield from converge(pair, passage, grasp.hand.yaw, gap)
    yield from _give(pair) if giving else _take(pair, direction)
    yield from withdraw(robot)
    verb = "gave the {} to {}" if giving else "took the {} from {}"
    return verb.format(passage.item.name, pair.partner.state.name)


def _passage(pair: Pair) -> Passage:
    """How the two stand. Both come to the same verdict on whether that will do."""
    robot, mate = pair.robot, pair.partner
    own = robot.grip.carried(robot.tool(pair.arm)) if robot.grip else None
    item = own or mate.load
    if item is None or (own and mate.load):
        raise SkillFailed(Code.INVALID, "exactly one of the two robots must hold something")
    if reason := overweight(item, robot.limits.payload):
        raise SkillFailed(Code.FORBIDDEN, f"may not take the {item.name}: {reason}")
    pinch = vec3(passing.pinch_of(pair.arm, robot.pose, robot.joints.positions))
    if not (passing.leaves_room(own, pinch) if own else passing.offset_of(item)):
        raise SkillFailed(
            Code.UNREACHABLE,
            f"no second hand fits on the {item.name}; take a plate, or a long thing by `pick_end`",
        )
    if (doubt := math.hypot(robot.pose_sigma, mate.state.position_sigma)) > _DOUBT:
        raise SkillFailed(
            Code.NOT_FOUND,
            f"the robots know their places only to {100 * doubt:.0f} cm; add a marker nearby",
        )
    theirs = passing.arm_at_work(mate.model, mate.state.joints)
    stands = (robot.pose, mate.state.pose) if own else (mate.state.pose, robot.pose)
    arms = (pair.arm, theirs) if own else (theirs, pair.arm)
    return Passage(robot.room.nearest_surface(*pair.request.position[:2]), item, stands, arms)


def _give(pair: Pair) -> Motion[None]:
    """Let go once the receiver, heard just now, says that it holds the object."""
    robot = pair.robot
    robot.begin("offer")
    yield from pair.meet("take hold")
    yield from pair.abreast()
    if pair.partner.load is None:
        raise SkillFailed(Code.MISSED, f"{pair.partner.state.name} has lost its hold")
    robot.grip = None
    yield from let_go(robot, pair.arm, pair.partner.load)


def _take(pair: Pair, direction: float) -> Motion[None]:
    """Go down over the free end, from which the object's centre lies in a direction [rad]."""
    robot, arm, item = pair.robot, pair.arm, pair.partner.load
    if item is None:
        raise SkillFailed(Code.DROPPED, f"{pair.partner.state.name} no longer holds anything")
    item = item.resting_at(*item.position[:2], item.bottom - _DROOP, item.yaw)
    direction += 0.0 if item.round else wrap(item.yaw - direction, math.pi)
    grasp = passing.grasp_along(item, arm, direction)
    descent = Descent(robot, arm, grasp, robot.pose.inverse() @ grasp.hand)
    robot.begin("grasp")
    yield from descent.slide(passing.HOVER, _PLAY)
    yield from pair.abreast()
    yield from clasp(descent, item, _PLAY, PLAY / 4)
    own_id = f"{robot.name}/given{robot.now:.0f}"  # Not the giver's, nor one of the tracker's.
    robot.grip = Grip.of(arm, replace(item, id=own_id), grasp)
    robot.begin("hold")
    yield from pair.meet("offer it")
    yield from pair.until(lambda: sharer(robot) is None, "let go")


def _angle(gap: float) -> float:
    return GRIPPER_CLOSED + gap / JAW_LENGTH
