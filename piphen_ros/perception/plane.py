"""A depth image seen as heights over one level surface."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from piphen_ros.scene.pose import Array, Vec3
from piphen_ros.scene.signals import RELIEF_CELL, RELIEF_SIDE, UNSEEN, Frame

MAX_DEPTH = 1.15
"""Further away, a fork is lost in depth noise [m]."""
_MIN_SUPPORT = 60
_EDGE_STRIDE = 8


class PlaneView:
    """One frame and the surface in it.

    Attributes:
        frame: The images.
        camera: The optical frame in base_link, corrected so that the surface is level, (4, 4).
        level: The surface's height [m].
        heights: Of each pixel above the surface [m], shape (H, W); NaN without depth.
    """

    def __init__(self, frame: Frame, camera: Array, level: float) -> None:
        self.frame, self.camera, self.level = frame, camera, level
        model = frame.camera
        self._rays = camera[:3, :3] @ np.linalg.inv(model.matrix())
        right = (np.arange(model.width, dtype=np.float32) - model.cx) / model.fx
        down = (np.arange(model.height, dtype=np.float32) - model.cy) / model.fy
        along_x, along_y, along_z, origin = camera[2].tolist()
        self.heights = frame.depth * (along_x * right + (along_y * down + along_z)[:, None])
        self.heights += origin - level
        self.heights[frame.depth == 0] = np.nan

    @classmethod
    def find(cls, frame: Frame, camera: Array, levels: Sequence[float]) -> Self | None:
        """Fit the best-seen of the known surfaces, which also removes the head's gear play."""
        step = frame.camera.width // 60
        rows, columns = (step * index for index in np.nonzero(frame.depth[::step, ::step]))
        points = _lift(frame, camera, rows, columns, frame.depth[rows, columns]) - camera[:3, 3]
        drops = points[:, 2] + camera[2, 3]
        level = max(levels, key=lambda height: np.count_nonzero(np.abs(drops - height) < 0.03))
        design = np.column_stack([points[:, :2], np.ones(len(points))])
        plane = np.array([0, 0, level - camera[2, 3]])
        for band in (0.04, 0.015, 0.007, 0.004):
            close = np.abs(design @ plane - points[:, 2]) < band
            if np.count_nonzero(close) < _MIN_SUPPORT:
                return None
            # The small ridge keeps a thin strip of surface from tipping the plane.
            gram = design[close].T @ design[close] + np.diag([1e-3, 1e-3, 0])
            plane = np.linalg.solve(gram, design[close].T @ points[close, 2])
        levelled = camera.copy()
        untilt = Rotation.from_rotvec([-plane[1], plane[0], 0]).as_matrix()
        levelled[:3, :3] = untilt @ camera[:3, :3]
        levelled[2, 3] = level - plane[2]
        return cls(frame, levelled, level)

    def points(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Array:
        """Pixels as points in base_link [m], shape (N, 3)."""
        return _lift(self.frame, self.camera, rows, columns, self.frame.depth[rows, columns])

    def edges(self) -> Array:
        """Where the surface ends, as `Sighting.edges`."""
        return _edges(self.heights, self._rays, self.camera[:3, 3] - (0, 0, self.level))

    def relief(self) -> NDArray[np.uint8]:
        """The scene from above, as `Sighting.relief`."""
        return _relief(self.frame.depth, self._rays, self.camera[:3, 3] - (0, 0, self.level))


@njit(cache=True, nogil=True)
def _relief(depth: NDArray[np.float32], rays: Array, eye: Array) -> NDArray[np.uint8]:
    grid = np.full((RELIEF_SIDE, RELIEF_SIDE), UNSEEN, np.uint8)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            z = depth[row, column]
            if z == 0 or z > MAX_DEPTH:
                continue
            x, y, height = _along(rays, eye, row, column, z)
            i, j = int(y / RELIEF_CELL + RELIEF_SIDE / 2), int(x / RELIEF_CELL + RELIEF_SIDE / 2)
            if height > -0.008 and 0 < i < RELIEF_SIDE - 1 and 0 < j < RELIEF_SIDE - 1:
                millimetres = min(max(int(1000 * height), 0), UNSEEN - 1)
                if grid[i, j] == UNSEEN or grid[i, j] < millimetres:
                    grid[i, j] = millimetres
    return grid


@njit(cache=True, nogil=True)
def _edges(heights: NDArray[np.float32], rays: Array, eye: Array) -> Array:
    """Walk every few rows and columns, and note each step between the surface and below it."""
    found = np.empty((1000, 3))
    count = 0
    for flip in range(2):
        lines = heights.T if flip else heights
        for line in range(_EDGE_STRIDE // 2, lines.shape[0], _EDGE_STRIDE):
            last, last_place = 1.0, -9
            for place in range(lines.shape[1]):
                height = lines[line, place]
                if np.isnan(height):
                    continue
                low, high = min(height, last), max(height, last)
                if low < -0.008 <= high < 0.005 and place - last_place <= 4 and count < len(found):
                    middle = (place + last_place) / 2
                    row, column = (middle, float(line)) if flip else (float(line), middle)
                    # A shallow drop is the surface's own side, met a little below the top.
                    drop = eye[2] + (0.008 if low > -0.02 else 0.0)
                    z = drop / max(eye[2] - _along(rays, eye, row, column, 1.0)[2], 1e-3)
                    x, y, _ = _along(rays, eye, row, column, z)
                    found[count] = x, y, 0.002 + 0.008 * z * z
                    count += z < 2.0
                last, last_place = height, place
    return found[:count]


@njit(inline="always")
def _along(rays: Array, eye: Array, row: float, column: float, z: float) -> Vec3:
    """The point at depth `z` on a pixel's ray."""
    return (
        eye[0] + z * (rays[0, 0] * column + rays[0, 1] * row + rays[0, 2]),
        eye[1] + z * (rays[1, 0] * column + rays[1, 1] * row + rays[1, 2]),
        eye[2] + z * (rays[2, 0] * column + rays[2, 1] * row + rays[2, 2]),
    )


def _lift(
    frame: Frame,
    camera: Array,
    rows: NDArray[np.number],
    columns: NDArray[np.number],
    depth: NDArray[np.floating] | float,
) -> Array:
    pixels = np.column_stack([columns, rows, np.ones(len(rows))]) * np.reshape(depth, (-1, 1))
    points: Array = pixels @ (camera[:3, :3] @ np.linalg.inv(frame.camera.matrix())).T
    return points + camera[:3, 3]
