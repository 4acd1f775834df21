"""The paper's table 1: what each language model is worth as a generator, and as a judge."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from piphen_ros.bench.distill_planted import SOUND
from piphen_ros.bench.distill_purifier import Rate, Trial
from piphen_ros.language.chat import LanguageModel
from piphen_ros.training.course import track
from piphen_ros.training.distill import authors, stages
from piphen_ros.training.distill.corpus import Ledger, Sample, Verdict
from piphen_ros.training.distill.pipeline import Result
from piphen_ros.training.distill.scenes import Scene


class Error(BaseModel):
    """PIPN's error a second ahead, and by how much it is below the shipped one's [cm]."""

    cm: float
    gain_interval_95: tuple[float, float]


type Errors = dict[str, Error]
"""On the `familiar` and the `new` kinds of scene."""
type Tuning = Callable[[str, Sequence[Scene], bool], Errors]
"""From a name, scenes, and whether to believe their claims."""


class Row(BaseModel):
    """PIPN tuned on so many scenes alone. With none it is as shipped."""

    scenes: int
    errors: Errors


class Authorship(BaseModel):
    """One generator's work.

    Attributes:
        fates: How many of its scenes and strategies passed their replay, or had each fault.
        rows: By how its scenes were purified.
    """

    fates: dict[str, Counter[str]]
    rows: dict[str, Row]


class Judgement(BaseModel):
    """One judge's verdicts on planted scenes, with no replay to help it."""

    keeps_sound: Rate
    rejects_impossible: Rate


def try_generator(
    model: LanguageModel,
    judges: Sequence[LanguageModel],
    seeds: range,
    folder: Path,
    tuned: Tuning,
) -> Authorship:
    """A scene for each seed, and a strategy for a fifth of them. It resumes from the folder."""
    folder.mkdir(exist_ok=True)
    samples = Ledger(folder / "samples.jsonl", Sample)
    verdicts = Ledger(folder / "verdicts.jsonl", Verdict)
    stages.add_contests(samples, settings := seeds[::5])
    stages.add_written(samples, model, seeds, settings)
    stages.purify(samples, verdicts, None)
    result = Result(
        [s for s in samples.records.values() if s.author == model.name], verdicts.records, {}
    )
    written = [sample for sample in result.samples if sample.scene]
    passed = [sample for sample in written if not verdicts.records[sample.id].fault]

    @cache
    def row(ids: tuple[str, ...], as_claimed: bool) -> Row:
        scenes = [sample.scene for sample in written if sample.scene and sample.id in ids]
        name = f"{folder.name} {zlib.crc32(repr((ids, as_claimed)).encode())}"
        return Row(scenes=len(scenes), errors=tuned(name, scenes, as_claimed))

    everything, sound = (tuple(sample.id for sample in group) for group in (written, passed))
    rows = {
        "not purified, as claimed": row(everything, True),
        "not purified, as replayed": row(everything, False),
        "replay": row(sound, False),
    }
    for number, judge in enumerate(judges):
        opinions = Ledger(folder / f"opinions {number}.jsonl", Verdict)
        for sample in track(judge.name, [s for s in written if s.id not in opinions.records]):
            opinions.add(authors.judge(judge, sample, Verdict(id=sample.id)))
        approved = tuple(id_ for id_ in everything if not opinions.records[id_].fault)
        rows[f"{judge.name} alone, as claimed"] = row(approved, True)  # As in the paper.
        rows[f"replay and {judge.name}"] = row(tuple(i for i in approved if i in sound), False)
    return Authorship(fates=result.tally(), rows=rows)


def try_judge(model: LanguageModel, trials: Sequence[Trial]) -> Judgement:
    """Put planted scenes to a model."""
    sound: list[bool] = []
    impossible: list[bool] = []
    for trial in track(model.name, trials):
        rejected = bool(
            authors.judge(model, Sample(id="", scene=trial.scene), Verdict(id="")).fault
        )
        (sound if trial.planted == SOUND else impossible).append(rejected)
    return Judgement(
        keeps_sound=Rate.of([not rejected for rejected in sound]),
        rejects_impossible=Rate.of(impossible),
    )
