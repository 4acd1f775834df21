"""The features that need no model: shape, size and colour."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception.naming.view import View

_QUANTILES = np.linspace(0.02, 0.98, 8)
SHAPE_SIZE = 2 * len(_QUANTILES) + 3
_MAX_SAMPLES = 4000
_BINS = ((-1.2, 1.8, 20), (-1.2, 1.8, 20), (2.5, 5.6, 4))
"""Range and count of the bins for log red over green, log yellow over blue, and log brightness."""


def shape_feature(points: NDArray[Any]) -> NDArray[np.float32]:
    """A summary of a point cloud that is unchanged by moving it, or turning it about z.

    Args:
        points: In a frame whose z is up [m], shape (N, 3).

    Returns:
        Lengths in [m], shape (SHAPE_SIZE,): 8 quantiles of height above the lowest points, 8 of
        distance from the vertical through the centroid, the two principal horizontal spreads, and
        how much higher the outer points lie, which is positive for a bowl. Zeros without points.
    """
    if not len(points):
        return np.zeros(SHAPE_SIZE, np.float32)
    centred = _centred(points)
    xy, z = centred[:, :2], centred[:, 2]
    radii = np.hypot(*xy.T)
    heights = np.quantile(z, _QUANTILES) - np.quantile(z, 0.005)
    spreads = np.sqrt(np.abs(np.linalg.eigvalsh(xy.T @ xy / len(xy))))[::-1]
    dish = np.mean(z * radii) / (radii.std() + 1e-4)
    return np.array([*heights, *np.quantile(radii, _QUANTILES), *spreads, dish], np.float32)


def extents(points: NDArray[Any]) -> NDArray[np.float64]:
    """A cloud's sides along its principal axes, longest first, without stray points [m]."""
    if not len(points):
        return np.zeros(3)
    centred = _centred(points)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1]
    low, high = np.quantile(along, (0.01, 0.99), axis=0)
    return np.sort(high - low)[::-1]


def has_open_rim(points: NDArray[Any]) -> bool:
    """Whether a cloud's top centimetre is at least half of a ring, with nothing inside."""
    if len(points) < 20:
        return False
    centred = _centred(points)
    top = centred[centred[:, 2] > np.quantile(centred[:, 2], 0.98) - 0.01, :2]
    design = np.column_stack([2 * top, np.ones(len(top))])
    center = np.linalg.lstsq(design, (top**2).sum(1))[0][:2]
    spokes = (top - center) @ (1, 1j)
    radii, sectors = np.abs(spokes), np.unique(np.angle(spokes) // (np.pi / 8))
    return bool(len(sectors) >= 8 and radii.std() < 0.18 * radii.mean())


def color_feature(view: View) -> NDArray[np.float32]:
    """The root of a smoothed histogram of the object's colours: a unit vector."""
    red, green, blue = np.log(_sample(view.color[view.mask]) + 12.0).T
    channels = (red - green, (red + green) / 2 - blue, (red + green + blue) / 3)
    a, b, c = (_votes(values, *bins) for values, bins in zip(channels, _BINS, strict=True))
    # A matrix product of this size would start BLAS threads.
    counts = np.einsum("ni,nj->ij", a, (b[:, :, None] * c[:, None]).reshape(len(a), -1))
    return np.asarray(np.sqrt(counts / counts.sum()), np.float32).ravel()


def _votes(values: NDArray[Any], low: float, high: float, count: int) -> NDArray[np.float32]:
    """Each value's Gaussian weight in each bin, shape (N, count)."""
    places = np.clip((values - low) / (high - low) * count - 0.5, 0, count - 1)
    # The floor keeps products of three weights clear of denormal numbers, which are slow.
    exponents = np.maximum(-((places[:, None] - np.arange(count)) ** 2) / (2 * 0.65**2), -25)
    return np.asarray(np.exp(exponents), np.float32)


def _sample(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:: len(rows) // _MAX_SAMPLES + 1]


def _centred(points: NDArray[Any]) -> NDArray[np.float64]:
    sample = _sample(points).astype(np.float64)
    return np.asarray(sample - sample.mean(0))
