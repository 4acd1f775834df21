"""`piphen train hen`: mechanics, then behaviour cloning, then corrections on its own rollouts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, cycle
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from piphen_ros.control.hen.networks import KIND, Networks
from piphen_ros.scene import plugins
from piphen_ros.scene.forecast import Forecaster
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Arrays, Course, as_arrays
from piphen_ros.training.hen import lessons
from piphen_ros.training.hen.layouts import draw_layout
from piphen_ros.training.hen.mechanics import transitions
from piphen_ros.training.hen.model import Hen
from piphen_ros.training.hen.rehearsal import Problems, rehearse
from piphen_ros.training.recipe import Recipe

_ROBOTS = 30
"""Each gives TRANSITIONS samples of mechanics."""
_ROUNDS = 5
_LAYOUTS = 20
"""Rehearsed in each round."""
_CLONED = {"slides": 2000, "reaches": 4000, "drives": 6000}
_CORRECTED = {"reaches": 1500, "drives": 4000}
_STEPS = {"mechanics": 5000, "arm": 1500, "drive": 3000}
"""In each round. The last takes three times as many."""
_BATCH = 256
_RATE = 3e-3


def train_hen(out: Path, recipe: Recipe, pipn_model: Path | None = None) -> None:
    """Train a HEN beside a PIPN, by default the shipped one, and write it to `out`."""
    pipn: Forecaster = plugins.create("predictor", "pipn", model=str(pipn_model or ""))
    course, notes = Course(out, recipe, pipn.digest), {"pipn": pipn.digest, **vars(recipe)}
    torch.manual_seed(course.seed("weights"))
    hen, rounds, samples = Hen(recipe), [], 0
    with threadpool_limits(1, "blas"):
        if recipe.variant != "no_energy":
            samples = _learn_mechanics(course, hen)
        for number in range(_ROUNDS):
            name = f"corrections {number}" if number else "cloning"
            pupil = Networks(Weights(KIND, as_arrays(hen.state_dict()), notes)) if number else None
            rounds.append(
                course.stage(f"{name}, samples", partial(_round, course, name, pipn, pupil))
            )
            for policy in "arm", "drive":
                steps = recipe.scaled(_STEPS[policy] * (3 if number + 1 == _ROUNDS else 1))
                _learn_policy(course, hen, f"{name}, {policy}", policy, rounds, steps)
    samples += sum(len(data[f"{policy} labels"]) for data in rounds for policy in ("arm", "drive"))
    course.finish(Weights(KIND, as_arrays(hen.state_dict()), notes | {"samples": samples}))


def _learn_mechanics(course: Course, hen: Hen) -> int:
    """Fit the Hamiltonian and the dynamics, then fix them. Returns the number of samples."""

    def simulate() -> Arrays:
        rng = np.random.default_rng(course.seed("mechanics"))
        robots = course.track("mechanics, samples", range(course.recipe.scaled(_ROBOTS)))
        return {"rows": np.array([row for _ in robots for row in transitions(rng)], np.float32)}

    rows = torch.tensor(course.stage("mechanics, samples", simulate)["rows"], device=course.device)
    networks = nn.ModuleList([hen["hamiltonian"], hen["dynamics"]])
    steps = course.recipe.scaled(_STEPS["mechanics"])
    course.fit(
        "mechanics", networks, lambda: hen.mechanics_loss(rows[_batch(rows)]), steps, 2 * _RATE
    )
    networks.requires_grad_(False)
    return len(rows)


def _learn_policy(
    course: Course, hen: Hen, stage: str, policy: str, rounds: Sequence[Arrays], steps: int
) -> None:
    inputs, labels = (
        torch.tensor(
            np.concatenate([data[f"{policy} {part}"] for data in rounds]), device=course.device
        )
        for part in ("inputs", "labels")
    )
    learners = nn.ModuleList([hen[policy]])
    if course.recipe.variant == "literal_energy":
        learners.append(hen["hamiltonian"].requires_grad_())

    def loss() -> Tensor:
        batch = _batch(inputs)
        return hen.policy_loss(policy, inputs[batch], labels[batch])

    course.fit(stage, learners, loss, steps, _RATE, decay=0.05)


def _batch(rows: Tensor) -> Tensor:
    return torch.randint(len(rows), (_BATCH,), device=rows.device)


def _round(course: Course, name: str, pipn: Forecaster, pupil: Networks | None) -> Arrays:
    """Fresh layouts, and the teacher's labels for states along its own paths or the pupil's."""
    rng, problems = np.random.default_rng(course.seed(name)), Problems()
    for _ in course.track(f"{name}, plans", range(course.recipe.scaled(_LAYOUTS, 2))):
        rehearse(draw_layout(rng), pipn, rng, problems)
    teachers: dict[str, Callable[..., Iterator[lessons.Sample]]] = {
        "slides": partial(lessons.slide_lessons, rng=rng),
        "reaches": partial(lessons.reach_lessons, rng=rng, pupil=pupil),
        "drives": partial(lessons.drive_lessons, rng=rng, pupil=pupil),
    }
    samples: dict[str, list[lessons.Sample]] = {"arm": [], "drive": []}
    for kind, count in (_CORRECTED if pupil else _CLONED).items():
        asked = getattr(problems, kind)
        order = cycle(rng.permutation(len(asked)))
        stream = chain.from_iterable(teachers[kind](*asked[index]) for index in order)
        progress = course.track(f"{name}, {kind}", range(course.recipe.scaled(count, 8)))
        samples["drive" if kind == "drives" else "arm"] += (next(stream) for _ in progress)
    return {
        f"{policy} {part}": np.array(column, np.float32)
        for policy, found in samples.items()
        for part, column in zip(("inputs", "labels"), zip(*found, strict=True), strict=True)
    }
