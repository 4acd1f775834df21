"""Team skills: borrowing robots from their own scripts, and running one skill on them in step."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from piphen_ros.brain.escort import SPACE_PATIENCE, Escort, Script, check
from piphen_ros.brain.team import Team
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest


class Squad:
    """The robots of one team skill at a time.

    A team skill keeps no state in the brain. After a failure, an outage or a restart it is started
    again with a new token, from the world as it then is.

    Attributes:
        escorts: Every robot's.
        activity: What the members are doing, for the user.
    """

    def __init__(self, team: Team, escorts: Mapping[str, Escort]) -> None:
        self._team, self.escorts = team, escorts
        self._members: set[str] = set()
        self._present: set[str] = set()
        self.activity = ""

    def wants(self, robot: str) -> bool:
        """Whether a robot has been called."""
        return robot in self._members

    def report(self, robot: str) -> None:
        """Note that a robot's own script has left it to the squad, for as long as it is wanted."""
        self._present.add(robot)

    def lead[T](
        self, members: Collection[str], activity: str, script: Script[T], leader: str = ""
    ) -> Script[T]:
        """Call robots away from their work, and run a script once all are free.

        Args:
            members: The robots.
            activity: What they will be doing.
            script: It has them to itself.
            leader: The member whose own script this is part of, if there is one.
        """
        team = self._team
        while self._members:
            yield
        self._members, self._present, self.activity = set(members), {leader}, activity
        try:
            deadline = team.now + SPACE_PATIENCE
            while late := sorted(self._members - self._present):
                for name in members:
                    self.escorts[name].check_health()
                if (guide := self.escorts[late[0]].guide) and guide.waiting:
                    deadline = team.now + SPACE_PATIENCE
                if team.now > deadline:
                    raise SkillFailed(Code.BLOCKED, f"{listed(late)} did not become free")
                yield
            return (yield from script)
        finally:
            self._members = set()

    def abreast(self, scripts: Mapping[str, Script[None]]) -> Script[None]:
        """Run a script for each of several robots. When one fails, the others are stopped."""
        running = dict(scripts)
        while running:
            for name, script in list(running.items()):
                try:
                    next(script)
                except StopIteration:
                    del running[name]
                except SkillFailed:
                    for other in running:
                        self._team.cancel(other)
                    raise
            yield

    def perform(
        self,
        requests: Mapping[str, SkillRequest],
        *,
        bound: bool = True,
        until: Callable[[], bool] = lambda: False,
    ) -> Script[None]:
        """Start a skill on several robots in the same step, and follow it to its end.

        Args:
            requests: Each robot's, without partners or token.
            bound: Whether each needs all the others, so that one's failure stops the rest.
                If not, it is enough that one succeeds.
            until: Once this is true, all are stopped, and the skill counts as done.
        """
        team, names = self._team, sorted(requests)
        for name in names:
            self.escorts[name].check_health()
        beat = team.heartbeat
        token = f"{beat.incarnation}/{sum(beat.orders)}"  # Every order raises the sum.
        orders = {}
        for name in names:
            partners = tuple(other for other in names if other != name)
            orders[name] = team.send(name, replace(requests[name], partners=partners, token=token))
        outcomes = [outcome for _, outcome in orders.values()]
        while True:
            ended = [outcome for outcome in outcomes if outcome.done()]
            failed = [outcome for outcome in ended if not outcome.result().success]
            if (satisfied := until()) or len(ended) == len(outcomes) or (bound and failed):
                break
            yield
        for name, (_, outcome) in orders.items():
            if not outcome.done():
                team.cancel(name)
        for name, (number, _) in orders.items():
            yield from self.escorts[name].catch_up(number)
        if failed and not satisfied and (bound or len(failed) == len(outcomes)):
            # One that was only stopped may have heard of another's failure, which is the cause.
            check(min(failed, key=lambda outcome: outcome.result().code is Code.STOPPED))


def listed(names: Iterable[str]) -> str:
    """Such as "robot1, robot2 and robot3"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
