"""Commands wait for stragglers only while some may be missing."""

import pytest
import rclpy

from piphen import msg
from piphen_ros.fleet import network, topics
from piphen_ros.nodes import wiring
from piphen_ros.nodes.listener import Listener


class StillWaiting(Exception):
    pass


def start_brain(rig, monkeypatch, *subscriptions):
    """Of robots a and b. The roll call never ends by itself, but a wait ends after 300 beats."""
    node = rig.brain = rclpy.create_node("brain", context=rig.client.node.context)
    for name in *subscriptions, "/a/graph_updates", "/b/graph_updates":
        node.create_subscription(msg.GraphUpdate, name, print, 1)
    pulse, beats = wiring.publisher(node, topics.HEARTBEAT), []
    wiring.subscription(rig.client.node, topics.HEARTBEAT, "", beats.append)
    rig.client.node.create_timer(0.005, lambda: pulse.publish(msg.Heartbeat(orders=[0, 0])))

    def watch():
        if len(beats) >= 300:
            raise StillWaiting

    monkeypatch.setattr(network, "ROLL_CALL", 60)
    rig.client.watch = watch
    return beats


def test_a_muster_lasts_until_the_brains_last_robot_is_found(rig, monkeypatch):
    beats = start_brain(rig, monkeypatch)
    rig.client.muster(lambda: ["a", "b"] if len(beats) >= 20 else ["a", "stray"])
    assert len(beats) >= 20


def test_a_simulation_cannot_cut_short_the_search_for_physical_robots(rig, monkeypatch):
    start_brain(rig, monkeypatch, "/clock")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")  # The nodes have been made.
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
    hearing = Listener(rig.client).survey(60)
    assert {name: len(voice.reports) for name, voice in hearing.robots.items()} == {"a": 2, "b": 2}
