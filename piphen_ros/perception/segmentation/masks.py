"""Another detector's masks, completed to a segmentation."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception.segmentation import outlines
from piphen_ros.perception.segmentation.grid import sample
from piphen_ros.perception.segmentation.segmenter import Segmentation, collect_instances
from piphen_ros.perception.segmentation.supports import SupportHint, find_supports
from piphen_ros.perception.segmentation.zones import RAISED, SURFACE, classify
from piphen_ros.scene.errors import BadMessage
from piphen_ros.scene.kernel import Floats
from piphen_ros.scene.signals import Frame

_FEWEST_CELLS = 10
_SPILL = np.ones((5, 5), np.uint8)


def from_masks(
    frame: Frame,
    hint: SupportHint | None,
    ignore: NDArray[np.bool_] | None,
    masks: NDArray[np.integer],
    names: Mapping[int, str] | None = None,
) -> Segmentation:
    """Like `segment`, but the objects are given.

    Args:
        frame: Colour and depth.
        hint: As for `segment`.
        ignore: As for `segment`.
        masks: Each pixel's object, or 0 for none, shape (H, W).
        names: The class of each value in `masks`, where it is known.
    """
    if masks.shape != frame.depth.shape:
        raise BadMessage(f"the masks have shape {masks.shape}, but depth has {frame.depth.shape}")
    grid = sample(frame, ignore)
    supports = find_supports(grid, hint)
    zones = classify(grid, supports)
    (height, width), stride = grid.nearness.shape, grid.stride
    values = masks[stride // 2 :: stride, stride // 2 :: stride][:height, :width]
    labels, classes = np.zeros((height, width), np.int32), []
    for value in np.unique(values[values > 0]).tolist():
        own = _without_spill(values == value, grid.nearness)
        raised, bare = (own & (zones.zone == zone) for zone in (RAISED, SURFACE))
        own = raised if raised.sum() > bare.sum() else raised | bare  # Or else it is flat.
        if own.sum() >= _FEWEST_CELLS:
            classes.append((names or {}).get(value, ""))
            labels[own] = len(classes)
    cells = np.ascontiguousarray(np.argwhere(labels), np.int32)
    traced = outlines.trace(labels, len(classes), cells, grid.nearness, zones.zone, grid.camera.fx)
    labels, found = collect_instances(labels, traced.beyond, len(classes) + 1, grid, zones)
    named = (replace(item, name=name) for item, name in zip(found, classes, strict=True))
    return Segmentation(grid, zones, supports, labels, tuple(named))


def _without_spill(mask: NDArray[np.bool_], nearness: Floats) -> NDArray[np.bool_]:
    """Masks run over their objects' outlines: drop the cells well behind the core beside them."""
    core = (cv2.erode(mask.view(np.uint8), _SPILL) > 0) & (nearness > 0)
    furthest = cv2.erode(np.where(core, nearness, np.float32(1e3)), _SPILL, iterations=2)
    return mask & ((furthest == 1e3) | (nearness > 0.97 * furthest))
