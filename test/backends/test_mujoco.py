import numpy as np
import pytest
from rig import fleet_with, start_at

from piphen_ros.robot.description import SERVO
from piphen_ros.scene.pose import Pose2, Twist2
from piphen_ros.simulation.stage import Stage


@pytest.fixture
def simulator():
    stage = Stage(fleet_with(start_at(0, -1.5, 0), objects=[]))
    yield stage.simulator
    stage.close()


def run(simulator, seconds, twist=None):
    readings = []
    for _ in range(round(seconds * 50)):
        if twist:
            simulator.bodies["robot1"].drive(twist)
        simulator.step()
        readings.append(simulator.bodies["robot1"].joints())
    return readings


def test_nothing_is_welded(simulator):
    assert simulator.data.model.neq == simulator.data.model.nmocap == 0


def test_servos_have_a_top_speed_and_a_torque_limit(simulator):
    joint = "right_arm_wrist_roll"
    simulator.bodies["robot1"].move({joint: 2.5})
    readings = run(simulator, 1)
    speeds = np.diff([reading.positions[joint] for reading in readings]) / 0.02
    assert speeds.max() == pytest.approx(SERVO.top_speed, rel=0.1)
    assert max(reading.efforts[joint] for reading in readings) == pytest.approx(SERVO.stall_torque)
    assert readings[-1].positions[joint] == pytest.approx(2.5, abs=0.01)


def test_gear_play_moves_the_tool_where_the_encoders_cannot_see(simulator):
    arm = fleet_with({}).robots["robot1"].model.arms["right"]
    simulator.bodies["robot1"].move(dict.fromkeys(arm.names, 0.0))
    believed = arm.tip(arm.angles(run(simulator, 2)[-1].positions))[2, 3]
    assert 0.004 < believed - simulator.data.body("robot1/right_arm_tool").xpos[2] < 0.01


def test_odometry_drifts_and_wheels_stop_when_commands_do(simulator):
    start = Pose2(*simulator.data.qpos[:3])
    run(simulator, 8, Twist2(0.2))
    run(simulator, 0.4)
    assert np.abs(simulator.data.qvel[:3]).max() < 0.005
    travelled = start.inverse() @ Pose2(*simulator.data.qpos[:3])
    odometry = simulator.bodies["robot1"].odometry().pose
    assert odometry.x == pytest.approx(1.65, abs=0.05)
    assert 0.005 < np.hypot(odometry.x - travelled.x, odometry.y - travelled.y) < 0.3


def test_depth_is_true_to_scale_but_noisy_holed_and_blind_up_close(simulator):
    simulator.bodies["robot1"].move({"head_motor_2": 1.3})
    run(simulator, 1)
    frame, camera = simulator.capture("robot1"), simulator.data.cam("robot1")
    patch = frame.depth[115:155, 220:260]
    floor = camera.xpos[2] / camera.xmat[8]
    assert np.median(patch) == pytest.approx(floor, abs=0.004)
    assert (
        np.std(patch - simulator.capture("robot1").depth[115:155, 220:260], where=patch > 0) > 0.001
    )
    assert 0.005 < np.mean(frame.depth[:100, :300] == 0) < 0.05
    assert frame.depth[frame.depth > 0].min() > 0.39
