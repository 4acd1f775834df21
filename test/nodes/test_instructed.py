"""Sentences through the commands: against a live brain, and for the demo."""

import subprocess
import sys

import pytest

from piphen_ros.fleet import topics
from piphen_ros.fleet.config import Fleet
from piphen_ros.nodes import runtime
from piphen_ros.nodes.instructed import scenario_for
from piphen_ros.nodes.updates import GraphOutlet
from piphen_ros.planning.instructions.orders import Refusal
from piphen_ros.planning.task import Task
from piphen_ros.scene.graph import RobotState, SemanticGraph
from piphen_ros.scene.objects import SceneObject

FLEET = """
{version: 1, backend: external, floor: {size: [6, 6]}, robots: {robot1: {start: {at: [0, -1]}}},
 surfaces: {table: {size: [1.2, 0.7], height: 0.74},
            shelf: {center: [0, 2], size: [1, 0.4], height: 0.7}},
 rules: {do_not_touch: [blue cup]}}
"""


def test_a_dry_run_prints_a_file_from_the_brains_graph_and_rules(rig, tmp_path):
    rig.path, rig.fleet = tmp_path / "fleet.yaml", Fleet.parse(FLEET, "fleet")
    rig.path.write_text(FLEET)
    rig.start("brain")
    node, config = rig.client.node, rig.fleet.robots["robot1"]
    state = RobotState("robot1", config.start.pose, joints=config.model.rest_pose())
    outlet = GraphOutlet(node, rig.fleet, "robot1")

    def offer():
        now = runtime.now(node)
        cups = tuple(
            SceneObject(
                "cup", color, (x, -0.25, 0.775), (0.07,) * 3, id=f"robot1/{n}", last_seen=now
            )
            for n, (color, x) in enumerate([("red", 0.3), ("blue", -0.3)])
        )
        outlet.offer(SemanticGraph("robot1", now, (state,), cups))

    node.create_timer(0.1, offer)
    worlds = rig.record(topics.WORLD)
    rig.until(lambda: worlds and len(worlds[-1].objects) == 2)
    command = [sys.executable, "-m", "piphen_ros.cli.main", "task", "clear the table", "--dry-run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as task:
        try:
            rig.until(lambda: task.poll() is not None)
        finally:
            task.kill()
        output = task.stdout.read()
    goal = "{object: red cup, count: all, onto: shelf, from: table}"
    assert (
        Task.parse(output, "output").goals
        == Task.parse(f"{{version: 1, goals: [{goal}]}}", "").goals
    )
    assert "# Not to be touched: blue cup." in output
    assert "have not looked round" in output


def stage(wish):
    return scenario_for(wish, None, 1, 3, None)


@pytest.mark.parametrize(
    ("wish", "like"),
    [
        ("put all the cups on the tray", "tray"),
        ("set the table", "table"),
        ("stack the red block on the blue block", "stack"),
        ("push the block to (0.3, -0.25)", "push"),
    ],
)
def test_the_demo_gives_a_sentence_the_world_of_the_shipped_task_but_no_goals(wish, like):
    assert stage(wish) == (None, stage(like)[1])


def test_the_demo_clears_a_table_that_can_be_cleared_and_refuses_with_the_best_reason():
    assert {prop.label for prop in stage("clear the table")[1].simulation.objects} == {
        "cup",
        "tray",
    }
    with pytest.raises(Refusal, match="does not fit on the tray"):
        stage("put the plates on the tray")
