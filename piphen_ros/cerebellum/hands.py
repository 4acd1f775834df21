"""What is in a robot's hands, or near them, also when a stop or a restart cuts a skill short."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from piphen_ros.cerebellum.memory import Load
from piphen_ros.control.grasps import Grip
from piphen_ros.control.joinery import STEADY
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.steps import wait_until
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.objects import SceneObject, stands_in
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.signals import Command

CLASPING = ("grasp", STEADY, "release")
"""In these phases the fingers may press on an object that still, or already, lies on a surface."""
_LOW = 0.1
"""A tool this close above a surface has not lifted what it clasps [m]."""
_PARTING = 0.15
_SOCKET, _DRAWING = (0.03, 0.13), 8.0
"""How far a peg may be from the hand that holds its part [m], and how long it takes to draw [s]."""
_HAND_RADIUS, _HAND_LENGTH = 0.05, 0.15
_LIMBS = [2, 3, 5]
"""The elbow, wrist and tool: what is detected this close to one is an arm or is being handled."""


def untouched(robot: Situation, pose: Pose2) -> Callable[[SceneObject], bool]:
    """Tells whether a detection is an object on a surface, away from every robot's hands.

    `pose` is that of the robot's base_link when the frame was taken.
    """
    bodies = [(robot.model, pose, robot.joints.positions)]
    bodies += [(m.model, m.state.pose, m.state.joints) for m in robot.teammates.values()]
    hands = [
        point
        for model, base, joints in bodies
        for arm in model.arms.values()
        if joints
        for point in base.apply(arm.frames(arm.angles(joints))[_LIMBS, :3, 3]).tolist()
    ]

    def trusted(item: SceneObject) -> bool:
        handled = any(
            z < item.top + _HAND_LENGTH and item.footprint.distance(x, y) < _HAND_RADIUS
            for x, y, z in hands
        )
        return not handled and stands_in(robot.room, item)

    return trusted


def load_of(robot: Situation) -> Load | None:
    """What a robot holds, as it is remembered."""
    grip = robot.grip
    return Load(grip.arm.side, grip.item, grip.width) if grip else None


def regain(robot: Situation, load: Load) -> None:
    """Take a remembered load to be in the hand, if the gripper still feels one."""
    arm = robot.model.arms.get(load.arm)
    if arm and robot.loaded(arm):  # A new tracker will use the old id again.
        robot.grip = Grip(arm, replace(load.item, id=f"{robot.name}/kept"), load.width)


def strange_load(robot: Situation, *, clasping: bool) -> str:
    """What to tell the owner if a hand holds something that the robot cannot put down."""
    if any(not (clasping and _lowered(robot, arm)) for arm in _unexplained(robot)):
        return "it holds something unknown; support that, and run `piphen open --let-go`"
    return ""


def unclasp(robot: Situation) -> Motion[None]:
    """Part the fingers that were stopped on an object, which is left where it lies."""
    for arm in _unexplained(robot):
        if _lowered(robot, arm):
            yield from wait_until(robot, partial(_unhindered, robot, arm), _DRAWING)
            parted = robot.joints.positions[arm.gripper] + _PARTING
            yield from [Command(joints={arm.gripper: parted})] * 15


def _unhindered(robot: Situation, arm: Arm) -> bool:
    """Whether no teammate's peg may be in what a hand clasps, and would drag that along."""
    x, y, _ = robot.tool(arm)[:3, 3].tolist()
    loads = (mate.load for mate in robot.teammates.values() if mate.load)
    return not any(_SOCKET[0] < load.footprint.distance(x, y) < _SOCKET[1] for load in loads)


def _unexplained(robot: Situation) -> list[Arm]:
    known = robot.grip.arm if robot.grip else None
    arms = robot.model.arms.values() if robot.joints.efforts else ()
    return [arm for arm in arms if arm is not known and robot.loaded(arm)]


def _lowered(robot: Situation, arm: Arm) -> bool:
    x, y, height = robot.tool(arm)[:3, 3].tolist()
    surface = robot.room.surface_at(x, y)
    return surface is not None and height < surface.height + _LOW
