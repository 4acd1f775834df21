"""The shipped PIPN at work in the cerebellum, beside constant velocity."""

from dataclasses import replace

import numpy as np
import pytest
from onlooker import Onlooker
from rig import thing

from piphen_ros.scene.skills import SkillRequest


def knocked_box(start, speed, friction, when):
    """Coulomb's law along x, with a camera's noise."""
    rng, braking = np.random.default_rng(0), friction * 9.81

    def x_at(time):
        t = np.clip(time - when, 0, speed / braking)
        return start + speed * t - braking * t**2 / 2

    return x_at, lambda time: [thing("red unknown", *rng.normal((x_at(time), -0.25), 0.001))]


def slide_behind_a_screen(predictor, speed, friction, screen):
    """The last graph's objects, and the first track's errors and sigmas while it was hidden."""
    x_at, scene = knocked_box(-0.5, speed, friction, when=1.0)
    rig, hidden = Onlooker(predictor, scene, screen, rate=10), []
    while rig.time < 3:
        rig.run(0.1)
        x, objects = x_at(rig.cerebellum.robot.frame_stamp), rig.cerebellum.graph().objects
        if screen[0] < x < screen[1] and objects:
            hidden.append((abs(objects[0].position[0] - x), objects[0].position_sigma))
    return objects, *np.transpose(hidden)


def test_a_box_that_slides_behind_a_screen_is_known_again_where_constant_velocity_loses_it():
    slide = 1.4, 0.15, (-0.2, 0.15)
    (box,), _, sigmas = slide_behind_a_screen("pipn", *slide)
    assert (box.id, box.whole) == ("robot1/1", True)
    assert box.position[0] == pytest.approx(-0.5 + 1.4**2 / (2 * 0.15 * 9.81), abs=0.005)
    assert sigmas[-1] > 3 * box.position_sigma
    assert (np.diff(sigmas) >= 0).all()
    (stranger,), *_ = slide_behind_a_screen("constant_velocity", *slide)
    assert stranger.id != box.id


def test_a_box_that_stops_out_of_sight_is_believed_near_where_it_is():
    slide = 1.4, 0.25, (-0.2, 0.6)
    _, errors, sigmas = slide_behind_a_screen("pipn", *slide)
    _, straight_on, unchanged = slide_behind_a_screen("constant_velocity", *slide)
    assert errors[-1] < min(straight_on[-1] / 2, 3 * sigmas[-1])
    assert straight_on[-1] > 10 * unchanged[-1]


def test_a_resting_object_is_unchanged_by_minutes_out_of_sight():
    _, scene = knocked_box(0.1, 0.0, 0.5, when=0.0)
    rig = Onlooker("pipn", scene, rate=1)
    rig.run(3)
    rig.screen, before = (-0.6, 0.6), rig.cerebellum.graph().objects
    rig.run(130)
    assert rig.cerebellum.graph().objects == before
    assert before[0].whole


@pytest.mark.parametrize(("predictor", "waits"), [("pipn", True), ("constant_velocity", False)])
def test_only_a_forecast_makes_a_pick_wait_for_a_cup_that_is_on_the_move(predictor, waits):
    def scene(time):
        """Someone slides the cup round in a circle for five seconds."""
        angle = 5 * np.clip(time - 1, 0, 5)
        return [thing("red cup", 0.05 * np.sin(angle), -0.2 - 0.05 * np.cos(angle))]

    rig = Onlooker(predictor, scene)
    rig.run(0.8)
    outcome = rig.cerebellum.run(SkillRequest("pick", (0, -0.25, 0.775), label="cup"))
    while not outcome.done() and rig.cerebellum.robot.intent.phase != "reach":
        rig.step()
    assert (not outcome.done() and 6 < rig.time < 8) == waits


def test_a_sliver_that_comes_out_from_behind_a_screen_is_no_new_object():
    x_at, whole = knocked_box(-0.5, 1.3, 0.1, when=1.0)

    def scene(time):
        cut = {"size": (0.08, 0.01, 0.05), "confidence": 0.6, "position_sigma": 0.03}
        return [replace(box, **cut) if 0.2 < x_at(time) < 0.3 else box for box in whole(time)]

    rig = Onlooker("pipn", scene, (-0.2, 0.2), rate=10)
    rig.run(3)
    assert [(box.id, box.whole) for box in rig.cerebellum.graph().objects] == [("robot1/1", True)]


def test_a_hidden_object_is_not_taken_for_its_twin_that_appears_off_its_way():
    def scene(time):
        if time < 2.1:
            return [thing("red cup", -0.2, -0.23 - 0.04 * (time > 1.9))]
        robot.screen = (-0.7, 0.1)
        return [thing("red cup", 0.3, -0.25)] * (time > 2.5)

    robot = Onlooker("pipn", scene)
    robot.run(4)
    places = {item.id: item.position[0] for item in robot.cerebellum.graph().objects}
    assert places == pytest.approx({"robot1/1": -0.2, "robot1/2": 0.3}, abs=0.02)
