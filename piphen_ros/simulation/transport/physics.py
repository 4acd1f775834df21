"""A rigid load on springs, the robots under it and the carts round it, in the plane, compiled.

Points are complex numbers in the map, and units are SI. Each robot is a point mass with a force-
limited velocity loop. Contact is a stiff spring with no friction.
"""

import cmath
import math
from typing import Any

import numpy as np

from piphen_ros.control.carrying.formation import Points
from piphen_ros.scene.kernel import kernel
from piphen_ros.scene.pose import Array

type Records = Any
"""An array of LOAD, ROBOT or CART, or one such record."""

TICK = 0.01
"""The integrator's step [s]."""
HALF_HALL = 15.0
LENGTH, WIDTH, MASS = 2.0, 0.3, 5.0
INERTIA = MASS * (LENGTH**2 + WIDTH**2) / 12
STIFFNESS, DAMPING = 200.0, 10.0
"""Of a grip [N/m, N s/m]."""
SLIP_FORCE = 16.0
"""A grip that is stretched to this force lets go, and the load falls [N]."""
CONTACT = 3000.0
"""[N/m]."""
CART_RADIUS = 0.3
_OFFSET, _HALF_TRACK = 0.15, 0.225
"""A two-wheel base's grip is this far from its axle, and its wheels from their middle [m]."""
_WEAVE, _WAVE, _SURGE, _RHYTHM = 0.25, 0.6, 0.2, 0.2
"""A cart weaves [m, rad/m], and its speed swings [share, rad/s]."""
_REACH = 1.5
"""No part of a team is this far from the load's centre [m]."""

_MOVING = [("position", complex), ("velocity", complex)]
LOAD = np.dtype(
    [*_MOVING, ("yaw", float), ("spin", float), ("time", float), ("dropped", bool)], align=True
)
ROBOT = np.dtype(
    [
        *_MOVING,
        ("stretch", complex),  # From the robot to its station.
        ("station", complex),  # In the load's frame.
        ("slip", complex),  # Its wheels turn and scale a command by this factor.
        ("bias", complex),  # Where it believes that it is, less where it is.
        *(
            (name, float)
            for name in ("heading", "radius", "mass", "force", "speed", "lag", "noise")
        ),
        ("two_wheel", bool),
    ],
    align=True,
)
CART = np.dtype([*_MOVING, *((name, float) for name in ("aisle", "y", "speed", "phase"))])


@kernel
def advance(
    state: tuple[Records, Records, Records],
    commands: Points,
    beam: Points,
    walls: Array,
    ticks: int,
) -> Array:
    """Move B worlds on in place, but for those whose load has fallen.

    Args:
        state: The loads (B,), their robots (B, N) and their carts (B, C).
        commands: Each robot's velocity, shape (B, N).
        beam: The centres of the discs that make up a load, in its frame.
        walls: Upright boxes as x, y and half sizes, shape (W, 4).
        ticks: How many.

    Returns:
        The deepest that the team sank into each cart, and then each wall, shape (B, C + W).
    """
    loads, robots, carts = state
    count = carts.shape[1]
    solids = np.zeros((count + len(walls), 5))
    solids[count:, :4], solids[:count, 4] = walls, CART_RADIUS
    depths = np.zeros((len(loads), len(solids)))
    for world in range(len(loads)):
        load = loads[world]
        for _ in range(0 if load.dropped else ticks):
            for index in range(count):
                cart = carts[world, index]
                if depths[world, index]:  # Its bumper sends it back.
                    cart.speed = math.copysign(cart.speed, cart.y - load.position.imag)
                _roll(cart, load.time)
                solids[index, 0], solids[index, 1] = cart.position.real, cart.position.imag
            _tick(load, robots[world], commands[world], beam, solids, depths[world])
    return depths


@kernel
def _tick(
    load: Records, robots: Records, commands: Points, beam: Points, solids: Array, depths: Array
) -> None:
    """One step of semi-implicit Euler."""
    axis, force, torque = cmath.rect(1.0, load.yaw), 0j, 0.0
    for index in range(len(robots)):
        robot = robots[index]
        arm = axis * robot.station
        robot.stretch = load.position + arm - robot.position
        pull = STIFFNESS * robot.stretch
        load.dropped |= _size(pull) > SLIP_FORCE
        pull += DAMPING * (load.velocity + 1j * load.spin * arm - robot.velocity)
        force, torque = force - pull, torque - (arm.conjugate() * pull).imag
        robot.velocity += TICK / robot.mass * (pull + _drive(robot, commands[index]))
    for index in range(len(solids)):
        solid = solids[index]
        if _size(_outside(solid, load.position)) > _REACH + solid[4]:
            continue
        for robot in robots:
            push = _push(solid, robot.position, robot.radius)
            robot.velocity += TICK / robot.mass * push
            depths[index] = max(depths[index], _size(push) / CONTACT)
        for centre in beam:
            push = _push(solid, load.position + axis * centre, WIDTH / 2)
            force, torque = force + push, torque + ((axis * centre).conjugate() * push).imag
            depths[index] = max(depths[index], _size(push) / CONTACT)
    for robot in robots:
        robot.position += TICK * robot.velocity
    load.velocity += TICK / MASS * force
    load.spin += TICK / INERTIA * torque
    load.position += TICK * load.velocity
    load.yaw += TICK * load.spin
    load.time += TICK


@kernel
def _drive(robot: Records, command: complex) -> complex:
    """The wheels' force. A two-wheel base moves its grip sideways by turning, as a caster does."""
    wheels = _size(command)
    if robot.two_wheel:
        back = cmath.rect(1.0, -robot.heading)
        wheels = abs((command * back).real) + abs((command * back).imag) * _HALF_TRACK / _OFFSET
        robot.heading += TICK * (robot.velocity * back).imag / _OFFSET
    wanted = command * robot.slip * (1 / max(wheels / robot.speed, 1.0))
    force = robot.mass / robot.lag * (wanted - robot.velocity)
    return force * min(robot.force / max(_size(force), 1e-9), 1.0)


@kernel
def _roll(cart: Records, time: float) -> None:
    """Along its aisle, heedless of the team, and back from the end of the hall."""
    if abs(cart.y) > HALF_HALL - 1:
        cart.speed = math.copysign(cart.speed, -cart.y)
    speed = cart.speed * (1 + _SURGE * math.sin(_RHYTHM * time + cart.phase))
    cart.y += TICK * speed
    wave = cmath.rect(_WEAVE, _WAVE * cart.y + cart.phase)
    cart.position = complex(cart.aisle + wave.imag, cart.y)
    cart.velocity = speed * complex(_WAVE * wave.real, 1.0)


@kernel
def _push(solid: Array, centre: complex, radius: float) -> complex:
    """The force of a rounded box on a disc."""
    away = _outside(solid, centre)
    distance = max(_size(away), 1e-9)
    return away * (CONTACT * max(radius + solid[4] - distance, 0.0) / distance)


@kernel
def _outside(box: Array, point: complex) -> complex:
    """To a point from the nearest one of a box."""
    x, y = point.real - box[0], point.imag - box[1]
    return complex(x - min(max(x, -box[2]), box[2]), y - min(max(y, -box[3]), box[3]))


@kernel
def _size(vector: complex) -> float:
    """As `abs`, without its slow care for overflow."""
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)
