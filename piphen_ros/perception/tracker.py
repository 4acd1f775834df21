"""A robot's memory of objects: what it saw, what teammates say, and what it saw gone."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from piphen_ros.perception.absence import gone, hides
from piphen_ros.perception.blending import Glimpses, blend, contradicts, reseated
from piphen_ros.perception.identities import Identities
from piphen_ros.perception.strays import HasLeft, Strays
from piphen_ros.scene.circles import overlapping
from piphen_ros.scene.forecast import Outlook
from piphen_ros.scene.graph import MAX_OBJECTS, Absence, SemanticGraph
from piphen_ros.scene.matching import catchment, match, same_place
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.plugins import Predictor
from piphen_ros.scene.pose import Pose2, Vec3, vec3
from piphen_ros.scene.signals import Features, Sighting

CONFIRMED = 0.7
"""Confidence from which a track is shared. It takes two sightings, or four of a part."""
_DOUBTS, _CLEAR_VIEW = 12, 4
"""So many views overturn a track if they are cut off. A clear one counts for several."""
_FLAT = 0.005
_FLEETING = 60.0
"""A track that is not confirmed, and is not seen for this long, is dropped [s]."""
BLIND_MEMORY = 10.0
"""A robot vouches for its objects for this long after its last frame [s]."""
_FALLEN = 0.25
"""No surface is this low, so a track that is forecast below it has left them all [m]."""


class _View(NamedTuple):
    camera: Vec3
    sigma: float
    grounded: bool
    """Whether the surface itself was seen."""


class Tracker:
    """Gives detections lasting identities. An object goes when its place is seen empty.

    Attributes:
        depth: Whether the robot's camera has it. One without can miss what is in plain view.
    """

    def __init__(self, robot: str, predictor: Predictor, *, depth: bool = True) -> None:
        self.depth = depth
        self._ids = (f"{robot}/{number}" for number in count(1))
        self._predictor = predictor
        self._tracks: dict[str, SceneObject] = {}
        self._glimpses: dict[str, Glimpses] = {}
        self._doubts: Counter[str] = Counter()
        self._identities = Identities()
        self._strays = Strays()
        self._hearsay: dict[str, list[SceneObject]] = {}
        self._hearsay_stamps: dict[str, float] = {}
        self._refuted: dict[str, float] = {}
        self._misses: Counter[str] = Counter()
        self._removed: tuple[Sequence[SceneObject], float] = (), 0.0
        self._stamp = 0.0

    @property
    def confirmed(self) -> list[SceneObject]:
        """What this robot has itself seen and believes is still there, with sigmas as measured."""
        return [item for item in self._tracks.values() if item.confidence >= CONFIRMED]

    @property
    def objects(self) -> list[SceneObject]:
        """The same, with the forecast's sigma for those that have moved unseen."""
        return [self._strays.widened(item) for item in self.confirmed]

    @property
    def known(self) -> list[SceneObject]:
        """The same, plus what only teammates have seen."""
        own = self.objects
        items = [*own, *self._heard()]
        circles, repeats = [catchment(item) for item in items], set()
        for number, earlier in overlapping(circles[len(own) :], circles):
            later = number + len(own)
            pending = earlier < later and not (later in repeats or earlier in repeats)
            if pending and same_place(items[later], items[earlier]):
                repeats.add(later)
        return [item for index, item in enumerate(items) if index not in repeats]

    @property
    def absences(self) -> tuple[Absence, ...]:
        """Teammates' objects that this robot saw gone."""
        return tuple(map(Absence._make, self._refuted.items()))

    def features(self, id_: str) -> Features | None:
        """The appearance and shape of one of this robot's objects, once it has been described."""
        return self._identities.features(id_)

    def track_of(self, stamp: float, index: int) -> str | None:
        """The id that an object of a recent sighting was given, if it was taken for one."""
        return self._identities.assigned(stamp, index)

    def missed(self, mate: str) -> list[tuple[SceneObject, float]]:
        """A teammate's objects that this robot saw gone, with their ages in its last graph [s]."""
        absent = (item for item in self._hearsay.get(mate, ()) if item.id in self._refuted)
        return [(item, self._hearsay_stamps[mate] - item.last_seen) for item in absent]

    def expect(self, outlook: Outlook) -> None:
        """Take in the forecast that followed the newest frame."""
        self._strays.expect(outlook)

    def hear(self, graph: SemanticGraph) -> None:
        """Take in a teammate's graph."""
        self._hearsay[graph.source] = graph.resting
        self._hearsay_stamps[graph.source] = graph.stamp
        claims = {(item.id, item.last_seen) for items in self._hearsay.values() for item in items}
        self._refuted = {id_: seen for id_, seen in self._refuted.items() if (id_, seen) in claims}
        self._refute_removed()
        for absence in graph.absences:
            if (item := self._tracks.get(absence.id)) and item.last_seen <= absence.last_seen:
                self._identities.lose(self._tracks.pop(absence.id))

    def adopt(self, items: Iterable[SceneObject]) -> list[SceneObject]:
        """Known objects that this robot is about to carry off unseen: each once, as its own.

        One that is too hidden for it to name is taken as a teammate describes it.
        """
        adopted: list[SceneObject] = []
        for item in sorted(items, key=lambda item: item.label == UNKNOWN):
            named = (o for o in self._heard() if o.label != UNKNOWN and same_place(o, item))
            best = next(named, item) if item.label == UNKNOWN else item
            if not _among(best, adopted):
                id_ = item.id if item.id in self._tracks else next(self._ids)
                adopted.append(replace(best, id=id_, last_seen=self._stamp))
        return adopted

    def remove(self, *items: SceneObject) -> None:
        """Note that this robot has taken objects away, or has looked closely and not found them."""
        self._tracks = {i: o for i, o in self._tracks.items() if not _among(o, items)}
        self._removed = items, self._stamp
        self._refute_removed()

    def age(self, blind: float) -> None:
        """Note how long ago the last frame was taken [s]. A blind robot's objects age out."""
        while blind > BLIND_MEMORY and self._tracks:
            self._identities.lose(self._tracks.popitem()[1])

    def put(self, item: SceneObject) -> None:
        """Note where this robot has let go of an object, until the camera says better."""
        self._tracks[item.id] = replace(item, position_sigma=0.02, velocity=(0.0, 0.0, 0.0))
        self._strays.settle(item.id)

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
        self._advance(sighting.stamp)
        placed = (
            replace(item.moved(pose), position_sigma=math.hypot(item.position_sigma, sigma))
            for item in sighting.objects
        )
        dishes = [item for item in self.confirmed if item.cavity and item.whole]
        detections = {i: reseated(item, dishes) for i, item in enumerate(placed) if trusted(item)}
        seen = list(detections.values())
        view = _View(vec3(pose.apply(sighting.camera)), sigma, bool(sighting.surface_height))

        def has_left(track: SceneObject, heir: SceneObject) -> bool:
            return hides(heir, track, view.camera) or bool(gone([track], seen, sighting, pose))

        pairs = self._pair(seen, has_left)
        for number, (index, item) in enumerate(detections.items()):
            if track := self._absorb(item, pairs.get(number), view):
                self._identities.note(track, sighting.features.get(index))
                self._identities.assign(sighting.stamp, index, track.id)

        fresh = [item for item in self._tracks.values() if item.last_seen == self._stamp]
        unseen = [item for item in self._tracks.values() if item.last_seen != self._stamp]
        for item in unseen:
            fleeting = item.confidence < CONFIRMED and self._stamp - item.last_seen > _FLEETING
            doubled = not item.whole and any(_supersedes(other, item) for other in fresh)
            if fleeting or doubled:
                del self._tracks[item.id]
        unseen = [o for o in unseen if o.id in self._tracks and not self._strays.elusive(o)]
        missed = gone(list(self._heard()), seen, sighting, pose)
        missed = [o for o in missed if not _among(o, seen)]
        self._forget([*gone(unseen, seen, sighting, pose), *missed])
        self._glimpses = {i: views for i, views in self._glimpses.items() if i in self._tracks}
        self._doubts = Counter({i: n for i, n in self._doubts.items() if i in self._tracks})
        self._strays.keep(self._tracks)
        for new, old in self._identities.reunite(self._tracks).items():
            self._tracks[old] = replace(self._tracks.pop(new), id=old)

    def _advance(self, stamp: float) -> None:
        """Move the tracks on to a frame's stamp."""
        before = list(self._tracks.values())
        after = self._predictor.predict(before, self._stamp, stamp)
        self._tracks, self._stamp = {item.id: item for item in after}, stamp
        self._strays.advance(before, after, stamp)
        for item in after:
            if self._strays.moving(item) and item.position[2] < _FALLEN:
                self._identities.lose(self._tracks.pop(item.id))

    def _pair(self, seen: Sequence[SceneObject], has_left: HasLeft) -> dict[int, SceneObject]:
        """The track of each detection that has one: first by place, and then by motion."""
        tracks = list(self._tracks.values())
        pairs = match(seen, tracks)
        taken = {track.id for track in pairs.values()}
        new = {
            number: item
            for number, item in enumerate(seen)
            if number not in pairs and not any(same_place(item, track) for track in tracks)
        }
        missing = [track for track in tracks if track.id not in taken]
        return pairs | self._strays.recapture(new, missing, self._stamp, has_left)

    def _absorb(
        self, seen: SceneObject, track: SceneObject | None, view: _View
    ) -> SceneObject | None:
        """Update a detection's track, or start one unless it is a piece of a known object."""
        if track is None:
            piece = not seen.whole and any(same_place(seen, o) for o in self._tracks.values())
            if piece or len(self._tracks) >= MAX_OBJECTS:
                return None
            track = replace(seen, id=next(self._ids), confidence=0.5, last_seen=self._stamp)
            self._glimpses[track.id] = Glimpses(seen, view.camera)
        elif stray := self._strays.glimpsed(track, seen):
            track = stray
        elif not (track.whole or seen.whole):
            glimpses = self._glimpses.setdefault(track.id, Glimpses(track, view.camera))
            # Without a surface to judge by, only a new angle tells an object from the furniture.
            if glimpses.add(seen, view.camera) or view.grounded:
                track = blend(track, glimpses.typical(), self._stamp, view.sigma)
        elif contradicts(track, seen):
            self._doubts[track.id] += _CLEAR_VIEW if seen.confidence == 1 else seen.label != UNKNOWN
            if self._doubts[track.id] >= _DOUBTS:  # It has toppled, or been exchanged.
                track = replace(seen, id=track.id, confidence=CONFIRMED, last_seen=self._stamp)
        else:
            del self._doubts[track.id]
            track = blend(track, seen, self._stamp, view.sigma, moving=self._strays.moving(track))
        if seen.whole and track.last_seen == self._stamp:
            self._strays.settle(track.id)
        self._tracks[track.id] = track
        return track

    def _forget(self, absent: Sequence[SceneObject]) -> None:
        """Drop what two frames in a row show to be gone, or more if only colour can show it."""
        self._misses = Counter({item.id: self._misses[item.id] + 1 for item in absent})
        for item in absent:
            if self._misses[item.id] < (2 if item.size[2] > _FLAT else 8):
                continue
            if self._tracks.pop(item.id, None):
                self._identities.lose(item)
            else:
                self._refuted[item.id] = item.last_seen

    def _refute_removed(self) -> None:
        """Also covers the teammates' sightings that were still on their way at the time."""
        removed, when = self._removed
        if removed and self._stamp < when + 1.0:
            stale = (item for item in self._heard() if _among(item, removed))
            self._refuted |= {item.id: item.last_seen for item in stale}

    def _heard(self) -> Iterable[SceneObject]:
        heard = (item for items in self._hearsay.values() for item in items)
        return [item for item in heard if self._refuted.get(item.id) != item.last_seen]


def _among(item: SceneObject, others: Iterable[SceneObject]) -> bool:
    return any(same_place(other, item) for other in others)


def _supersedes(track: SceneObject, part: SceneObject) -> bool:
    """Whether a partly seen track is only a second, weaker one of the same object."""
    if track.whole:
        return same_place(track, part)
    close = track.distance(part.position) < min(track.size[0], part.size[0]) / 2
    return close and track.confidence >= part.confidence and same_place(track, part)
