import numpy as np
import pytest
from rig import fleet_with, thing

from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.task import Task
from piphen_ros.simulation.demos.catalogue import team_fleet
from piphen_ros.simulation.lockstep import Lockstep
from piphen_ros.simulation.referee import Referee

KITCHEN = Task.find("kitchen")


def test_a_plate_is_filled_at_a_solid_counter_and_carried_with_its_food():
    data = fleet_with({}).model_dump() | {"naming": {"enabled": False}}
    data["surfaces"]["table"]["solid"] = True
    cube = {"class": "block", "size": (0.035, 0.03, 0.03)}
    data["simulation"]["objects"] = [
        {"class": "plate", "color": "white", "at": (0, -0.25)},
        {"color": "red", "at": (-0.04, -0.27), **cube},
        {"color": "green", "at": (0.2, -0.25), **cube},
    ]
    goals = [
        {"name": "salad", "object": "block", "count": 2, "onto": "plate"},
        {"after": "salad", "object": "plate", "keep_contents": True, "at": (0.3, -0.25)},
    ]
    with Lockstep(Fleet.model_validate(data)) as sim:
        report = sim.run(Task.model_validate({"version": 1, "goals": goals}))
        _, *blocks = sim.stage.referee.objects()
    assert (report.unfinished, report.brain_failures, report.furniture_contacts) == ([], [], 0)
    assert all(block.distance((0.3, -0.25)) < 0.07 for block in blocks)


class Tabletop:
    """A `Truth` in which a test moves things by hand. The robots are 0 and 1."""

    period, time = 0.1, 0.0

    def __init__(self):
        self.objects = [thing("white plate", 0, 1.0)] + [
            thing(f"{color} block", x, 1.0, size=(0.03, 0.03, 0.03))
            for color, x in (("red", -0.2), ("green", -0.4), ("yellow", -0.6))
        ]
        self.places, self.pairs = np.array([o.position for o in self.objects]), set()
        self.referee = Referee(self, team_fleet("kitchen"), self.objects)

    def touching(self):
        return self.pairs

    def positions(self):
        return self.places

    def working(self):
        return []

    def axes(self, index):
        return np.eye(3)

    def wait(self, pairs):
        self.pairs = pairs
        for _ in range(7):
            self.time += self.period
            self.referee.watch()

    def move(self, robot, indices, shift):
        """The robot touches all of them, and the others touch the first."""
        first, *rest = owners = [index + 2 for index in indices]
        pairs = {(robot, owner) for owner in owners} | {(first, owner) for owner in rest}
        self.wait(pairs)
        self.places[indices] += shift
        self.wait(pairs)
        self.wait(set())

    def add(self, robot, index):
        spot = self.places[0] + (0.04 * (index - 2), 0, 0.009)
        self.move(robot, [index], spot - self.places[index])

    def serve(self, robot, *contents):
        self.move(robot, [0, *contents], (0.6, -1.92, 0))


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ([(0, 1), (0, 2), (0, 3), (1, [1, 2, 3])], None),
        ([(0, 1), (1, 2), (0, 3), (1, [1, 2, 3])], "green block: moved by robot2"),
        ([(0, 1), (0, 2), (0, 3), (0, [1, 2, 3])], "white plate: moved by robot1"),
        ([(0, 1), (0, 2), (1, [1, 2]), (0, 3)], "moved before the yellow block was in place"),
        ([(0, 1), (0, 2), (0, 3), (1, [1, 3])], "white plate: lost the green block"),
    ],
)
def test_the_referee_judges_who_moved_what_and_when(script, fault):
    world = Tabletop()
    for robot, what in script:
        world.serve(robot, *what) if isinstance(what, list) else world.add(robot, what)
    unfinished = world.referee.report(KITCHEN).unfinished
    assert fault in "; ".join(unfinished) if fault else not unfinished
