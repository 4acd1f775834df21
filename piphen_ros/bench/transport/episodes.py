"""One episode of any method, and the wiring between the world and the product."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from piphen_ros.bench.transport.planners import Central, Distributed
from piphen_ros.bench.transport.pooling import Pool
from piphen_ros.brain.convoy import HORIZON, YIELDING, Convoy
from piphen_ros.control.carrying.formation import Points
from piphen_ros.control.carrying.reports import BACK, FRONT, load_end
from piphen_ros.control.carrying.steering import STRIDE, Setting, error
from piphen_ros.control.hen.haul import Haul
from piphen_ros.control.situation import TEACHER
from piphen_ros.scene import plugins
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array
from piphen_ros.simulation.transport.layouts import HALL, MAX_ROBOTS, Layout, draw_layout
from piphen_ros.simulation.transport.physics import CART_RADIUS, STIFFNESS
from piphen_ros.simulation.transport.world import MAX_STEPS, STEP, Factory, Readings

PIPHEN, NO_HEN = "piphen", "piphen without the HEN"
PLANNERS: dict[str, type[Central | Distributed]] = {"centralised": Central, "DMPC": Distributed}
LEARNERS = ("TD3", "SAC", "MAPPO")
_NAMES = [f"robot{number + 1}" for number in range(MAX_ROBOTS)]


class Episode(BaseModel):
    """One run, scored from the world's true state. docs/transport.md defines each figure."""

    method: str
    robots: int
    seed: int
    success: bool
    dropped: bool
    error_cm: float
    collisions: int
    steps: int
    steps_touching: int
    steps_taught: int
    steps_yielding: int
    peak_force: float
    compute_ms: float


@dataclass
class Trace:
    """The true state after each step: the load's pose, and the centres of robots and carts."""

    poses: list[Array] = field(default_factory=list)
    robots: list[Points] = field(default_factory=list)
    carts: list[Points] = field(default_factory=list)


def run_episode(
    method: str, robots: int, seed: int, model: Path, trace: Trace | None = None
) -> Episode:
    """Until the load is delivered or dropped, or time is up. `model` has the method's weights."""
    layout = draw_layout(seed, robots)
    world = Factory([layout], np.random.default_rng([seed, robots, 1]))
    pilot, seconds, touching, stretch = _pilot(method, layout, model), list[float](), 0, 0.0
    while not (world.delivered[0] or world.loads["dropped"][0] or len(seconds) == MAX_STEPS):
        readings, began = world.sense(), time.thread_time()
        commands = pilot(readings)
        seconds.append(time.thread_time() - began)
        world.step(commands)
        touching += bool(world.touching.any())
        stretch = max(stretch, np.abs(world.robots["stretch"]).max())
        if trace:
            trace.poses.append(world.poses[0])
            trace.robots.append(world.robots["position"][0].copy())
            trace.carts.append(world.carts["position"][0].copy())
    counts = pilot.convoy.interventions if isinstance(pilot, _Product) else Counter[str]()
    return Episode(
        method=method,
        robots=robots,
        seed=seed,
        success=bool(world.delivered[0]),
        dropped=bool(world.loads["dropped"][0]),
        error_cm=100 * world.errors[0],
        collisions=world.collisions[0],
        steps=len(seconds),
        steps_touching=touching,
        steps_taught=counts[TEACHER],
        steps_yielding=counts[YIELDING],
        peak_force=STIFFNESS * stretch,
        compute_ms=1e3 * np.mean(seconds[1:]),  # The first step may plan the route.
    )


def _pilot(method: str, layout: Layout, model: Path) -> Callable[[Readings], Points]:
    if method in PLANNERS:
        return _Baseline(layout, PLANNERS[method](layout))
    if method in LEARNERS:
        from piphen_ros.bench.transport.learners import Learned

        return _Baseline(layout, Learned(method, model, layout))
    predictor = plugins.create("predictor", "constant_velocity", coast=HORIZON)
    errand = HALL, layout.team, _NAMES[: len(layout.robots)], layout.goal, predictor
    if method == NO_HEN:
        return _Product(layout, Convoy(*errand, _Beeline(), _Beeline().act))
    return _Product(layout, Convoy(*errand, Haul.load(model)))


class _Baseline:
    def __init__(self, layout: Layout, choose: Callable[[Pool], Array]) -> None:
        self._pool, self._choose = Pool([layout.team]), choose

    def __call__(self, readings: Readings) -> Points:
        self._pool.take(readings)
        return self._pool.commands(self._choose(self._pool))


class _Product:
    """Each robot's readings become its graph, and the brain's twist each robot's velocity."""

    def __init__(self, layout: Layout, convoy: Convoy) -> None:
        self.convoy, self._team, self._steps = convoy, layout.team, 0

    def __call__(self, readings: Readings) -> Points:
        self._steps += 1
        now = self._steps * STEP
        graphs = [_graph(readings, robot, now) for robot in range(len(self._team.stations))]
        order = self.convoy.step(graphs, now)
        return order.velocities(readings.stretches)


def _graph(readings: Readings, robot: int, now: float) -> SemanticGraph:
    name, sigma = _NAMES[robot], float(readings.end_sigmas[0, robot])
    ends = zip((FRONT, BACK), readings.ends[0, robot].tolist(), strict=True)
    objects = [load_end(name, color, point, sigma, now) for color, point in ends]
    carts = (
        each[0, robot].tolist()
        for each in (readings.carts, readings.velocities, readings.cart_sigmas)
    )
    for place, velocity, sigma in zip(*carts, strict=True):
        if sigma < np.inf:
            cart = SceneObject(
                "cart",
                "yellow",
                (place.real, place.imag, 0.5),
                (2 * CART_RADIUS, 2 * CART_RADIUS, 1.0),
                round=True,
                id=f"{name}/{len(objects)}",
                velocity=(velocity.real, velocity.imag, 0.0),
                position_sigma=sigma,
                last_seen=now,
            )
            objects.append(cart)
    return SemanticGraph(name, now, objects=tuple(objects))


class _Beeline:
    """In place of the HEN and its teacher: straight for the same waypoint."""

    def act(self, setting: Setting, pose: Array, goal: Array, time: float) -> Array:
        way, turn = error(setting, pose, goal)
        effort = np.array([way.real, way.imag, turn])
        return effort / max(float(np.linalg.norm(effort)), STRIDE * setting.speed)

    imagine = act
