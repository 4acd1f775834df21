"""Deploy into a vision-language model: LoRA on its language half, on the answer's tokens alone."""

from functools import lru_cache, partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from piphen_ros.microbrains.inspection import KIND
from piphen_ros.microbrains.viewer import ANSWER_ONLY, Viewer
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Arrays, Course, as_arrays
from piphen_ros.training.distill.outcome import VALIDATION, Outcome
from piphen_ros.training.distill.portraits import make_portraits
from piphen_ros.training.recipe import Recipe

_PORTRAITS, _SPARE = 384, 4
"""At full effort. One in `_SPARE` validates."""
_STEPS, _BATCH, _RATE = 240, 8, 1e-3
_REMEMBERED = 1000
"""So many portraits' contexts are kept in memory, at 2 to 3 MB each."""


def tune_vlm(out: Path, recipe: Recipe, base: str) -> None:
    """Write an adapter for the model `base`, as `Viewer` takes it. A killed run resumes."""
    torch.manual_seed(recipe.seed)
    count = recipe.scaled(_PORTRAITS, 2 * _BATCH)
    viewer, course = Viewer(base), Course(out, recipe, f"{base} {count} {ANSWER_ONLY}")
    held = max(count // _SPARE, _BATCH)
    spare = Album(course, "spare portraits", viewer, held, course.seed("spare"))
    seen = Album(course, "portraits", viewer, count - held, course.seed("portraits"))
    before = spare.marks().mean(1)

    def loss() -> Tensor:
        picks = torch.randperm(len(seen.answers))[:_BATCH].tolist()
        return viewer.loss([seen.context(n) for n in picks], torch.tensor(seen.answers[picks]))

    adapter = torch.nn.ParameterList(viewer.adapter.values())
    course.fit("adapter", adapter, loss, recipe.scaled(_STEPS), _RATE)
    after = spare.marks().mean(1)
    # Learning only which answers are common is no gain.
    better = all(
        Outcome.of_errors("", 1 - np.transpose([rival, after])).better
        for rival in (before, spare.commonest().mean(1))
    )
    outcome = Outcome(measure="accuracy", before=before.mean(), after=after.mean(), better=better)
    arrays = as_arrays({name: tensor.float() for name, tensor in viewer.adapter.items()})
    notes = {"base": base, ANSWER_ONLY: True, VALIDATION: outcome.model_dump()}
    course.finish(Weights(KIND, arrays, notes))


class Album:
    """So many portraits as a viewer sees them. Their features are kept on disk, batch by batch.

    Attributes:
        answers: The right words' indices, shape (N, blanks).
        context: Gives `Viewer.context` for the portrait with a number.
    """

    def __init__(self, course: Course, name: str, viewer: Viewer, count: int, seed: int) -> None:
        shown = course.stage(name, partial(make_portraits, count, seed))

        def look(first: int) -> Arrays:
            images = list(shown["images"][first : first + _BATCH])
            return as_arrays({"features": viewer.features(images)})

        firsts = course.track(name, range(0, count, _BATCH))
        parts = [course.stage(f"{name} {first}", partial(look, first)) for first in firsts]
        features = [torch.tensor(each) for part in parts for each in part["features"]]
        self.answers, self._viewer = shown["answers"], viewer
        self.context = lru_cache(_REMEMBERED)(lambda number: viewer.context(features[number]))

    def marks(self) -> NDArray[np.bool_]:
        """Whether the viewer now fills each blank rightly, shape (N, blanks)."""
        guesses = []
        for numbers in batched(range(len(self.answers)), _BATCH):
            chances = self._viewer.complete([self.context(number) for number in numbers])
            guesses.append(torch.stack([chance.argmax(1) for chance in chances], 1))
        return torch.cat(guesses).numpy() == self.answers

    def commonest(self) -> NDArray[np.bool_]:
        """The same for always giving each blank's commonest word."""
        return self.answers == [np.bincount(words).argmax() for words in self.answers.T]
