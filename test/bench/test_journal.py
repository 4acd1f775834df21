import pytest

from piphen_ros.bench import table
from piphen_ros.simulation.report import Report


def fake_run(fleet):
    seed = fleet.simulation.seed
    numbers = dict.fromkeys(["robots", "subtasks_done", "subtasks", "furniture_contacts"], 2)
    return Report(
        **numbers,
        task="table",
        seed=seed,
        controller="trajopt",
        success=seed != 2,
        sim_seconds=100 * seed,
        wall_seconds=20,
        position_error_cm=seed,
        collisions=seed == 3,
        balance=1 / seed,
        working_seconds={},
        cup_touchdown_cm_s=seed,
        unfinished=[],
    )


def test_an_interrupted_benchmark_resumes_and_a_finished_one_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PIPHEN_JOBS", "1")
    ran = []
    monkeypatch.setattr(table, "run_in_lockstep", lambda f: ran.append(f) or fake_run(f))

    def interrupt(run):
        if run.seed == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        table.bench_table([1, 2, 3], 2, interrupt)
    summary = table.bench_table([1, 2, 3], 2, print)
    assert [fleet.simulation.seed for fleet in ran] == [1, 2, 3]
    assert (summary.completed, summary.collisions, summary.cup_touchdown_cm_s) == (2, 1, 3)
    assert (summary.sim_seconds, summary.position_error_cm, summary.speed) == (200, 2, 10)
    assert summary.completion_interval_95 == pytest.approx((0.094, 0.992), abs=1e-3)
    table.bench_table([1], 2, print)
    assert len(ran) == 4
