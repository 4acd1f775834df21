import math

import numpy as np
import pytest
from rig import Rig, fleet_with, start_at

from piphen_ros.control.guard import ROBOT_GAP
from piphen_ros.robot.description import CART
from piphen_ros.scene.pose import Twist2
from piphen_ros.scene.signals import CONTROL_PERIOD, Command
from piphen_ros.scene.skills import Code, SkillRequest


def run_skill(rig, commands):
    """Run a skill that yields these commands, whatever they are, and return what got through."""
    cerebellum, sent = rig.robots["robot1"], []
    cerebellum.runner.skills["wild"] = lambda *_: (command for command in commands)
    outcome = cerebellum.run(SkillRequest("wild"))
    while not outcome.done():
        rig.step()
        sent.append(rig.commands["robot1"])
    return sent, outcome.result()


@pytest.mark.parametrize("base", ["omni", "two_wheel"])
def test_no_command_breaks_the_limits(base):
    limits = {"base_speed": 0.15, "joint_speed": 2.0, "energy": 0.3}
    rig = Rig(fleet_with(start_at(0, -1.4, 0, base=base, limits=limits)))
    model, rng = rig.robots["robot1"].robot.model, np.random.default_rng(0)
    wild = [
        Command(Twist2(*rng.normal(0, 3, 3)), {name: rng.normal(0, 9) for name in model.joints})
        for _ in range(10)
    ]
    sent, _ = run_skill(rig, [command for command in wild for _ in range(40)])
    angles = np.array([list(command.joints.values()) for command in sent])
    speeds, twists = np.diff(angles, axis=0) / CONTROL_PERIOD, np.array([c.twist for c in sent])
    lower, upper = np.array([joint.limits for joint in model.joints.values()]).T
    assert ((angles >= lower) & (angles <= upper)).all()
    assert 1 < np.abs(speeds).max() <= 2 + 1e-9
    assert 0.02 < np.hypot(*twists[:, :2].T).max() <= 0.15 + 1e-9
    assert model.base.load(twists).max() <= 1 + 1e-9
    energy = 0.028 * (speeds**2).sum(1) / 2 + model.mass * (twists[1:, :2] ** 2).sum(1) / 2
    assert energy.max() <= 0.3


@pytest.mark.parametrize(
    "bad",
    [
        Command(Twist2(math.nan)),
        Command(Twist2(0.1), {"right_arm_gripper": math.inf}),
        Command(Twist2(0.1), {"tail": 1.0}),
    ],
)
def test_a_malformed_command_ends_the_skill_with_the_robot_still(bad):
    rig = Rig(fleet_with({}))
    before = rig.joints["robot1"]
    sent, result = run_skill(rig, [bad] * 5)
    assert result.code is Code.CRASHED
    assert sent == [Command(Twist2(), before)]


def test_the_base_stops_short_of_the_table_and_can_back_away():
    rig = Rig(fleet_with({}))
    robot = rig.robots["robot1"].robot
    run_skill(rig, [Command(Twist2(0.27))] * 300)
    assert 0.005 < -0.35 - robot.pose.y - CART.size[0] / 2 < 0.03
    run_skill(rig, [Command(Twist2(-0.2))] * 100)
    assert robot.pose.y < -0.85


def test_the_base_stops_short_of_a_teammate_and_of_the_floors_edge():
    rig = Rig(fleet_with(start_at(0, -1.5, 0), start_at(1.2, -1.5, 0)))
    run_skill(rig, [Command(Twist2(0.27))] * 300)
    assert ROBOT_GAP / 2 < rig.closest < 0.06
    run_skill(rig, [Command(Twist2(0, -0.2))] * 400)
    assert -2.45 + 0.33 < rig.robots["robot1"].robot.pose.y < -2.05


def test_the_tool_is_not_driven_through_the_table():
    rig = Rig(fleet_with({}))
    robot = rig.robots["robot1"].robot
    arm = robot.model.arms["right"]
    run_skill(rig, [Command(Twist2(0.2))] * 300)
    above, below = (arm.solve((0.3, -0.155, z), 0) for z in (0.8, 0.68))
    moves = [Command(joints=dict(zip(arm.names, q, strict=True))) for q in (above, below)]
    run_skill(rig, [moves[0]] * 100 + [moves[1]] * 100)
    assert 0.725 < robot.tool(arm)[2, 3] < 0.75
