import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation

from piphen_ros.pipn.prior import Bodies, Pushers, neighbours, roll_out
from piphen_ros.pipn.prior.law import INPUTS, OUTPUTS
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.forecast import AHEAD
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import Surface

G, TOP = 9.81, 0.74
TABLE = Surface("table", Footprint(0, 0, 0, 0.6, 0.35), TOP)
CUBE = (0.03, 0.03, 0.03)


def state(x, y, z, velocity=(0, 0, 0), spin=(0, 0, 0), turn=(0, 0, 0)):
    return [x, y, z, *Rotation.from_rotvec(turn).as_quat(scalar_first=True), *velocity, *spin]


def bodies(*states, half=CUBE, round_=False, mass=0.2, friction=0.4, restitution=0.0, cavity=0.0):
    return Bodies(np.array(states, float), half, round_, mass, friction, restitution, cavity)


def tilt(row):
    return math.acos(min(Rotation.from_quat(row[3:7], scalar_first=True).as_matrix()[2, 2], 1))


def clutter(seed, count=12):
    rng = np.random.default_rng(seed)
    half, round_ = rng.uniform(0.015, 0.04, (count, 3)), rng.random(count) < 0.5
    states = [
        state(
            0.13 * (i % 4) + 0.15,
            0.13 * (i // 4),
            TOP + half[i, 2] + 0.05 * (i % 3 == 0),
            (*rng.normal(0, 0.6, 2), 0),
            (0, 0, rng.normal()),
            (0, 0, rng.uniform(-3, 3)),
        )
        for i in range(count)
    ]
    return bodies(*states, half=half, round_=round_, friction=0.3, restitution=0.2)


def test_free_flight_is_a_parabola_at_constant_spin():
    out = roll_out(bodies(state(0, 0, 9, (1, 0, 2), (0, 3, 0))), [], AHEAD)
    assert out.states[0, :, 2] == pytest.approx(9 + 2 * AHEAD - G / 2 * AHEAD**2)
    assert out.states[0, -1, 3:7] == pytest.approx((math.cos(1.5), 0, math.sin(1.5), 0), abs=1e-5)
    assert not out.supported.any()


def test_a_tumbling_brick_keeps_its_angular_momentum():
    half = np.array([0.02, 0.04, 0.08])
    rows = roll_out(bodies(state(0, 0, 9, spin=(2, 3, 4)), half=half), [], AHEAD).states[0]
    turns = Rotation.from_quat(rows[:, 3:7], scalar_first=True)
    momenta = turns.apply(turns.inv().apply(rows[:, 10:]) * (half @ half - half**2))
    assert np.abs(momenta - momenta[0]).max() < 0.03 * np.linalg.norm(momenta[0])


@pytest.mark.parametrize("round_", [False, True])
@pytest.mark.parametrize("y", [0.0, 0.33], ids=["inside", "along the edge"])
def test_a_slide_ends_where_coulomb_says(round_, y):
    out = roll_out(bodies(state(0, y, TOP + 0.03, (1, 0, 0)), round_=round_), [TABLE], AHEAD)
    assert out.states[0, -1, :3] == pytest.approx((1 / (2 * 0.4 * G), y, TOP + 0.03), abs=1e-3)
    assert not out.states[0, -1, 7:].any()


def test_a_bounce_reaches_restitution_squared_of_the_drop():
    times = np.linspace(0, 0.7, 141)
    out = roll_out(bodies(state(0, 0, 0.53), restitution=0.5), [], times)
    hit = out.impacts[0].argmax()
    assert times[hit] == pytest.approx(math.sqrt(1 / G), abs=0.011)
    assert out.states[0, hit:, 2].max() - 0.03 == pytest.approx(0.125, abs=0.01)


@pytest.mark.parametrize("round_", [False, True])
def test_a_collision_keeps_momentum_and_names_the_partner(round_):
    pair = state(-0.2, 0, TOP + 0.03, (0.5, 0, 0)), state(0, 0, TOP + 0.03)
    scene = bodies(*pair, round_=round_, mass=(0.3, 0.1), friction=0.0, restitution=0.6)
    out = roll_out(scene, [TABLE], AHEAD)
    assert out.states[:, -1, 7] == pytest.approx((0.3, 0.6), abs=0.005)
    assert out.partners[:, 3].tolist() == [1, 0]
    assert out.impacts[:, 3] == pytest.approx(0.5, abs=0.01)
    assert roll_out(scene, [TABLE], AHEAD, apart=True).states[:, -1, 7] == pytest.approx((0.5, 0))


@pytest.mark.parametrize(("overhang", "falls"), [(0.97, False), (1.03, True)])
def test_a_block_tips_once_its_centre_is_past_the_edge(overhang, falls):
    half = (0.075, 0.025, 0.02)
    stack = bodies(state(0, 0, TOP + 0.02), state(0.075 * overhang, 0, TOP + 0.06), half=half)
    brink = bodies(state(0.6 + 0.075 * (overhang - 1), 0, TOP + 0.02), half=half)
    for scene in (stack, brink):
        last = roll_out(scene, [TABLE], AHEAD).states[-1, -1]
        moved = np.linalg.norm(last[:3] - scene.states[-1, :3])
        assert moved > 0.01 if falls else moved < 1e-4


@pytest.mark.parametrize("round_", [False, True])
@pytest.mark.parametrize(("share", "end"), [(0.8, 0.0), (1.2, math.pi / 2)])
def test_a_leaning_body_topples_only_past_its_balance(round_, share, end):
    lean = share * math.atan(0.02 / 0.06)
    z = 0.06 * math.cos(lean) + 0.02 * math.sin(lean)
    scene = bodies(state(0, 0, z, turn=(0, lean, 0)), half=(0.02, 0.02, 0.06), round_=round_)
    assert tilt(roll_out(scene, [], 2 * AHEAD).states[0, -1]) == pytest.approx(end, abs=0.03)


def test_a_body_that_slides_off_the_table_lands_on_the_floor():
    out = roll_out(bodies(state(0.5, 0, TOP + 0.03, (1.5, 0, 0))), [TABLE], 2 * AHEAD)
    assert out.states[0, -1, 2] == pytest.approx(0.03, abs=0.002)
    assert not out.supported[0, 1]


def test_a_cup_rests_on_the_floor_of_a_plate():
    half = (0.085, 0.085, 0.01), (0.03, 0.03, 0.04)
    pair = state(0, 0, TOP + 0.01), state(0.01, 0, TOP + 0.07)
    out = roll_out(bodies(*pair, half=half, round_=True, cavity=(0.015, 0.07)), [TABLE], AHEAD)
    assert out.states[1, -1, :3] == pytest.approx((0.01, 0, TOP + 0.045), abs=0.001)


def test_a_fingertip_pushes_a_row_of_resting_blocks():
    path = np.linspace((-0.1, 0, TOP + 0.02), (0.1, 0, TOP + 0.02), len(AHEAD))
    row = bodies(state(0, 0, TOP + 0.03), state(0.1, 0, TOP + 0.03))
    out = roll_out(row, [TABLE], AHEAD, Pushers(path[None]))
    assert out.states[:, -1, 0] == pytest.approx((0.14, 0.2), abs=0.003)
    assert out.partners[0, 5] == 2


def test_overlapping_bodies_are_not_thrown_apart():
    pair = bodies(state(0, 0, TOP + 0.025), state(0.05, 0, TOP + 0.025))
    assert np.abs(roll_out(pair, [TABLE], AHEAD).states[..., 7:10]).max() < 0.03


@pytest.mark.parametrize("seed", range(5))
def test_clutter_gains_no_energy_and_stays_above_the_floor(seed):
    states = roll_out(clutter(seed), [TABLE], AHEAD).states
    energy = (G * states[..., 2] + (states[..., 7:10] ** 2).sum(-1) / 2).sum(0)
    assert energy[1:].max() < energy[0]
    assert states[..., 2].min() > 0.005


@pytest.mark.parametrize("seed", range(5))
def test_moving_and_turning_the_scene_moves_and_turns_the_result(seed):
    frame, scene = Pose2(3.0, -2.0, 1.0 + seed), clutter(seed)
    turn = Rotation.from_rotvec((0, 0, frame.yaw))
    states = scene.states.copy()
    states[:, :3] = frame.apply(states[:, :3])
    turned = turn * Rotation.from_quat(states[:, 3:7], scalar_first=True)
    states[:, 3:7] = -turned.as_quat(scalar_first=True)
    states[:, 7:] = turn.apply(states[:, 7:].reshape(-1, 3)).reshape(-1, 6)
    table = replace(TABLE, footprint=Footprint(*frame, 0.6, 0.35))
    moved = roll_out(replace(scene, states=states), [table], AHEAD).states[..., :3]
    assert moved == pytest.approx(
        frame.apply(roll_out(scene, [TABLE], AHEAD).states[..., :3]), abs=1e-4
    )


def test_neighbours_are_those_that_comparing_all_pairs_finds():
    rng = np.random.default_rng(0)
    centres, reaches = rng.random((80, 3)), rng.uniform(0.01, 0.2, 80)
    near = squareform(pdist(centres)) < reaches[:, None] + reaches
    assert neighbours(centres, reaches).tolist() == np.argwhere(np.triu(near, 1)).tolist()


def test_an_empty_scene_gives_an_empty_rollout():
    nothing = Bodies(np.empty((0, 13)), np.empty((0, 3)), False, 1.0, 0.5, 0.0)
    assert roll_out(nothing, [TABLE], AHEAD).states.shape == (0, len(AHEAD), 13)


def test_a_state_that_is_not_finite_is_refused():
    with pytest.raises(PiphenError, match="finite states"):
        roll_out(bodies(state(math.nan, 0, 1)), [], AHEAD)


def test_a_lopsided_block_tips_by_its_centre_of_mass():
    def drop(offset):
        block = bodies(state(0.59 - offset, 0, TOP + 0.02), half=(0.075, 0.025, 0.02))
        path = roll_out(replace(block, offset=(offset, 0, 0)), [TABLE], AHEAD).states[0]
        return path[0, 2] - path[-1, 2]

    assert drop(0.02) == pytest.approx(0, abs=1e-4)
    assert drop(-0.02) > 0.1


def test_a_law_that_doubles_friction_halves_a_slide():
    law = np.zeros((1, INPUTS + OUTPUTS))
    law[0, 0], law[0, INPUTS] = 1e3, math.log(2)
    out = roll_out(bodies(state(0, 0, 0.03, (1, 0, 0)), friction=0.2), [], AHEAD, law=law)
    assert out.states[0, -1, 0] == pytest.approx(1 / (2 * 0.4 * G), abs=1e-3)


def test_thin_rods_that_land_tumbling_gain_no_speed():
    rng, count = np.random.default_rng(0), 400
    states = np.zeros((count, 13))
    states[:, 2], states[:, 3:7] = 0.3, Rotation.random(count, rng).as_quat()
    states[:, 10:] = rng.normal(0, 3, (count, 3))
    rods = Bodies(states, (0.004, 0.004, 0.07), rng.random(count) < 0.5, 0.02, 0.8, 0.4)
    speeds = np.linalg.norm(roll_out(rods, [], AHEAD, apart=True).states[..., 7:10], axis=-1)
    assert speeds.max() < math.sqrt(2 * G * 0.3)
