import numpy as np
import pytest

from piphen_ros.bench.datasets import MOSD_CAMERA, Sample
from piphen_ros.bench.segmentation import Overlap, evaluate, open3d_baseline, overlap
from piphen_ros.scene.signals import Frame

TRUTH = np.array([[1, 1, 1, 1, 2, 2, 0, 0]])
EVERYWHERE = np.ones(TRUTH.shape, bool)


@pytest.mark.parametrize(
    ("found", "precision", "recall"),
    [
        ([7, 7, 7, 7, 3, 3, 0, 0], 1, 1),
        ([1, 1, 1, 1, 1, 1, 0, 0], 4 / 6, 4 / 6),  # Merged: only one object can be matched.
        ([1, 1, 1, 3, 2, 2, 0, 0], 5 / 6, 5 / 6),  # Split: only one part can be matched.
        ([1, 1, 1, 1, 2, 2, 3, 3], 6 / 8, 1),
        ([1, 1, 1, 1, 0, 0, 0, 0], 1, 4 / 6),
    ],
)
def test_masks_are_matched_one_to_one(found, precision, recall):
    result = overlap(np.array([found]), TRUTH, EVERYWHERE)
    harmonic = 2 / (1 / precision + 1 / recall)
    assert (result.precision, result.recall, result.f) == pytest.approx(
        (precision, recall, harmonic)
    )


def test_finding_nothing_scores_nothing():
    assert overlap(0 * TRUTH, TRUTH, EVERYWHERE) == Overlap(0, 0, 0)


def test_pixels_without_depth_are_ignored():
    assert overlap(np.array([[1, 1, 1, 1, 2, 2, 3, 3]]), TRUTH, TRUTH > 0).f == 1


def test_the_baseline_finds_separate_blocks():
    pytest.importorskip("open3d", exc_type=ImportError)
    truth = np.zeros((480, 640), np.int32)
    truth[100:200, 100:200], truth[250:350, 400:480] = 1, 2
    depth = (0.8 - 0.05 * truth).astype(np.float32)
    sample = Sample(
        "blocks", Frame(0.0, np.zeros((480, 640, 3), np.uint8), depth, MOSD_CAMERA), truth
    )
    (score,) = evaluate(open3d_baseline, [sample], repeats=1)
    assert score.overlap.f > 0.99
    assert score.seconds > 0
