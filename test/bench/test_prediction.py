import numpy as np
import pytest

from piphen_ros.bench.prediction import Scores, score, summarise
from piphen_ros.bench.prediction_speed import time_step
from piphen_ros.pipn.predictor import Pipn


def test_the_shipped_model_beats_its_baselines_on_a_few_scenes():
    summary = summarise(score(None, range(40)))
    errors = summary.error_cm
    assert errors.pipn < min(errors.prior, errors.stays_put, errors.constant_velocity / 2)
    assert 0.8 < summary.coverage["moving"] < 0.97


def test_only_moving_objects_count_and_the_gain_is_paired():
    scenes = np.repeat(np.arange(10), 2)
    moving, errors = np.tile([True, False], 10), scenes[:, None] / 10 + (0.01, 0.03, 0.1, 0.15, 0.2)
    errors[~moving] = 99
    summary = summarise(Scores(scenes, moving, errors, np.tile(moving, (3, 1)).T, errors[:, :3]))
    assert summary.error_cm.pipn == pytest.approx(46)
    assert summary.gain_on_prior_cm == pytest.approx((2, 2))
    assert (summary.coverage["moving"], summary.coverage["all"]) == (1, 0.5)


def test_the_timed_scene_has_as_many_movers_as_it_says():
    class Counting(Pipn):
        def foresee(self, evidence):
            outlook = super().foresee(evidence)
            self.movers = np.ptp(outlook.positions, axis=1).any(1).sum()

    pipn = Counting()
    for share, movers in ((0.0, 0), (1.0, 9)):
        time_step(pipn, 9, share, frames=1)
        assert pipn.movers == movers
