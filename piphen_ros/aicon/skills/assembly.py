"""The `assembly` skill: one robot holds a part on a surface, and the other fits a peg into it.

The part is never lifted, so nothing can drop it. The peg moves only while the holder is heard to
say that it holds, and is let go only once it is seated. Whoever is cut short keeps its hold.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import chain

from piphen_ros.aicon.skills.pair import Pair, clasp, pair_up
from piphen_ros.control import joinery
from piphen_ros.control.conduct import allow_pick
from piphen_ros.control.driving import steer
from piphen_ros.control.grasps import PLAY, Grip
from piphen_ros.control.joinery import STEADY
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.handling import hover
from piphen_ros.control.skills.insertion import insert
from piphen_ros.control.skills.place import hold_over
from piphen_ros.control.skills.sighting import expected, find
from piphen_ros.control.skills.steps import let_go, squeeze, withdraw
from piphen_ros.control.stations import Station
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import wrap
from piphen_ros.scene.signals import Command
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

_ABOVE = 0.022
_FITTING = 200.0
"""The holder waits this long for the longest search, and for two pauses for a person [s]."""


def assembly(robot: Situation, request: SkillRequest) -> Motion[str]:
    """Fit what one of two robots holds into the part at `request.position`, as the other holds it.

    That point is the middle of the socket's floor, and `request.yaw` leads from the end that is to
    be held towards it. Both robots begin a step back from the surface, facing it.
    """
    pair = yield from pair_up(robot, request)
    part = yield from find(robot, expected(robot, request))
    robot.intent = replace(robot.intent, target=part.name)
    yield from pair.meet("see the part")  # No camera makes it out once a hand is on it.
    grip, depth = robot.grip, part.top - request.position[2]
    peg = grip.item if grip else pair.partner.load
    if peg is None or (grip and pair.partner.load):
        raise SkillFailed(Code.INVALID, "exactly one of the two robots must hold something")
    if reason := joinery.misfit(peg, part, depth):
        raise SkillFailed(Code.INVALID, reason)
    surface = robot.room.nearest_surface(*part.position[:2])
    station = Station.before(surface, robot.pose, robot.model.base)
    if grip is None:
        yield from _hold(pair, station, part, joinery.stub(peg, part, depth))
        return f"held the {part.name} for {pair.partner.state.name}"
    yield from _fit(pair, station, grip, part, depth)
    return f"fitted the {peg.name} into the {part.name}"


def _hold(pair: Pair, station: Station, part: SceneObject, stub: SceneObject) -> Motion[None]:
    """Pinch the part where it lies, until the partner has left its peg there as `stub`."""
    robot, arm = pair.robot, pair.arm
    allow_pick(robot, replace(part, mass=0.0), pair.request)
    direction = pair.request.yaw + wrap(part.yaw - pair.request.yaw, math.pi)
    grasp = joinery.end_grasp(part, arm, direction)
    yield Command(joints={arm.gripper: grasp.opening})
    rise = part.top - grasp.height + _ABOVE
    descent = yield from hover(robot, arm, station, [grasp], part.id, (rise, PLAY))
    robot.begin("grasp")
    yield from clasp(descent, part, PLAY, 0.0)

    def feel() -> Motion[None]:
        if not robot.loaded(arm):
            raise SkillFailed(Code.MISSED, f"the {part.name} has slipped from the fingers")
        yield from ()

    robot.begin(STEADY)
    meetings = chain(pair.meet("get ready"), pair.meet("fit its part", _FITTING))
    yield from _minding(feel, _braced(pair, meetings))
    # No sighting is believed so near a hand, and an arm pauses for what it cannot explain.
    robot.tracker.put(replace(stub, id=f"{robot.name}/fitted{robot.now:.0f}"))
    yield from let_go(robot, arm, part)
    yield from withdraw(robot)


def _fit(pair: Pair, station: Station, grip: Grip, part: SceneObject, depth: float) -> Motion[None]:
    robot, arm = pair.robot, pair.arm

    def held() -> Motion[None]:
        yield from pair.abreast()
        if pair.partner.intent.phase != STEADY:
            raise SkillFailed(Code.STOPPED, f"{pair.partner.state.name} has lost its hold")

    yield squeeze(robot, arm)  # A long hold may have eased it.
    yield from pair.meet("take hold")
    poised = hold_over(robot, station, grip, joinery.over(grip.item, part))
    descent = yield from _minding(held, poised)
    robot.begin("fit")
    yield from _minding(held, _braced(pair, insert(descent, grip, depth)))

    peg, robot.grip = joinery.stub(grip.item, part, depth), None
    robot.tracker.put(peg)
    yield from let_go(robot, arm, peg)
    yield from pair.meet("wait")
    yield from withdraw(robot)
    robot.begin("check")
    seen = yield from find(robot, replace(peg, label=""))
    if not joinery.seated(seen, peg):
        raise SkillFailed(Code.MISSED, f"the {peg.name} does not stand as deep as it should")


def _braced(pair: Pair, motion: Iterable[Command]) -> Motion[None]:
    """Keep the wheels where they stand, and the jaw at its full squeeze.

    Wheels that are told to stop creep under a steady push. And a jaw that keeps its angle loses
    what it took askew, once that is knocked straight.
    """
    robot, pivot = pair.robot, pair.robot.model.base.pivot
    anchor = robot.odometry.pose @ pivot
    for command in motion:
        twist = steer(robot, robot.odometry.pose @ pivot, anchor, anchor)
        yield Command(twist, {**command.joints, **squeeze(robot, pair.arm).joints})


def _minding[T](mind: Callable[[], Motion[None]], motion: Motion[T]) -> Motion[T]:
    """A motion with a check before each of its steps, which may hold it up or end it."""
    with closing(motion):
        while True:
            yield from mind()
            try:
                command = next(motion)
            except StopIteration as finished:
                return finished.value
            yield command
