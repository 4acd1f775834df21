"""Training PIPN for fires, on fires that are watched and doused at random."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy

from piphen_ros.pipn.fire import DESIGN, KIND, Watch, forward
from piphen_ros.pipn.inputs import Inputs
from piphen_ros.scene.weights import Weights
from piphen_ros.simulation.sar.histories import history
from piphen_ros.training.course import Course
from piphen_ros.training.pipn.module import Layers
from piphen_ros.training.recipe import Recipe

_FIRES, _STEPS, _BATCH = 600, 900, 12
_REGIONS = 12
"""Fires with more are left out, and those with fewer are padded."""
_UNKNOWN = -100


def train_on_fires(out: Path, recipe: Recipe) -> None:
    """Write a model for `FireForecaster`."""
    course, seeds = Course(out, recipe, KIND), range(recipe.scaled(_FIRES, 8))
    found = [_sequence(f"{recipe.seed} {seed}") for seed in course.track("fires", seeds)]
    *parts, truth = (
        torch.tensor(np.stack(part, 1), device=course.device)
        for part in zip(*filter(None, found), strict=True)
    )
    torch.manual_seed(course.seed("weights"))
    network = Layers(course.device)

    def loss() -> torch.Tensor:
        chosen = torch.randint(truth.shape[1], (_BATCH,))
        heads = forward(network, Inputs(*(part[:, chosen] for part in parts)))
        level, spread = (
            cross_entropy(logits.flatten(0, -2), answer.flatten(), ignore_index=_UNKNOWN)
            for logits, answer in zip(heads, truth[:, chosen].unbind(-1), strict=True)
        )
        return level + spread

    loss()  # The first pass makes the parameters.
    course.fit("levels", network, loss, recipe.scaled(_STEPS), 1e-2)
    course.finish(Weights(KIND, network.arrays(), {"design": DESIGN.model_dump()}))


def _sequence(seed: str) -> list[NDArray[Any]]:
    """The parts of `Inputs` and then the true future, each of shape (steps, _REGIONS, ...)."""
    watch, frames = Watch(), []
    for reports, future in history(seed):
        inputs = watch.take(reports)
        if len(watch.tags) > _REGIONS:
            return []
        truth = np.array([future[tag] for tag in watch.tags])
        frames.append([*(_padded(part, 0) for part in inputs), _padded(truth, _UNKNOWN)])
    return [np.stack(part) for part in zip(*frames, strict=True)]


def _padded(rows: NDArray[Any], filler: int) -> NDArray[Any]:
    padded = np.full((_REGIONS, *rows.shape[1:]), filler, rows.dtype)
    padded[: len(rows)] = rows
    return padded
