"""Running the predictor plugin on each frame, and turning its failures into a fault."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from piphen_ros.control.situation import Situation
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.forecast import Evidence, Forecaster, Hand, Outlook
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.plugins import Predictor
from piphen_ros.scene.pose import vec3

_LOG = logging.getLogger(__name__)


class Foresight:
    """Stands between the robot and its predictor. Nothing that a failing one says gets through.

    Attributes:
        fault: Why the predictor failed on the newest frame, or an empty string.
    """

    def __init__(self, name: str, predictor: Predictor) -> None:
        self._name, self._predictor = name, predictor
        self._hands: tuple[float, list[Hand]] | None = None
        self._failure: Exception | None = None
        self.fault = ""

    def predict(
        self, objects: Sequence[SceneObject], start: float, end: float
    ) -> list[SceneObject]:
        """The tracker's predictor. Objects stay where they were if the plugin fails."""
        try:
            moved = self._predictor.predict(objects, start, end)
            _check_moved(objects, moved)
        except Exception as error:  # noqa: BLE001 (a plugin may raise anything)
            self._failure = error
            return list(objects)
        return moved

    def look_ahead(self, robot: Situation) -> Outlook:
        """Finish a frame that the tracker has taken in. With no forecaster the outlook is empty."""
        outlook = Outlook(robot.frame_stamp)
        if robot.forecaster:
            try:
                outlook = _checked(robot.forecaster, self._evidence(robot))
            except Exception as error:  # noqa: BLE001 (a plugin may raise anything)
                self._failure = error
        failure, self._failure = self._failure, None
        if failure and not self.fault:
            _LOG.error("predictor %r failed", self._name, exc_info=failure)
        self.fault = f"the predictor {self._name!r} failed: {failure}" if failure else ""
        return outlook

    def _evidence(self, robot: Situation) -> Evidence:
        objects, skill = robot.tracker.confirmed, robot.intent.skill
        described = ((item.id, robot.tracker.features(item.id)) for item in objects)
        features = {id_: features for id_, features in described if features}
        focus = robot.gaze if skill else None
        hands = self._feel_hands(robot)
        return Evidence(robot.frame_stamp, objects, robot.room, features, hands, skill, focus)

    def _feel_hands(self, robot: Situation) -> list[Hand]:
        """Each tool, with its mean velocity since the frame before."""
        hands = []
        for index, arm in enumerate(robot.model.arms.values()):
            position, velocity = robot.tool(arm)[:3, 3], np.zeros(3)
            if self._hands and (elapsed := robot.joints.stamp - self._hands[0]) > 0:
                velocity = (position - self._hands[1][index].position) / elapsed
            loads = tuple(robot.joints.efforts[name] for name in (*arm.names, arm.gripper))
            hands.append(Hand(vec3(position), vec3(velocity), loads))
        self._hands = robot.joints.stamp, hands
        return hands


def _checked(forecaster: Forecaster, evidence: Evidence) -> Outlook:
    outlook = forecaster.foresee(evidence)
    outlook.check()
    return outlook


def _check_moved(objects: Sequence[SceneObject], moved: Sequence[SceneObject]) -> None:
    if [item.id for item in moved] != [item.id for item in objects]:
        raise PiphenError("it returned other objects than it was given")
    for before, item in zip(objects, moved, strict=True):
        if item is not before:
            state = (*item.position, *item.velocity, *item.tilt, item.yaw, item.position_sigma)
            if not math.isfinite(sum(state)):
                raise PiphenError(f"its state of {item.id} is not finite")
