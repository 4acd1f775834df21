"""The transport benchmark: its scoring, its baselines' rewards, and one errand for every method."""

import numpy as np
import pytest
from scipy.stats import beta

from piphen_ros.bench.transport import arena, learners, pictures
from piphen_ros.bench.transport.comparison import bench_transport, summarise
from piphen_ros.bench.transport.episodes import NO_HEN, PIPHEN, Episode, run_episode
from piphen_ros.control.hen.haul import SHIPPED
from piphen_ros.simulation.transport.world import MAX_STEPS


def episode(method, **figures):
    usual = dict.fromkeys(Episode.model_fields, 0) | {"robots": 2, "success": True, "steps": 500}
    return Episode(**usual | {"method": method} | figures)


def test_failures_count_in_the_error_and_in_the_margins(tmp_path):
    ours = [episode(PIPHEN, error_cm=1.0), episode(PIPHEN, error_cm=1.0, collisions=3)]
    idle = [episode("idle", success=False, error_cm=900.0, steps=MAX_STEPS)] * 2
    summary = summarise([*ours, *idle], {})
    _, mine, _, theirs = summary.figures
    assert mine.collisions.per(1000).startswith("3.00")
    assert mine.collisions.interval_95 == pytest.approx(
        beta.ppf([0.025, 0.975], [3, 4], [998, 997])
    )
    assert (theirs.success.count, theirs.means["error_cm"].mean) == (0, 900)
    assert theirs.means["delivered_error_cm"] is None
    assert summary.margins[f"error_cm, idle less {PIPHEN}"].mean == 899
    pictures.plot(summary, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_product_and_the_planners_deliver_a_load(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PIPHEN_JOBS", "1")
    summary = bench_transport([2], print, learners=False, quick=True)
    assert [run.method for run in summary.runs] == [PIPHEN, NO_HEN, "centralised", "DMPC"]
    assert all(run.success and run.error_cm < 2.7 for run in summary.runs)
    assert summary.runs[0].collisions == 0
    assert summary.runs[0].steps_taught < 0.05 * summary.runs[0].steps


def test_an_episode_repeats_with_its_seed():
    first, second = (run_episode("centralised", 5, 1, SHIPPED) for _ in range(2))
    assert first.model_dump(exclude={"compute_ms"}) == second.model_dump(exclude={"compute_ms"})


def test_the_reward_prefers_following_the_route_to_standing_and_to_going_back(monkeypatch):
    monkeypatch.setattr(arena, "_LAYOUTS", 2)
    returns = []
    for sign in 1, 0, -1:
        batch = arena.Arena(16, 3, np.random.default_rng(0))
        toward = (batch.observe()[:, :1, 3:6].astype(float) for _ in range(6))
        returns.append(np.mean([batch.act(sign * action) for action in toward]))
    assert returns == sorted(returns, reverse=True)
    assert returns[0] > returns[1] + 0.3


@pytest.mark.parametrize("method", ["TD3", "SAC", "MAPPO"])
def test_a_learner_trains_and_then_plays_with_another_team_size(method, tmp_path, monkeypatch):
    monkeypatch.setattr(arena, "_LAYOUTS", 2)
    monkeypatch.setattr(learners, "_UPDATES", 4)
    monkeypatch.setattr(learners, "_DECISIONS", 4)
    monkeypatch.setattr("piphen_ros.bench.transport.episodes.MAX_STEPS", 12)
    learners.train(method, 0.001, tmp_path / method)
    run = run_episode(method, 5, 0, tmp_path / method)
    assert (run.steps, run.success) == (12, False)
    assert run.error_cm > 1000
