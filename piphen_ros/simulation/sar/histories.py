"""Fires that are watched and doused at random, to train and to test a forecaster."""

import random
from collections.abc import Iterator
from dataclasses import replace

from piphen_ros.pipn.fire import HORIZON, Report
from piphen_ros.simulation.sar.fire import Blaze, Fire
from piphen_ros.simulation.sar.scenes import WATER

_STEPS = 28


type Future = list[tuple[int, bool]]
"""A region's level and whether the fire has spread past it, for each step if it is left alone."""


def history(seed: str) -> Iterator[tuple[dict[str, Report], dict[str, Future]]]:
    """For each step, what is known of the regions, and what is to come."""
    rng = random.Random(seed)
    fire = Fire.lit(Blaze(WATER, (0, 0), rng.choice((5, 5, 6, 6, 8)), rng.choice((1, 1, 2))), rng)
    arrival, zeal, fickleness = rng.randint(4, 24), rng.uniform(0.1, 0.6), rng.choice((0, 0.3))
    reports, watched, future = dict[str, Report](), True, list[list[tuple[int, bool]]]()
    for step in range(_STEPS):
        if not future:
            ghost = replace(fire, levels=fire.levels.copy(), ages=fire.ages.copy())
        while len(future) < HORIZON:
            future.append([(ghost.level(cell), ghost.spread_past(cell)) for cell in fire.regions])
            ghost.step()
        reports = {tag: report._replace(watched=False) for tag, report in reports.items()}
        for n, (cell, (level, _)) in enumerate(zip(fire.regions, future[0], strict=True)):
            if watched and (level or str(n) in reports):
                reports[str(n)] = Report(cell, level, watched=True)
        yield reports, {tag: [states[int(tag)] for states in future] for tag in reports}
        watched ^= rng.random() < fickleness
        del future[0]
        if step >= arrival and rng.random() < zeal:
            fire.douse(max(fire.regions, key=fire.level))
            watched, future = True, []
        fire.step()
