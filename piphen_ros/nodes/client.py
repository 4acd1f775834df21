"""A short-lived node for programs that operate a fleet. A method imports what it alone needs."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from rclpy.node import NodeNameNonExistentError
from std_srvs.srv import Trigger

from piphen_ros.fleet import network, topics
from piphen_ros.nodes import wiring
from piphen_ros.nodes.guest import Guest
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import BRAIN

if TYPE_CHECKING:
    from piphen_ros.brain.progress import Progress, TaskResult
    from piphen_ros.planning.instructions.setting import Setting
    from piphen_ros.planning.task import Task

DISCOVERY_PATIENCE = 10.0


class NoAnswer(PiphenError):
    """A service was not found, or did not respond in time."""


class Client(Guest):
    """A guest that calls services and runs tasks."""

    def call(self, kind: Any, service: str, **fields: object) -> Any:
        """Call a service and return its response."""
        client = self.node.create_client(kind, service)
        try:
            if self.wait(client.service_is_ready, DISCOVERY_PATIENCE):
                answer = client.call_async(kind.Request(**fields))
                if self.wait(answer.done, DISCOVERY_PATIENCE):
                    return answer.result()
            raise NoAnswer(f"{service} does not answer")
        finally:
            self.node.destroy_client(client)

    def muster(self, found: Callable[[], Collection[str]]) -> None:
        """Give robots the time to be found, which ends early once all of a brain's are.

        Its heartbeat counts them, and its subscriptions name them. A simulation's brain knows of
        no physical robots beside it, and subscribes to the clock before all else.
        """
        beats: list[Any] = []

        def complete() -> bool:
            heard = self._brains_topics() if beats else set()
            robots = {name.split("/")[1] for name in heard}
            robots = {robot for robot in robots if topics.GRAPH_UPDATES.of(robot) in heard}
            trusted = beats and (network.confined() or topics.CLOCK.name not in heard)
            return bool(trusted) and len(robots) == len(beats[-1].orders) and robots <= {*found()}

        listener = wiring.subscription(self.node, topics.HEARTBEAT, "", beats.append)
        self.wait(complete, network.ROLL_CALL)
        self.node.destroy_subscription(listener)

    def _brains_topics(self) -> set[str]:
        try:
            return {
                name for name, _ in self.node.get_subscriber_names_and_types_by_node(BRAIN, "/")
            }
        except NodeNameNonExistentError:
            return set()

    def setting(self) -> Setting:
        """The room, its rules and the fused graph's objects, as the brain has them now."""
        from piphen_ros.planning.instructions.setting import Setting

        try:
            return Setting.from_json(self.call(Trigger, topics.SETTING).message)
        except NoAnswer as error:
            raise _no_brain(topics.SETTING) from error

    def run(
        self,
        task: Task | None,
        show: Callable[[Progress], None],
        ask: Callable[[str], bool] = lambda _: False,
        *,
        guided: bool = False,
    ) -> TaskResult:
        """Have the brain run a task. Whatever interrupts the wait, such as Ctrl-C, cancels it.

        The task is followed through an outage or a restart of the brain.

        Args:
            task: What to do. With None, whatever is running or was interrupted.
            show: Told of the progress a few times a second.
            ask: Answers the brain's questions, and may block meanwhile.
            guided: Whether the brain should ask before each step.
        """
        import uuid

        from rclpy.action import ActionClient

        from piphen.action import RunTask
        from piphen_ros.nodes.convert import goals
        from piphen_ros.nodes.following import Follower

        client = ActionClient(self.node, RunTask, topics.RUN_TASK)
        if not self.wait(client.server_is_ready, DISCOVERY_PATIENCE):
            raise _no_brain(topics.RUN_TASK)
        goal = RunTask.Goal(resume=True)
        if task:
            goal = goals.encode_task(task, guided=guided)
            goal.id = uuid.uuid4().hex
        try:
            return Follower(self, client, show, ask).follow(goal)
        finally:
            client.destroy()


def _no_brain(name: str) -> PiphenError:
    return PiphenError(
        f"no brain serves {name}; start one with `piphen up FLEET.yaml`, "
        "and use the same ROS_DOMAIN_ID here"
    )
