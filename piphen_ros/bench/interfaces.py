"""How long users wait for commands, services and actions.

The fleets run on the test bed, so that no `arm` or `stop` here can reach anyone's robots.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pydantic import BaseModel
from scipy.spatial.transform import Rotation

from piphen import srv
from piphen_ros.bench.interfaces_cases import HALL, OFFLINE, ONE_ROBOT, ROBOT, Case
from piphen_ros.bench.interfaces_timing import Times, measure
from piphen_ros.bench.scale_hall import Hall, hall_fleet
from piphen_ros.bench.testbed import Bed, inside
from piphen_ros.bench.testbed_program import Program
from piphen_ros.commissioning.fleet_file import Changes, with_changes
from piphen_ros.fleet import topics
from piphen_ros.fleet.config import MAX_ROBOTS
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.fleet.processes import MICROBRAINS, Parameters, processes
from piphen_ros.nodes.operating import Console
from piphen_ros.pipn.tracks.box import Box
from piphen_ros.pipn.tracks.files import Tracks
from piphen_ros.pipn.tracks.poses import as_states
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import BRAIN
from piphen_ros.scene.pose import GRAVITY
from piphen_ros.scene.skills import SkillRequest

_CUP = (0.0, -0.2)
_OBJECTS = 500


class Timing(BaseModel):
    """One case, with its times or else its trouble. A command's include Python's start."""

    setting: str
    case: str
    ms: Times | None = None
    trouble: str = ""

    def __str__(self) -> str:
        times = "".join(f"{each:7.0f}" for each in self.ms) if self.ms else "FAILED"
        return f"{times:>28}  {self.setting:9}  {self.case}  {self.trouble}".rstrip()


class InterfaceSummary(BaseModel):
    """What `piphen bench interfaces --json` writes."""

    version: int = 1
    cases: int
    failed: int
    runs: list[Timing]


type _Show = Callable[[Timing], None]


def bench_interfaces(show: _Show, *, quick: bool = False) -> InterfaceSummary:
    """Time every case. `quick` takes only the first few, with one robot. `show` is pickled."""
    with TemporaryDirectory(prefix="piphen-") as temporary:
        runs = inside(_one_robot, Path(temporary), show, quick=quick)
        runs += [] if quick else inside(_hall, Path(temporary), show)
    failed = sum(bool(run.trouble) for run in runs)
    return InterfaceSummary(cases=len(runs), failed=failed, runs=runs)


def _one_robot(folder: Path, show: _Show, *, quick: bool) -> list[Timing]:
    changes: Changes = {
        ("simulation", "objects"): [{"class": "cup", "color": "red", "at": _CUP}],
        ("recording", "folder"): folder,
        ("learning", "enabled"): True,
        ("naming", "enabled"): False,
    }
    with Bed(with_changes(demo_fleet(1), changes)) as bed:
        bed.start_fleet(bed.simulated(Task.find("table")))
        with Console() as console:
            console.perform(ROBOT, SkillRequest("look", (*_CUP, 0.74)))
        found = bed.client.call(srv.Where, topics.WHERE.format(robot=ROBOT), words="cup").found
        if not found:
            raise PiphenError(f"{ROBOT} has not seen the cup; run this on a quiet machine")
        cases = ONE_ROBOT[:5] if quick else ONE_ROBOT
        runs = _time(bed, folder, "one robot", cases, show, found[0].id)
        for machine, executable in list(bed.children):
            bed.kill(machine, executable)
        for count in 10, 200:
            _tosses(count).save(folder / f"{count}.npz")
        return runs + _time(bed, folder, "offline", () if quick else OFFLINE, show)


def _hall(folder: Path, show: _Show) -> list[Timing]:
    with Bed(hall_fleet(MAX_ROBOTS, 0)) as bed:
        (folder / "chores.yaml").write_text(Hall(bed.fleet, _OBJECTS).task.model_dump_json())
        for name in MICROBRAINS, BRAIN:
            (node,) = processes(bed.fleet, bed.fleet_file, name)
            bed.start(replace(node, parameters={**node.parameters, "use_sim_time": False}))
        parameters: Parameters = {"fleet": str(bed.fleet_file), "objects": float(_OBJECTS)}
        module = f"{__package__}.interfaces_robots"
        bed.start(Program(ROBOT, "replayed", "/", parameters, node.environment, module))
        bed.await_robots()
        return _time(bed, folder, "32 robots", HALL, show)


def _time(
    bed: Bed, folder: Path, setting: str, cases: Iterable[Case], show: _Show, cup: str = ""
) -> list[Timing]:
    (folder / "fleet.yaml").write_bytes(bed.fleet_file.read_bytes())
    runs = []
    for case in cases:
        runs.append(run := Timing(setting=setting, case=str(case)))
        try:
            run.ms = measure(bed, folder, case, cup)
        except PiphenError as error:
            run.trouble = str(error)
        show(run)
    return runs


def _tosses(count: int) -> Tracks:
    """Of a 10 cm cube, as the prior has them: 0.6 s each, at 100 Hz."""
    rng, rows, dt = np.random.default_rng(0), 60, 0.01
    cube = Box(np.full(3, 0.05), np.zeros(3), np.ones(3), 0.3, 0.2, GRAVITY)
    turns = Rotation.random(count, rng).as_quat(scalar_first=True)
    speeds = rng.normal(0, (0.7, 0.7, 0.1, 2, 2, 2), (count, 6))
    launches = np.hstack([np.tile((0, 0, 0.2), (count, 1)), turns, speeds])
    states = as_states(cube.roll(launches, dt * np.arange(rows + 1.0))[0], dt)[:, :rows]
    return Tracks(np.concatenate(states), rows * np.arange(count + 1), dt)
