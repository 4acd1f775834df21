"""What the brain tells robots of its task, so that they can judge what is worth sharing."""

from piphen_ros.brain.progress import Progress
from piphen_ros.planning.task import Task
from piphen_ros.sharing.value import Briefing


def briefing(task: Task | None, progress: Progress | None) -> Briefing:
    """Of the latest task, which has no progress once it has ended."""
    if task is None or progress is None:
        return Briefing()
    named = (kind for goal in task.goals for kind in (goal.what, goal.onto) if kind)
    wanted = dict.fromkeys((kind.label, kind.color) for kind in named)
    return Briefing(min(progress.done / max(progress.subtasks, 1), 1.0), tuple(wanted))
