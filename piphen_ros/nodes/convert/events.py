"""Goals and results as lines of JSON. Actions carry them where no recorder can listen."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from pydantic import TypeAdapter
from std_msgs.msg import String

from piphen_ros.brain.progress import TaskResult
from piphen_ros.fleet.limits import Limits
from piphen_ros.nodes.convert import basics
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import BadMessage
from piphen_ros.scene.skills import SkillRequest, SkillResult

KEYS: dict[type, str] = {
    Limits: "limits",
    SkillRequest: "skill",
    SkillResult: "skill_result",
    Task: "task",
    TaskResult: "task_result",
}
_ADAPTERS: dict[str, TypeAdapter[Any]] = {key: TypeAdapter(kind) for kind, key in KEYS.items()}


def encode_event(value: object) -> String:
    """A goal, a result or the limits at which a skill will run, under the key of its kind."""
    key = KEYS[type(value)]
    return String(data=json.dumps({key: _ADAPTERS[key].dump_python(value, mode="json")}))


def decode_event(message: String) -> object:
    """A value of one of the types in KEYS."""
    try:
        ((key, fields),) = json.loads(message.data).items()
        value = _ADAPTERS[key].validate_python(fields)
    except (AttributeError, KeyError, ValueError, RecursionError) as error:
        raise BadMessage(f"data is no event; send one of {', '.join(_ADAPTERS)}") from error
    if isinstance(value, SkillRequest):
        basics.finite("skill", [*value.position, value.yaw, *dict(value.joints).values()])
    return value


def announced[T](
    publish: Callable[[String], object], goal: object, outcome: Future[T]
) -> Future[T]:
    """Publish a goal that has just begun, and its outcome once there is one."""
    publish(encode_event(goal))
    outcome.add_done_callback(lambda _: publish(encode_event(outcome.result())))
    return outcome
