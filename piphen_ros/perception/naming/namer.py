"""From a view to a name and features: by what was taught, or else by the model's vocabulary."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception.naming import store, vote
from piphen_ros.perception.naming.encoder import Encoder
from piphen_ros.perception.naming.features import extents, shape_feature
from piphen_ros.perception.naming.model import DEFAULT_MODEL
from piphen_ros.perception.naming.view import View
from piphen_ros.scene.errors import BadFile
from piphen_ros.scene.objects import UNKNOWN

SAME_OBJECT = 0.82
"""Appearances with at least this cosine very likely show the same object, or its twin."""
_TAUGHT = 0.84
_LEAD = 0.02
"""A taught name needs this much more cosine than any other taught name."""
_SIZE_RATIOS = (0.6, 1.35)
"""Bounds on an object's length over that in a taught view. Partly hidden objects look shorter."""
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Description:
    """What one view says about an object.

    Attributes:
        label: One lower-case word, or UNKNOWN.
        confidence: The model's probability, or the cosine to a taught view; 0 if UNKNOWN.
        source: What named it.
        appearance: A unit vector. Compare two from the same model by their dot product.
        shape: See `shape_feature` [m].
    """

    label: str
    confidence: float
    source: Literal["taught", "model", "none"]
    appearance: NDArray[np.float32]
    shape: NDArray[np.float32]


class _Example(NamedTuple):
    appearance: NDArray[np.float32]
    length: float


class Namer:
    """Names objects. Making one takes a second, or minutes on first use; use it from one thread.

    Args:
        model: A hub id or a folder; see `prepare`.
        objects: The folder of taught objects, by default `default_objects()`.

    Attributes:
        problems: Why each unusable file in that folder is skipped. They are also logged, once.

    Raises:
        ModelUnavailable: If the model cannot be had.
    """

    def __init__(self, model: str = DEFAULT_MODEL, objects: Path | None = None) -> None:
        self._encoder = Encoder(model)
        self._objects = objects or store.default_objects()
        self._states: dict[Path, tuple[int, int]] = {}
        self._lessons: dict[Path, list[_Example]] = {}
        self._changes = 0
        self.problems: dict[Path, str] = {}
        self.refresh()

    def describe(self, view: View) -> Description:
        """Name an object and compute its features."""
        self.refresh()
        appearance, odds = self._encoder.encode(view)
        length, shape = float(extents(view.points)[0]), shape_feature(view.points)
        if match := self._recall(appearance, length):
            return Description(*match, "taught", appearance, shape)
        if match := vote.choose(odds, view):
            return Description(*match, "model", appearance, shape)
        return Description(UNKNOWN, 0.0, "none", appearance, shape)

    def refresh(self) -> int:
        """Take up lessons that were added, changed or deleted, at one model run for each new view.

        Returns:
            A count that grows with every change, after which earlier names may be out of date.
        """
        states = store.list_lessons(self._objects)
        for path, _ in self._states.items() - states.items():
            self._lessons.pop(path, None)
            self.problems.pop(path, None)
        for path, _ in sorted(states.items() - self._states.items()):
            self._learn(path)
        self._changes += states != self._states
        self._states = states
        return self._changes

    def _learn(self, path: Path) -> None:
        try:
            self._lessons[path] = [
                _Example(self._encoder.encode(view)[0], float(extents(view.points)[0]))
                for view in store.read_lesson(path)
            ]
        except BadFile as error:
            self.problems[path] = str(error)
            _LOG.warning("%s", error)

    def _recall(self, appearance: NDArray[np.float32], length: float) -> tuple[str, float] | None:
        """The taught name whose views, of about this length, are clearly the most alike."""
        low, high = _SIZE_RATIOS
        scores: dict[str, float] = {}
        for path, examples in self._lessons.items():
            name = path.parent.name
            for example in examples:
                if low * example.length <= length <= high * example.length:
                    cosine = min(float(example.appearance @ appearance), 1.0)
                    scores[name] = max(scores.get(name, 0.0), cosine)
        best, second, *_ = [*sorted(scores.values(), reverse=True), 0.0, 0.0]
        if best < max(_TAUGHT, second + _LEAD):
            return None
        return max(scores, key=scores.__getitem__), best
