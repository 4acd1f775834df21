"""TD3, SAC and MAPPO from TorchRL, each with one policy for every team size.

TD3 and SAC choose one twist for the whole team. Under MAPPO each robot chooses its own.
"""

import logging
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torchrl.data import Bounded, LazyTensorStorage, ReplayBuffer
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives import SACLoss, SoftUpdate, TD3Loss

from piphen_ros.bench import mappo
from piphen_ros.bench.transport.arena import OWN_OBSERVED, REPEAT, TEAM_OBSERVED, Arena, Briefing
from piphen_ros.bench.transport.pooling import Pool
from piphen_ros.control.carrying.route import plan
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights
from piphen_ros.simulation.transport.layouts import HALL, Layout
from piphen_ros.training.course import Course, as_arrays
from piphen_ros.training.recipe import Recipe

KIND = "transport baseline"
_BATCHES = {"TD3": 80, "SAC": 40, "MAPPO": 200}
_EPISODES, _DECISIONS = 64, 64
"""In a batch, and in each of its episodes."""
_TEAMS = (2, 8, 3, 6, 4)
_DISCOUNT, _RATE, _WIDTHS = 0.97, 1.5e-3, [128, 128]
_UPDATES, _ROWS, _NOISE = 128, 256, 0.3
"""TD3's and SAC's updates for each batch, the rows in each, and the sigma that TD3 explores by."""
_REWARD_SCALE = 0.1


def train(method: str, effort: float, out: Path) -> None:
    """Train one of the three, and write its actor. Its notes count steps played as `samples`."""
    logging.getLogger("torchrl").setLevel(logging.WARNING)
    course = Course(out, Recipe(effort=effort), method)
    batches = course.recipe.scaled(_BATCHES[method])
    torch.manual_seed(course.seed("weights"))
    actor, arenas = _actor(method), _arenas()
    if isinstance(actor, mappo.Actor):
        critic = mappo.Critic(TEAM_OBSERVED + OWN_OBSERVED)
        module: torch.nn.Module = torch.nn.ModuleList([actor, critic])
        terms = mappo.losses(
            lambda policy: _play(next(arenas), policy), actor, critic, _DISCOUNT, 1e-3, endless=True
        )
        updates = batches * mappo.UPDATES
    else:
        module = _objective(method, actor)
        terms, updates = _replay(module, actor, arenas, batches), batches * _UPDATES
    course.fit(method, module, terms.__next__, updates, _RATE, decay=0)
    notes = {"samples": batches * _EPISODES * _DECISIONS * REPEAT, "updates": updates}
    course.finish(Weights(KIND, as_arrays(actor.state_dict()), notes))


class Learned:
    """A trained policy on one errand, with each action at its mean."""

    def __init__(self, method: str, path: Path, layout: Layout) -> None:
        self._actor, arrays = _actor(method), Weights.load(path, KIND).arrays
        self._actor.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        self._briefing = Briefing([layout], [plan(HALL, layout.team, layout.start, layout.goal)])
        self._steps, self._twists = 0, np.zeros((1, 1, 3))

    @torch.no_grad()
    def __call__(self, pool: Pool) -> Array:
        """The load's twist for this step, shape (1, 1 or N, 3)."""
        if self._steps % REPEAT == 0:
            observation, actor = torch.from_numpy(self._briefing.observe(pool)), self._actor
            if isinstance(actor, mappo.Actor):
                actions = actor(actor.standardised(observation))[0]
            else:
                actions = actor(observation[:, :1, :TEAM_OBSERVED])[..., :3].tanh()
            self._twists = self._briefing.twists(pool, actions.double().numpy())
        self._steps += 1
        return self._twists


def _actor(method: str) -> torch.nn.Module:
    if method == "MAPPO":
        return mappo.Actor(TEAM_OBSERVED + OWN_OBSERVED, 3)
    return _network(TEAM_OBSERVED, 6 if method == "SAC" else 3)


def _network(inputs: int, outputs: int) -> torch.nn.Module:
    return MLP(inputs, outputs, num_cells=_WIDTHS, activation_class=torch.nn.ReLU)


def _arenas() -> Iterator[Arena]:
    for robots in cycle(_TEAMS):
        yield Arena(_EPISODES, robots, np.random.default_rng(torch.randint(2**31, (2,)).tolist()))


@torch.no_grad()
def _play(arena: Arena, actor: mappo.Actor) -> mappo.Played:
    steps = []
    for _ in range(_DECISIONS):
        step = actor.decide(torch.from_numpy(arena.observe()), explore=True)
        step["live"] = torch.tensor(arena.live)
        reward = torch.tensor(arena.act(step["action"].double().numpy()), dtype=torch.float32)
        steps.append(step | {"reward": reward[:, None, None].expand_as(step["action"][..., :1])})
    return mappo.stacked(steps)


def _objective(method: str, actor: torch.nn.Module) -> Any:
    spec, observed = Bounded(-1.0, 1.0, (3,)), ["observation"]
    value = ValueOperator(_network(TEAM_OBSERVED + 3, 1), [*observed, "action"])
    objective: Any
    if method == "TD3":
        policy = TensorDictModule(torch.nn.Sequential(actor, torch.nn.Tanh()), observed, ["action"])
        objective = TD3Loss(policy, value, action_spec=spec, policy_noise=0.1, noise_clip=0.3)
    else:
        keys: Any = ["loc", "scale"]
        head = TensorDictModule(torch.nn.Sequential(actor, NormalParamExtractor()), observed, keys)
        policy = ProbabilisticActor(head, keys, spec=spec, distribution_class=TanhNormal)
        objective = SACLoss(policy, value, action_spec=spec, alpha_init=0.02)
    objective.make_value_estimator(gamma=_DISCOUNT)
    return objective


def _replay(
    objective: Any, actor: torch.nn.Module, arenas: Iterator[Arena], batches: int
) -> Iterator[torch.Tensor]:
    """The loss of each update, on rows drawn from all that has been played."""
    device = next(actor.parameters()).device
    storage = LazyTensorStorage(batches * _EPISODES * _DECISIONS, device=device)
    memory, targets = (
        ReplayBuffer(storage=storage, batch_size=_ROWS),
        SoftUpdate(objective, tau=0.02),
    )
    for arena in arenas:
        memory.extend(_explore(arena, actor))
        for update in range(_UPDATES):
            rows = memory.sample()
            if isinstance(objective, SACLoss):
                terms = objective(rows)
                yield terms["loss_actor"] + terms["loss_qvalue"] + terms["loss_alpha"]
            else:  # TD3 updates its actor every second time.
                loss = objective.value_loss(rows)[0]
                yield loss + objective.actor_loss(rows)[0] if update % 2 else loss
            targets.step()


@torch.no_grad()
def _explore(arena: Arena, actor: torch.nn.Module) -> Any:
    """A batch's transitions, from the episodes that had yet to end."""
    device, rows = next(actor.parameters()).device, []
    later = torch.from_numpy(arena.observe()[:, 0, :TEAM_OBSERVED])
    for _ in range(_DECISIONS):
        observation, live = later, torch.tensor(arena.live)
        outputs = actor(observation.to(device)).cpu()
        if outputs.shape[1] == 3:
            action = (outputs.tanh() + _NOISE * torch.randn_like(outputs)).clamp(-1, 1)
        else:
            action = torch.normal(*NormalParamExtractor()(outputs)).tanh()
        reward = _REWARD_SCALE * arena.act(action[:, None].double().numpy())
        later = torch.from_numpy(arena.observe()[:, 0, :TEAM_OBSERVED])
        done = torch.tensor(~arena.live[:, None])
        after = {"observation": later, "reward": torch.tensor(reward[:, None]).float()}
        step = {
            "observation": observation,
            "action": action,
            "next": after | {"done": done, "terminated": done},
        }
        rows.append(TensorDict(step, [_EPISODES])[live])
    return torch.cat(rows)
