"""How often Purify is right, on strategies that are known to be sound or bad.

Neither kind is chosen by a replay. The sound one is the allocator's own choice. A bad one breaks a
rule, or is plainly worse on paper, by the `measure` of a schedule in which nobody gives way.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from pydantic import BaseModel

from piphen_ros.bench.distill_planted import SOUND
from piphen_ros.bench.distill_purifier import Rate
from piphen_ros.planning.strategy import MEASURES, measure
from piphen_ros.training.course import tracked
from piphen_ros.training.distill.carts import compare
from piphen_ros.training.distill.settings import Setting, Shares, draw_setting, draw_strategies

_LONGER = 1.25
"""A dawdling strategy's longest timeline is at least this many times the sound one's."""
_CROWDED = 0.25
"""A jostling one has two robots want one place for this much more of that time."""
_DRAWS = 60


class StrategyPurity(BaseModel):
    """The purifier's rates, with each table's planted strategies compared among themselves."""

    rejected: Rate
    kept: Rate
    rejected_by_fault: dict[str, Rate]


def rate_strategies(seeds: Sequence[int]) -> StrategyPurity:
    """Plant strategies for the settings with these seeds, and purify them."""
    tables = [found for _, found in tracked("tables", {s: partial(_try, s) for s in seeds})]
    faults = sorted({fault for table in tables for fault in table} - {SOUND})
    rejections = {fault: [not t[fault] for t in tables if fault in t] for fault in faults}
    return StrategyPurity(
        rejected=Rate.of([flag for flags in rejections.values() for flag in flags]),
        kept=Rate.of([table[SOUND] for table in tables]),
        rejected_by_fault={fault: Rate.of(flags) for fault, flags in rejections.items()},
    )


def plant_strategies(setting: Setting, rng: np.random.Generator) -> dict[str, Shares]:
    """A SOUND strategy, and one with each fault that the setting allows."""
    _, sound = next(draw_strategies(setting))
    longest, *others = sorted(sound, key=len, reverse=True)
    planted = {
        SOUND: sound,
        "dropped": (longest[:-1], *others),
        "doubled": ((*longest, longest[0]), *others),
    }
    if waiting := [number for number, move in enumerate(setting.moves) if move.after]:
        late = waiting[-1]
        pair = late, setting.moves.index(next(iter(setting.moves[late].after)))
        first, *rest = (tuple(move for move in share if move not in pair) for share in sound)
        planted["premature"] = (*pair, *first), *rest
    time, crowded = _on_paper(setting, sound)
    for shares in _at_random(setting, rng):
        own_time, own_crowded = _on_paper(setting, shares)
        if own_time > _LONGER * time:
            planted.setdefault("dawdling", shares)
        elif own_crowded > crowded + _CROWDED * time:
            planted.setdefault("jostling", shares)
    return planted


def _at_random(setting: Setting, rng: np.random.Generator) -> Iterator[Shares]:
    """Strategies that keep the plan's order, and so break no rule."""
    robots = len(setting.robots)
    for owners in rng.integers(robots, size=(_DRAWS, len(setting.moves))):
        yield tuple(tuple(np.flatnonzero(owners == robot).tolist()) for robot in range(robots))


def _on_paper(setting: Setting, shares: Shares) -> tuple[float, float]:
    found = measure(setting.queues(shares), setting.robots, setting.team.stands, setting.team.floor)
    return found[MEASURES.index("longest")], found[MEASURES.index("crowded")]


def _try(seed: int) -> dict[str, bool]:
    """Whether each planted strategy is kept."""
    setting = draw_setting(seed)
    planted = plant_strategies(setting, np.random.default_rng([seed, 5]))
    runs = compare(setting, list(planted.values()))
    return {fault: run.fault is None for fault, run in zip(planted, runs, strict=True)}
