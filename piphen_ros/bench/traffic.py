"""The traffic benchmark: every byte on the shared link while two robots set the table."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from piphen import msg
from piphen_ros.bench.testbed import Bed, inside
from piphen_ros.bench.traffic_census import DISCOVERY, Census, writers
from piphen_ros.bench.traffic_fidelity import Fidelity, measure_fidelity
from piphen_ros.brain.progress import Progress
from piphen_ros.fleet import topics
from piphen_ros.fleet.cameras import CameraConfig
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.nodes import wiring
from piphen_ros.nodes.convert.graphs import decode_graph
from piphen_ros.nodes.convert.updates import decode_update
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.graph import BRAIN, SemanticGraph
from piphen_ros.sharing.updates import Update

CAMERA = CameraConfig(size=(640, 480))
"""A physical robot's image size, at the simulator's usual rate."""
JPEG_QUALITY, PNG_LEVEL = 80, 9
_QUICK_SECONDS, _PATIENCE = 20.0, 900.0
_ONE_FRAME_IN = 25


class TrafficSummary(BaseModel):
    """What `piphen bench traffic --json` writes.

    Rates are of whole Ethernet frames. Discovery runs by the wall clock and is divided by that,
    and all else by the simulator's clock, so that a slow simulator lowers neither.

    Attributes:
        kb_s_per_robot: All that the link carried in any direction, over the number of robots.
        by_kind_kb_s: The same, by the topic, service or action that it served.
        interface_kb_s: What each robot sent and received. What passes between two counts for both.
        uncounted: The share of the kernel's byte count that the sorting by kind missed.
        images_kb_s: One robot's frames as JPEG and PNG at its camera's rate, without headers.
        times_less: `images_kb_s` over `kb_s_per_robot`.
    """

    version: int = 1
    seed: int
    subtasks: str
    sim_seconds: float
    real_time_factor: float
    kb_s_per_robot: float
    by_kind_kb_s: dict[str, float]
    interface_kb_s: dict[str, float]
    uncounted: float
    camera: str
    images_kb_s: float
    times_less: float
    copies: Fidelity


class _TimeIsUp(Exception):
    """Ends a quick run."""


def bench_traffic(seed: int, *, quick: bool = False) -> TrafficSummary:
    """Run two simulated robots on the test bed: the whole task, or its start if `quick`."""
    fleet = demo_fleet(2, seed)
    robots = {name: c.model_copy(update={"camera": CAMERA}) for name, c in fleet.robots.items()}
    fleet = fleet.model_copy(update={"robots": robots})
    return inside(_measure, fleet, _QUICK_SECONDS if quick else np.inf)


def _measure(fleet: Fleet, seconds: float) -> TrafficSummary:
    task = Task.find("table")
    with Bed(fleet) as bed:
        bed.start_fleet(bed.simulated(task))
        witness = _Witness(bed)
        censuses = {machine: Census(machine) for machine in (*fleet.robots, BRAIN)}
        before, began, first = bed.network.traffic(), time.monotonic(), witness.now
        _run(bed, task, lambda: witness.now - first > seconds)
        after, wall, elapsed = bed.network.traffic(), time.monotonic() - began, witness.now - first
        names = writers(bed.client.node)
        counts = {machine: census.close(names) for machine, census in censuses.items()}
        report = bed.score()

    def rates(kinds: Counter[str], robots: int = 1) -> dict[str, float]:
        spans = {kind: wall if kind == DISCOVERY else elapsed for kind in kinds}
        return {kind: size / 1000 / spans[kind] / robots for kind, size in kinds.items()}

    carried = sum((sent for sent, _ in counts.values()), Counter[str]())
    by_kind = rates(carried, len(fleet.robots))
    images = witness.frame_size() * CAMERA.rate / 1000
    return TrafficSummary(
        seed=fleet.simulation.seed,
        subtasks=f"{report.subtasks_done} of {report.subtasks}",
        sim_seconds=elapsed,
        real_time_factor=elapsed / wall,
        kb_s_per_robot=sum(by_kind.values()),
        by_kind_kb_s=dict(sorted(by_kind.items(), key=lambda entry: -entry[1])),
        interface_kb_s={
            name: sum(sum(rates(way).values()) for way in counts[name]) for name in fleet.robots
        },
        uncounted=max(1 - carried.total() / sum((after[m] - before[m]).sent for m in after), 0),
        camera=f"{CAMERA.size[0]}x{CAMERA.size[1]} at {CAMERA.rate:g} Hz",
        images_kb_s=images,
        times_less=images / sum(by_kind.values()),
        copies=measure_fidelity(fleet, witness.messages()),
    )


def _run(bed: Bed, task: Task, enough: Callable[[], bool]) -> None:
    deadline, told = time.monotonic() + _PATIENCE, set()

    def show(progress: Progress) -> None:
        if progress.done not in told:
            told.add(progress.done)
            print(f"{progress.done} of {progress.subtasks} done", file=sys.stderr)
        if time.monotonic() > deadline:
            raise PiphenError(f"the task took over {_PATIENCE:.0f} s; run it on a quiet machine")
        if enough():
            raise _TimeIsUp

    with suppress(_TimeIsUp):
        bed.run_task(task, show)


class _Witness:
    """Keeps the robots' graphs, their updates and some of their frames, by the desk's cables."""

    def __init__(self, bed: Bed) -> None:
        self._fleet, node = bed.fleet, bed.client.node
        self._heard: list[tuple[int, str, type, bytes]] = []
        self._images: dict[topics.Topic, list[Image]] = {topics.COLOR: [], topics.DEPTH: []}
        self._counts: Counter[tuple[topics.Topic, str]] = Counter()
        queued = replace(topics.GRAPH, qos=topics.Qos.STREAM)
        for robot in bed.fleet.robots:
            for topic, kind in (queued, msg.SemanticGraph), (topics.GRAPH_UPDATES, msg.GraphUpdate):
                wiring.subscription(node, topic, robot, self._keeper(robot, kind), raw=True)
            for topic in self._images:
                wiring.subscription(node, topic, robot, partial(self._film, topic, robot), raw=True)
        bed.client.wait(lambda: len(self._heard) > 40, 60)

    @property
    def now(self) -> float:
        """Simulated time, as the latest message has it [s]."""
        return self._decode(*self._heard[-1][1:]).stamp

    def messages(self) -> list[SemanticGraph | Update]:
        """In the order in which they were published."""
        return [self._decode(*heard[1:]) for heard in sorted(self._heard, key=lambda h: h[0])]

    def frame_size(self) -> float:
        """The mean of one JPEG of colour and one PNG of depth [bytes]."""
        jpegs = [
            cv2.imencode(
                ".jpg", _pixels(image, "u1")[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
            )
            for image in self._images[topics.COLOR]
        ]
        pngs = [
            cv2.imencode(".png", _pixels(image, "<u2"), [cv2.IMWRITE_PNG_COMPRESSION, PNG_LEVEL])
            for image in self._images[topics.DEPTH]
        ]
        return float(sum(np.mean([data.size for _, data in files]) for files in (jpegs, pngs)))

    def _keeper(self, robot: str, kind: type) -> Callable[..., None]:
        def keep(data: bytes, info: Mapping[str, int]) -> None:
            self._heard.append((info["source_timestamp"], robot, kind, data))

        return keep

    def _film(self, topic: topics.Topic, robot: str, data: bytes) -> None:
        if self._counts[topic, robot] % _ONE_FRAME_IN == 0:
            self._images[topic].append(deserialize_message(data, Image))
        self._counts[topic, robot] += 1

    def _decode(self, robot: str, kind: type, data: bytes) -> SemanticGraph | Update:
        decode = decode_update if kind is msg.GraphUpdate else decode_graph
        return decode(deserialize_message(data, kind), self._fleet, robot)


def _pixels(image: Image, kind: str) -> Any:
    return np.frombuffer(image.data, kind).reshape(image.height, image.width, -1)
