"""The speed benchmark: one layout, over ROS in real processes and then in lock-step."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from piphen_ros.bench.runs import run_in_lockstep
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.nodes.demo import run_over_ros
from piphen_ros.planning.task import Task
from piphen_ros.simulation.report import Report

_FLAT_OUT = 20.0


class SpeedSummary(BaseModel):
    """What `piphen bench speed --json` writes. Speeds are multiples of real time."""

    version: int = 1
    ros_speed: float
    ros_memory_gb: float
    lockstep_speed: float
    runs: list[Report]


def bench_speed(
    seed: int, task: Literal["table", "tray"], on_run: Callable[[Report], None]
) -> SpeedSummary:
    """The demo paces itself to real time. Here it is let run as fast as its nodes keep up."""
    fleet = demo_fleet(2, seed, task)
    over_ros = run_over_ros(fleet, Task.find(task), real_time_factor=_FLAT_OUT)
    on_run(over_ros.report)
    on_run(lockstep := run_in_lockstep(fleet))
    return SpeedSummary(
        ros_speed=over_ros.report.speed,
        ros_memory_gb=over_ros.peak_memory / 1e9,
        lockstep_speed=lockstep.speed,
        runs=[over_ros.report, lockstep],
    )
