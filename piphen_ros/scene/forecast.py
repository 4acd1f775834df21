"""What a robot expects of the next second, and the protocol of predictors that can say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple, Protocol, runtime_checkable

import numpy as np

from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.plugins import Predictor
from piphen_ros.scene.pose import Array, Vec3
from piphen_ros.scene.room import Room
from piphen_ros.scene.signals import Features

AHEAD = np.linspace(0.0, 1.0, 11)
"""The times that a forecast covers, after its frame [s]. The first is the present."""
SOURCES: Final = ("perception", "model", "environment")
"""Where uncertainty comes from: the sensors, too little training, and chance."""
Z90 = 1.645
"""Half the width of a 90% interval, in sigmas."""
VECTOR_SIZE = 32
"""Length of the scene's vector, as controllers are given it."""


class Hand(NamedTuple):
    """One of the robot's own tools.

    Attributes:
        position: In the map [m].
        velocity: In the map [m/s].
        loads: Of the arm's five servos and its gripper [N m].
    """

    position: Vec3
    velocity: Vec3
    loads: tuple[float, ...]


@dataclass(frozen=True)
class Evidence:
    """All that a robot knows after one frame, in the map frame.

    Attributes:
        stamp: Of the frame [s]. An object was seen in it if its `last_seen` is the same.
        objects: The tracked objects, seen or hidden.
        room: The surfaces that they stand on.
        features: Image and point-cloud features, by the ids of the objects that have them.
        hands: One for each arm.
        skill: The name of the running skill, if any.
        focus: The point that the skill is working on, if any [m].
    """

    stamp: float
    objects: Sequence[SceneObject]
    room: Room
    features: Mapping[str, Features] = field(default_factory=dict)
    hands: Sequence[Hand] = ()
    skill: str = ""
    focus: Vec3 | None = None


@dataclass(frozen=True)
class Outlook:
    """Forecasts for N objects at the K times in AHEAD, in the map frame.

    Attributes:
        stamp: When the first of those times is [s].
        ids: Of the objects.
        positions: Of their centres [m], shape (N, K, 3).
        orientations: Quaternions as w, x, y, z, shape (N, K, 4).
        variances: Of each coordinate of a position [m^2], by each of SOURCES, shape (N, K, 3, 3).
            The last axis is x, y, z, and the sum over the sources is the whole variance.
            A forecaster that does not split it gives each source exactly a third.
        vector: The task vector after it has attended to the graph, shape (VECTOR_SIZE,).
    """

    stamp: float = 0.0
    ids: tuple[str, ...] = ()
    positions: Array = field(default_factory=lambda: np.empty((0, len(AHEAD), 3)))
    orientations: Array = field(default_factory=lambda: np.empty((0, len(AHEAD), 4)))
    variances: Array = field(default_factory=lambda: np.empty((0, len(AHEAD), len(SOURCES), 3)))
    vector: Array = field(default_factory=lambda: np.zeros(VECTOR_SIZE))

    def sigmas(self, id_: str, seconds: float) -> Array:
        """One object's horizontal standard deviation by source [m], `seconds` after the stamp."""
        level = self.variances[self.ids.index(id_), :, :, :2].mean(-1)
        return np.sqrt([np.interp(seconds, AHEAD, variances) for variances in level.T])

    def check(self) -> None:
        """Raise a PiphenError that names the first field with a wrong shape or a bad number."""
        grid = len(self.ids), len(AHEAD)
        shapes = {
            "positions": (*grid, 3),
            "orientations": (*grid, 4),
            "variances": (*grid, len(SOURCES), 3),
            "vector": (VECTOR_SIZE,),
        }
        for name, shape in shapes.items():
            values = getattr(self, name)
            if values.shape != shape:
                raise PiphenError(f"`{name}` has shape {values.shape}, not {shape}")
            if not np.isfinite(values).all():
                raise PiphenError(f"`{name}` holds a number that is not finite")
        if (self.variances < 0).any():
            raise PiphenError("`variances` holds a negative number")


@runtime_checkable
class Forecaster(Predictor, Protocol):
    """A predictor that also looks ahead, and says how sure it is.

    Attributes:
        digest: Names its weights. Only vectors from the same weights mean the same.
    """

    digest: str

    def foresee(self, evidence: Evidence) -> Outlook:
        """Take in the next frame. `predict` then answers from this outlook."""

    def imagine(
        self, objects: Sequence[SceneObject], room: Room, friction: Mapping[str, float]
    ) -> Outlook:
        """What would follow if the objects were just so. It leaves the forecaster unchanged.

        Args:
            objects: Their poses and velocities are taken as exact.
            room: The surfaces.
            friction: The coefficient under an object, by its id, where that is known.
        """
