"""A frame at working resolution, and the way back to full size.

Depth is held as nearness, 1 / depth. A plane is linear in it across the image, and the noise of a
stereo or structured-light camera is the same everywhere.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from piphen_ros.scene.errors import BadMessage
from piphen_ros.scene.kernel import Bytes, Floats, Indices, kernel
from piphen_ros.scene.signals import Frame, Intrinsics

FOCAL = 260.0
"""The working focal length to aim for, at which a cell is 3 mm wide at 0.8 m [pixels]."""
_SAME_SURFACE = 0.02
"""Neighbours whose nearness differs by less than this fraction may be averaged."""
_NEAREST, _FURTHEST = np.float32(0.12), np.float32(20)
"""Readings outside this range are faults [m]."""
_IGNORED = -1.0


@dataclass(frozen=True)
class Grid:
    """One frame, with each square of `stride` pixels averaged into a cell.

    Attributes:
        frame: The full-size images.
        stride: Pixels along the side of a cell.
        camera: The pinhole model of the cells.
        nearness: 1 / depth [1/m], shape (h, w); 0 if unknown, negative if ignored.
        color: RGB, shape (h, w, 3).
        ignore: The full-size mask of pixels to leave out, shape (H, W).
    """

    frame: Frame
    stride: int
    camera: Intrinsics
    nearness: Floats
    color: Bytes
    ignore: NDArray[np.bool_]

    @cached_property
    def rays(self) -> tuple[Floats, Floats]:
        """Each column's x / z, shape (w,), and each row's y / z, shape (h,)."""
        camera = self.camera
        right = (np.arange(camera.width) - camera.cx) / camera.fx
        down = (np.arange(camera.height) - camera.cy) / camera.fy
        return right.astype(np.float32), down.astype(np.float32)

    @cached_property
    def points(self) -> Floats:
        """Cells in the optical frame [m], shape (h, w, 3); zero if unknown or ignored."""
        return _lift(self.nearness, *self.rays)

    def enlarge(self, labels: Indices) -> Indices:
        """Cell labels at full size. Along outlines, a pixel follows the cell nearest in depth."""
        return _enlarge(labels, self.nearness, self.frame.depth, self.ignore, self.stride)


def sample(frame: Frame, ignore: NDArray[np.bool_] | None = None) -> Grid:
    """Reduce a frame to about the working focal length, and close pinholes in its depth.

    Raises:
        BadMessage: If the images, the mask and the camera disagree on size, or colour is not 8-bit.
    """
    full = frame.camera
    size = full.height, full.width
    ignore = np.zeros(size, bool) if ignore is None else np.require(ignore, bool, ["C", "W"])
    for name, shape, wanted in (
        ("depth image", frame.depth.shape, size),
        ("colour image", frame.color.shape, (*size, 3)),
        ("ignore mask", ignore.shape, size),
    ):
        if shape != wanted:
            raise BadMessage(f"the {name} has shape {shape}, but the camera needs {wanted}")
    if frame.color.dtype != np.uint8:
        raise BadMessage(f"the colour image holds {frame.color.dtype}, but must hold uint8")
    # Any other layout, or a read-only buffer, would make the kernels compile again.
    frame = replace(frame, depth=np.require(frame.depth, np.float32, ["C", "W"]))
    stride = max(1, min(round(full.fx / FOCAL), min(size) // 100))
    height, width = full.height // stride, full.width // stride
    cx, cy = ((center + 0.5) / stride - 0.5 for center in (full.cx, full.cy))
    camera = Intrinsics(width, height, full.fx / stride, full.fy / stride, cx, cy)
    color = np.require(frame.color[: height * stride, : width * stride], np.uint8, ["C", "W"])
    if stride == 1:
        nearness = _invert(frame.depth, ignore)
    else:
        nearness = _average(frame.depth, ignore, stride)
        color = np.asarray(cv2.resize(color, (width, height), interpolation=cv2.INTER_AREA))
    return Grid(frame, stride, camera, _close_pinholes(nearness), color, ignore)


@kernel
def _usable(depth: float) -> np.float32:
    """Zero for what is out of range, NaN included."""
    return np.float32(depth if (depth > _NEAREST) & (depth < _FURTHEST) else np.float32(0))


@kernel
def _invert(depth: Floats, ignore: NDArray[np.bool_]) -> Floats:
    nearness = np.empty_like(depth)
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            z = _usable(depth[v, u])
            near = np.float32(1) / z if z > 0 else z
            nearness[v, u] = np.float32(_IGNORED) if ignore[v, u] else near
    return nearness


@kernel
def _average(depth: Floats, ignore: NDArray[np.bool_], stride: int) -> Floats:
    """Each cell averages its nearest surface only: no point floats between two, and rims stay."""
    height, width = depth.shape[0] // stride, depth.shape[1] // stride
    nearness = np.empty((height, width), np.float32)
    zero, one, far = np.float32(0), np.float32(1), _FURTHEST
    least, total, count = (
        np.empty(width, np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.float32),
    )
    # Regrouping a band of rows by place within the cell lets every loop below vectorise.
    band = np.empty((stride * stride, width), np.float32)
    for v in range(height):
        least[:], total[:], count[:] = far, zero, zero
        for k in range(stride * stride):
            row, skip = depth[v * stride + k // stride], ignore[v * stride + k // stride]
            for u in range(width):
                at = np.uint32(u * stride + k % stride)
                band[k, u] = -one if skip[at] else _usable(row[at])
            for u in range(width):
                least[u] = min(least[u], band[k, u] if band[k, u] != zero else far)
        for k in range(stride * stride):
            for u in range(width):
                z = band[k, u]
                own = (z > zero) & (z < least[u] * np.float32(1 + _SAME_SURFACE))
                total[u] += z if own else zero
                count[u] += one if own else zero
        for u in range(width):
            near = count[u] / max(total[u], np.float32(1e-6))
            nearness[v, u] = np.float32(_IGNORED) if least[u] < zero else near
    return nearness


@kernel
def _close_pinholes(nearness: Floats) -> Floats:
    """Bridge gaps of one or two cells between cells of one surface, in place."""
    for v in range(1, len(nearness) - 2):
        row = nearness[v, 1:-2]
        for offset in range(len(row)):
            if row[offset] != 0:
                continue
            u = offset + 1
            for dv, du in ((0, 1), (1, 0)):
                before, after, span = nearness[v - dv, u - du], nearness[v + dv, u + du], 2
                if after == 0:
                    after, span = nearness[v + 2 * dv, u + 2 * du], 3
                if abs(after - before) < _SAME_SURFACE * before:
                    nearness[v, u] = before + (after - before) / span
                    break
    return nearness


@kernel
def _lift(nearness: Floats, right: Floats, down: Floats) -> Floats:
    points = np.zeros((len(down), len(right), 3), np.float32)
    for v in range(len(down)):
        for u in range(len(right)):
            if nearness[v, u] > 0:
                z = 1 / nearness[v, u]
                points[v, u, 0], points[v, u, 1], points[v, u, 2] = right[u] * z, down[v] * z, z
    return points


@kernel
def _enlarge(
    labels: Indices, nearness: Floats, depth: Floats, ignore: NDArray[np.bool_], stride: int
) -> Indices:
    mask = np.zeros(depth.shape, np.int32)
    height, width = labels.shape
    for v in range(height):
        above, below = max(v - 1, 0), min(v + 1, height - 1)
        for u in range(width):
            own, left, right = labels[v, u], max(u - 1, 0), min(u + 1, width - 1)
            differs = (labels[above, u] ^ own) | (labels[below, u] ^ own)
            differs |= (labels[v, left] ^ own) | (labels[v, right] ^ own)
            if not (own | differs):
                continue
            for y in range(v * stride, (v + 1) * stride):
                for x in range(u * stride, (u + 1) * stride):
                    if not differs:
                        mask[y, x] = own
                    elif not ignore[y, x]:
                        mask[y, x] = _closest_label(
                            labels, nearness, v, u, float(_usable(depth[y, x]))
                        )
    return mask


@kernel
def _closest_label(labels: Indices, nearness: Floats, v: int, u: int, depth: float) -> int:
    label = int(labels[v, u])
    best = abs(nearness[v, u] * depth - 1) - _SAME_SURFACE / 2
    if depth > 0 and best > 0:
        for y in range(max(v - 1, 0), min(v + 2, labels.shape[0])):
            for x in range(max(u - 1, 0), min(u + 2, labels.shape[1])):
                error = abs(nearness[y, x] * depth - 1)
                if error < best:
                    label, best = labels[y, x], error
    return label
