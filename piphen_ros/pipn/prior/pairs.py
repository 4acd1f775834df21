"""The search for neighbours, which keeps both the prior and the network's graph sparse."""

import numpy as np

from piphen_ros.scene.kernel import Indices, kernel
from piphen_ros.scene.pose import Array


@kernel
def neighbours(centres: Array, reaches: Array) -> Indices:
    """The pairs of spheres that overlap, found by a sweep along x.

    Args:
        centres: [m], shape (N, 3).
        reaches: Their radii [m], shape (N,).

    Returns:
        Rows i, j with i < j, shape (E, 2). They are sorted, so no direction is favoured.
    """
    count = len(reaches)
    starts = np.empty(count)
    for i in range(count):
        starts[i] = centres[i, 0] - reaches[i]
    order = starts.argsort()
    keys = [0.0][:0]
    for rank in range(count):
        i = order[rank]
        x, y, z, reach = centres[i, 0], centres[i, 1], centres[i, 2], reaches[i]
        for later in range(rank + 1, count):
            j = order[later]
            if starts[j] > x + reach:
                break
            apart = (centres[j, 0] - x) ** 2 + (centres[j, 1] - y) ** 2 + (centres[j, 2] - z) ** 2
            if apart < (reach + reaches[j]) ** 2:
                keys.append(float(min(i, j) * count + max(i, j)))
    pairs = np.empty((len(keys), 2), np.int32)
    for row, found in enumerate(np.array(keys).argsort()):
        pairs[row, 0], pairs[row, 1] = divmod(int(keys[found]), count)
    return pairs
