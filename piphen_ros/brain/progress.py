"""What the brain tells of a task. It imports little, so that `piphen task` starts quickly."""

from dataclasses import dataclass

from piphen_ros.brain.dialogue import Question

OUTAGE_PATIENCE = 120.0
"""A robot or a brain that has dropped out is expected back for this long [s]."""
RESTARTED = "The brain was interrupted."
RESUME = "`piphen task --resume` goes on with it"


@dataclass(frozen=True)
class Progress:
    """How far a task has come, as the robots believe."""

    done: int
    subtasks: int
    activities: tuple[str, ...] = ()
    question: Question | None = None


@dataclass(frozen=True)
class TaskResult:
    """The end of a task, as the robots believe."""

    success: bool
    message: str
    done: int = 0
    subtasks: int = 0
    failures: tuple[str, ...] = ()
    suspended: bool = False
