"""A robot's perception process. Its cerebellum starts it, so a slow frame never delays a stop."""

import sys

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, JointState

from piphen_ros.fleet import topics
from piphen_ros.nodes import runtime, wiring
from piphen_ros.nodes.convert import images
from piphen_ros.nodes.convert.basics import decode_time
from piphen_ros.nodes.convert.body import decode_joints
from piphen_ros.nodes.convert.objects import encode_sighting
from piphen_ros.perception.eye import Eye
from piphen_ros.scene.signals import Intrinsics

_PAIR_SKEW = 0.015
"""Colour and depth belong together if their stamps are this close: under half a frame [s]."""


class PerceptionNode(Node):
    """Turns the newest pair of images into a sighting. Those that came meanwhile are skipped."""

    def __init__(self) -> None:
        super().__init__("perception")
        fleet, self._robot = runtime.declare_fleet(self), runtime.robot_of(self)
        self._eye, self._model = Eye(fleet, self._robot), fleet.robot(self._robot).model
        self._camera: Intrinsics | None = None
        self._color: tuple[float, NDArray[np.uint8]] | None = None
        self._depth: tuple[float, NDArray[np.float32]] | None = None
        self._joints_stamp = 0.0

        self._sightings = wiring.publisher(self, topics.SIGHTING, self._robot)
        self._diagnostics = wiring.publisher(self, topics.DIAGNOSTICS, self._robot)
        self._inbox = wiring.Inbox(self)
        self._inbox.listen(topics.JOINT_STATES, self._robot, self._on_joints)
        self._inbox.listen(topics.CAMERA_INFO, self._robot, self._on_camera, steady=False)
        self._inbox.listen(topics.COLOR, self._robot, self._on_color)
        self._inbox.listen(topics.DEPTH, self._robot, self._on_depth)
        self.create_timer(wiring.DIAGNOSTICS_PERIOD, self._diagnose)

    def close(self) -> None:
        """Look at no more frames."""
        self._camera = None

    def _on_joints(self, message: JointState) -> None:
        joints = decode_joints(message, self._model.joints)
        self._eye.feel(joints)
        self._joints_stamp = joints.stamp
        self._look()

    def _on_camera(self, message: CameraInfo) -> None:
        self._camera = images.decode_camera(message)

    def _on_color(self, message: Image) -> None:
        self._color = decode_time(message.header.stamp), images.decode_color(message)
        self._look()

    def _on_depth(self, message: Image) -> None:
        self._depth = decode_time(message.header.stamp), images.decode_depth(message)
        self._look()

    def _look(self) -> None:
        """Describe the frame once all its parts are here, and the joints have caught up with it."""
        if not (self._camera and self._color and self._depth):
            return
        (color_stamp, color), (stamp, depth) = self._color, self._depth
        if abs(color_stamp - stamp) > _PAIR_SKEW or self._joints_stamp < stamp:
            return
        self._color = self._depth = None
        if sighting := self._eye.see(images.assemble(stamp, color, depth, self._camera)):
            self._sightings.publish(encode_sighting(sighting, self._robot))

    def _diagnose(self) -> None:
        inputs = self._inbox.report(f"{self._robot}: camera inputs")
        fault = "" if self._camera else f"silent: {topics.CAMERA_INFO.of(self._robot)}"
        model = wiring.status(f"{self._robot}: camera model", fault, "", {})
        self._diagnostics.publish(wiring.diagnostics(runtime.now(self), inputs, model))


def main() -> int:
    """Run the node."""
    return runtime.run(PerceptionNode)


if __name__ == "__main__":
    sys.exit(main())
