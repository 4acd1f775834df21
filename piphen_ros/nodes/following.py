"""Following a task on the brain, through its outages and restarts."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

from rclpy.action import ActionClient

from piphen.action import RunTask
from piphen.srv import Answer
from piphen_ros.brain.dialogue import Question
from piphen_ros.brain.progress import OUTAGE_PATIENCE, RESTARTED, RESUME, Progress, TaskResult
from piphen_ros.fleet import topics
from piphen_ros.nodes.actions import Call
from piphen_ros.nodes.client import Client, NoAnswer
from piphen_ros.nodes.convert import goals

_QUIET = 5.0
"""The user is told once the brain has been silent for this long [s]."""
_WAITING = "waiting for the brain, which is silent"
_LOG = logging.getLogger(__name__)


class Follower:
    """Stays with one task, by sending its id to whichever brain is there."""

    def __init__(
        self,
        client: Client,
        action: ActionClient,
        show: Callable[[Progress], None],
        ask: Callable[[str], bool],
    ) -> None:
        self._client, self._action, self._show, self._ask = client, action, show, ask
        self._progress: Progress | None = None
        self._heard = time.monotonic()
        self._answered: Question | None = None
        self._declined = False

    def follow(self, goal: RunTask.Goal) -> TaskResult:
        """Send a goal, and again after each outage, until the task has ended."""
        while (result := self._attempt(goal)).suspended and not self._declined:
            if not goal.id or time.monotonic() - self._heard > OUTAGE_PATIENCE:
                return replace(result, message=f"{result.message}; once it is back, {RESUME}")
            goal.resume = self._progress is not None  # It has begun, so never begin it again.
            self._report(silent=True)
            self._client.wait(lambda: False, 1.0)
        return result

    def _attempt(self, goal: RunTask.Goal) -> TaskResult:
        call = Call(
            self._action,
            goal,
            decode=goals.decode_task_result,
            failure=lambda why: TaskResult(False, f"the brain {why}", suspended=True),
            clock=time.monotonic,
            patience=OUTAGE_PATIENCE,
        )
        try:
            while not self._client.wait(call.outcome.done, 0.2):
                call.check()
                if call.feedback:
                    self._progress, call.feedback = goals.decode_progress(call.feedback), None
                    self._heard = time.monotonic()
                if self._progress or call.silence > _QUIET:
                    self._report(silent=call.silence > _QUIET)
        except BaseException:
            call.cancel()
            if not self._client.wait(lambda: call.over, 3.0):
                _LOG.warning("the brain has not confirmed that the task is over; use `piphen stop`")
            raise
        return call.outcome.result()

    def _report(self, *, silent: bool) -> None:
        progress = self._progress or Progress(0, 0)
        if silent:
            progress = Progress(progress.done, progress.subtasks, (_WAITING,))
        self._show(progress)
        if (question := progress.question) and question != self._answered:
            self._answered, yes = question, self._ask(question.text)
            self._declined = not yes and question.text.startswith(RESTARTED)
            try:
                self._client.call(Answer, topics.ANSWER, question_id=question.id, yes=yes)
            except NoAnswer:  # If the question is still open when the brain is back, ask again.
                self._answered, self._progress = None, replace(progress, question=None)
