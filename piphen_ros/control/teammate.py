"""Another robot, as its last graph describes it."""

from functools import cached_property

import numpy as np

from piphen_ros.robot.model import RobotModel
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.pose import Array

_SILENCE = 1.0
"""A robot that is silent for this long has stopped: it has lost its network, or died [s]."""


class Teammate:
    """A teammate's state and plan, timed by when its graph arrived here."""

    def __init__(self, model: RobotModel, graph: SemanticGraph, heard_at: float) -> None:
        self.model, self.heard_at = model, heard_at
        self.state, self.intent = graph.robots[0], graph.intent
        self.pivot = self.state.pose @ model.base.pivot

    @property
    def driving(self) -> bool:
        """Whether it is on its way somewhere, or looking for a way."""
        return self.intent.phase == "drive"

    @cached_property
    def _course(self) -> Array:
        x, y, yaw, seconds = np.array([(*self.state.pose, 0.0), *self.intent.path]).T
        ahead = self.model.base.pivot.x
        return np.array([seconds, x + ahead * np.cos(yaw), y + ahead * np.sin(yaw)])

    def forecast(self, now: float, ahead: Array) -> Array:
        """Where its pivot will be `ahead` seconds from now [m], shape (*ahead.shape, 2)."""
        seconds, x, y = self._course
        age = now - self.heard_at
        when = ahead + age if age < _SILENCE else np.zeros_like(ahead)
        return np.stack([np.interp(when, seconds, x), np.interp(when, seconds, y)], -1)
