"""How long one PIPN step takes, beside MuJoCo rolling the same scene one second ahead."""

import cmath
import math
import time
from dataclasses import replace

import mujoco
import numpy as np
from numpy.random import Generator
from pydantic import BaseModel

from piphen_ros.pipn.braking import FRICTION
from piphen_ros.pipn.inputs import LOADS
from piphen_ros.pipn.predictor import Pipn
from piphen_ros.robot.urdf import add
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.forecast import AHEAD, Evidence, Hand
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import vec3
from piphen_ros.scene.room import Room, Surface
from piphen_ros.training.pipn.camera import features_of
from piphen_ros.training.pipn.episodes import build_world, start
from piphen_ros.training.pipn.layouts import HEIGHT, make_object

_NAMES = ("cube", "bar", "cup", "plate", "cutlery")
_SPACING, _SIGMA = 0.28, 0.003
_PERIOD, _SETTLING = 0.1, 8
_SPEED, _ORBIT = 0.6, 0.04
"""A moving object circles its place at this speed [m/s] and radius [m]."""


class Timing(BaseModel):
    """Processor time on one core [ms].

    Attributes:
        median: Of `foresee`, from objects in to outlook out.
        p95: Likewise.
        mujoco: To step the scene's last frame on by a second, once, without building its model.
    """

    median: float
    p95: float
    mujoco: float


def time_step(pipn: Pipn, count: int, moving: float, frames: int) -> Timing:
    """Time a grid of described objects, of which the given share moves, with two hands at work."""
    rng, side = np.random.default_rng(0), math.ceil(math.sqrt(count))
    top = Footprint(0, 0, 0, side * _SPACING + 1, side * _SPACING + 1)
    room = Room((Surface("table", top, HEIGHT),), top)
    homes = [
        replace(make_object(rng, *_NAMES), id=str(n)).resting_at(
            _SPACING * (n % side), _SPACING * (n // side), HEIGHT, 0.0
        )
        for n in range(count)
    ]
    features = {item.id: features_of(item, rng) for item in homes}
    phases = {
        homes[n].id: rng.uniform(0, math.tau)
        for n in rng.permutation(count)[: round(moving * count)]
    }
    hands = [Hand((x, -0.15, HEIGHT + 0.02), (0.0, 0.3, 0.0), (0.3,) * LOADS) for x in (0.0, 0.5)]
    seconds = []
    for frame in range(_SETTLING + frames):
        stamp = _PERIOD * frame
        objects = [_at(item, stamp, phases.get(item.id)) for item in homes]
        seen = [_noisy(item, stamp, rng) for item in objects]
        evidence = Evidence(stamp, seen, room, features, hands, "pick", homes[0].position)
        began = time.thread_time()
        pipn.foresee(evidence)
        seconds.append(time.thread_time() - began)
    median, p95 = 1000 * np.quantile(seconds[_SETTLING:], (0.5, 0.95))
    return Timing(median=median, p95=p95, mujoco=1000 * _time_mujoco(objects, room))


def _at(item: SceneObject, stamp: float, phase: float | None) -> SceneObject:
    if phase is None:
        return item
    spoke = cmath.rect(1, phase + _SPEED / _ORBIT * stamp)
    position = np.add(item.position, (_ORBIT * spoke.real, _ORBIT * spoke.imag, 0))
    return replace(
        item, position=vec3(position), velocity=(-_SPEED * spoke.imag, _SPEED * spoke.real, 0)
    )


def _noisy(item: SceneObject, stamp: float, rng: Generator) -> SceneObject:
    position = vec3(item.position + rng.normal(0, _SIGMA, 3))
    return replace(item, position=position, position_sigma=_SIGMA, last_seen=stamp)


def _time_mujoco(objects: list[SceneObject], room: Room) -> float:
    """It may put resting objects to sleep, as PIPN does."""
    world = build_world(objects, np.full(len(objects), FRICTION), room)
    add(world.findall("option")[0], "flag", sleep="enable")
    model, data = start(world, objects)
    began = time.thread_time()
    mujoco.mj_step(model, data, round(AHEAD[-1] / model.opt.timestep))
    return time.thread_time() - began
