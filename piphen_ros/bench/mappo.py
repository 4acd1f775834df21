"""TorchRL's MAPPO, for any benchmark that can play a batch of B episodes with N robots."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch.distributions import Independent, Normal
from torchrl.modules import MLP, ProbabilisticActor
from torchrl.objectives.multiagent import MAPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate

from piphen_ros.training.aicon.learner import Moments

type Played = dict[str, torch.Tensor]
"""What `Actor.decide` gave, each robot's `reward`, and whether each episode was still `live`."""

_EPOCHS, _MINIBATCHES, _WIDTH = 2, 4, 128
UPDATES = _EPOCHS * _MINIBATCHES
"""From each batch."""


class Actor(torch.nn.Module):
    """Shared by all robots: one's observation to a Gaussian over its action."""

    def __init__(self, observed: int, size: int) -> None:
        super().__init__()
        self.inputs = Moments(observed)
        self.layers = MLP(observed, size, num_cells=[_WIDTH] * 2)
        self.log_spread = torch.nn.Parameter(torch.full((size,), -0.5))
        self.layers[-1].weight.data.mul_(0.01)

    def standardised(self, observation: torch.Tensor) -> torch.Tensor:
        """By the running mean and spread."""
        return ((observation - self.inputs.mean) / self.inputs.spread).clamp(-5, 5)

    def forward(self, standardised: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean and standard deviation, shape (B, N, D)."""
        mean = self.layers(standardised)
        return mean, self.log_spread.exp().expand_as(mean)

    def decide(self, observation: torch.Tensor, explore: bool) -> Played:
        """An action for each robot, drawn or at its mean, with all that learning needs of it."""
        step = {"raw": observation, "observation": self.standardised(observation)}
        chances = _gaussian(*self(step["observation"]))
        action = chances.sample() if explore else chances.mean
        return step | {"action": action, "action_log_prob": chances.log_prob(action)}


class Critic(torch.nn.Module):
    """Centralised: each robot's return, from its own observation and the whole team's.

    Without a number of `robots`, it sees the team's mean, and so serves any number.
    """

    def __init__(self, observed: int, robots: int | None = None) -> None:
        super().__init__()
        self.returns, self._pooled = Moments(1), robots is None
        self.layers = MLP(observed * ((robots or 1) + 1), 1, num_cells=[_WIDTH] * 2)

    def forward(self, standardised: torch.Tensor) -> torch.Tensor:
        """Standardised returns, shape (B, N, 1)."""
        team = standardised.mean(1) if self._pooled else standardised.flatten(1)
        team = team[:, None].expand(-1, standardised.shape[1], -1)
        return self.layers(torch.cat([standardised, team], -1))


def _gaussian(loc: torch.Tensor, scale: torch.Tensor) -> Any:
    return Independent(Normal(loc, scale, validate_args=False), 1, validate_args=False)


def stacked(steps: Sequence[Played]) -> Played:
    """S decisions as one, with shape (B, S, ...)."""
    return {key: torch.stack([step[key] for step in steps], 1) for key in steps[0]}


def losses(
    play: Callable[[Actor], Played],
    actor: Actor,
    critic: Critic,
    discount: float,
    entropy: float,
    *,
    endless: bool = False,
) -> Iterator[torch.Tensor]:
    """The loss of each update, for ever.

    Args:
        play: Explores a new batch with an actor on the CPU.
        actor: Is learned.
        critic: Likewise.
        discount: For each decision.
        entropy: The weight of its bonus.
        endless: Whether an episode that is live at its last decision would have gone on.
    """
    keys: Any = ["loc", "scale"]
    gaussians = TensorDictModule(actor, ["observation"], keys)
    objective = MAPPOLoss(
        ProbabilisticActor(gaussians, keys, distribution_class=_gaussian, return_log_prob=True),
        TensorDictModule(critic, ["observation"], ["state_value"]),
        entropy_coeff=entropy,
        functional=False,
    )
    while True:
        played = play(copy.deepcopy(actor).cpu())
        played = {key: tensor.to(actor.log_spread.device) for key, tensor in played.items()}
        batch = _judged(played, critic, discount, endless)
        actor.inputs.add(batch.pop("raw"))
        for _ in range(_EPOCHS):
            for rows in torch.randperm(len(batch)).tensor_split(_MINIBATCHES):
                terms = objective(batch[rows.to(actor.log_spread.device)])
                yield terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]


@torch.no_grad()
def _judged(played: Played, critic: Critic, discount: float, endless: bool) -> Any:
    """The decisions of episodes that had yet to end, with advantages and standardised returns."""
    live, returns = played.pop("live"), critic.returns
    worth = torch.zeros_like(played["reward"])
    worth[live] = critic(played["observation"][live]) * returns.spread + returns.mean
    last, later = ~live.roll(-1, 1), worth.roll(-1, 1)
    last[:, -1], later[:, -1] = not endless, worth[:, -1]
    ends = last[..., None, None].expand_as(worth)
    gain, target = generalized_advantage_estimate(
        discount, 0.95, worth, later, played.pop("reward"), ends, time_dim=1
    )
    returns.add(target[live])
    played |= {"advantage": gain, "value_target": (target - returns.mean) / returns.spread}
    return TensorDict({key: each[live] for key, each in played.items()}).auto_batch_size_(2)
