"""Put down what the robot holds."""

from dataclasses import replace
from statistics import median

from piphen_ros.control.advice import consult, refine_placement, went_without
from piphen_ros.control.conduct import allow_place
from piphen_ros.control.contents import unpacked
from piphen_ros.control.grasps import PLAY, Grip
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.feeling import settle
from piphen_ros.control.skills.handling import Descent, go_to_station, hover
from piphen_ros.control.skills.steps import observe, rendezvous, sharer, squeeze, withdraw
from piphen_ros.control.stations import Station
from piphen_ros.robot.description import FINGER_OVERHANG
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.signals import Command
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest
from piphen_ros.scene.stability import STABILITY, Placement, Verdict

TOUCHDOWN_SPEED = 0.028
TOLERANCE = 0.025
"""The camera must find the object this close to where it was meant to go [m]."""
_HOVER = 0.04
GENTLE_FROM, _PRESS = 0.009, 0.012
"""The slow descent starts this far above the support, and gives up this far below it [m]."""
_RELIEF = 0.3
"""Change in the shoulder's load that means contact: over a newton at the tool [N m]."""
_ADVICE_DEADLINE = 1.0


def place(robot: Situation, request: SkillRequest) -> Motion[str]:
    """Drive to `request.position`, check the spot, set the object down, and look at the result.

    The height comes from whatever the camera finds at the spot, not from the request.
    """
    grip, item, station = yield from bring(robot, request)
    yield from observe(robot, item.position, frames=1)
    if any(other.footprint.within(item.footprint, 0.0) for other in robot.tracker.known):
        yield from observe(robot, item.position, frames=2)  # Long enough to see a memory gone.
    goal, support = _settle(robot, item)
    item, notes = yield from refine_placement(robot, goal, support)
    notes += yield from _check_stability(robot, item, support)

    descent = yield from hold_over(robot, station, grip, item)
    yield from rendezvous(robot, request)
    yield from set_down(descent, grip, item)

    robot.begin("check")
    released = robot.now
    error = yield from _inspect(robot, goal)
    notes += yield from _count(robot, goal, grip, released)
    return f"placed the {item.name} within {100 * error:.1f} cm{notes}"


def bring(robot: Situation, request: SkillRequest) -> Motion[tuple[Grip, SceneObject, Station]]:
    """Drive to the requested spot. The held object is returned as it would rest there."""
    if sharer(robot):  # Then it may be the teammate that keeps the object.
        yield from withdraw(robot)
    grip = robot.grip
    if grip is None:
        raise SkillFailed(Code.INVALID, "holding nothing")
    robot.intent = replace(robot.intent, target=grip.item.name)
    yield squeeze(robot, grip.arm)  # A long hold may have eased it.
    x, y, _ = request.position
    item = grip.item.resting_at(x, y, robot.room.nearest_surface(x, y).height, request.yaw)
    return grip, item, (yield from go_to_station(robot, grip.arm, item))


def hold_over(robot: Situation, station: Station, grip: Grip, item: SceneObject) -> Motion[Descent]:
    """Step in, and bring what the hand holds above where it is to rest as `item`."""
    allow_place(robot, item)
    options = grip.releases(item.position, item.yaw, robot.pose.yaw)
    return hover(robot, grip.arm, station, options, "", (_HOVER, 0.0))


def set_down(descent: Descent, grip: Grip, item: SceneObject) -> Motion[None]:
    """Lower what the hand holds until it rests as `item`, let go, and step back."""
    robot = descent.robot
    robot.begin("lower")
    yield from descent.slide(GENTLE_FROM, speed=0.1)
    yield from _touch_down(robot, descent, fingertips=-grip.item.bottom - FINGER_OVERHANG)
    robot.begin("release")
    robot.grip = None
    contents = unpacked(grip.contents, replace(item, yaw=descent.grasp.hand.yaw + grip.item.yaw))
    if contents:  # The camera may have found them already, as the dish came down.
        robot.tracker.remove(*contents)
    for part in item, *contents:
        robot.tracker.put(part)
    yield from [Command(joints={grip.arm.gripper: descent.grasp.parting})] * 6
    yield from settle(robot, {grip.arm.gripper: descent.grasp.parting})
    top = max(part.top for part in (item, *contents))
    yield from descent.slide(top - descent.grasp.height + 0.022, PLAY / 2)
    yield from withdraw(robot)


def _settle(robot: Situation, item: SceneObject) -> tuple[SceneObject, Footprint]:
    """The object as it will rest, and the outline of what it will rest on."""
    touched = [o for o in robot.tracker.known if o.footprint.within(item.footprint, 0.0)]
    support = next((other for other in touched if other.could_hold(item)), None)
    if others := [other for other in touched if other is not support]:
        raise SkillFailed(Code.BLOCKED, f"the {others[0].name} is in the way")
    if support:
        item = item.resting_at(*item.position[:2], support.floor, item.yaw)
    return item, (support or robot.room.nearest_surface(*item.position[:2])).footprint


def _check_stability(robot: Situation, item: SceneObject, support: Footprint) -> Motion[str]:
    """Ask the micro-brain. Its absence stops no one, but the result then says so."""
    question = Placement(item=item, support=support)
    verdict = yield from consult(robot, STABILITY, question, Verdict, _ADVICE_DEADLINE)
    if verdict is None:
        return went_without("stability unchecked")
    if not verdict.stable:
        raise SkillFailed(Code.UNSTABLE, f"the {item.name} {verdict.reason}")
    return ""


def _touch_down(robot: Situation, descent: Descent, fingertips: float) -> Motion[None]:
    """Lower until the shoulder feels the support take the weight, keeping the fingertips off it."""
    shoulder, loads = descent.arm.names[1], []
    for command in descent.slide(-min(_PRESS, fingertips - 0.002), speed=TOUCHDOWN_SPEED):
        yield command
        loads.append(robot.joints.efforts[shoulder])
        if len(loads) > 10 and min(loads[-2:]) > median(loads[:10]) + _RELIEF:
            return


def _inspect(robot: Situation, item: SceneObject) -> Motion[float]:
    """How far from its goal the camera finds the object [m]."""
    for frames in (1, 2, 3):
        began = yield from observe(robot, item.position, frames)
        fresh = (o for o in robot.tracker.objects if o.last_seen >= began)
        errors = [o.distance(item.position) for o in fresh if o.fits(item.label, item.color)]
        if errors and min(errors) < TOLERANCE:
            return min(errors)
    raise SkillFailed(Code.MISSED, f"the {item.name} is not where it was put down")


def _count(robot: Situation, dish: SceneObject, grip: Grip, since: float) -> Motion[str]:
    """Look for what was in a dish. What does not show is forgotten, and named for the result."""
    ids = {item.id for item in grip.contents}

    def unseen() -> list[SceneObject]:
        return [o for o in robot.tracker.objects if o.id in ids and o.last_seen < since]

    for frames in (1, 2, 3):
        if not unseen():
            break
        yield from observe(robot, dish.position, frames)
    if lost := unseen():
        robot.tracker.remove(*lost)
    return "".join(f" (no {item.name} shows in it)" for item in lost)
