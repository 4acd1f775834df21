"""A robot's tally, as a line of its diagnostics."""

from diagnostic_msgs.msg import DiagnosticArray

from piphen_ros.cerebellum.tally import Tally

CONTROL = "{robot}: control"
"""The name of the status that holds it."""
_COUNTS = {"skills": "skills", "teacher_skills": "skills with the teacher", "steps": "skill steps"}
_GROUPS = {"guard": "guard: ", "interventions": "stepped in: "}


def encode_tally(tally: Tally) -> dict[str, int]:
    """The status's values."""
    values = {key: getattr(tally, field) for field, key in _COUNTS.items()}
    for field, prefix in _GROUPS.items():
        values |= {prefix + name: count for name, count in getattr(tally, field).items()}
    return values


def decode_tally(message: DiagnosticArray, robot: str) -> Tally | None:
    """The tally in a robot's diagnostics, or None if they come from another of its nodes."""
    status = next((s for s in message.status if s.name == CONTROL.format(robot=robot)), None)
    if status is None:
        return None
    values = {pair.key: pair.value for pair in status.values}
    groups = {
        field: {key.removeprefix(prefix): n for key, n in values.items() if key.startswith(prefix)}
        for field, prefix in _GROUPS.items()
    }
    return Tally.model_validate({field: values[key] for field, key in _COUNTS.items()} | groups)
