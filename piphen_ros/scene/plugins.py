"""Plugin protocols, and the one door through which plugins load.

Only installed entry points can be named, so nothing in a file or a message is ever imported by
path. `Detector` is in `piphen_ros.perception.detectors`, and `Controller` and `Skill` are in
`piphen_ros.control.situation`, each beside the values that it works on.
"""

import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any, Literal, Protocol

from piphen_ros.scene.errors import PiphenError, UnknownName
from piphen_ros.scene.objects import SceneObject

Kind = Literal["detector", "predictor", "controller", "skill", "microbrain", "aicon_task"]


class Predictor(Protocol):
    """Says how tracked objects move while nobody looks."""

    def predict(
        self, objects: Sequence[SceneObject], start: float, end: float
    ) -> list[SceneObject]:
        """The same objects in the same order at time `end`, given them at time `start` [s]."""


class MicroBrain(Protocol):
    """A service that any robot can call."""

    def answer(self, request: str) -> str:
        """Reply to a JSON request with JSON. An exception becomes the caller's error."""


class BrokenPlugin(PiphenError):
    """An installed plugin cannot be imported or built."""


def _points(kind: Kind) -> EntryPoints:
    """A scan takes 20 ms, so it is repeated only once a package has been installed or removed."""
    folders = (folder for folder in map(Path, sys.path) if folder.exists())
    return _scan(tuple((f, f.stat().st_mtime_ns) for f in folders)).select(group=f"piphen.{kind}s")


@lru_cache(1)
def _scan(_state: object) -> EntryPoints:
    return entry_points()


def installed(kind: Kind) -> list[str]:
    """Names of the installed plugins of one kind."""
    return sorted(_points(kind).names)


def load(kind: Kind, name: str) -> Callable[..., Any]:
    """The class or function behind a plugin's name."""
    points = _points(kind)
    if name not in points.names:
        raise UnknownName(kind, name, points.names)
    try:
        plugin: Callable[..., Any] = points[name].load()
    except Exception as error:
        raise BrokenPlugin(f"{kind} {name!r} failed to import: {error}") from error
    return plugin


def create(kind: Kind, name: str, /, **options: object) -> Any:
    """Build a plugin from its name and its block of options."""
    factory = load(kind, name)
    try:
        return factory(**options)
    except Exception as error:
        raise BrokenPlugin(f"{kind} {name!r} failed to start: {error}") from error
