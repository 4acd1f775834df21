import numpy as np
import pytest
import torch

from piphen_ros.microbrains.inspection import KIND, Findings, Inspection
from piphen_ros.microbrains.naming import Picture
from piphen_ros.microbrains.viewer import ANSWER_ONLY, SENTENCE, Viewer, portrait
from piphen_ros.perception.crops import Crop
from piphen_ros.perception.naming.view import View
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import as_arrays
from piphen_ros.training.distill.portraits import is_steady, make_portraits
from piphen_ros.training.segmentation.things import Thing, block

SMALL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def test_a_tuned_adapter_changes_what_the_micro_brain_says(tmp_path):
    torch.manual_seed(0)
    mask = np.hypot(*np.mgrid[-30:30, -30:30]) < 20
    image = np.where(mask[..., None], (200, 30, 30), 120).astype(np.uint8)
    crop, viewer = Crop.of(View(image, mask, np.empty((0, 3)))), Viewer(SMALL)
    (features,) = viewer.features([portrait(crop.view())])
    contexts = [viewer.context(features)]
    before = viewer.complete(contexts)
    likeliest = torch.tensor([[int(chances.argmax()) for chances in before]])
    loss = viewer.loss(contexts, likeliest)  # One pass, where `complete` takes three.
    assert loss.item() == pytest.approx(-np.mean([np.log(c.max().item()) for c in before]), 1e-3)

    wanted = torch.tensor([[SENTENCE[0].words.index("fork"), 0, 0]])
    optimiser = torch.optim.Adam(viewer.adapter.values(), 1e-3)
    for _ in range(2):
        optimiser.zero_grad()
        viewer.loss(contexts, wanted).backward()
        optimiser.step()
    after = viewer.complete(contexts)
    assert after[0][0, -1] > before[0][0, -1]

    assert torch.equal(viewer.context(features), contexts[0])  # So training may keep it.

    arrays = as_arrays(viewer.adapter)
    Weights(KIND, arrays, {"base": SMALL, ANSWER_ONLY: True}).save(tmp_path / "vlm")
    reply = Inspection(str(tmp_path / "vlm")).answer(Picture.of(crop).model_dump_json())
    findings = Findings.model_validate_json(reply)
    assert findings.confidence == pytest.approx(after[0].max().item(), 1e-3)
    assert findings.hollow == bool(after[1].argmax())

    viewer.adopt(Weights(KIND, arrays, {"base": SMALL}))  # It was tuned on every token.
    assert not torch.equal(viewer.context(features), contexts[0])


def test_a_model_of_another_kind_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(PiphenError, match="give a Qwen"):
        Viewer(str(tmp_path))


@pytest.mark.parametrize(("ratio", "steady"), [(0.4, False), (0.55, True)])
def test_a_box_topples_if_its_width_over_its_height_is_below_the_slopes_tangent(ratio, steady):
    half = (0.05 * ratio, 0.05, 0.05)
    assert is_steady(Thing(block(half, (0, 0, 0.05)), half[:2], 0, 0)) == steady


def test_portraits_repeat_for_a_seed_and_differ_between_seeds():
    first, again, other = (make_portraits(2, seed)["images"] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
