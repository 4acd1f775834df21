"""Search and rescue. The rules' figures were measured in the LLaMAR authors' environment."""

import random

import numpy as np
import pytest

from piphen_ros.bench.sar import PIPHEN, SCRIPT, forecast_accuracy, run_sar
from piphen_ros.bench.worlds import plot, tabulate
from piphen_ros.pipn.fire import HORIZON, SHIPPED, FireForecaster, Report
from piphen_ros.planning.charters.sar import SarCharter
from piphen_ros.scene.skills import SkillRequest
from piphen_ros.simulation.sar.fire import Blaze, Fire
from piphen_ros.simulation.sar.scenes import SCENES, WALKING_PACE, walled_scene
from piphen_ros.simulation.sar.world import Sar
from piphen_ros.training.pipn.fire import train_on_fires
from piphen_ros.training.recipe import Recipe


def act(world, **orders):
    return world.act({r: SkillRequest(s, object_id=tag) for r, (s, tag) in orders.items()})


@pytest.mark.parametrize(
    ("side", "cells", "reach"), [(5, 21, 3), (6, 27, 4), (8, 47, 5), (10, 79, 6)]
)
def test_a_fire_has_the_authors_size(side, cells, reach):
    fire = Fire.lit(Blaze("sand", (3, 3), side, 1), random.Random(0))
    assert (len(fire.levels), fire.reach) == (cells, reach)


def test_a_source_heats_and_spreads_on_the_authors_schedule():
    fire = Fire.lit(Blaze("sand", (3, 3), 10, 1), random.Random(0))
    levels, burning, spread = [], [], []
    for _ in range(20):
        levels.append(fire.levels[fire.origin])
        burning.append(np.count_nonzero(list(fire.levels.values())))
        spread.append(fire.spread_past(fire.origin))
        fire.step()
    assert (levels.index(2), levels.index(3), spread.index(True)) == (8, 14, 18)
    assert [step for step in range(1, 20) if burning[step] > burning[step - 1]] == [10, 18]


def test_a_person_is_hidden_until_spotted_and_takes_two_to_bring_in():
    world = Sar(SCENES[0], 2, 0)
    assert "person1" not in {thing.tag for thing in world.observe("agent1")}
    assert act(world, agent1=("navigate", "person1")) == {"agent1": False}
    while not world.persons["person1"].spotted:
        act(world, agent1=("explore", ""))
    rescue = (
        ("navigate", "person1"),
        ("carry", "person1"),
        ("navigate", "deposit"),
        ("drop", "person1"),
    )
    for order in rescue:
        act(world, agent1=order)
    assert ("drop", "person1") not in world.credited
    for order in rescue:
        act(world, agent1=rescue[-1], agent2=order)
    assert ("drop", "person1") in world.credited


def test_dousing_a_region_that_a_teammate_has_just_put_out_fails_and_costs_nothing():
    world = Sar(SCENES[4], 2, 0)
    for order in ("navigate", "water"), ("get", "water"), ("navigate", "fire1_1"):
        act(world, agent1=order, agent2=order)
    order = "use", "fire1_1"
    assert act(world, agent1=order, agent2=order) == {"agent1": True, "agent2": False}
    assert world.agents["agent2"].supplies == ["water"]
    assert act(world, agent1=("navigate", "fire1_1")) == {"agent1": False}


def test_among_walls_agents_walk_and_see_only_some_fires():
    scene, counts = walled_scene(0), set()
    world = Sar(scene, 2, 0)
    agent = world.agents["agent1"]
    for _ in range(12):
        before = agent.cell
        act(world, agent1=("explore", ""))
        assert np.abs(np.subtract(agent.cell, before)).sum() <= WALKING_PACE
        assert agent.cell not in scene.walls
        counts.add(len({o.tag[:5] for o in world.observe("agent1") if o.label == "region"}))
    assert min(counts) < len(scene.fires)


def test_a_campaign_and_the_script_both_clear_a_scene_with_two_persons(tmp_path):
    runs = [run_sar(SCENES[4], 3, 0, method) for method in (PIPHEN, SCRIPT)]
    assert [(run.success, run.coverage) for run in runs] == [(True, 1.0)] * 2
    rows = tabulate(runs)
    assert rows[0].success_interval_95 == pytest.approx((0.025, 1.0))
    plot({"scene": rows}, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("way", "units", "robots"), [(1, 1, 1), (4, 2, 1), (6, 3, 1), (9, 3, 2)])
def test_longer_ways_call_for_more_supply_and_then_for_more_robots(way, units, robots):
    arena = Sar(SCENES[4], 2, 0)
    world = {thing.tag: thing for robot in arena.robots for thing in arena.observe(robot)}
    charter = SarCharter([], lambda *_: way, FireForecaster())
    jobs = charter.jobs(world, arena.robots)
    assert [job.things[0] for job in jobs] == ["fire1_1"] * robots
    assert list(charter.expect(world, "agent1", jobs[:1])) == [(f"takes{units}", "fire1_1")]


def test_nobody_lifts_a_person_long_before_a_partner_can(monkeypatch):
    lifts, act = [], Sar.act

    def watch(world, orders):
        lifts.append(sum(order.skill == "carry" for order in orders.values()))
        return act(world, orders)

    monkeypatch.setattr(Sar, "act", watch)
    assert run_sar(SCENES[4], 2, 0, PIPHEN).success
    assert list(filter(None, lifts)) == [2, 2]


def test_the_shipped_forecaster_foresees_levels_and_spread():
    accuracy = forecast_accuracy(SHIPPED, range(5))
    assert accuracy["piphen, level 8 steps ahead"] > 0.9
    assert accuracy["piphen, time of spread"] > 0.8
    assert accuracy["no forecast, level 8 steps ahead"] < 0.5


def test_a_model_that_was_trained_in_torch_runs_in_numpy(tmp_path):
    train_on_fires(tmp_path / "fire", Recipe(effort=0.002))
    forecast = FireForecaster(tmp_path / "fire")({"a": Report((1, 1), 1, watched=True)})
    assert len(forecast["a"].levels) == HORIZON
