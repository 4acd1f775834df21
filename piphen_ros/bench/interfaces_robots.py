"""The scale benchmark's light robots, each with a real emergency stop."""

import sys
from pathlib import Path

from piphen_ros.bench.scale_robots import LightFleet
from piphen_ros.fleet.config import Fleet
from piphen_ros.nodes import runtime
from piphen_ros.nodes.estop import EmergencyStop


def _create() -> LightFleet:
    node = LightFleet()
    fleet = Fleet.load(Path(node.get_parameter("fleet").value))
    for robot in fleet.robots:
        EmergencyStop(node, fleet, robot, lambda: None)
    return node


if __name__ == "__main__":
    sys.exit(runtime.run(_create))
