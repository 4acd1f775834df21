"""Where the HEN's problems come from: the real skills, acting out PDDL plans in random rooms.

Nothing is simulated. The robot knows the objects exactly, and each motion that a skill asks for is
noted and then taken as done.
"""

import copy
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from piphen_ros.control.hen.gesture import Gesture
from piphen_ros.control.limb import Limb
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.pick import pick
from piphen_ros.control.skills.place import place
from piphen_ros.control.skills.steps import SQUEEZE
from piphen_ros.control.stations import station_for
from piphen_ros.fleet.limits import Limits
from piphen_ros.perception.constant_velocity import ConstantVelocity
from piphen_ros.perception.tracker import Tracker
from piphen_ros.planning.rearrange import make_plan
from piphen_ros.robot.arm import Arm
from piphen_ros.robot.description import GRIPPER_CLOSED, SERVO
from piphen_ros.scene.forecast import Evidence, Forecaster, Hand
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array, Pose2, vec3
from piphen_ros.scene.signals import CONTROL_PERIOD, JointReading, Odometry
from piphen_ros.scene.skills import SkillFailed, SkillRequest
from piphen_ros.training.hen.layouts import Layout


@dataclass
class Problems:
    """The motions that skills asked for.

    Attributes:
        drives: The robot as it was, the pivot's goal, and PIPN's vector.
        reaches: Each with the configuration that it starts from.
        slides: Likewise.
    """

    drives: list[tuple[Situation, Pose2, Array]] = field(default_factory=list)
    reaches: list[tuple[Gesture, Array]] = field(default_factory=list)
    slides: list[tuple[Gesture, Array]] = field(default_factory=list)


def rehearse(
    layout: Layout, pipn: Forecaster, rng: np.random.Generator, problems: Problems
) -> None:
    """Plan a layout's task, act out its moves, and add their motions to `problems`."""
    model, room = layout.model, layout.room
    (arm,) = model.arms.values()
    plan = make_plan(
        layout.task,
        room,
        layout.objects,
        lambda item: bool(station_for(room, model.base, arm, item)),
        {},
    )
    notary, tracker = _Notary(problems, pipn, rng), _AllSeeing(layout.objects)
    robot = Situation("robot", model, Limits(), room, tracker, notary, _unanswered, layout.start)
    for move in plan.moves:
        robot.targets, robot.grip = model.rest_pose(), None
        with suppress(SkillFailed):  # The motions up to a failure are real problems too.
            _act(robot, tracker, pick(robot, SkillRequest("pick", object_id=move.item.id)))
            _act(
                robot,
                tracker,
                place(robot, SkillRequest("place", move.target.position, move.target.yaw)),
            )


def _act(robot: Situation, tracker: "_AllSeeing", skill: Motion[str]) -> None:
    """Every frame is fresh, and the jaw always closes on something."""
    (arm,) = robot.model.arms.values()
    while True:
        robot.frame_stamp = tracker.now = robot.now = robot.now + CONTROL_PERIOD
        jaw = max(robot.targets[arm.gripper], GRIPPER_CLOSED + 0.1)
        robot.joints = JointReading(
            robot.now, robot.targets | {arm.gripper: jaw}, dict.fromkeys(robot.targets, 0.0)
        )
        if (command := next(skill, None)) is None:
            return
        robot.targets = robot.targets | dict(command.joints)


def _unanswered(_name: str, _request: str, deadline: float = 0.0) -> Future[str]:
    return Future()


class _AllSeeing(Tracker):
    """Holds the true objects, each as if it had just been seen."""

    def __init__(self, objects: tuple[SceneObject, ...]) -> None:
        super().__init__("robot", ConstantVelocity())
        self._truth, self.now = {item.id: item for item in objects}, 0.0

    @property
    def objects(self) -> list[SceneObject]:
        return [replace(item, last_seen=self.now) for item in self._truth.values()]

    def remove(self, *items: SceneObject) -> None:
        for item in items:
            self._truth.pop(item.id, None)

    def put(self, item: SceneObject) -> None:
        self._truth[item.id] = item


class _Notary:
    """A controller that notes each motion, and jumps to its end."""

    def __init__(self, problems: Problems, pipn: Forecaster, rng: np.random.Generator) -> None:
        self._problems, self._pipn, self._rng = problems, pipn, rng

    def drive(self, robot: Situation, goal: Pose2) -> Motion[None]:
        pivot = goal @ robot.model.base.pivot
        self._problems.drives.append((copy.copy(robot), pivot, self._vector(robot)))
        self._move(robot, goal @ Pose2(*self._rng.normal(0, 0.008, 3).tolist()))
        yield from ()

    def reach(self, robot: Situation, arm: Arm, joints: Array, advance: float) -> Motion[None]:
        limb = Limb(robot, arm)
        gesture = Gesture.reach(robot, limb, np.append(joints, advance), self._vector(robot))
        self._problems.reaches.append((gesture, np.append(limb.joints, 0.0)))
        self._move(robot, robot.pose @ Pose2(advance))
        yield limb.command(joints)

    def slide(self, robot: Situation, arm: Arm, joints: Array, speed: float) -> Motion[None]:
        limb = Limb(robot, arm)
        gesture = Gesture.slide(robot, limb, joints, speed, self._vector(robot))
        self._problems.slides.append((gesture, np.append(limb.joints, 0.0)))
        yield limb.command(joints)

    @staticmethod
    def _move(robot: Situation, pose: Pose2) -> None:
        robot.pose, robot.odometry = pose, Odometry(robot.now, pose)

    def _vector(self, robot: Situation) -> Array:
        """What PIPN makes of the scene, with the servos bearing the arm and its load."""
        (arm,) = robot.model.arms.values()
        limb = Limb(robot, arm)
        loads = SERVO.stiffness * (arm.angles(robot.targets) - limb.joints)
        hand = Hand(
            vec3(robot.tool(arm)[:3, 3]),
            (0.0, 0.0, 0.0),
            (*loads.tolist(), -SQUEEZE * bool(robot.grip)),
        )
        skill = "place" if robot.grip else "pick"
        evidence = Evidence(
            robot.now, robot.tracker.objects, robot.room, {}, [hand], skill, robot.gaze
        )
        return self._pipn.foresee(evidence).vector
