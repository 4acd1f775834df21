"""Every method on the same errands, and the figures that come of it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest

from piphen_ros.bench.ablation_table import Estimate
from piphen_ros.bench.runs import Journal
from piphen_ros.bench.transport.episodes import (
    LEARNERS,
    NO_HEN,
    PIPHEN,
    PLANNERS,
    Episode,
    run_episode,
)
from piphen_ros.control.hen.haul import KIND, SHIPPED
from piphen_ros.scene.weights import Weights
from piphen_ros.simulation.transport.world import STEP

TEAMS = (2, 3, 4, 6, 8)


class Rate(BaseModel):
    """A count out of a total, and the 95% Clopper-Pearson interval on their ratio."""

    count: int
    total: int
    interval_95: tuple[float, float]

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        """With its interval."""
        return cls(count=count, total=total, interval_95=binomtest(count, total).proportion_ci())

    def per(self, unit: int) -> str:
        """How many in each `unit`."""
        low, high = (unit * bound for bound in self.interval_95)
        return f"{unit * self.count / self.total:.2f} ({low:.2f} to {high:.2f})"


class Figures(BaseModel):
    """Of one method, for one team size or for all. Failures count, unless a name says otherwise.

    Attributes:
        touched: The episodes with any collision. Waiting does not lower this, as it does a rate.
        taught: The steps that the teacher steered.
        means: With t intervals.
    """

    method: str
    robots: int | None
    success: Rate
    dropped: int
    collisions: Rate
    touched: Rate
    taught: Rate
    means: dict[str, Estimate | None]

    @classmethod
    def of(cls, runs: Sequence[Episode], robots: int | None) -> Self:
        """From one method's episodes."""
        steps, delivered = sum(run.steps for run in runs), [run for run in runs if run.success]
        values = {
            "error_cm": [run.error_cm for run in runs],
            "delivered_error_cm": [run.error_cm for run in delivered],
            "collisions": [run.collisions for run in runs],
            "steps": [run.steps for run in runs],
            "delivered_seconds": [run.steps * STEP for run in delivered],
            "steps_touching": [run.steps_touching for run in runs],
            "peak_force": [run.peak_force for run in runs],
            "compute_ms": [run.compute_ms for run in runs],
        }
        return cls(
            method=runs[0].method,
            robots=robots,
            success=Rate.of(len(delivered), len(runs)),
            dropped=sum(run.dropped for run in runs),
            collisions=Rate.of(sum(run.collisions for run in runs), steps),
            touched=Rate.of(sum(run.collisions > 0 for run in runs), len(runs)),
            taught=Rate.of(sum(run.steps_taught for run in runs), steps),
            means={name: Estimate.of(np.array(each, float)) for name, each in values.items()},
        )

    def __str__(self) -> str:
        parts = [
            f"success {self.success.count}/{self.success.total} = {self.success.per(1)}",
            f"dropped {self.dropped}",
            f"collisions/1k {self.collisions.per(1000)}",
            f"episodes with any {self.touched.count} = {self.touched.per(1)}",
            *(f"{name} {mean or 'none'}" for name, mean in self.means.items()),
            *[f"teacher % {self.taught.per(100)}"] * (self.method == PIPHEN),
        ]
        return f"{self.method}, {self.robots or 'any number of'} robots: {'  '.join(parts)}"


class TransportSummary(BaseModel):
    """What `piphen bench transport --json` writes.

    Attributes:
        margins: A rival's figure less PIPHEN's, paired by episode. Positive favours PIPHEN.
        samples: The steps of the world that each learner trained on, and the HEN's labels.
    """

    version: int = 1
    figures: list[Figures]
    margins: dict[str, Estimate | None]
    samples: dict[str, int]
    runs: list[Episode]

    def __str__(self) -> str:
        rows = [str(row) for row in sorted(self.figures, key=lambda row: row.robots is None)]
        rows += [f"{name}: {margin}" for name, margin in self.margins.items()]
        return "\n".join([*rows, *(f"samples, {name}: {n:,}" for name, n in self.samples.items())])


def bench_transport(
    seeds: Sequence[int],
    say: Callable[[str], None],
    *,
    model: Path = SHIPPED,
    keep: Path | None = None,
    learners: bool = True,
    quick: bool = False,
) -> TransportSummary:
    """Train the learners, and then run every method with each seed and team size.

    Args:
        seeds: Of the errands.
        say: Is told how far it is.
        model: From `piphen train haul`.
        keep: A folder for the learners' policies. Those already there are not trained again.
        learners: Whether to include TD3, SAC and MAPPO, which need TorchRL.
        quick: One errand, and one batch of training.
    """
    ours, journal, shelf = Weights.load(model, KIND), Journal("transport"), Journal("learners")
    shelf.folder = keep or shelf.folder
    models = dict.fromkeys((PIPHEN, NO_HEN, *PLANNERS), (model, ours))
    models |= _trained(shelf, quick) if learners else {}
    cases = list(product(seeds, TEAMS))[: 1 if quick else None]
    jobs = {
        f"{method}-{weights.digest}-{robots}-{seed}": partial(
            run_episode, method, robots, seed, path
        )
        for (seed, robots), (method, (path, weights)) in product(cases, models.items())
    }
    done = list[Episode]()

    def note(run: Episode) -> None:
        done.append(run)
        if len(done) % len(models) == 0:
            say(f"{len(done)} of {len(jobs)} episodes")

    runs = journal.run_all(jobs, note, Episode, here=True)
    journal.close()
    if not keep:
        shelf.close()
    learned = (name for name in models if name in {PIPHEN, *LEARNERS})
    return summarise(runs, {name: models[name][1].notes["samples"] for name in learned})


def summarise(runs: list[Episode], samples: dict[str, int]) -> TransportSummary:
    """Each method, PIPHEN among them, must have run the same errands in the same order."""
    figures, margins = [], {}
    ours = [run for run in runs if run.method == PIPHEN]
    for method in dict.fromkeys(run.method for run in runs):
        mine = [run for run in runs if run.method == method]
        sizes = dict.fromkeys(run.robots for run in mine)
        figures += [Figures.of([run for run in mine if run.robots == n], n) for n in sizes]
        figures.append(Figures.of(mine, None))
        for name in ("error_cm", "collisions", "steps") * (method != PIPHEN):
            gaps = [getattr(a, name) - getattr(b, name) for a, b in zip(mine, ours, strict=True)]
            margins[f"{name}, {method} less {PIPHEN}"] = Estimate.of(gaps)
    return TransportSummary(figures=figures, margins=margins, samples=samples, runs=runs)


def _trained(shelf: Journal, quick: bool) -> dict[str, tuple[Path, Weights]]:
    from piphen_ros.bench.transport import learners

    names = {method: f"{method}{'-quick' * quick}.safetensors" for method in LEARNERS}
    effort = 0.001 if quick else 1.0
    list(shelf.make({name: partial(learners.train, m, effort) for m, name in names.items()}))
    paths = {method: shelf.folder / name for method, name in names.items()}
    return {method: (path, Weights.load(path, learners.KIND)) for method, path in paths.items()}
