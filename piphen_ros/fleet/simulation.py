"""The simulated world in the fleet file."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from piphen_ros.fleet.fields import Placement, Word
from piphen_ros.fleet.imperfections import Errors, Imperfections
from piphen_ros.scene.errors import UnknownName
from piphen_ros.scene.files import Number, Section

Edge = Annotated[Number, Field(ge=0.02, le=0.3)]
_Side = Annotated[Number, Field(ge=0.002, le=0.4)]
_Offset = Annotated[Number, Field(ge=-0.3, le=0.3)]
CLASSES = ("plate", "cup", "cutlery", "tray", "block")
"""The objects whose shapes are built in."""
World = Literal[
    "table", "tray", "push", "stack", "search", "handover", "kitchen", "assembly", "pressure-plate"
]


def _triple(value: object) -> object:
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise ValueError("write length, width and height in metres, such as [0.15, 0.04, 0.03]")
    return value


class Part(Section):
    """A box or an upright cylinder in the user's own shape. `at` is its underside's centre."""

    size: Annotated[tuple[_Side, _Side, _Side], BeforeValidator(_triple)]
    at: tuple[_Offset, _Offset, _Offset] = (0.0, 0.0, 0.0)
    yaw_deg: Number = 0.0
    round: bool = False

    @model_validator(mode="after")
    def _a_circle(self) -> Self:
        if self.round and self.size[0] != self.size[1]:
            raise ValueError("size: write a round part's diameter twice, and then its height")
        return self


class Prop(Placement):
    """An object that the user puts into the simulation."""

    label: Word = Field(alias="class", min_length=1)
    color: Literal["red", "orange", "yellow", "green", "blue", "purple", "white"]
    size: Annotated[tuple[Edge, Edge, Edge], BeforeValidator(_triple)] | None = None
    friction: Annotated[Number, Field(ge=0.05, le=1.2)] | None = None
    parts: tuple[Part, ...] = Field((), max_length=16)
    mass: Annotated[Number, Field(ge=0.005, le=5)] | None = None

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if not self.parts and self.label not in CLASSES:
            raise ValueError(f"{UnknownName('class', self.label, CLASSES)}; or give its `parts`")
        if self.size and (self.label != "block" or self.parts):
            raise ValueError(f"only a block has a `size`; drop it from this {self.label}")
        return self


class SimulationConfig(Section):
    """What the simulator puts on the surfaces: a seeded world, or the user's own objects."""

    world: World = "table"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    start_error_cm: Annotated[Number, Field(ge=0, le=15)] = 3.0
    start_error_deg: Annotated[Number, Field(ge=0, le=15)] = 2.0
    objects: tuple[Prop, ...] | None = Field(None, max_length=50)
    errors: Errors | None = None
    imperfections: Imperfections = Imperfections()
    disarmed: bool = False
    visitor: bool = False
    calibration_markers: bool = False
