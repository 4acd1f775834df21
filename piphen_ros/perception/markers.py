"""The markers that PIPHEN prints, and where a colour image shows them.

A marker's frame lies at its centre, with x to the right of the page, y to its top and z out of it.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from piphen_ros.scene.pose import Array
from piphen_ros.scene.signals import Frame, Intrinsics

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
CELLS = 6
"""Across a marker, its black border included."""
ORIGIN, TARGET = 0, 47
"""The ids that mark the map's origin, and calibration's place on the table."""
CARDS = {"left": 48, "right": 49}
"""The id on each arm's card."""
PAGE_SIDE, CARD_SIDE = 0.15, 0.05
"""Of the black square, on a page of its own and on a card [m]."""
TARGET_INSET = 0.105
"""From the table's edge to the target's centre [m]."""
_REACH = 0.85
"""No arm holds its card this far from its own camera [m]."""
_MOST_SHIFT = 4.0
"""An outline that is further than this from the edges has something in its way [pixels]."""


def side_of(id_: int) -> float:
    """How large a marker is printed [m]."""
    return CARD_SIDE if id_ in CARDS.values() else PAGE_SIDE


def pattern(id_: int) -> NDArray[np.bool_]:
    """Which cells are black, from the top left, shape (CELLS, CELLS)."""
    return DICTIONARY.generateImageMarker(id_, CELLS) == 0


def square(side: float) -> Array:
    """A marker's corners in its own frame, clockwise from the top left [m], shape (4, 3)."""
    return np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) * side / 2


def find_markers(frame: Frame) -> dict[int, Array]:
    """Each marker's corners [pixels], shape (4, 2). An id that shows twice is left out."""
    found = outlines(frame)
    ids = [id_ for id_, _ in found]
    return {id_: corners for id_, corners in found if ids.count(id_) == 1}


def outlines(frame: Frame) -> list[tuple[int, Array]]:
    """The id and corners of every marker whose edges are clear, other than teammates' cards."""
    parameters = cv2.aruco.DetectorParameters()
    parameters.errorCorrectionRate = 0  # A wrong marker is worse than none.
    parameters.minMarkerDistanceRate = 0.05  # Or the paper's edge hides the marker on it.
    grey = np.asarray(cv2.cvtColor(np.ascontiguousarray(frame.color), cv2.COLOR_RGB2GRAY), np.uint8)
    quads, found, _ = cv2.aruco.ArucoDetector(DICTIONARY, parameters).detectMarkers(grey)
    ids = [] if found is None else [int(id_) for id_ in found.ravel()]
    markers = []
    for (rough,), id_ in zip(quads, ids, strict=True):
        corners = _sharpened(grey, _sharpened(grey, rough.astype(float)))
        if np.abs(corners - rough).max() < _MOST_SHIFT and not _foreign(id_, corners, frame.camera):
            markers.append((id_, corners))
    return markers


def _foreign(id_: int, corners: Array, camera: Intrinsics) -> bool:
    """Whether it is a card on another robot's arm, which has the same id as our own."""
    is_card = id_ in CARDS.values()
    return is_card and bool(np.linalg.norm(pose_from(corners, CARD_SIDE, camera)[:3, 3]) > _REACH)


def pose_from(corners: Array, side: float, camera: Intrinsics) -> Array:
    """A marker of a known side [m] in the optical frame, shape (4, 4)."""
    points, matrix, straight = square(side), camera.matrix(), np.zeros(4)
    _, turn, shift = cv2.solvePnP(points, corners, matrix, straight, flags=cv2.SOLVEPNP_SQPNP)
    turn, shift = cv2.solvePnPRefineLM(points, corners, matrix, straight, turn, shift)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    return pose


def _sharpened(grey: NDArray[np.uint8], corners: Array) -> Array:
    """Corners where lines along the four edges meet.

    Blur rounds a corner off, which shrinks a small marker by several percent and so moves it
    away. It leaves the amount of black across an edge as it was, and that places the edge.
    """
    center, lines = corners.mean(0), []
    for start, end in zip(corners, np.roll(corners, -1, 0), strict=True):
        along = (end - start) / np.linalg.norm(end - start)
        out = np.array([along[1], -along[0]])
        reach = np.clip(0.7 * (start - center) @ out / (CELLS / 2), 1.5, 5)
        shares, offsets = np.linspace(0.15, 0.85, 24), np.linspace(-reach, reach, 21)
        points = (start + shares[:, None] * (end - start))[:, None] + offsets[:, None] * out
        profiles = map_coordinates(grey, points.T[::-1], float, order=1, mode="nearest").T
        # A small marker's next cell, or what lies beyond its margin, must not count.
        profiles[:, 10::-1] = np.minimum.accumulate(profiles[:, 10::-1], axis=1)
        profiles[:, 10:] = np.maximum.accumulate(profiles[:, 10:], axis=1)
        black, white = np.median(profiles[:, 0]), np.median(profiles[:, -1])
        darkness = (white - profiles) / max(white - black, 1)
        edge = np.asarray(np.trapezoid(darkness, offsets))
        astray = np.abs(edge - np.median(edge))
        clear = astray <= 3 * np.median(astray) + 0.1  # A finger may cover part of the margin.
        slope, first = np.polyfit(shares[clear], edge[clear], 1)
        a, b = start + (first - reach) * out, end + (slope + first - reach) * out
        lines.append(np.cross([*a, 1], [*b, 1]))
    meetings = np.cross(np.roll(lines, 1, 0), lines)
    return meetings[:, :2] / meetings[:, 2:]
