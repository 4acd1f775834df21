"""The brain's side of one robot: a script that reserves space, sends skills and checks results."""

import math

from piphen_ros.brain.agenda import Agenda
from piphen_ros.brain.escort import EXCUSES, Script, navigation, spelled
from piphen_ros.brain.handovers import arrange, hand_over
from piphen_ros.brain.jobs import Job
from piphen_ros.brain.reflex import Reflex
from piphen_ros.brain.squad import Squad
from piphen_ros.brain.team import Team
from piphen_ros.brain.traffic import Traffic, space_at
from piphen_ros.control.stations import is_clear
from piphen_ros.planning.allocation import PLACE_SECONDS, SPEED
from piphen_ros.planning.survey import Survey, Viewpoint
from piphen_ros.scene.matching import same_place
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.skills import Code, SkillFailed, SkillRequest

_PLACE_TRIES = 3


class Worker:
    """Keeps one robot busy.

    Attributes:
        activity: What it is doing, for the user; empty when it has nothing to do.
        looking: Whether it is out at a viewpoint.
        moves: How many objects it has put down, pushed or handed over.
    """

    def __init__(
        self, name: str, team: Team, agenda: Agenda, traffic: Traffic, survey: Survey, squad: Squad
    ) -> None:
        self._name, self._team, self._agenda = name, team, agenda
        self._traffic, self._survey, self._squad = traffic, survey, squad
        self._escort = squad.escorts[name]
        self._base = self._escort.base
        self._arm, self._tries = "", 0
        self._failed_at: SceneObject | None = None
        self.activity, self.looking, self.moves = "", False, 0

    @property
    def _pose(self) -> Pose2:
        return self._escort.pose

    def _next_view(self) -> Viewpoint | None:
        """The nearest that is left, apart from those that only teammates can get to."""
        pending = self._survey.pending
        if not pending or self._name not in (scouts := self._team.scouts()):
            return None
        views = sorted(pending, key=lambda view: math.dist(view.edge[:2], self._pose[:2]))
        return next((v for v in views if self._name in (self._visitors(v, scouts) or scouts)), None)

    def _visitors(self, view: Viewpoint, robots: list[str]) -> list[str]:
        stand = view.pose(self._base)[:2]
        return [robot for robot in robots if self._team.has_way(robot, stand)]

    def work(self) -> Script[None]:
        """Run until dropped. A failure ends one job, and the agenda decides what follows."""
        name, agenda = self._name, self._agenda
        while True:
            self.activity, self.looking = "", False
            self._traffic.stand(name)
            try:
                if self._team.trouble(name) or name in self._team.away:
                    yield
                elif name in agenda.errands:
                    yield from self._go_on()
                elif held := self._team.held_by(name):
                    yield from self._put_down(held)
                elif self._squad.wants(name):
                    yield from self._serve()
                elif view := self._next_view():
                    yield from self._look_around(view)
                elif not self._survey.pending and (job := agenda.take(name)):
                    yield from self._push(job) if job.skill == "push" else self._carry(job)
                elif self._traffic.in_the_way(name) or (
                    agenda.spare(name) and self._traffic.sends_off(name)
                ):
                    yield from self._give_way()
                else:
                    yield
            except SkillFailed as failure:
                if name in agenda.jobs:
                    self._give_up(failure)
                self._escort.stops += failure.code is Code.STOPPED
                yield

    def _excused(self, failure: SkillFailed) -> bool:
        return failure.code is Code.STOPPED and self._escort.stops < EXCUSES

    def _give_up(self, failure: SkillFailed) -> None:
        if self._excused(failure):
            self._agenda.interrupt(self._name)
        elif failure.code is Code.BLOCKED and self._team.away:
            self._agenda.postpone(self._name)
        else:
            self._agenda.finish(self._name, failure)
            return
        self._tries = max(self._tries - 1, 0)

    def _go_on(self) -> Script[None]:
        """After an interruption, deliver what is in the hand, or else take the hand away."""
        team, held = self._team, self._team.held_by(self._name)
        if job := self._agenda.go_on(self._name, held):
            yield from self._deliver(job)
        elif not held and not is_clear(team.fleet.room, self._base, self._pose):
            self.activity = "step back"
            yield from self._give_way()

    def _serve(self) -> Script[None]:
        """Leave the robot to a team skill."""
        while self._squad.wants(self._name):
            self._squad.report(self._name)
            self.activity = self._squad.activity
            yield

    def _look_around(self, view: Viewpoint) -> Script[None]:
        """Take a viewpoint, unless an idle teammate is nearer to it."""
        team, pending = self._team, self._survey.pending
        rivals = self._visitors(view, team.scouts()) or [self._name]
        if self._name != min(rivals, key=lambda r: math.dist(view.edge[:2], team.pose(r)[:2])):
            yield  # One step's head start is all that the nearer robot needs.
            if view not in pending:
                return
        pending.remove(view)
        self.activity, self.looking = "look around", True
        pose, seen = view.pose(self._base), False
        try:
            if team.has_way(self._name, pose[:2]):
                yield from self._escort.reserve(space_at(self._base, pose))
                yield from self._escort.preview(pose, f"look over the {view.surface}")
                yield from self._escort.run(navigation(pose))
                for point in view.points:
                    yield from self._escort.run(SkillRequest("look", point))
                seen = True
        except SkillFailed as failure:
            if self._excused(failure):
                pending.append(view)
            else:
                self._survey.report(view, seen=False)
            raise
        self._survey.report(view, seen=seen)

    def _carry(self, job: Job) -> Script[None]:
        item, stations = job.item, self._team.stations(self._name, job.item)
        arms = [side for side in stations if side in self._team.stations(self._name, job.target)]
        skill = "pick_laden" if job.contents else "pick"
        if meeting := job.meeting:
            arms, skill = [arm for arm in stations if arm == meeting.arms[self._name]], meeting.pick
        if not arms:
            raise SkillFailed(Code.UNREACHABLE, "out of reach")
        self._arm = min(arms, key=lambda side: math.dist(stations[side].pose[:2], self._pose[:2]))
        self.activity, self._tries = f"pick {item.name}", 0
        yield from self._escort.reserve(stations[self._arm].space)
        what = f"{item.name} and its contents" if job.contents else item.name
        step = f"pick up the {what} at {spelled(item.position)} with its {self._arm} arm"
        goal = f"{step}, to take it to {spelled(job.target.position)}"
        yield from self._escort.preview(stations[self._arm].pose, goal)
        request = SkillRequest(skill, item.position, 0, "", item.label, item.color, self._arm)
        reflex = Reflex(self._team, self._traffic, self._name, job, request)
        # A yes is for one place.
        yield from self._escort.run(request, None if self._escort.guide else reflex)
        yield from self._deliver(job)

    def _push(self, job: Job) -> Script[None]:
        item, team = job.item, self._team
        lanes = team.lanes(self._name, job.move)
        if not lanes:
            raise SkillFailed(Code.UNREACHABLE, "out of reach")
        arm, self.activity = next(iter(lanes)), f"push {item.name}"
        yield from self._escort.reserve(lanes[arm])
        way = f"from {spelled(item.position)} to {spelled(job.target.position)}"
        yield from self._escort.preview(lanes[arm].pose, f"send the {item.name} sliding {way}")
        # The robot knows the object by its own id, or else by a teammate's.
        graphs = team.graphs[self._name], *team.graphs.values()
        ids = (o.id for graph in graphs for o in graph.resting if same_place(o, item))
        what = next(ids, ""), item.label, item.color
        self._agenda.pushes.begin(self._name, job.target.position[:2])
        yield  # The journal has it before the robot does.
        yield from self._escort.run(SkillRequest("push", job.target.position, 0, *what, arm))
        self._agenda.finish(self._name)
        self.moves += 1

    def _put_down(self, item: SceneObject) -> Script[None]:
        """Get rid of an object whose delivery failed, or that was in the hand from the start."""
        job = None
        if self._tries <= _PLACE_TRIES:
            job = self._agenda.set_aside(self._name, item, self._failed_at)
        if job is None:
            yield from self._give_way() if self._traffic.in_the_way(self._name) else [None]
            return
        yield from self._deliver(job)

    def _deliver(self, job: Job) -> Script[None]:
        """Bring what the robot holds to its target, or else to a teammate who can."""
        team, name = self._team, self._name
        self._tries += 1
        if not team.gets_to(name, job.target):
            self.activity = f"hand over {job.item.name}"
            meeting = yield from arrange(team, name, job)
            if meeting.spot is None:
                yield from hand_over(team, self._agenda, self._squad, meeting)
                self._agenda.finish(name)
                self.moves, self._tries = self.moves + 1, 0
                return
            self._agenda.divert(name, meeting.spot)
        yield from self._place(job)

    def _place(self, job: Job) -> Script[None]:
        agenda, target = self._agenda, job.target
        self.activity, self._failed_at = f"{job.skill} {target.name}", target
        stations = self._team.stations(self._name, target)
        station = stations.get(self._arm) or next(iter(stations.values()))
        drive = self._team.floor.distances([self._pose[:2], station.pose[:2]])[0, 1]
        job.due = self._team.now + min(drive, 100.0) / SPEED + PLACE_SECONDS

        def cleared() -> bool:
            """Only an object that a teammate is on its way to fetch is worth waiting for."""
            fetched = {other.item.id for other in agenda.jobs.values()}
            obstacles = job.obstacles(self._team.world.resting)
            if staying := [item for item in obstacles if item.id not in fetched]:
                raise SkillFailed(Code.BLOCKED, f"the {staying[0].name} is in the way")
            return not obstacles

        yield from self._escort.reserve(station.space, cleared)
        step = f"{job.skill} the {target.name} at {spelled(target.position)}"
        yield from self._escort.preview(station.pose, step)
        yield from self._escort.run(SkillRequest(job.skill, target.position, target.yaw))
        agenda.finish(self._name)
        self.moves += 1

    def _give_way(self) -> Script[None]:
        """Go and park, unless work turns up first."""
        if pose := self._traffic.step_aside(self._name, self._base, self._pose):
            yield from self._escort.preview(pose, "park there, out of a teammate's way")
            _, outcome = self._team.send(self._name, navigation(pose))
            while not (outcome.done() or self._needed()):
                yield
        yield

    def _needed(self) -> bool:
        name = self._name
        return bool(self._squad.wants(name) or self._next_view() or self._agenda.next_move(name))
