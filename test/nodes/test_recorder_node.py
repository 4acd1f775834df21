"""A real recorder process, with this test in the place of the robot and the brain."""

from pathlib import Path

import numpy as np
import pytest
from domains import own_domain

from piphen_ros.brain.progress import TaskResult
from piphen_ros.fleet import topics
from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.fleet.processes import processes
from piphen_ros.nodes import children, runtime, wiring
from piphen_ros.nodes.client import Client
from piphen_ros.nodes.convert.events import encode_event
from piphen_ros.nodes.convert.images import encode_frame
from piphen_ros.nodes.recorders import find_recorders, switch
from piphen_ros.nodes.tapes import open_tape
from piphen_ros.scene.graph import BRAIN
from piphen_ros.scene.signals import Frame, Intrinsics
from piphen_ros.scene.skills import SkillRequest

PATIENCE = 60
COLOR = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)


@pytest.fixture
def recorder(tmp_path):
    path = tmp_path / "fleet.yaml"
    path.write_text(demo_fleet(1).model_copy(update={"backend": "external"}).model_dump_json())
    with own_domain(tmp_path):
        (process,) = (p for p in processes(Fleet.load(path), path) if p.executable == "recorder")
        child = children.Child(process)
        yield child
        children.stop([child])


def test_a_failed_task_is_kept_and_a_killed_recording_opens(recorder, tmp_path):
    folder, failed = tmp_path / "piphen" / "recordings", TaskResult(False, "dropped the cup")
    with Client() as client:
        camera = topics.COLOR, topics.DEPTH, topics.CAMERA_INFO
        outputs = [wiring.publisher(client.node, topic, "robot1") for topic in camera]
        events = wiring.publisher(client.node, topics.EVENTS, BRAIN)
        world = wiring.publisher(client.node, topics.WORLD)

        def film():
            pinhole = Intrinsics(32, 24, 30.0, 30.0, 16.0, 12.0)
            frame = Frame(runtime.now(client.node), COLOR, np.ones((24, 32), "f4"), pinhole)
            for output, message in zip(outputs, encode_frame(frame, "camera"), strict=True):
                output.publish(message)

        def kept():
            found = [open_tape(path) for path in folder.glob("failures/*.mcap")]
            return found and found[0].path.read_bytes().endswith(b"MCAP0\r\n") and found[0]

        assert client.wait(lambda: all(map(wiring.watched, (*outputs, events))), PATIENCE)
        assert not wiring.watched(world)  # Until it is asked, it adds nothing to the Wi-Fi.
        ((_, started, _),) = switch(client, find_recorders(client, ["robot1"]), on=True, name="a")
        assert started
        client.watch, mine = film, open_tape(folder / "robot1-a.mcap")
        assert client.wait(lambda: wiring.watched(world) and any(mine.events({Frame})), PATIENCE)
        events.publish(encode_event(failed))
        assert client.wait(kept, PATIENCE)
        recorder.kill()
    assert kept().manifest.reason == "the task failed: dropped the cup"
    for tape in mine, kept():
        assert np.array_equal(next(tape.events({Frame})).value.color, COLOR)
        assert [event.value for event in tape.events({TaskResult})] == [failed]


def test_a_skill_that_a_dead_cerebellum_left_unfinished_is_kept(recorder, tmp_path):
    request = SkillRequest("pick", supervised=True)
    with Client() as client:
        events = wiring.publisher(client.node, topics.EVENTS, "robot1")
        ((_, _, path),) = switch(client, find_recorders(client, ["robot1"]), on=True, name="a")
        client.watch, tape = lambda: events.publish(encode_event(request)), open_tape(Path(path))
        assert client.wait(lambda: any(tape.events({SkillRequest})), PATIENCE)
    children.stop([recorder], PATIENCE)
    (kept,) = tmp_path.glob("piphen/recordings/failures/*.mcap")
    assert open_tape(kept).manifest.reason == "the robot ended during a skill"
