"""The end-to-end baseline: TorchRL's MAPPO, from observations straight to velocities.

It has the task's shaped reward and the graph's estimates, so it need not learn to filter or to
remember, and it has a clock, which our policy has not. It lacks only the gradients.
"""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from piphen_ros.aicon.pilot import Pilot, steepest
from piphen_ros.aicon.task import Arena, Task, Variant
from piphen_ros.bench.mappo import UPDATES, Actor, Critic, Played, losses, stacked
from piphen_ros.scene.pose import Array
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Course, as_arrays
from piphen_ros.training.recipe import Recipe

KIND = "mappo"
SAMPLES = 10
"""How many times our episodes it plays."""
_BATCH = 256


@dataclass(frozen=True)
class Settings:
    """The choices that matter most.

    Attributes:
        rate: The peak learning rate.
        repeat: For how many ticks an action stands.
        discount: For each tick.
        entropy: The weight of its bonus.
        assisted: Whether actions pass through the task's `command`, as our directions do.
    """

    rate: float = 3e-3
    repeat: int = 3
    discount: float = 0.98
    entropy: float = 0.003
    assisted: bool = True


SETTINGS = dict.fromkeys(("handover", "search"), Settings(repeat=2, discount=0.95, assisted=False))
"""For tasks whose settings are not the defaults. docs/aicon.md says what was tried."""


class _Episodes:
    """An arena, and the estimators through which robots observe it."""

    def __init__(self, task: Task, count: int, seed: Any, variant: Variant) -> None:
        world, team = np.random.default_rng(seed).spawn(2)
        self.arena: Arena = task.arena(count, world, variant)
        self._pilot, self._ticks = Pilot(task, steepest, self.arena.robots, team, count), 0
        self._values = self._pilot.believe(self.arena.sense()).values

    def observe(self) -> torch.Tensor:
        """The task's observation, the identifier and the share of time gone, shape (B, N, O)."""
        names = self._pilot.identifiers[..., None]
        clock = np.full_like(names, self._ticks / self.arena.ticks)
        parts = [self._pilot.task.observe(self._values), names, clock]
        return torch.from_numpy(np.concatenate(parts, -1, dtype=np.float32))

    @torch.no_grad()
    def play(self, actor: Actor, settings: Settings, explore: bool) -> Played:
        """Play to the end, and return what happened at each of S decisions, shape (B, S, ...)."""
        steps = []
        while self._ticks < self.arena.ticks and not self.arena.done.all():
            step = actor.decide(self.observe(), explore) | {"live": torch.tensor(~self.arena.done)}
            reward = self._hold(step["action"].double().numpy(), settings)
            steps.append(step | {"reward": torch.tensor(reward[..., None], dtype=torch.float32)})
        return stacked(steps)

    def _hold(self, wish: Array, settings: Settings) -> Array:
        task, total = self._pilot.task, np.zeros(wish.shape[:2])
        speed = np.linalg.norm(wish, axis=-1, keepdims=True).clip(1e-9)
        for _ in range(min(settings.repeat, self.arena.ticks - self._ticks)):
            action = task.command(self._values, wish / speed) if settings.assisted else wish / speed
            action, playing = action * speed.clip(max=1), ~self.arena.done[:, None]
            total += np.where(playing, self.arena.step(action).reshape(len(action), -1), 0)
            readings = {**self.arena.sense(), task.graph.actuator: action}
            self._values = self._pilot.believe(readings).values
            self._ticks += 1
        return total


def train_mappo(task: Task, out: Path, seed: int, effort: float, settings: Settings) -> None:
    """Train on SAMPLES times the task's episodes, with the updates on a GPU if there is one."""
    recipe = Recipe(seed=seed, effort=effort)
    batches = recipe.scaled(math.ceil(SAMPLES * task.episodes / _BATCH))
    torch.manual_seed(seed)
    _, robots, observed = _Episodes(task, 1, 0, Variant()).observe().shape
    actor, critic = Actor(observed, task.graph.size), Critic(observed, robots)
    course = Course(out, recipe, f"{task.name} {settings}")
    team = torch.nn.ModuleList([actor, critic]).to(course.device)

    def play(policy: Actor) -> Played:
        episodes = _Episodes(task, _BATCH, torch.randint(1, 2**31, (2,)).tolist(), Variant())
        return episodes.play(policy, settings, explore=True)

    terms = losses(play, actor, critic, settings.discount**settings.repeat, settings.entropy)
    course.fit(
        f"{task.name} MAPPO", team, terms.__next__, batches * UPDATES, settings.rate, decay=0
    )
    notes = {"episodes": batches * _BATCH, "settings": asdict(settings)}
    course.finish(Weights(KIND, as_arrays(actor.state_dict()), notes))


def play_mappo(task: Task, path: Path, count: int, seed: int, variant: Variant) -> Array | None:
    """The scores on the episodes that `play` gives this seed, with each action at its mean.

    None if the observation has another size in this variant than the one that was learned.
    """
    weights, episodes = Weights.load(path, KIND), _Episodes(task, count, seed, variant)
    observed = episodes.observe().shape[-1]
    if observed != len(weights.arrays["inputs.mean"]):
        return None
    actor = Actor(observed, task.graph.size)
    actor.load_state_dict({name: torch.tensor(array) for name, array in weights.arrays.items()})
    episodes.play(actor, Settings(**weights.notes["settings"]), explore=False)
    return episodes.arena.score()
