"""The work that is left of a task, kept true to the world as the robots see it."""

from collections import Counter
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from piphen_ros.brain.dispatch import Dispatch
from piphen_ros.brain.jobs import Errand, Job, spot_aside
from piphen_ros.brain.pushes import Pushes
from piphen_ros.brain.setbacks import Setbacks
from piphen_ros.brain.team import Team
from piphen_ros.control.contents import contents_of, packed
from piphen_ros.planning.permissions import NOT_ALLOWED, Permissions
from piphen_ros.planning.rearrange import Move, Plan, make_plan
from piphen_ros.planning.spots import clash
from piphen_ros.planning.surprises import surprised
from piphen_ros.planning.task import Task
from piphen_ros.scene.matching import alike
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.skills import Code, SkillFailed


class Agenda:
    """Plans, hands out moves, and plans again whenever the world departs from the plan.

    Attributes:
        plan: The latest plan. It treats the jobs that were under way as done.
        jobs: What each robot is doing.
        errands: The jobs that were interrupted, until their robots are back.
        postponed: The ids of the objects that wait for a robot that is away.
        pushes: Those that must not be repeated.
        mislaid: Whether a robot has gone for an object and not found it.

    Raises:
        UnknownName: If a goal names a robot that is not in the fleet.
    """

    def __init__(self, team: Team, task: Task) -> None:
        for name in task.robots:
            team.fleet.robot(name)
        self._team, self._task = team, task
        self.plan = Plan((), ())
        self.jobs: dict[str, Job] = {}
        self._open: list[Move] = []
        self._expected: dict[str, SceneObject] | None = None
        self._planning: Future[Plan] | None = None
        self._dispatch = Dispatch(team)
        self._contents: dict[str, tuple[SceneObject, ...]] = {}
        """What was in each object when its latest job ended, by id."""
        self._relayed: set[str] = set()
        self._setbacks = Setbacks()
        self.errands: dict[str, Errand] = {}
        self.postponed: set[str] = set()
        self.pushes = Pushes(team, ())
        self._away = team.away
        self.mislaid = False
        payload = max(config.limits.payload for config in team.fleet.robots.values())
        self._permissions = Permissions(team.fleet.rules, payload)

    @property
    def exhausted(self) -> bool:
        """Whether an up-to-date plan finds nothing more to do."""
        return self._dispatch.queues is not None and not self.plan.moves and not self.jobs

    @property
    def done(self) -> int:
        """How many subtasks are finished."""
        waiting = {m.item.id for m in self._open} | {job.item.id for job in self.jobs.values()}
        waiting |= {errand.target.id for errand in self.errands.values()}
        subtasks = self.plan.subtasks
        return sum(bool(s.item and not s.problem and s.item.id not in waiting) for s in subtasks)

    def strangers(self) -> list[SceneObject]:
        """The unknown objects that the plan would move if the owner allowed it."""
        team, fleet = self._team, self._team.fleet
        pushed = (s.item for s in self.plan.subtasks if s.skill == "push")
        movable = {item.id for item in pushed if item}
        return [
            item
            for subtask in self.plan.subtasks
            if (item := subtask.culprit) and fleet.rules.unknown_objects == "ask"
            if self._permissions.against(fleet.room, item, team.world.resting) == NOT_ALLOWED
            if item.id in movable or team.reachable(item)
        ]

    def allow(self, item: SceneObject) -> None:
        """Let an unknown object be moved, for as long as it stays in the world."""
        self._grant(self._permissions.granted | {item.id})
        self._expected = None
        self._dispatch.clear()

    def update(self) -> None:
        """Bring the plan, and then the robots' queues, one step nearer to being current."""
        team, dispatch, setbacks = self._team, self._dispatch, self._setbacks
        dispatch.clock()
        if team.away != self._away:
            self._away = team.away
            if self.postponed:
                self.postponed, self._expected = set(), None
        if self._planning:
            if not self._planning.done():
                return
            self.plan, self._planning = self._planning.result(), None
            self._open = list(self.plan.moves)
            self._give_up_pushed()
        projected = self._projected()
        self._grant(self._permissions.granted.intersection(projected))  # Ids are used again.
        finished = bool(self.plan.moves) and not self._open and not self.jobs
        if finished or self._surprised(projected):
            self._plan_for(projected)
            return
        if dispatch.call_roll() and setbacks.forgive():  # A newcomer may have blocked the way.
            self._expected = None
        elif hopeless := dispatch.update(self._open, self.jobs, setbacks.failed):
            move, reason = hopeless
            setbacks.stuck[move.item.id], self._expected = reason, None

    def next_move(self, robot: str) -> Move | None:
        """The head of a robot's queue, if it can begin now."""
        queue = (self._dispatch.queues or {}).get(robot)
        if not queue or self._expected is None:
            return None
        move = queue[0]
        held_up = any(job.delays(move) for job in self.jobs.values())
        return None if held_up or any(m in self._open for m in move.after) else move

    def spare(self, robot: str) -> bool:
        """Whether a robot has no move to come, while several others are at work."""
        queues = self._dispatch.queues
        return queues is not None and not queues.get(robot) and len(self.jobs) > 1

    def take(self, robot: str) -> Job | None:
        """Begin the robot's next move, if it has one that can begin."""
        move, queues, world = self.next_move(robot), self._dispatch.queues, self._team.world
        if move is None or queues is None or self._expected is None:
            return None
        self._open.remove(queues[robot].pop(0))
        self._setbacks.moves[move.item.id] += 1
        item = next((o for o in world.objects if o.id == move.item.id), move.item)
        contents = packed(contents_of(item, world.resting), item) if move.laden else ()
        due = self._team.now + 25.0
        self.jobs[robot] = job = Job(item, move.target, due, move.skill, move.robots, contents)
        self._expected |= job.outcome
        if (meeting := self._dispatch.relays.get(move)) and meeting.spot:
            self.divert(robot, meeting.spot)
        else:
            job.meeting = meeting
        return job

    def divert(self, robot: str, spot: SceneObject) -> None:
        """Have a robot put its object where a teammate can fetch it, in place of its goal."""
        job, self._expected = self.jobs[robot], None
        job.target, job.skill = replace(spot, id=job.item.id), "place"
        self._relayed.add(job.item.id)

    def set_aside(self, robot: str, item: SceneObject, avoid: SceneObject | None) -> Job | None:
        """Find a robot somewhere free to put down what it holds, other than `avoid`."""
        others = [o for o in (*self._team.world.resting, *self._projected().values(), avoid) if o]
        others = [o for o in others if o.id != item.id or o is avoid]
        goals = [move.target for move in self._open if move.item.id != item.id]
        if (spot := spot_aside(self._team, robot, item, others, goals)) is None:
            return None
        self._relayed |= {item.id} & {s.item.id for s in self.plan.subtasks if s.item}
        return self._resume(robot, item, Errand(spot, "place", (), self._contents.get(item.id, ())))

    def go_on(self, robot: str, item: SceneObject | None) -> Job | None:
        """Close a robot's errand. It is a job again if the robot holds the object, `item`."""
        errand = self.errands.pop(robot)
        if item is None or errand.skill == "push" or not alike(item, errand.target):
            return None
        target = replace(errand.target, id=item.id)
        taken = any(clash(job.target, target, 0.0) for job in self.jobs.values())
        if taken or not self._team.reachable(target):
            return None
        return self._resume(robot, item, errand._replace(target=target))

    def finish(self, robot: str, failure: SkillFailed | None = None) -> None:
        """End a robot's job. An object that keeps failing, or will not stay put, is given up."""
        job = self._close(robot)
        item, setbacks = job.item, self._setbacks
        if failure:
            self.mislaid |= failure.code is Code.NOT_FOUND
            self.pushes.explain(job.target.position[:2], str(failure))
            refused = job.skill == "stack" and failure.code is Code.INVALID
            # What one robot has found too heavy, a stronger one may yet lift.
            strongest = self._team.fleet.robots[robot].limits.payload >= self._permissions.payload
            final = failure.code is Code.UNSTABLE or (failure.code is Code.FORBIDDEN and strongest)
            setbacks.fail(item.id, robot, failure, final=final or refused)
        setbacks.review(item.id)
        if failure or item.id in setbacks.stuck or job.skill != "place":
            self._expected = None

    def interrupt(self, robot: str) -> None:
        """End a job that an outage has cut short. It counts against neither object nor robot."""
        self.errands[robot] = self._excuse(robot).errand

    def postpone(self, robot: str) -> None:
        """End a job that a robot that is away may be blocking. It is tried again afterwards."""
        self.postponed.add(self._excuse(robot).item.id)

    def watch_pushes(self) -> None:
        """Learn which of the pushes that were ordered have touched their blocks."""
        self.pushes.update({job.target.position[:2] for job in self.jobs.values()})

    def _plan_for(self, projected: dict[str, SceneObject]) -> None:
        team, self._expected = self._team, projected
        self._dispatch.clear()
        waiting = dict.fromkeys(self.postponed, f"waiting for {', '.join(sorted(team.away))}")
        known = (list(projected.values()), team.reachable, waiting | self._setbacks.stuck)
        allowed = self._permissions, frozenset(self._relayed)
        self._planning = team.link.think(
            partial(make_plan, self._task, team.fleet.room, *known, *allowed)
        )

    def _resume(self, robot: str, item: SceneObject, errand: Errand) -> Job:
        """Give a robot the job of putting down what it holds."""
        self.jobs[robot] = job = Job(item, errand.target, self._team.now + 15.0, *errand[1:])
        self._expected = None
        return job

    def _close(self, robot: str) -> Job:
        job = self.jobs.pop(robot)
        self._contents[job.item.id] = job.contents
        self._dispatch.clear()
        return job

    def _excuse(self, robot: str) -> Job:
        job = self._close(robot)
        self._setbacks.moves -= Counter([job.item.id])
        self._expected = None
        return job

    def _grant(self, ids: frozenset[str]) -> None:
        self._permissions = replace(self._permissions, granted=ids)

    def _give_up_pushed(self) -> None:
        """Pass over pushes that have been made, and wait to hear of those that may have been."""
        for move in self._open:
            if move.skill == "push" and (
                push := self.pushes.by_target.get(move.target.position[:2])
            ):
                self._expected = None
                if push.outcome:
                    self._setbacks.stuck[move.item.id] = push.outcome
                elif push.robot in self._team.away:
                    self.postponed.add(move.item.id)

    def _projected(self) -> dict[str, SceneObject]:
        """The world as it will be when the jobs under way are done."""
        projected = {item.id: item for item in self._team.world.resting}
        for job in self.jobs.values():
            projected |= job.outcome
        return projected

    def _surprised(self, projected: dict[str, SceneObject]) -> bool:
        expected, room = self._expected, self._team.fleet.room
        return expected is None or surprised(self._task, room, self.plan, expected, projected)
