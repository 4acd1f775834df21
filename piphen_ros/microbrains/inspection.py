"""What is this, and how would it behave? A tuned vision-language model's answer."""

from pathlib import Path

from piphen_ros.microbrains.naming import NAMING, Name, Picture
from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.scene.weights import Weights

KIND = "vlm"


class Findings(Name):
    """A `Name`, and physical properties.

    Attributes:
        hollow: Whether it is open at the top, and so can hold things.
        steady: Whether it would neither topple nor roll on a slope of 25 degrees, any way round.
    """

    hollow: bool
    steady: bool


class Inspection:
    """Answers as `naming` does and says more, so it can stand in for that module.

    Args:
        model: The adapter that `piphen train distill` wrote. It names its base model.
    """

    capabilities = (NAMING,)

    def __init__(self, model: str = "") -> None:
        if not model:
            raise PiphenError("set its option `model` to a file from `piphen train distill`")
        from piphen_ros.microbrains.viewer import Viewer  # Only this module needs torch.

        weights = Weights.load(Path(model).expanduser(), KIND)
        try:
            self._viewer = Viewer(weights.notes["base"])
            self._viewer.adopt(weights)
        except (KeyError, TypeError, ValueError) as error:
            raise BadFile(f"{model}: it does not fit its base model; train it again") from error

    def answer(self, request: str) -> str:
        """Reply to a `Picture` with `Findings`."""
        from piphen_ros.microbrains.viewer import SENTENCE, portrait

        seen = portrait(Picture.model_validate_json(request).view())
        (features,) = self._viewer.features([seen])
        chances = self._viewer.complete([self._viewer.context(features)])
        name, build, fate = (b.words[c.argmax()] for b, c in zip(SENTENCE, chances, strict=True))
        return Findings(
            label="cutlery" if name == "fork" else name,
            confidence=float(chances[0].max()),
            source="model",
            hollow=build == "hollow",
            steady=fate == "stays",
        ).model_dump_json()
