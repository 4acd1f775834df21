"""The shape and colour of a region, from its sums."""

import math

import numpy as np

from piphen_ros.perception.segmentation import regions as r
from piphen_ros.scene.kernel import Floats, kernel
from piphen_ros.scene.pose import Array

(
    SIZE, HIGHEST, LOWEST, FLATNESS, UPWARDNESS, LEVELNESS, CURVATURE, THICKNESS, NARROWEST,
    WIDEST, MEAN_WIDTH, OFF_AXIS, SOLIDITY, SHADING, MOTTLING, FOOTING, EXPOSURE,
) = range(17)  # fmt: skip
TRAITS = 17
"""The columns above do not depend on where a region stands or how it is turned. These do."""
CENTER, FACING, AXIS, RADIUS = 17, 20, 23, 25
COLUMNS = 26


@kernel
def soften(value: float, scale: float) -> float:
    """Squeeze a value into (-1, 1), keeping most detail within `scale` of zero."""
    return value / (abs(value) + scale)


@kernel
def spread_along(sums: Array, row: int, a: float, b: float, c: float) -> float:
    """The standard deviation of a region's points along a unit vector [m]."""
    xx, xy, xz = sums[row, r.PP], sums[row, r.PP + 1], sums[row, r.PP + 2]
    yy, yz, zz = sums[row, r.PP + 3], sums[row, r.PP + 4], sums[row, r.PP + 5]
    square = a * a * xx + b * b * yy + c * c * zz + 2 * (a * b * xy + a * c * xz + b * c * yz)
    mean = a * sums[row, r.P] + b * sums[row, r.P + 1] + c * sums[row, r.P + 2]
    share = 1 / sums[row, r.COUNT]
    return math.sqrt(max(square * share - (mean * share) ** 2, 0.0))


@kernel
def profile(sums: Array, reach: Floats) -> Floats:
    """Describe every region, shape (R, COLUMNS)."""
    out = np.empty((len(sums), COLUMNS), np.float32)
    for i in range(len(sums)):
        share = 1 / sums[i, r.COUNT]
        _surface(sums, i, out)
        _axis(sums, i, out)
        _extent(reach, i, sums[i, r.COUNT], out)
        bright, red, yellow = sums[i, r.TINT], sums[i, r.TINT + 1], sums[i, r.TINT + 2]
        shading = sums[i, r.TINT_SQUARED] * share - (bright * share) ** 2
        mottling = sums[i, r.TINT_SQUARED + 1] * share - (red**2 + yellow**2) * share**2
        out[i, SHADING] = math.sqrt(max(shading, 0.0))
        out[i, MOTTLING] = math.sqrt(max(mottling, 0.0))
        out[i, SIZE] = soften(math.sqrt(sums[i, r.AREA]), 0.04)
        out[i, FOOTING] = soften(sums[i, r.FOOT] * math.sqrt(share), 0.5)
        out[i, EXPOSURE] = soften(sums[i, r.OUTLINE] * math.sqrt(share), 3.0)
    return out


@kernel
def _surface(sums: Array, i: int, out: Floats) -> None:
    share = 1 / sums[i, r.COUNT]
    x, y, z = sums[i, r.P] * share, sums[i, r.P + 1] * share, sums[i, r.P + 2] * share
    a, b, c = sums[i, r.N] * share, sums[i, r.N + 1] * share, sums[i, r.N + 2] * share
    length = math.sqrt(a * a + b * b + c * c) + 1e-9
    scatter = (
        (sums[i, r.PP] + sums[i, r.PP + 3] + sums[i, r.PP + 5]) * share - x * x - y * y - z * z
    )
    # Normals that fan out with position belong to a convex surface.
    fanning = sums[i, r.NP] * share - a * x - b * y - c * z
    a, b, c = a / length, b / length, c / length
    out[i, CENTER], out[i, CENTER + 1], out[i, CENTER + 2] = x, y, z
    out[i, FACING], out[i, FACING + 1], out[i, FACING + 2] = a, b, c
    out[i, FLATNESS], out[i, UPWARDNESS] = soften(1 - length, 0.08), c
    out[i, LEVELNESS] = sums[i, r.NN + 5] * share
    out[i, CURVATURE] = soften(fanning / (scatter + 1e-5), 8.0)
    out[i, THICKNESS] = soften(spread_along(sums, i, a, b, c), 0.004)


@kernel
def _axis(sums: Array, i: int, out: Floats) -> None:
    """Fit the upright axis that the normals pass closest to, as they do on a cup or a bowl."""
    share = 1 / sums[i, r.COUNT]
    x, y = sums[i, r.P] * share, sums[i, r.P + 1] * share
    aa, ab, bb = sums[i, r.NN] * share, sums[i, r.NN + 1] * share, sums[i, r.NN + 3] * share
    ma, mb = sums[i, r.TWIST] * share, sums[i, r.TWIST + 1] * share
    # A small ridge draws the axis to the centre where the normals do not fix it.
    ridge = 2e-3
    for_y, for_x = ma + ridge * y, ridge * x - mb
    determinant = (aa + ridge) * (bb + ridge) - ab * ab
    axis_x = ((aa + ridge) * for_x + ab * for_y) / determinant
    axis_y = ((bb + ridge) * for_y + ab * for_x) / determinant
    miss = sums[i, r.TWIST + 2] * share - 2 * (ma * axis_y - mb * axis_x)
    miss += aa * axis_y**2 - 2 * ab * axis_x * axis_y + bb * axis_x**2
    square = (sums[i, r.PP] + sums[i, r.PP + 3]) * share - 2 * (x * axis_x + y * axis_y)
    out[i, OFF_AXIS] = soften(math.sqrt(max(miss, 0.0) / (aa + bb + 0.02)), 0.012)
    out[i, AXIS], out[i, AXIS + 1] = axis_x, axis_y
    out[i, RADIUS] = math.sqrt(max(square + axis_x**2 + axis_y**2, 0.0))


@kernel
def _extent(reach: Floats, i: int, cells: float, out: Floats) -> None:
    narrowest, widest, total = 1e6, 0.0, 0.0
    for k in range(r.HEADINGS // 2):
        width = reach[i, k] + reach[i, k + r.HEADINGS // 2]
        narrowest, widest, total = min(narrowest, width), max(widest, width), total + width
    out[i, NARROWEST], out[i, WIDEST] = soften(narrowest, 0.08), soften(widest, 0.15)
    out[i, MEAN_WIDTH] = soften(2 * total / r.HEADINGS, 0.15)
    out[i, HIGHEST] = soften(reach[i, r.TOP], 0.08)
    out[i, LOWEST] = soften(-reach[i, r.BOTTOM], 0.03)
    # The octagon around it in the image is its bounding box less four corners.
    octagon = (reach[i, r.IMAGE] + reach[i, r.IMAGE + 4] + 1) * (
        reach[i, r.IMAGE + 2] + reach[i, r.IMAGE + 6] + 1
    )
    for k in range(0, r.CORNERS, 2):
        corner = reach[i, r.IMAGE + k] + reach[i, r.IMAGE + (k + 2) % r.CORNERS]
        octagon -= (corner - reach[i, r.IMAGE + k + 1]) ** 2 / 2
    out[i, SOLIDITY] = cells / max(octagon, cells)
