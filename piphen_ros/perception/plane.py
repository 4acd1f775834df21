"""A depth image seen as heights over one level surface."""

from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from piphen_ros.scene.pose import Array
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
        """Where the surface ends, as `Sighting.edges`: found along every few rows and columns."""
        found = []
        for flip in (False, True):
            lines = (self.heights.T if flip else self.heights)[_EDGE_STRIDE // 2 :: _EDGE_STRIDE]
            line, place = np.nonzero(~np.isnan(lines))
            height = lines[line, place]
            below = height < -0.008
            adjacent = (np.diff(line) == 0) & (np.diff(place) <= 4)
            level = np.maximum(height[:-1], height[1:]) < 0.005
            step = np.flatnonzero(adjacent & level & (below[:-1] != below[1:]))
            across = line[step] * _EDGE_STRIDE + _EDGE_STRIDE // 2
            along = (place[step] + place[step + 1]) / 2
            # A shallow drop is the surface's own side, met a little below the top.
            sunk = np.where(np.minimum(height[step], height[step + 1]) > -0.02, 0.008, 0.0)
            rows, columns = (along, across) if flip else (across, along)
            rays = _lift(self.frame, self.camera, rows, columns, 1.0) - self.camera[:3, 3]
            depth = (self.level - sunk - self.camera[2, 3]) / np.minimum(rays[:, 2], -1e-3)
            ends = self.camera[:2, 3] + rays[:, :2] * depth[:, None]
            found.append(np.column_stack([ends, 0.002 + 0.008 * depth**2])[depth < 2.0])
        return np.concatenate(found)

    def relief(self) -> NDArray[np.uint8]:
        """The heights redrawn over the surface's own grid, as `Sighting.relief`."""
        # Zero marks unseen while the maximum filter keeps thin things from falling between cells.
        image = np.fmin(np.fmax(self.heights * 1000 + 1.5, 0), UNSEEN).astype(np.uint8)
        image[self.frame.depth > MAX_DEPTH] = 0
        image[np.abs(self.heights + 0.004) < 0.004] = 1
        corner = (0.5 - RELIEF_SIDE / 2) * RELIEF_CELL
        cell_in_base = np.array(
            [[RELIEF_CELL, 0, corner], [0, RELIEF_CELL, corner], [0, 0, self.level], [0, 0, 1]]
        )
        to_pixel = self.frame.camera.matrix() @ (np.linalg.inv(self.camera) @ cell_in_base)[:3]
        grid = cv2.warpPerspective(
            cv2.dilate(image, np.ones((3, 3), np.uint8)),
            to_pixel,
            (RELIEF_SIDE, RELIEF_SIDE),
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        )
        return np.subtract(grid, 1, dtype=np.uint8)  # Zero wraps round to UNSEEN.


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
