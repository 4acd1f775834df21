import pytest
from rig import thing

from piphen_ros.brain.fusion import Fusion
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.scene.graph import Absence, SemanticGraph
from piphen_ros.scene.objects import Relation


def graph(source, *objects, stamp=0.0, **fields):
    return SemanticGraph(source, stamp, objects=objects, **fields)


@pytest.fixture
def fusion():
    return Fusion(demo_fleet().room)


def test_two_views_of_one_cup_merge_by_their_uncertainty(fusion):
    near = graph("a", thing("red cup", 0.10, 0, id="a/1", position_sigma=0.003))
    far = graph("b", thing("red cup", 0.12, 0, id="b/7", position_sigma=0.009))
    (cup,) = fusion.fuse([near, far], 0).objects
    assert cup.id == "red_cup_1"
    assert cup.position[0] == pytest.approx(0.102, abs=1e-4)
    assert cup.position_sigma < 0.003


def test_an_old_sighting_yields_to_a_new_one_whatever_the_clocks_say(fusion):
    old = graph("a", thing("red cup", 0.10, 0, id="a/1", last_seen=5000), stamp=5060)
    new = graph("b", thing("red cup", 0.13, 0, id="b/1", last_seen=3), stamp=3)
    assert fusion.fuse([old, new], 0).objects[0].position[0] == pytest.approx(0.13, abs=1e-3)


def test_twins_keep_their_own_names(fusion):
    a, b = (thing("red cup", x, 0, id=f"a/{x}") for x in (0.1, 0.2))
    first = fusion.fuse([graph("a", a, b)], 0).objects
    second = fusion.fuse([graph("a", b), graph("b", thing("red cup", 0.2, 0, id="b/1"))], 0).objects
    assert [item.id for item in first] == ["red_cup_1", "red_cup_2"]
    assert [item.id for item in second] == ["red_cup_2"]


def test_a_carried_cup_leaves_no_ghost_and_keeps_its_name(fusion):
    watcher = graph("a", thing("red cup", 0.1, 0, id="a/1", last_seen=2.0), stamp=2.0)
    fusion.fuse([watcher, graph("b", thing("red cup", 0.1, 0, id="b/1"))], 0)
    carrier = graph(
        "b",
        thing("red cup", 0.9, 0, on=0.8, id="b/1"),
        relations=(Relation("b/1", "held_by", "b"),),
        absences=(Absence("a/1", 2.0),),
    )
    world = fusion.fuse([watcher, carrier], 0)
    assert [item.id for item in world.objects] == ["red_cup_1"]
    assert world.holders == {"red_cup_1": "b"}
