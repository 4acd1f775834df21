from dataclasses import replace

import pytest
from puppets import Puppets
from rig import thing

from piphen_ros.control.joinery import stub
from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import BadFile
from piphen_ros.scene.skills import Code, SkillResult
from piphen_ros.simulation.demos.assembly import FOOT, LEG
from piphen_ros.simulation.demos.catalogue import team_fleet

TASK = Task.find("assembly")
PART = thing("blue block", 0.03, 0.0, on=0.7, size=FOOT)
PEG = thing("red block", 0.07, 0.35, on=0.7, size=LEG)


class Bench(Puppets):
    """An assembly is done at once, unless the robot named `dies` falls silent at it."""

    def __init__(self, *objects, dies="", depth=0.03, result=None, **keys):
        super().__init__(Fleet.model_validate(team_fleet("assembly").model_dump() | keys), *objects)
        self.dies, self.depth, self.result = dies, depth, result

    def send(self, robot, request):
        if request.skill == "assembly" and self.dies:
            self.silent.add(self.dies)
        elif request.skill == "assembly" and self.holders.pop(PEG.id, None):
            self.objects[PEG.id] = stub(PEG, PART, self.depth)
        outcome = super().send(robot, request)
        if request.skill == "assembly" and self.result:
            self._running.pop()
            outcome.set_result(self.result)
        return outcome

    def assemble(self):
        return self.finish(self.brain.run(TASK))


def test_the_robot_on_the_pegs_side_fetches_it_and_both_are_told_the_sockets_floor():
    bench = Bench(PART, PEG)
    assert bench.assemble().success
    assert [who for who, _ in bench.sent("pick")] == ["robot2"]
    floors = {who: what.position for who, what in bench.sent("assembly")}
    assert floors == dict.fromkeys(bench.fleet.robots, pytest.approx((0.03, 0.0, 0.708)))


@pytest.mark.parametrize(("depth", "success"), [(0.03, True), (0.01, False)])
def test_after_a_late_failure_the_pegs_height_decides(depth, success):
    bench = Bench(PART, PEG, depth=depth, result=SkillResult(Code.MISSED, "too high"))
    assert bench.assemble().success == success
    assert len(bench.sent("pick")) == 1


@pytest.mark.parametrize("returns", [True, False])
def test_the_fitter_gets_no_order_while_the_holder_is_away(returns):
    bench = Bench(PART, PEG, dies="robot1")
    outcome = bench.brain.run(TASK)
    while not bench.silent:
        bench.step()
    orders = len(bench.log)
    for _ in range(30):
        bench.step(1.0)
    assert (len(bench.log), outcome.done()) == (orders, False)
    if returns:
        bench.dies, bench.silent = "", set()
    assert bench.finish(outcome).success == returns
    assert bench.holders == ({} if returns else {PEG.id: "robot2"})
    assert not bench.sent("place")


@pytest.mark.parametrize(
    ("objects", "keys", "reason"),
    [
        ([PART], {}, "saw no red block"),
        ([PART, stub(PEG, PART, 0.0)], {}, "saw no red block that is not joined already"),
        ([replace(PART, size=(0.15, 0.04, 0.038)), PEG], {}, "19 to 23 cm long"),
        ([PART, replace(PEG, size=(0.025, 0.025, 0.04))], {}, "too short to hold"),
        ([PART, PEG], {"rules": {"do_not_touch": ["blue block"]}}, "may not move the blue block"),
        (
            [PART, PEG],
            {"surfaces": {"table": {"center": (-0.2, 0), "size": (0.7, 1.2), "height": 0.7}}},
            "from opposite sides",
        ),
    ],
)
def test_what_cannot_be_joined_is_refused_before_anything_is_picked_up(objects, keys, reason):
    bench = Bench(*objects, **keys)
    result = bench.assemble()
    assert not result.success
    assert reason in result.message
    assert not bench.sent("pick")


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        ("skill: assembly, object: red block, into: blue block", "assembly takes"),
        ("skill: assembly, object: red block, into: blue block, depth: 30", "depth"),
        ("skill: look, at: [0, 0], into: blue block", "go with `skill: assembly`"),
    ],
)
def test_an_assembly_that_lacks_a_key_or_its_unit_is_refused(goal, reason):
    with pytest.raises(BadFile, match=reason):
        Task.parse(f"version: 1\ntogether: [{{{goal}}}]", "test")
