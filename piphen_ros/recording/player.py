"""Acting out a recording's events on a crew, one control period at a time."""

from collections.abc import Sequence
from dataclasses import replace

from piphen_ros.brain.progress import TaskResult
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.limits import Limits
from piphen_ros.planning.task import Task
from piphen_ros.recording.comparison import Comparison
from piphen_ros.recording.tape import Event
from piphen_ros.scene.graph import BRAIN, DISARMED, SemanticGraph
from piphen_ros.scene.matching import match
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.signals import (
    Command,
    Frame,
    JointReading,
    Odometry,
    ServoHealth,
    Sighting,
)
from piphen_ros.scene.skills import Code, SkillRequest, SkillResult
from piphen_ros.simulation.crew import Crew

_READINGS = JointReading, Odometry, ServoHealth
_GOALS = Limits, SkillRequest, SkillResult, Task, TaskResult
KINDS = frozenset({*_READINGS, *_GOALS, Pose2, Sighting, Command, SemanticGraph})
"""What it takes from a recording, besides frames."""
_JOINING = 25
"""A robot waits this long for its first graph, which says where it is [control periods]."""


class Player:
    """Hands each event to the crew, or to the comparison.

    Args:
        crew: The robots that run again.
        recorded: The fleet that made the recording.
        images: Whether frames are perceived again. If not, the recorded sightings are used.
        replan: Whether the brain runs the recorded tasks. If not, its recorded goals are sent.
    """

    def __init__(self, crew: Crew, recorded: Fleet, *, images: bool, replan: bool) -> None:
        self._images = images
        self._crew, self._recorded, self._replan = crew, recorded.robots, replan
        self.comparison = Comparison()
        self._graphs: dict[str, SemanticGraph] = {}
        self._periods_felt = dict.fromkeys(crew.robots, 0)

    def step(self, now: float, events: Sequence[Event]) -> None:
        """One control period: inputs, the step itself, and then what followed it."""
        crew, frames = self._crew, {}
        self._sense(now, events)
        for _, name, value in events:
            if name in self._graphs or self._periods_felt.get(name, 0) > _JOINING:
                if isinstance(value, Frame):
                    frames[name] = value
                elif isinstance(value, Sighting):
                    self.comparison.sightings[name] += 1
                    if not self._images:
                        crew.sight(now, name, value)
        commands = crew.advance(now, frames)
        self.comparison.note_step(now, frames)
        for _, name, value in events:
            if isinstance(value, _GOALS):
                self._direct(name, value)
            elif isinstance(value, Command) and crew.robots[name].runner.started:
                self.comparison.note_commands(name, value, commands[name])
            elif isinstance(value, SemanticGraph):
                self._share(now, value)

    def _sense(self, now: float, events: Sequence[Event]) -> None:
        robots = self._crew.robots
        for _, name, value in events:
            if isinstance(value, _READINGS):
                self._crew.sense(now, name, value)
            elif isinstance(value, Pose2):
                robots[name].relocate(value, now)
        for name, cerebellum in robots.items():
            self._periods_felt[name] += bool(cerebellum.robot.joints.positions)
        for _, name, value in events:
            if isinstance(value, SemanticGraph) and name in robots:
                if name not in self._graphs and self._periods_felt[name] <= _JOINING:
                    self._join(name, value)
                self._graphs[name] = value
                self._arm_alike(name, value.robots[0].fault)

    def _share(self, now: float, recorded: SemanticGraph) -> None:
        """A graph of those who run here is compared. Any other is news to them."""
        crew, name = self._crew, recorded.source
        if name == BRAIN:
            self.comparison.note_graphs(recorded, crew.brain.team.world)
        elif name in crew.robots:
            sent = crew.channels[name].offered
            fresh = sent if sent and sent.stamp == now else crew.robots[name].graph()
            self.comparison.note_graphs(recorded, fresh)
        else:
            crew.hear(now, recorded)

    def _direct(self, name: str, value: object) -> None:
        crew = self._crew
        match value:
            case Limits():
                crew.robots[name].arm(full_speed=value == self._recorded[name].limits)
            case SkillRequest() if not (self._replan and value.supervised):
                self._send(name, value)
            case SkillResult() if not self._replan:
                self.comparison.note_result(name, value)
                if value.code in {Code.CANCELLED, Code.STOPPED}:  # By what was not recorded.
                    crew.robots[name].runner.end(value.code, value.message)
            case Task() if self._replan:
                crew.brain.cancel("the next task began")
                crew.begin(value)
            case TaskResult() if self._replan and not value.success:
                crew.brain.cancel("the recorded task had failed by now")

    def _join(self, name: str, graph: SemanticGraph) -> None:
        """A recording may begin at any moment, so take over what the robot then believed."""
        cerebellum, state = self._crew.robots[name], graph.robots[0]
        robot, localiser = cerebellum.robot, cerebellum.localiser
        localiser.odom_in_map, robot.pose = state.pose @ robot.odometry.pose.inverse(), state.pose
        localiser.lost &= bool(state.fault)
        if self._crew.brain.team.fleet.robots[name].detector == self._recorded[name].detector:
            for item in graph.resting:  # Another detector has to find them for itself.
                robot.tracker.put(replace(item, id=f"{item.id}r"))

    def _arm_alike(self, name: str, fault: str) -> None:
        """The owner's word was not recorded, but the graphs show what it was."""
        cerebellum = self._crew.robots[name]
        if fault == (DISARMED if cerebellum.arming.armed else ""):
            cerebellum.arm(armed=not fault)

    def _send(self, name: str, request: SkillRequest) -> None:
        """Objects are numbered as they are found, so one may have another id this time."""
        recorded = self._graphs[name].objects if name in self._graphs else ()
        named = [item for item in recorded if item.id == request.object_id]
        for item in match(named, self._crew.robots[name].robot.tracker.objects).values():
            request = replace(request, object_id=item.id)
        self.comparison.note_skill(name, request, self._crew.send(name, request))
