"""Printed ArUco markers, as landmarks."""

from collections.abc import Collection

import cv2
import numpy as np

from piphen_ros.scene.pose import Array
from piphen_ros.scene.signals import Frame

DICTIONARY = cv2.aruco.DICT_4X4_50
PERIOD = 0.5
"""Markers are looked for this often, which is enough against drift [s]."""


class Fiducials:
    """Finds the listed markers. Depth gives their distance, so their printed size is free."""

    def __init__(self, ids: Collection[int]) -> None:
        self._ids, self._last = ids, -np.inf
        parameters = cv2.aruco.DetectorParameters()
        parameters.errorCorrectionRate = 0  # A wrong marker is worse than none.
        dictionary = cv2.aruco.getPredefinedDictionary(DICTIONARY)
        self._detector = cv2.aruco.ArucoDetector(dictionary, parameters)

    def find(self, frame: Frame, camera: Array) -> dict[int, tuple[float, float]]:
        """Each marker's centre, seen from above, in the frame that `camera` (4, 4) is given in."""
        if not self._ids or 0 <= frame.stamp - self._last < PERIOD:
            return {}
        self._last = frame.stamp
        outlines, ids, _ = self._detector.detectMarkers(np.ascontiguousarray(frame.color))
        found = {}
        for outline, id_ in zip(outlines, [] if ids is None else ids.ravel().tolist(), strict=True):
            a, b, c, d = np.column_stack([outline[0], np.ones(4)])
            center = np.cross(np.cross(a, c), np.cross(b, d))  # Where the diagonals meet.
            column, row = np.rint(center[:2] / center[2]).astype(int)
            patch = frame.depth[row - 2 : row + 3, column - 2 : column + 3]
            if id_ in self._ids and np.count_nonzero(patch) > 12:
                ray = np.linalg.solve(frame.camera.matrix(), center / center[2])
                x, y, _ = camera[:3] @ (*ray * np.median(patch[patch > 0]), 1)
                found[int(id_)] = float(x), float(y)
        return found
