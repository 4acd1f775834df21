import math
from dataclasses import replace

import numpy as np
import pytest
from rig import thing

from piphen_ros.perception.constant_velocity import ConstantVelocity
from piphen_ros.perception.tracker import Tracker
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.signals import RELIEF_SIDE, UNSEEN, Features, Sighting

CUP = thing("red cup", 0.5, 0.1)
SHAPE = np.zeros(19, np.float32)
BARE, HIDDEN = 0, UNSEEN


class Watcher:
    """A tracker that is shown made-up frames."""

    def __init__(self, name="robot1"):
        self.name, self.tracker, self.time = name, Tracker(name, ConstantVelocity()), 0.0
        self.period, self.camera = 0.2, (0.0, 0.0, 1.15)

    def see(self, *objects, ground=HIDDEN, frames=2, pose=Pose2(), looks=None):  # noqa: B008
        relief = np.full((RELIEF_SIDE, RELIEF_SIDE), ground, np.uint8)
        seen = tuple(item.moved(pose.inverse()) for item in objects)
        for _ in range(frames):
            self.time += self.period
            sighting = Sighting(self.time, seen, np.empty((0, 3)), 0.74, relief, {}, looks or {})
            sighting = replace(sighting, camera=self.camera)
            self.tracker.update(sighting, pose, 0.002, lambda _: True)
        return {item.id: item for item in self.tracker.objects}

    def graph(self):
        tracker = self.tracker
        return SemanticGraph(self.name, self.time, (), tuple(tracker.objects), (), tracker.absences)


def test_one_sighting_is_not_enough_and_a_part_needs_four():
    part = thing("blue unknown", 0.4, -0.2, position_sigma=0.03)
    watcher = Watcher()
    assert [len(watcher.see(CUP, part, frames=1)) for _ in range(4)] == [0, 1, 1, 2]


def test_identity_survives_camera_motion_occlusion_and_looking_away():
    watcher = Watcher()
    (id_,) = watcher.see(CUP)
    assert list(watcher.see(ground=HIDDEN, frames=50)) == [id_]
    assert list(watcher.see(ground=BARE, frames=50, pose=Pose2(-2, 0, math.pi))) == [id_]
    assert list(watcher.see(CUP, pose=Pose2(1, 0.4, 3))) == [id_]


def test_an_object_goes_once_its_place_is_seen_empty_twice():
    watcher = Watcher()
    watcher.see(CUP)
    assert watcher.see(ground=BARE, frames=1)
    assert not watcher.see(ground=BARE, frames=1)


@pytest.mark.parametrize("other", ["blue plate", "blue unknown", "red unknown"])
def test_an_object_goes_when_another_stands_in_its_place(other):
    watcher = Watcher()
    watcher.see(CUP)
    assert [o.name for o in watcher.see(thing(other, 0.5, 0.1), frames=4).values()] == [other]


@pytest.mark.parametrize(
    ("place", "ground", "period", "same"),
    [
        ((0.6, 0.0), HIDDEN, 0.2, True),  # It now hides the place where it stood.
        ((0.7, 0.11), BARE, 0.6, True),
        ((0.7, 0.11), HIDDEN, 0.2, False),  # It may be a second one.
    ],
)
def test_a_knocked_object_is_known_in_the_next_frame_if_it_has_left(place, ground, period, same):
    watcher = Watcher()
    watcher.period = period
    (id_,) = watcher.see(thing("red cup", 0.7, 0.0))
    after = watcher.see(thing("red cup", *place), ground=ground, frames=1)[id_]
    assert after.position[:2] == pytest.approx(place if same else (0.7, 0.0))


def test_flat_cutlery_outlasts_a_few_frames_without_contrast():
    knife = replace(thing("grey cutlery", 0, 0), size=(0.2, 0.02, 0.003))
    watcher = Watcher()
    watcher.see(knife.resting_at(0.5, 0, 0.74, 0))
    assert watcher.see(ground=BARE, frames=5)
    assert not watcher.see(ground=BARE, frames=5)


def test_noise_averages_out_and_motion_gives_a_velocity():
    watcher, rng = Watcher(), np.random.default_rng(0)
    for noise in rng.normal(0, 0.004, (20, 2)):
        (cup,) = watcher.see(thing("red cup", *np.add(noise, (0.5, 0.1))), frames=1).values() or [
            CUP
        ]
    assert cup.distance(CUP.position) < 0.005
    assert not any(cup.velocity)
    for step in range(1, 8):
        (cup,) = watcher.see(thing("red cup", 0.5 + 0.036 * step, 0.1), frames=1).values()
    assert cup.id == "robot1/1"
    assert cup.velocity[0] == pytest.approx(0.18, abs=0.01)


@pytest.mark.parametrize("old_place_seen_first", [True, False])
def test_an_object_that_is_carried_elsewhere_keeps_its_id(old_place_seen_first):
    watcher, moved = Watcher(), thing("red cup", 0.4, -0.3)
    (id_,) = watcher.see(CUP)
    watcher.see(ground=BARE) if old_place_seen_first else watcher.see(moved)
    assert list(watcher.see(moved, ground=BARE)) == [id_]


@pytest.mark.parametrize(("look", "same"), [((1, 0), True), ((0, 1), False)])
def test_a_nameless_object_is_known_again_by_its_appearance(look, same):
    watcher = Watcher()
    (id_,) = watcher.see(
        thing("red unknown", 0.5, 0.1), looks={0: Features(np.float32([1, 0]), SHAPE)}
    )
    found = watcher.see(
        thing("red unknown", 0.4, -0.3), ground=BARE, looks={0: Features(np.float32(look), SHAPE)}
    )
    assert (list(found) == [id_]) == same


def test_a_cut_off_view_does_not_shrink_or_rename_an_object():
    watcher = Watcher()
    watcher.see(CUP)
    stump = replace(CUP, size=(0.07, 0.07, 0.04), confidence=0.6, label="unknown")
    (cup,) = watcher.see(stump.resting_at(0.5, 0.1, 0.74, 0), frames=5).values()
    assert (cup.label, cup.top) == ("cup", pytest.approx(0.81))


def test_one_robot_clears_anothers_stale_object():
    first, second = Watcher("a"), Watcher("b")
    second.time = 5000.0
    first.see(CUP)
    second.tracker.hear(first.graph())
    assert [item.name for item in second.tracker.known] == ["red cup"]
    second.see(ground=BARE)
    first.tracker.hear(second.graph())
    assert first.tracker.objects == second.tracker.known == []


@pytest.mark.parametrize(("ground", "ids"), [(BARE, 1), (HIDDEN, 2)])
def test_a_knocked_object_is_followed_only_if_its_old_place_is_seen_empty(ground, ids):
    watcher, knocked = Watcher(), thing("red cup", 0.5, -0.1)
    watcher.see(CUP)
    first = watcher.see(knocked, ground=ground, frames=1)["robot1/1"]
    assert first.velocity[1] == pytest.approx(-1.0 if ground == BARE else 0.0)
    assert len(watcher.see(knocked, ground=ground)) == ids


def test_an_object_that_is_forecast_to_fall_off_leaves_the_graph():
    class Falling:
        def predict(self, objects, start, end):
            return [replace(o, position=(0.5, 0.1, 0.03)) if end > 0.5 else o for o in objects]

    watcher = Watcher()
    watcher.tracker = Tracker("robot1", Falling())
    assert watcher.see(CUP)
    assert not watcher.see(frames=1)


def test_nothing_is_kept_about_a_dropped_track():
    watcher = Watcher()
    watcher.see(CUP)
    watcher.see(replace(CUP, label="unknown", size=(0.07, 0.03, 0.07)), frames=1)
    assert watcher.tracker._doubts
    watcher.see(ground=BARE)
    assert not watcher.tracker._doubts


def test_a_fragment_does_not_rename_its_object():
    watcher = Watcher()
    watcher.see(thing("white plate", 0.5, 0.0))
    sliver = thing("white block", 0.46, 0.0, position_sigma=0.03, confidence=0.6)
    assert [item.label for item in watcher.see(sliver).values()] == ["plate"]


def test_hidden_contents_are_adopted_once_under_a_teammates_name_for_them():
    cook, waiter = Watcher(), Watcher("robot2")
    cook.see(thing("red block", 0.5, 0.0), thing("green block", 0.5, 0.2))
    waiter.tracker.hear(cook.graph())
    (glimpse,) = waiter.see(thing("red unknown", 0.5, 0.0, position_sigma=0.03), frames=4).values()
    green, red = waiter.tracker.adopt([*waiter.tracker.known, glimpse])
    assert (red.name, red.id, green.name) == ("red block", glimpse.id, "green block")
    assert green.id.startswith("robot2/")


def test_what_lies_in_a_known_dish_is_not_stretched_down_to_the_table():
    watcher, plate = Watcher(), thing("white plate", 0.5, 0.0)
    watcher.see(plate)
    dish, food = watcher.see(thing("red block", 0.53, 0.0, size=(0.03, 0.03, 0.039))).values()
    assert dish.carries(food)
    assert food.size[2] == pytest.approx(0.03)


def test_a_plate_stays_round_through_a_frame_that_misses_its_circle():
    watcher, plate = Watcher(), thing("white plate", 0.5, 0.0)
    watcher.see(plate)
    square = replace(plate, label="unknown", round=False, confidence=0.6)
    assert [item.round for item in watcher.see(square, frames=1).values()] == [True]
