"""Fitting circles and boxes to an object's points, shape (N, 3), in a frame with z up."""

import math

import numpy as np
from numpy.typing import NDArray

from piphen_ros.scene.kernel import Floats, kernel
from piphen_ros.scene.pose import Array

MAX_POINTS = 500
_SECTORS = 16


@kernel
def thinned(points: Floats, camera: Array) -> Array:
    """At most MAX_POINTS points of the optical frame, evenly chosen, in the camera's parent."""
    count = min(len(points), MAX_POINTS)
    moved = np.empty((count, 3))
    for i in range(count):
        # The golden ratio's jitter keeps the choice from lining up with the image's rows.
        x, y, z = points[int((i + i * 0.618034 % 1) * len(points) / count)]
        for k in range(3):
            moved[i, k] = camera[k, 0] * x + camera[k, 1] * y + camera[k, 2] * z + camera[k, 3]
    return moved


@kernel
def span(points: Array, x: float, y: float, z: float, strays: int) -> tuple[float, float]:
    """The least and greatest coordinate along a direction, passing over `strays` at each end."""
    lows, highs = np.full(strays + 1, np.inf), np.full(strays + 1, -np.inf)
    for i in range(len(points)):
        low = high = points[i, 0] * x + points[i, 1] * y + points[i, 2] * z
        if low < lows[strays] or high > highs[strays]:
            for rank in range(strays + 1):
                lows[rank], low = min(lows[rank], low), max(lows[rank], low)
                highs[rank], high = max(highs[rank], high), min(highs[rank], high)
    return lows[strays], highs[strays]


@kernel
def circle(points: Array, chosen: NDArray[np.bool_]) -> tuple[float, float, float, float, float]:
    """Kasa's circle through the chosen points, seen from above.

    Returns:
        Its centre's x and y, its radius, the points' spread about it, and the share of the turn
        that they cover.
    """
    normal, target = np.eye(3) * 1e-9, np.zeros(3)
    for i in range(len(points)):
        if chosen[i]:
            row = (2 * (points[i, 0] - points[0, 0]), 2 * (points[i, 1] - points[0, 1]), 1.0)
            for j in range(3):
                target[j] += row[j] * (row[0] ** 2 + row[1] ** 2) / 4
                for k in range(3):
                    normal[j, k] += row[j] * row[k]
    count = normal[2, 2]
    if count < 15:
        return 0.0, 0.0, 0.0, math.inf, 0.0
    solution = np.linalg.solve(normal, target)
    x, y = solution[0] + points[0, 0], solution[1] + points[0, 1]
    total, squares, seen = 0.0, 0.0, np.zeros(_SECTORS)
    for i in range(len(points)):
        if chosen[i]:
            dx, dy = points[i, 0] - x, points[i, 1] - y
            total += math.sqrt(dx * dx + dy * dy)
            squares += dx * dx + dy * dy
            seen[int((math.atan2(dy, dx) / math.tau + 1) * _SECTORS) % _SECTORS] = 1
    radius = total / count
    return x, y, radius, math.sqrt(max(squares / count - radius**2, 0.0)), seen.mean()


@kernel
def tightest_turn(first: Array, second: Array) -> tuple[float, float]:
    """The turn of the rectangle of least perimeter round planar points, and its area.

    Least area would be a tie between an L of two seen faces and the triangle that closes it.
    """
    best, least, area, step = 0.0, math.inf, 0.0, math.pi / 24
    for reach in (6, 3, 3):
        centre = best
        for turn in range(-reach, reach + 1):
            cos, sin = math.cos(centre + turn * step), math.sin(centre + turn * step)
            u_low = v_low = math.inf
            u_high = v_high = -math.inf
            for i in range(len(first)):
                u, v = cos * first[i] + sin * second[i], cos * second[i] - sin * first[i]
                u_low, u_high = min(u_low, u), max(u_high, u)
                v_low, v_high = min(v_low, v), max(v_high, v)
            if u_high - u_low + v_high - v_low < least:
                best, least = centre + turn * step, u_high - u_low + v_high - v_low
                area = (u_high - u_low) * (v_high - v_low)
        step /= 4
    return best, area


@kernel
def oriented_box(points: Array, may_lean: bool) -> tuple[Array, Array, Array]:
    """A box that stands upright, or leans about one of its level edges if that is far tighter.

    Returns:
        Its axes as the rows of a rotation, with z the nearest to vertical and x along the longer
        of the other two; and the least and greatest coordinates along each.
    """
    yaw, _ = tightest_turn(points[:, 0].copy(), points[:, 1].copy())
    cos, sin = math.cos(yaw), math.sin(yaw)
    axes = np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])
    heights, lean, about, tightness = points[:, 2].copy(), 0.0, 0, 0.6
    for k in range(2 if may_lean else 0):
        along = points[:, 0] * axes[k, 0] + points[:, 1] * axes[k, 1]
        turn, area = tightest_turn(along, heights)
        share = area / (np.ptp(along) * np.ptp(heights) + 1e-9)
        if share < tightness and abs(turn) > 0.1:
            lean, about, tightness = turn, k, share
    level, up = axes[about].copy(), axes[2].copy()
    axes[about] = math.cos(lean) * level + math.sin(lean) * up
    axes[2] = math.cos(lean) * up - math.sin(lean) * level

    low, high = np.empty(3), np.empty(3)
    for k in range(3):
        low[k], high[k] = span(points, axes[k, 0], axes[k, 1], axes[k, 2], len(points) // 200)
    if high[0] - low[0] < high[1] - low[1]:
        axes[0], axes[1] = axes[1].copy(), -axes[0]
        low[0], high[0], low[1], high[1] = low[1], high[1], -high[0], -low[0]
    return axes, low, high


@kernel
def interior(
    points: Array, x: float, y: float, yaw: float, half_x: float, half_y: float, radius: float
) -> tuple[float, float, float]:
    """Heights over a `Footprint`.

    Returns:
        The median well inside it, or NaN if too little of that shows; how height changes along its
        x axis, as a covariance; and the share of the points that lie outside it.
    """
    cos, sin = math.cos(yaw), math.sin(yaw)
    inner, count, outside, slope = np.empty(len(points)), 0, 0, 0.0
    mean = points[:, 2].mean()
    for i in range(len(points)):
        dx, dy = points[i, 0] - x, points[i, 1] - y
        over_x, over_y = abs(cos * dx + sin * dy) - half_x, abs(cos * dy - sin * dx) - half_y
        beyond = math.sqrt(max(over_x, 0.0) ** 2 + max(over_y, 0.0) ** 2)
        distance = beyond + min(max(over_x, over_y), 0.0) - radius
        inner[count] = points[i, 2]
        count += distance < -0.015
        outside += distance > 0.008
        slope += (cos * dx + sin * dy) * (points[i, 2] - mean)
    floor = np.median(inner[:count]) if count > 5 else math.nan
    return floor, slope, outside / len(points)
