"""Pick an object up."""

from dataclasses import replace

from piphen_ros.control.grasps import PLAY, Grip, grasps
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.handling import go_to_station, hover
from piphen_ros.control.skills.sighting import SEARCH_RADIUS, expected, find
from piphen_ros.control.skills.steps import close_jaw, rendezvous, withdraw
from piphen_ros.scene.signals import Command
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

_LIFT = 0.04


def pick(robot: Situation, request: SkillRequest) -> Motion[str]:
    """Drive to an object, look at it from a step back, take it, and tuck it in for travel."""
    if robot.grip:
        raise SkillFailed(Code.INVALID, f"already holding the {robot.grip.item.name}")
    arm = robot.model.arms[request.arm or next(iter(robot.model.arms))]
    if robot.loaded(arm):
        raise SkillFailed(Code.INVALID, "the gripper holds something unknown; take it out by hand")
    wanted = expected(robot, request)
    robot.intent = replace(robot.intent, target=wanted.name.strip())
    station = yield from go_to_station(robot, arm, wanted)
    item = yield from find(robot, wanted)
    if item.distance(wanted.position) > SEARCH_RADIUS:  # It has slid away from this station.
        station = yield from go_to_station(robot, arm, item)
        item = yield from find(robot, item)
    if load := [other.name for other in robot.tracker.objects if item.carries(other)]:
        raise SkillFailed(Code.BLOCKED, f"the {load[0]} is on the {item.name}")
    options = grasps(item, robot.pose.yaw)
    if not options:
        raise SkillFailed(
            Code.UNREACHABLE, f"the {item.name} is too wide or leans too much to grasp"
        )

    yield Command(joints={arm.gripper: options[0].opening})
    rise = item.top - options[0].height + 0.022
    descent = yield from hover(robot, arm, station, options, item.id, (rise, PLAY))
    robot.begin("grasp")
    yield from descent.slide(0.0, PLAY, speed=0.08)
    try:
        holding = yield from close_jaw(robot, arm)
    finally:  # Also if it is stopped half way: the gripper's load then decides.
        robot.grip = Grip.of(arm, item, descent.grasp)
    if not holding:
        robot.grip = None
        yield from withdraw(robot)
        raise SkillFailed(Code.MISSED, f"the fingers closed on nothing at the {item.name}")
    robot.tracker.remove(item)
    yield from rendezvous(robot, request)
    robot.begin("lift")
    yield from descent.slide(_LIFT, PLAY)
    yield from withdraw(robot)
    return f"holding the {item.name}"
