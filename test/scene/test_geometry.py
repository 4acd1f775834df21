from itertools import pairwise

import numpy as np
import pytest
from rig import thing

from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.scene.footprint import Footprint, signed_distances
from piphen_ros.scene.matching import match
from piphen_ros.scene.objects import relate
from piphen_ros.scene.pose import Pose2, Twist2

RNG = np.random.default_rng(0)
POSES = [Pose2(*row) for row in RNG.uniform(-3, 3, (20, 3))]
FOOTPRINTS = [
    Footprint(*row) for row in RNG.uniform((-1, -1, -3, 0, 0, 0), (1, 1, 3, 1, 1, 0.3), (20, 6))
]


def test_poses_compose_like_their_matrices():
    for a, b in pairwise(POSES):
        np.testing.assert_allclose((a @ b).matrix(), a.matrix() @ b.matrix(), atol=1e-12)
        np.testing.assert_allclose(a @ a.inverse(), (0, 0, 0), atol=1e-12)
        np.testing.assert_allclose(a.apply(b), (a.matrix() @ (*b, 1))[:3], atol=1e-12)


def test_a_constant_twist_closes_a_circle():
    pose = Pose2()
    for _ in range(100):
        pose @= Twist2(1.0, 0.3, 2 * np.pi).step(0.01)
    np.testing.assert_allclose(pose, (0, 0, 0), atol=1e-9)


@pytest.mark.parametrize("footprint", FOOTPRINTS[:8])
def test_signed_distance_is_the_distance_to_the_outline(footprint):
    points = np.random.default_rng(1).uniform(-2, 2, (40, 2))
    distances, gradients = (values[:, 0] for values in signed_distances([footprint], points))
    brute = np.linalg.norm(points[:, None] - footprint.outline(0.001), axis=2).min(1)
    np.testing.assert_allclose(np.abs(distances), brute, atol=1e-3)
    np.testing.assert_allclose(distances, [footprint.distance(*point) for point in points])
    downhill = signed_distances([footprint], points - 1e-6 * gradients)[0][:, 0]
    np.testing.assert_allclose(distances - downhill, 1e-6, atol=1e-9)


def test_crossed_bars_overlap_though_neither_covers_the_others_centre():
    bar = Footprint(0, 0, 0, 0.1, 0.01)
    assert bar.within(Footprint(0.07, 0.07, np.pi / 2, 0.1, 0.01), 0)
    assert not bar.within(Footprint(0, 0.05, 0, 0.1, 0.01), 0.029)
    assert bar.within(Footprint(0, 0.05, 0, 0.1, 0.01), 0.031)


def test_relations_follow_from_geometry():
    ball = thing("green cutlery", -0.4, 0, on=0.749)
    objects = [
        thing("white tray", 0.3, 0),
        thing("red cup", 0.3, 0, on=0.749),
        thing("blue plate", -0.4, 0),
        ball,
        thing("yellow cup", 0, 0.6, on=0.9),
    ]
    relations = set(relate(objects, {"yellow_cup": "robot1"}, demo_fleet().room))
    assert relations == {
        ("white_tray", "on", "table"),
        ("red_cup", "on", "white_tray"),
        ("blue_plate", "on", "table"),
        ("green_cutlery", "in", "blue_plate"),
        ("yellow_cup", "held_by", "robot1"),
        ("white_tray", "near", "red_cup"),
        ("blue_plate", "near", "green_cutlery"),
    }


def test_matching_keeps_neighbouring_twins_apart():
    olds = [thing("red cutlery", 0, y, id=name) for name, y in (("a", 0), ("b", 0.04))]
    news = [thing("red cutlery", 0, 0.055), thing("red cutlery", 0, 0.021), thing("red cup", 0, 0)]
    assert {index: old.id for index, old in match(news, olds).items()} == {0: "b", 1: "a"}
