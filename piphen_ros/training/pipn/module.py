"""The network in torch, over whole sequences."""

from types import ModuleType
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from piphen_ros.pipn.inputs import Basis, Inputs
from piphen_ros.pipn.network import Design, Output, forward, look_ahead, look_around, look_back
from piphen_ros.training.course import Arrays, as_arrays

_RESTING = 0.12
"""The share of resting objects that a training step forecasts."""


class Guess(NamedTuple):
    """Forecasts for R of a batch's objects.

    Attributes:
        rows: Which, as flags of shape (frames, sequences, objects).
        basis: Theirs.
        path: As in `Output`, shape (R, K, 3).
        orientations: Likewise.
        variances: Likewise.
    """

    rows: Tensor
    basis: Basis
    path: Tensor
    orientations: Tensor
    variances: Tensor


class Layers(torch.nn.Module):
    """`Maths` for tensors of shape (frames, sequences, objects, ...).

    The first pass through it creates the parameters, from torch's generator.

    Attributes:
        dropping: The share of features that each pass drops, in training and after.
    """

    xp: ModuleType = torch

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.dropping, self._device = 0.0, device
        self.layers = torch.nn.ModuleDict()

    def arrays(self) -> Arrays:
        """The parameters, as `pipn.maths.Stream` takes them."""
        state = self.layers.state_dict()
        return as_arrays({name.replace(":", "."): value.t() for name, value in state.items()})

    def linear(self, name: str, x: Tensor, size: int, gain: float = 1.0) -> Tensor:
        """See `Maths`."""
        key = name.replace(".", ":")
        if key not in self.layers:
            layer = torch.nn.Linear(x.shape[-1], size)
            torch.nn.init.normal_(layer.weight, std=gain * x.shape[-1] ** -0.5)
            torch.nn.init.zeros_(layer.bias)
            self.layers[key] = layer.to(self._device)
        return self.layers[key](x)

    def relu(self, x: Tensor) -> Tensor:
        """See `Maths`."""
        return x.relu()

    def softmax(self, x: Tensor) -> Tensor:
        """See `Maths`. Over so short an axis, this is faster than torch's own."""
        weights = (x - x.detach().amax(-1, keepdim=True)).exp()
        return weights / weights.sum(-1, keepdim=True)

    def normalise(self, x: Tensor) -> Tensor:
        """See `Maths`."""
        return functional.layer_norm(x, x.shape[-1:])

    def dropout(self, x: Tensor) -> Tensor:
        """See `Maths`. An object keeps its mask through a sequence."""
        if not self.dropping:
            return x
        return x * ((torch.rand_like(x[0]) >= self.dropping) / (1 - self.dropping))

    def gather(self, x: Tensor, rows: Tensor) -> Tensor:
        """See `Maths`."""
        firsts = torch.arange(0, x.shape[:-1].numel(), x.shape[-2], device=x.device)
        flat = (rows + firsts.view(*x.shape[:-2], 1, 1)).flatten()
        return x.flatten(0, -2).index_select(0, flat).view(*rows.shape, -1)

    def earlier(self, name: str, x: Tensor, dilation: int) -> tuple[Tensor, Tensor]:
        """See `Maths`. What wraps round lies before the first frame, where the mask is shut."""
        return x.roll(dilation, 0), x.roll(2 * dilation, 0)

    def constant(self, array: NDArray[Any]) -> Tensor:
        """See `Maths`."""
        return torch.tensor(array, dtype=torch.float32, device=self._device)


class Network(Layers):
    """PIPN, with parameters that fit the sizes of an example batch."""

    def __init__(self, design: Design, example: tuple[Inputs, Basis]) -> None:
        super().__init__(example[0].state.device)
        self.design = design
        with torch.no_grad():
            self(*example)

    def forward(self, inputs: Inputs, basis: Basis) -> Output:
        """One pass."""
        return forward(self, self.design, inputs, basis)

    def guess(self, inputs: Inputs, basis: Basis) -> Guess:
        """One pass that forecasts all that moves but little of what rests, which is most things."""
        nodes, _ = look_around(self, self.design, inputs)
        rows = (basis.awake[..., 0, 0] > 0) | (torch.rand_like(inputs.age[0]) < _RESTING)
        rows[0, 0, 0] = True
        tracks = rows.any(0)
        age, calm = inputs.age[:, tracks], inputs.calm[:, tracks]
        nodes = look_back(self, nodes[:, tracks], age, calm, self.design.time_blocks)
        chosen = Basis(*(part[rows] for part in basis))
        return Guess(rows, chosen, *look_ahead(self, nodes[rows[:, tracks]], chosen))
