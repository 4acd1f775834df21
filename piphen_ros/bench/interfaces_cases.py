"""What `piphen bench interfaces` times, in order. Later cases use what earlier ones leave."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from std_srvs.srv import Trigger

from piphen import srv
from piphen.action import RunSkill, RunTask
from piphen_ros.fleet import topics
from piphen_ros.microbrains.module import MAX_BYTES
from piphen_ros.scene.graph import BRAIN

ROBOT = "robot1"
PLACEMENT = (
    '{"item":{"label":"cup","color":"red","position":[0,0,0.8],"size":[0.07,0.07,0.07]},'
    '"support":{"x":0,"y":0,"half_x":0.6,"half_y":0.35}}'
)


@dataclass(frozen=True)
class Command:
    """A run of `piphen`.

    Attributes:
        line: Its arguments.
        status: How it should exit. With None it is a long job, and is ended at `until`.
        machine: Where it runs. The brain's stands for the owner's laptop.
        until: A pattern for the first line of output that counts.
        once: Whether a second run would do something else.
    """

    line: str
    status: int | None = 0
    machine: str = BRAIN
    until: str = ""
    once: bool = False

    def __str__(self) -> str:
        return f"{self.line.replace(PLACEMENT, '...')}{', on the robot' * (self.machine != BRAIN)}"


@dataclass(frozen=True)
class Service:
    """A call, from a client that has found the server. `{id}` in a field is the cup's id."""

    name: str
    kind: Any
    fields: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""

    def __str__(self) -> str:
        return self.name.format(robot=ROBOT) + self.note


@dataclass(frozen=True)
class Action(Service):
    """A goal, which is cancelled at its first feedback."""


type Case = Command | Service

_STABILITY = topics.MICROBRAIN.format(name="stability")
_ASK = {"module": "stability", "request": PLACEMENT, "deadline": 5.0}
_PROGRESS, _STAGE = r"\d+/\d+ done", r": \d+/\d+"
_SENTENCE = "'put the red cup at (-0.2, -0.25)'"

ONE_ROBOT: tuple[Case, ...] = (
    Command("stop", machine=ROBOT),
    Command("release"),
    Command("stop"),
    Command("stop fleet.yaml"),
    Command(f"release {ROBOT}"),
    Command("arm --full-speed"),
    Command("status"),
    Command("doctor fleet.yaml"),
    Command("where red cup"),
    Command("where red cup --picture cup.jpg", once=True),
    Command(f"task {_SENTENCE} --dry-run"),
    Command("model show fleet.yaml", machine=ROBOT),  # That of a simulated fleet stays there.
    Command("microbrain list"),
    Command(f"microbrain call stability '{PLACEMENT}'"),
    Command("microbrain unload precision", once=True),
    Command("microbrain load precision", once=True),
    Command("record short --seconds 1", once=True),
    Command("record long --seconds 5", once=True),
    Service(topics.ARM, srv.Arm, {"armed": True, "full_speed": True}),
    Service(topics.RELEASE, Trigger),
    Service(topics.WHERE, srv.Where, {"words": "red cup"}),
    Service(topics.FEATURES, srv.GetFeatures, {"id": "{id}"}),
    Service(topics.DETAIL, srv.GetDetail, {"id": "{id}"}),
    Service(topics.ANSWER, srv.Answer, note=", with no question open"),
    Service(topics.SETTING, Trigger),
    Service("/microbrain_host/list", srv.ListMicroBrains),
    Service("/microbrain_host/ask", srv.AskMicroBrain, _ASK),
    Service(_STABILITY, srv.CallMicroBrain, {"request": PLACEMENT}),
    Service(_STABILITY, srv.CallMicroBrain, {"request": PLACEMENT.ljust(MAX_BYTES)}, ", 256 kB"),
    Service(topics.SIM_START, Trigger),
    Service(topics.SIM_REPORT, Trigger),
    Command(f"jog {ROBOT}", machine=ROBOT),
    Command(f"open {ROBOT}"),
    Command("park"),
    Action(topics.RUN_SKILL, RunSkill, {"skill": "policy"}),
    Action(topics.RUN_TASK, RunTask, {"task": "table"}),
    Command("task table", None, until=_PROGRESS),
)
"""One simulated robot that has seen one cup."""

HALL: tuple[Case, ...] = (
    Service(topics.SETTING, Trigger),
    Command("task 'put the white cups on table2' --dry-run"),
    Command("microbrain plan chores.yaml"),
    Command("task chores.yaml", None, until=_PROGRESS, once=True),
    Command("stop fleet.yaml"),
)
"""The real brain, with 32 replayed robots and 500 objects."""

_SHORT, _LONG = (f"simulated/{ROBOT}-{name}.mcap" for name in ("short", "long"))
OFFLINE: tuple[Case, ...] = (
    Command("--help"),
    Command("demo --help"),
    Command("bench --help"),
    Command("task table --dry-run"),
    Command("sdf --out sdf"),
    Command("calibrate --print markers.pdf"),
    Command(f"replay {_SHORT}"),
    Command(f"replay {_LONG}"),
    Command(f"perceive {_SHORT} --out short", once=True),
    Command(f"perceive {_LONG} --out long", once=True),
    Command(f"teach tin {_SHORT} --objects taught"),
    Command(f"view {_LONG} --save long.rrd"),
    Command("train pipn --data 10.npz --out box --effort 0.001", once=True),
    Command("predict 10.npz --model box --out predicted.npz"),
    Command("predict 200.npz --model box --out predicted.npz"),
    Command("train pipn --out pipn", None, until=_STAGE),
    Command("train hen --out hen", None, until=_STAGE),
    Command("up fleet.yaml", None, until="simulating"),
    Command("demo --fleet fleet.yaml", None, until=_PROGRESS),
    Command("train pipn --data absent.npz --out box", 2),
    Command("train aicon absent --out policy", 2),
    Command("calibrate fleet.yaml absent", 2),
    Command("demo --task absent", 2),
    Command("up absent.yaml", 2),
)
"""No fleet runs. The recordings are of 1 and 5 s, and the files hold 10 and 200 tosses."""
