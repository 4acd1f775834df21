"""The question "will this placement be stable?", as robots and the micro-brain exchange it."""

from pydantic import BaseModel, ConfigDict

from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.objects import SceneObject

STABILITY = "stability"


class Placement(BaseModel):
    """An object as it would rest, and the outline of what it would rest on, in one frame."""

    model_config = ConfigDict(allow_inf_nan=False)

    item: SceneObject
    support: Footprint


class Verdict(BaseModel):
    """The answer.

    Attributes:
        stable: Whether the object would stay put.
        margin: From its centre of mass to the nearest edge that it could tip over [m].
        reason: What it would do if not, as the end of a sentence about the object.
    """

    stable: bool
    margin: float
    reason: str = ""
