"""The installed package is one that ROS and its tools can use."""

import importlib
import os
import sys
import tomllib
from pathlib import Path

import pytest
from ament_index_python import get_package_prefix, get_resource
from geometry_msgs.msg import TransformStamped
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.type_support import check_for_type_support
from tf2_msgs.msg import TFMessage

from piphen.msg import SceneObject, SemanticGraph

ROOT = Path(__file__).parents[1]
INTERFACES = sorted(
    f"{kind}/{path.name}"
    for kind in ("action", "msg", "srv")
    for path in (ROOT / kind).glob(f"*.{kind}")
)


@pytest.fixture(autouse=True)
def ament_index(monkeypatch):
    """Nothing puts a virtual environment on the ament path when pytest is run by itself."""
    monkeypatch.setenv("AMENT_PREFIX_PATH", sys.prefix, prepend=os.pathsep)


def round_trip(message):
    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize("interface", INTERFACES)
def test_interface_is_built_from_its_current_definition(interface):
    path = Path(interface)
    check_for_type_support(getattr(importlib.import_module(f"piphen.{path.parent}"), path.stem))

    listed, prefix = get_resource("rosidl_interfaces", "piphen")
    assert interface in listed.split()
    assert Path(prefix, "share/piphen", path).read_text() == (ROOT / path).read_text()


def test_graph_survives_serialisation():
    cup = SceneObject()
    cup.pose.position.x = 0.25
    graph = SemanticGraph(objects=[cup])
    graph.header.frame_id = "map"

    received = round_trip(graph)

    assert received.header.frame_id == "map"
    assert [item.pose.position.x for item in received.objects] == [0.25]


def test_tf_message_survives_serialisation():
    message = TFMessage(transforms=[TransformStamped(child_frame_id="robot1/base_link")])
    assert round_trip(message) == message


@pytest.mark.parametrize("name", ["brain", "cerebellum", "microbrain_host", "mujoco_backend"])
def test_executable_is_where_ros2_run_looks(name):
    assert os.access(Path(get_package_prefix("piphen"), "lib/piphen", name), os.X_OK)


def test_every_data_file_is_one_that_a_wheel_ships():
    root = Path(__file__).parents[1]
    settings = tomllib.loads((root / "pyproject.toml").read_text())
    patterns = ["*.py", *settings["tool"]["setuptools"]["package-data"]["*"]]
    files = (path for path in (root / "piphen_ros").rglob("[!.]*") if path.is_file())
    sources = [path for path in files if "__pycache__" not in path.parts]
    assert sources
    assert not [path for path in sources if not any(map(path.match, patterns))]
