"""`piphen train pipn --data`: learn one box from recorded tracks of it."""

import hashlib
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from piphen_ros.pipn.tracks.box import WINDOW, Box
from piphen_ros.pipn.tracks.ensemble import confer
from piphen_ros.pipn.tracks.files import Tracks
from piphen_ros.pipn.tracks.model import KIND
from piphen_ros.pipn.tracks.network import Story, TrackDesign, accumulate, forward
from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Arrays, Course
from piphen_ros.training.pipn.module import Layers
from piphen_ros.training.pipn.recorded_fitting import Fitter
from piphen_ros.training.pipn.recorded_lessons import Lessons
from piphen_ros.training.pipn.recorded_physics import fit_member, fit_prior, fitter_of, measure
from piphen_ros.training.recipe import Recipe

DESIGNS = {
    "edge": TrackDesign(width=16, time_blocks=4, draws=4),
    "paper": TrackDesign(width=256, time_blocks=8, draws=20),
}
MIN_TRACKS, MAX_TRACKS = 10, 2000
LEARNED_SECONDS = 3.0
"""Of each track, no more than this is learned from."""
_MEMBERS = 5
_STEPS, _BATCH, _RATE, _DECAY, _DROPOUT = 600, 48, 0.16, 2.0, 0.3
"""The rate is divided by the network's width."""
_CHUNK = 25
_COVERED = 0.9


def train_on_tracks(data: Path, out: Path, recipe: Recipe) -> None:
    """Train on a file of tracks and write the model. Repeating a killed call resumes it."""
    train(Tracks.load(data), out, recipe)


def train(tracks: Tracks, out: Path, recipe: Recipe) -> None:
    """Fit the prior, then an ensemble of laws inside it, then the network on top."""
    if recipe.variant != "full":
        raise PiphenError(
            f"--variant {recipe.variant} changes a part that only table-top models have; "
            "leave it out with --data"
        )
    lessons = lessons_of(tracks, recipe.seed)
    half, design = measure(lessons, tracks.origin), DESIGNS[recipe.preset]
    digest = hashlib.sha256(lessons.poses.tobytes() + lessons.lengths.tobytes()).hexdigest()
    course = Course(out, recipe, f"{digest} {lessons.dt}")
    with threadpool_limits(1):  # The fitter has threads of its own.
        prior = course.stage("prior", lambda: {"box": fit_prior(lessons, half, course)})["box"]
        fitter = fitter_of(lessons, prior)
        members = np.array([_member(fitter, prior, k, course) for k in range(1, _MEMBERS + 1)])
    arrays = {"prior": prior, "members": members, **_fit_network(fitter, members, design, course)}
    notes = {"design": design.model_dump(), "recipe": asdict(recipe), "tracks": len(lessons.poses)}
    course.finish(Weights(KIND, arrays, notes))


def lessons_of(tracks: Tracks, seed: int) -> Lessons:
    """The tracks that are long enough to learn from, or a sample of them if they are very many."""
    usable = np.flatnonzero(tracks.lengths >= 2 * WINDOW)
    if len(usable) < MIN_TRACKS:
        found = f"{len(usable)} of its tracks have {2 * WINDOW} rows or more"
        raise BadFile(f"{tracks.origin}: {found}; training needs at least {MIN_TRACKS}")
    chosen = np.sort(np.random.default_rng(seed).permutation(usable)[:MAX_TRACKS])
    rows = min(np.quantile(tracks.lengths[chosen], 0.98), LEARNED_SECONDS / tracks.dt)
    return Lessons.of(tracks, chosen, round(rows))


def _member(fitter: Fitter, prior: Array, number: int, course: Course) -> Array:
    job = partial(fit_member, fitter, prior, f"contact law {number}/{_MEMBERS}", course)
    return course.stage(f"law{number}", lambda: {"box": job()})["box"]


def _examples(fitter: Fitter, members: Array, draws: int) -> tuple[Story, Array, Array]:
    """The network's inputs, the shifts that it should give, and their weights, by frame."""
    lessons, boxes = fitter.lessons, list(map(Box.from_numbers, members))
    rows, chunks = lessons.poses.shape[1], []
    for first in range(0, len(lessons.poses), _CHUNK):
        part = slice(first, first + _CHUNK)
        consensus = confer(boxes, draws, fitter.launches[part], rows, lessons.dt)
        stride = consensus.stride
        misses = (lessons.poses[part] - consensus.poses[:, :rows])[:, stride::stride, :3]
        shifts = (misses @ consensus.frames.mT / fitter.side).swapaxes(0, 1)
        chunks.append([array[: len(shifts)] for array in (*consensus.story, shifts)])
    *story, shifts = (np.concatenate(parts, axis=1) for parts in zip(*chunks, strict=True))
    return Story(*story), shifts, lessons.weights(stride)[:, 1:].T


def _fit_network(fitter: Fitter, members: Array, design: TrackDesign, course: Course) -> Arrays:
    inputs, *targets = _examples(fitter, members, design.draws)
    tensor = partial(torch.tensor, dtype=torch.float32, device=course.device)
    story, (shifts, weights) = Story(*map(tensor, inputs)), map(tensor, targets)
    torch.manual_seed(course.seed("first weights"))
    layers = Layers(course.device)
    with torch.no_grad():
        forward(layers, design, story)
    layers.dropping = _DROPOUT

    def loss() -> torch.Tensor:
        batch = torch.randint(weights.shape[1], (_BATCH,)).to(course.device)
        told = Story(*(part[:, batch] for part in story))
        shift, radius = accumulate(layers, forward(layers, design, told), told.moving)
        distance = ((shift - shifts[:, batch]).square().sum(-1) + 1e-5).sqrt()
        excess = distance.detach() - radius[..., 0]
        pinball = torch.maximum(_COVERED * excess, (_COVERED - 1) * excess)
        return ((distance + pinball) * weights[:, batch]).sum(0).mean()

    steps = course.recipe.scaled(_STEPS)
    course.fit("network", layers, loss, steps, _RATE / design.width, _DECAY)
    return layers.arrays()
