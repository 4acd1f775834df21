"""Assembly with real contacts. Faults are tried on a loose socket, which any search finds."""

import math

import pytest
from joiners import TASK, Joiners

from piphen_ros.aicon.skills import assembly
from piphen_ros.bench.teamwork import bench_teamwork
from piphen_ros.control.joinery import STEADY
from piphen_ros.control.skills.insertion import MOST_FORCE
from piphen_ros.scene.skills import Code

LOOSE = 0.009


def test_two_robots_find_the_parts_and_seat_the_leg(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (run,) = bench_teamwork(["assembly"], [0], None, lambda _: None).runs
    assert run.success, run.trouble
    assert (run.report.subtasks_done, run.report.collisions) == (4, 0)


def test_the_fitter_stops_when_the_holder_falls_silent_and_both_keep_their_hold():
    bench = Joiners(clearance=LOOSE)
    _, fitting = bench.start()
    bench.until(lambda: bench.robots[bench.fitter].robot.intent.phase == "fit")
    bench.mute.add(bench.holder)
    bench.run(1.5)
    targets = dict(bench.robots[bench.fitter].robot.targets)
    assert bench.wait(fitting)[0].message == f"{bench.fitter} cannot hear {bench.holder}"
    bench.run(1.0)
    assert bench.robots[bench.fitter].robot.targets == pytest.approx(targets, abs=0.01)
    assert bench.gripping == [True, True]
    assert bench.hardest < 5


def test_a_peg_that_stops_short_is_neither_forced_nor_let_go_and_comes_out_of_a_held_part():
    bench = Joiners(clearance=LOOSE)
    holding, fitting = bench.wait(*bench.start(depth=0.042))
    assert (holding.code, fitting.code) == (Code.STOPPED, Code.BLOCKED)
    assert "check `depth`" in fitting.message
    assert bench.sunk == pytest.approx(0.03, abs=0.003)
    assert bench.hardest < 1.5 * MOST_FORCE  # This sum counts the walls that oppose each other.
    assert bench.gripping == [True, True]

    leaving = [bench.step_back(post) for post in (bench.crew.holder, bench.crew.fitter)]
    while bench.sunk > 0:
        assert bench.gripping[0]
        bench.step()
    assert all(result.success for result in bench.wait(*leaving))
    assert bench.gripping == [False, True]
    assert math.dist(bench.referee.objects()[0].position, bench.part.position) < 0.015


def test_the_referee_fails_a_fitting_during_which_nobody_held_the_part(monkeypatch):
    def pretend(pair, *_):
        pair.robot.begin(STEADY)
        yield from pair.meet("get ready")
        yield from pair.meet("fit its part")

    monkeypatch.setattr(assembly, "_hold", pretend)
    bench = Joiners(clearance=LOOSE)
    bench.start()
    bench.until(lambda: bench.force > 0)
    faults = dict(line.split(": ") for line in bench.referee.report(TASK).unfinished)
    assert faults.keys() == {"red block seated", "blue block held", "both let go"}
