"""Tosses of a lopsided brick, from MuJoCo: a stand-in for a user's recording."""

import mujoco
import numpy as np
from mujoco import rollout
from scipy.spatial.transform import Rotation

from piphen_ros.pipn.tracks.files import Tracks

HALF, CENTRE, FRICTION, DT = np.array([0.06, 0.04, 0.025]), (0.01, 0, 0), 0.35, 0.01
_BRICK = """
<mujoco>
  <option timestep="0.001" cone="elliptic"/>
  <default><geom friction="0.35" solref="0.004 0.8"/></default>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body>
      <freejoint/>
      <inertial mass="1" pos="0.01 0 0" diaginertia="0.00074 0.00141 0.00173"/>
      <geom type="box" size="0.06 0.04 0.025"/>
    </body>
  </worldbody>
</mujoco>
"""


def toss_bricks(count, seed, rows=60):
    rng, model = np.random.default_rng(seed), mujoco.MjModel.from_xml_string(_BRICK)
    starts = np.zeros((count, 14))
    starts[:, 1:4] = rng.normal((0, 0, 0.17), (0.3, 0.3, 0.01), (count, 3))
    starts[:, 4:8] = Rotation.random(count, rng).as_quat(scalar_first=True)
    starts[:, 8:] = rng.normal(0, (0.7, 0.7, 0.1, 2, 2, 2), (count, 6))
    states = rollout.rollout(model, mujoco.MjData(model), starts, nstep=10 * rows)[0][:, ::10, 1:]
    parts = [track[: rows - i % 7] for i, track in enumerate(states)]
    return Tracks(np.concatenate(parts).astype(np.float32), np.cumsum([0, *map(len, parts)]), DT)
