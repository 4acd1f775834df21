"""Runs `launch_files.py` with launch_test, whose pytest plugin cannot be loaded into pytest 9."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from piphen_ros.fleet.processes import LOCAL_ONLY

pytest.importorskip("launch_ros", reason="the ROS wheels have no launch system; source ROS 2")


def test_the_three_launch_files(tmp_path):
    own = {"ROS_DOMAIN_ID": "99", "ROS_HOME": str(tmp_path)}
    prefixes = os.pathsep.join([sys.prefix, os.environ.get("AMENT_PREFIX_PATH", "")])
    script = Path(__file__).with_name("launch_files.py")
    subprocess.run(
        [sys.executable, "-P", "-m", "launch_testing.launch_test", script],
        env={**os.environ, **LOCAL_ONLY, **own, "AMENT_PREFIX_PATH": prefixes},
        check=True,
    )
