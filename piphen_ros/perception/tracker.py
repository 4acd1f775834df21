"""A robot's memory of objects: what it saw, what teammates say, and what it saw gone."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from piphen_ros.scene.footprint import signed_distances
from piphen_ros.scene.graph import MAX_OBJECTS, Absence, SemanticGraph
from piphen_ros.scene.matching import match, same_place
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.plugins import Predictor
from piphen_ros.scene.pose import Pose2, vec3, wrap
from piphen_ros.scene.signals import RELIEF_CELL, RELIEF_SIDE, UNSEEN, Sighting

CONFIRMED = 0.7
"""Confidence from which a track is shared. It takes two sightings."""
_CREEP = 0.008
"""Between two sightings a resting object, or the map under it, may shift this far [m]."""
_CELLS = (np.mgrid[:RELIEF_SIDE, :RELIEF_SIDE].T - (RELIEF_SIDE - 1) / 2) * RELIEF_CELL


class Tracker:
    """Gives detections lasting identities. An object goes when its place is seen empty."""

    def __init__(self, robot: str, predictor: Predictor) -> None:
        self._ids = (f"{robot}/{number}" for number in count(1))
        self._predictor = predictor
        self._tracks: dict[str, SceneObject] = {}
        self._hearsay: dict[str, list[SceneObject]] = {}
        self._refuted: dict[str, float] = {}
        self._misses: Counter[str] = Counter()
        self._removed: tuple[SceneObject, float] | None = None
        self._stamp = 0.0

    @property
    def objects(self) -> list[SceneObject]:
        """What this robot has itself seen and believes is still there."""
        return [item for item in self._tracks.values() if item.confidence >= CONFIRMED]

    @property
    def known(self) -> list[SceneObject]:
        """The same, plus what only teammates have seen."""
        known = self.objects
        for item in self._heard():
            if not any(same_place(item, other) for other in known):
                known.append(item)
        return known

    @property
    def absences(self) -> tuple[Absence, ...]:
        """Teammates' objects that this robot saw gone."""
        return tuple(map(Absence._make, self._refuted.items()))

    def hear(self, graph: SemanticGraph) -> None:
        """Take in a teammate's graph."""
        self._hearsay[graph.source] = graph.resting
        claims = {(item.id, item.last_seen) for items in self._hearsay.values() for item in items}
        self._refuted = {id_: seen for id_, seen in self._refuted.items() if (id_, seen) in claims}
        self._refute_removed()
        for absence in graph.absences:
            if (item := self._tracks.get(absence.id)) and item.last_seen <= absence.last_seen:
                del self._tracks[absence.id]

    def remove(self, item: SceneObject) -> None:
        """Note that this robot has taken an object away, or has looked closely and not found it."""
        self._tracks = {i: o for i, o in self._tracks.items() if not same_place(item, o)}
        self._removed = item, self._stamp
        self._refute_removed()

    def put(self, item: SceneObject) -> None:
        """Note where this robot has let go of an object, until the camera says better."""
        self._tracks[item.id] = replace(item, position_sigma=0.02, velocity=(0.0, 0.0, 0.0))

    def update(
        self, sighting: Sighting, pose: Pose2, sigma: float, trusted: Callable[[SceneObject], bool]
    ) -> None:
        """Take in one frame.

        Args:
            sighting: In base_link.
            pose: Of base_link in the map when the frame was taken.
            sigma: Standard deviation of that position [m].
            trusted: Whether a detection, in the map frame, can be an object at all.
        """
        elapsed, self._stamp = max(sighting.stamp - self._stamp, 0.0), sighting.stamp
        tracks = self._predictor.predict(list(self._tracks.values()), elapsed)
        self._tracks = {item.id: item for item in tracks}
        seen = [
            replace(item, position_sigma=math.hypot(item.position_sigma, sigma))
            for item in filter(trusted, (item.moved(pose) for item in sighting.objects))
        ]
        pairs = match(seen, tracks)
        for index, item in enumerate(seen):
            if track := pairs.get(index):
                self._tracks[track.id] = _blend(track, item, sighting.stamp)
                del self._misses[track.id]
            elif len(self._tracks) < MAX_OBJECTS:
                new = replace(item, id=next(self._ids), confidence=0.5, last_seen=sighting.stamp)
                self._tracks[new.id] = new

        matched = {track.id for track in pairs.values()}
        unseen = [item for item in tracks if item.id not in matched]
        for item in unseen:
            if item.confidence < CONFIRMED and sighting.stamp - item.last_seen > 2.0:
                del self._tracks[item.id]
        unseen += [o for o in self._heard() if not any(same_place(o, item) for item in seen)]
        self._forget(_gone(unseen, seen, sighting, pose))

    def _forget(self, gone: Sequence[SceneObject]) -> None:
        """Drop what two frames in a row show to be gone."""
        self._misses = Counter({item.id: self._misses[item.id] + 1 for item in gone})
        for item in gone:
            if self._misses[item.id] >= 2 and self._tracks.pop(item.id, None) is None:
                self._refuted[item.id] = item.last_seen

    def _refute_removed(self) -> None:
        """Also covers the teammates' sightings that were still on their way at the time."""
        if self._removed and self._stamp < self._removed[1] + 1.0:
            stale = (item for item in self._heard() if same_place(self._removed[0], item))
            self._refuted |= {item.id: item.last_seen for item in stale}

    def _heard(self) -> Iterable[SceneObject]:
        heard = (item for items in self._hearsay.values() for item in items)
        return [item for item in heard if self._refuted.get(item.id) != item.last_seen]


def _blend(track: SceneObject, seen: SceneObject, stamp: float) -> SceneObject:
    """A Kalman step for a resting object; a jump, with a velocity, for one that moved."""
    if seen.label == UNKNOWN and track.label != UNKNOWN:
        return track  # A poor view of a known object says nothing new.
    elapsed = stamp - track.last_seen
    prior = track.position_sigma**2 + _CREEP**2 * min(elapsed, 1.0)
    spread = prior + seen.position_sigma**2
    shift = np.subtract(seen.position, track.position)
    moved = track.distance(seen.position) > 0.005 + 3 * math.sqrt(spread)
    gain = 1.0 if moved or track.label != seen.label else prior / spread
    velocity = track.velocity + shift / elapsed if moved and 0 < elapsed < 0.5 else track.velocity
    turn = wrap(seen.yaw - track.yaw, math.pi)
    # Which end is which only shows from close by.
    yaw = seen.yaw - (1 - gain) * turn if seen.position_sigma < 0.008 else track.yaw + gain * turn
    return replace(
        seen,
        id=track.id,
        position=vec3(track.position + gain * shift),
        size=vec3(track.size + gain * np.subtract(seen.size, track.size)),
        cavity=track.cavity + gain * (seen.cavity - track.cavity),
        yaw=wrap(yaw),
        velocity=vec3(velocity),
        position_sigma=math.sqrt(gain) * seen.position_sigma,
        confidence=min(0.99, (1 + track.confidence) / 2),
        last_seen=stamp,
    )


def _gone(
    items: Sequence[SceneObject], seen: Sequence[SceneObject], sighting: Sighting, pose: Pose2
) -> list[SceneObject]:
    """Those items whose place is in plain view and bare, or taken by something else."""
    to_base = pose.inverse()
    return [
        item
        for item in items
        if _bare(item.moved(to_base), sighting) or any(_displaces(other, item) for other in seen)
    ]


def _bare(item: SceneObject, sighting: Sighting) -> bool:
    """Whether most of an object's place in base_link was seen, with nothing up to its middle."""
    outline = item.footprint
    slack = 0.005 + 0.008 * (outline.x**2 + outline.y**2)
    ceiling = 1000 * (item.position[2] - sighting.surface_height)
    row, column = (int(axis / RELIEF_CELL + RELIEF_SIDE / 2) for axis in (outline.y, outline.x))
    reach = int((outline.extent + slack) / RELIEF_CELL) + 1
    if not reach <= min(row, column) <= max(row, column) < RELIEF_SIDE - reach:
        return False
    window = np.s_[row - reach : row + reach + 1, column - reach : column + reach + 1]
    patch = sighting.relief[window]
    if not (patch < ceiling).any():
        return False
    # What rises where a neighbour was detected is that neighbour.
    others = [
        o.footprint for o in sighting.objects if o.color != item.color and not o.carries(item)
    ]
    distances, _ = signed_distances([outline, *others], _CELLS[window])
    own = (distances[..., 0] < slack) & (distances[..., 1:] > RELIEF_CELL).all(-1)
    seen = patch[own & (patch != UNSEEN)]
    return len(seen) > 0.75 * own.sum() and seen.max() < ceiling


def _displaces(seen: SceneObject, item: SceneObject) -> bool:
    """Whether the two cannot both be there."""
    if seen.label == UNKNOWN or (seen.carries(item) and item.bottom > seen.bottom + 0.004):
        return False
    stacked = item.carries(seen) and item.label != UNKNOWN and seen.bottom > item.bottom + 0.004
    return not stacked and seen.footprint.distance(*item.position[:2]) < 0 < item.top - seen.bottom
