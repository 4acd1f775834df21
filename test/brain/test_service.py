"""Goals that name their robots, wait for one another, or move a dish with what is in it."""

import json
from concurrent.futures import Future
from dataclasses import replace

import pytest
from puppets import Puppets, fleet, task
from rig import thing

from piphen_ros.brain.brain import Brain
from piphen_ros.brain.journal import Journal
from piphen_ros.scene.errors import BadFile, UnknownName
from piphen_ros.scene.skills import Code, SkillResult

SALAD = """
{name: salad, object: red block, onto: plate, robots: robot1},
{name: salad, object: green block, onto: plate, robots: robot1},
{after: salad, object: plate, keep_contents: true, at: [0.3, 0.24], robots: robot2}"""
SERVE = "{object: plate, keep_contents: true, at: [0.3, 0.24]}"
PLATE = thing("white plate", 0, -0.24)


def food(color, x, y=-0.25, **fields):
    return thing(f"{color} block", x, y, size=(0.04, 0.03, 0.03), **fields)


class Waiters(Puppets):
    """A dish takes its contents out of sight, and brings them back where it is put down."""

    def __init__(self, *args, **keys):
        self.inside, self.failing = [], []
        super().__init__(*args, **keys)

    def send(self, robot, request):
        if self.failing[:1] == [request.skill]:
            self.failing.pop(0)
            outcome = super().send(robot, replace(request, skill="failed"))
            self._running.pop()
            outcome.set_result(SkillResult(Code.BLOCKED, "something is in the way"))
            return outcome
        held = [id_ for id_, holder in self.holders.items() if holder == robot]
        outcome = super().send(robot, request)
        if request.skill == "pick_laden":
            plates = (item for item in self.objects.values() if item.label == "plate")
            dish = min(plates, key=lambda item: item.distance(request.position))
            self.holders[dish.id] = robot
            contents = [item for item in self.objects.values() if dish.carries(item)]
            self.inside = [(self.objects.pop(item.id), dish) for item in contents]
        elif request.skill == "place" and self.inside and held == [self.inside[0][1].id]:
            for item, dish in self.inside:
                offsets = zip(item.position, dish.position, request.position, strict=True)
                self.objects[item.id] = replace(
                    item, position=tuple(a - b + c for a, b, c in offsets)
                )
            self.inside = []
        return outcome

    @property
    def picks(self):
        picks = ((who, what) for who, what in self.log if what.skill.startswith("pick"))
        return [(who, what.skill, what.label) for who, what in picks]

    def on(self, dish):
        return sorted(o.color for o in self.objects.values() if self.objects[dish].carries(o))


def test_one_robot_fills_the_plate_and_only_then_the_other_serves_it():
    team = Waiters(fleet(), PLATE, food("red", 0.3), food("green", 0.3, 0.25))
    assert team.run(SALAD).success
    handling = [(who, what.skill) for who, what in team.log if what.skill[0] == "p"]
    cook = [("robot1", "pick"), ("robot1", "place")]
    assert handling == [*cook, *cook, ("robot2", "pick_laden"), ("robot2", "place")]
    assert team.objects["white_plate"].distance((0.3, 0.24)) < 1e-6
    assert team.on("white_plate") == ["green", "red"]


def test_a_later_goal_waits_for_the_earlier_one_to_end_on_the_other_side_of_the_table():
    team = Waiters(fleet(), thing("red cup", 0.3, -0.25), thing("blue cup", 0.3, 0.25))
    first = "{name: 1, object: red cup, at: [-0.3, -0.25]}"
    assert team.run(first + ", {after: 1, object: blue cup, at: [-0.3, 0.25]}").success
    skills = [what.skill for _, what in team.log if what.skill[0] == "p"]
    assert skills == ["pick", "place", "pick", "place"]
    assert [what.color for _, what in team.sent("pick")] == ["red", "blue"]


def test_a_plate_that_lacks_an_ingredient_is_not_served():
    team = Waiters(fleet(), PLATE, food("red", 0.3))
    result = team.run(SALAD)
    assert result.failures == (
        "white plate: it comes after the green block",
        "green block: not found",
    )
    assert (team.objects["white_plate"], team.on("white_plate")) == (PLATE, ["red"])


@pytest.mark.parametrize("failing", [[], ["pick_laden"], ["pick_laden", "pick_laden"]])
def test_of_two_plates_the_filled_one_is_served_and_spare_food_stays(failing):
    other, spare = thing("blue plate", -0.2, 0.24), food("red", -0.5, 0.25, id="spare")
    begun = food("red", 0.04, -0.24, on=PLATE.floor)
    team = Waiters(fleet(), PLATE, other, begun, spare, food("green", -0.35, 0.25))
    team.failing = failing
    assert team.run(SALAD).success
    assert team.on("white_plate") == ["green", "red"]
    assert (team.objects["blue_plate"], team.objects["spare"]) == (other, spare)


def test_what_another_goal_wants_is_taken_out_before_the_dish_leaves():
    contents = food("red", 0.04, -0.24, on=PLATE.floor), food("green", -0.04, -0.24, on=PLATE.floor)
    team = Waiters(fleet(), PLATE, *contents)
    assert team.run(SERVE + ", {object: red block, at: [-0.4, -0.25], robots: robot2}").success
    assert [what.skill for _, what in team.log if what.skill[0] == "p"][:2] == ["pick", "place"]
    assert team.on("white_plate") == ["green"]


def test_a_cup_that_a_pick_misses_is_looked_for_before_all_are_called_done():
    class Squinters(Puppets):
        lost = None

        def send(self, robot, request):
            if request.skill == "pick" and not self.lost:
                self.lost, outcome = self.objects.pop("red_cup"), Future()
                outcome.set_result(SkillResult(Code.NOT_FOUND, "saw no red cup"))
                return outcome
            if request.skill == "look" and self.lost:
                self.objects.setdefault("red_cup", self.lost)
            return super().send(robot, request)

    tray = thing("white tray", 0, -0.25)
    loaded = thing("blue cup", 0, -0.25, on=tray.floor)
    team = Squinters(fleet(1), tray, loaded, thing("red cup", 0.4, -0.25))
    assert team.run("{object: cup, count: all, onto: tray}").message == "2 of 2 done"


def test_a_dish_that_is_set_aside_on_its_way_is_not_filled_again():
    contents = food("red", 0.04, -0.24, on=PLATE.floor), food("green", -0.04, -0.24, on=PLATE.floor)
    team = Waiters(fleet(), PLATE, *contents, food("red", 0.4, id="spare"))
    team.failing = ["place"]
    assert team.run(SALAD).success
    assert team.picks == [("robot2", "pick_laden", "plate")] * 2


def test_a_restarted_brain_knows_what_is_in_the_dish_that_a_robot_holds(tmp_path):
    path = tmp_path / "journal.json"
    objects = PLATE, food("red", 0.3), food("green", -0.3), food("red", 0.5, id="spare")
    team = Waiters(fleet(), *objects, journal=Journal(path))
    team.brain.run(task(SALAD))
    while not team.inside:
        team.step()
    team.brain = Brain(team.fleet, team, journal=Journal(path))
    assert team.finish(team.brain.resume()).success
    assert (team.on("white_plate"), len(team.picks)) == (["green", "red"], 3)


def test_a_journal_without_the_newer_keys_opens(tmp_path):
    target = {"label": "cup", "color": "red", "position": [0, 0, 0.7], "size": [0.07] * 3}
    goal = {"object": {"class": "cup", "color": ""}, "count": 1, "at": [0, 0], "skill": "place"}
    notes = {"surveyed": True, "errands": {"robot1": [target, "place"]}}
    path = tmp_path / "journal.json"
    path.write_text(json.dumps({"task": {"version": 1, "goals": [goal]}, "notes": notes}))
    entry = Journal(path).entry
    assert entry.task.goals == task("{object: cup, at: [0, 0]}").goals
    assert entry.notes.errands["robot1"].target.name == "red cup"


@pytest.mark.parametrize(
    ("load", "rules", "reason"),
    [
        (food("red", 0, -0.24, mass=0.6), {}, "over the `limits.payload`"),
        (thing("red block", 0, -0.24, size=(0.04, 0.04, 0.1)), {}, "6 cm above its rim"),
        (food("red", 0, -0.24), {"do_not_touch": "block"}, "must not be touched"),
        (thing("red unknown", 0, -0.24), {"unknown_objects": "leave"}, "says to leave the red"),
    ],
)
def test_a_dish_stays_if_its_contents_may_not_go(load, rules, reason):
    team = Waiters(fleet(rules=rules), PLATE, load.resting_at(0, -0.24, PLATE.floor, 0))
    assert reason in team.run(SERVE).message
    assert not team.picks


def test_only_its_own_robot_sets_aside_the_object_of_a_skipped_goal():
    team = Waiters(fleet(), food("red", 0.3, 0.25), food("green", -0.3, 0.25))
    team.run(
        "{name: tea, object: cup, at: [0, -0.25]},"
        "{after: tea, object: red block, at: [0.3, -0.25], robots: robot1},"
        "{object: green block, at: [0.3, 0.25], robots: robot2}"
    )
    picks = [(who, what.color) for who, what in team.sent("pick")]
    assert sorted(picks) == [("robot1", "red"), ("robot2", "green")]


def test_a_goal_is_not_passed_to_another_robot_when_its_own_cannot_do_it():
    weak = fleet(changes=[{"limits": {"payload": 0.05}}])
    team = Waiters(weak, thing("red cup", 0.3, -0.25, mass=0.2))
    assert "allows only robot1" in team.run("{object: cup, at: [0, -0.25], robots: robot1}").message
    assert not team.picks
    with pytest.raises(UnknownName, match="chef"):
        team.run("{object: cup, at: [0, -0.25], robots: chef}")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("after: salad", "after: salat", r"goals\[2\].after: no goal is named 'salat'; use salad"),
        ("after: salad", "after: ''", "no goal is named ''"),
        ("after: salad", "after: salad, name: salad", "write this goal below all that are named"),
        ("keep_contents: true, ", "", "add `keep_contents: true`, or drop `after`"),
        ("plate, keep_contents: true", "white plate", "add `keep_contents: true`"),
        ("keep_contents: true", "keep_contents: true, skill: push", "would spill"),
        ("robots: robot2", "robots: [robot2, robot2]", r"goals\[2\].robots: name each robot once"),
        ("robots: robot2", "robot: robot2", "did you mean 'robots'"),
    ],
)
def test_a_mistake_in_the_new_keys_is_named_with_its_remedy(old, new, message):
    with pytest.raises(BadFile, match=message):
        task(SALAD.replace(old, new))
