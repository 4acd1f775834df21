"""Scoring instance masks, and the usual Open3D recipe to score against."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from piphen_ros.bench.datasets import Sample
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.signals import Frame

Mask = NDArray[np.integer]
"""Each pixel's object, or 0 for none, shape (H, W)."""

_VOXEL = 0.005
_PLANE_BAND, _PLANE_TRIES = 0.01, 200
_CLUSTER_REACH, _CLUSTER_POINTS = 0.012, 8


@dataclass(frozen=True)
class Overlap:
    """Pixel precision, recall and their harmonic mean, each from 0 to 1."""

    precision: float
    recall: float
    f: float


@dataclass(frozen=True)
class Score:
    """A method's overlap and the median of its times [s] on one frame."""

    name: str
    overlap: Overlap
    seconds: float


def overlap(found: Mask, truth: Mask, valid: NDArray[np.bool_]) -> Overlap:
    """Compare two labellings of the `valid` pixels.

    Masks are matched one to one so that the pairs' F-measures have the greatest sum. Pixels that
    matched masks share count as right; those of unmatched masks count against the score.
    """
    found_ids, found_index = np.unique(found[valid], return_inverse=True)
    true_ids, true_index = np.unique(truth[valid], return_inverse=True)
    shape = len(found_ids), len(true_ids)
    table = np.bincount(found_index * shape[1] + true_index, minlength=shape[0] * shape[1])
    table = table.reshape(shape)
    found_sizes, true_sizes = table.sum(1)[found_ids > 0], table.sum(0)[true_ids > 0]
    if not (len(found_sizes) and len(true_sizes)):
        agree = float(len(found_sizes) == len(true_sizes))
        return Overlap(agree, agree, agree)
    shared = table[found_ids > 0][:, true_ids > 0]
    pairs = linear_sum_assignment(shared / (found_sizes[:, None] + true_sizes), maximize=True)
    right, claimed, wanted = (int(a.sum()) for a in (shared[pairs], found_sizes, true_sizes))
    return Overlap(right / claimed, right / wanted, 2 * right / (claimed + wanted))


def evaluate(
    method: Callable[[Frame], Mask],
    samples: Iterable[Sample],
    repeats: int = 3,
) -> list[Score]:
    """Score and time a method on labelled frames, ignoring pixels without depth.

    Each frame is run once untimed, for its mask and to warm caches, and then `repeats` times.
    """
    scores = []
    for sample in samples:
        if sample.truth is None:
            raise PiphenError(f"cannot score {sample.name}: it has no labels")
        result = overlap(method(sample.frame), sample.truth, sample.frame.depth > 0)
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            method(sample.frame)
            times.append(time.perf_counter() - start)
        scores.append(Score(sample.name, result, float(np.median(times))))
    return scores


def open3d_baseline(frame: Frame, seed: int = 0) -> Mask:
    """Segment with 5 mm voxels, a RANSAC plane (1 cm, 200 tries) and DBSCAN (12 mm, 8 points).

    Each pixel then takes its voxel's label through a sorted look-up, which is several times
    quicker than Open3D's own tracing or a nearest-neighbour search.
    """
    import open3d

    open3d.utility.random.seed(seed)
    camera, mask = frame.camera, np.zeros(frame.depth.shape, np.int32)
    seen = frame.depth > 0
    pinhole = open3d.camera.PinholeCameraIntrinsic(camera.width, camera.height, camera.matrix())
    image = open3d.geometry.Image(np.ascontiguousarray(frame.depth))
    cloud = open3d.geometry.PointCloud.create_from_depth_image(image, pinhole, depth_scale=1.0)
    voxels = cloud.voxel_down_sample(_VOXEL)
    if len(voxels.points) < _CLUSTER_POINTS:
        return mask
    _, on_plane = voxels.segment_plane(_PLANE_BAND, 3, _PLANE_TRIES)
    rest = voxels.select_by_index(on_plane, invert=True)
    if not rest.has_points():
        return mask
    labels = np.asarray(rest.cluster_dbscan(_CLUSTER_REACH, _CLUSTER_POINTS)) + 1

    origin = cloud.get_min_bound() - _VOXEL / 2  # Where Open3D starts its grid.
    keys, wanted = (_voxel_keys(np.asarray(part.points), origin) for part in (rest, cloud))
    order = np.argsort(keys)
    voxel = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    mask[seen] = np.where(keys[voxel] == wanted, labels[voxel], 0)
    return mask


def _voxel_keys(points: NDArray[np.float64], origin: NDArray[np.float64]) -> NDArray[np.int64]:
    x, y, z = (((points[:, axis] - origin[axis]) / _VOXEL).astype(np.int64) for axis in range(3))
    keys: NDArray[np.int64] = y << 42 | x << 21 | z
    return keys
