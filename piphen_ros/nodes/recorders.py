"""Starting and ending the robots' recordings from any machine."""

from collections.abc import Iterator, Sequence

from piphen.srv import Record
from piphen_ros.fleet import topics
from piphen_ros.nodes.client import DISCOVERY_PATIENCE, Client
from piphen_ros.scene.errors import PiphenError


def find_recorders(client: Client, wanted: Sequence[str] = ()) -> list[str]:
    """The robots that are wanted, or else all that have a recorder running.

    Raises:
        PiphenError: If there is none, or one that is wanted has none.
    """

    def found() -> list[str]:
        services = [name for name, _ in client.node.get_service_names_and_types()]
        robots = ((name, name.split("/")[1]) for name in services)
        return sorted(robot for name, robot in robots if name == topics.RECORD.format(robot=robot))

    if not client.wait(lambda: found() and set(wanted) <= set(found()), DISCOVERY_PATIENCE):
        missing = ", ".join(sorted(set(wanted) - set(found()))) or "any robot"
        raise PiphenError(
            f"no recorder runs on {missing}; start it with `piphen up FLEET.yaml`, "
            "and use the same ROS_DOMAIN_ID here"
        )
    if not wanted:
        client.muster(found)
    return list(dict.fromkeys(wanted)) or found()


def switch(
    client: Client, robots: Sequence[str], *, on: bool, name: str = ""
) -> Iterator[tuple[str, bool, str]]:
    """Start or end recordings. Yields each robot, whether it did so, and the path or the reason."""
    for robot in robots:
        try:
            answer = client.call(Record, topics.RECORD.format(robot=robot), on=on, name=name)
        except PiphenError as error:
            yield robot, False, str(error)
        else:
            yield robot, answer.success, answer.message
