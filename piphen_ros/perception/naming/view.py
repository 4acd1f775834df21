"""One object as one frame shows it."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from piphen_ros.scene.errors import PiphenError

_MARGIN = 1.15
"""The side of a crop, over the longer side of the object."""
_GAP = np.ones((5, 5), np.uint8)


class BadView(PiphenError):
    """Arrays do not make up a view of an object."""


@dataclass(frozen=True, eq=False)
class View:
    """A crop around one object, and its points.

    Attributes:
        color: RGB, shape (H, W, 3).
        mask: The object's pixels, shape (H, W). Gaps of up to 4 pixels count as filled.
        points: In any frame whose z is up [m], shape (N, 3). N need not match the mask.

    Raises:
        BadView: If an array has the wrong shape or type, or the mask is empty.
    """

    color: NDArray[np.uint8]
    mask: NDArray[np.bool_]
    points: NDArray[np.floating[Any]]

    def __post_init__(self) -> None:
        color, mask, points = self.color, self.mask, self.points
        if color.dtype != np.uint8 or color.shape[2:] != (3,):
            raise BadView(f"the image is {color.dtype} {color.shape}; give uint8 (H, W, 3)")
        if mask.dtype != bool or mask.shape != color.shape[:2]:
            raise BadView(f"the mask is {mask.dtype} {mask.shape}; give bool {color.shape[:2]}")
        if not mask.any():
            raise BadView("the mask is empty; mark the object's pixels")
        if points.dtype.kind != "f" or points.shape[1:] != (3,):
            raise BadView(f"the points are {points.dtype} {points.shape}; give float (N, 3)")
        if not np.isfinite(points).all():
            raise BadView("some points are not finite; leave them out")

    @classmethod
    def from_mask(cls, image: NDArray[np.uint8], mask: NDArray[Any], points: NDArray[Any]) -> Self:
        """Copy an object out of a full image, given a mask of the same size."""
        if mask.ndim != 2 or mask.shape != image.shape[:2]:
            raise BadView(f"the mask is {mask.shape}; give one of the image's {image.shape[:2]}")
        rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
        return cls.from_pixels(image, rows, columns, points)

    @classmethod
    def from_pixels(
        cls,
        image: NDArray[np.uint8],
        rows: NDArray[np.integer[Any]],
        columns: NDArray[np.integer[Any]],
        points: NDArray[Any],
    ) -> Self:
        """Copy an object out of a full image, given its pixels: all, or down to every fourth."""
        if not len(rows) or rows.shape != columns.shape:
            raise BadView(f"{len(rows)} rows and {len(columns)} columns; mark the object's pixels")
        top, bottom = int(rows.min()), int(rows.max()) + 1
        left, right = int(columns.min()), int(columns.max()) + 1
        if min(top, left) < 0 or bottom > image.shape[0] or right > image.shape[1]:
            raise BadView(f"some pixels lie outside the image; keep within {image.shape[:2]}")
        x, y, side = _square(left, top, right - left, bottom - top)
        color = image[max(y, 0) : y + side, max(x, 0) : x + side].copy()
        mask = np.zeros(color.shape[:2], bool)
        mask[rows - max(y, 0), columns - max(x, 0)] = True
        return cls(color, mask, np.array(points, np.float32))

    @property
    def area(self) -> int:
        """How many pixels the object covers."""
        return cv2.countNonZero(self._filled())

    def _filled(self) -> NDArray[np.uint8]:
        return np.asarray(cv2.morphologyEx(self.mask.astype(np.uint8), cv2.MORPH_CLOSE, _GAP))

    def square(self, side: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """The object centred in a square: RGB, and the share of each pixel that it covers."""
        x, y, span = _square(*cv2.boundingRect(self.mask.astype(np.uint8)))
        shift = np.array([[1, 0, -x], [0, 1, -y]], np.float32)
        color = cv2.warpAffine(self.color, shift, (span, span), borderMode=cv2.BORDER_REPLICATE)
        mask = cv2.warpAffine(self._filled().astype(np.float32), shift, (span, span))
        method = cv2.INTER_AREA if span > side else cv2.INTER_CUBIC
        return (
            np.asarray(cv2.resize(color, (side, side), interpolation=method), np.uint8),
            np.asarray(cv2.resize(mask, (side, side), interpolation=method), np.float32).clip(0, 1),
        )


def _square(left: int, top: int, width: int, height: int) -> tuple[int, int, int]:
    """The left, top and side of the crop around a rectangle [pixels]."""
    side = int(_MARGIN * max(width, height))
    return left - (side - width) // 2, top - (side - height) // 2, side
