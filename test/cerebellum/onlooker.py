"""A cerebellum on an ideal body, with a made-up camera whose view a test decides."""

import numpy as np
from rig import Rig, fleet_with

from piphen_ros.scene import plugins
from piphen_ros.scene.forecast import AHEAD, Outlook
from piphen_ros.scene.signals import RELIEF_CELL, RELIEF_SIDE, UNSEEN, Sighting

CELLS = (np.mgrid[:RELIEF_SIDE, :RELIEF_SIDE].T - (RELIEF_SIDE - 1) / 2) * RELIEF_CELL


class Scripted:
    """A forecaster that expects nothing to move, with whatever sigmas a test sets."""

    digest = "scripted"

    def __init__(self):
        self.sigmas, self.evidence = lambda: (0.004, 0.001, 0.001), []

    def predict(self, objects, start, end):
        return list(objects)

    def imagine(self, objects, room, friction):
        raise NotImplementedError

    def foresee(self, evidence):
        self.evidence.append(evidence)
        grid = len(evidence.objects), len(AHEAD)
        return Outlook(
            evidence.stamp,
            tuple(item.id for item in evidence.objects),
            np.reshape([item.position for item in evidence.objects], (-1, 1, 3))
            + np.zeros((*grid, 3)),
            np.tile([1.0, 0, 0, 0], (*grid, 1)),
            np.zeros((*grid, 3, 3)) + np.square(self.sigmas())[:, None],
        )


class Onlooker(Rig):
    """`scene(time)` gives the objects in view. Nothing shows between the two x of `screen`."""

    def __init__(self, predictor, scene, screen=(0.0, 0.0), rate=5):
        self.scene, self.screen, self.period = scene, screen, round(50 / rate)
        robot = {"predictor": predictor, "controller": "trajopt", "localisation": "external"}
        self.fleet = fleet_with(robot)
        super().__init__(self.fleet)

    @classmethod
    def using(cls, forecaster, monkeypatch, scene):
        create = plugins.create
        monkeypatch.setattr(
            plugins,
            "create",
            lambda kind, name: forecaster if kind == "predictor" else create(kind, name),
        )
        return cls("constant_velocity", scene)

    @property
    def cerebellum(self):
        return self.robots["robot1"]

    def step(self):
        self.cerebellum.relocate(self.fleet.robots["robot1"].start.pose, self.time)
        super().step()
        if self.steps % self.period == 1:
            pose, (left, right) = self.cerebellum.robot.pose, self.screen
            shown = [o for o in self.scene(self.time) if not left < o.position[0] < right]
            objects = tuple(item.moved(pose.inverse()) for item in shown)
            x, y = np.moveaxis(pose.apply(CELLS), -1, 0)
            bare = (abs(x) < 0.6) & (abs(y) < 0.35) & ((x < left) | (right < x))
            relief = np.where(bare, 0, UNSEEN).astype(np.uint8)
            self.cerebellum.see(Sighting(self.time, objects, np.empty((0, 3)), 0.74, relief))
