"""How much room an arm, and what it holds, has among the things on a surface."""

import numpy as np

from piphen_ros.control.situation import Situation
from piphen_ros.robot.arm import SPHERE_CENTERS, SPHERE_OWNERS, SPHERE_RADII, TOOL, Arm
from piphen_ros.robot.description import CART, MAST
from piphen_ros.scene.footprint import Footprint, signed_distances
from piphen_ros.scene.pose import Array

_NEARBY = 0.95


class Envelope:
    """Spheres on an arm against upright prisms, in base_link as it stands now.

    A configuration is the arm's five angles, then how far the base has rolled ahead [m].
    """

    def __init__(self, robot: Situation, arm: Arm, ignore: str = "") -> None:
        """Take a snapshot of the obstacles, leaving out the object whose id is `ignore`."""
        self._arm = arm
        grip = robot.grip if robot.grip and robot.grip.arm is arm else None
        underside = grip.underside if grip else np.empty((0, 3))
        self._owners = [*SPHERE_OWNERS, *[TOOL] * len(underside)]
        self._centers = np.vstack([SPHERE_CENTERS, underside])
        self._radii = np.pad(SPHERE_RADII, (0, len(underside)))

        prisms = [(s.footprint, s.height) for s in robot.room.surfaces]
        prisms += [(o.footprint, o.top) for o in robot.tracker.known if o.id != ignore]
        to_base = robot.pose.inverse()
        prisms = [
            (Footprint(*to_base @ outline.pose, *outline[3:]), top)
            for outline, top in prisms
            if outline.distance(*robot.pose[:2]) < _NEARBY
        ]
        own = [
            (Footprint(*b.center[:2], 0, b.size[0] / 2, b.size[1] / 2), b.center[2] + b.size[2] / 2)
            for b in (CART, MAST)
        ]
        self._fixed, self._own = [p[0] for p in prisms], [p[0] for p in own]
        self._tops = np.array([top for _, top in prisms + own])

    def clearances(self, configurations: Array) -> tuple[Array, Array]:
        """Each sphere's distance to its nearest obstacle [m], (T, P); the Jacobian, (T, P, 6)."""
        frames = self._arm.frames(configurations[:, :5])
        points, jacobians = self._arm.points(frames, self._owners, self._centers)
        rolled = points + configurations[:, 5, None, None] * (1, 0, 0)
        fixed, own = signed_distances(self._fixed, rolled), signed_distances(self._own, points)
        beside, outward = (np.concatenate(pair, 2) for pair in zip(fixed, own, strict=True))
        above = points[..., 2:] - self._tops
        distances = np.where(
            (beside > 0) & (above > 0), np.hypot(beside, above), np.maximum(beside, above)
        )
        nearest = distances.argmin(2)
        index = (*np.indices(nearest.shape), nearest)
        distance, beside, above = distances[index], beside[index], above[index]
        corner = (beside > 0) & (above > 0)
        sideways = np.where(corner, beside / np.maximum(distance, 1e-9), beside > above)
        upward = np.where(corner, above / np.maximum(distance, 1e-9), beside <= above)
        normal = np.concatenate([outward[index] * sideways[..., None], upward[..., None]], -1)
        by_joints = (jacobians @ normal[..., None])[..., 0]
        by_rolling = normal[..., :1] * (nearest < len(self._fixed))[..., None]
        return distance - self._radii, np.concatenate([by_joints, by_rolling], -1)

    def room_for_hand(self, joints: Array, advance: float) -> float:
        """The least clearance of the arm above its fingertips, in one configuration [m]."""
        clearances, _ = self.clearances(np.append(joints, advance)[None])
        return float(clearances[0, : len(SPHERE_RADII) - 1].min())
