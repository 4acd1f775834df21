from dataclasses import replace

import numpy as np
import pytest
import torch

from piphen_ros.pipn.inputs import Basis, Inputs
from piphen_ros.pipn.maths import Stream
from piphen_ros.pipn.network import Design, forward, look_back
from piphen_ros.pipn.predictor import Pipn
from piphen_ros.scene.forecast import AHEAD, Evidence
from piphen_ros.scene.weights import Weights
from piphen_ros.training.pipn import losses
from piphen_ros.training.pipn.distil import PLANS
from piphen_ros.training.pipn.episodes import simulate
from piphen_ros.training.pipn.module import Layers, Network
from piphen_ros.training.pipn.samples import Dataset
from piphen_ros.training.pipn.simulated import make_sequences, train_on_scenes
from piphen_ros.training.recipe import Recipe

CPU, FRAMES = torch.device("cpu"), 20
TIMES = torch.tensor(AHEAD, dtype=torch.float32)


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def batch():
    return Dataset([make_sequences(5, FRAMES, seed=0)], CPU).batch(torch.arange(5))


def scrambled(module):
    """Some layers start at zero, which would hide mistakes in them."""
    for parameter in module.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return module


def step(model):
    episode = simulate("sliding", np.random.default_rng(3))
    pipn = Pipn(str(model))
    for tick in (0, 5, 10):
        objects = [replace(o, last_seen=tick / 100) for o in episode.exactly(tick)]
        outlook = pipn.foresee(Evidence(tick / 100, objects, episode.room))
    outlook.check()
    return outlook


def test_streaming_in_numpy_equals_a_whole_window_in_torch(batch):
    design = Design(width=16, graph_layers=2, time_blocks=3, task_width=8, task_layers=2)
    network = scrambled(Network(design, batch[:2]))
    whole = network(*batch[:2])
    for sequence in range(5):
        stream = Stream(network.arrays())
        for frame in range(FRAMES):
            inputs, basis = ([t[frame, sequence].numpy() for t in part] for part in batch[:2])
            stream.advance(np.arange(4) if frame else np.full(4, -1))
            streamed = forward(stream, design, Inputs(*inputs), Basis(*basis))
            for one, all_ in zip(streamed, whole, strict=True):
                assert np.allclose(one, all_[frame, sequence].detach(), rtol=2e-3, atol=1e-5)


def test_the_mask_shuts_out_the_future_and_with_its_gate_closed_what_came_before_a_collision():
    layers, nodes, age = Layers(CPU), torch.randn(12, 1, 8), torch.arange(12.0)[:, None]
    calm = torch.where(age >= 5, age - 5, age)
    look_back(layers, nodes, age, calm, 2)
    scrambled(layers)

    def heard_at_frame_8():
        given = nodes.clone().requires_grad_()
        look_back(layers, given, age, calm, 2)[8].square().sum().backward()
        return given.grad.abs().sum((1, 2)).nonzero().flatten().tolist()

    assert heard_at_frame_8() == list(range(9))
    for name, parameter in layers.named_parameters():
        if name.endswith("gate.bias"):
            parameter.data.fill_(-50)
    assert heard_at_frame_8() == [5, 6, 7, 8]


def test_a_quaternion_and_its_negative_cost_the_same(batch):
    guess, truth = batch.basis.orientations, batch.truth.orientations
    costs = [
        losses.turn_loss(a * guess, b * truth, batch.basis) for a, b in ((1, 1), (-1, 1), (1, -1))
    ]
    assert costs[0] == costs[1] == costs[2] > losses.turn_loss(truth, truth, batch.basis)


def along_x(batch, *xs):
    """A scene of equal, awake objects with these true paths."""
    path = torch.zeros(1, 1, len(xs), len(AHEAD), 3)
    path[0, 0, :, :, 0] = torch.stack(xs)
    ones = torch.ones(path.shape[:3])
    truth = batch.truth._replace(
        path=path, origin=0 * path[..., :1, :], mass=ones, radius=ones / 20
    )
    return batch._replace(truth=truth, basis=batch.basis._replace(awake=ones[..., None, None]))


def test_energy_may_be_lost_to_friction_but_not_made(batch):
    scene = along_x(batch, TIMES - TIMES**2 / 2)
    braking, speeding = scene.truth.path, along_x(batch, TIMES**2).truth.path
    assert losses.physics_loss(braking, scene, "full") == 0
    assert losses.physics_loss(braking, scene, "literal_energy") > 0
    assert losses.physics_loss(speeding, scene, "full") > 0
    assert losses.physics_loss(speeding, scene, "no_energy") == 0


def test_a_collision_may_pass_momentum_on_but_not_lose_it(batch):
    striker, struck = 4 * TIMES.clamp(max=0.5), 2.08 + 4 * (TIMES - 0.5).relu()
    scene, dead = along_x(batch, striker, struck), along_x(batch, striker, 2.08 + 0 * TIMES)
    assert losses.physics_loss(scene.truth.path, scene, "full") < 1e-8
    # The pair's mean velocity drops by 2 m/s, of which friction could explain 0.981.
    assert losses.physics_loss(dead.truth.path, scene, "full") == pytest.approx(
        0.1 * 1.019**2, 1e-3
    )


def test_a_tiny_training_run_is_repeatable_and_gives_a_model_that_runs(tmp_path):
    for name in "ab":
        train_on_scenes(tmp_path / name, Recipe(effort=0.001))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
    outlook = step(tmp_path / "a")
    assert len(set(outlook.sigmas("object0", 1.0))) == 3
    assert outlook.vector.any()


def test_the_ablations_leave_their_parts_out(tmp_path):
    for variant in ("no_split", "no_hybrid"):
        train_on_scenes(tmp_path / variant, Recipe(variant=variant, effort=0.001))
    assert np.ptp(step(tmp_path / "no_split").variances, axis=2).max() == 0
    assert not step(tmp_path / "no_hybrid").vector.any()
    assert "task.weight" not in Weights.load(tmp_path / "no_hybrid", "pipn").arrays


def test_the_paper_preset_takes_a_gradient_and_runs_in_the_plugin(batch, tmp_path):
    short = type(batch)(*(type(part)(*(t[:4, :1] for t in part)) for part in batch))
    network = Network(PLANS["paper"].design, short[:2])
    losses.likelihood_loss(network.guess(*short[:2]), short).backward()
    assert network.layers["variances"].weight.grad.any()
    arrays = {**network.arrays(), "calibration": np.ones((len(AHEAD), 3))}
    assert arrays["time7b.past.weight"].shape == (512, 256)
    Weights("pipn", arrays, {"design": network.design.model_dump()}).save(tmp_path / "paper")
    assert np.ptp(step(tmp_path / "paper").positions[0, :, 0]) > 0
