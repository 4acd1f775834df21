"""Where everything is: LLaMAR's five scenes, and seeded ones with walls."""

import random
from dataclasses import dataclass
from itertools import product

from piphen_ros.simulation.sar.fire import Blaze, Cell

SIZE = 30
SAND, WATER = "sand", "water"
WALKING_PACE = 4
"""Cells in a step, where there is no teleporting."""


@dataclass(frozen=True)
class Scene:
    """A layout of the grid.

    Attributes:
        sand: Its reservoir.
        water: Its reservoir.
        deposit: Where persons are brought.
        fires: Each one's start.
        persons: Each one's cell, and from how far it can be spotted and lifted [cells].
        starts: N agents use the first N.
        walls: They block walking and sight. Agents teleport only in a scene without any.
        cap: The most steps that an episode may take.
    """

    sand: Cell
    water: Cell
    deposit: Cell
    fires: tuple[Blaze, ...]
    persons: tuple[tuple[Cell, int], ...]
    starts: tuple[Cell, ...]
    walls: frozenset[Cell] = frozenset()
    cap: int = 35


# fmt: off
SCENES = (
    Scene((15, 5), (18, 8), (23, 12), (Blaze(SAND, (2, 2), 6, 2), Blaze(WATER, (20, 16), 5, 1)),
          (((8, 22), 9),), ((9, 7), (17, 14), (16, 15), (24, 3), (25, 2))),
    Scene((5, 19), (9, 18), (12, 27), (Blaze(SAND, (2, 10), 8, 1), Blaze(WATER, (14, 15), 8, 2)),
          (((26, 4), 12),), ((17, 14), (9, 7), (3, 24), (2, 25), (25, 25))),
    Scene((6, 20), (10, 17), (13, 25),
          (Blaze(SAND, (2, 10), 5, 1), Blaze(WATER, (14, 15), 5, 1), Blaze(WATER, (23, 20), 5, 1)),
          (((25, 6), 11),), ((9, 7), (3, 24), (2, 25), (17, 25), (16, 26))),
    Scene((21, 6), (22, 9), (24, 14), (Blaze(SAND, (11, 4), 10, 3),),
          (((6, 23), 11),), ((7, 9), (24, 3), (25, 4), (25, 16), (25, 14))),
    Scene((6, 16), (9, 19), (12, 24), (Blaze(WATER, (15, 21), 6, 1),),
          (((18, 4), 9), ((24, 6), 9)), ((7, 10), (14, 18), (15, 15), (4, 24), (2, 24))),
)
# fmt: on


def walled_scene(seed: int) -> Scene:
    """Nine rooms with a doorway in each wall, two fires, and one person in a random place."""
    rng, walls = random.Random(seed), set[Cell]()
    for line, start in product((10, 20), (0, 10, 20)):
        for turned in (False, True):
            gap = start + rng.randint(1, 6)
            solid = (n for n in range(start, start + 10) if not gap <= n < gap + 4)
            walls.update((n, line) if turned else (line, n) for n in solid)
    rooms = rng.sample(list(product((0, 10, 20), (0, 10, 20))), 9)

    def inside(room: Cell, margin: int = 0) -> Cell:
        return room[0] + rng.randint(2, 8 - margin), room[1] + rng.randint(2, 8 - margin)

    fires = (Blaze(SAND, inside(rooms[0], 4), 5, 1), Blaze(WATER, inside(rooms[1], 4), 6, 1))
    sand, water, deposit, person = map(inside, rooms[2:6])
    starts = tuple(inside(rng.choice(rooms[6:])) for _ in range(5))
    return Scene(sand, water, deposit, fires, ((person, 9),), starts, frozenset(walls), 80)
