import json
import math

import numpy as np
import pytest
from chat_server import chat_server, fails, says

from piphen_ros.bench.distill_language import try_generator
from piphen_ros.bench.distill_planted import FAULTS, SOUND, overstated_slide, plant
from piphen_ros.bench.distill_strategies import rate_strategies
from piphen_ros.control.hen.networks import SHIPPED, Networks
from piphen_ros.language.chat import LanguageModel, NoService
from piphen_ros.pipn.predictor import Pipn
from piphen_ros.planning.strategy import MEASURES, Strategy
from piphen_ros.scene.errors import BadFile, PiphenError
from piphen_ros.scene.weights import Weights
from piphen_ros.training.distill import carts, choosing, pipeline, stages, steering
from piphen_ros.training.distill.corpus import Ledger, Sample, Verdict
from piphen_ros.training.distill.driving import try_out
from piphen_ros.training.distill.outcome import Outcome
from piphen_ros.training.distill.pipeline import Models, distill
from piphen_ros.training.distill.replay import find_fault
from piphen_ros.training.distill.scenes import filled_up
from piphen_ros.training.distill.settings import draw_setting, draw_strategies
from piphen_ros.training.hen.layouts import draw_layout
from piphen_ros.training.recipe import Recipe

TINY, NO_MODELS = Recipe(effort=0.001), Models(vlm="")


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setenv("PIPHEN_JOBS", "1")
    monkeypatch.delenv("PIPHEN_RAY", raising=False)


def story(end_x, **changes):
    """At 1 m/s and a friction of 0.3, a block slides 17 cm in 0.34 s."""
    start = {"kind": "block", "friction": 30, "x": 0, "y": 0, "z": 0, "vx": 100, "vy": 0}
    end = {"end_x": end_x, "end_y": 0, "end_z": 0}
    return says({"objects": [start | end | changes], "milliseconds": 340})


def ledgers(folder):
    return Ledger(folder / "samples", Sample), Ledger(folder / "verdicts", Verdict)


def test_a_slide_is_kept_only_if_it_is_as_long_as_the_schoolbook_says():
    for seed in range(4):
        assert find_fault(overstated_slide(0.0, seed)) is None
        fault = find_fault(overstated_slide(0.5, seed))
        assert fault.kind == "motion"
        assert "block 0 is at" in fault.detail


def test_planted_faults_are_rejected_and_sound_scenes_are_kept():
    assert sum(find_fault(plant(fault, 0)) is not None for fault in FAULTS) >= len(FAULTS) - 1
    assert sum(find_fault(plant(SOUND, seed)) is None for seed in range(8)) >= 7


def test_every_seed_gives_a_scene():
    assert len(stages.draw_scenes(range(10**9, 10**9 + 320))) == 320  # One draw is out of range.


def test_a_claim_is_filled_in_as_a_steady_slowing():
    with chat_server(story(17)) as (url, _):
        sample = stages.authors.write_scene(LanguageModel(url, "writer"), "scene", 0)
    episode = filled_up(sample.scene.as_claimed())
    assert episode.states.shape[1:] == (4, 13)
    assert episode.state(10)[0, 0] == pytest.approx(0.1 - 0.3 * 9.81 * 0.1**2 / 2, abs=1e-3)
    assert episode.moving(10).tolist() == [True, False, False, False]


def test_what_a_model_writes_is_checked_replayed_and_judged_with_a_reason_for_each(tmp_path):
    samples, verdicts = ledgers(tmp_path)
    replies = story(17), story(17), story(40), story(-3, x=-20, y=5, end_y=5)
    with chat_server(*replies, story(0, vx=10**9), says("import os")) as (url, _):
        stages.add_written(samples, LanguageModel(url, "writer"), range(6), ())
    opinions = says({"reason": "fine", "sound": True}), says({"reason": "odd", "sound": False})
    with chat_server(*opinions) as (url, heard):
        stages.purify(samples, verdicts, LanguageModel(url, "judge"))
    found = [verdicts.records[id_] for id_ in samples.records]
    assert [v.fault for v in found] == ["", "judged", "motion", *["malformed"] * 3]
    assert (found[1].reason, len(heard)) == ("judge: odd", 2)
    assert found[3].reason == "it only repeats the example's numbers"


def test_an_object_that_starts_inside_the_table_is_named():
    scene = overstated_slide(0.0, 0)
    sunken = scene.bodies[0].model_copy(update={"position": (0, 0, 0.005)})
    fault = find_fault(scene.model_copy(update={"bodies": (sunken,)}))
    assert fault == ("overlap", "block 0 starts 10 mm inside the table")


def test_a_model_gives_each_move_a_robot_and_a_turn():
    count = len(draw_setting(1).moves)
    plan = {"robots": [1] + [0] * (count - 1), "turns": [*range(count)][::-1]}
    with chat_server(says(plan | {"robots": [2] * count}), says(plan)) as (url, heard):
        sample = stages.authors.write_strategy(LanguageModel(url, "writer"), "strategy", 1)
    assert (sample.shares, len(heard)) == ((tuple(range(count - 1, 0, -1)), (0,)), 2)


def test_after_an_outage_a_model_is_asked_only_for_what_is_missing(tmp_path):
    with chat_server(story(17), fails(401)) as (url, _), pytest.raises(NoService):
        stages.add_written(ledgers(tmp_path)[0], LanguageModel(url, "writer"), range(3), ())
    with (tmp_path / "samples").open("a") as file:
        file.write('{"id": "cut short by a ki')
    with chat_server(story(17)) as (url, heard):
        stages.add_written(ledgers(tmp_path)[0], LanguageModel(url, "writer"), range(3), ())
    assert (len(heard), len(ledgers(tmp_path)[0].records)) == (2, 3)


def test_a_damaged_line_is_named(tmp_path):
    (tmp_path / "samples").write_text('{"id": "a"}\n{"id": 5}\n')
    with pytest.raises(BadFile, match="line 2"):
        ledgers(tmp_path)


def test_strategies_that_are_impossible_slow_or_in_conflict_are_dropped():
    setting = draw_setting(1)
    named, everything = dict(draw_strategies(setting)), tuple(range(len(setting.moves)))
    assert any(move.after for move in setting.moves)
    cases = {
        "": named["allocator 1"],
        "slow": named["alone"],
        "conflict": named["by side"],
        "incomplete": (everything[1:], ()),
        "order": (everything[::-1], ()),
        "malformed": (everything,),
    }
    runs = dict(zip(cases, carts.compare(setting, list(cases.values())), strict=True))
    assert [run.fault.kind if run.fault else "" for run in runs.values()] == list(cases)
    # Alone, a robot handles each object for 13 s, and carries it at 0.27 m/s at most.
    least = sum(13 + math.dist(*setting.stands(move)) / 0.27 for move in setting.moves)
    assert least < runs["slow"].seconds < 3 * least


@pytest.mark.parametrize("seed", [46, 51])
def test_a_cart_parks_neither_on_anothers_course_nor_at_its_goal(seed):
    setting = draw_setting(seed)
    assert carts.drive(setting, next(draw_strategies(setting))[1]).fault is None


def test_planted_strategies_are_rejected_and_the_allocators_own_is_kept():
    rates = rate_strategies([1])
    assert (rates.kept.count, rates.rejected.count) == (1, rates.rejected.total)
    assert {"dropped", "doubled", "premature", "dawdling"} <= set(rates.rejected_by_fault)


def test_a_gain_counts_only_if_it_is_neither_tiny_nor_luck():
    before = np.linspace(10, 20, 40)
    lucky = before + np.resize([-8, 7], 40)
    for after, better in (0.9 * before, True), (0.995 * before, False), (lucky, False):
        assert Outcome.of_errors("", np.transpose([before, after])).better == better
    assert not Outcome.of_errors("", [[2, 1]]).better


def test_a_hen_is_better_only_if_it_fails_less_and_is_no_slower():
    times = np.array([[[0.0, 5.0]] + [[4.0, 4.0]] * 4] * 20)
    outcome = steering.verdict(times)
    assert (outcome.before, outcome.after, outcome.better) == (pytest.approx(20), 0, True)
    assert not steering.verdict(times * (1, 1.1)).better
    assert not steering.verdict(times[..., ::-1]).better
    assert not steering.verdict([np.vstack(times), *times[:, 1:]]).better  # All in one room.


def test_in_closed_loop_a_hen_that_goes_backwards_fails_where_the_shipped_one_arrives():
    shipped = Weights.load(SHIPPED, "hen")
    last = ("layers.3.weight", "layers.3.bias", "shortcut.weight")
    turned = {f"{net}.{name}" for net in ("arm", "drive") for name in last}
    arrays = {name: -array if name in turned else array for name, array in shipped.arrays.items()}
    hens = shipped, Weights("hen", arrays, shipped.notes)
    for times in try_out(draw_layout(np.random.default_rng(0)), hens, 0).values():
        arrivals = (times > 0).mean(0)
        assert arrivals[0] > 0.7 > 0.3 > arrivals[1]


def test_the_ranking_learns_which_measure_costs_time():
    rng, lessons = np.random.default_rng(0), []
    for _ in range(40):
        measures = rng.uniform(0, 20, (8, len(MEASURES)))
        seconds = 100 + 2 * measures[:, 2]
        lessons.append(choosing.Contest(measures, seconds, seconds < 115, [*range(8)]))
    weights = choosing.fit([lesson for lesson in lessons if lesson.kept.any()])
    assert weights[2] > 5 * np.delete(weights, 2).max()


def test_a_run_resumes_at_each_stage_and_gives_models_that_the_robots_take(tmp_path, monkeypatch):
    assert not distill(tmp_path, TINY, NO_MODELS, "generate").verdicts
    monkeypatch.setattr(stages, "draw_scene", pytest.fail)
    purified = distill(tmp_path, TINY, NO_MODELS, "purify")
    assert {sample.id for sample in purified.samples} == set(purified.verdicts)
    assert all(verdict.reason for verdict in purified.verdicts.values() if verdict.fault)
    monkeypatch.setattr(stages, "replay", pytest.fail)
    outcomes = distill(tmp_path, TINY, NO_MODELS).outcomes
    monkeypatch.setattr(pipeline, "tune_pipn", pytest.fail)
    assert distill(tmp_path, TINY, NO_MODELS).outcomes == outcomes
    assert all("NO BETTER" in str(o) for o in outcomes.values() if o.after >= o.before)

    tuned = tmp_path / "pipn.safetensors"
    assert Pipn(str(tuned)).digest == Pipn().digest  # So the HEN still takes its vector.
    assert Weights.load(tuned, "pipn").digest != Pipn().digest
    Networks(Weights.load(tmp_path / "hen.safetensors", "hen"))
    Strategy.load(tmp_path / "strategy.safetensors")


def test_a_folder_that_holds_anything_else_is_left_alone(tmp_path):
    (tmp_path / "pipn.safetensors").write_text("mine")
    with pytest.raises(PiphenError, match="not empty"):
        distill(tmp_path, TINY, NO_MODELS)
    (tmp_path / "run.json").write_text(json.dumps({"version": 1, "seed": 7}))
    with pytest.raises(PiphenError, match=r'holds a run with .*"seed": 7'):
        distill(tmp_path, TINY, NO_MODELS)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pipn.safetensors", "run.json"]


def test_a_model_cannot_be_named_without_a_server(monkeypatch):
    for name in "PIPHEN_LLM_URL", "PIPHEN_LLM_MODEL":
        monkeypatch.delenv(name, raising=False)
    assert Models.named("", "", "none") == NO_MODELS
    with pytest.raises(PiphenError, match="PIPHEN_LLM_URL"):
        Models.named("big", "", "none")


def test_table_1_tunes_on_what_each_way_of_purifying_lets_through(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "add_contests", lambda *_: None)
    monkeypatch.setattr(stages.authors, "write_strategy", lambda _, id_, setting: Sample(id=id_))
    opinions = [says({"reason": "", "sound": sound}) for sound in (True, False, True)]
    with chat_server(story(17), story(17), story(40), *opinions) as (url, _):
        model = LanguageModel(url, "small")
        rows = try_generator(model, [model], range(3), tmp_path, lambda *_: {}).rows
    assert {name: row.scenes for name, row in rows.items()} == {
        "not purified, as claimed": 3,
        "not purified, as replayed": 3,
        "replay": 2,
        "small alone, as claimed": 2,
        "replay and small": 1,
    }
