"""The brain's loop for a team that carries one load: fuse, foresee, choose how far to go, steer."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from piphen_ros.brain.fusion import Fusion
from piphen_ros.control.carrying.foresight import (
    TIMES,
    Policy,
    Steer,
    imagine,
    room_wanted,
    waypoint,
)
from piphen_ros.control.carrying.formation import Formation, Order, feasible
from piphen_ros.control.carrying.reports import BACK, END, FRONT, rides, without_stale_ends
from piphen_ros.control.carrying.route import Route, plan
from piphen_ros.control.carrying.steering import (
    COURSE_STEP,
    STRIDE,
    STRIDES,
    Setting,
    gaps,
    move,
    teach,
)
from piphen_ros.control.situation import TEACHER
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.matching import assign
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.plugins import Predictor
from piphen_ros.scene.pose import Array, Pose2, vec3
from piphen_ros.scene.room import Room

HORIZON = 40.0
"""A predictor is asked about times up to this long after a sighting [s]."""
YIELDING = "yielding"
_RETHINK, _SILENCE = 1.0, 0.25
"""How often the way is imagined afresh, and how long a carrier may go unheard [s]."""
_STOPS = (math.inf, 1.0, 0.0, -1.0, -3.0)
"""How far on along its route a team may choose to stop, in the order of preference [m]."""
_WANTED = room_wanted(TIMES)
_SURPRISE = 0.2
"""The way is imagined afresh at once if a thing is this far off, beyond its noise [m]."""
_TOO_CLOSE = 0.03
"""The teacher steers if the policy would come this close to anything, as far as it plans [m]."""
_MEMORY, _SMOOTHING, _SAME = 10.0, 0.5, 0.5
"""A thing is remembered unseen [s], its velocity is averaged [s], and it is recognised [m]."""
_COURSE = np.arange(0.0, TIMES[-1] + STRIDE * STRIDES, COURSE_STEP).tolist()


class Convoy:
    """Takes the carriers' graphs, and gives the twist of their load.

    Args:
        room: The shared map.
        team: Who holds the load where.
        carriers: Their names.
        goal: For the load, in the map.
        predictor: Foresees everything in the graphs but the load and its cargo.
        policy: Steers.
        teacher: Steers for a second whenever that would touch something.

    Attributes:
        interventions: In how many steps the TEACHER steered, and the team was YIELDING to traffic.
    """

    def __init__(
        self,
        room: Room,
        team: Formation,
        carriers: Collection[str],
        goal: Pose2,
        predictor: Predictor,
        policy: Policy,
        teacher: Steer = teach,
    ) -> None:
        self._room, self._team, self._goal, self._predictor = room, team, goal, predictor
        self._policy, self._teacher = policy, teacher
        self._fusion, self._setting = Fusion(room), Setting.of(room, team)
        self._route: Route | None = None
        self._carriers = set(carriers)
        self._heard: dict[tuple[str, float], float] = {}
        self._traffic: list[SceneObject] = []
        self._stamp = self._thought = -math.inf
        self._stop, self._taught = math.inf, False
        self.interventions = Counter[str]()
        # Compile the kernels, or load them, before the control loop needs them.
        pose = np.array(goal, float)
        teacher(self._setting, pose, pose, 0.0)
        move(self._setting, pose, policy.imagine(self._setting, pose, pose, 0.0), 0.0, pose)
        gaps(self._setting, pose[None], TIMES)

    def step(self, graphs: Sequence[SemanticGraph], now: float) -> Order:
        """Given each carrier's newest graph, and the brain's time [s].

        The team stands still while a carrier is missing or silent, or none has just seen the load.

        Raises:
            SkillFailed: If the team does not fit through to its goal.
        """
        objects = self._fusion.fuse([without_stale_ends(g, _SILENCE) for g in graphs], now).objects
        pose = _load_pose(objects)
        if not self._all_heard(graphs, now) or pose is None:
            return Order(np.zeros(3), self._team.stations)
        load = self._team.outline(Pose2(*pose))
        seen = [item for item in objects if item.label != END and not rides(item, load)]
        self._follow(seen, now)
        route = self._route = self._route or plan(self._room, self._team, Pose2(*pose), self._goal)
        if now > self._thought + _RETHINK - 1e-6 or any(self._surprises(o, now) for o in seen):
            self._think(route, pose, now)
        self.interventions.update({TEACHER: self._taught, YIELDING: self._stop < route.length})
        steer = self._teacher if self._taught else self._policy.act
        goal = waypoint(route, pose, self._stop)
        twist = steer(self._setting, pose, goal, now - self._thought) * self._setting.scale
        arms = np.exp(1j * pose[2]) * self._team.stations
        return Order(feasible(arms, self._team.speeds, twist), arms)

    def _all_heard(self, graphs: Sequence[SemanticGraph], now: float) -> bool:
        """Whether every carrier's stamp has changed lately. One that fails would drop the load."""
        stamps = {graph.source: graph.stamp for graph in graphs}.items()
        self._heard = {stamp: self._heard.get(stamp, now) for stamp in stamps}
        heard = {name for (name, _), then in self._heard.items() if now - then < _SILENCE}
        return heard >= self._carriers

    def _surprises(self, item: SceneObject, now: float) -> bool:
        """Whether a thing is new, or off the course that was foreseen for it."""
        first, second = self._setting.courses.T[:2]
        expected = first + (now - self._thought) / COURSE_STEP * (second - first)
        misses = np.abs(expected - complex(*item.position[:2]))
        return bool(misses.min(initial=math.inf) > _SURPRISE + 4 * item.position_sigma)

    def _follow(self, seen: Sequence[SceneObject], now: float) -> None:
        """Average each thing's velocity over time, and carry on those that are out of sight."""
        tracks = self._predictor.predict(self._traffic, self._stamp, now)
        apart = np.reshape(
            [a.distance(b.position) for a in seen for b in tracks], (len(seen), len(tracks))
        )
        pairs, fresh = assign(np.where(apart < _SAME, apart, math.inf)), []
        for index, item in enumerate(seen):
            old = tracks[pairs[index]].velocity if index in pairs else item.velocity
            weight = 1 - math.exp((self._stamp - now) / _SMOOTHING)
            velocity = vec3([a + weight * (b - a) for a, b in zip(old, item.velocity, strict=True)])
            fresh.append(replace(item, velocity=velocity, last_seen=now))
        hidden = (old for old, row in zip(tracks, apart.T, strict=True) if (row >= _SAME).all())
        self._traffic = [*fresh, *(old for old in hidden if now - old.last_seen < _MEMORY)]
        self._stamp = now

    def _think(self, route: Route, pose: Array, now: float) -> None:
        """Go as far as stays clear of traffic in imagination, or else where that is least near."""
        futures = [self._predictor.predict(self._traffic, now, now + later) for later in _COURSE]
        courses = np.array([[complex(*o.position[:2]) for o in each] for each in futures], complex)
        sizes = np.array([item.footprint.extent for item in self._traffic])
        self._setting, self._thought = self._setting.among(courses.T, sizes), now
        here, least = route.locate(pose), math.inf
        for stop in (here + further for further in _STOPS):
            poses = imagine(self._policy.imagine, self._setting, route, pose, stop)
            room = gaps(self._setting, poses, TIMES)
            if (shortfall := np.square(np.maximum(_WANTED - room[:, 1], 0)).sum()) < least:
                least, self._stop = shortfall, stop
                self._taught = bool(room[TIMES <= STRIDE * STRIDES].min() < _TOO_CLOSE)
            if not least:
                break


def _load_pose(objects: Sequence[SceneObject]) -> Array | None:
    """From its ends. If fusion has left several estimates of one, the surest counts."""
    seen = sorted((o for o in objects if o.label == END), key=lambda o: -o.position_sigma)
    ends = {item.color: complex(*item.position[:2]) for item in seen}
    if not {FRONT, BACK} <= ends.keys():
        return None
    centre, axis = (ends[FRONT] + ends[BACK]) / 2, ends[FRONT] - ends[BACK]
    return np.array([centre.real, centre.imag, math.atan2(axis.imag, axis.real)])
