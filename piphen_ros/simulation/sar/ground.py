"""Walking and seeing among walls."""

import math
from collections import deque
from itertools import product

from piphen_ros.scene.sighting import Sighting
from piphen_ros.simulation.sar.fire import Cell
from piphen_ros.simulation.sar.scenes import SIZE, WALKING_PACE

CELLS = frozenset(product(range(SIZE), repeat=2))


class Ground:
    """A grid with walls."""

    def __init__(self, walls: frozenset[Cell]) -> None:
        self._walls = walls
        self._trails: dict[Cell, dict[Cell, tuple[Cell, int]]] = {}

    def clear(self, a: Cell, b: Cell) -> bool:
        """Whether no wall lies on the line between two cells."""
        (x, y), dx, dy = a, b[0] - a[0], b[1] - a[1]
        count = max(abs(dx), abs(dy))
        line = ((round(x + dx * n / count), round(y + dy * n / count)) for n in range(1, count))
        return not self._walls or self._walls.isdisjoint(line)

    def toward(self, start: Cell, goal: Cell) -> Cell:
        """The next cell on a shortest way, or the goal itself from there."""
        return self._trail(goal)[start][0]

    def travel(self, start: Sighting, end: Sighting) -> int:
        """The `Travel` that a floor plan gives. Without walls, agents teleport."""
        if not self._walls:
            return 1
        a, b = ((round(thing.position[0]), round(thing.position[1])) for thing in (start, end))
        return max(math.ceil(self._trail(b)[a][1] / WALKING_PACE), 1)

    def _trail(self, goal: Cell) -> dict[Cell, tuple[Cell, int]]:
        """For each cell, the next on its way to a goal, and that way's length."""
        if goal not in self._trails:
            trail, queue = {goal: (goal, 0)}, deque([goal])
            while queue:
                x, y = here = queue.popleft()
                for cell in (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1):
                    if cell in CELLS and cell not in self._walls and cell not in trail:
                        trail[cell] = here, trail[here][1] + 1
                        queue.append(cell)
            self._trails[goal] = trail
        return self._trails[goal]
