"""The little of a task that the robots' graphs cannot tell a restarted brain."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from piphen_ros.brain.mission import Notes
from piphen_ros.brain.progress import TaskResult
from piphen_ros.planning.task import Task
from piphen_ros.scene.drafts import replacing

_LOG = logging.getLogger(__name__)


@with_config(ConfigDict(allow_inf_nan=False))
@dataclass(frozen=True)
class Entry:
    """The running task, or the last one.

    Attributes:
        task: What was asked.
        id: By which its sender follows it; empty if it gave none.
        guided: Whether the owner is asked before each step.
        robots: The incarnation of each robot that the brain has heard.
        notes: How far it has come.
        result: Once it has ended.
        version: Of the stored format.
    """

    task: Task
    id: str = ""
    guided: bool = False
    robots: Mapping[str, int] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    result: TaskResult | None = None
    version: Literal[1] = 1


_FORMAT = TypeAdapter(Entry)


class Journal:
    """Holds one entry. With a path, it does so across restarts.

    Attributes:
        entry: The latest.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self.entry: Entry | None = None
        try:
            self.entry = _FORMAT.validate_json(path.read_bytes()) if path else None
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            _LOG.warning("%s cannot be read, so no task is resumed", path)

    def write(self, entry: Entry) -> None:
        """Make an entry. It outlasts a kill, and a push or an end also a cut in the power.

        Only those wait for the disk, which may hold up the heartbeat.
        """
        before, self.entry = self.entry, entry
        if self._path is None or entry == before:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if entry.result or (before and before.notes.pushes != entry.notes.pushes):
                with replacing(self._path) as file:
                    file.write(_FORMAT.dump_json(entry))
            else:
                (draft := self._path.with_suffix(".part")).write_bytes(_FORMAT.dump_json(entry))
                draft.replace(self._path)
        except OSError as error:
            _LOG.warning("this task will not be resumed after a restart: %s", error)
            with suppress(OSError):  # An older entry would have finished steps done again.
                self._path.unlink()
