"""MAP-THOR's instructions in a small household of our own. These are not MAP-THOR scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from piphen_ros.backends.ai2thor import Thor
from piphen_ros.bench.ablation_table import Estimate
from piphen_ros.bench.worlds import TEAMS, Episode, Figures, plot, run_episodes, tabulate
from piphen_ros.brain.campaign import Campaign
from piphen_ros.language.encoder import SentenceEncoder
from piphen_ros.planning.charters.household import HouseholdCharter
from piphen_ros.planning.charters.wishes import GLOSSARY, Glossary, NotUnderstood, Reader
from piphen_ros.simulation.household.tasks import Chore, Trial, catalogue
from piphen_ros.simulation.turns import play

_CAPS = (30, 50, 50, 50)
"""The most steps for each group of tasks."""
_PAPERS_CAP = 30
_REWORDED, _UNGLOSSED = "reworded", "no glossary"
_encoder = cache(SentenceEncoder)


class HouseholdEpisode(Episode):
    """`balance` is over subtasks, and `action_balance` over all successful actions."""

    best_balance: float
    action_balance: float
    refused: bool

    @property
    def task(self) -> str:
        """The instruction."""
        return self.case.rpartition(",")[0]

    @property
    def shortfall(self) -> float:
        """How far the balance is below the best."""
        return max(self.best_balance - self.balance, 0.0)


class HouseholdSummary(BaseModel):
    """What `piphen bench household --json` writes. The dictionaries are by team size.

    Attributes:
        figures: Of all tasks.
        by_group: Of each group of tasks.
        language: With other wordings, and without the glossary, in one layout of each task.
        refusals: How many of those instructions were refused, so that nothing was done.
        within_30_steps: The successes that the papers' cap would have allowed.
        balance_shortfall: From the best that a task allows, where that is above zero.
        worst_task_shortfall: The same for the task that has the most, over its layouts.
        action_balance: Over all successful actions.
        failures: How often each instruction failed.
    """

    version: int = 1
    world: str = "PIPHEN's own household; these are not MAP-THOR scores"
    figures: list[Figures]
    by_group: list[Figures]
    language: list[Figures]
    refusals: dict[str, int]
    within_30_steps: dict[int, int]
    balance_shortfall: dict[int, Estimate | None]
    worst_task_shortfall: dict[int, float]
    action_balance: dict[int, Estimate | None]
    failures: dict[str, int]
    runs: list[HouseholdEpisode]

    def plot(self, path: Path) -> None:
        """Write the figures as a PNG."""
        plot({self.world: self.figures, "The same, by group of instructions": self.by_group}, path)

    def __str__(self) -> str:
        rows = [self.world, *map(str, self.figures)]
        rows += [
            f"{agents} agents: within 30 steps {self.within_30_steps[agents]}  "
            f"balance shortfall {gap}, worst task {self.worst_task_shortfall[agents]:.2f}  "
            f"balance by actions {self.action_balance[agents]}"
            for agents, gap in self.balance_shortfall.items()
        ]
        rows += [f"{row}  refused {self.refusals[row.series]}" for row in self.language]
        return "\n".join(rows + [f"failed {n} times: {say}" for say, n in self.failures.items()])


def bench_household(
    seeds: Sequence[int], say: Callable[[str], None], *, quick: bool = False
) -> HouseholdSummary:
    """Run each instruction in a layout for each seed. `quick` takes one from each group."""
    teams, tasks = TEAMS[:1] if quick else TEAMS, catalogue().tasks
    chores = [(chore, group) for group, some in enumerate(tasks) for chore in some]
    jobs: dict[str, Callable[[], HouseholdEpisode]] = {}
    for n, ((chore, group), words) in enumerate(zip(chores, catalogue().reworded, strict=True)):
        if quick and chore is not tasks[group][0]:
            continue
        for agents, seed in product(teams, seeds[: 1 if quick else None]):
            jobs[f"{n}-{seed}-{agents}"] = partial(run_household, chore, group, seed, agents)
        for series in _REWORDED, _UNGLOSSED:
            jobs[f"{n}-{seeds[0]}-{series}"] = partial(_vary, series, words, chore, group, seeds[0])
    return _summarise(run_episodes("household", jobs, HouseholdEpisode, say))


def _summarise(episodes: list[HouseholdEpisode]) -> HouseholdSummary:
    varied = [run for run in episodes if run.series in {_REWORDED, _UNGLOSSED}]
    runs = [run for run in episodes if run not in varied]
    teams = {n: [run for run in runs if run.agents == n] for n in sorted({r.agents for r in runs})}
    return HouseholdSummary(
        figures=tabulate(run.model_copy(update={"series": "all tasks"}) for run in runs),
        by_group=tabulate(runs),
        language=tabulate(varied),
        refusals={
            s: sum(r.refused for r in varied if r.series == s) for s in (_REWORDED, _UNGLOSSED)
        },
        within_30_steps={
            n: sum(r.success and r.steps <= _PAPERS_CAP for r in mine) for n, mine in teams.items()
        },
        balance_shortfall={
            n: Estimate.of([r.shortfall for r in mine if r.best_balance])
            for n, mine in teams.items()
        },
        worst_task_shortfall={
            n: max(fmean(r.shortfall for r in mine if r.task == t) for t in {r.task for r in mine})
            for n, mine in teams.items()
        },
        action_balance={
            n: Estimate.of([run.action_balance for run in mine]) for n, mine in teams.items()
        },
        failures=Counter(run.task for run in runs if not run.success),
        runs=episodes,
    )


@cache
def vocabulary() -> dict[str, set[str]]:
    """The classes of all the rooms, so that a team is not told what its own room holds."""
    rooms = (Trial(Chore(say="", room=room), 0, 2).room for room in catalogue().rooms)
    return {label: able for room in rooms for label, able in Thor(room).classes.items()}


def _vary(series: str, words: str, chore: Chore, group: int, seed: int) -> HouseholdEpisode:
    words, glossary = (words, GLOSSARY) if series == _REWORDED else (chore.say, Glossary())
    run = run_household(chore.model_copy(update={"say": words}), group, seed, TEAMS[0], glossary)
    return run.model_copy(update={"series": series})


def run_household(
    chore: Chore, group: int, seed: int, agents: int, glossary: Glossary = GLOSSARY
) -> HouseholdEpisode:
    """One episode. The campaign gets the instruction's words and the adapter, and no more."""
    trial, cap = Trial(chore, seed, agents), _CAPS[group]
    thor, steps = Thor(trial.room), None
    with suppress(NotUnderstood):
        charter = HouseholdCharter(chore.say, Reader(vocabulary(), _encoder(), glossary))
        steps = play(thor, partial(Campaign, charter), cap)
    subtasks = list(trial.subtasks())
    shares = [sum(s.met and s.agent == agent for s in subtasks) for agent in range(agents)]
    fair, spare = divmod(len(subtasks), agents)
    success = sum(shares) == len(subtasks) and trial.undisturbed()
    return HouseholdEpisode(
        series=f"group {group + 1}",
        agents=agents,
        case=f"{chore.say}, seed {seed}",
        success=success,
        transport_rate=sum(shares) / len(subtasks),
        coverage=sum(s.agent is not None for s in subtasks) / len(subtasks),
        balance=min(shares) / max(*shares, 1),
        best_balance=fair / (fair + bool(spare)),
        action_balance=min(thor.actions.values()) / max(*thor.actions.values(), 1),
        steps=steps if steps and success else cap,
        refused=steps is None,
    )
