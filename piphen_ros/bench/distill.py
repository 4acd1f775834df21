"""The benchmark of Generate-Purify-Deploy. It scores on seeds that nothing learned from."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter

from piphen_ros.bench.distill_language import (
    Authorship,
    Error,
    Errors,
    Judgement,
    try_generator,
    try_judge,
)
from piphen_ros.bench.distill_planted import FAULTS
from piphen_ros.bench.distill_purifier import FIRST_SEED, Purity, Rate, Trial, run_trials, summarise
from piphen_ros.bench.distill_strategies import StrategyPurity, rate_strategies
from piphen_ros.bench.runs import Journal
from piphen_ros.microbrains import inspection
from piphen_ros.microbrains.viewer import ANSWER_ONLY, Viewer
from piphen_ros.pipn import lineage
from piphen_ros.planning.strategy import Strategy
from piphen_ros.scene.drafts import replacing
from piphen_ros.scene.errors import PiphenError, UnknownName
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Course, tracked
from piphen_ros.training.distill import choosing, forecasts, stages, steering
from piphen_ros.training.distill.corpus import Sample
from piphen_ros.training.distill.outcome import interval_95
from piphen_ros.training.distill.pipeline import Models, distill, model_file, seed_of
from piphen_ros.training.distill.scenes import Scene
from piphen_ros.training.distill.settings import draw_setting, draw_strategies
from piphen_ros.training.distill.vision import Album
from piphen_ros.training.pipn.layouts import SCENES
from piphen_ros.training.pipn.samples import Dataset
from piphen_ros.training.recipe import Recipe

_TEST = FIRST_SEED * 10**6
"""The first seed of a scene or a setting, as a run with `--seed 1000` would have it."""
_QUICK = 0.04
_EACH_FAULT, _SCENES, _SETTINGS, _ROOMS, _PORTRAITS, _WRITTEN = 25, 320, 60, 12, 104, 30
_BLANKS = ("name", "hollow", "steady")


class Choices(BaseModel):
    """Mean replayed times of the allocator's choices [s], and the gain by resampled settings."""

    settings: int
    built_in: float
    learned: float
    gain_interval_95: tuple[float, float]


class Race(BaseModel):
    """The shipped HEN and the tuned one, in closed loop on one kind of motion.

    Attributes:
        shipped_fails: Those that the controller would hand to the teacher.
        tuned_fails: Likewise.
        gain_interval_95: On the difference between those shares, by resampled rooms.
        time_ratio: The tuned one's time over the shipped one's, where neither fails.
    """

    shipped_fails: Rate
    tuned_fails: Rate
    gain_interval_95: tuple[float, float]
    time_ratio: float


class DistillSummary(BaseModel):
    """What `piphen bench distill --json` writes. A part that did not run is null."""

    version: int = 2
    purifier: Purity | None = None
    strategies: StrategyPurity | None = None
    planted: dict[str, Errors] | None = None
    prediction: dict[str, Errors] | None = None
    planner: Choices | None = None
    controller: dict[str, Race] | None = None
    language: dict[str, Authorship] | None = None
    judges: dict[str, Judgement] | None = None
    vision: dict[str, dict[str, Rate]] | None = None
    failures: dict[str, str] = {}


PARTS = tuple(name for name in DistillSummary.model_fields if name not in {"version", "failures"})


def bench_distill(
    models: Models,
    run: Path | None = None,
    parts: Sequence[str] = PARTS,
    *,
    effort: float = 1.0,
    quick: bool = False,
) -> DistillSummary:
    """Measure some of the PARTS. One that fails is named, and the rest go on. It resumes.

    Args:
        models: Each of its language models is tried both as a generator and as a judge.
        run: A folder from `piphen train distill` to score. Otherwise one is made, with no LLM.
        parts: Which to run.
        effort: Scales the samples, except PIPN's test scenes.
        quick: Whether to take tiny samples of everything instead.
    """
    if unknown := [part for part in parts if part not in PARTS]:
        raise UnknownName("part", unknown[0], PARTS)
    if (run := run and run.resolve()) and seed_of(run) in {FIRST_SEED, 2 * FIRST_SEED}:
        raise PiphenError(f"{run} learned from the test scenes; train with another --seed")
    names = [model and model.name for model in (models.generator, models.judge)]
    key = hashlib.sha256(f"{names} {models.vlm} {run} {effort} {quick}".encode()).hexdigest()[:8]
    journal, summary = Journal(f"distill-{key}"), DistillSummary()
    recipe = Recipe(effort=_QUICK if quick else effort)
    bench = _Bench(journal.folder / "work", run, models, recipe)
    for part in parts:
        try:
            (path,) = journal.make({f"{part}.json": partial(_write, getattr(bench, part))})
            field: Any = DistillSummary.model_fields[part].annotation
            setattr(summary, part, TypeAdapter[Any](field).validate_json(path.read_bytes()))
        except PiphenError as error:
            summary.failures[part] = str(error)
    if not summary.failures:
        shutil.rmtree(journal.folder)
    return summary


def _write(part: Callable[[], object], path: Path) -> None:
    found = TypeAdapter[Any](Any).dump_json(part())
    with replacing(path) as file:
        file.write(found)


class _Bench:
    """A method for each part, and what they share."""

    def __init__(self, folder: Path, run: Path | None, models: Models, recipe: Recipe) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._run, self._models, self._recipe = folder, run, models, recipe
        self._course = Course(folder / "rows", recipe)
        self._settings = range(_TEST, _TEST + recipe.scaled(_SETTINGS))
        named = {model.name: model for model in (models.generator, models.judge) if model}
        self._language_models = list(named.values())

    def purifier(self) -> Purity:
        return summarise(self._trials)

    def strategies(self) -> StrategyPurity:
        return rate_strategies(self._settings)

    def planted(self) -> dict[str, Errors]:
        planted = [trial.scene for trial in self._trials[::2]]
        kept = [trial.scene for trial in self._trials[::2] if trial.kept]
        return {
            "all, as claimed": self._tuned("planted", planted, as_claimed=True),
            "all, as replayed": self._tuned("all replayed", planted),
            "purified, as claimed": self._tuned("kept", kept, as_claimed=True),
            "purified, as replayed": self._tuned("replayed", kept),
        }

    def prediction(self) -> dict[str, Errors]:
        files = {"shipped": lineage.SHIPPED, "tuned": self._model("pipn")}
        return {name: self._errors(Weights.load(f, lineage.KIND)) for name, f in files.items()}

    def planner(self) -> Choices:
        strategy = Strategy.load(self._model("strategy"))
        jobs = {seed: partial(choosing.time_choices, strategy, seed) for seed in self._settings}
        found = dict(tracked("settings", jobs))
        times = np.array([found[seed] for seed in jobs])
        (built_in, learned), gains = times.mean(0), interval_95(times @ (1, -1))
        return Choices(
            settings=len(times), built_in=built_in, learned=learned, gain_interval_95=gains
        )

    def controller(self) -> dict[str, Race]:
        rng, rooms = np.random.default_rng(_TEST), []
        for seed in self._settings[: self._recipe.scaled(_ROOMS)]:
            _, shares = next(draw_strategies(draw_setting(seed)))
            rooms += steering.rooms_for(Sample(id="", setting=seed, shares=shares), rng)
        found = steering.race(self._course, rooms, Weights.load(self._model("hen"), "hen"))
        return {kind: _race([room[kind] for room in found]) for kind in found[0]}

    def language(self) -> dict[str, Authorship] | None:
        models = self._language_models
        seeds = range(2 * _TEST, 2 * _TEST + self._recipe.scaled(_WRITTEN, 2))
        return {
            model.name: try_generator(model, models, seeds, self._folder / f"{n}", self._tuned)
            for n, model in enumerate(models)
        } or None

    def judges(self) -> dict[str, Judgement] | None:
        if not self._language_models:
            return None
        stride = max(len(FAULTS) // self._recipe.scaled(len(FAULTS), 2), 1)
        trials = run_trials(1)[::stride]
        return {model.name: try_judge(model, trials) for model in self._language_models}

    def vision(self) -> dict[str, dict[str, Rate]] | None:
        if not self._models.vlm:
            return None
        adapter = Weights.load(self._model("vlm", self._models.vlm), inspection.KIND)
        viewer, count = Viewer(adapter.notes["base"]), self._recipe.scaled(_PORTRAITS)
        album = Album(self._course, "portraits", viewer, count, FIRST_SEED)
        marks = {"commonest answer": album.commonest(), "before": album.marks()}
        viewer.adopt(adapter)
        if not adapter.notes.get(ANSWER_ONLY):
            album.context.cache_clear()
        marks["after"] = album.marks()
        return {
            row: dict(zip(_BLANKS, map(Rate.of, flags.T.tolist()), strict=True))
            for row, flags in marks.items()
        }

    def _model(self, kind: str, vlm: str = "") -> Path:
        if self._run is None:
            distill(self._folder / "run", self._recipe, Models(vlm=vlm))
        return model_file(self._run or self._folder / "run", kind)

    @cached_property
    def _trials(self) -> list[Trial]:
        return run_trials(self._recipe.scaled(_EACH_FAULT))

    @cached_property
    def _tests(self) -> dict[str, Dataset]:
        count = _SCENES if self._recipe.effort > _QUICK else self._recipe.scaled(_SCENES, 8)
        drawn = stages.draw_scenes(range(_TEST, _TEST + count))
        scenes = [sample.scene for sample in drawn if sample.scene]
        return {
            name: forecasts.watched(
                self._course, f"{name} tests", [s for s in scenes if (s.theme in SCENES) == known]
            )
            for name, known in (("familiar", True), ("new", False))
        }

    @cached_property
    def _shipped(self) -> dict[str, Array]:
        return self._misses(Weights.load(lineage.SHIPPED, lineage.KIND))

    def _misses(self, weights: Weights) -> dict[str, Array]:
        return {n: forecasts.forecast_errors(weights, data) for n, data in self._tests.items()}

    def _errors(self, weights: Weights) -> Errors:
        return {
            name: Error(cm=own.mean(), gain_interval_95=interval_95(self._shipped[name] - own))
            for name, own in self._misses(weights).items()
        }

    def _tuned(self, name: str, scenes: Sequence[Scene], as_claimed: bool = False) -> Errors:
        if not scenes:
            return self._errors(Weights.load(lineage.SHIPPED, lineage.KIND))
        data = forecasts.watched(self._course, f"{name} scenes", scenes, as_claimed=as_claimed)
        return self._errors(forecasts.tune(self._course, name, data))


def _race(rooms: Sequence[Array]) -> Race:
    shipped, tuned = map(Rate.of, (np.vstack(rooms) == 0).T.tolist())
    return Race(
        shipped_fails=shipped,
        tuned_fails=tuned,
        gain_interval_95=interval_95(steering.failures(rooms) @ (1, -1)),
        time_ratio=steering.time_ratio(rooms),
    )
