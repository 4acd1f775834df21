"""Two robots at the assembly demo's bench, with MuJoCo's contacts and servos but no camera."""

import math
from concurrent.futures import Future
from dataclasses import replace

import mujoco
import numpy as np
from empty_room import EmptyRoom

from piphen_ros.backends.mujoco.simulator import Simulator
from piphen_ros.backends.mujoco.truth import MujocoTruth
from piphen_ros.backends.props import as_object
from piphen_ros.cerebellum.cerebellum import Cerebellum
from piphen_ros.control.floor import FloorGrid
from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.crews import crew_for
from piphen_ros.planning.task import Task
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.skills import SkillRequest
from piphen_ros.simulation.demos.assembly import CLEARANCE, DEPTH, foot
from piphen_ros.simulation.demos.catalogue import team_fleet
from piphen_ros.simulation.referee import Referee
from piphen_ros.simulation.worlds import frictions, starting_objects

TASK = Task.find("assembly")
BODY = {"controller": "trajopt", "predictor": "constant_velocity", "localisation": "external"}


class Joiners:
    """They stand at their posts, and the fitter has picked the leg up from beside the foot.

    It believes the foot to lie `error` [m] from where it does.
    """

    def __init__(self, seed=0, error=(0.0, 0.0), clearance=CLEARANCE):
        fleet = team_fleet("assembly", seed=seed)
        part, peg = starting_objects(fleet)
        poses = {name: config.start.pose for name, config in fleet.robots.items()}
        self.crew = crew = crew_for(fleet, FloorGrid(fleet.room, 0.365), poses, peg, part, {})
        self.holder, self.fitter, self.mute = crew.holder.robot, crew.fitter.robot, set()
        data = fleet.model_dump()
        for post in crew.holder, crew.fitter:
            x, y, yaw = post.station.pose
            data["robots"][post.robot] |= {
                "start": {"at": (x, y), "yaw_deg": math.degrees(yaw)},
                **BODY,
            }
        data["simulation"] |= {"start_error_cm": 0, "start_error_deg": 0}
        fleet = Fleet.model_validate(data)
        self.part = part
        prop = foot(part.position[:2], math.degrees(part.yaw), 0.25, clearance)
        objects = [replace(as_object(prop, part.bottom), id=part.id), peg]
        self.simulator = Simulator(fleet, objects, frictions(fleet))
        self.simulator.renderer.close()
        self.truth = MujocoTruth(self.simulator.data, fleet.robots, objects)
        self.referee = Referee(self.truth, fleet, objects)
        self.robots = {name: Cerebellum(fleet, name, lambda *_: Future()) for name in fleet.robots}
        self._errors = {self.holder: Pose2(), self.fitter: Pose2(*error)}
        self.steps, self.hardest = 0, 0.0
        for cerebellum in self.robots.values():
            cerebellum.robot.surroundings = EmptyRoom()
        self.run(0.2)
        self.wait(self.robots[self.fitter].run(SkillRequest("pick", peg.position, color="red")))
        self.wait(self.step_back(crew.fitter))

    def step_back(self, post):
        x, y, yaw = post.station.pose
        return self.robots[post.robot].run(SkillRequest("navigate", (x, y, 0.0), yaw))

    def start(self, depth=DEPTH):
        """The holder's outcome and the fitter's."""
        floor, pair = (*self.part.position[:2], self.part.top - depth), (self.holder, self.fitter)
        request = SkillRequest("assembly", floor, self.crew.yaw, color="blue", token="t")
        return [
            self.robots[name].run(replace(request, partners=(other,)))
            for name, other in zip(pair, pair[::-1], strict=True)
        ]

    def step(self):
        now = self.simulator.time
        for name, body in self.simulator.bodies.items():
            cerebellum = self.robots[name]
            cerebellum.feel(body.joints())
            cerebellum.roll(body.odometry())
            if self.steps % 10 == 0:
                self._show(name, now)
            body.command(cerebellum.step(now))
        if self.steps % 5 == 0:
            for a, b in (self.holder, self.fitter), (self.fitter, self.holder):
                if a not in self.mute:
                    self.robots[b].hear(self.robots[a].graph(), now)
        self.simulator.step(self.referee.watch)
        self.hardest = max(self.hardest, self.force)
        self.steps += 1

    def _show(self, name, now):
        """Stands in for the camera, which sees nothing new once a hand has set off."""
        robot, base = self.robots[name].robot, self.simulator.data.body(f"{name}/base_link")
        pose = Pose2(*base.xpos[:2], math.atan2(base.xmat[3], base.xmat[0]))
        self.robots[name].relocate(pose @ robot.odometry.pose.inverse(), now)
        robot.frame_stamp = now
        if robot.intent.phase in {"", "look", "check"}:
            part, peg = self.referee.objects()
            for item in [part.moved(self._errors[name])] + [peg] * (not self.carried):
                robot.tracker.put(replace(item, last_seen=now))

    @property
    def carried(self):
        return self.robots[self.fitter].robot.grip is not None

    @property
    def gripping(self):
        """Whether the holder touches the foot, and whether the fitter touches the leg."""
        pairs = zip(map(list(self.robots).index, (self.holder, self.fitter)), (2, 3), strict=True)
        return [pair in self.truth.touching() for pair in pairs]

    @property
    def sunk(self):
        """How far the leg's tip is under the foot's top [m]."""
        part, peg = self.referee.objects()
        return part.top - peg.bottom

    @property
    def force(self):
        """Between the leg and the foot, square to their faces [N]."""
        data, total, wrench = self.simulator.data, 0.0, np.zeros(6)
        props = {data.body(item.id).id for item in self.referee.objects()}
        for index, bodies in enumerate(data.model.geom_bodyid[data.contact.geom].tolist()):
            if set(bodies) == props:
                mujoco.mj_contactForce(data.model, data, index, wrench)
                total += wrench[0]
        return total

    def run(self, seconds):
        for _ in range(round(seconds * 50)):
            self.step()

    def until(self, condition):
        while not condition():
            assert self.simulator.time < 90
            self.step()

    def wait(self, *outcomes):
        self.until(lambda: all(outcome.done() for outcome in outcomes))
        return [outcome.result() for outcome in outcomes]
