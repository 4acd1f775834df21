import re

import numpy as np
import pytest
from puppet import picture

from piphen_ros.commissioning.fleet_file import with_changes
from piphen_ros.commissioning.sheets import write_sheets
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.perception.fiducials import Fiducials
from piphen_ros.perception.markers import find_markers, pose_from, side_of
from piphen_ros.scene.signals import Frame, Intrinsics
from piphen_ros.simulation.stage import Stage


def test_the_sheets_print_each_marker_at_its_true_size(tmp_path):
    write_sheets(path := tmp_path / "markers.pdf")
    pdf, sides = path.read_text(), {}
    for number, offset in enumerate(re.findall(r"(\d{10}) 00000 n", pdf), 1):
        assert pdf[int(offset) :].startswith(f"{number} 0 obj")
    for page in re.findall(r"stream\n(.*?)endstream", pdf, re.DOTALL):
        dots = float(page.split()[0]) / 72 * 76.2  # Three to the millimetre.
        paper = np.full((891, 630, 3), 255, np.uint8)
        for box in re.findall(r"(\S+) (\S+) (\S+) (\S+) re", page):
            x, y, width, height = np.rint(np.array(box, float) * dots).astype(int)
            paper[891 - y - height : 891 - y, x : x + width] = 0
        frame = Frame(0, paper, np.zeros((891, 630), np.float32), Intrinsics(630, 891, 1, 1, 0, 0))
        sides |= {id_: (c[1] - c[0]).tolist() for id_, c in find_markers(frame).items()}
    wanted = {0: 150, 47: 150, 48: 50, 49: 50}
    assert sides == {id_: pytest.approx([3 * mm, 0], abs=0.5) for id_, mm in wanted.items()}


def test_a_robot_without_depth_places_the_simulated_markers():
    places = {0: (0.3, -0.1), 5: (-0.25, 0.0)}
    changes = {("markers",): places, ("robots", "robot1", "depth"): False}
    fleet = with_changes(demo_fleet(1), changes | {("simulation", "objects"): []})
    stage = Stage(fleet)
    frame, camera = stage.simulator.capture("robot1"), np.eye(4)
    eye = stage.simulator.data.body("robot1/camera_color_optical_frame")
    camera[:3] = np.column_stack([eye.xmat.reshape(3, 3), eye.xpos])
    stage.close()
    found = Fiducials(fleet.markers, fleet.room).find(frame, camera)
    assert found == {id_: pytest.approx(at, abs=0.003) for id_, at in places.items()}
    origin = camera @ pose_from(find_markers(frame)[0], side_of(0), frame.camera)
    assert origin[:3, 3] == pytest.approx((0.3, -0.1, 0.74), abs=0.005)
    assert origin[:3, :3] == pytest.approx(np.eye(3), abs=0.02)


def test_without_depth_a_marker_on_a_wall_is_no_landmark():
    fleet = with_changes(demo_fleet(1), {("markers", 3): (1.5, 0)})
    robot = fleet.robot("robot1")
    camera = robot.model.camera_in_base(robot.model.rest_pose())
    upright = np.array([[0, 0, -1, 1.0], [-1, 0, 0, 0], [0, 1, 0, 0.7], [0, 0, 0, 1]])
    frame = picture(robot.camera.intrinsics, [(3, 0.15, np.linalg.solve(camera, upright))])
    assert 3 in find_markers(frame)
    assert Fiducials(fleet.markers, fleet.room).find(frame, camera) == {}


@pytest.mark.parametrize(("distance", "found"), [(0.5, True), (1.0, False)])
def test_a_card_beyond_the_arms_reach_is_a_teammates(distance, found):
    facing = np.diag([1.0, -1, -1, 1])
    facing[2, 3] = distance
    camera = Intrinsics(1280, 720, 900, 900, 639.5, 359.5)
    assert (49 in find_markers(picture(camera, [(49, 0.05, facing)]))) == found
    assert 3 in find_markers(picture(camera, [(3, 0.05, facing)]))
