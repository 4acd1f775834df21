"""Routes and steering for a shared load, and the brain's loop round them."""

import math
from dataclasses import replace

import numpy as np
import pytest

from piphen_ros.brain.convoy import HORIZON, YIELDING, Convoy
from piphen_ros.control.carrying.formation import Formation, feasible, share
from piphen_ros.control.carrying.reports import BACK, FRONT, load_end
from piphen_ros.control.carrying.route import clearances, plan
from piphen_ros.control.carrying.steering import FAR, Setting, gaps, teach
from piphen_ros.control.hen.haul import KIND, SHIPPED, Haul
from piphen_ros.control.situation import TEACHER
from piphen_ros.perception.constant_velocity import ConstantVelocity
from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import Room
from piphen_ros.scene.skills import SkillFailed
from piphen_ros.scene.weights import Weights
from piphen_ros.training.hen.hauling import train_haul
from piphen_ros.training.recipe import Recipe

STATIONS = np.array([0.8, -0.8 + 0.3j, -0.8 - 0.3j])
TEAM = Formation(2.0, 0.3, STATIONS, np.full(3, 0.22), np.array([0.2, 0.25, 0.3]))
OPEN = Room((), Footprint(0, 0, 0, 6, 6))


def parted(gap, frame=Pose2()):  # noqa: B008
    walls = (frame @ Pose2(0, side * (gap / 2 + 3)) for side in (-1, 1))
    return Room((), Footprint(*frame, 5, 4), tuple(Footprint(*at, 0.4, 3) for at in walls))


def graphs(now, *others):
    """Three carriers see their load at the origin, along x."""
    return [
        SemanticGraph(
            name,
            now,
            objects=(
                load_end(name, FRONT, 1, 0.01, now),
                load_end(name, BACK, -1, 0.01, now),
                *others,
            ),
        )
        for name in "abc"
    ]


def convoy(room=OPEN, policy=None):
    return Convoy(
        room, TEAM, "abc", Pose2(3.5, 0, 0), ConstantVelocity(HORIZON), policy or Haul.load()
    )


def test_shares_are_a_rigid_motion_that_the_slowest_carrier_can_just_follow():
    twist = feasible(STATIONS, TEAM.speeds, np.array([0.3, 0.2, 0.4]))
    velocities = share(STATIONS, twist, np.zeros(3, complex))
    moved = Pose2(*(1e-6 * twist)).apply(np.column_stack([STATIONS.real, STATIONS.imag])) @ (1, 1j)
    assert velocities == pytest.approx((moved - STATIONS) / 1e-6, abs=1e-5)
    assert (abs(velocities) / TEAM.speeds).max() == pytest.approx(1)


@pytest.mark.parametrize("change", [{"speeds": np.ones(2)}, {"width": 3}, {"length": math.nan}])
def test_a_formation_that_is_none_is_refused(change):
    with pytest.raises(PiphenError, match="give"):
        replace(TEAM, **change)


@pytest.mark.parametrize("frame", [Pose2(), Pose2(2, -1, 2.2)])
def test_a_route_turns_the_load_through_a_gap_and_ends_as_asked(frame):
    room, start, goal = parted(1.5, frame), frame @ Pose2(-3, 2, 1.6), frame @ Pose2(3, 1, -1.4)
    route = plan(room, TEAM, start, goal)
    assert route.poses[0] == pytest.approx(start)
    assert goal.inverse() @ Pose2(*route.poses[-1]) == pytest.approx((0, 0, 0), abs=1e-9)
    for pose in (Pose2(*row) for row in route.poses[::4]):
        bodies = [Footprint(*pose @ Pose2(at.real, at.imag), radius=0.22) for at in STATIONS]
        bodies.append(Footprint(*pose, half_x=0.85, radius=0.15))
        assert not any(body.within(wall, 0.1) for body in bodies for wall in room.keep_out)


@pytest.mark.parametrize(("gap", "goal"), [(1.0, Pose2(3, 0)), (1.5, Pose2(1.2, 2))])
def test_a_gap_too_narrow_or_a_goal_in_a_wall_has_no_route(gap, goal):
    with pytest.raises(SkillFailed, match="no way for the load"):
        plan(parted(gap), TEAM, Pose2(-3, 0), goal)


def test_compiled_gaps_agree_with_the_routes_own():
    room = parted(1.5, Pose2(0.3, 0.2, 0.7))
    poses = np.random.default_rng(0).uniform(-4, 4, (200, 3))
    expected = clearances(room, TEAM, poses)[0].min(1).clip(max=FAR)
    assert gaps(Setting.of(room, TEAM), poses, np.zeros(200))[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("steer", ["teacher", "hen"])
def test_a_waiting_team_stays_put_but_backs_away_from_what_bears_down_on_it(steer):
    steer, here = teach if steer == "teacher" else Haul.load().act, np.zeros(3)
    alone = Setting.of(OPEN, TEAM)
    assert abs(steer(alone, here, here, 0.0)).max() < 0.03
    threatened = alone.among(np.array([[1.1j, 0.1j]]), np.array([0.3]))
    assert steer(threatened, here, here, 0.0)[1] < -0.3


def test_the_policy_answers_alike_when_the_scene_is_moved_and_turned():
    haul, efforts = Haul.load(), []
    for frame in Pose2(), Pose2(3, -2, 2.0):
        course = frame.apply([[(-1.5, 2.0), (-1.5, 1.0)]]) @ (1, 1j)
        setting = Setting.of(parted(1.5, frame), TEAM).among(course, np.array([0.3]))
        pose, goal = (np.array(frame @ at) for at in (Pose2(-1.5, 0.2, 0.3), Pose2(-0.5, 0, 0)))
        efforts.append(Pose2(yaw=-frame.yaw).apply(haul.imagine(setting, pose, goal, 0.0)))
    assert efforts[0] == pytest.approx(efforts[1], abs=1e-4)


@pytest.mark.parametrize(("speed", "yields"), [(-0.25, True), (0.25, False)])
def test_a_convoy_yields_only_to_a_cart_that_will_cross_its_way(speed, yields):
    cart = SceneObject("cart", "yellow", (2.2, 3, 0.5), (0.6, 0.6, 1), round=True, id="cart")
    leader = convoy()
    order = leader.step(
        graphs(0.0, replace(cart, velocity=(0, speed, 0), position_sigma=0.05)), 0.0
    )
    assert leader.interventions[YIELDING] == yields
    assert yields or order.twist[0] > 0.18


def test_a_convoy_stands_still_without_a_carrier_or_its_news_or_the_load():
    leader, stale = convoy(), graphs(0.0)
    assert leader.step(stale, 0.0).twist[0] > 0.18
    assert not leader.step([*graphs(0.3)[:2], stale[2]], 0.3).twist.any()
    assert not leader.step(graphs(0.4)[:2], 0.4).twist.any()
    assert not leader.step([replace(g, objects=()) for g in graphs(0.5)], 0.5).twist.any()
    assert not leader.step([*graphs(0.6)[:2], SemanticGraph("bystander", 0.6)], 0.6).twist.any()
    assert not leader.step([replace(g, stamp=0.7) for g in stale], 0.7).twist.any()
    assert leader.step(graphs(0.8), 0.8).twist[0] > 0.18


def test_a_convoy_heeds_at_once_what_steps_into_its_way_and_ignores_its_cargo():
    cup = SceneObject("cup", "green", (0.2, 0, 0.9), (0.08, 0.08, 0.1), round=True, id="cup")
    person = SceneObject("person", "grey", (1.37, 0, 0.9), (0.6, 0.6, 1.8), round=True, id="person")
    leader = convoy()
    assert leader.step(graphs(0.0, cup), 0.0).twist[0] > 0.18
    assert leader.step(graphs(0.1, cup, person), 0.1).twist[0] < 0


def test_the_teacher_takes_over_from_a_policy_that_would_hit_a_wall():
    class Veering:
        def act(self, *_):
            return np.array([0.0, 1.0, 0.0])

        imagine = act

    leader = convoy(parted(1.5), Veering())
    assert leader.step(graphs(0.0), 0.0).twist[0] > 0.15
    assert leader.interventions[TEACHER] == 1


def test_a_briefly_trained_policy_heads_for_its_goal(tmp_path):
    train_haul(tmp_path / "haul", Recipe(effort=0.015))
    steer, setting = Haul.load(tmp_path / "haul").imagine, Setting.of(OPEN, TEAM)
    assert steer(setting, np.zeros(3), np.array([1.0, 0, 0]), 0.0)[0] > 0.4
    assert steer(setting, np.zeros(3), np.array([-1.0, 0, 0]), 0.0)[0] < -0.4


def test_weights_of_another_shape_are_refused():
    arrays = {name: array[:-1] for name, array in Weights.load(SHIPPED, KIND).arrays.items()}
    with pytest.raises(BadFile, match="train it again"):
        Haul(Weights(KIND, arrays, {}))
