"""From a recording to a model, and from the model to predictions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tosses import CENTRE, DT, FRICTION, HALF, toss_bricks
from typer.testing import CliRunner

from piphen_ros.cli.main import app
from piphen_ros.pipn.tracks.files import Tracks
from piphen_ros.pipn.tracks.model import TrackModel
from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.weights import Weights
from piphen_ros.training.pipn import recorded
from piphen_ros.training.recipe import Recipe


def piphen(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def rotations(states):
    return Rotation.from_quat(states[:, 3:7], scalar_first=True)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("brick")
    toss_bricks(20, seed=0).save(folder / "in.npz")
    piphen(
        "train", "pipn", "--data", folder / "in.npz", "--out", folder / "brick", "--effort", 0.15
    )
    return folder / "brick"


@pytest.fixture(scope="module")
def model(path):
    return TrackModel.load(path)


@pytest.fixture(scope="module")
def unseen():
    return toss_bricks(8, seed=1)


def test_training_finds_the_size_balance_and_friction_of_a_brick(model):
    assert model.prior.half == pytest.approx(HALF, abs=0.003)
    assert -model.prior.offset == pytest.approx(CENTRE, abs=0.004)
    assert model.prior.friction == pytest.approx(FRICTION, abs=0.05)


def test_the_launch_is_recovered_from_poses_alone(model, unseen):
    launches = model.prior.launch(unseen.poses(np.arange(8), 10), DT)
    firsts = unseen.states[unseen.offsets[:-1]]
    assert launches[:, 7:10] == pytest.approx(firsts[:, 7:10], abs=0.03)
    assert launches[:, 10:] == pytest.approx(rotations(firsts).apply(firsts[:, 10:]), abs=0.05)


@pytest.mark.parametrize("observe", [4, 10, 45])
def test_unseen_tosses_end_near_where_they_were_predicted_to(model, unseen, observe):
    lasts = unseen.offsets[1:] - 1
    misses = (model.predict(unseen, observe)[0].states - unseen.states)[lasts, :3]
    assert np.median(np.linalg.norm(misses, axis=1)) < 0.02


def test_the_command_keeps_the_first_poses_and_reads_nothing_else(path, model, unseen, tmp_path):
    seen = (unseen.offsets[:-1, None] + np.arange(10)).ravel()
    states = np.full_like(unseen.states, np.nan)
    states[seen, :7] = unseen.states[seen, :7]
    replace(unseen, states=states).save(tmp_path / "in.npz")
    piphen("predict", tmp_path / "in.npz", "--model", path, "--out", tmp_path / "out.npz")
    out = Tracks.load(tmp_path / "out.npz")
    assert np.array_equal(out.states, model.predict(unseen, 10)[0].states)
    assert np.array_equal(out.states[seen, :7], states[seen, :7])
    assert (out.offsets.tolist(), out.dt) == (unseen.offsets.tolist(), DT)
    assert out.states[seen[1::10], 7:] == pytest.approx(unseen.states[seen[1::10], 7:], abs=0.02)
    radii = np.load(tmp_path / "out.npz")["radius_90"]
    assert not radii[seen].any()
    assert (np.diff(radii[10 : unseen.offsets[1]], prepend=0) > -1e-9).all()


def test_heading_place_and_quaternion_signs_make_no_difference(model, unseen):
    frame, turn = Pose2(2.0, -1.0, 2.0), Rotation.from_rotvec((0, 0, 2.0))
    unseen = replace(unseen, states=unseen.states.astype(float))
    states = unseen.states.copy()
    states[:, :3] = frame.apply(states[:, :3])
    states[:, 3:7] = (turn * rotations(states)).as_quat(scalar_first=True)
    states[:, 3:7] *= np.random.default_rng(0).choice([-1, 1], (len(states), 1))
    plain, moved = (
        model.predict(t, 10)[0].states for t in (unseen, replace(unseen, states=states))
    )
    assert moved[:, :3] == pytest.approx(frame.apply(plain[:, :3]), abs=1e-4)
    assert (turn * rotations(plain) * rotations(moved).inv()).magnitude().max() < 1e-3


def test_a_prediction_depends_on_neither_the_tracks_length_nor_other_tracks(model, unseen):
    among = model.predict(unseen, 10)[0].select(np.array([3])).states
    alone = Tracks(unseen.select(np.array([3])).states[:30], np.array([0, 30]), DT)
    assert model.predict(alone, 10)[0].states == pytest.approx(among[:30], abs=1e-4)


def test_a_box_at_rest_stays_there(model):
    states = np.tile([0.3, 0.2, HALF[2], 1, *[0] * 9], (80, 1))
    out = model.predict(Tracks(states, np.array([0, 80]), DT), 10)[0]
    assert out.states[:, :3] == pytest.approx(states[:, :3], abs=0.003)


def test_a_track_with_too_few_rows_is_named(model, unseen):
    with pytest.raises(BadFile, match="track 6 has 54 rows"):
        model.predict(unseen, 55)


def test_a_box_in_the_ground_is_named(model, unseen):
    states = unseen.states.copy()
    states[unseen.offsets[2] : unseen.offsets[3], 2] -= 0.74
    with pytest.raises(BadFile, match="track 2, row 9: the box is in the ground"):
        model.predict(replace(unseen, states=states), 10)


def test_an_input_is_never_overwritten(path):
    data = path.with_name("in.npz")
    for words in (("predict", data, "--model", path), ("train", "pipn", "--data", data)):
        with pytest.raises(PiphenError, match="also an input"):
            piphen(*words, "--out", data)


def test_a_model_with_a_part_missing_is_refused(path, unseen, tmp_path):
    whole = Weights.load(path, "pipn --data")
    for lost in ("members", "head.bias"):
        arrays = {name: array for name, array in whole.arrays.items() if name != lost}
        replace(whole, arrays=arrays).save(tmp_path / "broken")
        with pytest.raises(BadFile, match="missing"):
            TrackModel.load(tmp_path / "broken").predict(unseen, 10)


@pytest.mark.parametrize(("scale", "lift"), [(1000, 0), (1, 0.74)], ids=["mm", "on a table"])
def test_training_refuses_poses_that_no_box_on_the_ground_explains(tmp_path, scale, lift):
    tracks = toss_bricks(10, seed=0)
    tracks.states[:, :3] = tracks.states[:, :3] * scale + (0, 0, lift)
    with pytest.raises(BadFile, match="metres above z = 0"):
        recorded.train(tracks, tmp_path / "model", Recipe())
    assert not list(tmp_path.iterdir())


def test_training_refuses_too_few_tracks_and_variants_that_it_lacks(unseen, tmp_path):
    with pytest.raises(BadFile, match="at least 10"):
        recorded.train(unseen, tmp_path / "model", Recipe())
    with pytest.raises(PiphenError, match="--variant no_energy"):
        recorded.train(unseen, tmp_path / "model", Recipe(variant="no_energy"))


def test_an_interrupted_training_resumes_to_the_same_model(tmp_path, monkeypatch):
    tracks, recipe = toss_bricks(10, seed=0, rows=30), Recipe(effort=0.01)
    recorded.train(tracks, tmp_path / "whole", recipe)
    with monkeypatch.context() as patch:
        patch.setattr(recorded, "_fit_network", None)
        with pytest.raises(TypeError):
            recorded.train(tracks, tmp_path / "resumed", recipe)
    monkeypatch.setattr(recorded, "fit_member", lambda *_: pytest.fail("it was done before"))
    recorded.train(tracks, tmp_path / "resumed", recipe)
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
