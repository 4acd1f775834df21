"""A campaign in a domain of a user's own, and the graphs that it is given."""

from concurrent.futures import Future
from functools import partial

from piphen_ros.brain.campaign import Campaign
from piphen_ros.brain.fusion import Fusion
from piphen_ros.brain.team import Roster
from piphen_ros.planning.jobs import SHORTEST, Job, teleport
from piphen_ros.planning.pddl import Domain
from piphen_ros.planning.rota import Standing, share
from piphen_ros.scene.sighting import Sighting, Witness, beliefs
from piphen_ros.simulation.turns import NO_MAP, play

WATERING = """(define (domain watering) (:requirements :typing) (:types robot thing)
  (:predicates (wet ?t - thing))
  (:action water :parameters (?r - robot ?t - thing) :effect (wet ?t)))"""

WALKING = """(define (domain walking) (:requirements :typing) (:types robot thing)
  (:predicates (wet ?t - thing) (at ?r - robot ?t - thing))
  (:action navigate :parameters (?r - robot ?t - thing) :effect (at ?r ?t))
  (:action water :parameters (?r - robot ?t - thing) :precondition (at ?r ?t) :effect (wet ?t)))"""


class Watering:
    domain, even = Domain("watering", WATERING, SHORTEST), True
    travel = staticmethod(teleport)

    def jobs(self, world, robots):
        dry = (tag for tag, thing in world.items() if thing.has("dry"))
        return [Job(tag, (("wet", tag),), (tag,)) for tag in dry]

    def expect(self, world, robot, jobs):
        return []


class Garden:
    robots = ("ann", "bob")

    def __init__(self, plants, broken=()):
        self.waterers, self.broken = dict.fromkeys(plants), broken

    def observe(self, robot):
        plants = (
            Sighting.of(tag, "plant", (n, 1.0, 0.0), [("wet" if by else "dry", tag)])
            for n, (tag, by) in enumerate(self.waterers.items())
        )
        return [Sighting.of(robot, "robot", (0.0, 0.0, 0.0)), *plants]

    def act(self, orders):
        working = {robot: order for robot, order in orders.items() if robot not in self.broken}
        self.waterers |= {order.object_id: robot for robot, order in working.items()}
        return {robot: robot in working for robot in orders}


class SlowLink:
    """Thoughts end only when the test says so, and orders never do."""

    def __init__(self):
        self.sent, self.cancelled, self.thoughts = [], [], []

    def send(self, robot, request):
        self.sent.append((robot, request.object_id))
        return Future()

    def cancel(self, robot):
        self.cancelled.append(robot)

    def think(self, job):
        self.thoughts.append((job, Future()))
        return self.thoughts[-1][1]

    def finish(self):
        job, outcome = self.thoughts.pop()
        outcome.set_result(job())


def test_any_names_serve_and_the_work_is_shared_evenly():
    garden = Garden(["fern", "(and) ; rose", "ivy", "yucca é"])
    assert play(garden, partial(Campaign, Watering()), 10) == 2
    assert sorted(garden.waterers.values()) == ["ann", "ann", "bob", "bob"]


def test_a_job_passes_to_a_teammate_when_its_robot_keeps_failing():
    garden = Garden(["fern"], broken=["ann"])
    play(garden, partial(Campaign, Watering()), 10)
    assert garden.waterers == {"fern": "bob"}


def test_a_campaign_ends_when_every_robot_has_failed():
    assert play(Garden(["fern"], broken=Garden.robots), partial(Campaign, Watering()), 50) == 6


def test_a_silent_robot_is_stopped_and_its_job_goes_to_another():
    link, garden = SlowLink(), Garden(["fern"])
    team = Roster(garden.robots, NO_MAP, link)
    campaign = Campaign(Watering(), team)
    for now, robots in (0, ["ann", "bob"]), (10, ["bob"]):
        for robot in robots:
            team.hear(Witness(robot).report(garden.observe(robot), [], now), now)
        team.update(now)
        assert campaign.step() is None
        link.finish()
        assert campaign.step() is None
    assert (link.sent, link.cancelled) == ([("ann", "fern"), ("bob", "fern")], ["ann"])


class Walking(Watering):
    domain, even = Domain("walking", WALKING, SHORTEST), False

    def travel(self, start, end):
        return round(start.distance(end.position))


def rota_for(robots, plants, due=()):
    """Robots and plants stand along a line."""
    world = {tag: Sighting.of(tag, "", (x, 0.0, 0.0)) for tag, x in (robots | plants).items()}
    jobs = [Job(tag, (("wet", tag),), (tag,), due=0 if tag in due else 99) for tag in plants]
    rota = share(Walking(), world, jobs, dict.fromkeys(robots, Standing()))
    return {robot: [(job.name, end) for job, end in mine.items()] for robot, mine in rota.items()}


def test_the_robots_that_are_not_needed_are_the_farthest():
    rota = rota_for({"ann": 1, "bob": 2, "cy": 30}, {"fern": 0, "ivy": 20})
    assert rota == {"ann": [("fern", 2)], "bob": [], "cy": [("ivy", 11)]}


def test_an_overdue_job_goes_first_though_the_whole_takes_longer():
    robots, plants = {"ann": 0}, {"fern": -2, "ivy": 5}
    assert rota_for(robots, plants) == {"ann": [("fern", 3), ("ivy", 11)]}
    assert rota_for(robots, plants, due=["ivy"]) == {"ann": [("ivy", 6), ("fern", 14)]}


def test_fusion_believes_whoever_looked_last_and_keeps_what_nobody_sees():
    fusion, graphs = Fusion(NO_MAP), {}
    witnesses = {robot: Witness(robot) for robot in Garden.robots}
    looks = [("ann", "open"), ("bob", "closed"), ("", "closed"), ("ann", "open"), ("", "open")]
    for now, (looker, state) in enumerate(looks):
        door, before = Sighting.of("door", "door", (1.0, 1.0, 0.0), [(state, "door")]), graphs
        graphs = {
            robot: witness.report(
                [Sighting.of(robot, "robot", (0.0, 0.0, 0.0)), *[door] * (robot == looker)],
                [graph for name, graph in before.items() if name != robot],
                now,
            )
            for robot, witness in witnesses.items()
        }
        world = fusion.fuse(list(graphs.values()), now)
        assert len(world.objects) == 3
        assert beliefs(world)["door"].facts == {(state, "door")}
