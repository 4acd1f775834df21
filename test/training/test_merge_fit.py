import numpy as np

from piphen_ros.perception.segmentation.cues import CUES
from piphen_ros.training.segmentation.fit import train


def test_training_learns_a_rule_that_no_line_separates():
    rng = np.random.default_rng(0)
    cues = rng.uniform(2, 4, (20_000, CUES)).astype(np.float32)
    same = (cues[:, 0] > 3) == (cues[:, -1] > 3)
    classifier = train(np.column_stack([cues, same])[2000:], 30, rng)
    assert np.mean((classifier(cues[:2000]) > 0) == same[:2000]) > 0.9
