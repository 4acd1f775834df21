"""Look at a point."""

from piphen_ros.control.situation import Motion, Situation
from piphen_ros.control.skills.steps import observe, rendezvous
from piphen_ros.scene.skills import SkillRequest


def look(robot: Situation, request: SkillRequest) -> Motion[str]:
    """Turn the head to `request.position` and take in enough frames to confirm what is there."""
    yield from rendezvous(robot, request)
    robot.begin("look")
    began = yield from observe(robot, request.position, frames=2)
    return f"saw {sum(item.last_seen >= began for item in robot.tracker.objects)} objects"
