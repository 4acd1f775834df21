"""The toss benchmark's baseline: MuJoCo, tuned as PIPN's prior is, and on the same tosses."""

import itertools
from collections.abc import Iterable
from dataclasses import astuple, replace
from functools import partial

import mujoco
import numpy as np
from mujoco import rollout

from piphen_ros.pipn.rotations import axes_of
from piphen_ros.pipn.tracks.box import PHYSICAL, Box
from piphen_ros.scene.pose import Array
from piphen_ros.training.pipn.recorded_fitting import Fitter, Unknowns
from piphen_ros.training.pipn.recorded_physics import unknowns_of

_STEPS_PER_ROW = 5
_TIME_CONSTANTS, _DAMPING_RATIOS = (0.004, 0.008, 0.016), (0.2, 0.4, 0.8)
_DAMPING = 10
"""The damping ratio takes the place of the restitution among a box's numbers."""
_SOFTNESS = Unknowns(
    start=np.array([0.0, 0.0, 0.0]),
    nudge=np.array([0.06, 0.15, 0.15]),
    low=np.array([np.log(0.002), -3.0, -4.0]),
    high=np.array([np.log(0.1), 2.0, 4.0]),
    pull=np.zeros(3),
)
"""Logarithms of the contact's time constant, and of factors on its softness and on `impratio`."""
_SCENE = """
<mujoco>
  <option timestep="{step}" gravity="0 0 -{gravity}" cone="elliptic" impratio="{ratio}"/>
  <default>
    <geom friction="{friction}" solref="{time} {damping}" solimp="{impedance} {impedance} 0.001"/>
  </default>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body>
      <freejoint/>
      <inertial mass="1" pos="{centre}" diaginertia="{inertia}"/>
      <geom type="box" size="{half}"/>
    </body>
  </worldbody>
</mujoco>
"""


def simulate(dt: float, numbers: Array, launches: Array, times: Array) -> Array:
    """Poses at evenly spaced times, as `Fitter` wants them. `dt` is the time between rows [s]."""
    model = _model(numbers, dt / _STEPS_PER_ROW)
    spins = np.einsum("nij,nj->ni", axes_of(launches[:, 3:7]), launches[:, 10:])
    starts = np.hstack([np.zeros((len(launches), 1)), launches[:, :10], spins])
    # MuJoCo's Euler method keeps velocities half a step behind positions.
    starts[:, 10] -= model.opt.gravity[2] * model.opt.timestep / 2
    steps = np.round(times[1:] / model.opt.timestep).astype(int)
    states, _ = rollout.rollout(model, mujoco.MjData(model), starts, nstep=int(steps[-1]))
    return np.concatenate([launches[:, None, :7], states[:, steps - 1, 1:8]], axis=1)


def tune(fitter: Fitter, prior: Array, rounds: Iterable[int]) -> Array:
    """Fit the box's size, balance and inertia, gravity, and the contact's five settings.

    It starts from the best of a grid of contacts, with all else as the fitted prior has it.
    """
    fitter = replace(fitter, simulate=partial(simulate, fitter.lessons.dt))
    guesses = [
        np.r_[prior[:_DAMPING], damping, prior[_DAMPING + 1 :], np.log(time), 0, 0]
        for time, damping in itertools.product(_TIME_CONSTANTS, _DAMPING_RATIOS)
    ]
    parts = zip(astuple(unknowns_of(prior)), astuple(_SOFTNESS), strict=True)
    unknowns = replace(Unknowns(*map(np.concatenate, parts)), start=min(guesses, key=fitter.cost))
    unknowns.low[_DAMPING], unknowns.high[_DAMPING] = 0.05, 2.0
    return fitter.fit(unknowns, rounds, np.random.default_rng(0))


def _model(numbers: Array, step: float) -> mujoco.MjModel:
    box, (time, softness, ratio) = Box.from_numbers(numbers), np.exp(numbers[PHYSICAL:])
    inertia = (box.half @ box.half - box.half**2) / 3 * box.gyration
    inertia = np.minimum(inertia, 0.999 * (inertia.sum() - inertia))  # MuJoCo insists.
    vectors = {"centre": -box.offset, "inertia": inertia, "half": box.half}
    text = _SCENE.format(
        step=step,
        gravity=box.gravity,
        ratio=ratio,
        friction=box.friction,
        time=time,
        damping=numbers[_DAMPING],
        impedance=1 - 0.1 * softness,
        **{name: " ".join(map(str, vector)) for name, vector in vectors.items()},
    )
    return mujoco.MjModel.from_xml_string(text)
