"""One fire: a disc of flammable cells, and the named regions by which agents know it."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

type Cell = tuple[int, int]
"""Column and row, from the top left."""

LOW, MEDIUM, HIGH = 1, 2, 3
_RISES_AT = {LOW: 3, MEDIUM: 6}
"""The age at which a cell leaves each level [ticks]."""
_RADIUS = 0.5075
"""Of the disc, for each cell of its box's side."""


class Blaze(NamedTuple):
    """How a fire starts: the supply that it needs, its square box, and its count of sources."""

    supply: str
    corner: Cell
    side: int
    sources: int


def patch(centre: Cell) -> Iterator[Cell]:
    """The 3 x 3 cells around one."""
    return product(range(centre[0] - 1, centre[0] + 2), range(centre[1] - 1, centre[1] + 2))


@dataclass
class Fire:
    """A fire as it burns.

    Attributes:
        supply: What puts it out.
        origin: Supplies can be used within `reach` cells of this.
        reach: See `origin`.
        regions: Their centres, the sources first. Their patches cover the disc.
        levels: Of each flammable cell, from 0 to HIGH.
        ages: Of each flammable cell [ticks].
        steps: How long it has burnt.
    """

    supply: str
    origin: Cell
    reach: int
    regions: list[Cell]
    levels: dict[Cell, int]
    ages: dict[Cell, int]
    steps: int = 0

    @classmethod
    def lit(cls, blaze: Blaze, rng: random.Random) -> "Fire":
        """A new fire, with its sources evenly spaced on a ring."""
        (left, top), side = blaze.corner, blaze.side
        x, y, ring = left + side // 2, top + side // 2, side // 3
        box = product(range(left, left + side), range(top, top + side))
        disc = [cell for cell in box if math.dist(cell, (x, y)) < _RADIUS * side]
        phase = rng.uniform(0, math.tau)
        angles = (phase + math.tau * n / blaze.sources for n in range(blaze.sources))
        points = ((x + int(ring * math.cos(a)), y + int(ring * math.sin(a))) for a in angles)
        sources = list(dict.fromkeys(points))
        regions = sources.copy()
        while bare := sorted(set(disc).difference(*map(patch, regions))):
            regions.append(rng.choice(bare))
        levels = {cell: LOW * (cell in sources) for cell in disc}
        reach = math.ceil(_RADIUS * side)
        return cls(blaze.supply, sources[-1], reach, regions, levels, dict.fromkeys(disc, 0))

    def level(self, region: Cell) -> int:
        """The highest in a region's patch."""
        return max(self.levels.get(cell, 0) for cell in patch(region))

    def spread_past(self, region: Cell) -> bool:
        """Whether any cell just outside a region's patch burns."""
        (x, y), near = region, range(-2, 3)
        rim = ((x + dx, y + dy) for dx, dy in product(near, near) if 2 in {abs(dx), abs(dy)})
        return any(map(self.levels.get, rim))

    def step(self) -> None:
        """In every second step, hot cells light their neighbours, and then burning cells age."""
        self.steps += 1
        if self.steps % 2:
            return
        levels = self.levels
        for source in [cell for cell, level in levels.items() if level >= MEDIUM]:
            levels.update({cell: LOW for cell in patch(source) if levels.get(cell) == 0})
        for cell, level in levels.items():
            if level:
                levels[cell] += self.ages[cell] == _RISES_AT.get(level)
                self.ages[cell] += 1

    def douse(self, centre: Cell) -> bool:
        """Lower a patch by one level. Returns whether any of it is flammable."""
        cells = [cell for cell in patch(centre) if cell in self.levels]
        for cell in cells:
            self.levels[cell] = max(self.levels[cell] - 1, 0)
            if self.levels[cell]:  # A cell that goes out keeps its age.
                self.ages[cell] = 0
        return bool(cells)
