"""Deploy into PIPN: tune the layers after its vector, so that any HEN that knew it still does."""

from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from piphen_ros.pipn.lineage import KIND, SHIPPED, descend, tunable
from piphen_ros.pipn.network import Design
from piphen_ros.pipn.predictor import CALIBRATION
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Arrays, Course
from piphen_ros.training.distill.outcome import VALIDATION, Outcome
from piphen_ros.training.distill.scenes import ROOM, Scene, filled_up
from piphen_ros.training.pipn.distil import PLANS, calibration, student_loss
from piphen_ros.training.pipn.episodes import play
from piphen_ros.training.pipn.module import Network
from piphen_ros.training.pipn.samples import Dataset
from piphen_ros.training.pipn.simulated import observe
from piphen_ros.training.recipe import Recipe

_PLAN = PLANS["edge"]
_PART = 100
_SPARE = 6
"""One scene in this many validates."""
_STEPS, _RATE = 1500, 1e-3
_ENOUGH = 100
"""With fewer spare sequences than this, the intervals keep their shipped scale."""


def tune_pipn(out: Path, recipe: Recipe, scenes: Sequence[Scene]) -> None:
    """Write the shipped PIPN, tuned on MuJoCo's replays of some scenes. A killed run resumes."""
    course, shipped = Course(out, recipe, str(len(scenes))), Weights.load(SHIPPED, KIND)
    order = np.random.default_rng(course.seed("spare")).permutation(len(scenes)).tolist()
    held = max(len(scenes) // _SPARE, 1)
    spare = watched(course, "spare scenes", [scenes[n] for n in order[:held]])
    tuned = tune(course, "pipn", watched(course, "scenes", [scenes[n] for n in order[held:]]))
    arrays = dict(tuned.arrays)
    if spare.count >= _ENOUGH:
        arrays[CALIBRATION] = calibration(_network(tuned, spare), spare, _PLAN.batch)
    errors = np.transpose([forecast_errors(weights, spare) for weights in (shipped, tuned)])
    outcome = Outcome.of_errors("error 1 s ahead [cm]", errors)
    course.finish(descend(shipped, arrays, **{VALIDATION: outcome.model_dump()}))


def watched(
    course: Course, name: str, scenes: Sequence[Scene], *, as_claimed: bool = False
) -> Dataset:
    """Scenes as a robot would see them: as MuJoCo plays them, or as they claim to go."""
    jobs = [
        partial(_watch, part, course.seed(f"{name} {number}"), number % 3 == 1, as_claimed)
        for number, part in enumerate(batched(scenes, _PART))
    ]
    return Dataset(course.stages(name, jobs), course.device)


def tune(course: Course, name: str, data: Dataset) -> Weights:
    """The shipped model, with its paths fitted to the data and its variances held as they were."""
    shipped = Weights.load(SHIPPED, KIND)
    with threadpool_limits(1):
        network = _network(shipped, data)
        with torch.no_grad():
            batches = [data.batch(picks) for picks in data.parts(_PLAN.batch)]
            variances = [network(*batch[:2]).variances.log() for batch in batches]
            paths = [batch.truth.path for batch in batches]
        lessons = {"path": torch.cat(paths, 1), "log_variances": torch.cat(variances, 1)}
        del batches
        loss = partial(student_loss, network, data, min(_PLAN.batch, data.count), "full", lessons)
        # Few scenes are soon learned by heart.
        steps = min(course.recipe.scaled(_STEPS), data.count)
        course.fit(name, network, loss, steps, _RATE)
    return descend(shipped, {k: array for k, array in network.arrays().items() if tunable(k)})


@torch.no_grad()
def forecast_errors(weights: Weights, data: Dataset) -> Array:
    """Each sequence's part in the mean miss a second ahead, over moving objects' frames [cm]."""
    network, misses, movers = _network(weights, data), [], 0.0
    for picks in data.parts(_PLAN.batch):
        inputs, basis, truth = data.batch(picks)
        distances = (network(inputs, basis).path - truth.path)[..., -1, :].norm(dim=-1)
        misses.append((distances * truth.moving).sum((0, 2)))
        movers += float(truth.moving.sum())
    return torch.cat(misses).cpu().numpy() * (100 * data.count / max(movers, 1))


def _network(weights: Weights, data: Dataset) -> Network:
    design = Design.model_validate(weights.notes["design"])
    network = Network(design, data.batch(torch.arange(1))[:2])
    for key, parameter in network.layers.named_parameters():
        name = key.replace(":", ".")
        parameter.requires_grad_(tunable(name))
        parameter.data.copy_(torch.tensor(weights.arrays[name]).t())
    return network


def _watch(scenes: Sequence[Scene], seed: int, wary: bool, as_claimed: bool) -> Arrays:
    rng = np.random.default_rng(seed)
    episodes = (
        scene.as_claimed() if as_claimed else play(scene.layout, ROOM, scene.skill, rng)
        for scene in scenes
    )
    return observe(map(filled_up, episodes), _PLAN.frames, rng, wary)
