"""The factory floor: its physics against conservation laws, its senses and its referee."""

import math
from dataclasses import replace

import numpy as np
import pytest

from piphen_ros.control.carrying.formation import share
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.pose import Pose2
from piphen_ros.simulation.transport import physics
from piphen_ros.simulation.transport.layouts import draw_layout
from piphen_ros.simulation.transport.world import SETTLING, SIGHT, Factory


def quiet(robots, start=None, cart=None, **builds):
    """A world whose carts stand far off, but for one at `cart`, as aisle, y and speed."""
    layout = draw_layout(0, robots)
    layout.carts["y"], layout.carts["speed"] = 13, 0
    if cart:
        layout.carts["aisle"][0], layout.carts["y"][0], layout.carts["speed"][0] = cart
    for name, value in builds.items():
        layout.robots[name] = value
    return Factory([replace(layout, start=start or layout.start)], np.random.default_rng(0))


def drive(world, velocities, steps):
    for _ in range(steps):
        world.step(np.broadcast_to(velocities, world.robots.shape))


def test_with_motors_off_momentum_is_kept_and_the_dampers_take_the_lost_energy():
    world = quiet(5, force=0.0)
    (load,), (robots,) = world.loads, world.robots
    robots["velocity"] = 0.05 + 0.05 * np.exp(2j * np.arange(5))

    def account():
        arms = np.exp(1j * load["yaw"]) * robots["station"]
        masses = np.append(robots["mass"], physics.MASS)
        places, speeds = (np.append(robots[key], load[key]) for key in ("position", "velocity"))
        stretches = load["position"] + arms - robots["position"]
        rates = load["velocity"] + 1j * load["spin"] * arms - robots["velocity"]
        energy = masses @ abs(speeds) ** 2 + physics.INERTIA * load["spin"] ** 2
        energy += physics.STIFFNESS * (abs(stretches) ** 2).sum()
        turning = masses @ (places.conj() * speeds).imag + physics.INERTIA * load["spin"]
        return masses @ speeds, turning, energy / 2, physics.DAMPING * (abs(rates) ** 2).sum()

    history = [account()]
    for _ in range(600):
        state = world.loads, world.robots, world.carts
        physics.advance(state, np.zeros((1, 5), complex), np.zeros(1, complex), np.zeros((0, 4)), 1)
        history.append(account())
    momentum, turning, energy, heat = np.array(history).T
    assert momentum[-1] == pytest.approx(momentum[0], rel=1e-9)
    assert turning[-1] == pytest.approx(turning[0], rel=0.01)
    assert energy[0] - energy[-1] == pytest.approx(np.trapezoid(heat, dx=physics.TICK), rel=0.05)
    assert energy[-1].real < 0.7 * energy[0].real


def test_a_tug_of_war_strains_the_grips_by_the_stall_force_and_a_harder_one_drops_the_load():
    world = quiet(2, Pose2(-6, 0, 0), mass=10.0, lag=0.1, slip=1, two_wheel=False, force=40.0)
    drive(world, [-0.1, 0.1], 60)
    assert physics.STIFFNESS * abs(world.robots["stretch"]) == pytest.approx(10.0, rel=0.01)
    assert not world.loads["dropped"][0]
    drive(world, [-0.2, 0.2], 30)
    assert world.loads["dropped"][0]


def test_giving_way_to_its_grip_eases_the_strain_of_a_robot_that_slips():
    strains = []
    for feeling in 0, 1:
        world = quiet(2, Pose2(-9, 0, 0), slip=[0.8, 1.0], two_wheel=False, mass=15.0, lag=0.05)
        for _ in range(80):
            stretches = feeling * world.sense().stretches
            world.step(share(world.robots["station"], np.array([0.18, 0, 0]), stretches))
        strains.append(abs(world.robots["stretch"]).max())
    assert strains[1] < strains[0] / 3


def test_a_two_wheel_base_is_slow_sideways_until_it_has_swung_round():
    world = quiet(2, Pose2(-9, 0, 0), two_wheel=True, heading=0.0, speed=0.2, slip=1, lag=0.05)
    drive(world, 0.2j, 8)
    assert world.loads["velocity"].imag[0] < 0.14
    drive(world, 0.2j, 70)
    assert world.loads["velocity"].imag[0] == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize(("yaw", "passes"), [(0.0, True), (math.pi / 2, False)])
@pytest.mark.parametrize("robots", [2, 8])
def test_the_load_passes_only_lengthwise(robots, yaw, passes):
    world = quiet(robots, Pose2(-1.7, 0, yaw), slip=1, two_wheel=False)
    drive(world, 0.15, 230)
    assert (world.poses[0, 0] > 1.5) == (world.collisions[0] == 0) == passes


def test_a_cart_that_bumps_the_team_counts_once_and_goes_back():
    world = quiet(2, Pose2(-3, 0, 0), cart=(-3, 1.0, -0.15))
    drive(world, 0, 100)
    assert world.collisions[0] == 1
    assert world.carts["speed"][0, 0] > 0


def test_only_a_load_that_stays_at_its_goal_is_delivered():
    there, elsewhere = quiet(3, draw_layout(0, 3).goal), quiet(3)
    for world in there, elsewhere:
        drive(world, 0, SETTLING - 1)
        assert not world.delivered[0]
        drive(world, 0, 1)
    assert there.delivered[0]
    assert not elsewhere.delivered[0]


@pytest.mark.parametrize(
    ("cart", "seen"), [((-3, 4), True), ((-3, SIGHT + 1), False), ((3, 0), True), ((3, 3), False)]
)
def test_a_cart_is_seen_within_range_unless_the_wall_hides_it(cart, seen):
    readings = quiet(2, Pose2(-2, 0, 0), cart=(*cart, 0)).sense()
    assert np.isfinite(readings.cart_sigmas[0, :, 0]).any() == readings.carts[0, :, 0].any() == seen


def test_readings_scatter_as_much_as_they_say():
    layouts = [replace(draw_layout(seed, 4), start=Pose2(-5, 0, 0)) for seed in range(200)]
    readings = Factory(layouts, np.random.default_rng(0)).sense()
    scores = (readings.ends - (-4, -6)) / readings.end_sigmas[..., None]
    assert (scores.real.std(), scores.imag.std()) == pytest.approx((1, 1), abs=0.07)


def test_bad_commands_and_team_sizes_are_refused():
    with pytest.raises(PiphenError, match="finite velocities"):
        drive(quiet(2), math.nan, 1)
    with pytest.raises(PiphenError, match="2 to 8"):
        draw_layout(0, 9)
