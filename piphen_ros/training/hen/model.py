"""The HEN in torch, and its losses. `control.hen.networks` runs what this learns."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import mish, mse_loss, pad, smooth_l1_loss

from piphen_ros.control.budget import Budget
from piphen_ros.control.hen.arm_senses import GOAL_SENSES
from piphen_ros.control.hen.networks import ARM, BASE, HORIZON, PAYLOAD, SHAPES, SPEEDS, STATE_SIZE
from piphen_ros.fleet.limits import Limits
from piphen_ros.scene.forecast import VECTOR_SIZE
from piphen_ros.training.recipe import Recipe

WIDTHS = {
    "edge": {"drive": (128,) * 3, "arm": (128,) * 3, "hamiltonian": (64, 32), "dynamics": (64, 32)},
    "paper": {
        "drive": (512,) * 4,
        "arm": (512,) * 4,
        "hamiltonian": (256, 128, 64),
        "dynamics": (256, 128, 64),
    },
}
ENERGY_WEIGHT = 0.05
"""The paper's lambda."""
_COMMANDS = {"drive": BASE, "arm": ARM, "haul": BASE}
_POWER = Budget.of(Limits()).power
_ENERGY_SHARE = 0.25
"""The energy term costs more than the imitation, so only this share of the steps takes it."""


class Perceptron(nn.Module):
    """Layers with Mish between them, and a linear path from the input straight to the output."""

    def __init__(self, inputs: int, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Linear(*pair) for pair in pairwise([inputs, *widths, outputs])
        )
        self.shortcut = nn.Linear(inputs, outputs, bias=False)
        nn.init.zeros_(self.shortcut.weight)
        nn.init.zeros_(self.get_parameter(f"layers.{len(widths)}.weight"))

    def forward(self, inputs: Tensor) -> Tensor:
        """From shape (..., inputs) to (..., outputs)."""
        values = inputs
        for index, layer in enumerate(self.layers):
            values = layer(mish(values) if index else values)
        return values + self.shortcut(inputs)

    @torch.no_grad()
    def ignore(self, inputs: slice) -> None:
        """Make the output independent of some inputs."""
        self.get_parameter("layers.0.weight")[:, inputs] = 0
        self.shortcut.weight[:, inputs] = 0


class Hen(nn.ModuleDict):
    """The two policies, the Hamiltonian and the dynamics, by their names in SHAPES."""

    def __init__(self, recipe: Recipe) -> None:
        widths = WIDTHS[recipe.preset]
        networks = {name: Perceptron(a, widths[name], b) for name, (a, b) in SHAPES.items()}
        super().__init__(networks)
        self._variant, self._unseen = recipe.variant, {}
        if recipe.variant == "no_hybrid":  # Neither PIPN's vector nor the graph of objects.
            self._unseen = {
                "drive": slice(-VECTOR_SIZE, None),
                "arm": slice(STATE_SIZE + GOAL_SENSES, None),
            }
        for name, inputs in self._unseen.items():
            networks[name].ignore(inputs)
        if recipe.variant == "literal_energy":  # Or H would be constant before it had learned.
            nn.init.normal_(networks["hamiltonian"].shortcut.weight, std=0.1)

    def power(self, states: Tensor, commands: Tensor) -> Tensor:
        """dH/dt under commanded velocities, as a difference over HORIZON [W], shape (B,)."""
        change = self["dynamics"](torch.cat([states, commands], 1))
        energies = self["hamiltonian"](torch.stack([states, states + pad(change, (0, 1))]))
        return (energies[1, :, 0] - energies[0, :, 0]) / HORIZON

    def mechanics_loss(self, rows: Tensor) -> Tensor:
        """Fit the dynamics, the true energy, and the balance dH/dt = power in - dissipation."""
        states, commands, later, energies = torch.split(
            rows, [STATE_SIZE, len(SPEEDS), STATE_SIZE, 2], 1
        )
        loss = mse_loss(
            self["dynamics"](rows[:, : STATE_SIZE + len(SPEEDS)]), (later - states)[:, :PAYLOAD]
        )
        if self._variant == "literal_energy":  # The paper gives H no loss but the policy's penalty.
            return loss
        balance = (energies[:, 1] - energies[:, 0]) / HORIZON
        loss = loss + mse_loss(self["hamiltonian"](states)[:, 0], energies[:, 0])
        return loss + ENERGY_WEIGHT * mse_loss(
            self.power(states, commands) / _POWER, balance / _POWER
        )

    def policy_loss(self, name: str, inputs: Tensor, labels: Tensor) -> Tensor:
        """Imitate the labels, and ask for no more power than the guard's tank refills by.

        PIPN's vector is blurred, and often left out, so the policy also works beside another PIPN.
        """
        if name in SHAPES:  # The policy for a shared load is not shown that vector.
            inputs, vectors = inputs.clone(), inputs[:, -VECTOR_SIZE:]
            kept = torch.rand_like(vectors[:, :1]) < 0.7
            inputs[:, -VECTOR_SIZE:] = kept * (vectors + 0.3 * torch.randn_like(vectors))
            inputs[:, self._unseen.get(name, slice(0))] = 0
        wishes = self[name](inputs)
        loss = smooth_l1_loss(wishes, labels, beta=0.02)
        if self._variant == "no_energy" or torch.rand(()) > _ENERGY_SHARE:
            return loss
        commands = pad(wishes, (_COMMANDS[name].start, len(SPEEDS) - _COMMANDS[name].stop))
        power = self.power(inputs[:, :STATE_SIZE], commands)
        excess = power if self._variant == "literal_energy" else (power / _POWER - 1).relu()
        return loss + ENERGY_WEIGHT / _ENERGY_SHARE * excess.square().mean()
