"""AI2-THOR's agents as robots that report graphs and take orders.

It is written against the API of AI2-THOR 5.0.0 and has never run against its Unity build.
"""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from piphen_ros.scene.pose import Vec3
from piphen_ros.scene.sighting import Fact, Sighting
from piphen_ros.scene.skills import SkillRequest

type Metadata = Mapping[str, Any]

ACTIONS = {
    "pick": "PickupObject",
    "put": "PutObject",
    "open": "OpenObject",
    "close": "CloseObject",
    "slice": "SliceObject",
    "wash": "CleanObject",
    "switch-on": "ToggleObjectOn",
    "switch-off": "ToggleObjectOff",
}
STATES = {
    "openable": ("isOpen", "open", "closed"),
    "toggleable": ("isToggled", "on", "off"),
    "sliceable": ("isSliced", "sliced", "whole"),
    "dirtyable": ("isDirty", "dirty", "clean"),
    "pickupable": ("isPickedUp", "carried", "loose"),
}
"""For each ability: AI2-THOR's flag, and our predicates for when it is set and when not."""
_SPACING = 1.0
"""No place on the floor is farther than this from a viewpoint [m]."""
_STAND_OFF = 0.9
"""Nearer than this, an agent would be in the way of a door [m]."""


class Controller(Protocol):
    """What is used of `ai2thor.controller.Controller`."""

    def step(self, action: str, *, agentId: int, **arguments: Any) -> Any:  # noqa: N803
        """Act. The event has the agent's `metadata`, and `events` with one for each agent."""


class Thor:
    """An `Arena`. An agent reports only the objects that AI2-THOR calls visible to it.

    Args:
        controller: Started with an `agentCount` of two or more.

    Attributes:
        classes: The scene's classes of object, each with its abilities. It comes from the
            simulator's list of all objects, so a score that must not know it pools other scenes'.
        actions: How many of each agent's have succeeded.
    """

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._event = controller.step(action="GetReachablePositions", agentId=0)
        self.robots = [f"agent{n + 1}" for n in range(len(self._event.events))]
        self._floor = self._event.metadata["actionReturn"]
        self._viewpoints = _spread(self._floor)
        self.classes = {
            _label(item): {ability for ability in (*STATES, "receptacle") if item[ability]}
            for item in self._event.metadata["objects"]
        }
        self.actions = dict.fromkeys(self.robots, 0)
        self._glimpsed = {robot: set[str]() for robot in self.robots}
        self._faced = dict.fromkeys(self.robots, "")
        self._looked = {robot: set[str]() for robot in self.robots}

    def observe(self, robot: str) -> list[Sighting]:
        """See `Arena`. It includes what the last action turned past or changed."""
        view = self._event.events[self.robots.index(robot)].metadata
        held = [item["objectId"] for item in view["inventoryObjects"]]
        facts: list[Fact] = [("holding", robot, tag) for tag in held] or [("free", robot)]
        # A door that is opened from the edge of the view may not show what is behind it.
        shut = {o["objectId"] for o in view["objects"] if o["openable"] and not o["isOpen"]}
        askance = shut - {self._faced[robot]}
        facts += [("near", robot, tag) for tag in _visible(view) if tag not in askance]
        facts += [("looked", robot, tag) for tag in self._looked[robot]]
        tags = {*_visible(view), *held, *self._glimpsed[robot]}
        return [
            Sighting.of(robot, "agent", _in_map(view["agent"]["position"]), facts),
            *(_sighting(item) for item in view["objects"] if item["objectId"] in tags),
            *(
                Sighting.of(tag, "viewpoint", _in_map(point), [("viewpoint", tag)])
                for tag, point in self._viewpoints.items()
            ),
        ]

    def act(self, orders: Mapping[str, SkillRequest]) -> dict[str, bool]:
        """See `Arena`."""
        outcomes = {}
        self._glimpsed = {robot: set() for robot in self.robots}
        for robot, order in orders.items():
            if order.skill == "navigate":
                outcomes[robot] = self._navigate(robot, order.object_id)
            elif order.skill == "look":
                outcomes[robot] = self._look(robot, order.object_id)
            else:
                outcomes[robot] = self._do(robot, ACTIONS[order.skill], objectId=order.object_id)
                self._glimpsed[robot].update([order.object_id] * outcomes[robot])
            self.actions[robot] += outcomes[robot]
        return outcomes

    def _do(self, robot: str, action: str, **arguments: Any) -> bool:
        agent = self.robots.index(robot)
        self._event = self._controller.step(action=action, agentId=agent, **arguments)
        return self._event.metadata["lastActionSuccess"]

    def _navigate(self, robot: str, tag: str) -> bool:
        """To where the object can be handled, and is as nearly straight ahead as can be."""
        if not self._do(robot, "GetInteractablePoses", objectId=tag, standings=[True]):
            return False
        answer = self._event.metadata
        goal = next(item["position"] for item in answer["objects"] if item["objectId"] == tag)
        poses = sorted(answer["actionReturn"], key=lambda pose: _gap(_ahead(pose), goal))
        return self._teleport(robot, poses, tag)

    def _teleport(self, robot: str, poses: Iterable[Metadata], facing: str = "") -> bool:
        """To the first pose that is free."""
        if moved := any(self._do(robot, "TeleportFull", **pose) for pose in poses):
            self._faced[robot] = facing
        return moved

    def _look(self, robot: str, tag: str) -> bool:
        """All around, from a viewpoint or, if a teammate stands there, from beside it."""
        spots = sorted(self._floor, key=lambda spot: _gap(spot, self._viewpoints[tag]))
        pose = {"rotation": 0, "horizon": 30, "standing": True}
        if not self._teleport(robot, (spot | pose for spot in spots)):
            return False
        for _ in range(3):
            self._glimpsed[robot].update(_visible(self._event.metadata))
            self._do(robot, "RotateRight")
        self._looked[robot].add(tag)
        return True


def _visible(view: Metadata) -> list[str]:
    return [item["objectId"] for item in view["objects"] if item["visible"]]


def _label(item: Metadata) -> str:
    """A ButterKnife is a "butter knife", and a TVStand a "tv stand"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", item["objectType"]).lower()


def _in_map(point: Metadata) -> Vec3:
    """Unity's frame is left-handed, with y up."""
    return point["x"], point["z"], point["y"]


def _gap(a: Metadata, b: Metadata) -> float:
    return math.hypot(a["x"] - b["x"], a["z"] - b["z"])


def _ahead(pose: Metadata) -> Metadata:
    """The point that a pose is best for. Its rotation is clockwise from z [deg]."""
    yaw = math.radians(pose["rotation"])
    dx, dz = _STAND_OFF * math.sin(yaw), _STAND_OFF * math.cos(yaw)
    return {"x": pose["x"] + dx, "z": pose["z"] + dz}


def _sighting(item: Metadata) -> Sighting:
    tag = item["objectId"]
    states = (names for ability, names in STATES.items() if item[ability])
    facts: list[Fact] = [(yes if item[flag] else no, tag) for flag, yes, no in states]
    facts += [("receptacle", tag)] * item["receptacle"]
    facts += [("in", tag, parent) for parent in item["parentReceptacles"] or ()]
    return Sighting.of(tag, _label(item), _in_map(item["position"]), facts)


def _spread(reachable: list[Metadata]) -> dict[str, Metadata]:
    """Viewpoints, each as far as can be from those before."""
    points = np.array([_in_map(point) for point in reachable])
    gaps, chosen = np.full(len(points), np.inf), dict[str, Metadata]()
    while gaps[index := int(gaps.argmax())] > _SPACING:
        chosen[f"viewpoint{len(chosen) + 1}"] = reachable[index]
        gaps = np.minimum(gaps, np.linalg.norm(points - points[index], axis=1))
    return chosen
