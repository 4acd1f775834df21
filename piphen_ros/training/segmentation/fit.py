"""Fit the merge classifier: `python -m piphen_ros.training.segmentation.fit [OUT]`.

The first examples come from merging as the truth dictates. Later ones come from the classifier's
own merges, so that it also learns to judge the regions that its mistakes leave behind.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy.special import expit

from piphen_ros.perception.segmentation.classifier import HIDDEN, WEIGHTS, Classifier
from piphen_ros.perception.segmentation.cues import CUES
from piphen_ros.perception.segmentation.grid import sample
from piphen_ros.perception.segmentation.links import Links, find_links
from piphen_ros.perception.segmentation.merging import merge
from piphen_ros.perception.segmentation.patches import find_patches
from piphen_ros.perception.segmentation.regions import Regions, summarise
from piphen_ros.perception.segmentation.supports import SupportHint, find_supports
from piphen_ros.perception.segmentation.surfels import lift
from piphen_ros.perception.segmentation.zones import classify
from piphen_ros.scene.kernel import Floats, Indices
from piphen_ros.scene.pose import Array
from piphen_ros.scene.signals import Frame

SCENES = 2400
_EPOCHS = (2, 4, 20)
_BATCH, _RATE, _DECAY = 512, 4e-3, 0.03
_JITTER = 0.08
"""Noise on the cues, in standard deviations. It keeps the fit from leaning on simulated detail."""
_WEIGHTY = 250
"""Pairs whose smaller region has fewer cells matter less, and are sampled less often."""


@dataclass(frozen=True)
class Puzzle:
    """A frame cut into patches, with `cells[patch, true label]` to check merges against."""

    regions: Regions
    links: Links
    nearness: Floats
    noise: float
    cells: Floats


def puzzle(frame: Frame, truth: NDArray[np.uint8], up: Array) -> Puzzle | None:
    """Run the segmenter as far as its patches; None if it finds no support."""
    grid = sample(frame)
    supports = find_supports(grid, SupportHint(up))
    if not supports:
        return None
    zones = classify(grid, supports)
    surfels = lift(grid, zones, supports[-1])
    patch, count = find_patches(surfels)
    rows, columns, sides = surfels.squares[patch >= 0].T
    cells = np.zeros((count, int(truth.max()) + 1), np.float32)
    np.add.at(
        cells, (patch[patch >= 0], truth[:: grid.stride, :: grid.stride][rows, columns]), sides**2
    )
    regions = summarise(surfels, zones.zone, patch, count)
    links = find_links(surfels, grid.nearness, patch, count)
    links = Links(links.ends.copy(), links.sums.copy())  # They are views of far larger arrays.
    return Puzzle(regions, links, grid.nearness, surfels.noise, cells)


def examples(task: Puzzle, classifier: Classifier | None, rng: np.random.Generator) -> Floats:
    """Rows of cues followed by 1 for one object or 0 for two, met while merging a puzzle."""
    rows = []

    def judge(cues: Floats, ends: Indices, owner: Indices) -> Floats:
        cells = np.zeros_like(task.cells)
        np.add.at(cells, owner, task.cells)
        first, second = cells.argmax(1)[ends].T
        same, smaller = first == second, cells.sum(1)[ends].min(1)
        odds = classifier(cues) if classifier else np.where(same, rng.normal(5, 1.5, len(same)), -9)
        chosen = (rng.random(len(same)) < 0.6 * (smaller / _WEIGHTY) ** 0.6) & (first + second > 0)
        rows.append(np.column_stack([cues, same])[chosen])
        return odds.astype(np.float32)

    merge(task.regions, task.links, task.nearness, task.noise, judge)
    return np.concatenate(rows)


def train(rows: Floats, epochs: int, rng: np.random.Generator) -> Classifier:
    """Minimise cross-entropy with AdamW, at a rate that falls linearly to zero."""
    mean, deviation = rows[::7, :-1].mean(0), rows[::7, :-1].std(0) + 1e-4
    layers = [
        (rng.standard_normal((inputs + 1, outputs)) / np.sqrt(inputs)).astype(np.float32)
        for inputs, outputs in pairwise((CUES, *HIDDEN, 1))
    ]
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    jitter = _JITTER * rng.standard_normal((64 * _BATCH, CUES), np.float32)
    steps = epochs * len(rows) // _BATCH
    for step in range(steps):
        batch, at = rows[rng.integers(len(rows), size=_BATCH)], rng.integers(63 * _BATCH)
        inputs = (batch[:, :-1] - mean) / deviation + jitter[at : at + _BATCH]
        rate = _RATE * min(step / 200, 1 - step / steps)
        gradients = _gradients(layers, inputs, batch[:, -1:])
        for layer, moment, gradient in zip(layers, moments, gradients, strict=True):
            gradient[:] += 1e-12  # Idle units would sink into slow denormal numbers.
            moment[0] += 0.1 * (gradient - moment[0])
            moment[1] += 0.01 * (gradient**2 - moment[1])
            layer[:] -= rate * (moment[0] / (np.sqrt(moment[1]) + 1e-7) + _DECAY * layer)
    layers[0][:-1] /= deviation[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Classifier(*layers)


def _gradients(layers: Sequence[Floats], inputs: Floats, same: Floats) -> list[Floats]:
    activations = [inputs]
    for layer in layers[:-1]:
        activations.append(np.maximum(activations[-1] @ layer[:-1] + layer[-1], 0))
    error = (expit(activations[-1] @ layers[-1][:-1] + layers[-1][-1]) - same) / len(same)
    gradients: list[Floats] = []
    for layer, activation in zip(layers[::-1], activations[::-1], strict=True):
        gradients.insert(0, np.vstack([activation.T @ error, error.sum(0)]))
        if activation is not inputs:
            error = error @ layer[:-1].T * (activation > 0)
    return gradients


def fit(labelled: Iterable[tuple[Frame, NDArray[np.uint8], Array]], seed: int = 0) -> Classifier:
    """Fit a classifier to frames, each with its true labels and its up direction."""
    rng = np.random.default_rng(seed)
    puzzles = [task for view in labelled if (task := puzzle(*view))]
    rows = [examples(task, None, rng) for task in puzzles]
    classifier = train(np.concatenate(rows), _EPOCHS[0], rng)
    for epochs in _EPOCHS[1:]:
        rows = rows[-len(puzzles) :] + [examples(task, classifier, rng) for task in puzzles]
        classifier = train(np.concatenate(rows), epochs, rng)
    return classifier


if __name__ == "__main__":
    from piphen_ros.training.segmentation.views import views

    fitted = fit(view for scene in range(SCENES) for view in views(scene))
    save_file(fitted._asdict(), Path(sys.argv[1]) if sys.argv[1:] else WEIGHTS)
