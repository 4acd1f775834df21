import math
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from piphen_ros.robot.base import BASES, WHEEL_SPEED
from piphen_ros.robot.description import SERVO, Link
from piphen_ros.robot.model import RobotModel
from piphen_ros.robot.urdf import to_urdf
from piphen_ros.scene.pose import Twist2, wrap

MAKERS_URDF = Path(__file__).parents[3] / "shared/data/so101/so101_new_calib.urdf"
MODEL = RobotModel(BASES["omni"], ("left", "right"))
ARM = MODEL.arms["right"]


def random_angles(count, seed=0):
    return np.random.default_rng(seed).uniform(ARM.lower, ARM.upper, (count, 5))


def urdf_pose(urdf, link, angles):
    """An independent, naive forward kinematics."""
    joint = next((j for j in urdf.findall("joint") if j.find("child").get("link") == link), None)
    if joint is None:
        return np.eye(4)

    def numbers(tag, key):
        return np.array(joint.find(tag).get(key).split(), float)

    rotation = Rotation.from_euler("xyz", numbers("origin", "rpy"))
    if joint.get("type") == "revolute":
        rotation *= Rotation.from_rotvec(numbers("axis", "xyz") * angles[joint.get("name")])
    local = np.eye(4)
    local[:3, :3], local[:3, 3] = rotation.as_matrix(), numbers("origin", "xyz")
    return urdf_pose(urdf, joint.find("parent").get("link"), angles) @ local


@pytest.mark.skipif(
    not MAKERS_URDF.exists(), reason="the makers' SO-101 URDF is not beside the tree"
)
def test_tool_matches_the_makers_model():
    urdf = ElementTree.parse(MAKERS_URDF).getroot()
    names = [name.removeprefix("right_arm_") for name in ARM.names]
    mount = next(link for link in MODEL.links if link.name == "right_arm_base").origin()
    for q in random_angles(50):
        theirs = urdf_pose(urdf, "gripper_frame_link", dict(zip(names, q, strict=True)))
        np.testing.assert_allclose(ARM.tip(q), mount @ theirs, atol=3e-5)


def test_tool_at_zero_is_where_the_makers_say():
    mount = next(link for link in MODEL.links if link.name == "right_arm_base").xyz
    np.testing.assert_allclose(ARM.tip(np.zeros(5))[:3, 3] - mount, (0.3913, 0, 0.2265), atol=2e-4)


def test_left_is_plus_y_and_arms_face_the_cameras_way():
    left, right = (arm.tip(np.zeros(5))[:3, 3] for arm in MODEL.arms.values())
    camera = MODEL.head.tip(np.zeros(2))
    assert left[1] > 0 > right[1]
    assert min(left[0], right[0]) > 0.4
    np.testing.assert_allclose(camera[:3, 2], (1, 0, 0), atol=1e-9)
    assert camera[2, 3] == pytest.approx(1.181, abs=1e-3)


def test_our_urdf_loads_and_agrees_with_the_chain():
    text = to_urdf("robot1", MODEL)
    assert mujoco.MjModel.from_xml_string(text).njnt == 14
    for q in random_angles(5):
        angles = dict(zip(ARM.names, q, strict=True))
        pose = urdf_pose(ElementTree.fromstring(text), "robot1/right_arm_tool", angles)
        np.testing.assert_allclose(ARM.tip(q), pose, atol=1e-9)


def test_point_jacobians_match_finite_differences():
    q, owners, offsets = random_angles(4), [1, 3, 5], np.full((3, 3), 0.03)
    points, jacobians = ARM.points(ARM.frames(q), owners, offsets)
    for joint in range(5):
        nudged, _ = ARM.points(ARM.frames(q + 1e-7 * np.eye(5)[joint]), owners, offsets)
        np.testing.assert_allclose((nudged - points) / 1e-7, jacobians[:, :, joint], atol=1e-5)


def test_torch_differentiates_a_batch():
    torch = pytest.importorskip("torch")
    q = torch.tensor(random_angles(6), requires_grad=True)
    ARM.frames(q)[:, -1, 2, 3].sum().backward()
    _, jacobians = ARM.points(ARM.frames(random_angles(6)), [5], np.zeros((1, 3)))
    np.testing.assert_allclose(q.grad, jacobians[:, 0, :, 2], atol=1e-9)


def test_inverse_kinematics_points_the_tool_down_at_the_target():
    rng = np.random.default_rng(1)
    for _ in range(100):
        target, heading = rng.uniform((0.22, -0.22, 0.745), (0.3, -0.1, 0.81)), rng.uniform(-2, 2)
        tool = ARM.tip(ARM.solve(target, heading))
        np.testing.assert_allclose(tool[:3, 3], target, atol=2e-4)
        assert tool[2, 2] == pytest.approx(-1, abs=1e-6)
        assert wrap(ARM.heading(tool) - heading) == pytest.approx(0, abs=1e-4)


def test_reach_from_above_ends_about_17_cm_past_the_cart():
    assert ARM.solve((0.196 + 0.16, -0.155, 0.75), 0) is not None
    assert ARM.solve((0.196 + 0.19, -0.155, 0.75), 0) is None
    assert ARM.solve((0.196 + 0.27, -0.155, 0.75), 0, lean=math.pi / 4) is not None


def test_omni_wheels_turn_as_on_the_real_base():
    ticks = BASES["omni"].wheels @ (0.1, 0, 0) / SERVO.tick
    np.testing.assert_allclose(ticks, (-1129, 0, 1129), atol=1)


@pytest.mark.parametrize("base", BASES.values(), ids=BASES)
def test_a_fast_twist_is_slowed_until_the_wheels_can_follow(base):
    twist = base.feasible(Twist2(1.0, 0.5, 2.0))
    assert np.abs(base.wheels @ twist).max() == pytest.approx(WHEEL_SPEED)
    assert twist.turn / twist.forward == pytest.approx(2)
    assert bool(twist.left) == base.holonomic


@pytest.mark.parametrize("pitch", [0.3, -1.2, np.pi / 2, -np.pi / 2])
def test_a_nudged_link_lies_where_scipy_puts_it(pitch):
    link = Link("a", "b", (0.1, 0.2, 0.3), (0.7, pitch, -2.0))
    for rpy in (0, 0, 0), (0.2, -0.1, 0.4):
        turn = Rotation.from_euler("xyz", link.rpy)
        found = link.nudged((0.01, 0.02, 0.03), rpy).origin()
        expected = (turn * Rotation.from_euler("xyz", rpy)).as_matrix()
        np.testing.assert_allclose(found[:3, :3], expected, atol=1e-12)
        np.testing.assert_allclose(found[:3, 3], link.xyz + turn.apply((0.01, 0.02, 0.03)))
