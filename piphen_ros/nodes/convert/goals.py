"""The goals, feedback and results of the two actions."""

from collections.abc import Collection

from piphen import msg
from piphen.action import RunSkill, RunTask
from piphen_ros.brain.dialogue import Question
from piphen_ros.brain.progress import Progress, TaskResult
from piphen_ros.nodes.convert import basics
from piphen_ros.nodes.convert.body import by_joint
from piphen_ros.planning.task import Task, shipped_tasks
from piphen_ros.scene.authority import Order, Whereabouts
from piphen_ros.scene.errors import BadMessage, UnknownName
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.skills import Code, SkillRequest, SkillResult

_VERBATIM = ("skill", "object_id", "label", "color", "arm", "token", "supervised", "watched")


def encode_request(request: SkillRequest) -> RunSkill.Goal:
    """A goal for one robot."""
    fields = {name: getattr(request, name) for name in _VERBATIM}
    goal = RunSkill.Goal(yaw=float(request.yaw), partners=list(request.partners), **fields)
    goal.joint_names = [name for name, _ in request.joints]
    goal.joint_positions = [float(angle) for _, angle in request.joints]
    basics.set_vector(goal.position, request.position)
    if order := request.order:
        goal.brain, goal.order = order.brain, order.number
        goal.teammates = [
            msg.RobotPlace(name=name, x=float(x), y=float(y), yaw=float(yaw), slack=float(slack))
            for name, (x, y, yaw), slack in order.teammates
        ]
    return goal


def decode_request(goal: RunSkill.Goal, robots: Collection[str]) -> SkillRequest:
    """A goal whose partners are all among `robots`."""
    if unknown := [name for name in goal.partners if name not in robots]:
        raise BadMessage(str(UnknownName("partner", unknown[0], robots)))
    joints = by_joint("joint_positions", goal.joint_names, goal.joint_positions, goal.joint_names)
    return SkillRequest(
        position=basics.decode_vector("position", goal.position),
        yaw=basics.finite("yaw", [goal.yaw])[0],
        partners=tuple(goal.partners),
        joints=tuple(joints.items()),
        order=_decode_order(goal, robots) if goal.order else None,
        **{name: getattr(goal, name) for name in _VERBATIM},
    )


def _decode_order(goal: RunSkill.Goal, robots: Collection[str]) -> Order:
    basics.at_most("teammates", goal.teammates, len(robots))
    places = []
    for mate in goal.teammates:
        x, y, yaw, slack = basics.finite("teammates", [mate.x, mate.y, mate.yaw, mate.slack])
        places.append(Whereabouts(mate.name, Pose2(x, y, yaw), max(slack, 0.0)))
    return Order(goal.brain, goal.order, tuple(places))


def encode_skill_result(result: SkillResult) -> RunSkill.Result:
    """How a skill ended."""
    return RunSkill.Result(success=result.success, code=result.code.value, message=result.message)


def decode_skill_result(message: RunSkill.Result) -> SkillResult:
    """How a skill ended. A code that we do not know counts as a crash."""
    try:
        return SkillResult(Code(message.code), message.message)
    except ValueError:
        return SkillResult(Code.CRASHED, f"unknown code {message.code!r:.40}: {message.message}")


def encode_task(task: Task, *, guided: bool = False) -> RunTask.Goal:
    """A task as JSON, which is also YAML."""
    return RunTask.Goal(task=task.model_dump_json(), guided=guided)


def decode_task(goal: RunTask.Goal) -> Task:
    """A shipped task, or the text of one. The goal can never name a file on this machine."""
    if goal.task in shipped_tasks():
        return Task.find(goal.task)
    if ":" not in goal.task:
        choices = ", ".join(shipped_tasks())
        raise BadMessage(f"unknown task {goal.task!r:.80}; send a task file's text, or: {choices}")
    return Task.parse(goal.task, "task")


def encode_progress(progress: Progress) -> RunTask.Feedback:
    """How far a task has come."""
    question = progress.question or Question(0, "")
    return RunTask.Feedback(
        subtasks_done=progress.done,
        subtasks=progress.subtasks,
        activities=list(progress.activities),
        question=question.text,
        question_id=question.id,
    )


def decode_progress(message: RunTask.Feedback) -> Progress:
    """How far a task has come."""
    question = Question(message.question_id, message.question) if message.question else None
    return Progress(message.subtasks_done, message.subtasks, tuple(message.activities), question)


def encode_task_result(result: TaskResult) -> RunTask.Result:
    """How a task ended."""
    return RunTask.Result(
        success=result.success,
        message=result.message,
        subtasks_done=result.done,
        subtasks=result.subtasks,
        failures=list(result.failures),
        suspended=result.suspended,
    )


def decode_task_result(message: RunTask.Result) -> TaskResult:
    """How a task ended."""
    counts = message.subtasks_done, message.subtasks
    failures = tuple(message.failures)
    return TaskResult(message.success, message.message, *counts, failures, message.suspended)
