import numpy as np
import pytest
import torch

from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.scene.weights import Weights
from piphen_ros.training import course as courses
from piphen_ros.training.course import Course, as_arrays
from piphen_ros.training.recipe import Recipe


def train(out, killed_at=None, made=None, seed=0):
    course, calls = Course(out, Recipe(seed=seed)), []
    data = course.stage("data", lambda: made.append(1) or {"x": np.arange(6, dtype=np.float32)})
    torch.manual_seed(0)
    line = torch.nn.Linear(1, 1)

    def loss():
        calls.append(1)
        if len(calls) == killed_at:
            raise KeyboardInterrupt
        x = torch.tensor(data["x"])[torch.randint(6, (4, 1))].to(course.device)
        return (line(x) - 2 * x).square().mean()

    course.fit("line", line, loss, 40, 0.3)
    course.finish(Weights("line", as_arrays(line.state_dict()), {}))
    return Weights.load(out, "line"), len(calls)


def test_a_killed_run_resumes_and_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(courses, "_SAVE_EVERY", 0.0)
    whole, _ = train(tmp_path / "whole", made=[])
    made = []
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "killed", killed_at=11, made=made)
    resumed, steps = train(tmp_path / "killed", made=made)
    assert (resumed.digest, steps, made) == (whole.digest, 30, [1])
    assert whole.arrays["weight"] == pytest.approx(2, abs=0.2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["killed", "whole"]


def test_another_recipe_does_not_resume_it(tmp_path):
    made = []
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "model", killed_at=5, made=made)
    assert train(tmp_path / "model", made=made, seed=1)[1] == 40
    assert made == [1, 1]


def test_divergence_is_reported_and_leaves_the_old_model(tmp_path):
    out, line = tmp_path / "model", torch.nn.Linear(1, 1)
    out.write_text("old")
    with pytest.raises(PiphenError, match="diverged"):
        Course(out, Recipe()).fit("line", line, lambda: line.weight.sum() * torch.nan, 5, 0.1)
    assert out.read_text() == "old"


def test_a_damaged_model_file_is_refused_by_name(tmp_path):
    path, rng = tmp_path / "model", np.random.default_rng(0)
    Weights("hen", {"w": np.ones(4, np.float32)}, {}).save(path)
    content = path.read_bytes()
    with pytest.raises(BadFile, match="holds a 'hen' model"):
        Weights.load(path, "pipn")
    damaged = [content[:size] for size in rng.integers(len(content), size=30)]
    damaged += [
        content.replace(b'\\"version\\": 1', b'\\"version\\": 2'),
        content[:-4] + b"\xff" * 4,
    ]
    for bad in damaged:
        path.write_bytes(bad)
        with pytest.raises(BadFile, match=f"^{path}: "):
            Weights.load(path, "hen")
