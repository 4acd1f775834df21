import multiprocessing
import os
import time
from functools import partial

import pytest

from piphen_ros.bench import table
from piphen_ros.bench.runs import Journal
from piphen_ros.fleet.demo import demo_fleet
from piphen_ros.scene.errors import PiphenError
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


def report_after_the_others(folder, name, others):
    """Ends only if the other jobs run meanwhile, in other processes."""
    (folder / name).touch()
    while not all((folder / other).exists() for other in others):
        time.sleep(0.01)
    if name == "broken":
        raise PiphenError("this job is broken")
    return fake_run(demo_fleet(seed=os.getpid()))


def test_jobs_run_side_by_side_and_a_failure_ends_the_rest(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PIPHEN_JOBS", "2")
    waits = {"a": ["b"], "b": ["a"], "endless": ["never"], "broken": ["endless"]}
    jobs = {n: partial(report_after_the_others, tmp_path, n, o) for n, o in waits.items()}
    with pytest.raises(PiphenError, match="this job is broken"):
        Journal("test").run_all(jobs, print)
    assert not multiprocessing.active_children()
    kept = Journal("test").run_all({"a": pytest.fail, "b": pytest.fail}, print)
    assert len({os.getpid(), *(run.seed for run in kept)}) == 3


@pytest.mark.parametrize("count", ["0", "-1", "many"])
def test_a_bad_number_of_processes_is_refused(tmp_path, monkeypatch, count):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PIPHEN_JOBS", count)
    with pytest.raises(PiphenError, match="PIPHEN_JOBS"):
        Journal("test").run_all({"a": pytest.fail}, print)
