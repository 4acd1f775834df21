"""Turning a robot at once when the object that it is on its way to fetch is seen to move."""

import math
from dataclasses import replace

from piphen_ros.brain.jobs import Job
from piphen_ros.brain.team import Team
from piphen_ros.brain.traffic import Traffic
from piphen_ros.control.skills.sighting import SEARCH_RADIUS
from piphen_ros.scene.matching import same_place
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.skills import SkillRequest

_SURE = 0.02
"""A track with a larger standard deviation is not acted on [m]."""
_ROLL_CALL = 1.0
"""Robots that have newly come to know the object are looked for this often [s]."""


class Reflex:
    """Follows a job's object in each robot's own graph. It waits for neither fusion nor a plan.

    A track is compared with itself, so robots that disagree on where the object stands set nothing
    off. It must move further than the fetcher would search, which is four sigmas or more.

    Args:
        team: The robots.
        traffic: Holds the fetcher's space.
        robot: The fetcher.
        job: Its item is kept where the fetcher was last sent.
        request: The pick that it is running.
    """

    def __init__(
        self, team: Team, traffic: Traffic, robot: str, job: Job, request: SkillRequest
    ) -> None:
        self._team, self._traffic, self._robot = team, traffic, robot
        self._job, self._request = job, request
        self._witnesses: dict[str, SceneObject] = {}
        self._call_roll()

    def __call__(self) -> SkillRequest | None:
        """The pick to run instead, with its space reserved, or None to carry on.

        Once the fetcher has arrived, it is its own eyes that count.
        """
        team, robot = self._team, self._robot
        if team.now > self._called + _ROLL_CALL:
            self._call_roll()
        if team.graphs[robot].intent.phase != "drive" or not (moved := self._moved()):
            return None
        source, track = moved
        item = replace(self._job.item, position=track.position, yaw=track.yaw, tilt=track.tilt)
        station = team.stations(robot, item).get(self._request.arm)
        if station is None or not self._traffic.reserve(robot, station.space):
            return None
        self._job.item, self._witnesses = item, {source: track}
        return replace(self._request, position=item.position)

    def _call_roll(self) -> None:
        """Note each robot's track of the object, as it stands now."""
        self._called, item = self._team.now, self._job.item
        for source, graph in self._team.graphs.items():
            if source not in self._witnesses:
                tracks = (o for o in graph.resting if _sure(o) and same_place(o, item))
                if track := min(tracks, key=lambda o: o.distance(item.position), default=None):
                    self._witnesses[source] = track

    def _moved(self) -> tuple[str, SceneObject] | None:
        """A robot that has since seen the object somewhere else, and its track."""
        for source, before in list(self._witnesses.items()):
            graph = self._team.graphs.get(source)
            track = next((o for o in graph.resting if o.id == before.id), None) if graph else None
            if track is None or not track.fits(before.label, before.color):
                del self._witnesses[source]
            elif _sure(track) and track.last_seen > before.last_seen:
                places = before.position, self._job.item.position
                if min(math.dist(track.position[:2], p[:2]) for p in places) > SEARCH_RADIUS:
                    return source, track
        return None


def _sure(track: SceneObject) -> bool:
    return track.position_sigma <= _SURE
