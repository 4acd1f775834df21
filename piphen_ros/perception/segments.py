"""Splitting what stands above a surface into objects, by gaps seen from above and by colour."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from piphen_ros.perception.plane import MAX_DEPTH, PlaneView
from piphen_ros.scene.pose import Array

MAX_HEIGHT = 0.25
_CELL = 0.01
_ROW = 4096
_SAME_CHROMA = 0.16
_MIN_AREA = 6e-4


@dataclass(frozen=True)
class Segment:
    """The points of one object.

    Attributes:
        points: In base_link [m], shape (N, 3).
        color: Mean RGB, 0 to 255.
        cropped: Part of it lies outside the image or inside the camera's blind range.
        hidden: Part of it lies behind something else.
    """

    points: Array
    color: Array
    cropped: bool
    hidden: bool


def segment(view: PlaneView) -> Iterator[Segment]:
    """Every blob that rises out of the depth noise."""
    depth = view.frame.depth
    raised = (view.heights > 0.004 + 0.002 * depth) & (depth < MAX_DEPTH)
    rows, columns = np.divmod(np.flatnonzero(raised & (view.heights < MAX_HEIGHT)), depth.shape[1])
    if not len(rows):
        return
    points = view.points(rows, columns)
    colors = view.frame.color[rows, columns].astype(float)
    labels = _cluster(points, colors / (colors.sum(1, keepdims=True) + 1))
    hidden = _behind_others(depth, raised, rows, columns, labels)
    cropped = _blind(depth)[rows, columns]
    camera = view.frame.camera
    areas = np.bincount(labels, depth[rows, columns] ** 2 / (camera.fx * camera.fy))
    for label in np.flatnonzero(areas[1:] > _MIN_AREA) + 1:
        own = labels == label
        yield Segment(points[own], colors[own].mean(0), cropped[own].any(), hidden[own].sum() > 2)


def _cluster(points: Array, chroma: Array) -> NDArray[np.intp]:
    """Label points from 1 up, joining neighbouring floor cells whose tops match in colour."""
    cells = np.floor(points[:, :2] / _CELL).astype(np.intp) @ (_ROW, 1)
    keys, owner = np.unique(cells, return_inverse=True)
    top = np.empty(len(keys), np.intp)
    rising = np.argsort(points[:, 2])
    top[owner[rising]] = rising
    tint = chroma[top]

    wanted = keys + np.array([1, _ROW - 1, _ROW, _ROW + 1])[:, None]
    neighbour = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    alike = np.abs(tint[neighbour] - tint).sum(-1) < _SAME_CHROMA
    direction, cell = np.nonzero((keys[neighbour] == wanted) & alike)
    links = coo_array((np.ones(len(cell)), (cell, neighbour[direction, cell])), (len(keys),) * 2)
    _, component = connected_components(links, directed=False)
    belongs = np.abs(chroma - tint[owner]).sum(-1) < _SAME_CHROMA
    return np.where(belongs, component[owner] + 1, 0)


def _behind_others(
    depth: NDArray[np.float32],
    raised: NDArray[np.bool_],
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    labels: NDArray[np.intp],
) -> NDArray[np.bool_]:
    """Which pixels lie just beside a nearer pixel of something else."""
    image = np.zeros(depth.shape, np.int32)
    image[rows, columns] = labels
    sideways = np.array([[-3], [3], [0]])
    beside = (
        np.minimum(rows + np.array([[0], [0], [3]]), depth.shape[0] - 1),
        np.clip(columns + sideways, 0, depth.shape[1] - 1),
    )
    nearer = depth[beside] < depth[rows, columns] - 0.015
    return (raised[beside] & nearer & (image[beside] != labels)).any(0)


def _blind(depth: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Pixels at the image's border, at the end of its range, or beside a large hole."""
    holes = cv2.erode((depth == 0).view(np.uint8), np.ones((7, 7), np.uint8))
    holes[[0, -1]] = holes[:, [0, -1]] = 1
    return (cv2.dilate(holes, np.ones((11, 11), np.uint8)) > 0) | (depth > MAX_DEPTH - 0.02)
