"""What an owner asks of robots directly, with no brain between. Methods import what they need."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from std_srvs.srv import Trigger

from piphen.srv import Arm
from piphen_ros.fleet import topics
from piphen_ros.fleet.network import ROLL_CALL
from piphen_ros.nodes import wiring
from piphen_ros.nodes.client import DISCOVERY_PATIENCE, Client
from piphen_ros.nodes.stopping import robots_seen
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.skills import Code, SkillRequest, SkillResult

_SILENCE = 10.0
"""A skill has failed once its robot has sent no feedback for this long [s]."""


class Reply(NamedTuple):
    """What one robot made of a request."""

    robot: str
    success: bool
    message: str


class Console(Client):
    """A client that arms, releases and moves robots."""

    def find(self, names: Sequence[str] = (), *, strays: bool = False) -> list[str]:
        """The named robots once they are in sight, or with no names all that come into sight.

        With `strays`, the search goes on for robots that the brain does not know.

        Raises:
            PiphenError: If one is missing, or a simulated robot may be mistaken for another.
        """
        seen = partial(robots_seen, self.node)
        if strays and not names:
            self.wait(lambda: False, ROLL_CALL)
        elif not names:
            self.muster(seen)
        if not self.wait(lambda: seen() and {*names} <= {*seen()}, DISCOVERY_PATIENCE):
            missing = ", ".join(f"{name!r:.40}" for name in names if name not in seen())
            sight = f"only {', '.join(seen())}, and not {missing}" if seen() else "no robot"
            raise PiphenError(
                f"found {sight}; start it with `piphen up FLEET.yaml`, "
                "and use the same ROS_DOMAIN_ID here"
            )
        robots = list(dict.fromkeys(names or seen()))
        twins = [name for name in robots if seen().count(name) > 1]
        if twins and self.node.count_publishers(topics.CLOCK.name):
            raise PiphenError(
                f"a simulator runs, and two robots are called {twins[0]}; give the simulation "
                "another ROS_DOMAIN_ID, or wait 20 s if a cerebellum was just killed"
            )
        return robots

    def arm(self, robot: str, *, armed: bool = True, full_speed: bool = False) -> Reply:
        """Give a robot leave to move, or take it away."""
        return self._ask(robot, Arm, topics.ARM, armed=armed, full_speed=full_speed)

    def release(self, robot: str) -> Reply:
        """Release a robot's emergency stop."""
        return self._ask(robot, Trigger, topics.RELEASE)

    def angles(self, robot: str) -> dict[str, float]:
        """What a robot's encoders read now, by joint [rad]."""
        from piphen_ros.nodes.convert import body

        states: list[Any] = []
        listener = wiring.subscription(self.node, topics.JOINT_STATES, robot, states.append)
        try:
            if not self.wait(lambda: states, DISCOVERY_PATIENCE):
                raise PiphenError(f"{listener.topic_name} is silent; run `piphen doctor`")
        finally:
            self.node.destroy_subscription(listener)
        return body.by_joint("position", states[-1].name, states[-1].position, states[-1].name)

    def perform(self, robot: str, request: SkillRequest) -> SkillResult:
        """Run a skill to its end. Whatever interrupts the wait, such as Ctrl-C, cancels it."""
        from rclpy.action import ActionClient

        from piphen.action import RunSkill
        from piphen_ros.nodes.actions import Call
        from piphen_ros.nodes.convert.goals import decode_skill_result, encode_request

        client = ActionClient(self.node, RunSkill, topics.RUN_SKILL.format(robot=robot))
        self.wait(client.server_is_ready, DISCOVERY_PATIENCE)
        call = Call(
            client,
            encode_request(request),
            decode=decode_skill_result,
            failure=lambda why: SkillResult(Code.STOPPED, f"its cerebellum {why}"),
            clock=time.monotonic,
            patience=_SILENCE,
        )
        try:
            while not self.wait(call.outcome.done, 0.2):
                call.check()
        finally:
            call.cancel()
            self.wait(call.outcome.done, 3.0)
            client.destroy()
        return call.outcome.result()

    def each(self, robots: Iterable[str], request: SkillRequest) -> Iterable[Reply]:
        """Run a skill on one robot after another, so that the owner can watch each."""
        for robot in robots:
            result = self.perform(robot, request)
            yield Reply(robot, result.success, result.message)

    def _ask(self, robot: str, kind: Any, service: str, **fields: object) -> Reply:
        try:
            response = self.call(kind, service.format(robot=robot), **fields)
        except PiphenError as error:  # The other robots are still asked.
            return Reply(robot, False, str(error))
        return Reply(robot, response.success, response.message)
