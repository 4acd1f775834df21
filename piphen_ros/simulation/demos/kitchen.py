"""Kitchen service: a plate and three ingredients on a counter, and a table across the room."""

import numpy as np

from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.simulation import Prop
from piphen_ros.scene.errors import PiphenError
from piphen_ros.simulation.demos.demo import Demo, robots_at

_FLOOR, _COUNTER, _TABLE = (3.4, 2.8), (1.2, 0.5), (0.9, 0.6)
_STARTS = (-0.3, 0.35, 90), (0.6, -0.25, -90)
_HEIGHT = 0.74
_INGREDIENTS = ("red", "green", "yellow")
_SMALLEST, _LARGEST = (0.032, 0.026, 0.026), (0.042, 0.032, 0.032)
"""An ingredient's length, width and height [m]."""
_SPACING = 0.24


def _fleet(robots: int, rng: np.random.Generator) -> dict[str, object]:
    """The cook faces the counter at the north wall, and the waiter the table at the south one."""
    if robots != 2:
        raise PiphenError(f"kitchen takes 2 robots, not {robots}")
    north, south = (_FLOOR[1] - _COUNTER[1]) / 2, (_TABLE[1] - _FLOOR[1]) / 2
    starts = np.array(_STARTS) + rng.uniform(-1, 1, (2, 3)) * (0.1, 0.05, 10)
    return {
        "floor": {"size": _FLOOR},
        "surfaces": {
            "counter": {
                "center": (-0.3, north),
                "size": _COUNTER,
                "height": _HEIGHT,
                "solid": True,
            },
            "table": {"center": (0.6, south), "size": _TABLE, "height": _HEIGHT},
        },
        "robots": robots_at(starts),
        "naming": {"enabled": False},
    }


def _layout(fleet: Fleet, rng: np.random.Generator) -> list[Prop]:
    """All four lie along the south edge of the first surface, in any order."""
    counter = fleet.room.surfaces[0].footprint
    if counter.half_x < 2.2 * _SPACING or counter.half_y < 0.12:
        raise PiphenError(
            "the 'kitchen' world needs a first surface of 1.1 x 0.25 m or more; "
            "or list `simulation.objects`"
        )
    alongs = (rng.permutation(4) - 1.5) * _SPACING + rng.uniform(-0.04, 0.04, 4)
    insets = [rng.uniform(0.09, 0.12), *rng.uniform(0.07, 0.13, 3)]
    dish, *spots = counter.pose.apply(
        np.column_stack([alongs, np.subtract(insets, counter.half_y)])
    )
    props = [{"class": "plate", "color": "white", "at": dish.tolist()}]
    for color, spot in zip(_INGREDIENTS, spots, strict=True):
        shape = {"size": rng.uniform(_SMALLEST, _LARGEST).tolist(), "yaw_deg": rng.uniform(-90, 90)}
        props.append({"class": "block", "color": color, "at": spot.tolist(), **shape})
    return [Prop.model_validate(prop) for prop in props]


DEMO = Demo(_fleet, _layout)
