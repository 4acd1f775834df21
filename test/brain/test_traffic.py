from piphen_ros.brain.traffic import Traffic, space_at
from piphen_ros.control.floor import FloorGrid
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.robot.base import BASES
from piphen_ros.scene.pose import Pose2

BASE, ROOM = BASES["omni"], demo_fleet().room
SOUTH, NORTH = Pose2(0, -0.75), Pose2(0, 0.75)


def test_robots_that_want_each_others_places_get_them_in_turn():
    traffic = Traffic(ROOM, FloorGrid(ROOM, BASE.radius))
    for robot, pose in (("a", SOUTH), ("b", NORTH)):
        traffic.locate(robot, space_at(BASE, pose))
        traffic.stand(robot)
    assert not traffic.reserve("a", space_at(BASE, NORTH))
    assert not traffic.reserve("b", space_at(BASE, SOUTH))
    assert traffic.in_the_way("a")

    aside = traffic.step_aside("a", BASE, SOUTH, space_at(BASE, NORTH))
    assert not traffic.in_the_way("a")
    assert not traffic.reserve("b", space_at(BASE, SOUTH)), "a has not left yet"
    traffic.locate("a", space_at(BASE, aside))
    assert traffic.reserve("b", space_at(BASE, SOUTH))
    traffic.locate("b", space_at(BASE, SOUTH))
    assert traffic.reserve("a", space_at(BASE, NORTH))
