import numpy as np
import pytest
from tosses import toss_bricks

from piphen_ros.bench import toss


def test_the_interval_is_paired():
    rng = np.random.default_rng(0)
    ours = rng.normal(50, 20, (400, 2))
    gain = toss.gain(ours + rng.normal((1, 0), 2, (400, 2)), ours)
    low, high = gain.position_percent
    assert low < 1 < high
    assert high - low == pytest.approx(2 * 1.96 * 2 / 400**0.5, rel=0.15)


def test_all_methods_are_scored_on_tosses_that_training_never_saw(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    tracks, taught, learn = toss_bricks(20, seed=0, rows=40), [], toss._learn
    monkeypatch.setattr(toss, "_learn", lambda seen, _: taught.append(seen) or learn(seen, 0.04))
    tracks.save(tmp_path / "tosses.npz")
    summary = toss.bench_toss(tmp_path / "tosses.npz", quick=True)
    assert (summary.trained_on, summary.scored_on) == (15, 5)
    assert not np.isin(tracks.states[tracks.offsets[3:-1:4], 0], taught[0].states[:, 0]).any()
    for score in (summary.mujoco, summary.prior, summary.prior_median, summary.pipn):
        assert 0 < score.position_percent < 20
        assert 0 < score.rotation_deg < 25
