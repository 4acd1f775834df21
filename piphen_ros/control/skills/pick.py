"""Pick an object up."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from piphen_ros.control.advice import refine_grasp
from piphen_ros.control.conduct import allow_pick
from piphen_ros.control.contents import against_carrying, contents_of, laden
from piphen_ros.control.grasps import PLAY, Grasp, by_rim
from piphen_ros.control.passing import grasp_along, offset_of
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.feeling import weigh
from piphen_ros.control.skills.handling import go_to_station, take_hold
from piphen_ros.control.skills.place import set_down
from piphen_ros.control.skills.sighting import SEARCH_RADIUS, expected, find
from piphen_ros.control.skills.steps import rendezvous, withdraw
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

_LIFT = 0.04
_SCALE_ERROR = 0.04
"""How much the gears' friction can add to a weight that is felt by the servos [kg]."""

type _Preference = Callable[[Arm, SceneObject], Motion[tuple[Sequence[Grasp], str]]]
"""Gives the grasps to try first, and a note for the user."""


def pick(robot: Situation, request: SkillRequest) -> Motion[str]:
    """Drive to an object, look at it from a step back, take it, weigh it, and tuck it in."""
    return _fetch(robot, request, lambda _, item: refine_grasp(robot, item))


def pick_laden(robot: Situation, request: SkillRequest) -> Motion[str]:
    """The same, but a dish is taken with whatever lies in it."""
    return _fetch(robot, request, lambda _, item: refine_grasp(robot, item), keep_contents=True)


def pick_end(robot: Situation, request: SkillRequest) -> Motion[str]:
    """As `pick`, but a long object is taken near one end, so that it can be handed over."""

    def by_an_end(arm: Arm, item: SceneObject) -> Motion[tuple[Sequence[Grasp], str]]:
        if by_rim(item) or not offset_of(item):
            return (yield from refine_grasp(robot, item))
        ends = (grasp_along(item, arm, item.yaw + turn) for turn in (0.0, math.pi))
        return sorted(ends, key=lambda end: (robot.pose.inverse() @ end.hand).x), ""

    return _fetch(robot, request, by_an_end)


def _fetch(
    robot: Situation, request: SkillRequest, prefer: _Preference, *, keep_contents: bool = False
) -> Motion[str]:
    if robot.grip:
        raise SkillFailed(Code.INVALID, f"already holding the {robot.grip.item.name}")
    arm = robot.model.arms[request.arm or next(iter(robot.model.arms))]
    if robot.loaded(arm):
        raise SkillFailed(
            Code.INVALID, "the gripper holds something unknown; use `piphen open --let-go`"
        )
    wanted = expected(robot, request)
    robot.intent = replace(robot.intent, target=wanted.name.strip())
    station = yield from go_to_station(robot, arm, wanted)
    item = yield from find(robot, wanted)
    if item.distance(wanted.position) > SEARCH_RADIUS:  # It has slid away from this station.
        station = yield from go_to_station(robot, arm, item)
        item = yield from find(robot, item)
    around = robot.tracker.known if keep_contents else robot.tracker.objects
    contents = robot.tracker.adopt(contents_of(item, around))
    allow_pick(robot, laden(item, contents), request)
    if contents and not keep_contents:
        raise SkillFailed(Code.BLOCKED, f"the {contents[0].name} is on the {item.name}")
    if reason := against_carrying(robot.rules, robot.room, item, contents):
        raise SkillFailed(Code.FORBIDDEN, f"may not move the {item.name}: {reason}")

    preferred, note = yield from prefer(arm, item)
    descent, grip = yield from take_hold(robot, arm, station, item, preferred, contents)
    yield from rendezvous(robot, request)
    robot.begin("lift")
    yield from descent.slide(_LIFT, PLAY)
    mass = yield from weigh(robot, grip)
    if mass > robot.limits.payload + _SCALE_ERROR:
        yield from set_down(descent, grip, replace(item, mass=mass, mass_sigma=_SCALE_ERROR))
        reason = f"it weighs about {mass:.2f} kg, and `limits.payload` is {robot.limits.payload:g}"
        raise SkillFailed(Code.FORBIDDEN, f"put the {item.name} back: {reason}")
    yield from withdraw(robot)
    return f"holding the {item.name}{note}"
