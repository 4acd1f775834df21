"""Purify a team's strategies: drive each through in MuJoCo, and keep the quick and smooth ones.

Each robot is a cart of its swept radius, servoed along the routes of the HEN's teacher. It waits
while its way is shut. Picking and placing take their usual time, but no arm is simulated.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, cast
from xml.etree.ElementTree import Element, tostring

import mujoco
import numpy as np

from piphen_ros.control.driving import arrived
from piphen_ros.control.offline import finished
from piphen_ros.control.routes import RoutePlanner
from piphen_ros.control.situation import Situation
from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.allocation import PICK_SECONDS, PLACE_SECONDS
from piphen_ros.planning.rearrange import Move
from piphen_ros.robot.urdf import add
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.signals import CONTROL_PERIOD
from piphen_ros.training.distill.replay import Fault
from piphen_ros.training.distill.settings import Setting, Shares
from piphen_ros.training.hen.lessons import teammate_at

_TICK = 0.25
_MARGIN = 0.02
"""Between a parked cart and another's course [m]."""
_PATIENCE = 40.0
"""If nothing is picked or placed for this long, the robots are in each other's way for good [s]."""
_SLOW = 1.05
"""A strategy that takes this many times as long as the best of its setting is dropped."""
_CONFLICT = 0.1
"""So is one whose robots wait for a share of their time that is this much above the best's."""
_planner = lru_cache(4)(RoutePlanner)


class Run(NamedTuple):
    """How long a strategy took [s], the share of that spent waiting, and what is wrong with it."""

    seconds: float | None
    waiting: float = 0.0
    fault: Fault | None = None


def compare(setting: Setting, strategies: Sequence[Shares]) -> list[Run]:
    """Replay each strategy. Those that work but are slow, or in conflict, get a fault too."""
    runs = {shares: drive(setting, shares) for shares in dict.fromkeys(strategies)}
    best = min(runs.values(), key=lambda run: run.seconds or math.inf)
    for shares, run in runs.items():
        if not (run.seconds and best.seconds):
            continue
        if run.waiting > best.waiting + _CONFLICT:
            fault = Fault("conflict", f"robots wait for {run.waiting:.0%} of their time")
            runs[shares] = run._replace(fault=fault)
        elif run.seconds > _SLOW * best.seconds:
            fault = Fault("slow", f"it takes {run.seconds:.0f} s, and another {best.seconds:.0f} s")
            runs[shares] = run._replace(fault=fault)
    return [runs[shares] for shares in strategies]


def drive(setting: Setting, shares: Shares) -> Run:
    """Replay one strategy."""
    if fault := _misfit(setting, shares):
        return Run(None, fault=fault)
    floor = _Floor(setting, shares)
    while len(floor.placed) < len(setting.moves):
        if fault := floor.step():
            return Run(None, fault=fault)
    return Run(floor.now, floor.waited / floor.busy)


def _misfit(setting: Setting, shares: Shares) -> Fault | None:
    """What shows without a replay."""
    robots, numbers = len(setting.team.fleet.robots), sorted(m for share in shares for m in share)
    if len(shares) != robots:
        return Fault("malformed", f"it is for {len(shares)} robots, not {robots}")
    if numbers != list(range(len(setting.moves))):
        return Fault("incomplete", f"it does not make each of {len(setting.moves)} moves once")
    queues, done = list(setting.queues(shares).values()), set[Move]()
    while ready := [queue for queue in queues if queue and done.issuperset(queue[0].after)]:
        done.update(queue.pop(0) for queue in ready)
    if stuck := next((queue[0] for queue in queues if queue), None):
        return Fault("order", f"the {stuck.item.name} is moved before there is room for it")
    return None


@dataclass
class _Cart:
    """`course` is what is left of its route, a pose for each tick, with the present one first.

    `goal` is where its work takes it next.
    """

    robot: Situation
    course: Array
    state: str = "idle"
    goal: Pose2 | None = None

    @property
    def pose(self) -> Pose2:
        return Pose2(*self.course[0].tolist())


class _Floor:
    """All carts, each going through its queue."""

    def __init__(self, setting: Setting, shares: Shares) -> None:
        self._team, fleet = setting.team, setting.team.fleet
        self._routes = _planner(fleet.room, self._team.widest)
        self.now = self.waited = self.busy = self._progress = 0.0
        self.placed: set[Move] = set()
        self._picked: set[Move] = set()
        unused = cast(Any, None)  # A route needs no eyes, no controller and no advice.
        self._carts = [
            _Cart(
                Situation(
                    name, c.model, c.limits, fleet.room, unused, unused, unused, c.start.pose
                ),
                np.array([c.start.pose]),
            )
            for name, c in fleet.robots.items()
        ]
        queues = setting.queues(shares).values()
        self._jobs = [self._work(*pair) for pair in zip(self._carts, queues, strict=True)]
        self._data = mujoco.MjData(mujoco.MjModel.from_xml_string(_world(fleet)))
        self._data.qpos = np.concatenate([cart.course[0, :2] for cart in self._carts])

    def step(self) -> Fault | None:
        """One tick."""
        for cart, job in zip(self._carts, self._jobs, strict=True):
            cart.state = next(job)
            self.waited += _TICK * (cart.state in {"waiting", "blocked", "yielding"})
            self.busy += _TICK * (cart.state != "idle")
        for cart in self._carts:
            cart.course = cart.course[len(cart.course) > 1 :]
        data, self.now = self._data, self.now + _TICK
        data.ctrl = np.concatenate([cart.course[0, :2] for cart in self._carts])
        mujoco.mj_step(data.model, data, round(_TICK / data.model.opt.timestep))
        if data.ncon:
            first, second = (data.geom(geom).name for geom in data.contact.geom[0])
            return Fault("conflict", f"{first} and {second} touch after {self.now:.0f} s")
        if self.now > self._progress + _PATIENCE:
            return Fault("conflict", f"robots shut each other in after {self._progress:.0f} s")
        return None

    def _work(self, cart: _Cart, queue: Sequence[Move]) -> Iterator[str]:
        """What a cart is doing in each tick, for ever."""
        for move in queue:
            while any(other not in self._cleared(move, other) for other in move.after):
                yield from self._stand_by(cart, "waiting")
            for item, seconds, done in (
                (move.item, PICK_SECONDS, self._picked),
                (move.target, PLACE_SECONDS, self.placed),
            ):
                station = next(iter(self._team.stations(cart.robot.name, item).values()))
                yield from self._go(cart, station.pose)
                yield from ["working"] * round(seconds / _TICK)
                done.add(move)
                self._progress = self.now
        while True:
            yield from self._stand_by(cart, "idle")

    def _cleared(self, move: Move, earlier: Move) -> set[Move]:
        """An earlier move has made room once it is picked, unless it is of the same object."""
        return self.placed if earlier.item.id == move.item.id else self._picked

    def _go(self, cart: _Cart, goal: Pose2) -> Iterator[str]:
        """Of two that wait for each other, the later by name makes room first."""
        waits, cart.goal = 0, goal
        while not arrived(cart.pose, goal):
            if self._set_off(cart, goal):
                yield from ["driving"] * (len(cart.course) - 1)
                return
            yield from ["blocked"] * 4
            waits += 1
            later = sum(other.robot.name > cart.robot.name for other in self._carts)
            if waits > 2 * later and self._others_blocked(cart):
                yield from self._make_room(cart, "yielding")
                waits = 0

    def _stand_by(self, cart: _Cart, state: str) -> Iterator[str]:
        """With nothing to do, a cart stays until it may be in somebody's way."""
        if self._others_blocked(cart):
            yield from self._make_room(cart, state)
        yield from [state] * 4

    def _others_blocked(self, cart: _Cart) -> bool:
        return any(other.state == "blocked" for other in self._carts if other is not cart)

    def _make_room(self, cart: _Cart, state: str) -> Iterator[str]:
        """It keeps clear of where the blocked carts are, and of where they want to be."""
        robot = self._situation(cart)
        wanted = {
            f"{other.robot.name}'s goal": teammate_at(other.robot.model, other.goal, (), self.now)
            for other in self._carts
            if other is not cart and other.state == "blocked" and other.goal
        }
        crowd = replace(robot, teammates={**robot.teammates, **wanted})
        if self._set_off(cart, self._routes.lay_by(crowd)):
            yield from [state] * (len(cart.course) - 1)

    def _set_off(self, cart: _Cart, goal: Pose2) -> bool:
        """Give a cart a course, if there is one."""
        if self._is_crossed(cart, goal, math.inf):
            return False
        if (route := finished(self._routes.plan(self._situation(cart), goal))) is None:
            return False
        steps = np.arange(0, len(route) - 1, _TICK / CONTROL_PERIOD).astype(int)
        if self._is_crossed(cart, goal, len(steps)):
            return False
        cart.course = route[[*steps, -1]]
        return True

    def _is_crossed(self, cart: _Cart, place: Pose2, ticks: float) -> bool:
        """Whether another cart's course passes or ends at a place, after so many ticks."""
        rests = (
            o.course[int(min(ticks, len(o.course) - 1)) :] for o in self._carts if o is not cart
        )
        gaps = np.linalg.norm(np.concatenate([*rests])[:, :2] - place[:2], axis=1)
        return bool(gaps.min() < 2 * self._team.widest.radius + _MARGIN)

    def _situation(self, cart: _Cart) -> Situation:
        mates = {}
        for other in (other for other in self._carts if other is not cart):
            course = np.column_stack([other.course, _TICK * np.arange(len(other.course))])
            path = course[:0:-4][::-1].tolist()
            mates[other.robot.name] = teammate_at(other.robot.model, other.pose, path, self.now)
        return replace(cart.robot, pose=cart.pose, now=self.now, teammates=mates)


def _world(fleet: Fleet) -> str:
    """MJCF for the surfaces, and for a cart with two position servos in each robot's place."""
    root = Element("mujoco")
    add(root, "compiler", angle="radian")
    add(root, "option", timestep=0.025, integrator="implicitfast")
    world, servos = add(root, "worldbody"), add(root, "actuator")
    for surface in fleet.room.surfaces:
        x, y, yaw, half_x, half_y, _ = surface.footprint
        shape = {"size": (half_x, half_y, 1), "pos": (x, y, 0), "euler": (0, 0, yaw)}
        add(world, "geom", name=surface.name, type="box", **shape)
    for name, config in fleet.robots.items():
        body = add(world, "body")
        add(body, "geom", name=name, type="cylinder", size=(config.model.base.radius, 0.4), mass=12)
        for axis, direction in ("x", (1, 0, 0)), ("y", (0, 1, 0)):
            add(body, "joint", name=f"{name}/{axis}", type="slide", axis=direction)
            add(servos, "position", joint=f"{name}/{axis}", kp=4000, dampratio=1)
    return tostring(root, encoding="unicode")
