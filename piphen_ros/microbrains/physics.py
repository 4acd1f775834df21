"""What would happen if...? PIPN's answers, for a robot that does not run it itself."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from piphen_ros.control.offline import finished
from piphen_ros.control.whatif import Answer, WhatIf
from piphen_ros.fleet.config import Fleet
from piphen_ros.pipn.predictor import Pipn
from piphen_ros.scene.advice import Message
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Vec3, vec3


class Scene(Message):
    """Objects that are let go just so, and the friction under any of them, by id."""

    question: Literal["scene"] = "scene"
    objects: tuple[SceneObject, ...] = Field(min_length=1, max_length=32)
    friction: dict[str, float] = Field(default_factory=dict)


class Sequel(Message):
    """Where each object's centre is a second later, in the map [m], in the order of the scene."""

    positions: tuple[Vec3, ...]


_QUESTIONS: TypeAdapter[Scene | WhatIf] = TypeAdapter(
    Annotated[Scene | WhatIf, Field(discriminator="question")]
)


class Physics:
    """Answers the questions of `control.whatif`, and rolls whole scenes forward.

    Args:
        fleet: Gives the surfaces.
        model: A file from `piphen train pipn`, if not the one that ships.
    """

    def __init__(self, fleet: Fleet, model: str = "") -> None:
        self._room, self._pipn = fleet.room, Pipn(model)

    def answer(self, request: str) -> str:
        """Reply to a `Scene` with a `Sequel`, and to any other question with an `Answer`."""
        question = _QUESTIONS.validate_json(request)
        if isinstance(question, Scene):
            outlook = self._pipn.imagine(question.objects, self._room, question.friction)
            return Sequel(positions=tuple(map(vec3, outlook.positions[:, -1]))).model_dump_json()
        return Answer(value=finished(question.solve(self._pipn, self._room))).model_dump_json()
