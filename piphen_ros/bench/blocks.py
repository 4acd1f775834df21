"""The two block benchmarks: one robot pushes or stacks in many layouts, in lock-step."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from piphen_ros.bench.runs import Journal, completions, run_in_lockstep
from piphen_ros.cerebellum.tally import Tally
from piphen_ros.control.skills.push import push
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.planning.task import Task
from piphen_ros.simulation.layouts import FRICTIONS
from piphen_ros.simulation.lockstep import Lockstep
from piphen_ros.simulation.report import Report

OnRun = Callable[[Report], None]


class Rate(BaseModel):
    """How many runs succeeded, with a Clopper-Pearson interval on their share."""

    completed: int
    interval_95: tuple[float, float]

    @classmethod
    def of(cls, runs: Sequence[Report]) -> "Rate":
        """Count them."""
        completed, interval = completions(runs)
        return cls(completed=completed, interval_95=interval)


class Spread(BaseModel):
    """One figure over all runs, failed ones too."""

    least: float
    mean: float
    most: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        """Sum them up."""
        return cls(least=min(values), mean=fmean(values), most=max(values))


class PushSummary(BaseModel):
    """What `piphen bench push --json` writes. The baseline takes the range's mean friction."""

    version: int = 1
    layouts: int
    within_3_cm: Rate
    error_cm: Spread
    friction: Spread
    free_slide_cm: Spread
    most_touches: int
    baseline_within_3_cm: Rate
    baseline_error_cm: Spread
    tally: Tally
    runs: list[Report]


class StackSummary(BaseModel):
    """What `piphen bench stack --json` writes. A block that is not on its support counts as 0."""

    version: int = 1
    layouts: int
    standing_at_80_percent: Rate
    critical_share: Spread
    sim_seconds: float
    tally: Tally
    runs: list[Report]


def bench_push(seeds: Sequence[int], on_run: OnRun) -> PushSummary:
    """Run each seed's layout twice: as shipped, and without learning from the probe."""
    journal, fleets = Journal("push"), {seed: demo_fleet(1, seed, "push") for seed in seeds}
    runs = journal.run_all({f"{s}": partial(run_in_lockstep, f) for s, f in fleets.items()}, on_run)
    jobs = {f"{seed}-mean": partial(_push_by_mean_friction, f) for seed, f in fleets.items()}
    baseline = journal.run_all(jobs, on_run)
    journal.close()
    pushes = [feat for run in runs for feat in run.pushes]
    return PushSummary(
        layouts=len(runs),
        within_3_cm=Rate.of(runs),
        error_cm=_errors(runs),
        friction=Spread.of([feat.friction for feat in pushes]),
        free_slide_cm=Spread.of([feat.free_slide_cm for feat in pushes]),
        most_touches=max(feat.touches for feat in pushes),
        baseline_within_3_cm=Rate.of(baseline),
        baseline_error_cm=_errors(baseline),
        tally=Tally.total(run.tally for run in runs),
        runs=runs,
    )


def bench_stack(seeds: Sequence[int], on_run: OnRun) -> StackSummary:
    """Run one layout for each seed."""
    journal = Journal("stack")
    jobs = {f"{seed}": partial(run_in_lockstep, demo_fleet(1, seed, "stack")) for seed in seeds}
    runs = journal.run_all(jobs, on_run)
    journal.close()
    return StackSummary(
        layouts=len(runs),
        standing_at_80_percent=Rate.of(runs),
        critical_share=Spread.of([r.stacks[0].critical_share if r.stacks else 0.0 for r in runs]),
        sim_seconds=fmean(run.sim_seconds for run in runs),
        tally=Tally.total(run.tally for run in runs),
        runs=runs,
    )


def _push_by_mean_friction(fleet: Fleet) -> Report:
    """The same two pushes, and the same look between them. Only the inference is left out."""
    with threadpool_limits(1), Lockstep(fleet) as runner:
        for cerebellum in runner.robots.values():
            cerebellum.runner.skills["push"] = partial(push, friction=fmean(FRICTIONS))
        return runner.run(Task.find("push"))


def _errors(runs: Sequence[Report]) -> Spread:
    return Spread.of([run.position_error_cm or 0.0 for run in runs])
