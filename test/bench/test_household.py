"""The household: its checker, the adapter, and the reading of instructions."""

from functools import partial

import pytest

from piphen_ros.backends.ai2thor import Thor
from piphen_ros.bench.household import run_household, vocabulary
from piphen_ros.brain.campaign import Campaign
from piphen_ros.language.encoder import SentenceEncoder
from piphen_ros.planning.charters.household import HouseholdCharter
from piphen_ros.planning.charters.wishes import NotUnderstood, Reader
from piphen_ros.scene.skills import SkillRequest
from piphen_ros.simulation.household.room import Room, Thing
from piphen_ros.simulation.household.tasks import Chore, Trial, catalogue
from piphen_ros.simulation.turns import play

CHORES = [chore for group in catalogue().tasks for chore in group]


@pytest.fixture(scope="module")
def reader():
    return Reader(vocabulary(), SentenceEncoder())


def test_no_task_starts_with_any_part_done():
    assert [len(group) for group in catalogue().tasks] == [12, 9, 13, 10]
    for chore in CHORES:
        assert {subtask.met for subtask in Trial(chore, 0, 2).subtasks()} == {False}


def test_an_agent_reports_only_what_it_sees_and_handles_only_that():
    fridge = Thing("Fridge", "fridge", (4.0, 4.0), {"openable": False}, receptacle=True)
    egg = Thing("Egg", "egg", (0.0, 0.0), {"pickupable": False}, parent=fridge)
    thor = Thor(Room([fridge, egg], [(0.5, 0.5), (1.5, 0.5)]))

    def do(skill, tag):
        success = thor.act({"agent1": SkillRequest(skill, object_id=tag)})["agent1"]
        return success, {"fridge", "egg"} & {thing.tag for thing in thor.observe("agent1")}

    assert do("open", "fridge") == (False, set())
    assert do("navigate", "fridge") == (True, {"fridge"})
    assert do("pick", "egg") == (False, {"fridge"})
    assert do("open", "fridge") == (True, {"fridge", "egg"})
    assert {thing.label for thing in thor.observe("agent2")} == {"agent", "viewpoint"}


def test_an_instruction_outside_the_benchmark_is_followed_and_shared_evenly():
    put = {"GarbageCan": "SaltShaker PepperShaker"}
    chore = Chore(say="Throw away the shakers and cut a potato", put=put, make={"sliced": "Potato"})
    run = run_household(chore, 1, 0, 3)
    assert (run.success, run.balance) == (True, 1.0)


def test_steps_in_order_may_undo_each_other():
    room = Trial(CHORES[0], 0, 2).room
    words = "Could you open the fridge, and then close the fridge, please?"
    charter = HouseholdCharter(words, Reader(vocabulary(), SentenceEncoder()))
    assert play(Thor(room), partial(Campaign, charter), 20) < 20
    fridge = room.things["Fridge|0"]
    assert (fridge.closed, list(fridge.changed_by)) == (True, ["openable"])


def test_a_search_opens_doors_from_where_it_sees_in_and_opens_no_books(reader):
    drawer = Thing("Drawer", "drawer", (1.45, 1.5), {"openable": False}, receptacle=True)
    egg = Thing("Egg", "egg", (0.15, 0.0), {"sliceable": False}, parent=drawer)
    book = Thing("Book", "book", (0.5, 1.0), {"openable": False})
    thor = Thor(Room([drawer, egg, book], [(0.5, 0.5), (4.0, 3.5)]))
    [agent] = (thing for thing in thor.observe("agent1") if thing.tag == "agent1")
    assert not agent.related("near")
    play(thor, partial(Campaign, HouseholdCharter("Crack the egg", reader)), 30)
    assert (egg.states["sliceable"], drawer.closed, book.changed_by) == (True, True, {})


def test_robots_do_not_dither_between_the_doors_that_they_search():
    chore = next(chore for chore in CHORES if chore.say == "Trash all groceries")
    assert run_household(chore, 3, 1003, 2).success


@pytest.mark.parametrize(
    ("text", "every"),
    [
        ("Throw away the vase", [False]),
        ("Throw away the vases", [True]),
        ("Throw away all the apples and the knife", [True, False]),
        ("Throw away every pot and pan", [True, True]),
    ],
)
def test_all_of_a_class_are_meant_only_where_that_is_said(reader, text, every):
    [[wishes]] = reader.read(text)
    assert [wish.every for wish in wishes] == every


def test_clauses_about_the_same_thing_are_done_in_order(reader):
    [stages] = reader.read("Put the egg in the microwave and turn on the microwave")
    assert [wish.state for [wish] in stages] == ["in", "on"]


def test_what_is_not_found_is_left_as_a_job_and_a_shut_source_is_opened(reader):
    fridge = Thing("Fridge", "fridge", (4.0, 4.0), {"openable": False}, receptacle=True)
    egg = Thing("Egg", "egg", (0.0, 0.0), {"pickupable": False}, parent=fridge)
    garbage = Thing("GarbageCan", "garbage", (0.0, 0.0), receptacle=True)
    thor = Thor(Room([fridge, egg, garbage], [(0.5, 0.5), (1.5, 0.5)]))
    charter = HouseholdCharter("Trash everything in the fridge, and slice the apples", reader)
    play(thor, partial(Campaign, charter), 40)
    assert egg.parent is garbage
    charter = HouseholdCharter("Slice the apples", reader)
    world = {thing.tag: thing for thing in thor.observe("agent1")}
    assert "find the apple" in [job.name for job in charter.jobs(world, ["agent1"])]


def test_doing_more_than_was_asked_fails():
    run = run_household(Chore(say="Slice the apple and bread", make={"sliced": "Apple"}), 0, 0, 2)
    assert (run.transport_rate, run.success) == (1.0, False)


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        ("the cooking pots", {"pot"}),
        ("all utensils", {"fork", "spoon", "butter knife"}),
    ],
)
def test_nouns_are_matched_by_words_and_by_meaning(reader, words, labels):
    [[[wish]]] = reader.read(f"Put {words} in the refrigerator.")
    assert (set(wish.labels), wish.every) == (labels, True)
    assert set(map(tuple, wish.places.values())) == {("fridge",)}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Juggle the eggs",
        "Do not slice the bread",
        "Put the giraffe in the fridge",
        "Put the knife in the fridge and sing",
        "Slice everything except the bread",
        "Open all drawers but not the fridge",
        "Put the banana in the fridge",
        "Put the butter in the fridge",
        "Turn off the television",
        "Put the dirty plates in the sink",
        "Put two apples in the fridge",
        "Put the apple next to the microwave",
        "Turn on the light if it is on",
        "Leave the light on",
        "Put the bowl in the box on the sofa",
        "Put the apple on the fridge",
        "put " * 200,
    ],
)
def test_what_cannot_be_read_is_refused(reader, text):
    with pytest.raises(NotUnderstood):
        reader.read(text)
