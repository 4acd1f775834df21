"""`piphen train haul`: the policy for a shared load, by cloning and then corrections."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from piphen_ros.control.carrying.foresight import Steer, waypoint
from piphen_ros.control.carrying.formation import Points
from piphen_ros.control.carrying.route import plan
from piphen_ros.control.carrying.steering import COURSE_STEP, Setting, gaps, move, teach
from piphen_ros.control.hen import networks
from piphen_ros.control.hen.haul import KIND, REST, SHAPE, Haul, sense_haul
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.room import Room
from piphen_ros.scene.skills import SkillFailed
from piphen_ros.scene.weights import Weights
from piphen_ros.simulation.transport.layouts import MAX_ROBOTS, MIN_ROBOTS, draw_layout, scatter
from piphen_ros.training.course import Arrays, Course, as_arrays
from piphen_ros.training.hen.lessons import Sample
from piphen_ros.training.hen.model import WIDTHS, Hen, Perceptron
from piphen_ros.training.hen.schooling import learn_policy
from piphen_ros.training.recipe import Recipe

_SAMPLES, _STEPS = (15_000, 10_000, 10_000), (1000, 1000, 5000)
"""In each round."""
_ERRANDS, _SECONDS = 25, 10
"""On each route, and how long each lasts. There is a sample a second."""
_RATE = 3e-3


def train_haul(out: Path, recipe: Recipe) -> None:
    """Train the policy beside the shipped HEN's Hamiltonian, and write it to `out`."""
    course, hen = Course(out, recipe), Hen(Recipe())
    shipped = Weights.load(networks.SHIPPED, networks.KIND).arrays
    hen.load_state_dict({name: torch.tensor(array) for name, array in shipped.items()})
    hen.requires_grad_(False).to(course.device)
    torch.manual_seed(course.seed("weights"))
    hen[KIND] = policy = Perceptron(SHAPE[0], WIDTHS[recipe.preset]["drive"], SHAPE[1])
    parts: list[Arrays] = []
    pupil = Weights(KIND, {}, {})
    with threadpool_limits(1, "blas"):
        for number, (samples, steps) in enumerate(zip(_SAMPLES, _STEPS, strict=True)):
            name = f"corrections {number}" if number else "cloning"
            job = partial(
                _label, recipe.scaled(samples), course.seed(name), pupil if number else None
            )
            parts.append(course.stage(f"{name}, samples", job))
            learn_policy(course, hen, name, KIND, parts, recipe.scaled(steps), _RATE)
            notes = {"samples": sum(len(part[f"{KIND} labels"]) for part in parts), **vars(recipe)}
            pupil = Weights(KIND, as_arrays(policy.state_dict(prefix=f"{KIND}.")), notes)
    course.finish(pupil)


def _label(samples: int, seed: int, pupil: Weights | None) -> Arrays:
    rng, steer = np.random.default_rng(seed), Haul(pupil).imagine if pupil else None
    stream = chain.from_iterable(_lessons(rng, steer) for _ in count())
    inputs, labels = (
        np.array(part, np.float32) for part in zip(*islice(stream, samples), strict=True)
    )
    return {f"{KIND} inputs": inputs, f"{KIND} labels": labels}


def _lessons(rng: np.random.Generator, pupil: Steer | None) -> Iterator[Sample]:
    """The teacher's efforts, in the load's frame, along short errands through one random gap."""
    team = draw_layout(int(rng.integers(1000)), int(rng.integers(MIN_ROBOTS, MAX_ROBOTS + 1))).team
    gap, depth = rng.uniform((1.35, 0.1), (2.0, 2.0)).tolist()
    walls = (Footprint(0, side * (gap / 2 + 2), 0, depth / 2, 2) for side in (-1, 1))
    room = Room((), Footprint(0, 0, 0, 6, 4.5), tuple(walls))
    start, goal = (
        Pose2(*rng.uniform((x, -2.5, -3), (x + 2, 2.5, 3)).tolist()) for x in (-4.5, 2.5)
    )
    try:
        route = plan(room, team, start, goal)
    except SkillFailed:
        return
    for _ in range(_ERRANDS):
        here = rng.uniform(0, route.length)
        pose = route.at(here) + rng.normal(0, 10 ** rng.uniform(-2, -0.4), 3)
        stop = here + rng.choice([9.0, 9.0, 9.0, 0.0, -9.0, rng.uniform(-1, 1)])
        setting = Setting.of(room, team).among(*_traffic(rng, pose))
        for time in map(float, range(_SECONDS)):
            if gaps(setting, pose[None], np.array([time])).min() < -0.05:
                break
            target = waypoint(route, pose, stop)
            effort = teach(setting, pose, target, time)
            inputs = np.append(REST, sense_haul(setting, pose, target, time))
            yield inputs, Pose2(yaw=-pose[2]).apply(effort)
            effort = pupil(setting, pose, target, time) if pupil else effort
            move(setting, pose, effort + rng.normal(0, 0.05, 3), 1.0, pose)


def _traffic(rng: np.random.Generator, pose: Array) -> tuple[Points, Array]:
    """Straight courses in any direction, which pass close to a pose in the next seconds."""
    number = int(rng.choice([0, 1, 1, 2]))
    velocities = rng.uniform(0, 0.4, (number, 1)) * np.exp(
        1j * rng.uniform(0, math.tau, (number, 1))
    )
    meetings = complex(*pose[:2]) + 1.1 * scatter(rng, number, 1)
    times = np.array([0.0, COURSE_STEP]) - rng.uniform(3, 14, (number, 1))
    return meetings + velocities * times, rng.uniform(0.2, 0.4, number)
