"""PIPN for fires: its sense encoder, PhysGCN and PC-TCN over a fire's regions, with a new head."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from piphen_ros.pipn.inputs import Inputs
from piphen_ros.pipn.maths import Maths, Stream, Tensor
from piphen_ros.pipn.network import Design, look_around, look_back
from piphen_ros.scene.pose import Vec2
from piphen_ros.scene.weights import Weights

KIND = "fire"
SHIPPED = Path(__file__).with_name("fire.safetensors")
DESIGN = Design(width=32, graph_layers=1, time_blocks=2, task_width=8, task_layers=1, hybrid=False)
HORIZON, LEVELS = 20, 4
"""A forecast gives one of this many levels for now and for each step after."""
_EDGES, _NEIGHBOURLY = 4, 4.0
"""A region is linked to at most this many others, within this distance [cells]."""
_CAUTION = 0.7
"""Plans use the level that is this likely to suffice, as a second trip costs more than a unit."""


class Report(NamedTuple):
    """A region's centre [cells], its level when it was last seen, and whether that is now."""

    position: Vec2
    level: int
    watched: bool


class Outlook(NamedTuple):
    """What becomes of a region if nobody douses it.

    Attributes:
        levels: Now, and in each of the next HORIZON - 1 steps.
        spreads_in: The steps until cells just outside its patch burn, or HORIZON at most.
    """

    levels: Sequence[int]
    spreads_in: int


def forward(m: Maths, inputs: Inputs) -> tuple[Tensor, Tensor]:
    """The logits of each region's level, and of whether the fire has spread past it.

    Their shapes are (..., N, HORIZON, LEVELS) and (..., N, HORIZON, 2).
    """
    nodes, _ = look_around(m, DESIGN, inputs)
    nodes = look_back(m, nodes, inputs.age, inputs.calm, DESIGN.time_blocks)
    hidden = m.relu(m.linear("head", m.normalise(nodes), 2 * DESIGN.width, 1.4))
    shape = *hidden.shape[:-1], HORIZON, -1
    levels = m.linear("levels", hidden, HORIZON * LEVELS)
    return levels.reshape(*shape), m.linear("spread", hidden, HORIZON * 2).reshape(*shape)


class Watch:
    """Turns each step's reports into the network's inputs. Dousing counts as a collision.

    Attributes:
        tags: The regions in the order of their rows. A new one is added at the end.
    """

    def __init__(self) -> None:
        self.tags: list[str] = []
        self._step = -1
        self._last: dict[str, Report] = {}
        self._times: dict[str, NDArray[np.int_]] = {}

    def take(self, reports: Mapping[str, Report]) -> Inputs:
        """One step's inputs, for at least one region."""
        self._step += 1
        for tag, report in reports.items():
            before = self._last.get(tag, report).level
            # When it was first seen, last doused, last changed and last watched.
            times = self._times.setdefault(tag, np.full(4, self._step))
            times[[False, report.level < before, report.level != before, report.watched]] = (
                self._step
            )
        self._last |= reports
        self.tags = list(self._last)
        positions, levels, watched = map(np.array, zip(*self._last.values(), strict=True))
        spans = self._step - np.array(list(self._times.values()))
        offsets = np.abs(positions[:, None] - positions)
        apart = np.linalg.norm(offsets, axis=2) + 1e3 * np.eye(len(levels))
        rows = np.argsort(apart, 1)[:, np.minimum(np.arange(_EDGES), len(levels) - 1)]
        near = np.take_along_axis(apart, rows, 1) <= _NEIGHBOURLY
        edges = np.sort(np.take_along_axis(offsets, rows[..., None], 1)) * near[..., None] / 2
        clock = np.tile([self._step % 2, min(self._step, 30) / 10], (len(levels), 1))
        state = np.column_stack([np.minimum(spans, 30) / 5, watched, clock])
        body, state, edges, linked, none = (
            part.astype(np.float32)
            for part in (np.eye(LEVELS)[levels], state, edges, near, np.zeros((len(levels), 1)))
        )
        age, calm = spans[:, 0], spans[:, 1]
        return Inputs(body, state, none, none, none, edges, rows, linked, none, none, age, calm)


class FireForecaster:
    """Follows one episode, a step at a time, in NumPy."""

    def __init__(self, model: Path = SHIPPED) -> None:
        self._stream, self._watch = Stream(Weights.load(model, KIND).arrays), Watch()

    def __call__(self, reports: Mapping[str, Report]) -> dict[str, Outlook]:
        """What to plan for in each region."""
        known = len(self._watch.tags)
        inputs = self._watch.take(reports)
        rows = np.arange(len(self._watch.tags))
        self._stream.advance(np.where(rows < known, rows, -1))
        levels, spread = (
            (self._stream.softmax(logits).cumsum(-1) < _CAUTION).sum(-1).tolist()
            for logits in forward(self._stream, inputs)
        )
        outlooks = map(Outlook, levels, ([*steps, 1].index(1) for steps in spread))
        return dict(zip(self._watch.tags, outlooks, strict=True))


def unchanging(reports: Mapping[str, Report]) -> dict[str, Outlook]:
    """No forecast: each region stays as it was last seen, and may have spread already."""
    return {tag: Outlook([report.level] * HORIZON, 0) for tag, report in reports.items()}
