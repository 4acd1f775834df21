"""Commands wait for stragglers only while some may be missing."""

import math

import pytest

from piphen import msg
from piphen_ros.fleet import network, topics
from piphen_ros.nodes import wiring
from piphen_ros.nodes.listener import Listener


class StillWaiting(Exception):
    pass


@pytest.fixture
def brain(rig, monkeypatch):
    """A brain of two robots, and a roll call that never ends by itself. Yields its beats."""
    monkeypatch.setattr(network, "ROLL_CALL", math.inf)
    pulse, beats = wiring.publisher(rig.client.node, topics.HEARTBEAT), []
    wiring.subscription(rig.client.node, topics.HEARTBEAT, "", beats.append)
    rig.client.node.create_timer(0.01, lambda: pulse.publish(msg.Heartbeat(orders=[0, 0])))
    return beats


def test_a_muster_lasts_until_the_brains_last_robot_is_found(rig, brain):
    rig.client.muster(lambda: ["a", "b"] if len(brain) >= 20 else ["a"])
    assert len(brain) >= 20


def test_a_simulation_cannot_cut_short_the_search_for_physical_robots(rig, brain, monkeypatch):
    def watch():
        if len(brain) >= 20:
            raise StillWaiting

    wiring.publisher(rig.client.node, topics.CLOCK)
    rig.until(lambda: rig.client.node.count_publishers(topics.CLOCK.name))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")  # The node has been made.
    rig.client.watch = watch
    with pytest.raises(StillWaiting):
        rig.client.muster(lambda: ["a", "b"])


def test_a_survey_ends_once_every_robot_that_the_brain_names_has_reported(rig):
    def reporter(topic, robot, *names):
        output = wiring.publisher(rig.client.node, topic, robot)
        message = wiring.diagnostics(0, *(wiring.status(name, "", "", {}) for name in names))
        rig.client.node.create_timer(0.05, lambda: output.publish(message))

    def start_late():
        late.cancel()
        reporter(topics.DIAGNOSTICS, "b", "b: control", "b: camera")

    reporter(topics.FLEET_DIAGNOSTICS, "", "brain: task", "a: health", "b: health")
    reporter(topics.DIAGNOSTICS, "a", "a: control", "a: camera")
    late = rig.client.node.create_timer(1.5, start_late)
    hearing = Listener(rig.client).survey(math.inf)
    assert {name: len(voice.reports) for name, voice in hearing.robots.items()} == {"a": 2, "b": 2}
