"""launch_testing tests of the three launch files: `launch_test test/launch/launch_files.py`."""

import os
import unittest
from pathlib import Path

import launch_testing
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes

from piphen_ros.fleet import topics
from piphen_ros.fleet.processes import LOCAL_ONLY
from piphen_ros.nodes import wiring
from piphen_ros.nodes.client import Client

ROOT = Path(__file__).parents[2]
FLEET = str(ROOT / "config/external.yaml")
CASES = [
    (
        "sim",
        {"robots": "1", "seed": "3", "task": "tray"},
        {
            topics.WORLD: lambda world: world.intent.skill == "tray" and world.objects,
            topics.MARKERS: lambda array: any(m.ns == "objects" for m in array.markers),
            topics.FLEET_TF: lambda tree: tree.transforms,
            topics.TF: lambda tree: tree.transforms[0].child_frame_id == "robot1/odom",
        },
    ),
    (
        "robot",
        {"fleet": FLEET, "robot": "robot1"},
        {
            topics.CMD_VEL: lambda command: command.twist.linear.x == 0,
            topics.ROBOT_DESCRIPTION: lambda urdf: "robot1/base_link" in urdf.data,
            topics.TF_STATIC: lambda tree: tree.transforms,
            topics.DIAGNOSTICS: lambda d: any("/robot1/odom" in s.message for s in d.status),
        },
    ),
    (
        "brain",
        {"fleet": FLEET},
        {
            topics.WORLD: lambda world: world.source == "brain",
            topics.FLEET_DIAGNOSTICS: lambda d: any(s.message == "silent" for s in d.status),
        },
    ),
]


@launch_testing.parametrize("name, arguments, expected", CASES)
def generate_test_description(name, arguments, expected):
    os.environ.update(LOCAL_ONLY)
    file = str(ROOT / f"launch/{name}.launch.py")
    include = IncludeLaunchDescription(file, launch_arguments=arguments.items())
    return LaunchDescription([include, ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_the_topics_say_what_they_should(self, expected):
        with Client() as client:
            for topic, wanted in expected.items():
                messages = []
                wiring.subscription(client.node, topic, "robot1", messages.append)
                assert client.wait(lambda m=messages, w=wanted: any(map(w, m)), 60), topic.name


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        assertExitCodes(proc_info)
