"""One training run: a series of stages that shows its progress and carries on after a kill."""

import hashlib
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from rich import progress
from rich.console import Console

from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.weights import Weights
from piphen_ros.training.recipe import Recipe
from piphen_ros.training.spread import spread

# An optimiser imports Triton if PyPI's torch brought it along. We compile nothing, and its LLVM
# crashes a process that has already loaded Mesa's to render.
sys.modules.setdefault("triton", None)  # type: ignore[arg-type]

type Arrays = Mapping[str, NDArray[Any]]
_STAGE = "stage"
_SAVE_EVERY = 15.0
_WARM_UP = 0.04


def track[T](name: str, items: Sequence[T]) -> Iterable[T]:
    """Iterate with a progress bar, or with a line for each fifth if there is no terminal."""
    console = Console(stderr=True, highlight=False, markup=False)
    if items and console.is_terminal:
        yield from progress.track(items, name, console=console)
        return
    began = time.monotonic()
    if items:  # The first fifth may take minutes.
        console.print(f"{name}: 0/{len(items)}")
    for done, item in enumerate(items, 1):
        yield item
        if 5 * done // len(items) > 5 * (done - 1) // len(items):
            console.print(f"{name}: {done}/{len(items)}, {time.monotonic() - began:.0f} s")


def tracked[K, R](
    name: str, jobs: Mapping[K, Callable[[], R]], *, here: bool = False
) -> Iterable[tuple[K, R]]:
    """`spread`, with its progress shown."""
    for _, end in zip(track(name, list(jobs)), spread(jobs, here=here), strict=True):
        yield end


class Course:
    """Keeps every stage in a folder beside the model until the model itself is written.

    Args:
        out: Where the model goes.
        recipe: With `inputs`, it decides whether an earlier run's stages still apply.
        inputs: Whatever else the result depends on, such as a digest of the data.

    Attributes:
        device: A GPU if there is one. Modules are moved there; move their data likewise.
    """

    track = staticmethod(track)

    def __init__(self, out: Path, recipe: Recipe, inputs: str = "") -> None:
        self.recipe, self._out = recipe, out
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        digest = hashlib.sha256(f"{recipe} {inputs}".encode()).hexdigest()[:8]
        self._folder = out.with_name(f"{out.name}.{digest}.partial")
        if self._folder.exists():
            print(f"Resuming from {self._folder}", file=sys.stderr)
        self._folder.mkdir(exist_ok=True)

    def seed(self, name: str) -> int:
        """A seed for one stage, the same however the run was interrupted."""
        return zlib.crc32(f"{self.recipe.seed} {name}".encode())

    def stage(self, name: str, job: Callable[[], Arrays]) -> Arrays:
        """The arrays that `job` makes, or those that it made before a kill."""
        path = self._folder / name
        if not path.exists():
            Weights(_STAGE, job(), {}).save(path)
        return Weights.load(path, _STAGE).arrays

    def stages(
        self, name: str, jobs: Sequence[Callable[[], Arrays]], *, here: bool = False
    ) -> list[Arrays]:
        """The same for numbered parts, which are made side by side. `here` is as for `spread`."""
        paths = {self._folder / f"{name} {number}": job for number, job in enumerate(jobs)}
        missing = {path: job for path, job in paths.items() if not path.exists()}
        for path, arrays in tracked(name, missing, here=here):
            Weights(_STAGE, arrays, {}).save(path)
        return [Weights.load(path, _STAGE).arrays for path in paths]

    def fit(
        self,
        name: str,
        module: torch.nn.Module,
        loss: Callable[[], torch.Tensor],
        steps: int,
        rate: float,
        decay: float = 0.01,
    ) -> None:
        """Minimise a loss by AdamW, with a short warm-up and then a linear fall of the rate.

        Torch is seeded anew for each step, so a `loss` that draws its batch from torch's
        generator gives the same weights whether or not the run was interrupted.
        """
        module.to(self.device).train()
        optimiser = torch.optim.AdamW(module.parameters(), rate, weight_decay=decay, fused=True)
        path, saved = self._folder / name, time.monotonic()
        first = self._restore(path, module, optimiser) if path.exists() else 0
        for step in track(name, range(first, steps)):
            torch.manual_seed(self.seed(f"{name} {step}"))
            share = min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
            optimiser.param_groups[0]["lr"] = rate * share
            optimiser.zero_grad()
            loss().backward()  # type: ignore[no-untyped-call]
            if not torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0).isfinite():
                raise PiphenError(f"{name}: training diverged at step {step}; try another --seed")
            optimiser.step()
            if step + 1 == steps or time.monotonic() > saved + _SAVE_EVERY:
                self._checkpoint(path, module, optimiser, step + 1)
                saved = time.monotonic()
        module.eval()

    def finish(self, model: Weights) -> None:
        """Write the model, and only then forget the stages."""
        model.save(self._out)
        shutil.rmtree(self._folder)

    @staticmethod
    def _checkpoint(
        path: Path, module: torch.nn.Module, optimiser: torch.optim.Optimizer, step: int
    ) -> None:
        tensors = dict(module.state_dict())
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{key}": value for key, value in state.items()}
        Weights(_STAGE, as_arrays(tensors), {"step": step}).save(path)

    @staticmethod
    def _restore(path: Path, module: torch.nn.Module, optimiser: torch.optim.Optimizer) -> int:
        stored = Weights.load(path, _STAGE)
        tensors = {name: torch.tensor(array) for name, array in stored.arrays.items()}
        module.load_state_dict({name: t for name, t in tensors.items() if "/" not in name})
        states: dict[int, dict[str, torch.Tensor]] = {}
        for name, tensor in tensors.items():
            index, slash, key = name.partition("/")
            if slash:
                states.setdefault(int(index), {})[key] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
        return stored.notes["step"]


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> Arrays:
    """A module's state, as model files hold it."""
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
