"""Which pixels show the robot's own arms."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from piphen_ros.robot.arm import SPHERE_CENTERS, SPHERE_OWNERS, SPHERE_RADII
from piphen_ros.robot.model import RobotModel
from piphen_ros.scene.pose import Array
from piphen_ros.scene.signals import Frame

_MARGIN = 0.015
"""Covers the open jaw, gear play and the gaps between the arm's spheres [m]."""


def arm_pixels(
    model: RobotModel, joints: Mapping[str, float], frame: Frame, camera: Array
) -> NDArray[np.bool_] | None:
    """Pixels whose depth puts them on an arm, shape (H, W), or None if there are none.

    Args:
        model: The robot.
        joints: Its angles when the frame was taken.
        frame: The frame.
        camera: The optical frame in base_link, shape (4, 4).
    """
    mask, pinhole = np.zeros(frame.depth.shape, bool), frame.camera
    for arm in model.arms.values():
        centers, _ = arm.points(arm.frames(arm.angles(joints)), SPHERE_OWNERS, SPHERE_CENTERS)
        seen = (centers - camera[:3, 3]) @ camera[:3, :3]
        for (x, y, z), radius in zip(seen.tolist(), (SPHERE_RADII + _MARGIN).tolist(), strict=True):
            if z > radius:
                rows = _pixels(y, z, radius, pinhole.fy, pinhole.cy)
                columns = _pixels(x, z, radius, pinhole.fx, pinhole.cx)
                mask[rows, columns] |= np.abs(frame.depth[rows, columns] - z) < radius
    return mask if mask.any() else None


def _pixels(offset: float, depth: float, radius: float, focal: float, center: float) -> slice:
    return slice(*(max(round(center + focal * (offset + r) / depth), 0) for r in (-radius, radius)))
