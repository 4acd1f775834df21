"""Exact ray-cast images of boxes and tubes, sharing no code with the classifier's training."""

import math
from dataclasses import dataclass

import numpy as np

from piphen_ros.scene.signals import Frame, Intrinsics

VGA = Intrinsics(640, 480, 525.0, 525.0, 319.5, 239.5)
WOOD, GREY, WHITE = (170, 130, 95), (150, 150, 155), (235, 235, 240)
RED, GREEN, BLUE, YELLOW = (200, 40, 35), (45, 165, 60), (40, 95, 215), (230, 210, 40)


@dataclass(frozen=True)
class Box:
    at: tuple[float, float, float]  # The centre of its underside.
    size: tuple[float, float, float]
    color: tuple[int, int, int]
    yaw: float = 0.0

    def hit(self, origin, rays):
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        half = np.array(self.size) / 2
        start, rays = (origin - self.at - (0, 0, half[2])) @ turn, rays @ turn + 1e-12
        middle, reach = -start / rays, np.abs(half / rays)
        enter, leave = (middle - reach).max(-1), (middle + reach).min(-1)
        return np.where((enter < leave) & (enter > 0), enter, np.inf)


@dataclass(frozen=True)
class Tube:
    """An upright cylinder with 5 mm walls, hollow down to `floor`."""

    at: tuple[float, float, float]
    radius: float
    height: float
    floor: float
    color: tuple[int, int, int]

    def hit(self, origin, rays):
        start, inner, hits = origin - self.at, self.radius - 0.005, []
        for z, least, most in ((self.height, inner, self.radius), (self.floor, 0, inner)):
            t = (z - start[2]) / rays[..., 2]
            radius = np.linalg.norm(start[:2] + t[..., None] * rays[..., :2], axis=-1)
            hits.append(np.where((t > 0) & (radius >= least) & (radius <= most), t, np.inf))
        a, b = (rays[..., :2] ** 2).sum(-1), rays[..., :2] @ start[:2]
        for radius, sign in ((self.radius, -1), (inner, 1)):
            square = b * b - a * (start[:2] @ start[:2] - radius**2)
            t = (sign * np.sqrt(square.clip(0)) - b) / a
            z = start[2] + t * rays[..., 2]
            hits.append(np.where((square > 0) & (z > 0) & (z < self.height), t, np.inf))
        return np.min(hits, axis=0)


TABLE = Box((0, 0.1, -0.03), (1.2, 0.8, 0.03), WOOD)
FLOOR = Box((0, 0, -0.76), (8, 8, 0.02), GREY)


@dataclass(frozen=True)
class View:
    frame: Frame
    truth: np.ndarray  # Object i has label i + 1; the room has 0.
    points: np.ndarray  # In the world, without noise.
    up: np.ndarray
    drop: float  # From the camera to z = 0.


def render(objects, room=(TABLE, FLOOR), camera=VGA, pitch=0.7, distance=0.8, seed=0):
    """Look at the origin from -y, with depth noise of 1.5 mm at 1 m."""
    cos, sin = math.cos(pitch), math.sin(pitch)
    axes = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])
    origin = -distance * axes[2]
    rows, columns = np.indices((camera.height, camera.width))
    right, down = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    rays = np.dstack([right, down, np.ones(rows.shape)]) @ axes
    solids = [*objects, *room]
    hits = np.array([solid.hit(origin, rays) for solid in solids])
    nearest, depth = hits.argmin(0), np.nan_to_num(hits.min(0), posinf=0)
    noisy = depth + 0.0015 * depth**2 * np.random.default_rng(seed).standard_normal(depth.shape)
    color = np.array([solid.color for solid in solids], np.uint8)[nearest]
    truth = np.where((nearest < len(objects)) & (depth > 0), nearest + 1, 0)
    frame = Frame(0.0, color, noisy.round(3).astype(np.float32), camera)
    return View(frame, truth, origin + rays * depth[..., None], axes[:, 2], origin[2])
