"""Deploy into the HEN: corrections on the drives and reaches that the surviving strategies need."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from piphen_ros.control.hen.networks import KIND, SHIPPED
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Arrays, Course, as_arrays
from piphen_ros.training.distill.corpus import Sample
from piphen_ros.training.distill.driving import try_out
from piphen_ros.training.distill.outcome import VALIDATION, Outcome
from piphen_ros.training.distill.settings import draw_setting
from piphen_ros.training.distill.stages import by_setting
from piphen_ros.training.hen.layouts import Layout, draw_layout, task_of
from piphen_ros.training.hen.model import Hen
from piphen_ros.training.hen.schooling import POLICIES, learn_policy, teach
from piphen_ros.training.recipe import Recipe

_SETTINGS, _SPARE = 24, 4
"""At most this many settings are rehearsed at full effort. One in `_SPARE` of them validates."""
_CLONED = {"slides": 800, "reaches": 1600, "drives": 2400}
_CORRECTED = {"reaches": 1200, "drives": 2400}
_STEPS, _RATE = 1000, 2e-4
_SLOWER = 1.02


def tune_hen(out: Path, recipe: Recipe, strategies: Sequence[Sample]) -> None:
    """Write the shipped HEN, tuned on some strategies' motions. A killed run resumes.

    As many random rooms go with them, or it would forget all but one table and one arm.
    """
    course, shipped = Course(out, recipe, str(len(strategies))), Weights.load(SHIPPED, KIND)
    rng = np.random.default_rng(course.seed("rooms"))
    chosen = [group[0] for group in by_setting(strategies).values()][: recipe.scaled(_SETTINGS, 2)]
    groups = [rooms_for(sample, rng) for sample in chosen]
    held = max(len(groups) // _SPARE, 1)
    spare, layouts = ([each for g in part for each in g] for part in (groups[:held], groups[held:]))
    hen = Hen(Recipe()).to(course.device)
    hen.load_state_dict({name: torch.tensor(array) for name, array in shipped.arrays.items()})
    hen["hamiltonian"].requires_grad_(False)
    hen["dynamics"].requires_grad_(False)
    with threadpool_limits(1):
        parts = teach(course, "motions", layouts, _CLONED, None)
        parts += teach(course, "corrections", layouts, _CORRECTED, shipped)
        for policy in POLICIES:
            learn_policy(course, hen, policy, policy, parts, recipe.scaled(_STEPS), _RATE)
        tuned = Weights(KIND, as_arrays(hen.state_dict()), shipped.notes)
        outcome = verdict([np.vstack([*room.values()]) for room in race(course, spare, tuned)])
    course.finish(Weights(KIND, tuned.arrays, {**tuned.notes, VALIDATION: outcome.model_dump()}))


def race(course: Course, layouts: Sequence[Layout], tuned: Weights) -> list[Arrays]:
    """What `try_out` gives for each layout: first for the shipped HEN, then for the tuned."""
    hens = Weights.load(SHIPPED, KIND), tuned
    jobs = [partial(try_out, layout, hens, seed) for seed, layout in enumerate(layouts)]
    return course.stages("closed loop", jobs)


def failures(rooms: Sequence[Array]) -> Array:
    """Each room's part in the share of motions that fail. Those of one room are not independent."""
    return np.array([(times == 0).sum(0) for times in rooms]) * len(rooms) / sum(map(len, rooms))


def time_ratio(rooms: Sequence[Array]) -> float:
    """The second HEN's time over the first's, where neither fails."""
    times = np.vstack(rooms)
    before, after = times[times.all(1)].sum(0)
    return float(after / before) if before else 1.0


def verdict(rooms: Sequence[Array]) -> Outcome:
    """From each room's times. The second HEN is better if it fails less often and is no slower."""
    outcome = Outcome.of_errors("motions that fail in closed loop [%]", 100 * failures(rooms))
    return outcome.model_copy(update={"better": outcome.better and time_ratio(rooms) <= _SLOWER})


def rooms_for(strategy: Sample, rng: np.random.Generator) -> list[Layout]:
    """Each robot's share of a strategy as a task of its own, and two random rooms."""
    setting = draw_setting(strategy.setting or 0)
    fleet, layouts = setting.team.fleet, [draw_layout(rng), draw_layout(rng)]
    for name, queue in setting.queues(strategy.shares or ()).items():
        if targets := {move.item.id: move.target for move in queue}:
            robot, task = fleet.robots[name], task_of(list(targets.values()))
            layouts.append(Layout(robot.model, robot.start.pose, fleet.room, setting.objects, task))
    return layouts
