"""Whole-product behaviour: real perception, physics and planning, without ROS."""

import numpy as np
import pytest
from rig import fleet_with

from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.planning.task import Task
from piphen_ros.scene.skills import Code, SkillRequest
from piphen_ros.simulation.lockstep import Lockstep
from piphen_ros.simulation.worlds import side_of, starting_objects


def task(*goals):
    return Task.parse(f"version: 1\ngoals: [{', '.join(goals)}]", "test")


def teleport(fleet, index, x, y, z=0.78):
    """What a person would do behind the robots' backs."""
    data = fleet.stage.simulator.data
    joint = data.joint(data.model.body(f"prop{index}").jntadr[0])
    joint.qpos[:], joint.qvel[:] = (x, y, z, 1, 0, 0, 0), 0


def test_two_robots_set_the_table():
    with Lockstep(demo_fleet(seed=4)) as fleet:
        report = fleet.run(Task.find("table"))
        world, truth = fleet.brain.team.world, fleet.stage.referee.objects()
    assert report.success, report.unfinished
    assert (report.subtasks_done, report.collisions, report.brain_failures) == (12, 0, [])
    assert report.position_error_cm < 1
    assert 0 < report.cup_touchdown_cm_s < 5
    assert report.balance > 0.8
    assert sorted(item.name for item in world.objects) == sorted(item.name for item in truth)
    for item in world.objects:
        assert min(item.distance(o.position) for o in truth if o.name == item.name) < 0.015


def test_a_mixed_fleet_puts_all_cups_onto_the_tray():
    objects = [("white tray", 0, -0.25), ("red cup", 0.5, -0.27), ("blue cup", -0.3, 0.28)]
    robots = {"base": "two_wheel", "arms": ["left"]}, {"arms": ["left", "right"]}
    with Lockstep(fleet_with(*robots, objects=objects)) as fleet:
        report = fleet.run(Task.find("tray"))
        relations = fleet.brain.team.world.relations
    assert (report.success, report.subtasks, report.collisions) == (True, 2, 0)
    assert min(report.working_seconds.values()) > 10
    assert ("red_cup_1", "on", "white_tray_1") in relations


def test_the_same_seed_gives_the_same_run():
    finals = []
    for _ in range(2):
        with Lockstep(fleet_with({}, objects=[("red cutlery", 0.1, -0.27, 30)])) as fleet:
            assert fleet.run(task("{object: cutlery, at: [-0.1, -0.25], yaw_deg: 90}")).success
            finals.append(fleet.stage.simulator.data.qpos.copy())
            assert fleet.stage.referee.objects()[0].yaw == pytest.approx(np.pi / 2, abs=0.1)
    np.testing.assert_array_equal(*finals)


@pytest.mark.parametrize("phase", ["reach", "withdraw"])
def test_an_object_that_is_moved_or_dropped_is_fetched_again(phase):
    with Lockstep(fleet_with({}, objects=[("red cup", 0.1, -0.27)])) as fleet:
        robot, meddled = fleet.robots["robot1"].robot, []

        def meddle():
            if robot.intent.phase == phase and not meddled:
                meddled.append(teleport(fleet, 0, 0.45, -0.28))

        report = fleet.run(task("{object: cup, at: [-0.2, -0.25]}"), meddle)
        assert len(fleet.brain.team.world.objects) == 1
    assert meddled
    assert report.success, report.brain_message


def test_missing_and_unreachable_objects_are_skipped_and_named():
    objects = [("red cup", 0.1, -0.27), ("blue cup", 0, 0)]
    with Lockstep(fleet_with({}, {}, objects=objects)) as fleet:
        report = fleet.run(
            task(
                "{object: blue cup, at: [0.3, -0.25]}",
                "{object: green plate, at: [0.3, 0.25]}",
                "{object: red cup, at: [-0.2, -0.25]}",
            )
        )
    assert (report.success, report.subtasks_done, report.subtasks) == (False, 1, 3)
    assert report.brain_failures == [
        "blue cup: out of reach, or too wide to grasp",
        "green plate: not found",
    ]


def test_the_micro_brain_vetoes_a_placement_on_the_brink():
    with Lockstep(fleet_with({}, objects=[("red cup", 0.1, -0.27)])) as fleet:
        assert fleet.wait(fleet.send("robot1", SkillRequest("pick", (0.1, -0.27, 0.76)))).success
        result = fleet.wait(fleet.send("robot1", SkillRequest("place", (0.1, -0.347, 0))))
        assert (result.code, result.message) == (
            Code.UNSTABLE,
            "the red cup would tip over the edge",
        )
        assert list(fleet.robots["robot1"].graph().holders.values()) == ["robot1"]

        fleet.host.unload("stability")
        result = fleet.wait(fleet.send("robot1", SkillRequest("place", (0.1, -0.25, 0))))
        assert result.success
        assert "stability unchecked" in result.message


@pytest.mark.parametrize(
    ("phase", "steps"), [("grasp", 20), ("grasp", 41), ("grasp", 44), ("grasp", 47), ("lower", 20)]
)
def test_a_task_that_an_emergency_stop_ended_can_be_run_again(phase, steps):
    job = task("{object: plate, at: [-0.2, -0.24]}")
    with Lockstep(fleet_with({}, objects=[("red plate", 0.1, -0.24)])) as fleet:
        cerebellum = fleet.robots["robot1"]
        outcome = fleet.brain.run(job)
        while cerebellum.robot.intent.phase != phase:
            fleet.step()
        for _ in range(steps):
            fleet.step()
        cerebellum.latch.engage()
        assert fleet.wait(outcome).message.startswith("emergency stop on robot1")
        cerebellum.latch.release()
        for _ in range(10):
            fleet.step()
        report = fleet.run(job)
    assert report.success, report.brain_message


def test_a_grip_survives_a_pause_of_control():
    with Lockstep(fleet_with({}, objects=[("red cup", 0.1, -0.27)])) as fleet:
        assert fleet.wait(fleet.send("robot1", SkillRequest("pick", (0.1, -0.27, 0.76)))).success
        fleet.robots["robot1"].robot.targets = {}
        assert fleet.wait(fleet.send("robot1", SkillRequest("place", (-0.2, -0.25, 0)))).success


def test_the_referee_gives_all_whatever_other_goals_leave():
    cups = [("red cup", -0.1, -0.25), ("red cup", 0.4, 0.25), ("blue cup", -0.4, 0.25)]
    with Lockstep(fleet_with({}, objects=[("white tray", 0, -0.25), *cups])) as fleet:
        goals = "{object: blue cup, at: [-0.4, 0.25]}", "{object: red cup, count: all, onto: tray}"
        report = fleet.stage.referee.report(task(*goals))
    assert (report.subtasks_done, report.subtasks) == (2, 3)


def test_the_referee_counts_contacts_and_hard_landings():
    with Lockstep(fleet_with({}, {}, objects=[("red cup", 0.1, -0.27)])) as fleet:
        assert fleet.wait(fleet.send("robot1", SkillRequest("pick", (0.1, -0.27, 0.76)))).success
        job, data = task("{object: cup, at: [0.1, -0.27]}"), fleet.stage.simulator.data
        teleport(fleet, 0, 0.1, -0.27, z=0.775 + 0.02)
        data.joint("robot2/x").qpos[:] = data.joint("robot1/x").qpos + 0.455
        data.joint("robot2/y").qpos[:] = data.joint("robot1/y").qpos
        for _ in range(25):
            fleet.step()
        report = fleet.stage.referee.report(job)
    assert report.collisions == 1
    assert report.cup_touchdown_cm_s == pytest.approx(100 * np.sqrt(2 * 9.81 * 0.02), rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_layouts_follow_the_rules_of_the_task(seed):
    fleet = demo_fleet(seed=seed)
    table, objects = fleet.room.surfaces[0], starting_objects(fleet)
    goals = {str(goal.what): goal.at for goal in Task.find("table").goals}
    assert sorted(item.name for item in objects) == sorted(goals)
    away = [side_of(table, *o.position[:2]) != side_of(table, *goals[o.name]) for o in objects]
    assert sum(away) >= 6
    for item in objects:
        assert -table.footprint.distance(*item.position[:2]) - item.round * item.size[0] / 2 <= 0.14
