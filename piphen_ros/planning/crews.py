"""Which robot holds a part and which fits its peg, and where the two stand."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations, product
from typing import NamedTuple

from piphen_ros.control import joinery
from piphen_ros.control.floor import FloorGrid
from piphen_ros.control.grasps import grasps
from piphen_ros.control.guard import ROBOT_GAP
from piphen_ros.control.stations import Station, is_clear, station_for
from piphen_ros.fleet.config import Fleet, RobotConfig
from piphen_ros.fleet.rules import overweight
from piphen_ros.planning.relay import Hand
from piphen_ros.robot.arm import Arm
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2, Vec2, Vec3
from piphen_ros.scene.room import Room

_ASIDE = 0.06
"""Each stands this much further from the other than it would to work alone [m]."""
_SLACK = 0.03
"""What the guard demands between the carts is exceeded by this [m]."""


class Post(NamedTuple):
    """One robot's place in an assembly."""

    robot: str
    arm: str
    station: Station


class Crew(NamedTuple):
    """Two robots on opposite sides of a narrow surface.

    Attributes:
        fetch: Where the fitter picks the peg up, unless it has it already.
        yaw: From the end that is held towards the socket [rad].
    """

    holder: Post
    fitter: Post
    fetch: Station | None
    yaw: float


def crew_for(
    fleet: Fleet,
    floor: FloorGrid,
    poses: Mapping[str, Pose2],
    peg: SceneObject,
    part: SceneObject,
    hands: Mapping[str, Hand | None],
) -> Crew | None:
    """The crew with the least way to drive, if there is any.

    Args:
        fleet: Gives the room and the robots' builds.
        floor: Tells how far apart two places are.
        poses: Of the robots that may be used.
        peg: It must fit the part: see `joinery.misfit`.
        part: Where it lies.
        hands: The robot that holds the peg already, if one does, with its hand.
    """

    def way(crew: Crew) -> float:
        stops = [station.pose[:2] for station in (crew.fetch, crew.fitter.station) if station]
        routes = (
            [poses[crew.fitter.robot][:2], *stops],
            [poses[crew.holder.robot][:2], crew.holder.station.pose[:2]],
        )
        return float(sum(floor.distances(route).diagonal(1).sum() for route in routes))

    crews = (
        crew
        for holder, fitter in permutations(poses, 2)
        if fitter in hands or not hands
        if not overweight(peg, fleet.robots[fitter].limits.payload)
        for crew in _crews(fleet, holder, fitter, peg, part, hands)
    )
    best = min(crews, key=way, default=None)
    return best if best and math.isfinite(way(best)) else None


def _crews(
    fleet: Fleet,
    holder: str,
    fitter: str,
    peg: SceneObject,
    part: SceneObject,
    hands: Mapping[str, Hand | None],
) -> Iterator[Crew]:
    """Every way in which two robots could do it, with either arm, at either end and side."""
    room, holding, fitting = fleet.room, fleet.robots[holder], fleet.robots[fitter]
    outline = room.nearest_surface(*part.position[:2]).footprint
    across = Pose2(
        *part.position[:2], outline.yaw + math.pi / 2 * (outline.half_x > outline.half_y)
    )
    homes = (across @ Pose2(1.0))[:2], (across @ Pose2(-1.0))[:2]
    hand, poised = hands.get(fitter), joinery.over(peg, part, joinery.APPROACH)
    arms = product(holding.model.arms.values(), fitting.model.arms.values())
    ends = part.yaw, part.yaw + math.pi
    for (first, second), yaw, (near, far) in product(arms, ends, permutations(homes)):
        grasp = joinery.end_grasp(part, first, yaw)
        pinch = (*(grasp.hand @ Pose2(grasp.width / 2))[:2], grasp.height)
        socket = (*part.position[:2], grasps(poised, 0.0)[0].height)
        hold = _dock(room, holding, first, replace(part, position=pinch), pinch, near)
        fit = _dock(room, fitting, second, poised, socket, far)
        fetch = station_for(room, fitting.model.base, second, peg, fitting.start.at)
        supplied = (not hand or hand.side == second.side) if hands else fetch
        least = holding.model.base.radius + fitting.model.base.radius + ROBOT_GAP + _SLACK
        if hold and fit and supplied and math.dist(hold.pivot, fit.pivot) >= least:
            posts = Post(holder, first.side, hold.station), Post(fitter, second.side, fit.station)
            yield Crew(*posts, None if hands else fetch, yaw)


class _Dock(NamedTuple):
    station: Station
    pivot: Vec2
    """Where the base's turning centre is once it has stepped in [m]."""


def _dock(
    room: Room, config: RobotConfig, arm: Arm, item: SceneObject, tool: Vec3, home: Vec2
) -> _Dock | None:
    """From the side of `home`, if the hand can point straight down at `tool` and all round it."""
    base = config.model.base
    if (station := station_for(room, base, arm, item, home)) is None:
        return None
    pose = station.pose @ Pose2(0.0, math.copysign(_ASIDE, arm.inwards))
    docked = pose @ Pose2(station.advance(float(pose.inverse().apply(tool)[0])))
    radius = math.dist(docked.apply(arm.pan_axis), tool[:2]) + joinery.REACH
    if radius > arm.reach(tool[2]) or not is_clear(room, base, pose, 0.02):
        return None
    return _Dock(replace(station, pose=pose), (docked @ base.pivot)[:2])
