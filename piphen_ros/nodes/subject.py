"""A running robot as calibration's subject, over ROS."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

import numpy as np

from piphen_ros.commissioning.calibration.subject import NotCalibrated
from piphen_ros.fleet import topics
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.network import ROLL_CALL
from piphen_ros.nodes import wiring
from piphen_ros.nodes.client import DISCOVERY_PATIENCE
from piphen_ros.nodes.convert import body
from piphen_ros.nodes.operating import Console
from piphen_ros.nodes.snapshots import LiveCamera
from piphen_ros.robot.description import CAMERA_LINK
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.signals import Frame, JointReading
from piphen_ros.scene.skills import SkillRequest, SkillResult

_LOG = logging.getLogger(__name__)
_SETTLING = 0.35
"""A picture is taken at least this long after a move [s]."""
_START_PATIENCE = 180.0
"""A cerebellum's first start on a machine compiles its networks [s]."""


class LiveSubject:
    """A `Subject`. It never moves a robot that runs with another calibration than the file's.

    Args:
        console: Reaches the robot.
        fleet: What it should be running with.
        name: Which robot.
        have_restarted: Asks the owner to restart it, and returns once they allow it to move.
    """

    def __init__(
        self, console: Console, fleet: Fleet, name: str, have_restarted: Callable[[], None]
    ) -> None:
        self._console, self._name, self._have_restarted = console, name, have_restarted
        self._config = fleet.robot(name)
        self._newest: dict[topics.Topic, Any] = {}
        console.find([name])
        if fleet.physical == bool(self._simulated()):
            kind = "a simulation" if fleet.physical else "no simulation"
            raise NotCalibrated(
                f"the file says `backend: {fleet.backend}`, but {kind} runs in this ROS domain; "
                "give the file that the robot was started with"
            )
        for topic in topics.JOINT_STATES, topics.ODOM, topics.ROBOT_DESCRIPTION:
            wiring.subscription(console.node, topic, name, self._keeper(topic))
        self._camera = LiveCamera(console, name, self._config.camera_topics)
        self._check(DISCOVERY_PATIENCE)

    @contextmanager
    def armed(self) -> Iterator[None]:
        """Give it leave to move, slowly, and take that away however the work ends."""
        try:
            self._arm()
            yield
        finally:
            if not (reply := self._console.arm(self._name, armed=False)).success:
                _LOG.warning("%s may still be armed: %s", self._name, reply.message)

    def _arm(self) -> None:
        if not (reply := self._console.arm(self._name)).success:
            raise NotCalibrated(f"{self._name} cannot be armed: {reply.message}")

    def run(self, request: SkillRequest) -> SkillResult:
        """Run a skill to its end."""
        return self._console.perform(self._name, request)

    def angles(self) -> Mapping[str, float]:
        """What the encoders read [rad]."""
        return self._joints().positions

    def odometry(self) -> Pose2:
        """Where the wheels say that base_link is."""
        return body.decode_odometry(self._heard(topics.ODOM), self._name).pose

    def look(self) -> Frame:
        """A picture that is stamped a moment after now, by the robot's own clock."""
        return self._camera.take(after=self._joints().stamp + _SETTLING)

    def restart(self, fleet: Fleet) -> None:
        """Have the owner restart it, and wait for the description that a new cerebellum sends."""
        self._config = fleet.robot(self._name)
        self._newest.clear()
        self._have_restarted()
        self._check(_START_PATIENCE)
        self._arm()

    def _check(self, patience: float) -> None:
        """Every calibration moves the camera, so its place shows which one the robot has."""
        description = self._heard(topics.ROBOT_DESCRIPTION, patience).data
        camera = next(link for link in self._config.model.links if link.name == CAMERA_LINK)
        if not np.allclose(_camera_origin(description), [*camera.xyz, *camera.rpy], atol=1e-6):
            raise NotCalibrated(
                f"{self._name} runs with another calibration than this fleet file's; "
                "restart it with this file"
            )
        self._console.wait(lambda: False, 1.0)  # What was sent before a restart drains away.
        self.look()

    def _simulated(self) -> bool:
        node = self._console.node
        return self._console.wait(lambda: node.count_publishers(topics.CLOCK.name), ROLL_CALL)

    def _joints(self) -> JointReading:
        return body.decode_joints(self._heard(topics.JOINT_STATES), self._config.model.joints)

    def _heard(self, topic: topics.Topic, patience: float = DISCOVERY_PATIENCE) -> Any:
        if not self._console.wait(lambda: topic in self._newest, patience):
            raise NotCalibrated(
                f"nothing new came on {topic.of(self._name)} in {patience:.0f} s; start the robot "
                "with `piphen up`, and run `piphen doctor`"
            )
        return self._newest[topic]

    def _keeper(self, topic: topics.Topic) -> Callable[[Any], None]:
        return lambda message: self._newest.update({topic: message})


def _camera_origin(urdf: str) -> list[float]:
    """The camera's xyz and rpy in a robot's description, or NaNs."""
    try:
        (origin,) = fromstring(urdf).findall(f"joint[@name='{CAMERA_LINK}_mount']/origin")
        x, y, z, roll, pitch, yaw = map(float, f"{origin.get('xyz')} {origin.get('rpy')}".split())
    except (ParseError, ValueError):
        return [np.nan] * 6
    return [x, y, z, roll, pitch, yaw]
