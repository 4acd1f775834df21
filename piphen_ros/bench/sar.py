"""The search-and-rescue benchmark: a campaign against a greedy script, and without a forecast."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from piphen_ros.bench.ablation_table import Estimate
from piphen_ros.bench.sar_script import Script
from piphen_ros.bench.worlds import TEAMS, Episode, Figures, plot, run_episodes, tabulate
from piphen_ros.brain.campaign import Campaign
from piphen_ros.brain.team import Roster
from piphen_ros.pipn.fire import HORIZON, KIND, SHIPPED, FireForecaster, Outlook, Report, unchanging
from piphen_ros.planning.charters.sar import CAPACITY, SarCharter
from piphen_ros.scene.weights import Weights
from piphen_ros.simulation.sar.ground import Ground
from piphen_ros.simulation.sar.histories import history
from piphen_ros.simulation.sar.scenes import SCENES, Scene, walled_scene
from piphen_ros.simulation.sar.world import DEPOSIT, Sar
from piphen_ros.simulation.turns import Leader, play

METHODS = "piphen", "greedy script", "no forecast"
PIPHEN, SCRIPT, BLIND = METHODS
SETS = "five scenes", "walled"
_AHEAD = (4, 8, 16)


class SarSummary(BaseModel):
    """What `piphen bench sar --json` writes.

    Attributes:
        figures: By set.
        steps_saved: By PIPHEN, paired by episode. Keys name the set, rival and team size.
        forecast_accuracy: The share of regions' levels that are right, some steps ahead, and
            of coming spreads that are foreseen to within a step.
    """

    version: int = 1
    figures: dict[str, list[Figures]]
    steps_saved: dict[str, Estimate | None]
    forecast_accuracy: dict[str, float]
    runs: dict[str, list[Episode]]

    def plot(self, path: Path) -> None:
        """Write the figures as a PNG."""
        plot({f"Search and rescue: {name}": rows for name, rows in self.figures.items()}, path)

    def __str__(self) -> str:
        rows = [f"{name}, {row}" for name, figures in self.figures.items() for row in figures]
        rows += [f"steps saved, {name}: {saved}" for name, saved in self.steps_saved.items()]
        rows += [f"forecast, {name}: {x:.1%}" for name, x in self.forecast_accuracy.items()]
        return "\n".join(rows)


def bench_sar(
    seeds: Sequence[int], say: Callable[[str], None], *, quick: bool = False, model: Path = SHIPPED
) -> SarSummary:
    """Run the five scenes with each seed, and as many walled scenes, from the first seed on."""
    digest = Weights.load(model, KIND).digest
    classic = list(product(SCENES, seeds))[: 1 if quick else None]
    walled = [(walled_scene(seed), seed) for seed in range(seeds[0], seeds[0] + len(classic))]
    jobs = {
        f"{name}-{method}-{agents}-{n}-{seed}": partial(run_sar, scene, agents, seed, method, model)
        for name, cases in zip(SETS, (classic, walled), strict=True)
        for method, agents in product(METHODS, TEAMS[:1] if quick else TEAMS)
        for n, (scene, seed) in enumerate(cases)
    }
    done, half = run_episodes(f"sar-{digest}", jobs, Episode, say), len(jobs) // 2
    runs, saved = dict(zip(SETS, (done[:half], done[half:]), strict=True)), {}
    for name in SETS:
        steps = np.reshape([run.steps for run in runs[name]], (len(METHODS), -1, len(classic)))
        for rival, gains in zip(METHODS[1:], steps[1:] - steps[0], strict=True):
            for agents, gain in zip(TEAMS, gains, strict=False):
                saved[f"{name}, against {rival}, {agents} agents"] = Estimate.of(gain)
    return SarSummary(
        figures={name: tabulate(episodes) for name, episodes in runs.items()},
        steps_saved=saved,
        forecast_accuracy=forecast_accuracy(model, range(seeds[0], seeds[0] + 8 * len(classic))),
        runs=runs,
    )


def leader(method: str, persons: list[str], scene: Scene, model: Path, team: Roster) -> Leader:
    """One of METHODS. Both rivals fill up where trips are long, which serves them best."""
    travel = Ground(scene.walls).travel
    if method == SCRIPT:
        return Script(persons, CAPACITY if scene.walls else 1, travel, team)
    rule = _worst if scene.walls else unchanging
    forecaster = rule if method == BLIND else FireForecaster(model)
    return Campaign(SarCharter(persons, travel, forecaster), team)


def _worst(reports: Mapping[str, Report]) -> dict[str, Outlook]:
    return dict.fromkeys(reports, Outlook([CAPACITY] * HORIZON, HORIZON))


def run_sar(scene: Scene, agents: int, seed: int, method: str, model: Path = SHIPPED) -> Episode:
    """One episode, scored as LLaMAR scores it, except that giving up early saves no steps."""
    world = Sar(scene, agents, seed)
    steps = play(world, partial(leader, method, list(world.persons), scene, model), scene.cap)
    notable = {*world.fires, *world.persons, DEPOSIT, *(fire.supply for fire in scene.fires)}
    counts = list(filter(None, world.actions.values())) or [1]
    success = world.subtasks <= world.credited
    return Episode(
        series=method,
        agents=agents,
        case=f"scene {SCENES.index(scene) + 1}, seed {seed}" if scene in SCENES else f"seed {seed}",
        success=success,
        transport_rate=len(world.subtasks & world.credited) / len(world.subtasks),
        coverage=len(notable & world.named) / len(notable),
        balance=min(counts) / max(counts),
        steps=steps if success else scene.cap,
    )


def forecast_accuracy(model: Path, seeds: Sequence[int]) -> dict[str, float]:
    """On fires that were not trained on, for the regions of each step in which any burns."""
    hits = defaultdict[str, list[bool]](list)
    for seed in seeds:
        forecaster = FireForecaster(model)
        for reports, future in history(f"test {seed}"):
            outlooks = {PIPHEN: forecaster(reports), BLIND: unchanging(reports)}
            for tag in reports if any(report.level for report in reports.values()) else ():
                levels, spread = zip(*future[tag], strict=True)
                for name, n in product(outlooks, _AHEAD):
                    right = outlooks[name][tag].levels[n] == levels[n]
                    hits[f"{name}, level {n} steps ahead"].append(right)
                if any(spread) and not spread[0]:
                    error = outlooks[PIPHEN][tag].spreads_in - spread.index(True)
                    hits[f"{PIPHEN}, time of spread"].append(abs(error) <= 1)
    return {name: fmean(rights) for name, rights in hits.items()}
