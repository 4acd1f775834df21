"""Deploy into the planner: learn to rank a setting's strategies as their replays did.

The loss is that of the paper's algorithm 1: the KL divergence between the student's softmax over
the strategies and the verifier's, in which a rejected one has no share.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from piphen_ros.planning.allocation import allocate
from piphen_ros.planning.strategy import KIND, MEASURES, Strategy, measure
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights
from piphen_ros.training.distill.carts import drive
from piphen_ros.training.distill.corpus import Sample, Verdict
from piphen_ros.training.distill.outcome import VALIDATION, Outcome
from piphen_ros.training.distill.settings import draw_setting
from piphen_ros.training.distill.stages import by_setting
from piphen_ros.training.spread import spread

_TEMPERATURE = 5.0
"""[s]."""
_DECAY = 0.01
_SPARE = 4
_UNDRIVEN = {"malformed", "incomplete", "order"}


class Contest(NamedTuple):
    """The S strategies of one setting that could be driven.

    Attributes:
        measures: Shape (S, MEASURES).
        seconds: One that came to no end counts as the slowest that did.
        kept: Whether each survived.
        shortlist: The indices of the allocator's own, its first choice first.
    """

    measures: Array
    seconds: Array
    kept: Array
    shortlist: list[int]

    def choices(self, weights: Array) -> tuple[float, float]:
        """How long the allocator's choice takes without the weights and with them [s]."""
        costs = self.measures[self.shortlist] @ weights
        return self.seconds[self.shortlist[0]], self.seconds[self.shortlist[costs.argmin()]]


def learn_strategy(out: Path, samples: Sequence[Sample], verdicts: Mapping[str, Verdict]) -> None:
    """Write a file for the fleet's `strategy`."""
    found = contests(samples, verdicts)
    held = max(len(found) // _SPARE, 1)
    weights = fit(found[held:])
    times = [contest.choices(weights) for contest in found[:held]]
    outcome = Outcome.of_errors("replayed time of the chosen strategy [s]", times)
    notes = {"measures": MEASURES, VALIDATION: outcome.model_dump()}
    Weights(KIND, {"weights": weights}, notes).save(out)


def contests(samples: Sequence[Sample], verdicts: Mapping[str, Verdict]) -> list[Contest]:
    """One for each setting that has a survivor, in the order of their seeds."""
    groups = by_setting(s for s in samples if verdicts[s.id].fault not in _UNDRIVEN)
    jobs = {
        seed: partial(_contest, seed, group, [verdicts[sample.id] for sample in group])
        for seed, group in groups.items()
        if any(not verdicts[sample.id].fault for sample in group)
    }
    found = dict(spread(jobs))
    return [found[seed] for seed in jobs]


def fit(lessons: Sequence[Contest]) -> Array:
    """Weights on the MEASURES. None is negative: no kind of delay is ever a gain."""
    targets = [softmax(np.where(c.kept, -c.seconds / _TEMPERATURE, -np.inf)) for c in lessons]

    def divergence(weights: Array) -> float:
        guesses = (log_softmax(-c.measures @ weights / _TEMPERATURE) for c in lessons)
        entropy = -np.mean([t @ guess for t, guess in zip(targets, guesses, strict=True)])
        return float(entropy + _DECAY * weights @ weights)

    return minimize(divergence, np.eye(len(MEASURES))[0], bounds=[(0, None)] * len(MEASURES)).x


def time_choices(strategy: Strategy, seed: int) -> list[float]:
    """Replay what a brain chooses in a setting, without the strategy and with it [s].

    A choice that comes to no end counts as taking as long as one robot would alone.
    """
    setting = draw_setting(seed)
    given = setting.moves, setting.robots, setting.team.stands, setting.team.floor
    alone = (tuple(range(len(setting.moves))), *[()] * (len(setting.robots) - 1))
    return [
        drive(setting, setting.shares(choose(*given))).seconds or drive(setting, alone).seconds or 0
        for choose in (allocate, strategy.allocate)
    ]


def _contest(seed: int, samples: Sequence[Sample], verdicts: Sequence[Verdict]) -> Contest:
    setting = draw_setting(seed)
    world = setting.robots, setting.team.stands, setting.team.floor
    slowest = max(verdict.seconds or 0 for verdict in verdicts)
    return Contest(
        np.array([measure(setting.queues(sample.shares or ()), *world) for sample in samples]),
        np.array([verdict.seconds or slowest for verdict in verdicts]),
        np.array([not verdict.fault for verdict in verdicts]),
        [number for number, sample in enumerate(samples) if ", allocator" in sample.id],
    )
