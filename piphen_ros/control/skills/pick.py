"""Pick an object up."""

from dataclasses import replace

from piphen_ros.control.grasps import PLAY, Grip, grasps
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.handling import go_to_station, hover
from piphen_ros.control.skills.steps import observe, rendezvous, squeeze, withdraw
from piphen_ros.robot.arm import Arm
from piphen_ros.robot.description import GRIPPER_CLOSED
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.signals import CONTROL_PERIOD, Command
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

SEARCH_RADIUS = 0.08
_CLOSING_SPEED = 1.2
_LIFT = 0.04


def pick(robot: Situation, request: SkillRequest) -> Motion[str]:
    """Drive to an object, look at it from a step back, take it, and tuck it in for travel."""
    if robot.grip:
        raise SkillFailed(Code.INVALID, f"already holding the {robot.grip.item.name}")
    arm = robot.model.arms[request.arm or next(iter(robot.model.arms))]
    if robot.loaded(arm):
        raise SkillFailed(Code.INVALID, "the gripper holds something unknown; take it out by hand")
    expected = _expected(robot, request)
    robot.intent = replace(robot.intent, target=expected.name.strip())
    station = yield from go_to_station(robot, arm, expected)
    item = yield from _find(robot, expected)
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
        holding = yield from _close(robot, arm)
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


def _expected(robot: Situation, request: SkillRequest) -> SceneObject:
    """The object as far as it is known before looking."""
    known = robot.tracker.known
    if request.object_id:
        if item := next((item for item in known if item.id == request.object_id), None):
            return item
        raise SkillFailed(Code.NOT_FOUND, f"no object has the id {request.object_id!r}")
    unseen = SceneObject(request.label, request.color, request.position, (0.01, 0.01, 0.01))
    graspable = [item for item in known if item.whole and grasps(item, 0.0)]
    return replace(_nearest(graspable, unseen) or unseen, position=request.position)


def _nearest(items: list[SceneObject], wanted: SceneObject) -> SceneObject | None:
    fitting = (item for item in items if item.fits(wanted.label, wanted.color))
    item = min(fitting, key=lambda item: item.distance(wanted.position), default=None)
    return item if item and item.distance(wanted.position) < SEARCH_RADIUS else None


def _find(robot: Situation, expected: SceneObject) -> Motion[SceneObject]:
    """Only a sighting from here and now is good enough to grasp by."""
    for frames in (1, 2, 3):
        began = yield from observe(robot, expected.position, frames)
        fresh = [item for item in robot.tracker.objects if item.last_seen >= began]
        if (item := _nearest(fresh, expected)) and item.whole and not any(item.velocity):
            return item
    if item is None:
        robot.tracker.remove(expected)
    x, y, _ = expected.position
    name = expected.name.strip() or "object"
    raise SkillFailed(Code.NOT_FOUND, f"saw no {name} at rest near ({x:.2f}, {y:.2f})")


def _close(robot: Situation, arm: Arm) -> Motion[bool]:
    """Close until the jaw stalls, then ease off to a torque that the servo can keep up."""
    angles: list[float] = []
    while len(angles) < 8 or (angles[-4] - angles[-1] > 0.004 and len(angles) < 150):
        target = robot.targets[arm.gripper] - _CLOSING_SPEED * CONTROL_PERIOD
        yield Command(joints={arm.gripper: target})
        angles.append(robot.joints.positions[arm.gripper])
    yield squeeze(robot, arm)
    return angles[-1] > GRIPPER_CLOSED + 0.025
