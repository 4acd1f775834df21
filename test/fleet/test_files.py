import codecs
import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import fleet_with

from piphen_ros.fleet.config import Fleet
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import BadFile

FLEET = """\
version: 1
floor: {size: [5, 5]}
surfaces:
  table: {size: [1.2, 0.7], height: 0.74}
robots:
  anna:
    start: {at: [0, -1], yaw_deg: 90}
"""
TASK = "version: 1\nname: café\ngoals:\n  - {object: red cup, at: [0.1, -0.2]}\n"
PROP = "simulation: {objects: [{color: red, at: [0, 0], class: %s}]}"


@pytest.mark.parametrize(
    ("kind", "old", "new", "expected"),
    [
        (Fleet, "version: 1\n", "", "version: missing; add it"),
        (Fleet, "version: 1", "version: 2", "version: Input should be 1, not 2"),
        (Fleet, "start:", "strat:", "robots.anna.strat: unknown key; did you mean 'start'?"),
        (Fleet, "90}", "90}\n    base: legs", "robots.anna.base: Input should be 'omni' or"),
        (Fleet, "90}", "90}\n    detector: yolo", "unknown detector 'yolo'; choose from:"),
        (Fleet, "0.74", "74", "surfaces.table.height: Input should be less than or equal to 1"),
        (Fleet, "0.74", ".nan", "surfaces.table.height: Input should be a finite number"),
        (Fleet, "0.74", "true", "surfaces.table.height: write a number"),
        (Fleet, "[0, -1]", "[0, -0.5]", "robots.anna.start: the robot needs 0.34 m all round"),
        (Fleet, "[0, -1]", "[0, -9]", "move it inside `floor`"),
        (Fleet, "anna", "anna-1", "robots.anna-1: use up to 32 letters"),
        (Fleet, "anna", "brain", "'brain' is taken by a node"),
        (Fleet, "90}", "90}\n  anna: {}", 'line 8: found duplicate key "anna"'),
        (Fleet, "    start", "\tstart", "indented with spaces"),
        (Fleet, "90}", "90}\n  bert: {start: {at: [0.3, -1]}}", "bert.start: it overlaps anna"),
        (Task, "at: [0.1, -0.2]", "on: tray", "goals[0].on: unknown key; did you mean 'onto'?"),
        (Task, "red cup", "gray cup", "goals[0].object.color: unknown colour 'gray'; choose"),
        (Task, ", at: [0.1, -0.2]", "", "goals[0]: give either `at: [x, y]` or `onto"),
        (Task, "]}", "], count: all}", "only one object fits `at` a point"),
        (Task, "]}", "], count: many}", "goals[0].count: write a number from 1 to 50, or all"),
        (Task, "]}", "], skill: shove}", "goals[0].skill: Input should be 'place', 'push' or"),
        (Task, "]}", "], skill: stack}", "goals[0]: `skill: stack` lays one object on another"),
        (Task, "]}", "], skill: push, yaw_deg: 0}", "`skill: push` sends an object to a point"),
        (Fleet, "90}", f"90}}\n{PROP % 'cup, size: [0.1, 0.1, 0.1]'}", "only a block has a `size`"),
        (Fleet, "90}", f"90}}\n{PROP % 'block, size: [0.1, 0.1]'}", "size: write length, width"),
        (Fleet, "90}", f"90}}\n{PROP % 'block, friction: 0'}", "objects[0].friction: Input should"),
        (Task, "0.1, -0.2", "0,1, -0,2", "goals[0].at: write two numbers"),
    ],
)
def test_errors_name_the_file_the_key_and_the_remedy(tmp_path, kind, old, new, expected):
    path = tmp_path / "mine.yaml"
    path.write_text((FLEET if kind is Fleet else TASK).replace(old, new))
    with pytest.raises(BadFile) as caught:
        kind.load(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TASK.encode(),
        TASK.encode("utf-16"),
        TASK.replace("\n", "\r\n").encode(),
        f"---\n# mine\n\n{TASK}\n\n".encode(),
        TASK.replace("red cup", '" Red  Cup "').replace("0.1", "1e-1").encode(),
        TASK.replace("red cup", "{class: CUP, color: red}").replace("0.1", "'0.1'").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert Task.parse(saved, "t") == Task.parse(TASK, "t")


def test_a_goal_off_the_table_is_refused():
    task = Task.parse(TASK.replace("0.1, -0.2", "10, -20"), "t")
    with pytest.raises(BadFile, match=r"mine.yaml: goals\[0\].at: .* m off table; give metres"):
        task.check(demo_fleet().room, "mine.yaml")


def test_a_huge_or_absent_file_is_refused(tmp_path):
    (tmp_path / "big.yaml").write_text("#" * 300_000)
    with pytest.raises(BadFile, match="larger than 256 kB"):
        Fleet.load(tmp_path / "big.yaml")
    with pytest.raises(BadFile, match=r"no such file; give a task file, or one of: .*table"):
        Task.find("tabel")


def test_a_fleet_survives_being_written_out():
    fleet = demo_fleet(4, seed=3, world="tray")
    assert Fleet.parse(fleet.model_dump_json(), "copy").model_dump() == fleet.model_dump()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([(Fleet, FLEET), (Task, TASK)]), st.data())
def test_any_damage_gives_a_value_or_a_bad_file_error(case, data):
    kind, text = case
    node = document = json.loads(kind.parse(text, "clean").model_dump_json())
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = data.draw(VALUES)
    cut = data.draw(st.integers(0, len(text)))
    for damaged in json.dumps(document), text[:cut] + data.draw(st.text(max_size=4)) + text[cut:]:
        with contextlib.suppress(BadFile):
            assert kind.parse(damaged, "damaged").version == 1


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"camera_topics": {"frame_id": "optical"}}, "robot2.camera_topics.frame_id: robot1 has"),
        ({"depth": False, "detector": "masks"}, "measured by depth"),
    ],
)
def test_cameras_that_cannot_work_together_are_refused(change, complaint):
    with pytest.raises(ValueError, match=complaint):
        fleet_with(change, change)
