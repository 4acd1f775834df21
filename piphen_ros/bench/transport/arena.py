"""Carrying as a problem of reinforcement learning: observations, actions and the reward.

A learner is given the product's route, the pooled readings, and the product's last stage from the
load's twist to the wheels. It has only to choose that twist, as the HEN does.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from piphen_ros.bench.transport.pooling import Pool
from piphen_ros.control.carrying.formation import Points
from piphen_ros.control.carrying.route import Route, plan
from piphen_ros.control.timing import resample
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.simulation.transport.layouts import (
    DEPTH,
    HALL,
    PASSAGE,
    Layout,
    draw_carts,
    draw_layout,
)
from piphen_ros.simulation.transport.physics import CART_RADIUS
from piphen_ros.simulation.transport.world import STEP, Factory

REPEAT = 4
"""An action stands for this many steps."""
TEAM_OBSERVED, OWN_OBSERVED = 50, 5
_LAYOUTS = 100
"""Training draws from seeds below this, with new traffic and noise each time."""
_KNOTS, _SCALE = 96, np.array([1.0, 1.0, 0.85])
"""Routes have this many poses, and a pose's coordinates count as so many metres."""
_AHEAD = np.array([0, 3, 9])
_W_TASK, _W_DIST, _W_CTRL, _W_COLL = 1.0, 1.5, 0.05, 4.0
_DROP = 6.0


class Briefing:
    """B teams' routes, and what their learners are shown."""

    def __init__(self, layouts: Sequence[Layout], routes: Sequence[Route]) -> None:
        self._routes = np.array(
            [resample(r.poses, r.along, np.linspace(0, r.length, _KNOTS)) for r in routes]
        )
        self._pitch = np.array([route.length for route in routes]) / (_KNOTS - 1)
        self._centres, self._radii = (
            np.array(part) for part in zip(*(each.team.discs for each in layouts), strict=True)
        )
        self._rows, self._actions = np.arange(len(routes)), np.zeros((len(routes), 1, 3))

    def observe(self, pool: Pool) -> NDArray[np.float32]:
        """For each robot, what the team shares and then what is its own, shape (B, N, O)."""
        poses, count = pool.poses, len(self._rows)
        errors, nearest = self._errors(poses)
        ahead = errors[self._rows[:, None], np.minimum(nearest[:, None] + _AHEAD, _KNOTS - 1)]
        to_goal, (walls, gaps) = errors[:, -1], self.gaps(poses, pool.carts)
        offsets, known = pool.carts - (poses[:, :2] @ (1, 1j))[:, None], pool.known
        carts = np.dstack(
            [known, np.exp(-gaps.clip(0)), _pairs(offsets / 3), _pairs(5 * pool.velocities)]
        )
        order = np.where(known, gaps, np.inf).argsort(1)
        shared = [
            np.tanh(3 * ahead),
            np.tanh(to_goal),
            np.tanh(10 * to_goal),
            poses[:, :2] / 3,
            _pairs(np.exp(2j * poses[:, 2])),
            np.exp(-4 * walls.clip(0)),
            self._actions.mean(1),
            pool.speeds.min(1) * 5,
            np.full(count, pool.speeds.shape[1] / 4),
            nearest / _KNOTS,
            (carts * known[..., None])[self._rows[:, None], order],
        ]
        team = np.hstack([part.reshape(count, -1) for part in shared])
        own = np.dstack([_pairs(pool.arms), _pairs(20 * pool.stretches), 5 * pool.speeds])
        return np.dstack([team[:, None].repeat(own.shape[1], 1), own]).astype(np.float32)

    def twists(self, pool: Pool, actions: Array) -> Array:
        """For actions of shape (B, 1 or N, 3), as shares of the slowest robot's speed."""
        self._actions = actions.clip(-1, 1)
        return self._actions * pool.speeds.min(1)[:, None, None] / _SCALE

    def place(self, poses: Array) -> tuple[Array, Array, Array]:
        """How far along its route each load is, how far off it, and how far from its end [m]."""
        errors, nearest = self._errors(poses)
        first = np.minimum(nearest, _KNOTS - 2)
        back = errors[self._rows, first]
        way = errors[self._rows, first + 1] - back
        share = np.minimum(-(back * way).sum(1) / (way * way).sum(1), _KNOTS - 1 - first)
        off, left = np.linalg.norm([back + share[:, None] * way, errors[:, -1]], axis=2)
        return (first + share) * self._pitch, off, left

    def gaps(self, poses: Array, carts: Points) -> tuple[Array, Array]:
        """From each team to the wall (B,), and to each cart (B, C) [m]."""
        discs = (poses[:, :2] @ (1, 1j))[:, None] + np.exp(1j * poses[:, 2:]) * self._centres
        walls = np.hypot(
            (np.abs(discs.real) - DEPTH / 2).clip(0), (PASSAGE / 2 - np.abs(discs.imag)).clip(0)
        )
        apart = np.abs(discs[..., None] - carts[:, None]) - self._radii[..., None] - CART_RADIUS
        return (walls - self._radii).min(1), apart.min(1)

    def _errors(self, poses: Array) -> tuple[Array, NDArray[np.intp]]:
        errors = self._routes - poses[:, None]
        errors[..., 2] -= math.tau * np.round(errors[..., 2] / math.tau)
        errors *= _SCALE
        return errors, np.einsum("bkd,bkd->bk", errors, errors).argmin(1)


class Arena:
    """A batch of training episodes. They begin anywhere on the route, and go on at the goal."""

    def __init__(self, count: int, robots: int, rng: np.random.Generator) -> None:
        cases = [_case(seed, robots) for seed in rng.integers(_LAYOUTS, size=count).tolist()]
        layouts = [_midway(layout, route, rng) for layout, route in cases]
        self._world, self._briefing = Factory(layouts, rng), Briefing(*zip(*cases, strict=True))
        self._pool = Pool([layout.team for layout in layouts])
        self._pool.take(self._world.sense())
        self._along = self._briefing.place(self._world.poses)[0]

    @property
    def live(self) -> NDArray[np.bool]:
        """Whether each load is still held."""
        return ~self._world.loads["dropped"]

    def observe(self) -> NDArray[np.float32]:
        """See `Briefing.observe`."""
        return self._briefing.observe(self._pool)

    def act(self, actions: Array) -> Array:
        """Hold actions for REPEAT steps, and return each team's reward, from the true state.

        It has the paper's form, w1 task - w2 distance - w3 control - w4 collision.
        """
        world, twists = self._world, self._briefing.twists(self._pool, actions)
        touched = np.zeros(len(actions))
        for _ in range(REPEAT):
            world.step(self._pool.commands(twists))
            self._pool.take(world.sense())
            touched += world.touching.any(1) / REPEAT
        before, (self._along, off, left) = self._along, self._briefing.place(world.poses)
        walls, carts = self._briefing.gaps(world.poses, world.carts["position"])
        progress = (self._along - before) / (0.2 * REPEAT * STEP)
        task = progress + np.exp(-left / 0.3) + np.exp(-left / 0.04)
        control = np.square(actions.clip(-1, 1)).sum(2).mean(1)
        near = np.exp(-walls.clip(0) / 0.06) + np.exp(-carts.min(1).clip(0) / 0.2)
        collision = touched + near / 2 + _DROP * ~self.live
        return _W_TASK * task - _W_DIST * off.clip(max=1) - _W_CTRL * control - _W_COLL * collision


@cache
def _case(seed: int, robots: int) -> tuple[Layout, Route]:
    layout = draw_layout(seed, robots)
    return layout, plan(HALL, layout.team, layout.start, layout.goal)


def _midway(layout: Layout, route: Route, rng: np.random.Generator) -> Layout:
    """The same errand from somewhere on its way, with new traffic that is not yet upon it."""
    pose = route.at(route.length * rng.uniform(-0.1, 1.1))
    start = Pose2(*(pose + rng.normal(0, 0.03, 3)).tolist())
    carts = draw_carts(rng, start)
    close = np.hypot(carts["aisle"] - start.x, carts["y"] - start.y) < 2.2
    carts["y"] -= close * np.copysign(4.5, carts["speed"])
    return replace(layout, start=start, carts=carts)


def _pairs(points: Points) -> Array:
    return np.stack([points.real, points.imag], -1)
