"""Simulated runs for benchmarks, and a journal that lets long ones survive an interruption."""

import hashlib
import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from threadpoolctl import threadpool_limits

from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.task import Task
from piphen_ros.simulation.lockstep import Lockstep
from piphen_ros.simulation.report import Report


def run_in_lockstep(fleet: Fleet) -> Report:
    """Run the shipped task that the fleet's world is laid out for."""
    with threadpool_limits(1), Lockstep(fleet) as runner:
        return runner.run(Task.find(fleet.simulation.world))


class Journal:
    """Keeps each finished run on disk until the whole benchmark is done.

    Runs are filed under a digest of the package, so none outlives the code that produced it.
    """

    def __init__(self, benchmark: str) -> None:
        digest = hashlib.sha256()
        for path in sorted(Path(str(files("piphen_ros"))).rglob("*")):
            if path.suffix in {".py", ".yaml", ".pddl", ".safetensors"}:
                digest.update(path.read_bytes())
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._folder = cache / "piphen" / "bench" / f"{benchmark}-{digest.hexdigest()[:16]}"
        self._used: list[Path] = []

    def run(self, key: str, job: Callable[[], Report]) -> Report:
        """The stored report of an interrupted benchmark, or else the result of running `job`."""
        path = self._folder / f"{key}.json"
        self._used.append(path)
        if not path.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".part")
            draft.write_text(job().model_dump_json())
            draft.replace(path)
        return Report.model_validate_json(path.read_text())

    def close(self) -> None:
        """Forget the runs, so that the next benchmark measures afresh."""
        for path in self._used:
            path.unlink(missing_ok=True)
