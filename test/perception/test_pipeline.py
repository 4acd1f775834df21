"""Measuring and naming, on frames that MuJoCo renders of known solids."""

import json
import math
import subprocess
import sys
from concurrent.futures import Future
from dataclasses import asdict
from types import SimpleNamespace

import cv2
import mujoco
import numpy as np
import pytest
from rig import fleet_with, start_at

from piphen_ros.backends.depth_noise import DepthNoise
from piphen_ros.backends.mujoco.renderer import Renderer
from piphen_ros.perception.detectors import GeometricDetector
from piphen_ros.perception.naming.namer import Description
from piphen_ros.perception.own_arms import arm_pixels
from piphen_ros.perception.pipeline import perceive
from piphen_ros.perception.recognition import Recogniser
from piphen_ros.perception.segmentation.masks import from_masks
from piphen_ros.scene.pose import Pose2, wrap
from piphen_ros.scene.signals import Frame, Intrinsics
from piphen_ros.simulation.stage import Stage

CAMERA = Intrinsics(640, 480, 520.0, 520.0, 319.5, 239.5)
STACK = """
<geom type="box" size=".1 .07 .03" pos=".55 0 .03" euler="0 0 30" rgba=".8 .2 .2 1"/>
<geom type="cylinder" size=".033 .05" pos=".55 0 .11" rgba=".2 .3 .9 1"/>"""
BLOCK = '<geom type="box" size=".04 .03 .05" pos=".55 0 .05" euler="0 0 {}" rgba="{} 1"/>'


def photograph(geoms):
    """From 0.5 m above the origin, looking along x and 45 degrees down."""
    fovy = math.degrees(2 * math.atan(240 / 520))
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><statistic extent="1"/><visual><quality offsamples="0"/></visual><worldbody>
        <light dir=".2 .3 -1" type="directional"/>
        <geom type="plane" size="3 3 1" rgba=".7 .65 .55 1"/>
        <camera pos="0 0 .5" xyaxes="0 -1 0 1 0 1" fovy="{fovy}"/>{geoms}</worldbody></mujoco>"""
    )
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    mujoco.mj_forward(model, data)
    camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    renderer = Renderer(data)
    color, depth = renderer.render(camera, 640, 480)
    renderer.close()
    noise = DepthNoise((480, 640), 0.3, np.random.default_rng(0))
    return Frame(0.0, np.ascontiguousarray(color), noise(depth), CAMERA)


def save(folder, **frames):
    folder.mkdir()
    (folder / "camera.json").write_text(
        json.dumps(asdict(CAMERA) | {"metres_per_depth_unit": 1e-3})
    )
    for name, frame in frames.items():
        cv2.imwrite(str(folder / f"{name}_rgb.png"), frame.color[..., ::-1])
        cv2.imwrite(str(folder / f"{name}_depth.png"), np.rint(frame.depth * 1000).astype("u2"))
    return folder


def piphen(*arguments):
    command = [sys.executable, "-m", "piphen_ros.cli.main", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=280, check=False)


def test_a_stack_is_measured_to_millimetres_without_knowing_the_cameras_pose():
    graph = perceive(GeometricDetector(), photograph(STACK)).graph()
    box, can = sorted(graph.objects, key=lambda item: item.top)
    assert (box.color, box.round, can.color, can.round) == ("red", False, "blue", True)
    assert box.position + box.size == pytest.approx((0.55, 0, 0.03, 0.2, 0.14, 0.06), abs=0.006)
    assert can.position + can.size == pytest.approx((0.55, 0, 0.11, 0.066, 0.066, 0.1), abs=0.006)
    assert wrap(box.yaw - math.radians(30), math.pi) == pytest.approx(0, abs=0.03)
    assert {(can.id, "on", box.id), (box.id, "on", "surface")} <= set(graph.relations)


def test_only_a_cuboid_of_one_colour_is_a_block_and_a_small_one_is_no_cylinder():
    solid = '<geom type="{}" size="{}" pos="{} .025" euler="0 0 40" rgba="{} 1"/>'
    scene = [
        solid.format("box", ".035 .035 .025", ".55 -.2", ".8 .2 .2"),
        solid.format("cylinder", ".04 .025", ".55 0", ".8 .2 .2"),
        solid.format("box", ".035 .035 .025", ".55 .2", ".8 .2 .2"),
        solid.format("box", ".02 .025 .0251", ".55 .2", ".9 .9 .2"),
    ]
    objects = perceive(GeometricDetector(), photograph("".join(scene))).objects
    cube, can, printed = sorted(objects, key=lambda item: item.position[1])
    assert [cube.label, can.label, printed.label] == ["block", "unknown", "unknown"]
    assert [cube.round, can.round, printed.round] == [False, True, False]
    assert cube.size == pytest.approx((0.07, 0.07, 0.05), abs=0.004)


@pytest.mark.parametrize(("screened", "label"), [(False, "tray"), (True, "unknown")])
def test_a_loaded_tray_is_whole_only_if_its_rim_shows_at_both_ends(screened, label):
    box = '<geom type="box" size="{}" pos="{}" rgba="{} 1"/>'.format
    white = ".93 .93 .95"
    scene = [box(".075 .22 .0045", ".6 0 .0045", white)]
    scene += [box(".075 .0025 .01", f".6 {y} .01", white) for y in (-0.2175, 0.2175)]
    scene += [box(".0025 .22 .01", f"{x} 0 .01", white) for x in (0.5275, 0.6725)]
    scene += ['<geom type="cylinder" size=".035 .035" pos=".6 -.05 .044" rgba=".8 .2 .2 1"/>']
    scene += [
        box(".06 .05 .06", ".6 .165 .069", ".2 .3 .9"),
        box(".02 .07 .1", ".45 .16 .1", ".2 .3 .9"),
    ] * screened
    objects = perceive(GeometricDetector(), photograph("".join(scene))).objects
    tray = max((item for item in objects if item.color == "white"), key=lambda item: item.size[0])
    assert (tray.label, tray.whole, tray.size[0] > 0.42) == (label, not screened, not screened)


def test_a_leaning_book_gets_its_full_orientation():
    book = '<geom type="box" size=".1 .012 .08" pos=".55 0 .075" euler="30 0 0" rgba=".2 .6 .3 1"/>'
    (item,) = perceive(GeometricDetector(), photograph(book)).objects
    assert (abs(item.tilt[0]), item.tilt[1]) == pytest.approx((math.radians(30), 0), abs=0.05)
    assert item.size == pytest.approx((0.2, 0.024, 0.16), abs=0.01)


def test_a_users_masks_and_names_replace_ours():
    frame = photograph(STACK)

    class Blue:
        def detect(self, frame, hint, ignore):
            blue = cv2.dilate((frame.color.argmax(2) == 2).view("u1"), np.ones((7, 7), "u1"))
            return from_masks(frame, hint, ignore, blue.astype(int) * 40, {40: "soda"})

    (item,) = perceive(Blue(), frame).objects
    assert item.label == "soda"
    assert item.distance((0.55, 0)) < 0.008


def test_the_robots_own_arm_is_not_an_object():
    fleet = fleet_with(start_at(0, -0.7, math.pi / 2, camera={"min_depth": 0.1}), objects=[])
    model, stage = fleet.robots["robot1"].model, Stage(fleet)
    arm, body = model.arms["right"], stage.simulator.bodies["robot1"]
    stage.simulator.data.qpos[:3] = 0, -0.57, math.pi / 2
    for height in (0.84, 0.77):
        reach = arm.solve((0.3, -0.08, height), 0)
        body.move(dict(zip(arm.names, reach, strict=True)) | {"head_motor_2": 1.0})
        for _ in range(40):
            stage.step()
    frame, joints = stage.simulator.capture("robot1"), body.joints().positions
    stage.close()
    camera = model.camera_in_base(joints)

    def over_the_table(ignore):
        objects = perceive(GeometricDetector(), frame, camera, [0.74], ignore).objects
        return [item for item in objects if item.position[0] > 0.23]

    assert over_the_table(None)
    assert not over_the_table(arm_pixels(model, joints, frame, camera))


def test_features_are_computed_once_for_each_new_or_changed_object_and_never_awaited():
    jobs, loading = [], Future()

    def submit(job):
        jobs.append((job, Future()))
        return jobs[-1][1]

    def look(percept, finish=True):
        names = [item.label for item in recogniser.recognise(percept, Pose2()).objects]
        for job, outcome in jobs:
            if finish and not outcome.done():
                outcome.set_result(job())
        return names

    def describe(view):
        views.append(view)
        return Description("box", 0.9, "model", np.ones(3, "f4"), np.ones(3, "f4"))

    views, recogniser = [], Recogniser(loading, submit)
    block, taller = (BLOCK.format(0, ".4 .5 .7").replace(".05", h) for h in (".05", ".09"))
    block, taller = (perceive(GeometricDetector(), photograph(geom)) for geom in (block, taller))
    assert look(block) == ["block"]
    assert "loading" in recogniser.trouble
    loading.set_result(SimpleNamespace(describe=describe, refresh=lambda: 0, problems={}))
    look(block)
    assert look(block, finish=False) == look(block) == ["block"]
    assert [look(block) for _ in range(10)] == [["box"]] * 10
    assert len(views) == 1
    assert [look(taller) for _ in range(3)] == [["block"], ["box"], ["box"]]
    assert len(views) == 2
    look(perceive(GeometricDetector(), photograph("")))
    assert look(taller) == ["block"], "a name must not outlive its object"
    toy = perceive(GeometricDetector(), photograph(BLOCK.format(0, ".8 .1 .1")))
    assert [look(toy) for _ in range(3)] == [["block"]] * 3, "bright paint outranks the model"


def test_warming_up_leaves_nothing_to_compile_on_a_real_frame():
    script = """
import gc, numba
from piphen_ros.perception.warm_up import warm_up
warm_up()
kernels = [k for k in gc.get_objects() if isinstance(k, numba.core.registry.CPUDispatcher)]
before = [len(k.signatures) for k in kernels]
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.simulation.lockstep import Lockstep
from test_pipeline import *
perceive(GeometricDetector(), photograph(STACK)).segmentation.mask()
with Lockstep(demo_fleet(world="tray")):
    print([k.__name__ for k, n in zip(kernels, before) if len(k.signatures) > n])
"""
    path = f"import sys; sys.path[:0] = {sys.path!r}"
    done = subprocess.run([sys.executable, "-c", path + script], capture_output=True, check=True)
    assert done.stdout.strip() == b"[]"


def test_perceive_writes_masks_and_graphs_and_knows_what_it_was_taught(tmp_path):
    lesson = {f"v{a}": photograph(BLOCK.format(a, ".9 .6 .1")) for a in (0, 30, 60)}
    lesson["empty"] = photograph("")
    store = tmp_path / "objects"
    taught = piphen("teach", "Cheese", save(tmp_path / "lesson", **lesson), "--objects", store)
    assert "Learned 'cheese' from 3 views" in taught.stdout, taught.stderr
    assert "empty: skipped" in taught.stdout

    frames = {"stack": photograph(STACK), "again": photograph(BLOCK.format(40, ".9 .6 .1"))}
    out = tmp_path / "out"
    done = piphen("perceive", save(tmp_path / "in", **frames), "--out", out, "--objects", store)
    assert done.returncode == 0, done.stderr
    stack, again = (json.loads((out / f"{name}.json").read_text()) for name in frames)
    assert [item["label"] for item in again["objects"]] == ["cheese"]
    assert "cheese" not in [item["label"] for item in stack["objects"]]
    assert stack["milliseconds"] > 0
    assert np.linalg.norm(stack["objects"][0]["appearance"]) == pytest.approx(1, abs=0.01)
    mask = cv2.imread(str(out / "stack_mask.png"), cv2.IMREAD_UNCHANGED)
    assert mask.shape == cv2.imread(str(out / "stack_overlay.png")).shape[:2] == (480, 640)
    for item in stack["objects"]:
        assert frames["stack"].color[mask == item["id"]].mean(0).argmax() == np.argmax(item["rgb"])
