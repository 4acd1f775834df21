"""Replace the detector with one of your own: here, whatever is red.

To use it on a robot, register the class as an entry point in the group `piphen.detectors`, and
name it in the fleet file.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.perception.pipeline import perceive
from piphen_ros.perception.segmentation.masks import from_masks
from piphen_ros.perception.segmentation.segmenter import Segmentation
from piphen_ros.perception.segmentation.supports import SupportHint
from piphen_ros.scene.signals import Frame
from piphen_ros.simulation.stage import Stage


class RedThings:
    """Each red blob is an object."""

    def detect(
        self, frame: Frame, hint: SupportHint | None, ignore: NDArray[np.bool_] | None
    ) -> Segmentation:
        """Make masks, and let PIPHEN find the table and measure them."""
        red = frame.color[..., 0] > 3.0 * frame.color[..., 1]
        _, masks = cv2.connectedComponents(red.astype(np.uint8))
        return from_masks(frame, hint, ignore, masks)


stage = Stage(demo_fleet(robots=1, seed=0))
for item in perceive(RedThings(), stage.simulator.capture("robot1")).objects:
    print(f"{item.name}, {100 * item.size[0]:.0f} cm long")
stage.close()
