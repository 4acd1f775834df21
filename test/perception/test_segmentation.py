from dataclasses import replace

import numpy as np
import pytest
from analytic_scenes import (
    BLUE,
    FLOOR,
    GREEN,
    GREY,
    RED,
    TABLE,
    VGA,
    WHITE,
    WOOD,
    YELLOW,
    Box,
    Tube,
    render,
)

from piphen_ros.perception.segmentation.segmenter import segment
from piphen_ros.perception.segmentation.supports import SupportHint
from piphen_ros.scene.errors import BadMessage
from piphen_ros.scene.signals import Frame, Intrinsics

CARTON = Box((0, 0.05, 0), (0.24, 0.07, 0.12), RED, 0.15)
CAN = Tube((0, -0.08, 0), 0.033, 0.22, 0.22, BLUE)
SPOON = Box((0.1, -0.1, 0), (0.17, 0.014, 0.001), GREY, 0.5)
SCENES = {
    "touching": [
        Box((-0.06, 0, 0), (0.12, 0.08, 0.14), RED),
        Box((0.04, -0.02, 0), (0.08, 0.08, 0.09), GREEN),
        Tube((0.115, -0.02, 0), 0.035, 0.12, 0.12, BLUE),
    ],
    "stacked": [
        Box((0, 0, 0), (0.22, 0.16, 0.05), RED, 0.3),
        Box((0, 0, 0.05), (0.14, 0.09, 0.04), YELLOW, 0.7),
        Tube((0, 0, 0.09), 0.03, 0.08, 0.08, BLUE),
    ],
    "cut in two": [CARTON, CAN],
    "hollow": [
        Tube((-0.2, 0, 0), 0.085, 0.03, 0.009, RED),
        Tube((-0.055, 0, 0), 0.035, 0.07, 0.006, RED),
        Tube((0.11, 0, 0), 0.1, 0.09, 0.008, WHITE),
    ],
    "cups on a tray": [
        Box((0, 0, 0), (0.4, 0.15, 0.009), WHITE),
        Tube((-0.05, 0, 0.009), 0.035, 0.07, 0.006, GREEN),
        Tube((0.045, 0, 0.009), 0.035, 0.07, 0.006, BLUE),
    ],
}


def assert_each_found_once(result, view, least=0.85):
    mask = result.mask()
    assert len(result.instances) == view.truth.max()
    for label in range(1, view.truth.max() + 1):
        true = view.truth == label
        found = mask == np.bincount(mask[true]).argmax()
        assert (found & true).sum() / (found | true).sum() > least


@pytest.mark.parametrize("name", SCENES)
def test_each_object_is_one_instance(name):
    view = render(SCENES[name])
    assert_each_found_once(segment(view.frame), view)


@pytest.mark.parametrize(
    "camera",
    [
        Intrinsics(424, 240, 212.0, 212.0, 211.5, 119.5),
        Intrinsics(641, 481, 1066.0, 1066.0, 313.0, 241.0),
        Intrinsics(1280, 720, 910.0, 910.0, 639.5, 359.5),
    ],
)
def test_one_setting_serves_every_camera(camera):
    view = render(SCENES["touching"], camera=camera)
    assert_each_found_once(segment(view.frame), view)


def test_a_rough_hint_gives_the_plane_to_a_millimetre():
    view = render(SCENES["hollow"])
    hint = SupportHint(view.up + np.array([0.03, 0, 0]), (view.drop + 0.02,))
    (support,) = segment(view.frame, hint).supports
    assert support.drop == pytest.approx(view.drop, abs=0.001)
    assert support.normal == pytest.approx(view.up, abs=0.002)


def test_instances_report_their_points_and_colour():
    view = render([CARTON])
    result = segment(view.frame)
    (carton,) = result.instances
    rows, columns = carton.cells.T
    assert (result.labels[rows, columns] == carton.label).all()
    assert carton.points == pytest.approx(result.points[rows, columns])
    assert np.quantile(carton.points @ view.up + view.drop, 0.9) == pytest.approx(0.12, abs=0.002)
    assert carton.color == pytest.approx(RED, abs=5)
    assert (carton.cropped, carton.hidden, carton.flat) == (False, False, False)


def test_objects_name_their_own_support():
    view = render(
        [CARTON, Box((0.6, 0.5, -0.74), (0.15, 0.1, 0.15), BLUE)],
        (replace(TABLE, size=(0.5, 0.6, 0.03)), FLOOR),
        pitch=0.9,
    )
    result = segment(view.frame)
    drops = sorted(result.supports[item.support].drop for item in result.instances)
    assert drops == pytest.approx([view.drop, view.drop + 0.74], abs=0.005)


def test_walls_and_things_in_the_air_are_not_objects():
    wall = Box((0, 0.51, -0.74), (4, 0.02, 2.5), WHITE)
    side = Box((-0.4, 0.1, 0), (0.02, 0.8, 0.9), WOOD)
    lamp = Box((0.2, 0, 0.25), (0.06, 0.06, 0.05), YELLOW)
    view = render([CARTON], (TABLE, FLOOR, wall, side, lamp), pitch=0.5)
    assert_each_found_once(segment(view.frame), view)


def test_a_surface_without_depth_is_taken_from_the_hint():
    view = render(SCENES["touching"])
    view.frame.depth[view.truth == 0] = 0
    result = segment(view.frame, SupportHint(view.up, (view.drop,)))
    assert len(result.supports[0].outline) == 0
    assert_each_found_once(result, view, 0.8)


def test_hidden_and_cropped_objects_say_so():
    view = render([CARTON, CAN, Box((0.42, -0.05, 0), (0.14, 0.08, 0.06), GREEN)])
    result = segment(view.frame)
    carton, can, edge = (
        result.instances[np.bincount(result.mask()[view.truth == label]).argmax() - 1]
        for label in (1, 2, 3)
    )
    assert [item.hidden for item in (carton, can, edge)] == [True, False, False]
    assert [item.cropped for item in (carton, can, edge)] == [False, False, True]


def test_the_blind_range_crops():
    view = render([CAN])
    view.frame.depth[view.frame.depth < 0.64] = 0
    (can,) = segment(view.frame).instances
    assert can.cropped


def test_ignored_pixels_join_nothing():
    view = render([CARTON, CAN])
    result = segment(view.frame, ignore=view.truth == 2)
    (carton,) = result.instances
    assert carton.hidden
    assert not result.mask()[view.truth == 2].any()


def test_flat_cutlery_is_found_by_colour():
    view = render([SPOON])
    result = segment(view.frame)
    assert_each_found_once(result, view, 0.6)
    assert result.instances[0].flat


@pytest.mark.parametrize("pattern", ["shadow", "grain", "chequer"])
def test_patterns_on_the_surface_are_not_objects(pattern):
    view = render([])
    x, y = view.points[..., 0], view.points[..., 1]
    darker, where = {
        "shadow": (0.65, (abs(x) < 0.09) & (abs(y) < 0.01)),
        "grain": (0.5, np.sin(250 * y + 3 * np.sin(14 * x)) * np.sin(18 * x + 40 * y) > 0.4),
        "chequer": (0.3, (x // 0.06 + y // 0.06) % 2 == 0),
    }[pattern]
    view.frame.color[where] = view.frame.color[where] * darker
    assert segment(view.frame).instances == ()


@pytest.mark.parametrize("fault", [0.0, np.nan, np.inf, -1.0])
def test_faulty_depth_counts_as_unknown(fault):
    view = render([CARTON])
    view.frame.depth[np.random.default_rng(0).random(view.truth.shape) < 0.2] = fault
    assert_each_found_once(segment(view.frame), view)
    view.frame.depth[:] = fault
    result = segment(view.frame)
    assert (result.supports, result.instances) == ((), ())
    assert not result.mask().any()


def test_wrong_sizes_and_hints_are_refused_by_name():
    frame = Frame(0.0, np.zeros((480, 640, 3), np.uint8), np.zeros((240, 320), np.float32), VGA)
    with pytest.raises(BadMessage, match="depth image"):
        segment(frame)
    with pytest.raises(BadMessage, match="hint"):
        SupportHint(np.array([0, np.nan, 0]))
