"""The piphen command, as a user runs it."""

import io
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
import pytest
from domains import own_domain
from rich.console import Console

from piphen_ros.cli import main
from piphen_ros.cli.scorecard import print_picture
from piphen_ros.nodes.children import descendants
from piphen_ros.nodes.guest import Guest
from piphen_ros.nodes.scenario import simulated_fleet
from piphen_ros.scene.errors import PiphenError

ROOT = Path(__file__).parents[2]
ONE_CUP = str(ROOT / "test/nodes/one_cup.yaml")


@pytest.fixture(autouse=True)
def _alone(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with own_domain(tmp_path):
        yield


@pytest.fixture
def piphen():
    """Starts the command in a process of its own."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "piphen_ros.cli.main", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, text=True, process_group=0, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.communicate(timeout=30)


def await_progress(process):
    assert any(" done " in line for line in process.stdout), process.stderr.read()


def survivors(pids, patience):
    def running(pid):
        try:
            return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
        except OSError:
            return False

    deadline = time.monotonic() + patience
    while any(map(running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return list(filter(running, pids))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("up typo.yaml", "typo.yaml: robot: unknown key; did you mean 'robots'?"),
        ("up absent.yaml", "absent.yaml: No such file"),
        (f"up {ONE_CUP} --only robot9", "choose from: brain, microbrains, robot1, sim"),
        ("demo --task far.yaml", "far.yaml: goals[0].at"),
        ("task dishes", "pressure-plate, push, search, stack, table, tray"),
        ("demo --robots 0", "choose 1 to 8"),
        ("demo --seed -1", "simulation.seed"),
        ("demo --backend webots", "'mujoco'"),
        (f"demo --fleet {ONE_CUP} --robots 2", "not both"),
        (f"demo --fleet {ROOT}/config/external.yaml", "piphen up"),
        ("demo --report nowhere/report.json", "nowhere/report.json: No such file"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(arguments, complaint, monkeypatch, capsys):
    Path("typo.yaml").write_text("version: 1\nrobot: {}\n")
    Path("far.yaml").write_text("version: 1\ngoals: [{object: cup, at: [3, 3]}]\n")
    monkeypatch.setattr(sys, "argv", ["piphen", *arguments.split()])
    monkeypatch.setattr(main, "_ENDINGS", ())
    assert main.main() == 2
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize("domain", ["seven", "-1", "300"])
def test_a_bad_ros_domain_is_named(domain, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", domain)
    with pytest.raises(PiphenError, match="ROS_DOMAIN_ID is"):
        Guest()


def test_a_fleet_file_that_names_paths_can_be_simulated():
    fleet = simulated_fleet(ROOT / "config/hardware.yaml", backend="mujoco")
    assert not fleet.physical


def modules_after(code):
    code = f"import contextlib, sys\nwith contextlib.suppress(SystemExit): {code}\n"
    command = [sys.executable, "-c", code + "print(*sys.modules, file=sys.stderr)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


@pytest.mark.parametrize("line", ["--help", "demo --help", "bench table --help"])
def test_help_loads_no_heavy_library(line):
    loaded = modules_after(f"from piphen_ros.cli.main import app; app({line.split()})")
    assert not {"numpy", "rclpy", "mujoco", "pydantic", "rich"} & loaded


def test_the_stop_loads_nothing_that_would_delay_it_whatever_its_arguments():
    code = "import piphen_ros.nodes.stopping as s; s.PATIENCE = 0; import piphen_ros.cli.main as m"
    loaded = modules_after(f"{code}; m.app(['stop'])")
    assert "rclpy" in loaded
    assert not {"numpy", "pydantic", "piphen_ros.cli.demo"} & loaded
    assert "rclpy" in modules_after(f"{code}; m.app(['stop', '--now', 'absent.yaml'])")


def test_operating_a_fleet_loads_no_solver_or_image_library():
    names = "operating", "listener", "following", "recorders", "supervisor"
    loaded = modules_after("import " + ", ".join(f"piphen_ros.nodes.{name}" for name in names))
    assert not {"scipy", "numba", "cv2"} & loaded


def test_the_demo_reads_a_sentence_against_what_the_robots_see(piphen):
    """Only the simulator knows that one of the objects is a banana."""
    banana = "{class: banana, color: blue, at: [-0.2, -0.2], parts: [{size: [0.04, 0.04, 0.04]}]}"
    shelf = "  shelf: {center: [0, -2], size: [0.6, 0.3], height: 0.74}\nrobots:"
    text = Path(ONE_CUP).read_text().replace("robots:", shelf)
    Path("f.yaml").write_text(f"{text}    - {banana}\nnaming: {{enabled: false}}\n")
    demo = piphen("demo", "--lockstep", "--fleet", "f.yaml", "--task", "clear the table")
    assert any("Looking round first" in line for line in demo.stdout), demo.stderr.read()
    reading = "".join(itertools.takewhile(str.strip, demo.stdout))
    assert "cup, count: all, onto: shelf" in reading
    assert "banana" not in reading


def test_a_missing_object_is_named_and_fails_the_demo(piphen):
    Path("fork.yaml").write_text("version: 1\ngoals: [{object: blue cutlery, at: [0, 0.25]}]\n")
    demo = piphen("demo", "--lockstep", "--fleet", ONE_CUP, "--task", "fork.yaml", "--report", "r")
    output, _ = demo.communicate(timeout=120)
    assert demo.returncode == 1
    assert "blue cutlery: missing" in output
    assert json.loads(Path("r").read_text())["success"] is False
    assert Path("piphen-table.png").exists()


def test_ctrl_c_leaves_no_process_and_a_playable_video(piphen):
    demo = piphen("demo", "--fleet", ONE_CUP, "--video", "run.mp4")
    await_progress(demo)
    family = descendants(demo.pid)
    os.killpg(demo.pid, signal.SIGINT)
    assert (demo.communicate(timeout=30)[1], demo.returncode) == ("", 130)
    assert len(family) >= 5
    assert not survivors(family, patience=0)
    assert imageio_ffmpeg.count_frames_and_secs("run.mp4")[0] > 0


def test_the_demo_names_a_process_that_dies(piphen):
    demo = piphen("demo", "--fleet", ONE_CUP)
    await_progress(demo)
    family = descendants(demo.pid)
    (brain,) = (p for p in family if b"nodes.brain" in Path(f"/proc/{p}/cmdline").read_bytes())
    os.kill(brain, signal.SIGKILL)
    assert "brain (brain) was killed by signal 9" in demo.communicate(timeout=30)[1]
    assert demo.returncode == 2
    assert not survivors(family, patience=0)


def test_ctrl_c_cancels_a_task_and_a_killed_parent_takes_its_fleet_along(piphen):
    up = piphen("up", ONE_CUP)
    assert any("simulating robot1" in line for line in up.stderr)
    task = piphen("task", "table")
    await_progress(task)
    task.send_signal(signal.SIGINT)
    assert task.wait(30) == 130
    assert any("task ended: cancelled" in line for line in up.stderr)
    family = descendants(up.pid)
    up.kill()
    assert not survivors(family, patience=20)


@pytest.mark.parametrize(("colors", "drawn"), [("truecolor", True), (None, False)])
def test_the_picture_is_drawn_only_in_colour(colors, drawn):
    cv2.imwrite("red.png", np.full((4, 8, 3), (0, 0, 255), np.uint8))
    output = io.StringIO()
    print_picture(Console(file=output, color_system=colors, no_color=False), Path("red.png"))
    assert ("255;0;0m▀" in output.getvalue()) == drawn
