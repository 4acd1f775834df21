"""The perception benchmark: real frames against Open3D's usual recipe, and the simulator."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from piphen_ros.bench.datasets import (
    Sample,
    read_apc_bin,
    read_apc_shelf,
    read_mosd,
    read_posecnn_demo,
)
from piphen_ros.bench.segmentation import Mask, Score, evaluate, open3d_baseline
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.perception.constant_velocity import ConstantVelocity
from piphen_ros.perception.detectors import GeometricDetector
from piphen_ros.perception.pipeline import perceive
from piphen_ros.perception.tracker import Tracker
from piphen_ros.planning.survey import viewpoints
from piphen_ros.scene.objects import SceneObject, stands_in
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import Room, Surface
from piphen_ros.scene.signals import Frame
from piphen_ros.scene.skills import SkillRequest
from piphen_ros.simulation.lockstep import Lockstep

WORKING_DISTANCE = 0.6
"""A robot grasps what it saw from within this distance of base_link [m]."""


class Method(BaseModel):
    """One method on the mOSD test frames: means of the frames' overlaps, and of their times."""

    precision: float
    recall: float
    f: float
    milliseconds: float
    slowest_milliseconds: float


class PerceptionSummary(BaseModel):
    """What `piphen bench perception --json` writes. docs/benchmarks.md defines each figure."""

    version: int = 1
    frames: int
    ours: Method
    baseline: Method
    speedup: float
    posecnn_objects: dict[str, int]
    shelf_objects: int
    shelf_tracks_per_object: dict[int, int]
    shelf_spurious: int
    simulated_found: float
    simulated_sightings: int
    simulated_error_cm: float
    worst_simulated_error_cm: float


def frame_to_graph(frame: Frame) -> Mask:
    """All that is timed: arrays in, and the graph and the full-size mask out."""
    percept = perceive(GeometricDetector(), frame)
    percept.graph()
    return percept.segmentation.mask()


def bench_perception(data: Path, seeds: Sequence[int], repeats: int) -> PerceptionSummary:
    """Run on the data sets in a folder, and on one simulated layout for each seed."""
    ours, baseline = [], []
    for sample in read_mosd(data / "mosd", "test"):  # Turn about, so both meet the same machine.
        ours += evaluate(frame_to_graph, [sample], repeats)
        baseline += evaluate(open3d_baseline, [sample], repeats)
    posecnn = {
        sample.name: len(perceive(GeometricDetector(), sample.frame).objects)
        for sample in read_posecnn_demo(data / "posecnn_demo")
    }
    views = list(read_apc_shelf(data / "apc_shelf"))
    fused = fuse_views(views, read_apc_bin(data / "apc_shelf"))
    owners = _owners(fused, views)
    surveys = [simulated_errors(seed) for seed in seeds]
    errors = [100 * error for survey, _ in surveys for error in survey]
    return PerceptionSummary(
        frames=len(ours),
        ours=_method(ours),
        baseline=_method(baseline),
        speedup=sum(s.seconds for s in baseline) / sum(s.seconds for s in ours),
        posecnn_objects=posecnn,
        shelf_objects=len(fused),
        shelf_tracks_per_object={label: owners.count(label) for label in _labels(views)},
        shelf_spurious=owners.count(0),
        simulated_found=fmean(found for _, found in surveys),
        simulated_sightings=len(errors),
        simulated_error_cm=fmean(errors),
        worst_simulated_error_cm=max(errors),
    )


def fuse_views(views: Iterable[Sample], shelf: Surface, dwell: int = 5) -> list[SceneObject]:
    """Posed views through the robots' own tracker, which is told of the shelf as a robot is.

    Like a robot's camera, it dwells on each view for several frames.
    """
    tracker = Tracker("camera", ConstantVelocity())
    trusted = partial(stands_in, Room((shelf,), shelf.footprint))
    for number, view in enumerate(views):
        percept = perceive(GeometricDetector(), view.frame, view.camera_in_world, [shelf.height])
        sighting = percept.sighting()
        for frame in range(number * dwell, (number + 1) * dwell):
            tracker.update(replace(sighting, stamp=frame / 5), Pose2(), 0.005, trusted)
    return tracker.objects


def simulated_errors(seed: int) -> tuple[list[float], float]:
    """Drive round a table: errors in the map at working distance [m], and the share found."""
    errors = []
    with Lockstep(demo_fleet(1, seed)) as fleet:
        robot = fleet.robots["robot1"].robot
        for view in viewpoints(robot.room, robot.model.base, thorough=True):
            x, y, yaw = view.pose(robot.model.base)
            fleet.wait(fleet.send(robot.name, SkillRequest("navigate", (x, y, 0), yaw)))
            for point in view.points:
                fleet.wait(fleet.send(robot.name, SkillRequest("look", point)))
                truth = fleet.stage.referee.objects()
                errors += [
                    min(math.dist(item.position, other.position) for other in truth)
                    for item in robot.tracker.objects
                    if item.last_seen == robot.frame_stamp
                    and item.distance(robot.pose) < WORKING_DISTANCE
                ]
        known = robot.tracker.objects
        found = [
            any(o.name == t.name and o.distance(t.position) < 0.02 for o in known) for t in truth
        ]
    return errors, fmean(found)


def _method(scores: Sequence[Score]) -> Method:
    return Method(
        precision=fmean(score.overlap.precision for score in scores),
        recall=fmean(score.overlap.recall for score in scores),
        f=fmean(score.overlap.f for score in scores),
        milliseconds=1000 * fmean(score.seconds for score in scores),
        slowest_milliseconds=1000 * max(score.seconds for score in scores),
    )


def _labels(views: Sequence[Sample]) -> list[int]:
    labels = {label for v in views if v.truth is not None for label in np.unique(v.truth).tolist()}
    return sorted(labels - {0})


def _owners(objects: Sequence[SceneObject], views: Sequence[Sample]) -> list[int]:
    """For each object, the label that its centre most often projects onto; 0 for background."""
    owners = []
    for item in objects:
        votes = [0]
        for view in views:
            if view.truth is None or view.camera_in_world is None:
                continue
            seen = np.linalg.solve(view.camera_in_world, (*item.position, 1))[:3]
            column, row, _ = np.rint(view.frame.camera.matrix() @ seen / seen[2]).astype(int)
            if 0 <= row < view.truth.shape[0] and 0 <= column < view.truth.shape[1]:
                votes.append(int(view.truth[row, column]))
        owners.append(int(np.bincount(votes).argmax()))
    return owners
