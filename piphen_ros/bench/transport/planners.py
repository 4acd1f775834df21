"""The two model-based baselines. Both follow the product's route, and take carts to go straight."""

import numpy as np

from piphen_ros.bench.transport.pooling import Pool
from piphen_ros.control.carrying.foresight import room_wanted
from piphen_ros.control.carrying.formation import Points
from piphen_ros.control.carrying.route import plan
from piphen_ros.control.carrying.steering import COURSE_STEP, Setting, descend, gaps
from piphen_ros.scene.pose import Array, wrap
from piphen_ros.simulation.transport.layouts import HALL, Layout
from piphen_ros.simulation.transport.physics import CART_RADIUS
from piphen_ros.simulation.transport.world import STEP

_SECONDS = 25
_ROOM = room_wanted(np.arange(1.0, _SECONDS + 1))
"""Central planning keeps this far from carts in each second to come [m]."""
_CROWDING = 300.0
_KNOTS, _STRIDE, _ROUNDS, _AGREEMENT = 10, 1.5, 3, 0.3
"""DMPC's efforts, how long each lasts [s], its rounds of talk in a step, and ADMM's penalty."""
_PULL = 0.3
"""The weight of following the route, which the robots share."""
_RATES = np.geomspace(0.1, 0.01, 6)


class _Planner:
    def __init__(self, layout: Layout) -> None:
        self._route = plan(HALL, layout.team, layout.start, layout.goal)
        self._setting = Setting.of(HALL, layout.team)

    @staticmethod
    def _traffic(pool: Pool) -> tuple[Points, Array]:
        carts, velocities = pool.carts[pool.known], pool.velocities[pool.known]
        return np.stack([carts, carts + COURSE_STEP * velocities], 1), np.full(
            len(carts), CART_RADIUS
        )


class Central(_Planner):
    """Each second, dynamic programming over place on the route and time: go on, wait or go back.

    A proportional controller tracks the result.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._steps, self._stop = 0, 0.0

    def __call__(self, pool: Pool) -> Array:
        """The load's twist for this step, shape (1, 1, 3)."""
        pose, setting = pool.poses[0], self._setting
        here = self._route.locate(pose)
        if self._steps % round(1 / STEP) == 0:
            self._stop = self._schedule(pool, here)
        self._steps += 1
        error = self._route.at(min(max(self._stop, here - 0.3), here + 0.3)) - pose
        error[2] = wrap(error[2])
        return (error / max(float(np.linalg.norm(error / setting.scale)), 1.0))[None, None]

    def _schedule(self, pool: Pool, here: float) -> float:
        """Where on the route to head for, in the coming second [m]."""
        setting, route = self._setting.among(*self._traffic(pool)), self._route
        places = here + setting.speed * np.arange(-_SECONDS, _SECONDS + 1)
        poses = np.array([route.at(place) for place in places.tolist()])
        times = np.arange(1.0, _SECONDS + 1).repeat(len(places))
        room = gaps(setting, np.tile(poses, (_SECONDS, 1)), times)[:, 1].reshape(_SECONDS, -1)
        costs = _CROWDING * np.maximum(_ROOM[:, None] - room, 0) ** 2
        costs += np.maximum(route.length - places, 0)
        ahead = costs[-1]
        for cost in costs[-2::-1]:
            padded = np.concatenate([ahead[:1], ahead, ahead[-1:]])
            ahead = cost + np.minimum(np.minimum(padded[:-2], padded[2:]), ahead)
        choice = 1 - int(ahead[_SECONDS + 1 : _SECONDS - 2 : -1].argmin())
        return here + choice


class Distributed(_Planner):
    """Model predictive control by consensus ADMM, warm-started from the last step.

    Each robot plans the load's efforts to keep itself and its part of the load clear, and the
    robots then average their plans. Each acts on its own plan, which need not quite agree.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        (centres, radii), stations = layout.team.discs, layout.team.stations
        owners = np.abs(centres[:, None] - stations).argmin(1)
        self._parts = [
            self._setting._replace(centres=centres[owners == n], radii=radii[owners == n])
            for n in range(len(stations))
        ]
        self._plans, self._prices = np.zeros((2, len(stations), _KNOTS, 3))
        self._ahead = self._setting.speed * _STRIDE * np.arange(1, _KNOTS + 1)

    def __call__(self, pool: Pool) -> Array:
        """The load's twist as each robot has it, shape (1, N, 3)."""
        pose, traffic, plans = pool.poses[0], self._traffic(pool), self._plans
        parts = [part.among(*traffic) for part in self._parts]
        places = self._route.locate(pose) + self._ahead
        targets = np.array([self._route.at(place) for place in places.tolist()]), _PULL / len(parts)
        plans[:, :-1] += STEP / _STRIDE * np.diff(plans, axis=1)
        for _ in range(_ROUNDS):
            anchors = plans.mean(0) - self._prices
            for part, own, anchor in zip(parts, plans, anchors, strict=True):
                descend(part, pose, targets, (0.0, _STRIDE), own, (anchor, _AGREEMENT), _RATES)
            self._prices += plans - plans.mean(0)
        return plans[None, :, 0] * self._setting.scale
