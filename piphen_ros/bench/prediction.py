"""The prediction benchmark: PIPN on simulated scenes that it was not trained on."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from piphen_ros.bench.prediction_speed import Timing, time_step
from piphen_ros.pipn.coasting import PriorAlone
from piphen_ros.pipn.observer import View
from piphen_ros.pipn.predictor import Pipn
from piphen_ros.pipn.things import Flags, Rows
from piphen_ros.scene.forecast import AHEAD, SOURCES, Z90, Evidence
from piphen_ros.scene.pose import Array
from piphen_ros.training.pipn.camera import watch
from piphen_ros.training.pipn.episodes import Episode, simulate
from piphen_ros.training.pipn.layouts import SCENES

FIRST_SEED = 1000
_SCENES, _QUICK = 1000, 50
_TIMED = ((20, 0.0), (20, 0.1), (20, 1.0), (500, 0.1), (500, 1.0))
_FRAMES = 16
_COAST = 0.5


class Errors(BaseModel):
    """Mean distances from the truth one second ahead, over moving objects' frames [cm].

    `coasting` keeps the level velocity for half a second, as the `constant_velocity` plugin does.
    """

    pipn: float
    prior: float
    constant_velocity: float
    coasting: float
    stays_put: float


class Accuracy(BaseModel):
    """How good the forecasts are. Intervals are 95%, by resampling whole scenes.

    Attributes:
        scenes: How many were played.
        forecasts: How many frames of moving objects they held.
        error_cm: Over all of those.
        error_cm_by_scene: For each kind of scene.
        share_of_constant_velocity: PIPN's error over that of constant velocity.
        gain_on_prior_cm: The prior's error less PIPN's, paired by scene.
        coverage: The share of coordinates within their 90% interval one second ahead.
        variance_shares: Each source's mean share of a moving object's level variance.
    """

    scenes: int
    forecasts: int
    error_cm: Errors
    error_cm_by_scene: dict[str, Errors]
    share_of_constant_velocity: tuple[float, float]
    gain_on_prior_cm: tuple[float, float]
    coverage: dict[str, float]
    variance_shares: dict[str, float]


class Scores(NamedTuple):
    """One row for each object in each frame.

    Attributes:
        scene: The scene's number. Kinds of scene take turns.
        moving: Whether the object was truly moving, whether or not that could be seen.
        errors: One second ahead, by each method in `Errors` [m].
        covered: Whether each of x, y and z was within its 90% interval.
        shares: Of the level variance, by source.
    """

    scene: Rows
    moving: Flags
    errors: Array
    covered: Flags
    shares: Array


class PredictionSummary(Accuracy):
    """What `piphen bench prediction --json` writes. Timings are by size and share that moves."""

    version: int = 1
    step_ms: dict[str, Timing]


def bench_prediction(model: Path | None, *, quick: bool) -> PredictionSummary:
    """Score and time the shipped model, or another."""
    seeds = range(FIRST_SEED, FIRST_SEED + (_QUICK if quick else _SCENES))
    accuracy = summarise(score(model, seeds))
    pipn, frames = Pipn(str(model or "")), 5 if quick else 100
    with threadpool_limits(1):
        timings = {
            f"{count} objects, {share:.0%} moving": time_step(pipn, count, share, frames)
            for count, share in _TIMED
        }
    return PredictionSummary(**dict(accuracy), step_ms=timings)


def forecast_error(model: Path, *, quick: bool) -> Array:
    """The mean 1 s error of moving objects in each scene that has any [m]. Models share scenes."""
    scores = score(model, range(FIRST_SEED, FIRST_SEED + (_QUICK if quick else _SCENES) // 4))
    totals, counts = _by_scene(scores)
    return totals[:, 0] / counts


def score(model: Path | None, seeds: range) -> Scores:
    """Play one scene for each seed, and forecast every frame after its start."""
    pipn, kinds = Pipn(str(model or "")), list(SCENES)
    rows: list[Scores] = []
    with threadpool_limits(1):
        for seed in seeds:
            episode = simulate(kinds[seed % len(kinds)], np.random.default_rng([seed, 0]))
            rows += _score_scene(pipn, episode, seed)
    return Scores(*map(np.concatenate, zip(*rows, strict=True)))


def _score_scene(pipn: Pipn, episode: Episode, seed: int) -> Iterator[Scores]:
    pipn.foresee(Evidence(0.0, [], episode.room))  # It forgets the last scene's objects.
    prior = PriorAlone()
    streams = (watch(episode, _FRAMES, np.random.default_rng([seed, 1]), p) for p in (pipn, prior))
    line = np.zeros((len(episode.objects), 6))
    for (tick, evidence), (_, the_same) in zip(*streams, strict=True):
        outlook, physics = pipn.foresee(evidence), prior.foresee(the_same)
        line = _straight_line(prior.view, line)
        if tick < 0:  # What is about to start the scene comes from outside it.
            continue
        ahead = evidence.stamp + AHEAD[-1] - prior.view.things.last_seen[:, None]
        guesses = [
            outlook.positions[:, -1],
            physics.positions[:, -1],
            line[:, :3] + line[:, 3:] * ahead,
            line[:, :3] + line[:, 3:] * (_COAST, _COAST, 0),
            line[:, :3],
        ]
        misses = np.stack(guesses, 1) - episode.future(tick)[:, -1:, :3]
        variances = outlook.variances[:, -1]
        level = variances[..., :2].sum(2)
        yield Scores(
            np.full(len(line), seed),
            episode.moving(tick),
            np.linalg.norm(misses, axis=2),
            np.abs(misses[:, 0]) < Z90 * np.sqrt(variances.sum(1)),
            level / level.sum(1, keepdims=True),
        )


def _straight_line(view: View, last: Array) -> Array:
    """Each object's last seen position, and the velocity then from the filter that PIPN uses."""
    motion, things = view.motion, view.things
    velocity = motion.twists[motion.best][:, :3]
    velocity *= np.array([motion.sliding | motion.tipping] * 2 + [motion.tipping]).T
    news = (things.last_seen == view.evidence.stamp) | (view.clocks.age == 0)
    return np.where(news[:, None], np.hstack([things.position, velocity]), last)


def _by_scene(scores: Scores) -> tuple[Array, Rows]:
    """The sum of the moving objects' errors in each scene that has any, and how many there are."""
    _, firsts, counts = np.unique(
        scores.scene[scores.moving], return_index=True, return_counts=True
    )
    return np.add.reduceat(scores.errors[scores.moving], firsts), counts


def summarise(scores: Scores) -> Accuracy:
    """The figures."""
    totals, counts = _by_scene(scores)
    picks = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
    pipn, prior, straight, *_ = (totals[picks].sum(1) / counts[picks].sum(1, keepdims=True)).T

    def errors(rows: Flags) -> Errors:
        return Errors(
            **dict(zip(Errors.model_fields, 100 * scores.errors[rows].mean(0), strict=True))
        )

    kinds = {kind: scores.scene % len(SCENES) == number for number, kind in enumerate(SCENES)}
    groups = {"moving": scores.moving, "all": scores.scene >= 0}
    groups |= {kind: rows & scores.moving for kind, rows in kinds.items()}
    return Accuracy(
        scenes=len(set(scores.scene)),
        forecasts=counts.sum(),
        error_cm=errors(scores.moving),
        error_cm_by_scene={kind: errors(groups[kind]) for kind in kinds},
        share_of_constant_velocity=np.quantile(pipn / straight, (0.025, 0.975)).tolist(),
        gain_on_prior_cm=np.quantile(100 * (prior - pipn), (0.025, 0.975)).tolist(),
        coverage={name: scores.covered[rows].mean() for name, rows in groups.items()},
        variance_shares=dict(zip(SOURCES, scores.shares[scores.moving].mean(0), strict=True)),
    )
