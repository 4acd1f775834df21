"""The demos of teamwork, by the name of their world and their task."""

import json
from collections.abc import Sequence

import numpy as np

from piphen_ros.backends.truth import Truth
from piphen_ros.fleet.config import Fleet
from piphen_ros.scene.errors import UnknownName
from piphen_ros.scene.objects import SceneObject
from piphen_ros.simulation.demos import assembly, handover, kitchen, pressure_plate, search
from piphen_ros.simulation.demos.demo import Demo, Umpire

DEMOS: dict[str, Demo] = {
    "assembly": assembly.DEMO,
    "handover": handover.DEMO,
    "kitchen": kitchen.DEMO,
    "pressure-plate": pressure_plate.DEMO,
    "search": search.DEMO,
}


def demo_of(name: str) -> Demo:
    """The demo of that name."""
    if name not in DEMOS:
        raise UnknownName("demo", name, DEMOS)
    return DEMOS[name]


def umpires(truth: Truth, fleet: Fleet, objects: Sequence[SceneObject]) -> dict[str, Umpire]:
    """By name: that of the fleet's world, and those that doors or the user's shapes call for."""
    wanted = {fleet.simulation.world, "pressure-plate" if fleet.doors else ""}
    wanted |= {"assembly" for prop in fleet.simulation.objects or () if prop.parts}
    return {
        name: demo.umpire(truth, fleet, objects)
        for name, demo in DEMOS.items()
        if demo.umpire and name in wanted
    }


def team_fleet(name: str, robots: int | None = None, seed: int = 0) -> Fleet:
    """A demo's simulated fleet. The seed picks its room as well as its objects and its noise."""
    demo, rng = demo_of(name), np.random.default_rng([abs(seed), 5])
    keys = demo.fleet(demo.robots if robots is None else robots, rng)
    simulation = {"world": name, "seed": seed}
    return Fleet.parse(json.dumps({"version": 1, **keys, "simulation": simulation}), "options")
