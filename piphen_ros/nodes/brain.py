"""The brain's node."""

import sys
import time
from concurrent.futures import Future

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from piphen.action import RunTask
from piphen.srv import Answer
from piphen_ros.brain.brain import Brain
from piphen_ros.brain.briefing import briefing
from piphen_ros.brain.journal import Journal
from piphen_ros.brain.probation import Probation
from piphen_ros.brain.progress import RESUME, TaskResult
from piphen_ros.cerebellum.latch import home_folder
from piphen_ros.fleet import topics
from piphen_ros.nodes import actions, runtime, wiring
from piphen_ros.nodes.claim import Claim
from piphen_ros.nodes.convert import goals, transforms
from piphen_ros.nodes.convert.events import announced
from piphen_ros.nodes.convert.graphs import encode_graph
from piphen_ros.nodes.convert.markers import encode_markers
from piphen_ros.nodes.link import RosLink
from piphen_ros.nodes.porter import Porter
from piphen_ros.nodes.updates import GraphInlet, Pulse
from piphen_ros.planning.instructions.setting import Setting
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import BRAIN, GRAPH_PERIOD

VIEWER_PERIOD = 0.5
"""Markers and the fleet-wide transforms are published this often [s]."""
MAX_EXTRA_STEPS, MAX_EXTRA_TIME = 10, GRAPH_PERIOD / 2
"""News makes the brain step at once, until it has had so many steps or seconds in a period."""
JOURNAL = "brain.task"
_AT_ONCE = 1e-4


class BrainNode(Node):
    """Fuses the robots' updates, serves tasks, and sends the heartbeat that lets robots move."""

    def __init__(self) -> None:
        super().__init__(BRAIN)
        self._fleet = fleet = runtime.declare_fleet(self)
        self._first_task: Task | None = None
        if name := runtime.declare(self, "task", "", "A task to run once every robot is ready"):
            self._first_task = Task.find(name)
            self._first_task.check(fleet.room, name)
        incarnation = Claim(self, BRAIN, BRAIN).incarnation
        self._link, home = RosLink(self, fleet.robots), home_folder(simulated=not fleet.physical)
        probation = Probation(home, fleet.robots) if fleet.physical else None
        self._brain = Brain(fleet, self._link, probation, Journal(home / JOURNAL), incarnation)
        self._outcome: Future[TaskResult] | None = None
        self._extra_steps: list[float] = []
        self._task: Task | None = None
        self._last_result = ""

        self._pulse = Pulse(self)
        self._world = wiring.publisher(self, topics.WORLD)
        self._events = wiring.publisher(self, topics.EVENTS, BRAIN)
        self._markers = wiring.publisher(self, topics.MARKERS)
        self._tf = wiring.publisher(self, topics.FLEET_TF)
        self._diagnostics = wiring.publisher(self, topics.FLEET_DIAGNOSTICS)
        self._inbox = wiring.Inbox(self)
        self._inlet = GraphInlet(
            self, self._inbox, fleet, fleet.robots, self._brain.hear, stir=self._stir, steady=True
        )
        self._tasks = actions.Server(
            self,
            RunTask,
            topics.RUN_TASK,
            start=self._on_task,
            cancel=self._brain.cancel,
            encode=goals.encode_task_result,
        )
        self.create_service(Answer, topics.ANSWER, self._on_answer)
        self.create_service(Trigger, topics.SETTING, self._on_setting)
        Porter(self)
        self._timer = self.create_timer(GRAPH_PERIOD, self._tick)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._soon = self.create_timer(_AT_ONCE, self._react, clock=steady, autostart=False)
        self.create_timer(VIEWER_PERIOD, self._show)
        self.create_timer(wiring.DIAGNOSTICS_PERIOD, self._diagnose)

    def close(self) -> None:
        """Stop the robots, and leave the task to the next brain."""
        self._timer.cancel()
        self._soon.cancel()
        self._brain.close()
        self._pulse.amend(self._brain.heartbeat)
        self._link.close()

    def _stir(self) -> None:
        """Step once the updates that are already waiting are in."""
        spent = len(self._extra_steps) >= MAX_EXTRA_STEPS or sum(self._extra_steps) > MAX_EXTRA_TIME
        if self._soon.is_canceled() and not (spent or self._timer.is_canceled()):
            self._soon.reset()

    def _react(self) -> None:
        self._soon.cancel()
        began = time.monotonic()
        self._brain.step(runtime.now(self))
        self._pulse.amend(self._brain.heartbeat)
        self._extra_steps.append(time.monotonic() - began)

    def _on_task(self, goal: RunTask.Goal) -> Future[TaskResult]:
        try:
            if goal.resume:
                outcome = self._brain.resume(goal.id)
            else:
                task = goals.decode_task(goal)
                outcome = self._brain.run(task, guided=goal.guided, attended=True, task_id=goal.id)
        except PiphenError as error:
            return actions.resolved(TaskResult(False, str(error)))
        self._announce()
        return outcome

    def _on_answer(self, request: Answer.Request, response: Answer.Response) -> Answer.Response:
        response.accepted = self._brain.answer(request.question_id, yes=request.yes)
        return response

    def _on_setting(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        setting = Setting.of(self._fleet, self._brain.team.world.objects, looked=self._brain.looked)
        response.success, response.message = True, setting.to_json()
        return response

    def _announce(self) -> None:
        """Log and publish a task that has begun or been resumed, and later its end."""
        running, log = self._brain.running, self.get_logger()
        if running is None or running[1] is self._outcome:
            return
        task, outcome = running
        self._first_task, self._task, self._outcome = None, task, outcome
        log.info(f"task {task.name!r} started")

        def ended(_: object) -> None:
            self._last_result = f"{task.name}: {outcome.result().message}"
            log.info(f"task ended: {outcome.result().message}")

        outcome.add_done_callback(ended)
        announced(self._events.publish, task, outcome)

    def _tick(self) -> None:
        self._extra_steps.clear()
        self._inlet.refresh()
        self._link.check()
        now = runtime.now(self)
        world, progress = self._brain.step(now), self._brain.progress
        self._announce()
        self._pulse.beat(self._brain.heartbeat, briefing(self._task, progress))
        if wiring.watched(self._world):
            self._world.publish(encode_graph(world))
        if progress:
            self._tasks.tell(goals.encode_progress(progress), now)
        if self._first_task and not any(map(self._brain.team.trouble, self._fleet.robots)):
            if self._brain.has_begun(task := self._first_task):
                self.get_logger().warning(
                    f"task {task.name!r} is not started again, since these robots were given it "
                    "before; use `piphen task`"
                )
            else:
                self._brain.run(task)
            self._first_task = None

    def _show(self) -> None:
        world = self._brain.team.world
        if wiring.watched(self._markers):
            graphs = self._brain.team.graphs
            self._markers.publish(encode_markers(world, graphs, self._fleet, self._task))
        if wiring.watched(self._tf):
            tree = []
            for state in world.robots:
                name, model = state.name, self._fleet.robots[state.name].model
                # An outside localiser owns the way from the map, and a frame has only one parent.
                if self._fleet.robots[name].localisation != "external":
                    tree += transforms.base_transforms(name, state.pose, None, world.stamp)
                tree += transforms.joint_transforms(name, model, state.joints, world.stamp)
                tree += transforms.fixed_transforms(name, model, world.stamp)
            self._tf.publish(TFMessage(transforms=tree))

    def _diagnose(self) -> None:
        team, statuses = self._brain.team, [self._inbox.report(f"{BRAIN}: inputs")]
        if wiring.watched(self._diagnostics):
            for robot in self._fleet.robots:
                values = {"skill": team.graphs[robot].intent.skill} if robot in team.graphs else {}
                statuses.append(wiring.status(f"{robot}: health", team.trouble(robot), "", values))
            self._diagnostics.publish(wiring.diagnostics(team.now, *statuses, self._task_status()))

    def _task_status(self) -> DiagnosticStatus:
        values, question = {"last": self._last_result}, ""
        if self._task and (progress := self._brain.progress):
            values = {"running": f"{self._task.name}: {progress.done} of {progress.subtasks} done"}
            question = progress.question.text if progress.question else ""
        elif task := self._brain.interrupted:
            values = {"last": f"{task.name}: interrupted by a restart; {RESUME}"}
        return wiring.status(f"{BRAIN}: task", "", question, values)


def main() -> int:
    """Run the node."""
    # Each call into ROS hands the interpreter to a running planner, by default for 5 ms.
    sys.setswitchinterval(5e-4)
    return runtime.run(BrainNode)


if __name__ == "__main__":
    sys.exit(main())
