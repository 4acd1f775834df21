"""What the Hamiltonian and dynamics networks learn from: a robot in MuJoCo, moving at random.

Each robot's masses, joint friction, payload and command delay are drawn anew (appendix Q).
"""

from collections import deque
from collections.abc import Iterator

import mujoco
import numpy as np

from piphen_ros.backends.mujoco.body import Body
from piphen_ros.backends.mujoco.mjcf import BASE_AXES, to_mjcf
from piphen_ros.control.hen.networks import HORIZON, SPEEDS, state_of
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.scene.pose import Array, Pose2, Twist2
from piphen_ros.scene.signals import CONTROL_PERIOD, Command

TRANSITIONS = 100
"""How many one robot gives."""
_ROBOT = "robot1"
_LOWER, _UPPER = np.array([-1.5, -1.7, -1.6, -1.6, -2.7]), np.array([1.5, 1.0, 1.6, 1.6, 2.7])


def transitions(rng: np.random.Generator) -> Iterator[Array]:
    """Rows of a state, a commanded velocity, the state HORIZON later, and both energies [J]."""
    robot = _Robot(rng)
    goal, twist = robot.angles(), np.zeros(3)
    targets = goal.copy()
    for _ in range(TRANSITIONS):
        if rng.random() < 0.25:
            goal = rng.uniform(_LOWER, _UPPER)
            twist = rng.uniform(-1.2, 1.2, 3) * (rng.random(3) < 0.5)
        top = SPEEDS[:5] * rng.choice([0, 0.2, 0.7, 1, 1.3], p=[0.1, 0.1, 0.2, 0.4, 0.2])
        way = goal - targets
        rates = way / max(np.abs(way).max() / max(top[0], 1e-9), HORIZON)
        speeds = robot.base.feasible(Twist2(*(twist * SPEEDS[5:]).tolist()))
        before, energy = robot.measure()
        for _ in range(round(HORIZON / CONTROL_PERIOD)):
            targets = targets + rates * CONTROL_PERIOD
            robot.step(targets, speeds)
        after, later = robot.measure()
        yield np.concatenate([before, np.append(rates, speeds) / SPEEDS, after, [energy, later]])


class _Robot:
    """Alone, and touching nothing. Its energy is counted from the stowed pose, at rest."""

    def __init__(self, rng: np.random.Generator) -> None:
        fleet = demo_fleet(1)
        description = fleet.robots[_ROBOT].model
        (self._arm,), self.base = description.arms.values(), description.base
        self._model = model = mujoco.MjModel.from_xml_string(to_mjcf(fleet, [], {}, rng))
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        model.body_mass[:] *= rng.uniform(0.85, 1.15, model.nbody)
        model.dof_frictionloss[:] *= rng.uniform(0.9, 1.1, model.nv)
        self._payload = rng.uniform(0, 0.3) * (rng.random() < 0.7)
        model.body(f"{_ROBOT}/{self._arm.side}_arm_jaw").mass[:] += self._payload
        self._data = data = mujoco.MjData(model)
        mujoco.mj_setConst(model, data)
        self._body = Body(data, fleet, _ROBOT, rng)
        self._joints = [data.joint(f"{_ROBOT}/{name}") for name in (*self._arm.names, *BASE_AXES)]
        self._delayed = deque([Command()] * rng.integers(2))
        self._zero = 0.0
        self._zero = self.measure()[1]

    def angles(self) -> Array:
        return np.array([joint.qpos[0] for joint in self._joints[:5]])

    def measure(self) -> tuple[Array, float]:
        """The true state, and the true mechanical energy [J]."""
        mujoco.mj_forward(self._model, self._data)
        mujoco.mj_energyPos(self._model, self._data)
        mujoco.mj_energyVel(self._model, self._data)
        velocity = np.array([joint.qvel[0] for joint in self._joints])
        velocity[5:] = Pose2(yaw=-self._joints[-1].qpos[0]).apply(velocity[5:])
        state = state_of(self.angles(), slice(None), velocity / SPEEDS, self._payload)
        return state, self._data.energy.sum() - self._zero

    def step(self, targets: Array, twist: Twist2) -> None:
        self._delayed.append(
            Command(twist, dict(zip(self._arm.names, targets.tolist(), strict=True)))
        )
        self._body.command(self._delayed.popleft())
        self._body.before_step()
        mujoco.mj_step(self._model, self._data, round(CONTROL_PERIOD / self._model.opt.timestep))
        self._body.after_step()
