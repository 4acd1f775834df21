import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from piphen_ros.pipn.coasting import PriorAlone
from piphen_ros.pipn.predictor import SHIPPED, Pipn
from piphen_ros.pipn.rotations import compose, from_angles
from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.forecast import Evidence, Forecaster, Hand
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2, vec3
from piphen_ros.scene.room import Room, Surface
from piphen_ros.scene.signals import Features
from piphen_ros.scene.weights import Weights

HEIGHT, SIGMA = 0.74, 0.003
TOP = Footprint(0, 0, 0, 1.5, 1.0)
ROOM = Room((Surface("table", TOP, HEIGHT),), TOP)


def thing(id_, size, x, y, height=HEIGHT, **more):
    item = SceneObject("block", "red", (0, 0, 0), size, id=id_, position_sigma=SIGMA, **more)
    return item.resting_at(x, y, height, 0.0)


CUBE = thing("cube", (0.08, 0.08, 0.08), 0, 0)
BAR = thing("bar", (0.15, 0.04, 0.03), 0.036, 0, CUBE.top)
PLATE = thing("plate", (0.17, 0.17, 0.03), 0.4, 0.3, round=True, cavity=0.021)
CUP = thing("cup", (0.07, 0.07, 0.07), 0.41, 0.3, PLATE.floor, round=True, cavity=0.064)


def seen(item, stamp, rng):
    position = vec3(item.position + rng.normal(0, SIGMA, 3))
    return replace(item, position=position, last_seen=stamp, yaw=math.pi * rng.integers(2))


def sliding(stamp, speed=0.9, friction=0.1):
    """The cube by Coulomb's law."""
    time = min(stamp, speed / (friction * 9.81))
    return CUBE.resting_at(speed * time - friction * 9.81 * time**2 / 2, 0, HEIGHT, 0.0)


def watch_slide(forecaster, stamps, seed=0):
    rng = np.random.default_rng(seed)
    for stamp in stamps:
        objects = [seen(item, stamp, rng) for item in (sliding(stamp), PLATE)]
        outlook = forecaster.foresee(Evidence(stamp, objects, ROOM))
    return objects, outlook


@pytest.fixture
def pipn():
    return Pipn()


def test_it_is_a_forecaster_that_needs_neither_torch_nor_mujoco(pipn):
    assert isinstance(pipn, Forecaster)
    code = (
        "import sys, piphen_ros.pipn.predictor; sys.exit(len({'torch', 'mujoco'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_empty_table_still_gives_a_bounded_vector(pipn):
    outlook = pipn.foresee(Evidence(0.0, [], ROOM, skill="a user's own"))
    outlook.check()
    assert 0 < np.abs(outlook.vector).max() <= 1


def test_resting_stacks_stay_exactly_put_in_noise_and_for_minutes_unseen(pipn):
    rng = np.random.default_rng(0)
    hand = Hand((0.33, 0.3, CUP.position[2]), (0.3, 0, 0), (0.5,) * 6)
    for stamp in [*np.arange(0, 8, 0.2), *range(9, 600, 30)]:
        if stamp < 8:
            objects = [seen(item, stamp, rng) for item in (CUBE, BAR, PLATE, CUP)]
        outlook = pipn.foresee(Evidence(stamp, objects, ROOM, hands=[hand], skill="pick"))
        assert (outlook.positions == np.array([o.position for o in objects])[:, None]).all()
        assert pipn.predict(objects, stamp, stamp + 5) == objects
        sigmas = np.sqrt(outlook.variances.sum(2))
        assert 0.99 * SIGMA < sigmas.min() <= sigmas.max() < 0.05  # The bar is 4 mm from falling.
        assert stamp > 8 or np.median(sigmas) < 2 * SIGMA


def test_a_poor_view_is_blamed_on_perception_and_a_slide_on_the_environment(pipn):
    glimpsed = replace(CUP, position_sigma=0.03)
    assert pipn.foresee(Evidence(0.0, [glimpsed], ROOM)).sigmas("cup", 1.0).argmax() == 0
    sigmas = watch_slide(pipn, (0.0, 0.2))[1].sigmas("cube", 1.0)
    assert sigmas.argmax() == 2
    assert sigmas.min() > 0.001


def test_a_hidden_slider_coasts_to_near_where_it_stops_and_then_rests(pipn):
    misses = []
    for seed in range(6):
        objects, outlook = watch_slide(pipn, np.arange(5) / 10, seed)
        doubt = outlook.variances[0, 0].sum()
        for stamp in np.arange(5, 25) / 10:
            objects = pipn.predict(objects, stamp - 0.1, stamp)
            outlook = pipn.foresee(Evidence(stamp, objects, ROOM))
        misses.append(objects[0].distance(sliding(9).position))
        assert objects[0].velocity == (0, 0, 0)
        assert abs(objects[0].bottom - HEIGHT) < 0.01
        assert pipn.predict(objects, stamp, stamp + 9) == objects
        assert outlook.variances[0, 0].sum() > doubt
    assert np.mean(misses) < sliding(0.4).distance(sliding(9).position) / 2


def test_friction_is_read_from_how_an_object_slows():
    prior = PriorAlone()
    watch_slide(prior, np.arange(8) / 10)
    assert prior.view.friction[0] == pytest.approx((0.1, 1.0), abs=0.05)


def test_a_hand_moves_an_object_only_while_pushing(pipn):
    hand = Hand((-0.055, 0, CUBE.position[2] - 0.01), (0.3, 0, 0), (0.0,) * 6)
    for skill, moves in (("push", True), ("pick", False)):
        path = pipn.foresee(Evidence(0.0, [CUBE], ROOM, hands=[hand], skill=skill)).positions[0]
        assert (path[-1, 0] - path[0, 0] > 0.02) == moves


def test_objects_that_it_has_not_met_are_left_alone(pipn):
    stranger = replace(BAR, velocity=(1.0, 0.0, 0.0))
    assert pipn.predict([stranger], 0, 1) == [stranger]
    watch_slide(pipn, (0.0, 0.2))
    assert pipn.predict([stranger], 0.2, 1) == [stranger]


def test_far_objects_coming_and_going_do_not_disturb_a_history(pipn):
    """The vector sums up the whole scene, so they may change a forecast slightly."""
    rng, crowded = np.random.default_rng(0), Pipn()
    for number in range(6):
        stamp = number / 10
        cube, focus = seen(sliding(stamp), stamp, rng), CUBE.position
        others = [thing(f"{number}/{n}", CUBE.size, -1.2, 0.2 * n) for n in range(number % 3)]
        alone = pipn.foresee(Evidence(stamp, [cube], ROOM, focus=focus))
        among = crowded.foresee(Evidence(stamp, [*others, cube], ROOM, focus=focus))
        assert np.allclose(alone.positions[0], among.positions[-1], atol=5e-4)


@pytest.mark.parametrize("frame", [Pose2(3.0, -2.0, 1.1), Pose2(0.0, 40.0, -2.7)])
def test_moving_or_turning_the_scene_moves_or_turns_the_forecast(pipn, frame):
    def turned(vector):
        return vec3(Pose2(0, 0, frame.yaw).apply(vector))

    other, rng = Pipn(), np.random.default_rng(1)
    room = Room((Surface("table", TOP._replace(x=frame.x, y=frame.y, yaw=frame.yaw), HEIGHT),), TOP)
    target = thing("target", (0.15, 0.04, 0.03), 0.37, 0.01)
    for stamp in np.arange(4) / 10:
        objects = [seen(item, stamp, rng) for item in (sliding(stamp), target, PLATE, CUP)]
        hand = Hand((0.1, 0.1, 0.85), (0.1, 0.2, 0.0), (0.3,) * 6)
        here = pipn.foresee(Evidence(stamp, objects, ROOM, {}, [hand], "push", CUP.position))
        hand = Hand(vec3(frame.apply(hand.position)), turned(hand.velocity), hand.loads)
        moved, focus = [o.moved(frame) for o in objects], vec3(frame.apply(CUP.position))
        there = other.foresee(Evidence(stamp, moved, room, {}, [hand], "push", focus))
    assert np.ptp(here.positions[0, :, 0]) > 0.03
    assert np.allclose(
        frame.apply(here.positions.reshape(-1, 3)), there.positions.reshape(-1, 3), atol=5e-4
    )
    expected = compose(from_angles(np.array([(0, 0, frame.yaw)])), here.orientations)
    assert np.abs((expected * there.orientations).sum(2)).min() > 0.9999
    assert np.allclose(here.variances.sum(3), there.variances.sum(3), rtol=0.02)
    assert np.allclose(here.vector, there.vector, atol=2e-3)


@pytest.mark.parametrize("friction", [0.1, 0.3, 0.6])
def test_an_imagined_slide_follows_coulomb(pipn, friction):
    outlook = pipn.imagine([replace(CUBE, velocity=(0, 0.7, 0))], ROOM, {"cube": friction})
    stop = 0.7**2 / (2 * friction * 9.81)
    assert outlook.positions[0, -1, :2] == pytest.approx((0, stop), abs=0.004 + 0.04 * stop)


@pytest.mark.parametrize(("centre", "falls"), [(0.0, False), (0.038, False), (0.042, True)])
def test_an_imagined_bar_falls_once_its_centre_is_past_the_edge(pipn, centre, falls):
    path = pipn.imagine([CUBE, BAR.resting_at(centre, 0, CUBE.top, 0)], ROOM, {}).positions[1]
    assert (path[0, 2] - path[-1, 2] > 0.01) == falls


def test_imagining_leaves_the_forecaster_unchanged(pipn):
    other = Pipn()
    for forecaster in (pipn, other):
        watch_slide(forecaster, (0.0, 0.1))
    other.imagine([replace(CUBE, velocity=(0, 1, 0))], ROOM, {})
    assert np.array_equal(*(watch_slide(f, (0.2,))[1].positions for f in (pipn, other)))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"objects": [replace(CUBE, yaw=math.nan)]}, "red block 'cube'"),
        ({"hands": [Hand((0, 0, 1), (math.inf, 0, 0), ())]}, "a hand"),
        ({"features": {"cube": Features(np.full(9, np.nan), np.zeros(19))}}, "features"),
    ],
)
def test_a_bad_frame_is_refused_and_the_next_is_taken(pipn, change, named):
    good = Evidence(0.0, [PLATE, CUBE], ROOM)
    with pytest.raises(PiphenError, match=named):
        pipn.foresee(replace(good, **change))
    pipn.foresee(replace(good, stamp=0.2)).check()


def test_a_negative_friction_is_refused(pipn):
    with pytest.raises(PiphenError, match="friction under 'cube'"):
        pipn.imagine([CUBE], ROOM, {"cube": -0.1})


@pytest.mark.parametrize(
    ("arrays", "notes", "reason"),
    [
        ({}, {"design": {"width": 10**9}}, "not a model of table-top scenes"),
        ({"calibration": np.ones(2)}, {}, "not a model of table-top scenes"),
        ({"head.weight": np.ones((3, 3))}, {}, "layer head"),
    ],
)
def test_a_damaged_model_is_refused_by_name(tmp_path, arrays, notes, reason):
    shipped, path = Weights.load(SHIPPED, "pipn"), tmp_path / "model"
    Weights("pipn", {**shipped.arrays, **arrays}, {**shipped.notes, **notes}).save(path)
    with pytest.raises(BadFile, match=f"{path}: .*{reason}"):
        Pipn(str(path))
