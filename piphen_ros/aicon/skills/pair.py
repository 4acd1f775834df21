"""Two robots that work hand in hand, and keep in step."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from piphen_ros.aicon.skills.squad import Squad, muster
from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.feeling import settle
from piphen_ros.control.skills.handling import Descent
from piphen_ros.control.skills.steps import close_jaw, observe, wait_until, withdraw
from piphen_ros.control.teammate import Teammate
from piphen_ros.control.wary import PAUSED
from piphen_ros.robot.arm import Arm
from piphen_ros.robot.description import GRIPPER_CLOSED, JAW_LENGTH
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

_PATIENCE = 75.0
"""Longer than a partner pauses for a person [s]."""
_WIDTH_ERROR = 0.012
"""A jaw that stops further than this from the object's width has met something else [m]."""


@dataclass(frozen=True)
class Pair:
    """One robot's side of a skill for two."""

    robot: Situation
    request: SkillRequest
    squad: Squad
    arm: Arm

    @property
    def partner(self) -> Teammate:
        """The other robot, as last heard."""
        return self.robot.teammates[self.request.partners[0]]

    def check(self) -> None:
        """Raise SkillFailed if the partner has a fault, has left off, or stays silent."""
        self.squad.check()
        if not (self.squad.present().all() or self.partner.silent(self.robot.now)):
            raise SkillFailed(Code.STOPPED, f"{self.partner.state.name} has broken off")

    def until(
        self, condition: Callable[[], bool], what: str, seconds: float = _PATIENCE
    ) -> Motion[None]:
        """Hold still until the partner has done something, for at most so long."""

        def done() -> bool:
            if not condition():
                self.check()
            return condition()

        if not (yield from wait_until(self.robot, done, seconds)):
            raise SkillFailed(Code.TIMEOUT, f"{self.partner.state.name} did not {what}")

    def abreast(self) -> Motion[None]:
        """Hold still while the partner is not heard, or pauses for someone; and check on it."""

        def going() -> bool:
            mate = self.partner
            return not (mate.silent(self.robot.now) or mate.intent.phase.startswith(PAUSED))

        yield from self.until(going, "go on")
        self.check()

    def meet(self, what: str, seconds: float = _PATIENCE) -> Motion[None]:
        """Say that one more stage is done, and wait until the partner says the same."""
        intent = self.robot.intent = replace(self.robot.intent, step=self.robot.intent.step + 1)
        yield from self.until(lambda: self.partner.intent.step >= intent.step, what, seconds)


def pair_up(robot: Situation, request: SkillRequest) -> Motion[Pair]:
    """Meet the one partner, and look at `request.position` from a step back."""
    if len(request.partners) != 1 or request.partners[0] not in robot.teammates:
        raise SkillFailed(Code.INVALID, f"{request.skill} takes exactly one teammate in `partners`")
    robot.careful = True
    squad = yield from muster(robot, request)
    arms = robot.model.arms
    arm = robot.grip.arm if robot.grip else arms[request.arm or next(iter(arms))]
    robot.begin("look")
    yield from observe(robot, request.position, frames=3)
    if robot.grip is None and robot.loaded(arm):
        message = "the gripper holds something unknown; use `piphen open --let-go`"
        raise SkillFailed(Code.INVALID, message)
    return Pair(robot, request, squad, arm)


def clasp(descent: Descent, item: SceneObject, play: float, gap: float) -> Motion[None]:
    """Close the fingers on an object that must not be wrenched across, and feel its width.

    The fixed finger comes down `play` from it, and moves up to `gap` before the jaw closes [m].
    """
    robot, arm, width = descent.robot, descent.arm, descent.grasp.width
    yield from descent.slide(0.0, play, speed=0.08)
    yield from descent.slide(0.0, gap, speed=0.05)
    yield from close_jaw(robot, arm)
    yield from settle(robot, {}, rest=True)
    felt = (robot.joints.positions[arm.gripper] - GRIPPER_CLOSED) * JAW_LENGTH
    if not robot.loaded(arm) or abs(felt - width) > _WIDTH_ERROR or felt < width / 3:
        yield from withdraw(robot)
        raise SkillFailed(Code.MISSED, f"the fingers did not close on the {item.name}")
