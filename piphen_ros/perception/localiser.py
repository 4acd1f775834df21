"""Keeping a robot's place in the map: wheel odometry, corrected by the edges of known surfaces."""

import math

import numpy as np

from piphen_ros.perception.history import History
from piphen_ros.scene.footprint import signed_distances
from piphen_ros.scene.pose import Array, Pose2, wrap
from piphen_ros.scene.room import Room
from piphen_ros.scene.signals import Odometry, Sighting

START_SIGMA = (0.05, 0.05, 0.06)
_DRIFT_PER_METRE = np.array([0.025, 0.025, 0.04]) ** 2
_DRIFT_PER_RADIAN = np.array([0.006, 0.006, 0.025]) ** 2
_SWAY = np.array([3e-4, 3e-4, 3e-3]) ** 2
"""Between any two frames, the head's gear play can turn the camera unmeasured."""
_POINTS_PER_ERROR = 12
"""Neighbouring edge points share their errors, so this many count as one measurement."""


class Localiser:
    """An iterated Kalman filter on the pose of base_link.

    Attributes:
        odom_in_map: The correction to odometry, published as map -> odom.
    """

    def __init__(self, room: Room, start: Pose2, *, passive: bool = False) -> None:
        self._room, self._passive = room, passive
        self._history: History[Pose2] = History()
        self._covariance = np.diag(np.square(START_SIGMA))
        self._last_fix: Pose2 | None = None
        self.odom_in_map = start

    @property
    def sigma(self) -> float:
        """Standard deviation of each horizontal coordinate at the last frame [m]."""
        return math.sqrt((self._covariance[0, 0] + self._covariance[1, 1]) / 2)

    def move(self, odometry: Odometry) -> None:
        """Take in the wheels' account. The first one ties the odom frame to the start pose."""
        if self._last_fix is None:
            self._last_fix = odometry.pose
            if not self._passive:
                self.odom_in_map @= odometry.pose.inverse()
        self._history.add(odometry.stamp, odometry.pose)

    def correct(self, sighting: Sighting) -> Pose2 | None:
        """Use a frame's edges. Returns base_link in the map at that frame, if odometry has it."""
        odometry = self._history.at(sighting.stamp)
        if odometry is None or self._last_fix is None:
            return None
        before, prior = self.odom_in_map @ self._last_fix, self.odom_in_map @ odometry
        if self._passive:
            self._covariance = np.eye(3) * 0.005**2
            return prior
        self._last_fix = odometry
        self._drift(before, prior)
        pose = self._fit(prior, sighting) if len(sighting.edges) >= 8 else prior
        self.odom_in_map = pose @ odometry.inverse()
        return pose

    def _drift(self, before: Pose2, after: Pose2) -> None:
        dx, dy, turn = after.x - before.x, after.y - before.y, wrap(after.yaw - before.yaw)
        swing = np.array([[1, 0, -dy], [0, 1, dx], [0, 0, 1]])
        noise = _DRIFT_PER_METRE * math.hypot(dx, dy) + _DRIFT_PER_RADIAN * abs(turn) + _SWAY
        self._covariance = swing @ self._covariance @ swing.T + np.diag(noise)

    def _fit(self, prior: Pose2, sighting: Sighting) -> Pose2:
        level = sighting.surface_height
        outlines = [s.footprint for s in self._room.surfaces if abs(s.height - level) < 0.02]
        if not outlines:
            return prior
        points, sigmas = sighting.edges[:, :2], sighting.edges[:, 2]
        rows = np.arange(len(points))
        certainty, mean = np.linalg.inv(self._covariance), np.array(prior)
        pose: Array = mean
        # Outliers are judged loosely at first, while the pose itself may be what is wrong.
        doubt = 2 * math.sqrt(np.trace(self._covariance))
        for slack in (doubt, doubt / 3, doubt / 10, 0.0):
            placed = Pose2(*pose).apply(points)
            distances, normals = signed_distances(outlines, placed)
            nearest = np.abs(distances).argmin(1)
            miss, normal = distances[rows, nearest], normals[rows, nearest]
            lever = placed - pose[:2]
            turning = lever[:, 0] * normal[:, 1] - lever[:, 1] * normal[:, 0]
            jacobian = np.column_stack([normal, turning])
            trust = 1 / (1 + (miss / (2 * sigmas + slack)) ** 2) ** 2
            weighted = jacobian.T * trust / (sigmas**2 * _POINTS_PER_ERROR)
            information = certainty + weighted @ jacobian
            pose = pose - np.linalg.solve(information, weighted @ miss + certainty @ (pose - mean))
        self._covariance = np.linalg.inv(information)
        return Pose2(*pose.tolist())
