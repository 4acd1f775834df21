"""Naming, on drawn objects. The first run downloads and prepares the default model."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from piphen_ros.perception.naming import (
    SAME_OBJECT,
    BadName,
    BadView,
    ModelUnavailable,
    Namer,
    View,
    check_name,
    default_objects,
    prepare,
    shape_feature,
    teach,
    vocabulary,
    vote,
)
from piphen_ros.perception.naming.store import read_lesson
from piphen_ros.perception.naming.tokens import Tokeniser
from piphen_ros.planning.task import Selector
from piphen_ros.scene.errors import BadFile

pytestmark = pytest.mark.timeout(900)


def block(*sides):
    return np.random.default_rng(0).uniform(0, 1, (2000, 3)) * sides


def cylinder(*, lid):
    turn, share = np.random.default_rng(0).uniform(0, 1, (2, 2000))
    on_lid = lid & (np.arange(2000) % 3 == 0)
    xy = 0.04 * np.where(on_lid, share**0.5, 1) * np.exp(2j * np.pi * turn)
    return np.column_stack([xy.real, xy.imag, 0.09 * np.where(on_lid, 1, share)])


def cut_out(image, length, degrees=0):
    turn = cv2.getRotationMatrix2D((120, 120), degrees, 1)
    image = cv2.warpAffine(image, turn, (240, 240), flags=cv2.INTER_NEAREST)
    mask = image.any(2)
    image[~mask] = (170, 160, 150)
    return View.from_mask(image, mask, block(length, length / 3, length / 4))


def gadget(seed, degrees=0, length=0.15):
    """A patchwork that no household name fits."""
    rng = np.random.default_rng(seed)
    patches = rng.integers(1, 256, (3, 3), np.uint8)[rng.integers(3, size=(4, 6))]
    image = np.zeros((240, 240, 3), np.uint8)
    image[80:160, 60:180] = patches.repeat(20, 0).repeat(20, 1)
    return cut_out(image, length, degrees)


def scissors(length):
    image = np.zeros((240, 240, 3), np.uint8)
    for side in (-1, 1):
        blade = [(120 + side * 38, 15), (120 + side * 6, 125), (120 - side * 22, 165)]
        cv2.fillPoly(image, [np.array([*blade, (120 - side * 6, 105)])], (90, 92, 100))
        cv2.ellipse(image, (120 - side * 32, 190), (19, 28), side * 20, 0, 360, (220, 30, 30), 9)
    cv2.circle(image, (120, 118), 4, (20, 20, 20), -1)
    return cut_out(image, length)


def odds_for(*phrases):
    return np.array([0 if p in phrases else -15 for p in vocabulary.phrases()], np.float32)


@pytest.fixture
def namer(tmp_path):
    return Namer(objects=tmp_path)


def test_importing_loads_no_runtime():
    script = "import sys, piphen_ros.perception.naming; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60).split()
    assert not {"huggingface_hub", "onnx", "onnxruntime", "torch"} & set(loaded)


@pytest.mark.parametrize("corner", [0, 100, 200])
def test_a_view_copies_only_its_crop(corner):
    image, mask = np.zeros((240, 240, 3), np.uint8), np.zeros((240, 240), bool)
    mask[corner : corner + 40, corner : corner + 40] = True
    image[mask] = 200
    view = View.from_mask(image, mask, block(1, 1, 1))
    image[:] = 0
    assert max(view.mask.shape) < 50
    assert view.mask.sum() == 1600
    assert (view.color[view.mask] == 200).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": np.zeros((9, 9, 3))}, "uint8"),
        ({"mask": np.zeros((9, 9), bool)}, "mark the object"),
        ({"mask": np.ones((8, 9), bool)}, "mask"),
        ({"points": np.zeros((4, 2))}, "points"),
        ({"points": np.full((4, 3), np.nan)}, "finite"),
    ],
)
def test_bad_arrays_are_refused_by_name(change, message):
    good = {"image": np.zeros((9, 9, 3), np.uint8), "mask": np.eye(9), "points": block(1, 1, 1)}
    with pytest.raises(BadView, match=message):
        View.from_mask(**good | change)


def test_shape_ignores_place_and_yaw_but_not_tilt():
    points = block(0.2, 0.1, 0.05)
    moved = Rotation.from_euler("z", 1.1).apply(points) + np.array([3, -2, 0.7])
    tipped = Rotation.from_euler("y", 1.1).apply(points)
    assert shape_feature(moved) == pytest.approx(shape_feature(points), abs=1e-6)
    assert np.linalg.norm(shape_feature(tipped) - shape_feature(points)) > 0.05


def test_the_tokeniser_takes_the_likeliest_split(tmp_path):
    pieces = [["</s>", 0], ["▁cu", -1], ["p", -9], ["▁c", -2], ["up", -2]]
    (path := tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": pieces}}))
    assert Tokeniser(path).encode("Cup.", 4) == [3, 4, 0, 0]


def test_a_name_needs_a_clear_vote_and_the_right_geometry():
    picture = gadget(0)
    tin, cup = (View(picture.color, picture.mask, cylinder(lid=lid)) for lid in (True, False))
    assert vote.choose(odds_for("a tin can", "a soda can"), tin)[0] == "can"
    assert vote.choose(odds_for("a mug"), cup)[0] == "cup"
    assert vote.choose(odds_for("a tin can"), cup) is None
    assert vote.choose(odds_for("a tin can", "a mug"), tin) is None
    assert vote.choose(odds_for("a candle"), tin) is None
    flat, tall = (View(picture.color, picture.mask, block(0.4, 0.3, z)) for z in (0.03, 0.2))
    assert vote.choose(odds_for("a tray"), flat)[0] == "tray"
    assert vote.choose(odds_for("a tray"), tall) is None


def test_scissors_are_named_only_at_the_size_of_scissors(namer):
    seen = namer.describe(scissors(0.18))
    assert (seen.label, seen.source) == ("scissors", "model")
    assert namer.describe(scissors(0.9)).label == "unknown"


def test_appearance_is_repeatable_and_tells_objects_apart(namer):
    first, again, turned, other = (
        namer.describe(view).appearance for view in (gadget(1), gadget(1), gadget(1, 10), gadget(2))
    )
    assert np.array_equal(first, again)
    assert np.linalg.norm(first) == pytest.approx(1, abs=1e-4)
    assert first @ turned > SAME_OBJECT > first @ other


def test_a_speck_without_points_is_unknown(namer):
    seen = namer.describe(View(np.zeros((1, 1, 3), np.uint8), np.eye(1) > 0, np.empty((0, 3))))
    assert (seen.label, seen.confidence, seen.source) == ("unknown", 0, "none")
    assert np.isfinite([*seen.appearance, *seen.shape]).all()


def test_a_running_namer_learns_and_forgets(namer, tmp_path):
    before = namer.refresh()
    lesson = teach("Widget", [gadget(1, 0), gadget(1, 30)], tmp_path)
    seen = namer.describe(gadget(1, 15))
    assert (seen.label, seen.source) == ("widget", "taught")
    assert namer.refresh() == namer.refresh() > before
    assert namer.describe(gadget(2)).label == "unknown"
    assert namer.describe(gadget(1, length=0.4)).label == "unknown"
    lesson.unlink()
    assert namer.describe(gadget(1, 15)).label == "unknown"


def test_a_taught_name_beats_the_model_unless_two_fit(namer, tmp_path):
    teach("snips", [scissors(0.18)], tmp_path)
    assert namer.describe(scissors(0.18)).label == "snips"
    teach("shears", [scissors(0.18)], tmp_path)
    assert namer.describe(scissors(0.18)).label == "scissors"


def test_teaching_again_keeps_the_earlier_crops(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    lessons = [teach("widget", [gadget(seed)]) for seed in (1, 2)]
    assert default_objects() == tmp_path / "piphen" / "objects"
    assert set((default_objects() / "widget").iterdir()) == set(lessons)
    assert np.array_equal(read_lesson(lessons[0])[0].color, gadget(1).color)


def test_teaching_needs_views_and_a_folder(tmp_path):
    with pytest.raises(BadView, match="0 views"):
        teach("widget", [], tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(BadFile, match="choose a folder"):
        teach("widget", [gadget(1)], tmp_path / "file")


@pytest.mark.parametrize("name", ["", "..", "a/b", "tea tin", "Unknown", "null", "7", "x" * 65])
def test_unusable_names_are_refused(name):
    with pytest.raises(BadName):
        check_name(name)


@pytest.mark.parametrize("name", ["Tea_Tin", "no", "e5", "cup-2"])
def test_names_work_in_task_files(name):
    assert Selector.parse(check_name(name), "task").label == name.lower()


def test_damaged_lessons_are_named_once_and_skipped(namer, tmp_path, caplog):
    good = teach("widget", [gadget(1)], tmp_path)
    (cut := good.with_name("cut.npz")).write_bytes(good.read_bytes()[:500])
    np.savez(newer := good.with_name("newer.npz"), version=2)
    np.savez(bare := good.with_name("bare.npz"), version=1, count=1)
    assert [namer.describe(gadget(1)).label for _ in range(2)] == ["widget"] * 2
    assert set(namer.problems) == {cut, newer, bare}
    assert "version 2" in namer.problems[newer]
    assert caplog.text.count(str(cut)) == 1


def test_a_prepared_folder_can_be_copied_and_its_damage_is_named(tmp_path):
    folder = shutil.copytree(prepare(), tmp_path / "model")
    assert Namer(str(folder), tmp_path).describe(scissors(0.18)).label == "scissors"
    os.truncate(folder / "image.onnx.data", 1000)
    with pytest.raises(ModelUnavailable, match="delete"):
        Namer(str(folder), tmp_path)


def test_a_wrong_folder_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(ModelUnavailable, match="no such folder"):
        prepare(str(tmp_path / "absent"))
    with pytest.raises(ModelUnavailable, match=r"config\.json"):
        prepare(str(tmp_path))
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(ModelUnavailable, match="not a SigLIP model"):
        prepare(str(tmp_path))


def test_an_unreachable_hub_fails_quickly(tmp_path, monkeypatch):
    with socket.socket() as hub:  # Bound but not listening, so it refuses connections.
        hub.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        start = time.monotonic()
        with pytest.raises(ModelUnavailable, match="connect to the internet once"):
            prepare()
    assert time.monotonic() - start < 15
