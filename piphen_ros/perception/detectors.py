"""The detector protocol, and the two built-in detectors."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception.segmentation.masks import from_masks
from piphen_ros.perception.segmentation.segmenter import Segmentation, segment
from piphen_ros.perception.segmentation.supports import SupportHint
from piphen_ros.scene.signals import Frame


class Detector(Protocol):
    """Says which pixels make up each object. Measuring, naming and tracking follow from that."""

    def detect(
        self, frame: Frame, hint: SupportHint | None, ignore: NDArray[np.bool_] | None
    ) -> Segmentation:
        """Segment a frame. A detector that makes masks returns `from_masks` of them.

        Args:
            frame: Colour and depth.
            hint: Which way is up and where the surfaces are, if the camera's pose is known.
            ignore: The pixels on the robot's own arms, shape (H, W), if any are in view.
        """


class GeometricDetector:
    """The default: unknown objects, from the shape and colour of what stands on a surface."""

    detect = staticmethod(segment)


class MasksDetector:
    """Takes the masks that another program publishes."""

    def detect(
        self, frame: Frame, hint: SupportHint | None, ignore: NDArray[np.bool_] | None
    ) -> Segmentation:
        """The frame's own masks, or no objects if it has none."""
        masks = np.zeros(frame.depth.shape, np.int32) if frame.masks is None else frame.masks
        return from_masks(frame, hint, ignore, masks)
