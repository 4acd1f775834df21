import numpy as np
import pytest
import torch

from piphen_ros.control.hen.networks import KIND, SHAPES, Networks
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import as_arrays
from piphen_ros.training.hen import schooling
from piphen_ros.training.hen.model import Hen
from piphen_ros.training.recipe import Recipe


def running(hen):
    return Networks(Weights(KIND, as_arrays(hen.state_dict()), {"pipn": ""}))


@pytest.mark.parametrize("preset", ["edge", "paper"])
def test_the_robot_computes_what_torch_does(preset):
    torch.manual_seed(0)
    hen = Hen(Recipe(preset))
    for parameter in hen.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    for name, (size, _) in SHAPES.items():
        inputs = 3 * torch.randn(size)
        expected = hen[name](inputs).detach().numpy()
        assert getattr(running(hen), name)(inputs.numpy()) == pytest.approx(
            expected, rel=1e-3, abs=1e-3
        )


def test_a_short_training_already_slides_towards_the_goal(tmp_path, monkeypatch):
    monkeypatch.setattr(schooling, "_ROUNDS", 2)
    out = tmp_path / "hen.safetensors"
    schooling.train_hen(out, Recipe(effort=0.02))
    weights = Weights.load(out, KIND)
    inputs = np.zeros(SHAPES["arm"][0])
    inputs[14:22] = 0, -1, 0.5, 0, 0, 0, 0.1, 0.5
    wish, way = Networks(weights).arm(inputs), inputs[14:20]
    # So short a run is chaotic: with the seed, or the last bit of a pose, its cosine is 0.84-0.93.
    assert wish @ way > 0.7 * np.linalg.norm(wish) * np.linalg.norm(way) > 0.15
    assert weights.notes["samples"] == 100 + 40 + 80 + 120 + 30 + 80
    assert list(tmp_path.iterdir()) == [out]
