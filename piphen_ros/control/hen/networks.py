"""The HEN's four networks at run time, and the layout of what they take and give.

A velocity has eight coordinates, each as a share of SPEEDS: the arm's five joints, then the base's
forward, leftward and turning speeds. A state is the arm's angles, a velocity and the payload.
"""

import logging
import math
from collections.abc import Mapping
from importlib.resources import files
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from piphen_ros.control.envelope import TOP_SPEEDS
from piphen_ros.control.hen.arm_senses import ARM_SENSES, SHARES, sense_reach
from piphen_ros.control.hen.floor_senses import FLOOR_SENSES, sense_floor
from piphen_ros.control.situation import Situation
from piphen_ros.scene.errors import BadFile
from piphen_ros.scene.forecast import VECTOR_SIZE
from piphen_ros.scene.kernel import Floats, kernel
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights

KIND = "hen"
SHIPPED = Path(str(files("piphen_ros.control.hen") / "edge.safetensors"))
SPEEDS = np.array([*TOP_SPEEDS, TOP_SPEEDS[-1], 1.0])
ARM, BASE = slice(0, 6), slice(5, 8)
"""The coordinates of a velocity that each policy commands. A reach also rolls the base ahead."""
ANGLES, VELOCITY, PAYLOAD, STATE_SIZE = slice(0, 5), slice(5, 13), 13, 14
PAYLOAD_UNIT = 0.3
"""[kg]."""
HORIZON = 0.1
"""How far ahead the dynamics network sees [s]."""
SHAPES = {
    "drive": (STATE_SIZE + FLOOR_SENSES + VECTOR_SIZE, 3),
    "arm": (STATE_SIZE + ARM_SENSES + VECTOR_SIZE, 6),
    "hamiltonian": (STATE_SIZE, 1),
    "dynamics": (STATE_SIZE + len(SPEEDS), PAYLOAD),
}
"""Each network's inputs and outputs. Dynamics gives the change of the angles and the velocity."""
_LOG = logging.getLogger(__name__)
_NO_VECTOR = np.zeros(VECTOR_SIZE)


def state_of(angles: Array, coordinates: slice, velocity: ArrayLike, payload: float) -> Array:
    """A state in which only some coordinates of the velocity are not zero."""
    state = np.zeros(STATE_SIZE)
    state[ANGLES], state[PAYLOAD] = angles, payload / PAYLOAD_UNIT
    state[VELOCITY][coordinates] = velocity
    return state


class Perceptron:
    """Layers with Mish between them, and a linear path from the input straight to the output."""

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], name: str, shape: tuple[int, int]
    ) -> None:
        layers = takewhile(
            lambda n: f"{n}.weight" in arrays, (f"{name}.layers.{i}" for i in count())
        )
        sizes, parts = [shape[0]], []
        for layer in layers:
            sizes.append(len(arrays[f"{layer}.bias"]))
            parts += [
                arrays[f"{layer}.weight"].reshape(sizes[-1], sizes[-2]),
                arrays[f"{layer}.bias"].reshape(sizes[-1]),
            ]
        parts.append(arrays[f"{name}.shortcut.weight"].reshape(shape[::-1]))
        if sizes[-1] != shape[1]:
            raise ValueError(name)
        self._sizes = np.array(sizes)
        self._weights = np.concatenate([part.ravel() for part in parts], dtype=np.float32)
        self(np.zeros(sizes[0]))

    def __call__(self, *inputs: Array) -> Array:
        """The output for the inputs, laid end to end."""
        return _forward(self._weights, self._sizes, np.concatenate(inputs, dtype=np.float32))


class Networks:
    """A trained HEN.

    Attributes:
        drive: The base's policy, from a state, `sense_floor` and PIPN's vector to a velocity.
        arm: The arm's policy, from a state, `sense_reach` and PIPN's vector to a velocity.
        hamiltonian: A state's mechanical energy [J].
        dynamics: How a state changes within HORIZON, given a commanded velocity.
    """

    def __init__(self, weights: Weights, origin: object = KIND) -> None:
        try:
            self.drive, self.arm, self.hamiltonian, self.dynamics = (
                Perceptron(weights.arrays, name, shape) for name, shape in SHAPES.items()
            )
            self._pipn, self._warned = weights.notes["pipn"], False
        except (KeyError, TypeError, ValueError) as error:
            raise BadFile(f"{origin}: its layers do not fit the HEN; train it again") from error
        # Compile the senses, or load them, before a control loop needs them.
        sense_reach(np.ones(6), np.ones((len(SHARES), 1)), np.ones((len(SHARES), 1, 6)))
        sense_floor(np.zeros(3), np.ones(2), 0.0, np.ones((2, 6)), np.ones((1, 2, 2)), np.ones(1))

    def vector(self, robot: Situation) -> Array:
        """PIPN's vector, or zeros if the robot's predictor is not the one that was learned with."""
        known = robot.forecaster and robot.forecaster.digest == self._pipn
        if robot.forecaster and not known and not self._warned:
            self._warned = True
            _LOG.warning(
                "the HEN learned beside another PIPN, so it does without that one's vector"
            )
        return robot.outlook.vector if known else _NO_VECTOR

    def pace(self, state: Array, command: Array, energy: float, power: float) -> float:
        """The share of a commanded velocity that keeps within a kinetic energy and a power.

        Args:
            state: The present one.
            command: All eight coordinates.
            energy: The most kinetic energy to have [J].
            power: The most that the whole energy may rise by [W].
        """
        soon = state.copy()
        soon[:PAYLOAD] += self.dynamics(state, command)
        before, after = self.hamiltonian(state)[0], self.hamiltonian(soon)[0]
        soon[VELOCITY] = 0
        kinetic = after - self.hamiltonian(soon)[0]
        excess = max(kinetic - energy, after - before - power * HORIZON, 0.0)
        # Kinetic energy goes with the square of the pace. Some motion always remains.
        return math.sqrt(max(1 - excess / max(kinetic, 1e-3), 0.04))


@kernel
def _forward(weights: Floats, sizes: NDArray[np.int64], inputs: Floats) -> Array:
    values, at = inputs, 0
    for layer in range(1, len(sizes)):
        outputs = _product(weights[at:], values, sizes[layer])
        at += len(outputs) * len(values)
        for unit in range(len(outputs)):
            outputs[unit] += weights[at + unit]
            if layer < len(sizes) - 1:  # Mish, x tanh(softplus(x)), with one exponential.
                grown = math.exp(min(outputs[unit], np.float32(20)))
                outputs[unit] *= 1 - 2 / (grown * (grown + 2) + 2)
        values, at = outputs, at + len(outputs)
    return (values + _product(weights[at:], inputs, len(values))).astype(np.float64)


@kernel
def _product(matrix: Floats, vector: Floats, rows: int) -> Floats:
    result = np.empty(rows, np.float32)
    for row in range(rows):
        line, total = matrix[row * len(vector) : (row + 1) * len(vector)], np.float32(0)
        for column in range(len(vector)):
            total += line[column] * vector[column]
        result[row] = total
    return result
